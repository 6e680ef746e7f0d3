//! What our ancestors say about where the caller is: in which terminal, or behind a daemon that serves several.

use crate::error::{Error, Result};
use crate::gate::Caller;
use crate::system::process::{self, Invocation, Process};
use crate::system::rule_file;

/// The one agent that is known to have a daemon, and to name its callers.
const AGENT: &str = "codex";

#[derive(Default)]
pub struct Lineage {
    /// This process, its parent, and so on.
    processes: Vec<Process>,
    /// One of the `nearest` is an app server. Every call asks, and a command line can be long.
    is_below_a_server: bool,
}

/// A process with no terminal that runs an agent's conversations, and shares one process of ours between them.
pub struct Daemon {
    pub agent: &'static str,
    /// Terminals can connect to it. Otherwise it serves only the editor or app that started it.
    pub serves_terminals: bool,
}

impl Lineage {
    /// Fails as `ps` did.
    pub async fn read(processes: &process::Processes) -> Result<Self> {
        match processes.with_table(|table| table.lineage(std::process::id())).await {
            Some(lineage) => Ok(Self::of(lineage)),
            None => Err(processes.failure().await.unwrap_or_else(|| Error::timed_out("ps"))),
        }
    }

    fn of(processes: Vec<Process>) -> Self {
        Self { is_below_a_server: nearest(&processes).iter().any(is_server), processes }
    }

    pub fn has_tty(&self) -> bool {
        self.processes.iter().any(|process| process.tty.is_some())
    }

    /// Whether this process, or the agent that started it, has a terminal itself.
    pub fn is_in_a_terminal(&self) -> bool {
        let is_agent = |process| Invocation::of(process).names().any(|name| rule_file::rules().states.is_agent(name));
        let has_tty = |process: &&Process| process.tty.is_some();
        self.processes.first().filter(has_tty).is_some() || self.processes.get(1).filter(has_tty).is_some_and(is_agent)
    }

    pub fn includes(&self, pid: u32) -> bool {
        self.processes.iter().any(|process| process.pid == pid)
    }

    /// What `pane_on` gives for the nearest tty, or else for one to which an ancestor relays it.
    pub fn find_terminal<T>(&self, pane_on: impl Fn(&str) -> Option<T>) -> Option<T> {
        let mut on_ttys = self.processes.iter().filter_map(|process| Some((process, process.tty.as_deref()?)));
        let (_, nearest) = on_ttys.next()?;
        // A window of its own, such as an editor's, leaves the tty that it was started from alone.
        let relayed =
            |(process, tty): (&Process, &str)| pane_on(tty).filter(|_| process.in_foreground && process::is_raw(tty));
        pane_on(nearest).or_else(|| on_ttys.find_map(relayed))
    }

    /// The daemon behind which `caller` is, if any. Its ancestors and its environment are then those of whichever
    /// conversation happened to start it.
    pub fn daemon(&self, caller: &Caller) -> Option<Daemon> {
        if !caller.is_named() && !self.is_below_a_server || self.is_in_a_terminal() {
            return None;
        }
        let rules = rule_file::rules();
        let agent_named = |program: &str| rules.states.agent_name(program);
        let is_agent = |process: &&Process| {
            Invocation::of(process).names().any(|name| agent_named(name).is_some_and(|agent| agent == AGENT))
        };
        match nearest(&self.processes).iter().skip(1).find(is_agent) {
            Some(agent) if agent.tty.is_some() => None,
            Some(agent) if is_server(agent) => {
                let listens = ["daemon", "--listen"].iter().any(|word| agent.command_line.contains(word));
                Some(Daemon { agent: AGENT, serves_terminals: listens || self.has_tty() })
            }
            _ => caller.is_named().then_some(Daemon { agent: AGENT, serves_terminals: true }),
        }
    }
}

/// The processes up to the first that has a tty, which may be our own.
fn nearest(processes: &[Process]) -> &[Process] {
    processes.split_inclusive(|process| process.tty.is_some()).next().unwrap_or_default()
}

fn is_server(process: &Process) -> bool {
    process.command_line.split(' ').any(|word| word == "app-server")
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each process is its tty, or `?`, and its command line.
    fn lineage(processes: &[(&str, &str)]) -> Lineage {
        let process = |&(tty, line): &(&str, &str)| Process {
            is_computing: false,
            pid: 2,
            parent: 1,
            group: 2,
            in_foreground: true,
            tty: (tty != "?").then(|| tty.into()),
            name: String::new(),
            command_line: line.into(),
        };
        Lineage::of(processes.iter().map(process).collect())
    }

    #[test]
    fn the_nearest_tty_decides() {
        let lineage = lineage(&[("?", "us"), ("/dev/ttys004", "codex"), ("/dev/ttys001", "zsh")]);
        assert_eq!(lineage.find_terminal(|tty| Some(tty.to_owned())).as_deref(), Some("/dev/ttys004"));
    }

    #[test]
    fn only_an_agent_with_no_terminal_is_a_daemon() {
        let serves = |processes, conversation: &str| {
            lineage(processes).daemon(&Caller::new(Some(conversation.into()))).map(|daemon| daemon.serves_terminals)
        };
        assert_eq!(serves(&[("?", "us"), ("?", "codex app-server --managed-daemon"), ("/a", "codex")], ""), Some(true));
        assert_eq!(serves(&[("?", "us"), ("?", "codex app-server"), ("?", "code")], "thread"), Some(false));
        assert_eq!(serves(&[("?", "us"), ("?", "uvx us"), ("/a", "codex --no-daemon")], "thread"), None);
        assert_eq!(serves(&[("?", "us"), ("?", "other"), ("/a", "zsh")], "thread"), Some(true));
        assert_eq!(serves(&[("?", "us"), ("?", "other"), ("/a", "zsh")], ""), None);
    }
}
