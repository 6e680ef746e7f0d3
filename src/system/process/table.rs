//! The process table, as `ps` prints it. The options are those that BSD's `ps` and procps both accept.

use std::collections::HashMap;
use std::process::Stdio;
use std::time::Duration;

use crate::error::{Error, Result};

const DEADLINE: Duration = Duration::from_secs(4);
/// No chain of parents is followed further than this, so a table that changed while it was printed cannot loop.
const MAX_GENERATIONS: usize = 64;

/// A name may hold spaces, so its column is told by its width, which this header sets.
const NAME_COLUMN: &str = "ucomm=NNNNNNNNNNNNNNNNNNNNNNNN";
/// The kernel keeps 16 bytes of a name, so the character after them is padding, however wide the others are.
const NAME_CHARACTERS: usize = 17;
/// In any other locale, `ps` replaces what is not ASCII.
const LOCALE: &str = if cfg!(target_os = "macos") { "en_US.UTF-8" } else { "C.UTF-8" };

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Process {
    pub pid: u32,
    pub parent: u32,
    pub group: u32,
    /// Its group holds its terminal.
    pub in_foreground: bool,
    /// The path of its controlling terminal.
    pub tty: Option<String>,
    /// The kernel's name for it: the start of its executable's, or of its script's.
    pub name: String,
    /// Its arguments with spaces between them. Their quoting is lost.
    pub command_line: String,
}

/// The living processes, in the order of their ids.
#[derive(Debug, Default)]
pub struct Table {
    processes: Vec<Process>,
    by_parent: HashMap<u32, Vec<usize>>,
    by_tty: HashMap<String, Vec<usize>>,
}

impl Table {
    pub async fn read() -> Result<Self> {
        let columns = ["pid=", "ppid=", "pgid=", "tpgid=", "tty=", "stat=", NAME_COLUMN, "args="];
        let arguments = ["-A", "-ww"].into_iter().chain(columns.into_iter().flat_map(|column| ["-o", column]));
        let table = Self::parse(&output_of("ps", arguments).await?);
        match table.get(std::process::id()) {
            Some(_) => Ok(table),
            None => Err(Error::unavailable("ps", "it did not list this process. Install procps")),
        }
    }

    /// Leaves out the header, and zombies.
    pub fn parse(text: &str) -> Self {
        Self::of(text.lines().filter_map(parse_row).collect())
    }

    pub fn of(processes: Vec<Process>) -> Self {
        let mut table = Self { processes, ..Self::default() };
        table.processes.sort_by_key(|process| process.pid);
        for (index, process) in table.processes.iter().enumerate() {
            table.by_parent.entry(process.parent).or_default().push(index);
            if let Some(tty) = &process.tty {
                table.by_tty.entry(tty.clone()).or_default().push(index);
            }
        }
        table
    }

    pub fn get(&self, pid: u32) -> Option<&Process> {
        self.processes.binary_search_by_key(&pid, |process| process.pid).ok().map(|index| &self.processes[index])
    }

    pub fn all(&self) -> &[Process] {
        &self.processes
    }

    pub fn on_tty(&self, tty: &str) -> Vec<&Process> {
        self.at(self.by_tty.get(tty)).collect()
    }

    pub fn children(&self, pid: u32) -> impl Iterator<Item = &Process> {
        self.at(self.by_parent.get(&pid))
    }

