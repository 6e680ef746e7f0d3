//! The process table, as `ps` prints it. Apple's `ps` and procps are read by the same code.

use std::collections::HashMap;

use super::system::output_of;
use crate::error::{Error, Result};

/// The program, and its column for a process's terminal. For `tty`, Apple's searches `/dev` again on each row.
const PS: (&str, &str) = if cfg!(target_os = "macos") { ("/bin/ps", "tdev=") } else { ("ps", "tty=") };
/// No chain of parents is followed further than this, so a table that changed while it was printed cannot loop.
const MAX_GENERATIONS: usize = 64;

/// A name may hold spaces, so its column is told by its width, which this header sets.
const NAME_COLUMN: &str = "ucomm=NNNNNNNNNNNNNNNNNNNNNNNN";
/// The kernel keeps 16 bytes of a name, so the character after them is padding, however wide the others are.
const NAME_CHARACTERS: usize = 17;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Process {
    pub pid: u32,
    pub parent: u32,
    pub group: u32,
    /// Its group holds its terminal.
    pub in_foreground: bool,
    /// It is running, or ready to.
    pub is_computing: bool,
    /// The path of its controlling terminal.
    pub tty: Option<String>,
    /// The kernel's name for it: the start of its executable's, or on Linux of its script's.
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
        let columns = ["pid=", "ppid=", "pgid=", "tpgid=", PS.1, "stat=", NAME_COLUMN, "args="];
        let arguments = ["-A", "-ww"].into_iter().chain(columns.into_iter().flat_map(|column| ["-o", column]));
        let table = Self::parse(&output_of(PS.0, &Vec::from_iter(arguments)).await?);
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

    /// A process and its ancestors, nearest first.
    pub fn lineage(&self, pid: u32) -> Vec<Process> {
        let parent = |child: &&Process| self.get(child.parent).filter(|parent| parent.pid != child.pid);
        std::iter::successors(self.get(pid), parent).take(MAX_GENERATIONS).cloned().collect()
    }

    fn at<'a>(&'a self, indices: Option<&'a Vec<usize>>) -> impl Iterator<Item = &'a Process> {
        indices.into_iter().flatten().map(|&index| &self.processes[index])
    }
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
    let tty = (!tty.starts_with(['?', '-'])).then(|| numbered_pty(tty).unwrap_or_else(|| format!("/dev/{tty}")));
    let process = Process {
        pid: pid.parse().ok()?,
        parent: parent.parse().ok()?,
        group: group.parse().ok()?,
        in_foreground: tty.is_some() && group == foreground_group,
        is_computing: state.starts_with('R'),
        tty,
        name: name.trim().into(),
        // Apple's `ps` prints a newline and a tab in octal, which would join them to the next word.
        command_line: command_line.replace(r"\012", " ").replace(r"\011", " ").trim().into(),
    };
    (!state.starts_with('Z')).then_some(process)
}

/// The path of the pty that `tdev` gives as `MAJOR/MINOR`. `None` for a name, and for another kind of device.
fn numbered_pty(device: &str) -> Option<String> {
    let (major, minor) = device.split_once('/')?;
    let (major, minor) = (major.parse().ok()?, minor.parse().ok()?);
    let path = if cfg!(target_os = "macos") { format!("/dev/ttys{minor:03}") } else { format!("/dev/pts/{minor}") };
    let is_another = rustix::fs::stat(&path).is_ok_and(|pty| pty.st_rdev != rustix::fs::makedev(major, minor));
    (!is_another).then_some(path)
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

    #[test]
    fn a_device_number_names_its_pty_and_no_other() {
        let (_pty, pts) = pty_process::blocking::open().unwrap();
        let path = rustix::termios::ttyname(&pts, Vec::new()).unwrap().into_string().unwrap();
        let device = rustix::fs::stat(&path).unwrap().st_rdev;
        let (major, minor) = (rustix::fs::major(device), rustix::fs::minor(device));
        assert_eq!(numbered_pty(&format!("{major}/{minor}")), Some(path));
        assert_eq!(numbered_pty(&format!("{}/{minor}", major + 1)), None);
    }

    #[tokio::test]
    async fn the_real_ps_gives_this_process_its_parent_and_arguments() {
        let table = Table::read().await.unwrap();
        let own = table.get(std::process::id()).unwrap();
        assert_eq!(own.parent, std::os::unix::process::parent_id());
        assert_eq!(own.command_line, Vec::from_iter(std::env::args()).join(" "));
    }

    proptest! {
        #![proptest_config(crate::testing::seeded(256))]

        #[test]
        fn no_name_or_argument_passes_for_another_column(name in "[a-z][ 0-9?Z]{0,14}[a-z]", line in r"[a-z]\PC{0,40}[a-z]") {
            let process = parse_row(&format!("  7   5   7   7 pts/1    S+   {name:24} {line}")).unwrap();
            prop_assert_eq!((process.parent, process.name, process.command_line), (5, name, line));
        }
    }
}
