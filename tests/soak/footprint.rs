//! What the server holds while it is at rest.

use std::process::Command;

use crate::support::eventually;

/// Allocators keep some of what was freed, and how much depends on how calls happened to overlap.
const MEMORY_SLACK_KB: u64 = 6 << 10;

#[derive(Clone, Copy, Debug)]
pub struct Footprint {
    resident_kb: u64,
    descriptors: usize,
    children: usize,
}

impl Footprint {
    /// A server at rest has no children: not a zombie, nor a tmux client that polls for a cancelled wait.
    pub fn at_rest(pid: u32) -> Self {
        let mut footprint = Self::of(pid);
        eventually("the server has no children, and its descriptors are steady", || {
            let earlier = std::mem::replace(&mut footprint, Self::of(pid));
            (earlier.children, footprint.children, earlier.descriptors) == (0, 0, footprint.descriptors)
        });
        footprint
    }

    fn of(pid: u32) -> Self {
        let id = pid.to_string();
        Self {
            resident_kb: output("ps", &["-o", "rss=", "-p", &id]).trim().parse().expect("the server is running"),
            descriptors: descriptors(&id),
            children: output("ps", &["-A", "-o", "ppid="]).split_whitespace().filter(|parent| *parent == id).count(),
        }
    }

    pub fn assert_flat_since(self, first: Self) {
        assert!(self.descriptors <= first.descriptors, "descriptors leak: from {first} to {self}");
        assert!(self.resident_kb <= first.resident_kb + MEMORY_SLACK_KB, "memory grows: from {first} to {self}");
    }
}

impl std::fmt::Display for Footprint {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(out, "{} kB, {} descriptors, {} children", self.resident_kb, self.descriptors, self.children)
    }
}

fn descriptors(pid: &str) -> usize {
    if cfg!(target_os = "linux") {
        return std::fs::read_dir(format!("/proc/{pid}/fd")).expect("the server is running").count();
    }
    let fields = output("/usr/sbin/lsof", &["-n", "-P", "-F", "f", "-p", pid]);
    let count = fields.lines().filter_map(|field| field.strip_prefix('f')?.parse::<u32>().ok()).count();
    assert!(count >= 3, "lsof does not show even the standard streams: {fields}");
    count
}

fn output(program: &str, args: &[&str]) -> String {
    let output = Command::new(program).args(args).output().unwrap_or_else(|error| panic!("{program}: {error}"));
    String::from_utf8_lossy(&output.stdout).into_owned()
}
