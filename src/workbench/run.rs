//! One command at a shell, followed from its typing to its end.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use schemars::JsonSchema;
use serde::Serialize;
use tokio::sync::watch;
use tokio::time::{Instant, sleep, timeout_at};

use super::changes::Changes;
use super::markers;
use super::printed::{self, Printed};
use super::prompt::Input;
use super::script::Dialect;
use super::terminal::{Facts, RUN, Terminal};
use crate::analysis::state::Question;
use crate::error::{Error, Result};
use crate::gate::{Gate, Handle};
use crate::operations::wait::{Until, WaitRequest};
use crate::operations::{CallOptions, Observer, SessionId};
use crate::sync::locked;
use crate::text::Snapshot;

/// How long a shell may take to begin a command before the command is withdrawn.
pub const START_PATIENCE: Duration = Duration::from_secs(5);
/// How long the last output, or a dead shell's status, is waited for. tmux can learn of an end before either.
const END_PATIENCE: Duration = Duration::from_secs(1);
/// How long a command runs before questions are looked for, so that a quick one costs no listing.
const QUESTION_DELAY: Duration = Duration::from_millis(200);
/// How soon after the typing the pane is looked at in any case. The feed is slower on a pane that was silent.
const FIRST_LOOK: Duration = Duration::from_millis(20);
/// The pause before another look when the last one failed or settled nothing.
const RETRY_INTERVAL: Duration = Duration::from_millis(500);
/// The longest pause between two looks at a pane that keeps printing.
const LONGEST_REST: Duration = Duration::from_millis(250);
/// The longest time between two looks at a pane that does not change.
const LONGEST_SLEEP: Duration = Duration::from_secs(5);
/// The most rows between the `^C` that interrupts a command and the cursor at the next prompt.
const PROMPT_ROWS: usize = 3;

pub struct Run {
    pub id: String,
    pub terminal: Terminal,
    /// The pane as it was before the command was typed.
    facts_before: Facts,
    baseline: Snapshot,
    /// The output as last read, which is all that is left of it once the pane has gone.
    printed: Mutex<Printed>,
    /// The output at the time that a question was last reported.
    asked_after: Mutex<Option<String>>,
    gate: Arc<Gate>,
    stage: watch::Sender<Stage>,
}

enum Stage {
    Typed,
    Running,
    Over(Result<Ending>),
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum RunState {
    Running,
    Finished,
    Closed,
    Unknown,
    #[default]
    Error,
}

#[derive(Clone, Copy, Default)]
pub struct Ending {
    pub state: RunState,
    pub exit_status: Option<i32>,
    pub shell_exited: bool,
    /// The signal that killed the shell.
    pub signal: Option<i32>,
    /// The pane could be read at that point, so that the output is not from an earlier look.
    pub is_read: bool,
}

pub struct Outcome {
    pub ending: Ending,
    pub printed: Printed,
    pub question: Option<Question>,
}

impl Ending {
    fn new(state: RunState) -> Self {
        Self { state, ..Self::default() }
    }
}

impl Run {
    /// Sends `typing` and follows the command in a task, so that its result is kept even if the call is cancelled or
    /// the screen is cleared later.
    pub async fn begin(
        gate: &Arc<Gate>,
        id: String,
        (terminal, facts_before): (Terminal, Facts),
        typing: Vec<Vec<String>>,
        changes: Changes,
    ) -> Result<Arc<Self>> {
        let baseline = printed::baseline(&gate.resolve(Some(&terminal.id())).await?).await?;
        let (gate, stage, (printed, asked_after)) =
            (gate.clone(), watch::Sender::new(Stage::Typed), Default::default());
        let run = Arc::new(Self { id, terminal, facts_before, baseline, printed, asked_after, gate, stage });
        let followed = run.clone();
        tokio::spawn(async move { followed.stage.send_replace(Stage::Over(followed.follow(typing, changes).await)) });
        Ok(run)
    }

    pub fn is_over(&self) -> bool {
        matches!(*self.stage.borrow(), Stage::Over(_))
    }

    pub async fn until_over(&self) {
        let _ = self.stage.subscribe().wait_for(|stage| matches!(stage, Stage::Over(_))).await;
    }

    pub fn kept_bytes(&self) -> usize {
        locked(&self.printed).text.len()
    }

