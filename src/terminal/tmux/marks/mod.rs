//! A pane's commands: from our shell hook's log, else from tmux's own marks, and from the end of its program.

mod log;
mod osc133;
mod zombie_status;

use std::os::unix::process::ExitStatusExt;
use std::sync::Mutex;
use std::time::{Duration, SystemTime};

use rustix::process::Signal;

use super::Tmux;
use super::batch::Reply;
use super::command::{Command as TmuxCommand, PaneNumber};
use super::record::{Record, record};
use crate::cache::Cache;
use crate::error::Result;
use crate::model::{Command, CommandState, Marks};
use crate::sync::locked;
use crate::terminal::Backend;

/// A remote clock that is within this many seconds of the last estimate has not moved.
const SKEW_TOLERANCE: u64 = 2;

/// The signals that end a process, by the names that tmux gives where the system has any, as macOS does.
const SIGNALS: [(&str, Signal); 20] = [
    ("hup", Signal::HUP),
    ("int", Signal::INT),
    ("quit", Signal::QUIT),
    ("ill", Signal::ILL),
    ("trap", Signal::TRAP),
    ("abrt", Signal::ABORT),
    ("bus", Signal::BUS),
    ("fpe", Signal::FPE),
    ("kill", Signal::KILL),
    ("usr1", Signal::USR1),
    ("segv", Signal::SEGV),
    ("usr2", Signal::USR2),
    ("pipe", Signal::PIPE),
    ("alrm", Signal::ALARM),
    ("term", Signal::TERM),
    ("xcpu", Signal::XCPU),
    ("xfsz", Signal::XFSZ),
    ("vtalrm", Signal::VTALARM),
    ("prof", Signal::PROF),
    ("sys", Signal::SYS),
];

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
pub enum Shell {
    Bash,
    Zsh,
    Fish,
}

impl Shell {
    /// The script that `shell-init` prints.
    pub fn hook(self) -> &'static str {
        match self {
            Self::Bash => include_str!("../shell/init.bash"),
            Self::Zsh => include_str!("../shell/init.zsh"),
            Self::Fish => include_str!("../shell/init.fish"),
        }
    }
}

record! {
    struct Sources {
        /// First, as `Tmux::run_on` needs.
        id: "#{pane_id}",
        /// From 3.7 it is empty for a dead pane.
        pid: "#{pane_pid}",
        server_pid: "#{pid}",
        start_command_length: "#{n:pane_start_command}",
        log: "#{@mcp_commands}",
        osc133: osc133::FACTS.format,
        is_dead: "#{pane_dead}",
        dead_status: "#{pane_dead_status}",
        /// These two are empty on 3.2.
        dead_signal: "#{pane_dead_signal}",
        dead_time: "#{pane_dead_time}",
        now: "%s",
    }
}

/// What earlier reads of marks leave behind.
#[derive(Default)]
pub struct Memory {
    /// How many seconds our clock is ahead of the server's. It is held steady, so that the same marks compare equal.
    skew: Mutex<i64>,
    osc133: Cache<PaneNumber, osc133::Settled>,
}

impl Tmux {
    pub(super) async fn read_marks(&self, pane: PaneNumber, count: usize) -> Result<Option<Marks>> {
        let reply = self.run_on(pane, [Self::ask_for_marks(pane)]).await?;
        self.marks_in(&reply, 0, count).await
    }

    /// The command whose output `marks_in` reads. It can be part of a larger batch.
    pub(super) fn ask_for_marks(pane: PaneNumber) -> TmuxCommand<'static> {
        TmuxCommand::Print(pane, Sources::FORMATS)
    }

    /// Up to `count` commands, from the output of the `ask_for_marks` at `index`.
    pub(super) async fn marks_in(&self, reply: &Reply, index: usize, count: usize) -> Result<Option<Marks>> {
        let sources: Sources = reply.one(index).ok_or_else(|| self.malformed())?;
        let mut marks = log::parse(&sources.log, &sources.pid, &sources.start_command_length);
        if let (None, Some(pane)) = (&marks, PaneNumber::parse(&sources.id)) {
            marks = self.read_osc133(pane, &sources.osc133, count).await?;
        }
        if sources.is_dead == "1" {
            marks = Some(after_death(marks.unwrap_or_default(), &sources, self.is_local()));
        }
        let skew = self.skew(&sources.now);
        Ok(marks.map(|mut marks| {
            marks.commands.truncate(count);
            for time in marks.commands.iter_mut().flat_map(|command| [&mut command.started_at, &mut command.ended_at]) {
                let by = Duration::from_secs(skew.unsigned_abs());
                *time = time.and_then(|time| if skew < 0 { time.checked_sub(by) } else { time.checked_add(by) });
            }
            marks
        }))
    }

    /// How many seconds our clock is ahead of the server's, which has just read `server_now`.
    fn skew(&self, server_now: &str) -> i64 {
        let mut skew = locked(&self.marks.skew);
        if let (false, Ok(theirs)) = (self.is_local(), server_now.parse::<i64>()) {
            let measured = jiff::Timestamp::now().as_second().saturating_sub(theirs);
            *skew = if measured.abs_diff(*skew) > SKEW_TOLERANCE { measured } else { *skew };
        }
        *skew
    }
}

/// Ends the newest command of a pane that `remain-on-exit` keeps: the one that ended its shell, or its own program.
fn after_death(Marks { mut commands, prompt }: Marks, sources: &Sources, is_local: bool) -> Marks {
    if commands.first().is_none_or(|newest| newest.state != CommandState::Running) {
        let id = if sources.pid.is_empty() { format!("ended {}", sources.dead_time) } else { sources.pid.clone() };
        commands.insert(0, Command { id, output: prompt, is_pane_program: true, ..Command::default() });
    }
    let missed = is_local.then(|| zombie_status::read(&sources.pid, &sources.server_pid)).flatten();
    commands[0].state = CommandState::Finished(sources.dead_status.parse().ok().or_else(|| missed?.code()));
    commands[0].signal = signal_number(&sources.dead_signal).or_else(|| missed?.signal());
    commands[0].ended_at = time(&sources.dead_time);
    Marks { commands, prompt: None }
}

fn signal_number(signal: &str) -> Option<i32> {
    let named =
        || SIGNALS.iter().find(|(name, _)| name.eq_ignore_ascii_case(signal)).map(|(_, signal)| signal.as_raw());
    signal.parse().ok().or_else(named)
}

/// Reads seconds since 1970. bash writes the fraction with the locale's decimal sign.
fn time(seconds: &str) -> Option<SystemTime> {
    SystemTime::UNIX_EPOCH.checked_add(Duration::try_from_secs_f64(seconds.replace(',', ".").parse().ok()?).ok()?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_signal_is_a_number_or_a_name() {
        assert_eq!(["11", "segv", "KILL", ""].map(signal_number), [Some(11), Some(11), Some(9), None]);
    }

    #[test]
    fn a_time_may_have_either_decimal_sign_and_nothing_else_is_one() {
        let expected = Some(SystemTime::UNIX_EPOCH + Duration::from_millis(7500));
        assert_eq!(["7.5", "7,500000", "", "-1", "inf"].map(time), [expected, expected, None, None, None]);
    }
}
