//! Repeating some typing in a pane, a bounded number of times.

use std::ops::RangeInclusive;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde::Serialize;
use serde_json::{Map, Value, json};
use tokio::sync::Notify;
use tokio::time::{Instant, sleep_until};

use super::keys::{ENTER, KEYS, PASTE, TEXT, Typing};
use super::{Bench, PANE, SESSION_ID, list, on};
use crate::error::{Error, Result};
use crate::locked;
use crate::toolbox::args::Call;
use crate::toolbox::args::{Args, require};
use crate::toolbox::schema::Type::{Choice, Integer, List, Number, Object, Text};
use crate::toolbox::schema::{Field, key, nullable, optional, required};
use crate::toolbox::{Access, Tool};
use crate::workbench::terminal::Terminal;
use crate::workbench::{random_id, runs};

const MOST_RUNNING: usize = 16;
const MOST_KEPT: usize = 64;
const MOST_STEPS: usize = 32;
const MOST_RUNS: usize = 1000;
const DAY_SECONDS: f64 = 86_400.0;
const PANE_CHECK_INTERVAL: Duration = Duration::from_secs(2);

/// The names of a pause, with the units in one second.
const PAUSES: [(&str, f64); 3] = [("pause_s", 1.0), ("pause", 1.0), ("pause_ms", 1000.0)];
const TYPING_KEYS: [&str; 4] = ["text", "keys", "enter", "paste"];

const STEP: &[Field] = &[TEXT, KEYS, ENTER, PASTE, optional("pause_s", Number, "Seconds to wait after this step")];
const SCHEDULE: &[Field] = &[
    key("schedule_id", Text),
    PANE,
    key("state", Choice(&["running", "finished", "stopped", "ended"])),
    optional("runs", Integer, "Completed so far"),
    key("max_runs", Integer),
    key("interval_s", Number),
    nullable("reason", "Why it ended early"),
];
const START: &[Field] = &[
    required("steps", List(&Object(STEP)), "Each is text, keys or a pause"),
    required("interval_s", Number, "Between runs; 0.1 to 86400"),
    required("max_runs", Integer, "1 to 1000"),
    SESSION_ID,
];
const STOP: &[Field] = &[required("schedule_id", Text, "From start_schedule")];
const LISTING: &[Field] = &[key("schedules", List(&Object(SCHEDULE)))];

#[derive(Default)]
pub struct Schedules(Mutex<Vec<Arc<Schedule>>>);

struct Schedule {
    status: Mutex<Status>,
    stop: Notify,
}

#[derive(Serialize)]
struct Status {
    schedule_id: String,
    session_id: String,
    state: &'static str,
    runs: usize,
    max_runs: usize,
    interval_s: f64,
    reason: Option<String>,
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
    Tool::untyped("start_schedule", super::RUNS, description, (START, SCHEDULE), on(bench, start))
}

pub fn other_tools(bench: &Arc<Bench>) -> [Tool; 2] {
    let stopping = "Stop a schedule. Use it once the typing has done its job.";
    let listing = "List schedules. Use it to see how far one has come, or why it ended.";
    [
        Tool::untyped("stop_schedule", super::ARRANGES, stopping, (STOP, SCHEDULE), on(bench, stop)),
        Tool::untyped("list_schedules", Access::READ, listing, (&[], LISTING), on(bench, list_schedules)),
    ]
}

fn seconds(args: &Args, name: &str, range: RangeInclusive<f64>) -> Result<Option<f64>> {
    match args.number(name)? {
        Some(number) if !range.contains(&number) => {
            Err(Error::argument(name, format!("= {number} is out of range. Use {} to {}.", range.start(), range.end())))
        }
        number => Ok(number),
    }
}