    /// `roots` and their descendants, a generation at a time. A process that is not `wanted` ends its branch.
    pub fn family<'a>(&'a self, roots: &[&'a Process], wanted: impl Fn(&Process) -> bool) -> Vec<&'a Process> {
        let (mut family, mut visited) = (roots.to_vec(), 0);
        for _ in 0..MAX_GENERATIONS {
            let children = family[visited..].iter().flat_map(|process| self.children(process.pid));
            let children = Vec::from_iter(children.filter(|child| wanted(child) && !roots.contains(child)));
            visited = family.len();
            family.extend(children);
        }
        family
    }

    fn at<'a>(&'a self, indices: Option<&'a Vec<usize>>) -> impl Iterator<Item = &'a Process> {
        indices.into_iter().flatten().map(|&index| &self.processes[index])
    }
}

/// A process and its ancestors, nearest first.
pub fn lineage(pid: u32, process: impl Fn(u32) -> Option<Process>) -> Vec<Process> {
    let parent = |child: &Process| process(child.parent).filter(|parent| parent.pid != child.pid);
    std::iter::successors(process(pid), parent).take(MAX_GENERATIONS).collect()
}

fn parse_row(row: &str) -> Option<Process> {
    let mut rest = row;
    let mut field = || {
        let (field, after) = rest.trim_start().split_once(' ')?;
        rest = after;
        Some(field)
    };
    let [pid, parent, group, foreground_group, tty, state] =
        [field()?, field()?, field()?, field()?, field()?, field()?];
    let rest = rest.trim_start();
    let (name, command_line) = rest.split_at(rest.char_indices().nth(NAME_CHARACTERS).map_or(rest.len(), |(at, _)| at));
    let tty = (!tty.starts_with(['?', '-'])).then(|| format!("/dev/{tty}"));
    let process = Process {
        pid: pid.parse().ok()?,
        parent: parent.parse().ok()?,
        group: group.parse().ok()?,
        in_foreground: tty.is_some() && group == foreground_group,
        tty,
        name: name.trim().into(),
        command_line: command_line.trim().into(),
    };
    (!state.starts_with('Z')).then_some(process)
}

/// What one of the system's tools prints. It gets none of our environment, parts of which would change its output.
pub async fn output_of(program: &str, arguments: impl IntoIterator<Item = &str>) -> Result<String> {
    let path = Vec::from_iter(crate::env("PATH").into_iter().chain(["/bin:/usr/bin:/usr/sbin".into()])).join(":");
    let mut command = crate::system::child::command(program);
    command.args(arguments).env_clear().env("PATH", path).env("LC_ALL", LOCALE).stdin(Stdio::null());
    match tokio::time::timeout(DEADLINE, command.output()).await {
        Ok(Ok(output)) => Ok(String::from_utf8_lossy(&output.stdout).into_owned()),
        Ok(Err(error)) => Err(Error::unavailable(program, format!("{error}. Install it"))),
        Err(_) => Err(Error::timed_out(program)),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn rows_of_either_ps_are_read() {
        let table = Table::parse(concat!(
            "                                       NNNNNNNNNNNNNNNNNNNNNNNN \n",
            "    1     0     1    0 ??       Ss   launchd                  /sbin/launchd\n",
            "  812   640   812  812 ttys004  S+   2.1.121                  claude --resume\n",
            "     70      61      61      99 pts/2    Sl   npm run dev              npm run dev\n",
            "     71      61      61      -1 ?        Z    sh                       [sh] <defunct>\n",
            "     72      61      61      -1 ?        S    日本語名前               ./日本語名前 x\n",
        ));
        let rows = table.all().iter().map(|p| (p.pid, p.in_foreground, p.tty.as_deref(), &*p.name, &*p.command_line));
        assert_eq!(
            Vec::from_iter(rows),
            [
                (1, false, None, "launchd", "/sbin/launchd"),
                (70, false, Some("/dev/pts/2"), "npm run dev", "npm run dev"),
                (72, false, None, "日本語名前", "./日本語名前 x"),
                (812, true, Some("/dev/ttys004"), "2.1.121", "claude --resume"),
            ]
        );
    }

    #[tokio::test]
    async fn the_real_ps_gives_this_process_its_parent_and_arguments() {
        let table = Table::read().await.unwrap();
        let own = table.get(std::process::id()).unwrap();
        assert_eq!(own.parent, std::os::unix::process::parent_id());
        assert_eq!(own.command_line, Vec::from_iter(std::env::args()).join(" "));
    }

    proptest! {
        #![proptest_config(crate::seeded(256))]

        #[test]
        fn no_name_or_argument_passes_for_another_column(name in "[a-z][ 0-9?Z]{0,14}[a-z]", line in r"[a-z]\PC{0,40}[a-z]") {
            let process = parse_row(&format!("  7   5   7   7 pts/1    S+   {name:24} {line}")).unwrap();
            prop_assert_eq!((process.parent, process.name, process.command_line), (5, name, line));
        }
    }
}
