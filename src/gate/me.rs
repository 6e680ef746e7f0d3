//! Finding the pane that this process runs in.
//!
//! The tty comes first, because some clients strip the environment and tmux keeps a stale one.

use std::collections::HashMap;
use std::process::Stdio;
use std::time::Duration;

use super::Gate;
use super::survey::Survey;
use crate::error::{Error, Result};
use crate::locked;
use crate::model::{Depth, Kind};
use crate::text::{Purpose, Reading, Span};

const MAX_ANCESTORS: usize = 64;

#[derive(Clone, Debug)]
pub struct Me {
    pub backend: usize,
    pub id: String,
    /// `tty`, or the name of the environment variable.
    pub determined_by: &'static str,
    /// Of an adopted pane, whose server may exit and be replaced by one that gives out the same ids.
    epoch: Option<u64>,
}

impl Me {
    /// The same whether the pane has closed or is hidden. It repeats no id that the client does not have.
    pub fn missing(&self) -> Error {
        Error::NoCurrentSession(match self.determined_by {
            "tty" => "this server's pane was not found".into(),
            "open_terminal" => "the default terminal has closed".into(),
            variable => format!("session_id {} not found, which ${variable} names", self.id),
        })
    }
}

impl Gate {
    /// A gate on which `me` is only ever a pane given to `adopt`.
    #[cfg(feature = "workbench")]
    pub fn adopting(self) -> Self {
        Self { me_is_adopted: true, ..self }
    }

    #[cfg(feature = "workbench")]
    pub async fn adopt(&self, pane: &super::Handle<'_>) -> Result<()> {
        let epoch = self.epoch(pane.backend, pane.id()).await?.ok_or_else(|| Error::NotFound(pane.id().into()))?;
        let me = Me { backend: pane.backend, id: pane.id().into(), determined_by: "open_terminal", epoch: Some(epoch) };
        *locked(&self.me) = Some(me);
        Ok(())
    }

    /// `None` if the pane has closed.
    async fn epoch(&self, backend: usize, id: &str) -> Result<Option<u64>> {
        match self.backends[backend].capture(id, Reading { span: Span::Tail(0), purpose: Purpose::Display }).await {
            Err(Error::NotFound(_)) => Ok(None),
            capture => Ok(Some(capture?.frame.epoch)),
        }
    }

    /// `survey` saves asking again if it has the ttys.
    pub(super) async fn find_me(&self, survey: Option<&Survey>) -> Result<Me> {
        let known = locked(&self.me).clone();
        if let Some(me) = known {
            let is_same = me.epoch.is_none() || self.epoch(me.backend, &me.id).await? == me.epoch;
            return if is_same { Ok(me) } else { Err(me.missing()) };
        }
        if self.me_is_adopted {
            return Err(Error::NoCurrentSession("open_terminal has not made a terminal the default".into()));
        }
        let inherited = |kind: Kind, determined_by: &'static str| {
            let mut backends = self.backends.iter().enumerate().filter(|(_, backend)| backend.traits().kind == kind);
            backends.find_map(|(index, backend)| {
                Some(Me { backend: index, id: backend.inherited_pane()?, determined_by, epoch: None })
            })
        };
        let inherited = inherited(Kind::Tmux, "TMUX_PANE").or_else(|| inherited(Kind::Iterm2, "ITERM_SESSION_ID"));
        let nowhere =
            || Error::NoCurrentSession("this server does not run inside an iTerm2 or tmux pane that it can see".into());
        let Some(tty) = self.own_tty.get_or_init(own_tty).await else { return inherited.ok_or_else(nowhere) };

        let fresh;
        let survey = match survey.filter(|survey| survey.depth >= Some(Depth::Facts)) {
            Some(survey) => survey,
            None if !self.backends.iter().any(|backend| backend.is_local()) => return Err(nowhere()),
            None => {
                fresh =
                    self.survey_of(Depth::Facts, |backend| backend.is_local()).await.map_err(|error| match error {
                        Error::Absent(_) | Error::Several(_) if inherited.is_none() => unknown_because(&error),
                        other => other,
                    })?;
                &fresh
            }
        };
        let is_inherited =
            |backend: usize, id: &str| inherited.as_ref().is_some_and(|me| me.backend == backend && me.id == id);
        let on_tty =
            survey.entries.iter().filter(|e| self.backends[e.backend].is_local() && e.pane.tty.as_ref() == Some(tty));
        // A session whose process has ended keeps the name of a tty that may be in use again.
        let by_tty = on_tty.max_by_key(|entry| is_inherited(entry.backend, &entry.pane.id)).map(|entry| {
            let entry = entry
                .twin
                .filter(|_| self.kind(entry.backend) == Kind::Tmux)
                .map_or(entry, |twin| &survey.entries[twin]);
            Me { backend: entry.backend, id: entry.pane.id.clone(), determined_by: "tty", epoch: None }
        });
        let failure = survey.failures.iter().find(|(backend, _)| self.backends[*backend].is_local());
        match (by_tty, inherited, failure) {
            (Some(me), ..) | (None, Some(me), None) => Ok(locked(&self.me).insert(me).clone()),
            // The back end that did not answer may hold the tty, so this answer is not kept.
            (None, Some(me), Some((failed, _))) if *failed != me.backend => Ok(me),
            (None, Some(_), Some((_, error))) => Err(error.clone()),
            (None, None, Some((_, error))) => Err(unknown_because(error)),
            (None, None, None) => Err(nowhere()),
        }
    }

    /// iTerm2 gives a session a new id when it restarts.
    pub(super) fn forget_me(&self, backend: usize, id: &str) {
        locked(&self.me).take_if(|me| me.backend == backend && me.id == id);
    }

    /// How `me` was determined, if this pane is it.
    pub(super) async fn me_determined_by(&self, backend: usize, id: &str) -> Option<&'static str> {
        // Checking an adopted pane asks its host, which may be another one, and down.
        if self.me_is_adopted && locked(&self.me).as_ref().is_none_or(|me| me.backend != backend) {
            return None;
        }
        let me = self.find_me(None).await.ok()?;
        (me.backend == backend && me.id == id).then_some(me.determined_by)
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
