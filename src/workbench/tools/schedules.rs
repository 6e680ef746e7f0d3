//! Repeating some typing in a pane, a bounded number of times.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use tokio::sync::Notify;
use tokio::time::{Instant, sleep_until};

use super::{Bench, TerminalId, on, required};
use crate::error::{Error, Result};
use crate::operations::Observer;
use crate::operations::request::NoArguments;
use crate::operations::schema;
use crate::sync::locked;
use crate::tools::arguments::{self, Arguments};
use crate::tools::audit::CallLog;
use crate::tools::{Access, Tool};
use crate::workbench::random_id;
use crate::workbench::terminal::Terminal;
use crate::workbench::typing::{Keystrokes, Typing};

const MOST_RUNNING: usize = 16;
const MOST_KEPT: usize = 64;
const MOST_STEPS: usize = 32;
const MOST_RUNS: usize = 1000;
const DAY_SECONDS: f64 = 86_400.0;
const PANE_CHECK_INTERVAL: Duration = Duration::from_secs(2);

#[derive(Deserialize, JsonSchema)]
pub struct ScheduleRequest {
    /// Each is text, keys or a pause
    #[schemars(with = "Vec<StepRequest>", length(max = MOST_STEPS))]
    pub steps: Vec<Value>,
    /// Between runs
    #[schemars(range(min = 0.1, max = DAY_SECONDS))]
    pub interval_s: f64,
    #[schemars(range(min = 1, max = MOST_RUNS))]
    pub max_runs: usize,
    #[serde(default)]
    pub session_id: TerminalId,
}

#[derive(Deserialize, JsonSchema)]
struct StepRequest {
    #[serde(flatten)]
    keystrokes: Keystrokes,
    /// Seconds to wait after this step
    #[schemars(range(min = 0, max = DAY_SECONDS))]
    pause_s: Option<f64>,
    /// As pause_s
    #[schemars(range(min = 0, max = DAY_SECONDS))]
    pause: Option<f64>,
    #[schemars(range(min = 0, max = DAY_SECONDS * 1000.0))]
    pause_ms: Option<f64>,
}

#[derive(Deserialize, JsonSchema)]
pub struct StopRequest {
    /// From start_schedule
    pub schedule_id: String,
}

#[derive(Serialize, JsonSchema)]
pub struct ScheduleList {
    pub schedules: Vec<Status>,
}

#[derive(Default)]
pub struct Schedules(Mutex<Vec<Arc<Schedule>>>);

struct Schedule {
    status: Mutex<Status>,
    stop: Notify,
}

#[derive(Clone, Serialize, JsonSchema)]
pub struct Status {
    pub schedule_id: String,
    pub session_id: String,
    pub state: ScheduleState,
    /// Completed so far
    pub runs: usize,
    pub max_runs: usize,
    pub interval_s: f64,
    /// Why it ended early
    pub reason: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum ScheduleState {
    Running,
    Finished,
    Stopped,
    Ended,
}

#[derive(Serialize)]
struct Step {
    #[serde(flatten)]
    typing: Typing,
    pause_s: f64,
}

pub fn start_tool(bench: &Arc<Bench>) -> Tool {
    let description = "Repeat some typing in one of your terminals, starting now. Use it to nudge another agent or \
                       poll a REPL. It ends after max_runs, with the pane, or with this server.";
    Tool::new("start_schedule", super::RUNS, description, on(bench, Bench::start_schedule)).recording_its_own_start()
}

pub fn other_tools(bench: &Arc<Bench>) -> [Tool; 2] {
    let stopping = "Stop a schedule. Use it once the typing has done its job.";
    let listing = "List schedules. Use it to see how far one has come, or why it ended.";
    [
        Tool::new("stop_schedule", super::ARRANGES, stopping, on(bench, Bench::stop_schedule)),
        Tool::new("list_schedules", Access::READ, listing, on(bench, Bench::list_schedules)),
    ]
}

impl Bench {
    pub async fn start_schedule(self: Arc<Self>, observer: Observer, request: ScheduleRequest) -> Result<Status> {
        let ScheduleRequest { steps, interval_s, max_runs, session_id } = request;
        let steps = steps.into_iter().map(Step::read).collect::<Result<Vec<_>>>()?;
        let steps = required("steps", Some(steps).filter(|steps| !steps.is_empty()))?;
        // A step may meet a password prompt, so its text is logged only when it is typed.
        let masked = Vec::from_iter(steps.iter().map(|step| Step { typing: step.typing.masked(), ..*step }));
        observer.audit("schedule", json!({"steps": masked, "interval_s": interval_s, "max_runs": max_runs}));
        let log = CallLog::current();
        log.iter().try_for_each(|log| log.record_start(&json!({"steps": masked})))?;
        let terminal = self.terminal(&observer, &session_id).await?;
        let target = Target { process: terminal.facts().await?.process, terminal, log };
        target.check().await?;

        let (schedule_id, session_id, state) = (random_id(), target.terminal.id(), ScheduleState::Running);
        let status = Status { schedule_id, session_id, state, runs: 0, max_runs, interval_s, reason: None };
        let schedule = Arc::new(Schedule { status: Mutex::new(status.clone()), stop: Notify::new() });
        self.schedules.add(schedule.clone())?;
        tokio::spawn(async move { schedule.run(&target, &steps).await });
        Ok(status)
    }

