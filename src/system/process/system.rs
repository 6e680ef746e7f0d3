//! What the system knows of processes and ttys, besides the table.

use std::collections::HashMap;

use rustix::fs::{Mode, OFlags};
use rustix::io::Errno;
use rustix::process::{Pid, test_kill_process};
use rustix::termios::{LocalModes, tcgetattr};

use super::table::{Process, Table, lineage, output_of};

/// Linux answers from `/proc` without a child process, and where no `ps` or `lsof` is installed.
const HAS_PROC: bool = cfg!(target_os = "linux");
/// The most processes that are read one by one. `ps` reads more without holding up our only thread.
const LARGEST_FAMILY: usize = 100;

/// Sends no signal.
pub fn is_alive(pid: u32) -> bool {
    let pid = i32::try_from(pid).ok().and_then(Pid::from_raw);
    pid.is_some_and(|pid| test_kill_process(pid) != Err(Errno::SRCH))
}

/// Whether a tty leaves line editing and Ctrl-C to its program. It reads the settings as `stty` does, and no input.
pub fn is_raw(tty: &str) -> bool {
    let flags = OFlags::RDONLY | OFlags::NOCTTY | OFlags::NONBLOCK | OFlags::CLOEXEC;
    let settings = rustix::fs::open(tty, flags, Mode::empty()).and_then(tcgetattr);
    settings.is_ok_and(|settings| !settings.local_modes.intersects(LocalModes::ICANON | LocalModes::ISIG))
}

/// The working directory of each of these processes that will tell it.
pub async fn directories(pids: &[u32]) -> HashMap<u32, String> {
    let linked = |pid: &u32| Some((*pid, std::fs::read_link(format!("/proc/{pid}/cwd")).ok()?.display().to_string()));
    if HAS_PROC || pids.is_empty() { pids.iter().filter_map(linked).collect() } else { directories_by_lsof(pids).await }
}

async fn directories_by_lsof(pids: &[u32]) -> HashMap<u32, String> {
    let pids = Vec::from_iter(pids.iter().map(u32::to_string)).join(",");
    let fields = output_of("lsof", ["-a", "-d", "cwd", "-Fn", "-p", &pids]).await.unwrap_or_default();
    // A line's first letter says what it holds: `p` starts a process, and `n` is a path.
    let (mut pid, mut directories) = (None, HashMap::new());
    for line in fields.lines() {
        match line.split_at_checked(1) {
            Some(("p", number)) => pid = number.parse().ok(),
            Some(("n", path)) if path.starts_with('/') => directories.extend(pid.map(|pid| (pid, path.to_owned()))),
            _ => {}
        }
    }
    directories
}

/// This process and its ancestors, nearest first. Empty if they cannot be learnt.
pub async fn own_lineage() -> Vec<Process> {
    if HAS_PROC { lineage(std::process::id(), from_proc) } else { own_lineage_by_ps().await }
}

async fn own_lineage_by_ps() -> Vec<Process> {
    let table = Table::read().await.unwrap_or_default();
    lineage(std::process::id(), |pid| table.get(pid).cloned())
}

/// A session's leader and its descendants, at a fraction of the cost of `ps`. `None` where the system does not
/// list a process's children, or if they are many.
pub fn family_of(leader: u32) -> Option<Table> {
    let session = rustix::process::getsid(Some(Pid::from_raw(leader.try_into().ok()?)?)).ok()?;
    let leads = HAS_PROC && session.as_raw_nonzero().get().unsigned_abs() == leader;
    let (mut family, mut unread) = (Vec::new(), leads.then(|| children_of(leader)).flatten()?);
    family.push(from_proc(leader)?);
    while let Some(pid) = unread.pop() {
        family.extend(from_proc(pid));
        unread.extend(children_of(pid).unwrap_or_default());
        if family.len() + unread.len() > LARGEST_FAMILY {
            return None;
        }
    }
    Some(Table::of(family))
}

