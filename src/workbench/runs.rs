//! Commands typed at a shell: waiting for its prompt, then following each to its end.

use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use tokio::sync::watch;
use tokio::time::{Instant, sleep, timeout_at};

use super::markers::{self, Printed};
use super::random_id;
use super::script::{Dialect, Script};
use super::terminal::{Facts, Terminal};
use crate::backend::Backend;
use crate::error::{Error, Result};
use crate::gate::Gate;
use crate::locked;
use crate::observe::request::MOST_BYTES;
use crate::text::{Capture, MAX_ROWS, Purpose, Reading, Row, Span, budget};

pub const RECORDS_KEPT: usize = 100;
/// How long a shell may take to begin a command before the command is withdrawn.
pub const START_PATIENCE: Duration = Duration::from_secs(5);
/// Prompts and start-up files run programs too, and an interrupted one takes a moment to end.
const BUSY_PATIENCE: Duration = Duration::from_secs(2);
/// A status can reach tmux before the last of the output does.
const OUTPUT_PATIENCE: Duration = Duration::from_secs(1);
const FASTEST_POLL: Duration = Duration::from_millis(20);
const SLOWEST_POLL: Duration = Duration::from_millis(500);
const LABEL_CHARACTERS: usize = 200;
const FIRST_READ_ROWS: u64 = 200;

#[derive(Default)]
pub struct Runs {
    records: Mutex<VecDeque<Arc<Run>>>,
    /// Calls to one pane take turns, in the order that they came.
    queues: Mutex<HashMap<String, Weak<tokio::sync::Mutex<()>>>>,
}

pub struct Run {
    pub id: String,
    pub terminal: Terminal,
    process: String,
    is_bash: bool,
    /// The terminal was opened with a program, so it stays when that ends.
    stays: bool,
    /// Tells the command's output from what came before, if it erases its start marker.
    pane_before: Capture,
    /// Redacted. All that is left of the output once the pane has gone.
    last_text: Mutex<String>,
    gate: Arc<Gate>,
    stage: watch::Sender<Stage>,
}

enum Stage {
    Typed,
    Running,
    Over(Result<Outcome>),
}

#[derive(Clone, Copy, Default, PartialEq, Eq, serde::Serialize, schemars::JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum RunState {
    Running,
    Finished,
    Closed,
    Unknown,
    #[default]
    Error,
}

#[derive(Clone, Default)]
pub struct Outcome {
    pub state: RunState,
    pub exit_status: Option<i32>,
    /// Redacted.
    pub text: String,
    /// The start of the output was cleared or has left the history, or there was too much to keep.
    pub incomplete: bool,
    pub shell_exited: bool,
}

impl Runs {
    pub fn find(&self, id: &str) -> Option<Arc<Run>> {
        locked(&self.records).iter().find(|run| run.id == id).cloned()
    }

    /// Types a command once the shell is free, which it must be by `deadline`.
    pub async fn start(
        &self,
        gate: Arc<Gate>,
        terminal: Terminal,
        command: &str,
        deadline: Instant,
        force: bool,
    ) -> Result<Arc<Run>> {
        let (queue, deadline) = (self.queue(terminal.id()), deadline.max(Instant::now() + BUSY_PATIENCE));
        let _turn = timeout_at(deadline, queue.lock()).await.map_err(|_| busy(&terminal, "earlier calls"))?;
        let (facts, dialect) = self.await_prompt(&terminal, deadline, force).await?;

        let (id, label) = (random_id(), label(&gate.release_text(command.into())));
        let client = terminal.host.pane_client().await?;
        let script = Script { dialect, id: &id, command, label: &label, client, pane: &terminal.pane };
        let typing = vec![
            words!["set-buffer", "-b", markers::buffer(&id), "--", script.text()],
            terminal.set("@workbench_label", &label),
            // After `exit`, the status and the output are still to be read.
            terminal.set("remain-on-exit", "on"),
            terminal.command("copy-mode", &["-q"]),
            terminal.set("synchronize-panes", "off"),
            // Whatever was left half typed would become part of the trigger.
            terminal.command("send-keys", &["C-e", "C-u"]),
            terminal.command("send-keys", &["-l", "--", &script.trigger()]),
            terminal.command("send-keys", &["Enter"]),
            terminal.unset("synchronize-panes"),
        ];
        let reading = Reading { span: Span::Tail(FIRST_READ_ROWS), purpose: Purpose::Display };
        let pane_before = terminal.host.tmux.capture(&terminal.id(), reading).await?;
        let run = Arc::new(Run {
            id,
            terminal,
            stays: facts.has_program(),
            process: facts.process,
            is_bash: facts.job.ends_with("bash"),
            pane_before,
            last_text: Mutex::default(),
            gate,
            stage: watch::Sender::new(Stage::Typed),
        });
        let mut records = locked(&self.records);
        if let Some(oldest) = records.iter().position(|run| run.is_over()).filter(|_| records.len() >= RECORDS_KEPT) {
            records.remove(oldest);
        }
        records.push_back(run.clone());
        // In a task, so that the result is kept even if the call is cancelled or the screen is cleared later.
        let followed = run.clone();
        tokio::spawn(async move { followed.stage.send_replace(Stage::Over(followed.follow(typing).await)) });
        Ok(run)
    }