    pub async fn stop_schedule(self: Arc<Self>, _: Observer, request: StopRequest) -> Result<Status> {
        let all = locked(&self.schedules.0);
        let found = all.iter().find(|schedule| locked(&schedule.status).schedule_id == request.schedule_id);
        let schedule =
            found.ok_or_else(|| Error::argument("schedule_id", "not found. Call list_schedules for the ids."))?;
        schedule.stop.notify_one();
        let mut status = locked(&schedule.status);
        if status.state == ScheduleState::Running {
            status.state = ScheduleState::Stopped;
        }
        Ok(status.clone())
    }

    pub async fn list_schedules(self: Arc<Self>, _: Observer, _: NoArguments) -> Result<ScheduleList> {
        let schedules = locked(&self.schedules.0).iter().map(|schedule| locked(&schedule.status).clone()).collect();
        Ok(ScheduleList { schedules })
    }
}

impl Step {
    /// A step that is not an object is text.
    fn read(item: Value) -> Result<Self> {
        let given = if let Value::Object(keys) = item { keys } else { Map::from_iter([("text".into(), item)]) };
        let schema = schema::of_arguments::<StepRequest>();
        let values = Arguments::read_strictly("steps", &schema, given, &[])?.values;
        let StepRequest { keystrokes, pause_s, pause, pause_ms } = arguments::parse(&schema, &values)?;
        let typing = Typing::new(keystrokes)?;
        match Vec::from_iter([pause_s, pause, pause_ms.map(|ms| ms / 1000.0)].into_iter().flatten())[..] {
            [] if typing.is_empty() => Err(Error::argument("steps", "must each have text, keys or pause_s.")),
            [] => Ok(Self { typing, pause_s: 0.0 }),
            [pause_s] => Ok(Self { typing, pause_s }),
            _ => Err(Error::argument("steps", "has two pauses in one step. Give only pause_s.")),
        }
    }
}

impl Schedule {
    /// Repeats the steps until they are done, fail or are stopped.
    async fn run(&self, target: &Target, steps: &[Step]) {
        let Status { max_runs, interval_s, .. } = *locked(&self.status);
        let repeat = async {
            for run in 1..=max_runs {
                target.pause(if run == 1 { 0.0 } else { interval_s }).await?;
                target.perform(steps).await?;
                locked(&self.status).runs = run;
            }
            Ok::<(), Error>(())
        };
        let outcome = tokio::select! {
            biased;
            () = self.stop.notified() => return,
            outcome = repeat => outcome,
        };
        let mut status = locked(&self.status);
        status.state = if outcome.is_ok() { ScheduleState::Finished } else { ScheduleState::Ended };
        status.reason = outcome.err().map(|error| error.to_string());
    }
}

impl Schedules {
    fn add(&self, schedule: Arc<Schedule>) -> Result<()> {
        let is_running = |schedule: &Arc<Schedule>| locked(&schedule.status).state == ScheduleState::Running;
        let mut all = locked(&self.0);
        if all.iter().filter(|schedule| is_running(schedule)).count() >= MOST_RUNNING {
            return Err(Error::Refused(format!("One more schedule exceeds limit of {MOST_RUNNING}. Stop another.")));
        }
        if let Some(oldest) = all.iter().position(|schedule| !is_running(schedule)).filter(|_| all.len() >= MOST_KEPT) {
            all.remove(oldest);
        }
        all.push(schedule);
        Ok(())
    }
}

/// A pane, for as long as it holds the process that it held at first.
struct Target {
    terminal: Terminal,
    process: String,
    log: Option<CallLog>,
}

impl Target {
    async fn check(&self) -> Result<()> {
        let facts = self.terminal.facts().await?;
        if facts.dead || facts.process != self.process { Err(self.terminal.has_ended()) } else { Ok(()) }
    }

    async fn pause(&self, seconds: f64) -> Result<()> {
        let end = Instant::now() + Duration::from_secs_f64(seconds);
        while Instant::now() < end {
            sleep_until(end.min(Instant::now() + PANE_CHECK_INTERVAL)).await;
            self.check().await?;
        }
        Ok(())
    }

    async fn send(&self, typing: &Typing) -> Result<()> {
        let Some(log) = &self.log else { return typing.send(&self.terminal).await };
        let record = |outcome, typed: &Typing| {
            log.record(outcome, [("pane".into(), self.terminal.id().into()), ("typed".into(), json!(typed))])
        };
        record("ok", &typing.send_audited(&self.terminal, |typed| record("started", typed)).await?)
    }

    async fn perform(&self, steps: &[Step]) -> Result<()> {
        for step in steps {
            if !step.typing.is_empty() {
                self.send(&step.typing).await?;
            }
            self.pause(step.pause_s).await?;
        }
        Ok(())
    }
}
