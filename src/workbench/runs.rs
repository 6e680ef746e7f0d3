//! Commands for shells: each waits its turn and for a prompt, is typed, and is kept on record.

use std::collections::{HashMap, VecDeque};
use std::path::Path;
use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use tokio::time::{Instant, sleep, timeout_at};

use super::changes::Changes;
use super::creation::find_directory;
use super::prompt::Input;
use super::run::{Run, START_PATIENCE};
use super::script::{Dialect, Script};
use super::terminal::{Facts, HAD_KEYS, Terminal};
use super::{markers, random_id};
use crate::error::{Error, Result};
use crate::gate::Gate;
use crate::sync::locked;

pub const RECORDS_KEPT: usize = 100;
/// The most output that the records hold together.
const BYTES_KEPT: usize = 100_000_000;
/// How long another program may hold a pane before a command is refused. Prompts and start-up files run programs too,
/// and an interrupted one takes a moment to end.
const BUSY_PATIENCE: Duration = Duration::from_secs(2);
/// The pause between two looks for a prompt, and before the first if keys may still be on their way to the shell.
const PROMPT_INTERVAL: Duration = Duration::from_millis(100);
const LABEL_CHARACTERS: usize = 200;

#[derive(Default)]
pub struct Runs {
    records: Mutex<VecDeque<Arc<Run>>>,
    /// Calls to one pane take turns, in the order that they came.
    queues: Mutex<HashMap<String, Weak<tokio::sync::Mutex<()>>>>,
}

/// What a caller wants run.
pub struct Order {
    pub command: String,
    /// Where the shell goes first, from where it is.
    pub cwd: Option<String>,
    /// When the shell must be free.
    pub deadline: Instant,
    /// Take the pane for free, whatever was begun there.
    pub force: bool,
}

impl Runs {
    pub fn find(&self, id: &str) -> Option<Arc<Run>> {
        locked(&self.records).iter().find(|run| run.id == id).cloned()
    }

    /// Types a command once the shell is free.
    pub async fn start(&self, gate: &Arc<Gate>, terminal: Terminal, order: &Order) -> Result<Arc<Run>> {
        let (queue, deadline) = (self.queue(terminal.id()), order.deadline.max(Instant::now() + BUSY_PATIENCE));
        let _turn = timeout_at(deadline, queue.lock()).await.map_err(|_| busy(&terminal, "earlier calls"))?;
        let mut changes = Changes::of(gate, terminal.id()).await;
        let (facts, dialect) = self.await_prompt(&terminal, &mut changes, deadline, order.force).await?;
        let directory = match &order.cwd {
            Some(cwd) => Some(find_directory(&terminal.host, facts.directory.as_deref().map(Path::new), cwd).await?),
            None => None,
        };

        let (command, directory) = (&order.command, directory.as_deref());
        let (id, label) = (random_id(), label(&gate.redact_text(command.into())));
        let client = terminal.host.pane_client().await?;
        let script = Script { dialect, id: &id, command, directory, label: &label, client, pane: &terminal.pane };
        let typing = vec![
            words!["set-buffer", "-b", markers::buffer(&id), "--", script.text()],
            terminal.set("@workbench_label", &label),
            terminal.unset(HAD_KEYS),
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
        let run = Run::begin(gate, id, (terminal, facts), typing, changes).await?;
        self.keep(run.clone());
        Ok(run)
    }

    /// Adds a record, and forgets the oldest finished ones while there are too many or they hold too much.
    fn keep(&self, run: Arc<Run>) {
        let mut records = locked(&self.records);
        records.push_back(run);
        while records.len() > RECORDS_KEPT || records.iter().map(|run| run.kept_bytes()).sum::<usize>() > BYTES_KEPT {
            let Some(oldest) = records.iter().position(|run| run.is_over()) else { break };
            records.remove(oldest);
        }
    }

    fn queue(&self, id: String) -> Arc<tokio::sync::Mutex<()>> {
        let mut queues = locked(&self.queues);
        queues.retain(|_, queue| queue.strong_count() > 0);
        let queue = queues.get(&id).and_then(Weak::upgrade).unwrap_or_default();
        queues.insert(id, Arc::downgrade(&queue));
        queue
    }

    async fn await_prompt(
        &self,
        terminal: &Terminal,
        changes: &mut Changes,
        deadline: Instant,
        force: bool,
    ) -> Result<(Facts, Dialect)> {
        let mut free_since = Instant::now();
        loop {
            let is_earlier = |run: &&Arc<Run>| !run.is_over() && run.terminal.id() == terminal.id();
            let earlier = locked(&self.records).iter().rfind(is_earlier).filter(|_| !force).cloned();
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
            // A command that another workbench began, or an earlier one, is known only to the pane.
            let in_pane = facts.run.clone().filter(|_| facts.is_running_a_command() && !force);
            match (earlier.as_ref().map(|run| run.id.clone()).or(in_pane), Dialect::of(&facts.job)) {
                (None, Some(dialect)) if force || is_at_prompt(terminal, &facts).await? => return Ok((facts, dialect)),
                // The shell may still be reading its start-up files.
                (None, Some(_)) if free_since.elapsed() < START_PATIENCE => sleep(PROMPT_INTERVAL).await,
                (None, Some(_)) => return Err(busy(terminal, "a script, a question or an unfinished command")),
                (None, None) if free_since.elapsed() >= BUSY_PATIENCE => return Err(busy(terminal, &facts.job)),
                (None, None) => sleep(PROMPT_INTERVAL).await,
                (Some(id), _) if Instant::now() >= deadline => return Err(busy(terminal, &format!("command_id {id}"))),
                (Some(_), _) => {
                    match earlier {
                        Some(run) => _ = timeout_at(deadline, run.until_over()).await,
                        None => changes.next(deadline).await,
                    }
                    free_since = Instant::now();
                }
            }
        }
    }
}

async fn is_at_prompt(terminal: &Terminal, facts: &Facts) -> Result<bool> {
    if facts.has_had_keys {
        sleep(PROMPT_INTERVAL).await;
    }
    Ok(Input::of(terminal, facts).await?.is_at_prompt(facts))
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
