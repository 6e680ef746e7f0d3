//! What every layer needs to know of shells: their names, the signs of their prompts, and their exit statuses.

const SHELLS: &[&str] =
    &["sh", "bash", "zsh", "fish", "dash", "ash", "ksh", "mksh", "csh", "tcsh", "nu", "xonsh", "elvish", "pwsh"];
const REMOTE_SHELLS: &[&str] = &["ssh", "autossh", "mosh", "mosh-client", "et", "telnet"];
/// Programs that run others in a container, where their processes and ports are out of our reach.
pub const CONTAINER_TOOLS: &[&str] = &["docker", "podman", "nerdctl", "kubectl", "oc"];

/// The signs of prompt themes, as a literal for `concat!`. Unlike the other `PROMPT_SIGNS`, they suggest a shell with
/// nothing before them.
macro_rules! theme_signs {
    () => {
        "❯❱λ⟩〉➤➜"
    };
}
pub(crate) use theme_signs;

/// The characters that end most prompts. None needs escaping in a regular expression's class.
pub const PROMPT_SIGNS: &str = concat!("$%#>›»▶→", theme_signs!());

/// A shell adds this to the signal that ended or stopped a command, to make its status.
const SIGNALLED: i32 = 128;
const SIGINT: i32 = 2;
const SIGPIPE: i32 = 13;
/// SIGTSTP on macOS and on Linux. A pane may show either system, over ssh.
const SIGTSTP: [i32; 2] = [18, 20];

/// The status that a shell reports after Ctrl-C.
pub const INTERRUPTED: i32 = SIGNALLED + SIGINT;

/// Whether a program is a shell. It may be given with its directory, its version, or the dash of a login shell.
pub fn is_shell(program: &str) -> bool {
    let name = unversioned(file_name(program));
    SHELLS.iter().any(|shell| shell.eq_ignore_ascii_case(name))
}

/// Whether a terminal's name for its job is a shell's, or that of the `login` which starts one on macOS.
pub fn is_shell_or_login(job: &str) -> bool {
    is_shell(job) || file_name(job) == "login"
}

/// Whether a program can show a terminal on another machine.
pub fn is_remote_shell(program: &str) -> bool {
    REMOTE_SHELLS.contains(&file_name(program))
}

/// A program's name without its directory, or the dash of a login shell.
pub fn file_name(program: &str) -> &str {
    program.rsplit('/').next().unwrap_or(program).trim_start_matches('-')
}

/// A name without the version at its end, as in `python3.12`.
pub fn unversioned(name: &str) -> &str {
    name.trim_end_matches(|character: char| character.is_ascii_digit() || character == '.')
}

pub fn is_prompt_sign(character: char) -> bool {
    PROMPT_SIGNS.contains(character)
}

/// Whether a signal is one by which a person stops a command: Ctrl-C, Ctrl-Z, or quitting the pager that it writes to.
pub fn is_interruption(signal: i32) -> bool {
    signal == SIGINT || signal == SIGPIPE || SIGTSTP.contains(&signal)
}

/// Whether an exit status is neither 0 nor that of an interruption.
pub fn is_failure(status: i32) -> bool {
    status != 0 && !is_interruption(status.saturating_sub(SIGNALLED))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_shell_is_known_with_its_directory_version_or_dash() {
        assert!(["ash", "-zsh", "/opt/homebrew/bin/bash", "ksh93", "xonsh"].into_iter().all(is_shell));
        assert!(!["ssh", "login", "bashtop", ""].into_iter().any(is_shell));
    }

    #[test]
    fn an_interruption_is_no_failure() {
        assert!([1, 2, 127, 137, 139, i32::MIN].into_iter().all(is_failure));
        assert!(![0, INTERRUPTED, 141, 146, 148].into_iter().any(is_failure));
    }
}
