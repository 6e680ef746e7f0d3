//! The end of a pane's program that tmux has missed.
//!
//! Linux builds that update utmp can lose the signal that a child has ended. The child then stays a zombie, and the
//! pane has no status until another child ends. The kernel has it all the while.

use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;

/// The place of `exit_code` among the fields that follow the name in `/proc/PID/stat`.
const EXIT_CODE: usize = 49;

/// How the process `pid` ended, if it is a zombie child of `server`.
pub fn read(pid: &str, server: &str) -> Option<ExitStatus> {
    let stat = std::fs::read(format!("/proc/{}/stat", pid.parse::<u32>().ok()?)).ok()?;
    let stat = String::from_utf8_lossy(&stat);
    let fields = Vec::from_iter(stat.rsplit_once(')')?.1.split_whitespace());
    let is_zombie = fields.starts_with(&["Z", server]);
    fields.get(EXIT_CODE).filter(|_| is_zombie)?.parse().ok().map(ExitStatus::from_raw)
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use rustix::process::{Pid, WaitId, WaitIdOptions, waitid};

    use super::*;

    #[test]
    fn a_zombie_gives_the_status_that_its_parent_will_get() {
        for script in ["exit 3", "kill -9 $$"] {
            let mut child = std::process::Command::new("sh").args(["-c", script]).spawn().unwrap();
            waitid(WaitId::Pid(Pid::from_child(&child)), WaitIdOptions::EXITED | WaitIdOptions::NOWAIT).unwrap();
            let pid = child.id().to_string();
            assert_eq!(read(&pid, "0"), None);
            let early = read(&pid, &std::process::id().to_string());
            assert_eq!(early, Some(child.wait().unwrap()));
        }
    }
}