    /// How the command has ended, or else what it has printed when it asks something new or `deadline` comes.
    pub async fn outcome(&self, observer: &Observer, deadline: Instant) -> Result<Outcome> {
        let _ = self.stage.subscribe().wait_for(|stage| !matches!(stage, Stage::Typed)).await;
        let end_or_question = async {
            tokio::select! {
                biased;
                () = self.until_over() => None,
                Some(question) = self.new_question(observer, deadline) => Some(question),
            }
        };
        let mut question = timeout_at(deadline, end_or_question).await.ok().flatten();
        let mut ending = Ending::new(RunState::Running);
        if !self.is_over() {
            ending.is_read = self.read().await.is_ok();
            if question.is_none() {
                question = self.present_question(observer).await;
            }
        }
        if self.terminal.facts_even_if_hidden().await.is_ok_and(|facts| facts.is_some_and(|facts| facts.hidden)) {
            return Err(Error::NotFound(self.terminal.id()));
        }
        if let Stage::Over(over) = &*self.stage.borrow() {
            (ending, question) = (over.clone()?, None);
        }
        let printed = locked(&self.printed).clone();
        *locked(&self.asked_after) = question.as_ref().map(|_| printed.text.clone());
        Ok(Outcome { ending, printed, question })
    }

    /// Waits for a question. One that has been reported does not count again, so that a caller can wait on past it.
    async fn new_question(&self, observer: &Observer, deadline: Instant) -> Option<Question> {
        sleep(QUESTION_DELAY).await;
        let ask = async |new_only: bool| {
            let request = WaitRequest {
                session_id: SessionId(Some(self.terminal.id())),
                until: vec![Until::NeedsInput],
                new_only,
                timeout_s: Some(deadline.duration_since(Instant::now()).as_secs_f64()),
                ..WaitRequest::default()
            };
            // As a call of its own, it sends no progress and leaves the audit entry alone.
            observer.for_call(CallOptions::default()).wait(request).await.ok()?.question
        };
        let question = ask(false).await?;
        self.read().await.ok()?;
        let is_reported = locked(&self.asked_after).as_ref() == Some(&locked(&self.printed).text);
        if is_reported { ask(true).await } else { Some(question) }
    }

    async fn present_question(&self, observer: &Observer) -> Option<Question> {
        let pane = self.pane().await.ok()?;
        let facts = pane.info_with_job().await.ok()?;
        observer.assess(&facts, observer.tail(&pane).await.as_ref()).verdict.question
    }

    async fn follow(&self, typing: Vec<Vec<String>>, mut changes: Changes) -> Result<Ending> {
        let (terminal, host) = (&self.terminal, &self.terminal.host);
        let guard = host.typing.lock().await;
        host.run(typing).await?;
        drop(guard);
        let ending = self.await_end(&mut changes).await;
        // A later command that was forced on the pane needs it kept.
        let is_taken_over = ending.as_ref().is_ok_and(|it| matches!(it.state, RunState::Unknown | RunState::Closed));
        if !self.facts_before.has_program() && !is_taken_over {
            let _ = host.run(vec![terminal.unset("remain-on-exit")]).await;
            if terminal.facts().await.is_ok_and(|facts| facts.dead) {
                let _ = host.run(vec![terminal.command("kill-pane", &[])]).await;
            }
        }
        ending
    }