    fn queue(&self, id: String) -> Arc<tokio::sync::Mutex<()>> {
        let mut queues = locked(&self.queues);
        queues.retain(|_, queue| queue.strong_count() > 0);
        let queue = queues.get(&id).and_then(Weak::upgrade).unwrap_or_default();
        queues.insert(id, Arc::downgrade(&queue));
        queue
    }

    async fn await_prompt(&self, terminal: &Terminal, deadline: Instant, force: bool) -> Result<(Facts, Dialect)> {
        let mut patience = Instant::now() + BUSY_PATIENCE;
        loop {
            let is_earlier = |run: &&Arc<Run>| !run.is_over() && run.terminal.id() == terminal.id();
            let earlier = locked(&self.records).iter().rfind(is_earlier).map(|run| run.id.clone());
            let facts = terminal.facts().await?;
            if facts.dead {
                return Err(terminal.has_ended());
            }
            // A script has the name of its shell, so only how it was started tells them apart.
            if facts.runs_script() && !force {
                return Err(Error::Refused(format!(
                    "{} is busy with the script that it was opened with, so nothing was typed. Answer it with \
                     send_keys, or open another terminal. Only if its screen shows a shell's prompt, pass force=true.",
                    terminal.id()
                )));
            }
            let earlier = earlier.or(facts.run.clone().filter(|_| facts.is_running_a_command())).filter(|_| !force);
            match (earlier, Dialect::of(&facts.job)) {
                (None, Some(dialect)) => return Ok((facts, dialect)),
                (None, None) if Instant::now() >= patience => return Err(busy(terminal, &facts.job)),
                (None, None) => {}
                (Some(id), _) if Instant::now() >= deadline => return Err(busy(terminal, &format!("command_id {id}"))),
                (Some(_), _) => patience = Instant::now() + BUSY_PATIENCE,
            }
            sleep(2 * FASTEST_POLL).await;
        }
    }
}

fn busy(terminal: &Terminal, with: &str) -> Error {
    Error::Refused(format!(
        "{} is busy with {with}, so nothing was typed. Wait, answer or interrupt it with send_keys, or open another \
         terminal. If its screen shows a shell at its prompt, pass force=true.",
        terminal.id()
    ))
}

/// The start of a command, on one line.
fn label(command: &str) -> String {
    let command = command.trim();
    let start: String =
        command.chars().take_while(|character| !character.is_control()).take(LABEL_CHARACTERS).collect();
    if start.len() < command.len() { format!("{} …", start.trim_end()) } else { start }
}

impl Run {
    fn is_over(&self) -> bool {
        matches!(*self.stage.borrow(), Stage::Over(_))
    }

    /// How the command has ended, or what it has printed by `deadline`.
    pub async fn outcome(&self, deadline: Instant) -> Result<Outcome> {
        let mut stage = self.stage.subscribe();
        let _ = stage.wait_for(|stage| !matches!(stage, Stage::Typed)).await;
        let _ = timeout_at(deadline, stage.wait_for(|stage| matches!(stage, Stage::Over(_)))).await;
        let so_far = if self.is_over() { None } else { Some(self.read(RunState::Running, None, false).await) };
        if self.terminal.facts_even_if_hidden().await.is_ok_and(|facts| facts.is_some_and(|facts| facts.hidden)) {
            return Err(Error::NotFound(self.terminal.id()));
        }
        match &*self.stage.borrow() {
            Stage::Over(outcome) => outcome.clone(),
            _ => so_far.unwrap_or(Err(Error::Internal("Stage"))),
        }
    }

    async fn follow(&self, typing: Vec<Vec<String>>) -> Result<Outcome> {
        let (terminal, host) = (&self.terminal, &self.terminal.host);
        let guard = host.typing.lock().await;
        host.run(typing).await?;
        drop(guard);
        let outcome = self.await_end().await;
        // A later command that was forced on the pane needs it kept.
        if !self.stays
            && !outcome.as_ref().is_ok_and(|outcome| matches!(outcome.state, RunState::Unknown | RunState::Closed))
        {
            let _ = host.run(vec![terminal.unset("remain-on-exit")]).await;
            if terminal.facts().await.is_ok_and(|facts| facts.dead) {
                let _ = host.run(vec![terminal.command("kill-pane", &[])]).await;
            }
        }
        outcome
    }

