//! From the process table to who runs in one pane. Pure: what it needs to know of the system is passed in.

use super::invocation::Invocation;
use super::table::{Process, Table};
use crate::model::{Holder, Job, Pane};

/// How many pty wrappers inside one another are followed.
const MAX_WRAPPERS: usize = 8;
/// Programs that open terminals in windows of their own, and so are no wrappers.
const HOSTS_OF_TERMINALS: &[&str] = &["vi", "vim", "nvim", "emacs", "mc", "micro", "kak"];
/// Wrappers that relay a second pty whatever mode the first is in.
const ELEVATORS: &[&str] = &["sudo", "doas"];
/// Wrappers that only record, so that the command that matters is the one inside.
const RECORDERS: &[&str] = &["script", "asciinema"];

/// The processes of one pane.
#[derive(Clone, Debug, Default)]
pub struct Occupants {
    pub job: Job,
    /// The names of all that runs in the pane, in the background and on inner ptys too, but for waiting shells.
    pub all_names: Vec<String>,
    /// The command lines of the same.
    pub all_command_lines: Vec<String>,
    /// The job is behind a pty wrapper, so the terminal's own facts describe the wrapper.
    pub is_wrapped: bool,
    /// The pane's first process is a `login`, which counts as none of its programs.
    pub is_below_login: bool,
    /// The job's directory, where the terminal does not know it and the system does.
    pub directory: Option<String>,
    /// The outermost processes of the job. It has changed once one of them has ended.
    pub roots: Vec<u32>,
}

/// What the table alone does not say.
pub struct Knowledge<'a> {
    /// The coding agent that runs under a name.
    pub agent_named: &'a dyn Fn(&str) -> Option<String>,
    /// Whether a tty passes bytes through untouched, as it does under a wrapper.
    pub is_raw: &'a dyn Fn(&str) -> bool,
    /// Our own process, whose helpers belong to no pane's job.
    pub own_pid: u32,
}

/// The foreground job of one tty.
struct Layer<'a> {
    tty: &'a str,
    /// One process, or the stages of a pipeline.
    roots: Vec<&'a Process>,
    /// The roots, and their descendants on this tty.
    members: Vec<&'a Process>,
    is_shell: bool,
}

impl Occupants {
    /// `None` if the table has no foreground job on the pane's tty.
    pub fn of(pane: &Pane, table: &Table, knowledge: &Knowledge) -> Option<Self> {
        let tty = pane.tty.as_deref().filter(|_| !pane.is_dead)?;
        let on_tty = table.on_tty(tty);
        // A pane whose program has ended keeps the name of a tty that another may have by now.
        if pane.pid.is_some_and(|pid| !on_tty.iter().any(|process| process.pid == pid || process.parent == pid)) {
            return None;
        }
        let layer_on = |tty| Layer::on(tty, pane.alternate_screen, table, knowledge);
        let outermost = layer_on(tty)?;
        let inner = |layer: &Layer<'_>| layer_on(layer.relayed_tty(table, knowledge)?);
        let mut layers = Vec::from_iter(std::iter::successors(Some(outermost), inner).take(MAX_WRAPPERS));
        // A shell at its prompt is on the main screen, so this one is in a window of a full-screen program.
        if pane.alternate_screen && layers.len() > 1 {
            layers.pop_if(|layer| layer.is_shell);
        }
        let mut job = job_of(&layers, table, knowledge);

        let innermost = layers.last()?;
        let eldest =
            Vec::from_iter(on_tty.iter().copied().filter(|p| !on_tty.iter().any(|other| other.pid == p.parent)));
        let mut all = table.family(&eldest, |process| process.parent != knowledge.own_pid);
        let servers = all.iter().filter(|process| Invocation::of(process).may_listen());
        job.server_groups = servers.map(|process| process.group).collect();
        job.has_odd_name = all.iter().any(|process| process.name.contains('('));
        all.retain(|process| {
            process.tty.is_some()
                && !is_waiting_login(process, table)
                && (innermost.roots.contains(process) || !Invocation::of(process).is_interactive_shell())
        });
        job.has_our_watch = all.iter().any(|process| Invocation::of(process).is_our_watch());
        Some(Self {
            job,
            all_names: distinct(all.iter().flat_map(|process| Invocation::of(process).possible_names())),
            all_command_lines: all.iter().flat_map(|process| Invocation::of(process).spellings()).collect(),
            is_wrapped: layers.len() > 1,
            is_below_login: eldest.iter().any(|process| is_waiting_login(process, table)),
            directory: None,
            roots: innermost.roots.iter().map(|process| process.pid).collect(),
        })
    }
}