fn step(item: Value) -> Result<Step> {
    let args = Args(if let Value::Object(fields) = item { fields } else { Map::from_iter([("text".into(), item)]) });
    // A pause under another name would be skipped, and the typing would come too early.
    let is_known = |key: &str| TYPING_KEYS.contains(&key) || PAUSES.iter().any(|(name, _)| *name == key);
    if let Some((key, _)) = args.0.iter().find(|(key, value)| !value.is_null() && !is_known(key)) {
        let problem = format!("has the unknown key {key:.40}. Use text, keys, enter, paste, pause_s or pause_ms.");
        return Err(Error::argument("steps", problem));
    }
    let mut pauses = Vec::new();
    for (name, per_second) in PAUSES {
        pauses.extend(seconds(&args, name, 0.0..=DAY_SECONDS * per_second)?.map(|units| units / per_second));
    }
    if pauses.len() > 1 {
        return Err(Error::argument("steps", "has two pauses in one step. Give only pause_s."));
    }
    match (Typing::from(&args)?, pauses.pop()) {
        (typing, None) if typing.is_empty() => Err(Error::argument("steps", "must each have text, keys or pause_s.")),
        (typing, pause_s) => Ok(Step { typing, pause_s: pause_s.unwrap_or(0.0) }),
    }
}

async fn start(bench: Arc<Bench>, call: Call) -> Result<Value> {
    let steps = list(&call.args, "steps", MOST_STEPS)?.into_iter().map(step).collect::<Result<Vec<_>>>()?;
    let steps = require("steps", Some(steps).filter(|steps| !steps.is_empty()))?;
    let interval_s = require("interval_s", seconds(&call.args, "interval_s", 0.1..=DAY_SECONDS)?)?;
    let max_runs = require("max_runs", call.args.within("max_runs", 1..=MOST_RUNS)?)?;
    call.audit("schedule", json!({"steps": steps, "interval_s": interval_s, "max_runs": max_runs}));
    let terminal = bench.terminal(&call).await?;
    let target = Target { process: terminal.facts().await?.process, terminal };
    target.check().await?;

    let (schedule_id, session_id) = (random_id(), target.terminal.id());
    let status = Status { schedule_id, session_id, state: "running", runs: 0, max_runs, interval_s, reason: None };
    let result = json!(status);
    let schedule = Arc::new(Schedule { status: Mutex::new(status), stop: Notify::new() });
    bench.schedules.add(schedule.clone())?;
    tokio::spawn(async move {
        let repeat = async {
            for run in 1..=max_runs {
                target.pause(if run == 1 { 0.0 } else { interval_s }).await?;
                target.perform(&steps).await?;
                locked(&schedule.status).runs = run;
            }
            Ok::<(), Error>(())
        };
        let outcome = tokio::select! {
            biased;
            () = schedule.stop.notified() => return,
            outcome = repeat => outcome,
        };
        let mut status = locked(&schedule.status);
        status.state = if outcome.is_ok() { "finished" } else { "ended" };
        status.reason = outcome.err().map(|error| error.to_string());
    });
    Ok(result)
}

impl Schedules {
    fn add(&self, schedule: Arc<Schedule>) -> Result<()> {
        let is_running = |schedule: &Arc<Schedule>| locked(&schedule.status).state == "running";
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
}

impl Target {
    async fn check(&self) -> Result<()> {
        let facts = self.terminal.facts().await?;
        if facts.dead || facts.process != self.process { Err(runs::ended(&self.terminal)) } else { Ok(()) }
    }

    async fn pause(&self, seconds: f64) -> Result<()> {
        let end = Instant::now() + Duration::from_secs_f64(seconds);
        while Instant::now() < end {
            sleep_until(end.min(Instant::now() + PANE_CHECK_INTERVAL)).await;
            self.check().await?;
        }
        Ok(())
    }

    async fn perform(&self, steps: &[Step]) -> Result<()> {
        for step in steps {
            if !step.typing.is_empty() {
                step.typing.send(&self.terminal).await?;
            }
            self.pause(step.pause_s).await?;
        }
        Ok(())
    }
}

async fn stop(bench: Arc<Bench>, call: Call) -> Result<Value> {
    let id = require("schedule_id", call.args.word("schedule_id")?)?;
    let found = locked(&bench.schedules.0).iter().find(|schedule| locked(&schedule.status).schedule_id == id).cloned();
    let schedule =
        found.ok_or_else(|| Error::argument("schedule_id", "not found. Call list_schedules for the ids."))?;
    schedule.stop.notify_one();
    let mut status = locked(&schedule.status);
    if status.state == "running" {
        status.state = "stopped";
    }
    Ok(json!(*status))
}

async fn list_schedules(bench: Arc<Bench>, _: Call) -> Result<Value> {
    let schedules = Vec::from_iter(locked(&bench.schedules.0).iter().map(|schedule| json!(*locked(&schedule.status))));
    Ok(json!({"schedules": schedules}))
}
