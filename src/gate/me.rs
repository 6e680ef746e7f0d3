//! Finding the pane that this process runs in.
//!
//! The tty comes first, because some clients strip the environment and tmux keeps a stale one.

use std::collections::HashMap;
use std::process::Stdio;
use std::sync::Mutex;
use std::time::Duration;

use async_trait::async_trait;
use tokio::sync::OnceCell;

use super::{DefaultPane, Lookup, Me};
use crate::error::{Error, Result};
use crate::locked;
use crate::model::{Depth, Kind};

const MAX_ANCESTORS: usize = 64;

/// The observer's default pane: the one that the caller runs in.
#[derive(Default)]
pub struct OwnPane {
    known: Mutex<Option<Me>>,
    own_tty: OnceCell<Option<String>>,
}

#[async_trait]
impl DefaultPane for OwnPane {
    async fn find(&self, Lookup { gate, survey }: Lookup<'_>) -> Result<Me> {
        if let Some(me) = locked(&self.known).clone() {
            return Ok(me);
        }
        let named = gate.backends.iter().filter_map(|backend| Some((backend.traits(), backend.inherited_pane()?)));
        let inherited = named.min_by_key(|(traits, _)| !traits.is_multiplexer).map(|(traits, id)| {
            let why = format!("session_id {id} not found, which ${} names", traits.pane_variable);
            Me { id, determined_by: traits.pane_variable, missing: Error::NoCurrentSession(why) }
        });
        let nowhere =
            || Error::NoCurrentSession("this server does not run inside an iTerm2 or tmux pane that it can see".into());
        let Some(tty) = self.own_tty.get_or_init(own_tty).await else { return inherited.ok_or_else(nowhere) };

        let fresh;
        let survey = match survey.filter(|survey| survey.depth >= Some(Depth::Facts)) {
            Some(survey) => survey,
            None if !gate.backends.iter().any(|backend| backend.is_local()) => return Err(nowhere()),
            None => {
                fresh =
                    gate.survey_of(Depth::Facts, |backend| backend.is_local()).await.map_err(|error| match error {
                        Error::Absent(_) | Error::Several(_) if inherited.is_none() => unknown_because(&error),
                        other => other,
                    })?;
                &fresh
            }
        };
        let is_inherited = |id: &str| inherited.as_ref().is_some_and(|me| me.id == id);
        let on_tty =
            survey.entries.iter().filter(|e| gate.backends[e.backend].is_local() && e.pane.tty.as_ref() == Some(tty));
        // A session whose process has ended keeps the name of a tty that may be in use again.
        let by_tty = on_tty.max_by_key(|entry| is_inherited(&entry.pane.id)).map(|entry| {
            let entry = entry
                .twin
                .filter(|_| gate.kind(entry.backend) == Kind::Tmux)
                .map_or(entry, |twin| &survey.entries[twin]);
            let missing = Error::NoCurrentSession("this server's pane was not found".into());
            Me { id: entry.pane.id.clone(), determined_by: "tty", missing }
        });
        let failure = survey.failures.iter().find(|(backend, _)| gate.backends[*backend].is_local());
        match (by_tty, inherited, failure) {
            (Some(me), ..) | (None, Some(me), None) => Ok(locked(&self.known).insert(me).clone()),
            // The back end that did not answer may hold the tty, so this answer is not kept.
            (None, Some(me), Some((failed, _))) if gate.backends[*failed].claim(&me.id).is_none() => Ok(me),
            (None, Some(_), Some((_, error))) => Err(error.clone()),
            (None, None, Some((_, error))) => Err(unknown_because(error)),
            (None, None, None) => Err(nowhere()),
        }
    }

    fn remembered(&self) -> Option<String> {
        locked(&self.known).as_ref().map(|me| me.id.clone())
    }

    /// iTerm2 gives a session a new id when it restarts.
    fn forget(&self, id: &str) {
        locked(&self.known).take_if(|me| me.id == id);
    }

    fn shows_caller(&self) -> bool {
        true
    }
}

fn unknown_because(error: &Error) -> Error {
    Error::NoCurrentSession(error.to_string().trim_end_matches('.').into())
}

/// A process's parent, and the path of its controlling terminal.
type Process = (u32, Option<String>);

async fn own_tty() -> Option<String> {
    if cfg!(target_os = "linux") {
        nearest_tty(|pid| parse_stat(&std::fs::read_to_string(format!("/proc/{pid}/stat")).ok()?))
    } else {
        let table = process_table().await?;
        nearest_tty(|pid| table.get(&pid).cloned())
    }
}

fn nearest_tty(process: impl Fn(u32) -> Option<Process>) -> Option<String> {
    let ancestors = std::iter::successors(process(std::process::id()), |(parent, _)| process(*parent));
    ancestors.take(MAX_ANCESTORS).find_map(|(_, tty)| tty)
}

fn parse_stat(stat: &str) -> Option<Process> {
    // The name comes first, in parentheses, and may itself hold anything.
    let fields: Vec<&str> = stat.rsplit_once(')')?.1.split_whitespace().collect();
    let (parent, device): (u32, i64) = (fields.get(1)?.parse().ok()?, fields.get(4)?.parse().ok()?);
    let (major, minor) = (device >> 8 & 0xFFF, device & 0xFF | device >> 12 & 0xF_FF00);
    let tty = match major {
        0 => None,
        136..=143 => Some(format!("/dev/pts/{}", (major - 136) * 256 + minor)),
        _ => Some(format!("/dev/tty{minor}")),
    };
    Some((parent, tty))
}

/// `ps` needs neither unsafe code nor an Apple framework, and runs once.
async fn process_table() -> Option<HashMap<u32, Process>> {
    let mut ps = tokio::process::Command::new("/bin/ps");
    ps.args(["-A", "-o", "pid=", "-o", "ppid=", "-o", "tty="]).env_clear().stdin(Stdio::null()).kill_on_drop(true);
    let output = tokio::time::timeout(Duration::from_secs(2), ps.output()).await.ok()?.ok()?;
    Some(parse_table(&String::from_utf8_lossy(&output.stdout)))
}

fn parse_table(table: &str) -> HashMap<u32, Process> {
    let row = |row: &str| {
        let [pid, parent, tty]: [&str; 3] = Vec::from_iter(row.split_whitespace()).try_into().ok()?;
        Some((pid.parse().ok()?, (parent.parse().ok()?, (!tty.starts_with('?')).then(|| format!("/dev/{tty}")))))
    };
    table.lines().filter_map(row).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_nearest_ancestor_with_a_tty_decides() {
        let table =
            parse_table(&format!("  {}  7000000 ??\n7000000 7000001 ttys004\n7000001 0 ttys001\n", std::process::id()));
        assert_eq!(nearest_tty(|pid| table.get(&pid).cloned()).as_deref(), Some("/dev/ttys004"));
    }

    #[test]
    fn a_process_name_cannot_pass_for_other_fields() {
        assert_eq!(parse_stat("9 (a) S 1 1 1 0) S 5 9 9 1083436 9"), Some((5, Some("/dev/pts/300".into()))));
    }

    #[tokio::test]
    async fn the_real_ps_gives_this_process_its_parent() {
        assert_eq!(process_table().await.unwrap()[&std::process::id()].0, std::os::unix::process::parent_id());
    }
}