/// `layers` is not empty, and its last is the innermost.
fn job_of(layers: &[Layer], table: &Table, knowledge: &Knowledge) -> Job {
    let members = layers.iter().flat_map(|layer| &layer.members);
    let names = distinct(members.flat_map(|process| Invocation::of(process).names()));
    let innermost = &layers[layers.len() - 1];
    if innermost.is_shell {
        return Job { holder: Holder::Shell, names, ..Job::default() };
    }
    let agent = names.iter().find_map(|name| (knowledge.agent_named)(name));
    let leads_elsewhere = agent.is_none() && innermost.has(Invocation::leads_elsewhere);
    // The person typed it at the innermost prompt, or else it is what the pane was opened with.
    let typed = layers.iter().rposition(|layer| layer.was_started_at_a_prompt(table));
    let is_recorder = |layer: &Layer| layer.roots.iter().any(|root| Invocation::of(root).is_one_of(RECORDERS));
    let started = layers[typed.unwrap_or(0)..].iter().find(|layer| !is_recorder(layer)).unwrap_or(innermost);
    let holder = if leads_elsewhere { Holder::RemoteShell } else { Holder::Program };
    let (root, is_computing) = (innermost.roots[0].pid, innermost.members.iter().any(|process| process.is_computing));
    let (command, was_typed) = (started.command(), typed.is_some());
    Job { holder, command, was_typed, agent, names, root, is_computing, ..Job::default() }
}

fn distinct<'a>(names: impl Iterator<Item = &'a str>) -> Vec<String> {
    let mut seen = std::collections::HashSet::new();
    names.filter(|name| seen.insert(*name)).map(String::from).collect()
}

/// Whether this is the `login` with which a macOS terminal starts each pane, and which stays as the shell's parent.
fn is_waiting_login(process: &Process, table: &Table) -> bool {
    Invocation::of(process).program == "login"
        && table.get(process.parent).is_none_or(|parent| parent.tty != process.tty)
        && table.children(process.pid).next().is_some()
}

impl<'a> Layer<'a> {
    fn on(tty: &'a str, alternate_screen: bool, table: &'a Table, knowledge: &Knowledge) -> Option<Self> {
        let is_here = |process: &Process| process.tty.as_deref() == Some(tty);
        let parent = |process: &Process| table.get(process.parent).filter(|parent| is_here(parent));
        let mut roots = table.on_tty(tty);
        let is_in_job = |process: &Process| process.in_foreground && !is_waiting_login(process, table);
        roots.retain(|process| is_in_job(process) && !parent(process).is_some_and(is_in_job));
        // A helper that has outlived its parent stays in the group, and is no stage of a pipeline.
        let is_stage = |process: &Process| process.pid == process.group || parent(process).is_some();
        if roots.iter().any(|root| is_stage(root)) {
            roots.retain(|root| is_stage(root));
        }
        let first = *roots.first()?;
        let leads = first.pid == first.group || parent(first).is_some_and(|parent| parent.pid == first.group);
        let is_prompting = roots.len() == 1 && leads && Invocation::of(first).is_interactive_shell();
        // `(a; b)` is a copy of the shell, with the same arguments, whose children share its group.
        let is_subshell = parent(first).is_some_and(|parent| parent.command_line == first.command_line);
        // So does a full-screen program that a key binding has started, such as fzf.
        let has_child = table.children(first.pid).any(|child| child.in_foreground && is_here(child));
        let is_shell = is_prompting && !(has_child && (is_subshell || alternate_screen));
        // A shell's children are its background jobs, and the helpers of its prompt.
        let members =
            table.family(&roots, |process| !is_shell && is_here(process) && process.parent != knowledge.own_pid);
        Some(Self { tty, roots, members, is_shell })
    }

