//! The parent process of a terminal's program, which keeps the end of that program's output from being lost.
//!
//! tmux closes a pane's pty as soon as the pane's process has ended, even if the kernel still holds output. So that
//! process is `supervisor.pl`, which outlives the program until tmux has read everything.
//!
//! It is Perl because it must also run on ssh hosts, where this binary is not installed, and because a shell cannot
//! tell a signal from an exit status above 128.

const SCRIPT: &str = include_str!("supervisor.pl");

/// The last arguments of `respawn-pane`, to run `program` under the supervisor. An empty one means a login shell.
///
/// The script is passed in a variable, since a pane's start command and its processes' arguments are shown and matched.
pub fn arguments(perl: &str, program: &[String]) -> Vec<String> {
    let variables = words!["-e", "PERL_BADLANG=0", "-e", format!("WORKBENCH_SUPERVISOR={SCRIPT}")];
    let command = words!["--", perl, "-C0", "-e", "eval delete $ENV{WORKBENCH_SUPERVISOR}; die $@", "--"];
    [variables, command, program.into()].concat()
}