    async fn await_end(&self, changes: &mut Changes) -> Result<Ending> {
        let (typed, mut has_begun, mut dead_since, mut pause) = (Instant::now(), false, None, FIRST_LOOK);
        let mut interrupted_since = None;
        loop {
            sleep((typed.elapsed() / 20).min(LONGEST_REST)).await;
            changes.next(Instant::now() + std::mem::replace(&mut pause, RETRY_INTERVAL)).await;
            let facts = match self.terminal.facts_even_if_hidden().await {
                Ok(Some(facts)) if facts.is_same_process(&self.facts_before) => facts,
                Ok(_) => return Ok(Ending::new(RunState::Closed)),
                // The command goes on while its host cannot be reached.
                Err(_) if has_begun => continue,
                Err(error) => return Err(error.after_acting()),
            };
            if facts.run.as_ref() == Some(&self.id) {
                if !std::mem::replace(&mut has_begun, true) {
                    self.stage.send_replace(Stage::Running);
                }
                if facts.status.is_some() {
                    let is_read = self.read_to_end(changes, !facts.dead).await;
                    return Ok(Ending { exit_status: facts.status, is_read, ..Ending::new(RunState::Finished) });
                }
                if !facts.dead {
                    if !self.shows_interruption(&facts).await {
                        (interrupted_since, pause) = (None, LONGEST_SLEEP);
                    } else if interrupted_since.get_or_insert_with(Instant::now).elapsed() > END_PATIENCE {
                        let is_read = self.read().await.is_ok();
                        self.terminal.host.run(vec![self.terminal.unset(RUN)]).await?;
                        return Ok(Ending { is_read, ..Ending::new(RunState::Finished) });
                    }
                } else if !facts.lacks_cause_of_death()
                    || dead_since.get_or_insert_with(Instant::now).elapsed() > END_PATIENCE
                {
                    return Ok(self.after_shell_exit(&facts).await);
                }
            } else if has_begun || typed.elapsed() > 2 * START_PATIENCE {
                return Ok(Ending::new(RunState::Unknown));
            } else if typed.elapsed() > START_PATIENCE && self.withdraw().await {
                return Err(Error::Refused(format!(
                    "The shell in {} did not begin the command, which has been withdrawn. It is busy or reading \
                     input: look at its screen, and bring it to a prompt with send_keys.",
                    self.terminal.id()
                )));
            }
        }
    }

    /// Whether Ctrl-C has brought the command's own shell back to its prompt. The prompt hook reports that, unless
    /// the command has replaced it.
    async fn shows_interruption(&self, facts: &Facts) -> bool {
        let follows_ctrl_c = async || {
            let (rows, _, cursor_row) = self.terminal.screen().await.unwrap_or_default();
            rows.iter().take(cursor_row).rev().take(PROMPT_ROWS).any(|row| row.ends_with("^C"))
        };
        // zsh draws its prompt over the `^C`.
        if !(facts.job.ends_with("zsh") || (Dialect::of(&facts.job).is_some() && follows_ctrl_c().await)) {
            return false;
        }
        // The command may have asked anything, as keys may.
        let mut facts = facts.clone();
        facts.has_had_keys = true;
        Input::of(&self.terminal, &facts).await.is_ok_and(|input| input.is_at_prompt(&facts) && !input.is_nested())
    }

    async fn after_shell_exit(&self, facts: &Facts) -> Ending {
        let is_read = self.read().await.is_ok();
        let marks = async { self.pane().await?.marks(1).await }.await.ok().flatten();
        let signal = marks.and_then(|marks| marks.commands.first()?.signal);
        // bash announces its `exit`, as "logout" if it is a login shell.
        let text = &mut locked(&self.printed).text;
        let before_exit = text.strip_suffix("exit").filter(|rest| rest.is_empty() || rest.ends_with('\n'));
        let is_bash = self.facts_before.job.ends_with("bash");
        if let Some(own_text) = text.strip_suffix("logout").or(before_exit).filter(|_| is_bash) {
            text.truncate(own_text.trim_end().len());
        }
        Ending { state: RunState::Finished, exit_status: facts.dead_status, shell_exited: true, signal, is_read }
    }

    async fn withdraw(&self) -> bool {
        self.terminal.host.run(vec![words!["delete-buffer", "-b", markers::buffer(&self.id)]]).await.is_ok()
    }

    /// Reads the output, waiting briefly for its end marker if that is expected. Says whether it could be read.
    async fn read_to_end(&self, changes: &mut Changes, expects_end: bool) -> bool {
        let patience = Instant::now() + END_PATIENCE;
        while self.read().await.is_ok() {
            if !expects_end || locked(&self.printed).has_end || Instant::now() >= patience {
                return true;
            }
            changes.next(patience).await;
        }
        false
    }

    /// Brings `printed` up to date. A read that the end has overtaken is dropped.
    async fn read(&self) -> Result<()> {
        let printed = printed::read(&self.pane().await?, &self.id, &self.baseline).await?;
        let mut kept = locked(&self.printed);
        if !self.is_over() && !kept.has_end {
            *kept = printed;
        }
        Ok(())
    }

    async fn pane(&self) -> Result<Handle<'_>> {
        self.gate.resolve(Some(&self.terminal.id())).await
    }
}