    fn has(&self, wanted: impl Fn(Invocation<'a>) -> bool) -> bool {
        self.members.iter().any(|process| wanted(Invocation::of(process)))
    }

    /// The second pty whose bytes this job passes through, if it is a wrapper.
    fn relayed_tty<'t>(&self, table: &'t Table, knowledge: &Knowledge) -> Option<&'t str> {
        let children = self.members.iter().flat_map(|process| table.children(process.pid));
        let mut ttys = children.filter_map(|child| child.tty.as_deref()).filter(|tty| *tty != self.tty);
        let inner = ttys.next().filter(|first| !self.is_shell && ttys.all(|other| other == *first))?;
        let draws_its_own_screen = self.has(|member| {
            member.is_one_of(HOSTS_OF_TERMINALS) || member.names().any(|name| (knowledge.agent_named)(name).is_some())
        });
        let relays = || self.has(|member| member.is_one_of(ELEVATORS)) || (knowledge.is_raw)(self.tty);
        (!draws_its_own_screen && relays()).then_some(inner)
    }

    fn was_started_at_a_prompt(&self, table: &Table) -> bool {
        let mut parents = self.roots.iter().filter_map(|root| table.get(root.parent));
        parents.any(|parent| Invocation::of(parent).is_interactive_shell())
    }

    /// A subshell has no command line of its own, so its stage is told by the first program in it.
    fn command(&self) -> Option<String> {
        let is_program = |process: &&Process| !Invocation::of(process).is_interactive_shell();
        let stage = |root: &&'a Process| {
            let child = |parent: &&'a Process| self.members.iter().copied().find(|member| member.parent == parent.pid);
            let mut line = std::iter::successors(Some(*root), child).take(self.members.len());
            Invocation::of(line.find(is_program).unwrap_or(root)).as_typed()
        };
        Some(Vec::from_iter(self.roots.iter().map(stage)).join(" | ")).filter(|command| !command.is_empty())
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    /// Each row is `pid parent group foreground-group tty name command-line`. The pane is `a`, and `a` and `b` are raw.
    fn occupants(rows: &[&str]) -> Option<Occupants> {
        let row = |row: &&str| {
            let fields = Vec::from_iter(row.splitn(7, ' '));
            format!("{} S {:24} {}\n", fields[..5].join(" "), fields[5], fields[6])
        };
        let knowledge = Knowledge {
            agent_named: &|name| (name == "claude").then(|| name.into()),
            is_raw: &|tty| ["/dev/a", "/dev/b"].contains(&tty),
            own_pid: 99,
        };
        let pane = Pane { tty: Some("/dev/a".into()), pid: Some(10), ..Pane::default() };
        Occupants::of(&pane, &Table::parse(&String::from_iter(rows.iter().map(row))), &knowledge)
    }

    fn job(rows: &[&str]) -> (Holder, String) {
        let job = occupants(rows).unwrap().job;
        (job.holder, job.command.unwrap_or_default())
    }

    #[test]
    fn a_shell_at_its_prompt_has_no_command_whatever_runs_behind_it() {
        let rows = ["10 1 10 11 a login login -fp me", "11 10 11 11 a zsh -zsh", "12 11 12 11 a vault vault server"];
        let found = occupants(&rows).unwrap();
        let (names, server_groups) = (vec!["zsh".into()], [12].into());
        assert_eq!(found.job, Job { holder: Holder::Shell, names, server_groups, ..Job::default() });
        assert_eq!(found.all_names, ["zsh", "vault"]);
    }

    #[test]
    fn only_the_login_that_starts_a_pane_is_no_job() {
        let rows = ["10 1 10 10 a login /usr/bin/login -fpl me ShellLauncher", "11 10 10 10 a top top"];
        assert_eq!(job(&rows), (Holder::Program, "top".into()));
        assert_eq!(occupants(&rows).unwrap().all_command_lines, ["top"]);
        let typed = ["10 1 10 11 a zsh zsh", "11 10 11 11 a login login root", "12 11 11 11 a motd motd"];
        assert_eq!(job(&typed), (Holder::Program, "login root".into()));
    }

    #[test]
    fn an_agent_is_found_above_its_helpers_and_our_own_are_left_out() {
        let found = occupants(&[
            "10 1 10 11 a zsh -zsh",
            "11 10 11 11 a 2.1.121 claude --resume",
            "99 11 11 11 a server server",
            "100 99 11 11 a ssh ssh box",
            "12 11 12 12 c bash bash",
        ]);
        let job = found.unwrap().job;
        assert_eq!((job.holder, job.command.as_deref()), (Holder::Program, Some("claude --resume")));
        assert_eq!((job.agent.as_deref(), job.names.join(" ")), (Some("claude"), "2.1.121 claude server".into()));
    }

    #[test]
    fn pipelines_and_subshells_are_commands() {
        let shell = "10 1 10 11 a bash bash";
        let pipeline = [shell, "11 10 11 11 a make make", "12 10 11 11 a tee tee log", "13 1 11 11 a orphan orphan"];
        assert_eq!(job(&pipeline), (Holder::Program, "make | tee log".into()));
        assert_eq!(job(&[shell, "12 10 11 11 a less less"]), (Holder::Program, "less".into()));
        assert_eq!(
            job(&[shell, "11 10 11 11 a bash bash", "12 11 11 11 a make make"]),
            (Holder::Program, "make".into())
        );
        assert_eq!(job(&[shell, "11 10 11 11 a bash bash"]), (Holder::Shell, String::new()));
    }

    #[test]
    fn wrappers_are_seen_through() {
        let wrapper = "10 1 10 10 a qterm zsh (qterm)";
        assert_eq!(job(&[wrapper, "11 10 11 11 b zsh zsh"]), (Holder::Shell, String::new()));
        let (shell, sudo) = ("11 10 11 12 b zsh zsh", "12 11 12 12 b sudo sudo ssh box");
        let elevated = [wrapper, shell, sudo, "13 12 13 14 c sudo sudo ssh box", "14 13 14 14 c ssh ssh box"];
        assert_eq!(job(&elevated), (Holder::RemoteShell, "sudo ssh box".into()));
        let recorded = ["10 1 10 10 a script script -c make", "11 10 11 11 b sh sh -c make"];
        assert_eq!(job(&recorded), (Holder::Program, "make".into()));
    }

    #[test]
    fn a_program_that_only_uses_a_pty_is_no_wrapper() {
        assert_eq!(job(&["10 1 10 10 a nvim nvim", "11 10 11 11 b zsh zsh"]), (Holder::Program, "nvim".into()));
        let rows = ["10 1 10 10 a w w", "11 10 11 12 c sh sh", "12 11 12 12 c pytest pytest", "13 12 13 13 d sh sh"];
        assert_eq!(job(&rows), (Holder::Program, "pytest".into()));
    }

    #[test]
    fn a_tty_that_has_passed_to_another_pane_tells_nothing() {
        assert!(occupants(&["20 1 20 20 a zsh zsh"]).is_none());
    }

    proptest! {
        #![proptest_config(crate::testing::seeded(256))]

        #[test]
        fn any_table_gives_a_command_unless_a_shell_holds_the_pane(
            rows in prop::collection::vec("(9|1[0-4]) 1[0-2] 1[0-2] [ab?] (sh sh|sudo sudo x|make make)", 1..6),
        ) {
            let rows = Vec::from_iter(rows.iter().zip(10..).map(|(row, pid)| format!("{pid} {row}")));
            if let Some(Occupants { job, .. }) = occupants(&Vec::from_iter(rows.iter().map(String::as_str))) {
                prop_assert_eq!(job.command.is_none(), job.holder == Holder::Shell);
            }
        }
    }
}
