//! `console`: the observer's live view over the workbench's terminals, with keys that type if typing is allowed.
//!
//! Each key makes a call of a tool, so the policy, the limits and the audit log are those that an agent has.

use std::process::ExitCode;

use async_trait::async_trait;
use serde_json::{Value, json};

use crate::cli::dashboard::{self, Control, Controls, Order, WatchOptions};
use crate::operations::CallOptions;
use crate::tools::Toolbox;

const MESSAGE: char = 'm';
const INTERRUPT: char = 'c';
const LAUNCH: char = 'n';
const SCHEDULE: char = 's';
const STOP: char = 'x';

type Outcome<T = String> = Result<T, String>;

struct Console<'a> {
    toolbox: &'a Toolbox,
    /// Their names, as a list for the person.
    launchers: String,
}

pub async fn run(toolbox: &Toolbox, may_type: bool, launchers: String) -> Outcome<ExitCode> {
    let console = Console { toolbox, launchers };
    dashboard::run(toolbox, WatchOptions::default(), may_type.then_some(&console)).await
}

#[async_trait(?Send)]
impl Controls for Console<'_> {
    fn offered(&self) -> Vec<Control> {
        let control = |key, name, questions: &[&str]| {
            let questions = questions.iter().map(|question| question.to_string()).collect();
            Control { key, name, needs_pane: key != LAUNCH, questions }
        };
        let launcher = format!("Which launcher? ({})", self.launchers);
        vec![
            control(MESSAGE, "message", &["Message, which Enter will follow"]),
            control(INTERRUPT, "ctrl-c", &["Send Ctrl-C? (Y/n)"]),
            control(LAUNCH, "launch", &[&launcher, "Its name, if not the launcher's"]),
            control(SCHEDULE, "schedule", &["Message to repeat", "Seconds between two", "How many times?"]),
            control(STOP, "unschedule", &[]),
        ]
    }

    async fn carry_out(&self, Order { key, pane, answers }: Order) -> Outcome {
        match (key, pane.as_deref(), &answers[..]) {
            (MESSAGE, Some(pane), [text]) => {
                let mut arguments = message(text);
                arguments["session_id"] = pane.into();
                self.call("send_keys", arguments).await.map(|_| "Sent.".into())
            }
            (INTERRUPT, Some(pane), [answer]) if matches!(answer.trim().to_lowercase().as_str(), "" | "y" | "yes") => {
                self.call("send_keys", json!({"session_id": pane, "keys": ["C-c"]}))
                    .await
                    .map(|_| "Sent Ctrl-C.".into())
            }
            (LAUNCH, _, [launcher, name]) => self.launch(launcher.trim(), name.trim()).await,
            (SCHEDULE, Some(pane), [text, seconds, times]) => {
                let (steps, seconds, times) = ([message(text)], seconds.trim(), times.trim());
                let arguments = json!({"session_id": pane, "steps": steps, "interval_s": seconds, "max_runs": times});
                self.call("start_schedule", arguments).await.map(|_| "Scheduled. It ends when the console does.".into())
            }
            (STOP, Some(pane), _) => self.stop_schedules(pane).await,
            _ => Ok("Nothing was sent.".into()),
        }
    }

    async fn remark(&self, pane: &str) -> Option<String> {
        let schedules = self.schedules_of(pane).await;
        let running = Vec::from_iter(schedules.iter().filter(|schedule| is_running(schedule)));
        let shown = if running.is_empty() { vec![schedules.last()?] } else { running };
        Some(Vec::from_iter(shown.into_iter().map(describe)).join(" · "))
    }
}

impl Console<'_> {
    async fn call(&self, tool: &str, arguments: Value) -> Outcome<Value> {
        let arguments = arguments.as_object().cloned().unwrap_or_default();
        let answer = self.toolbox.call(tool, arguments, CallOptions::default()).await;
        answer.map(|answer| answer.value).map_err(|failure| failure.message)
    }

    async fn launch(&self, launcher: &str, name: &str) -> Outcome {
        // With no launcher the tool would open a shell.
        if launcher.is_empty() {
            return Err(format!("Name a launcher. Launchers: {}. Add one with --launcher.", self.launchers));
        }
        let name = if name.is_empty() { launcher } else { name };
        let opened = self.call("open_terminal", json!({"launcher": launcher, "name": name, "restart": true})).await?;
        if opened["created"] == true || opened["restarted"] == true {
            Ok(format!("Started {name}."))
        } else {
            Err(format!("A terminal called {name} is running already. Give the new one another name."))
        }
    }

    async fn stop_schedules(&self, pane: &str) -> Outcome {
        let running = Vec::from_iter(self.schedules_of(pane).await.into_iter().filter(is_running));
        for schedule in &running {
            self.call("stop_schedule", json!({"schedule_id": schedule["schedule_id"]})).await?;
        }
        Ok(if running.is_empty() { "This console has no schedule running there." } else { "Stopped." }.into())
    }

    async fn schedules_of(&self, pane: &str) -> Vec<Value> {
        let listed = self.toolbox.peek("list_schedules").await.map(|answer| answer.value).unwrap_or_default();
        let all = listed["schedules"].as_array().into_iter().flatten();
        all.filter(|schedule| schedule["session_id"] == pane).cloned().collect()
    }
}

/// Several lines go as a paste, so that the first is not submitted alone.
fn message(text: &str) -> Value {
    json!({"text": text, "enter": true, "paste": text.contains('\n')})
}

fn is_running(schedule: &Value) -> bool {
    schedule["state"] == "running"
}

fn describe(schedule: &Value) -> String {
    let (state, seconds) = (schedule["state"].as_str(), schedule["interval_s"].as_f64());
    let reason = schedule["reason"].as_str().map_or(String::new(), |reason| format!(": {reason}"));
    let progress = format!("{} of {}, every {}s", schedule["runs"], schedule["max_runs"], seconds.unwrap_or_default());
    format!("schedule {}, {progress}{reason}", state.unwrap_or_default())
}
