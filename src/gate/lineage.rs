//! What our ancestors say about where the caller is: in which terminal, or behind a daemon that serves several.

use super::Caller;
use crate::process::{self, Invocation, Process};
use crate::triage;

/// The agent that names its callers, and so the one meant when no ancestor is recognised.
const AGENT_THAT_NAMES_CALLERS: &str = "codex";

pub struct Lineage {
    /// This process, its parent, and so on.
    processes: Vec<Process>,
    /// The nearest ancestor that is a coding agent, looking no further than the first that has a tty: its place in
    /// `processes`, and its name.
    client: Option<(usize, String)>,
}

/// A process with no terminal that runs an agent's conversations, and shares one process of ours between them.
pub struct Daemon {
    pub agent: String,
    /// Terminals can connect to it. Otherwise it serves only the editor or app that started it.
    pub serves_terminals: bool,
}

impl Lineage {
    pub async fn read() -> Self {
        Self::new(process::own_lineage().await, triage::agent_namer())
    }

    fn new(processes: Vec<Process>, agent_named: impl Fn(&str) -> Option<String>) -> Self {
        let first_on_tty = processes.iter().skip(1).position(|process| process.tty.is_some());
        let ancestors = processes.iter().enumerate().skip(1).take(first_on_tty.map_or(usize::MAX, |first| first + 1));
        let agent = |(index, process)| Some((index, Invocation::of(process).names().find_map(&agent_named)?));
        let client = ancestors.filter_map(agent).next();
        Self { processes, client }
    }

    pub fn has_tty(&self) -> bool {
        self.processes.iter().any(|process| process.tty.is_some())
    }

    /// Whether this process, or the agent that started it, has a terminal itself.
    pub fn is_in_a_terminal(&self) -> bool {
        let client = self.client.iter().map(|(index, _)| &self.processes[*index]);
        self.processes.first().into_iter().chain(client).any(|process| process.tty.is_some())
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
        let (agent, arguments) = match &self.client {
            Some((index, agent)) => (agent.as_str(), Vec::from_iter(self.processes[*index].command_line.split(' '))),
            None => (AGENT_THAT_NAMES_CALLERS, Vec::new()),
        };
        let is_server = arguments.contains(&"app-server");
        let listens = arguments.iter().any(|word| word.contains("daemon") || word.starts_with("--listen"));
        let serves_terminals = !is_server || listens || self.has_tty();
        ((is_server || caller.is_named()) && !self.is_in_a_terminal())
            .then(|| Daemon { agent: agent.into(), serves_terminals })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each process is its tty, or `?`, and its command line.
    fn lineage(processes: &[(&str, &str)]) -> Lineage {
        let process = |&(tty, line): &(&str, &str)| Process {
            pid: 2,
            parent: 1,
            group: 2,
            in_foreground: true,
            tty: (tty != "?").then(|| tty.into()),
            name: String::new(),
            command_line: line.into(),
        };
        Lineage::new(processes.iter().map(process).collect(), |name| (name == "codex").then(|| name.into()))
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
