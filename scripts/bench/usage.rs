//! What a process has used, from `/proc`. Elsewhere than on Linux nothing is known.

use std::fs::read_to_string;
use std::time::Duration;

/// Of the process and the children that it has reaped, in steps of 10 ms.
pub fn cpu(pid: u32) -> Option<Duration> {
    Some(user_and_system(pid, 11)? + cpu_of_children(pid)?)
}

pub fn cpu_of_children(pid: u32) -> Option<Duration> {
    user_and_system(pid, 13)
}

/// The sum of two times in `stat`, the first of which is this many fields after the process's name.
fn user_and_system(pid: u32, field: usize) -> Option<Duration> {
    let stat = read_to_string(format!("/proc/{pid}/stat")).ok()?;
    let ticks = stat.rsplit_once(')')?.1.split_whitespace().skip(field).take(2).map(|field| field.parse::<u64>().ok());
    Some(Duration::from_millis(10 * ticks.sum::<Option<u64>>()?))
}

/// How often any thread has gone to sleep, which shows a timer too cheap for [`cpu`] to see.
pub fn wakeups(pid: u32) -> Option<u64> {
    let threads = std::fs::read_dir(format!("/proc/{pid}/task")).ok()?.flatten();
    threads.map(|thread| status(&thread.path().display().to_string(), "voluntary_ctxt_switches:")).sum()
}

pub fn resident_bytes(pid: u32) -> Option<u64> {
    Some(1024 * status(&format!("/proc/{pid}"), "VmRSS:")?)
}

pub fn peak_bytes(pid: u32) -> Option<u64> {
    Some(1024 * status(&format!("/proc/{pid}"), "VmHWM:")?)
}

fn status(directory: &str, field: &str) -> Option<u64> {
    let status = read_to_string(format!("{directory}/status")).ok()?;
    status.lines().find_map(|line| line.strip_prefix(field))?.split_whitespace().next()?.parse().ok()
}