/// Linux lists children by the thread that started them.
fn children_of(pid: u32) -> Option<Vec<u32>> {
    let threads = std::fs::read_dir(format!("/proc/{pid}/task")).ok()?.flatten();
    let lists = threads.filter_map(|thread| std::fs::read_to_string(thread.path().join("children")).ok());
    Some(lists.reduce(|all, more| all + &more)?.split_whitespace().filter_map(|pid| pid.parse().ok()).collect())
}

/// As `ps` would give it. `None` if it has ended.
fn from_proc(pid: u32) -> Option<Process> {
    let printable = |character: char| match character {
        '\0' | '\n' => ' ',
        _ if character.is_control() => '?',
        _ => character,
    };
    let read = |file| {
        let bytes = std::fs::read(format!("/proc/{pid}/{file}")).ok()?;
        Some(String::from_iter(String::from_utf8_lossy(&bytes).chars().map(printable)))
    };
    let command_line = read("cmdline")?.trim().into();
    Some(Process { command_line, ..parse_stat(&read("stat")?)? })
}

fn parse_stat(stat: &str) -> Option<Process> {
    // The name is in parentheses, and may itself hold anything.
    let (pid, rest) = stat.split_once(" (")?;
    let (name, rest) = rest.rsplit_once(')')?;
    let [state, parent, group, _session, device, foreground_group] =
        Vec::from_iter(rest.split_whitespace().take(6)).try_into().ok()?;
    let device: i64 = device.parse().ok()?;
    let (major, minor) = (device >> 8 & 0xFFF, device & 0xFF | device >> 12 & 0xF_FF00);
    let tty = match major {
        0 => None,
        136..=143 => Some(format!("/dev/pts/{}", (major - 136) * 256 + minor)),
        _ => Some(format!("/dev/tty{minor}")),
    };
    (state != "Z").then_some(Process {
        pid: pid.parse().ok()?,
        parent: parent.parse().ok()?,
        group: group.parse().ok()?,
        in_foreground: tty.is_some() && group == foreground_group,
        tty,
        name: name.into(),
        command_line: String::new(),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_process_name_cannot_pass_for_other_fields() {
        let process = parse_stat("9 (a) S 1 1 1 0) S 5 9 9 1083436 9").unwrap();
        assert_eq!((process.parent, process.tty.as_deref(), process.in_foreground), (5, Some("/dev/pts/300"), true));
    }

    #[tokio::test]
    async fn ps_gives_the_same_ancestors_as_this_system_does() {
        let outline = |lineage: Vec<Process>| Vec::from_iter(lineage.into_iter().map(|p| (p.pid, p.group, p.tty)));
        let by_ps = outline(own_lineage_by_ps().await);
        assert_eq!(by_ps[1].0, std::os::unix::process::parent_id());
        assert_eq!(by_ps, outline(own_lineage().await));
    }

    #[cfg(target_os = "linux")]
    #[tokio::test]
    async fn a_family_is_as_ps_gives_it() {
        use std::io::Read;

        let (mut pty, pts) = pty_process::blocking::open().unwrap();
        let script = "sh -c '(echo; exec sleep 60); :' 'a\nb\x1bc' & exec cat";
        let mut shell = pty_process::blocking::Command::new("sh").args(["-c", script]).spawn(pts).unwrap();
        pty.read_exact(&mut [0]).unwrap();
        let has_started = |family: &Table| {
            ["cat", "sleep 60"].iter().all(|line| family.all().iter().any(|process| process.command_line == *line))
        };
        let family = (0..100_000).filter_map(|_| family_of(shell.id())).find(has_started).unwrap();
        let (table, tty) = (Table::read().await.unwrap(), family.all()[0].tty.clone().unwrap());
        assert_eq!(family.on_tty(&tty), table.on_tty(&tty));
        assert!(family.children(shell.id()).all(|child| family_of(child.pid).is_none()));
        drop(pty);
        shell.wait().unwrap();
    }

    #[tokio::test]
    async fn lsof_gives_a_directory() {
        let (pid, here) = (std::process::id(), std::env::current_dir().unwrap().display().to_string());
        assert_eq!(directories_by_lsof(&[pid]).await, HashMap::from([(pid, here)]));
    }
}