    async fn await_end(&self) -> Result<Outcome> {
        let (typed, mut has_begun, mut dead_since) = (Instant::now(), false, None);
        loop {
            sleep((typed.elapsed() / 10).clamp(FASTEST_POLL, SLOWEST_POLL)).await;
            let facts = match self.terminal.facts_even_if_hidden().await {
                Ok(Some(facts)) if facts.process == self.process => facts,
                Ok(_) => return Ok(self.as_last_read(RunState::Closed, None)),
                // The command goes on while its host cannot be reached.
                Err(_) if has_begun => continue,
                Err(error) => return Err(error),
            };
            if facts.run.as_ref() == Some(&self.id) {
                if !std::mem::replace(&mut has_begun, true) {
                    self.stage.send_replace(Stage::Running);
                }
                if facts.status.is_some() {
                    return self.read(RunState::Finished, facts.status, !facts.dead).await;
                }
                // tmux can learn that the terminal has closed before it learns the status. A signal leaves none.
                let is_overdue = facts.dead && dead_since.get_or_insert_with(Instant::now).elapsed() > OUTPUT_PATIENCE;
                if facts.dead && (facts.dead_status.is_some() || is_overdue) {
                    let outcome = self.read(RunState::Finished, facts.dead_status, false).await?;
                    return Ok(self.after_shell_exit(outcome));
                }
            } else if has_begun || typed.elapsed() > 2 * START_PATIENCE {
                return Ok(self.as_last_read(RunState::Unknown, None));
            } else if typed.elapsed() > START_PATIENCE && self.withdraw().await {
                return Err(Error::Refused(format!(
                    "The shell in {} did not begin the command, which has been withdrawn. It is busy or reading \
                     input: look at its screen, and bring it to a prompt with send_keys.",
                    self.terminal.id()
                )));
            }
        }
    }

    fn as_last_read(&self, state: RunState, exit_status: Option<i32>) -> Outcome {
        Outcome { state, exit_status, text: locked(&self.last_text).clone(), incomplete: true, shell_exited: false }
    }

    fn after_shell_exit(&self, outcome: Outcome) -> Outcome {
        // bash announces its `exit`, as "logout" if it is a login shell.
        let text = &outcome.text;
        let before_exit = text.strip_suffix("exit").filter(|rest| rest.is_empty() || rest.ends_with('\n'));
        let own_text = text.strip_suffix("logout").or(before_exit).filter(|_| self.is_bash).unwrap_or(text);
        Outcome { text: own_text.trim_end().into(), shell_exited: true, ..outcome }
    }

    async fn withdraw(&self) -> bool {
        self.terminal.host.run(vec![words!["delete-buffer", "-b", markers::buffer(&self.id)]]).await.is_ok()
    }

    async fn read(&self, state: RunState, exit_status: Option<i32>, expects_end: bool) -> Result<Outcome> {
        let patience = Instant::now() + OUTPUT_PATIENCE;
        let mut printed = self.printed().await;
        while expects_end && printed.as_ref().is_ok_and(|printed| !printed.has_end) && Instant::now() < patience {
            sleep(FASTEST_POLL).await;
            printed = self.printed().await;
        }
        // The status is worth having even if the text has gone.
        let Ok(printed) = printed else {
            return Ok(self.as_last_read(state, exit_status));
        };
        let text = self.gate.release_text(printed.text);
        let mut lines = Vec::from_iter(text.lines());
        // tmux writes this at the foot of a pane whose shell has exited.
        if !printed.has_end && lines.pop_if(|line| line.starts_with("Pane is dead")).is_some() {
            while lines.pop_if(|line| line.is_empty()).is_some() {}
        }
        let fitted = budget::head_and_tail(&lines, MOST_BYTES);
        let incomplete = !printed.has_start || fitted.cut || fitted.lines < lines.len();
        locked(&self.last_text).clone_from(&fitted.text);
        Ok(Outcome { state, exit_status, text: fitted.text, incomplete, shell_exited: false })
    }

    async fn printed(&self) -> Result<Printed> {
        let (id, mut rows) = (self.terminal.id(), FIRST_READ_ROWS);
        let triggers = self.terminal.host.pane_client().await?.triggers();
        let printed_in = |rows: &[Row]| markers::printed(rows, &self.id, &triggers);
        loop {
            let reading = Reading { span: Span::Tail(rows), purpose: Purpose::Display };
            let capture = self.terminal.host.tmux.capture(&id, reading).await?;
            if capture.exposure.hidden {
                return Err(Error::NotFound(id));
            }
            if capture.frame.alternate_screen {
                let screen = capture.rows.len().saturating_sub(capture.frame.height() as usize);
                return Ok(printed_in(&capture.rows[screen..]));
            }
            let printed = printed_in(&capture.rows);
            if printed.has_start {
                return Ok(printed);
            }
            if capture.reaches_top || rows >= MAX_ROWS {
                return Ok(printed_in(markers::rows_changed_since(&self.pane_before, &capture)));
            }
            rows = (rows * 12).min(MAX_ROWS);
        }
    }
}
