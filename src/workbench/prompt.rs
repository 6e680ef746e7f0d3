//! What would read a line that is typed in a terminal now: the shell's prompt, or a question.
//!
//! The job's name does not tell. A script has its shell's name, and `read` runs in the shell itself. So the evidence
//! is the foreground job's arguments, the tty's modes and the text before the cursor.

use std::sync::LazyLock;

use regex::Regex;
use shell_words::quote;

use super::markers;
use super::script::Dialect;
use super::terminal::{Facts, Terminal};
use crate::error::Result;

/// The end of a question, or the prompt of fish's `read`.
static QUESTION: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?i)[?:：？]$|[\[(]y(es)?/no?[\])]$|[?:] \[.*\]$|^read>"));
/// The prompt for the rest of a command, as after an open quote: `>`, or zsh's `dquote>`.
static CONTINUATION: LazyLock<Regex> = LazyLock::new(|| pattern(r"^[a-z ]*>( |$)"));
/// The prompt of a shell with no line editor: a sign that ends the line, or the first word of a half-typed one.
static PLAIN_PROMPT: LazyLock<Regex> = LazyLock::new(|| pattern(r"[$#%]$|^\S*[$#%] "));
/// Nearly every prompt has one of these, as its sign or in its user, host or directory.
const PROMPT_CHARACTERS: &str = "$#%@~/❯➜λ»›→▶\u{e0b0}";
/// A shell's flags that take a value.
const FLAGS_WITH_VALUES: [&str; 7] = ["--rcfile", "--init-file", "--init-command", "-C", "-o", "+o", "-O"];

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("a valid pattern")
}

/// How a terminal takes input at one moment.
pub struct Input {
    /// What `stty -a` printed.
    modes: String,
    /// The command line of the foreground job's leader. Empty if `ps` does not give it.
    leader: String,
    is_nested: bool,
    rows_above: Vec<String>,
    before_cursor: String,
}

impl Input {
    pub async fn of(terminal: &Terminal, facts: &Facts) -> Result<Self> {
        let (tty, pid) = (quote(&facts.tty), quote(facts.pid()));
        let script =
            format!("LC_ALL=C stty -a <{tty}; echo @; ps -ww -o ppid= -o args= -p $(ps -o tpgid= -p {pid}); :");
        let (printed, screen) = tokio::join!(terminal.host.script(&script), terminal.screen());
        let (printed, (mut rows, column, row)) = (printed?.unwrap_or_default(), screen?);
        let (modes, leader) = printed.split_once("@\n").unwrap_or_default();
        let (parent, leader) = leader.trim().split_once(' ').unwrap_or_default();
        let is_nested = ![facts.pid(), facts.server()].contains(&parent);
        rows.resize(row + 1, String::new());
        let before_cursor = String::from_iter(rows.pop().unwrap_or_default().chars().take(column)).trim().into();
        Ok(Self { modes: modes.into(), leader: leader.trim().into(), is_nested, rows_above: rows, before_cursor })
    }

    /// False only if the foreground job is known to be the one that the terminal was opened with.
    pub fn is_nested(&self) -> bool {
        self.is_nested
    }

    fn has_mode(&self, mode: &str) -> bool {
        self.modes.split_whitespace().any(|word| word == mode)
    }

    /// Whether the tty shows what is typed.
    pub fn echoes(&self) -> bool {
        self.has_mode("echo")
    }

    /// Whether the program takes each key as it comes, and so may draw the input itself.
    pub fn is_raw(&self) -> bool {
        self.has_mode("-icanon")
    }

    /// readline, zle and fish each take over Ctrl-V or Return. `read -n 1` and `read -k` leave both to the tty.
    fn has_line_editor(&self) -> bool {
        self.is_raw() && !self.echoes() && (self.has_mode("-icrnl") || self.modes.contains("lnext = <undef>"))
    }

    /// Whether the job is a shell that was given a script or `-c`.
    fn runs_script(&self) -> bool {
        let is_shell = |word: &&str| word.rsplit('/').next().and_then(Dialect::of).is_some();
        let arguments = self.leader.split_whitespace().skip_while(|word| !is_shell(word)).skip(1);
        arguments.take_while(|word| !FLAGS_WITH_VALUES.contains(word)).any(|word| !word.starts_with(['-', '+']))
    }

    /// Whether a shell is waiting for a new command.
    pub fn is_at_prompt(&self, facts: &Facts) -> bool {
        Dialect::of(&facts.job).is_some() && self.shows_prompt(&facts.job, facts.run.as_deref(), facts.has_had_keys)
    }

    /// `last_run` is the id of our last command there. The row below its end is known to start with the prompt.
    fn shows_prompt(&self, shell: &str, last_run: Option<&str>, has_had_keys: bool) -> bool {
        let end = last_run.map(markers::end);
        let mut from_end = self.rows_above.iter().skip_while(|row| end.as_ref().is_none_or(|end| !row.contains(end)));
        let (has_end, known_prompt) = (from_end.next().is_some(), from_end.next());
        let follows_our_command = has_end && known_prompt.is_none();
        let line = self.before_cursor.as_str();
        if self.runs_script() {
            return false;
        }
        if !self.has_line_editor() {
            let usually_edits = ["bash", "zsh", "fish"].contains(&shell.trim_start_matches('-'));
            let may_prompt = !usually_edits || self.leader.contains("-noediting");
            let is_known = known_prompt.is_some_and(|row| row.starts_with(&format!("{line} ")));
            let is_prompt = follows_our_command || (may_prompt && (is_known || PLAIN_PROMPT.is_match(line)));
            return is_prompt && !line.is_empty() && !QUESTION.is_match(line);
        }
        // `read -e`, `vared` and fish's `read` use the line editor too, so only the text is left to go by.
        let first_word = line.split_whitespace().next();
        let was_shown_before =
            first_word.is_some_and(|word| self.rows_above.iter().any(|row| row.trim_start().starts_with(word)));
        let is_familiar = line.contains(|letter| PROMPT_CHARACTERS.contains(letter)) || was_shown_before;
        follows_our_command
            || (!QUESTION.is_match(line) && (!has_had_keys || (is_familiar && !CONTINUATION.is_match(line))))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// In the layout of Apple's `stty -a`.
    const EDITING: &str = "lflags: -icanon isig iexten -echo echoe\niflags: icrnl\ncchars: lnext = <undef>; min = 1;";
    const ONE_KEY: &str = "lflags: -icanon isig iexten -echo echoe\niflags: icrnl\ncchars: lnext = ^V; min = 1;";
    const LINES: &str = "lflags: icanon isig iexten echo echoe\niflags: icrnl\ncchars: lnext = ^V; min = 1;";

    #[test]
    fn a_prompt_is_told_from_a_question() {
        for (shell, leader, modes, line, is_prompt) in [
            ("zsh", "-zsh", EDITING, "➜  app git:(main)", true),
            ("zsh", "-zsh", EDITING, "dquote>", false),
            ("zsh", "-zsh", ONE_KEY, "me@mac ~ %", false),
            ("bash", "/opt/my tools/bash --rcfile /my rc", EDITING, "box:~$ half", true),
            ("bash", "/opt/my tools/bash ./install", EDITING, "box:~$", false),
            ("bash", "-bash", EDITING, "Path [~/app]:", false),
            ("bash", "-bash", LINES, "$", false),
            ("bash", "bash --noediting", LINES, "$", true),
            ("dash", "", LINES, "$ half typed", true),
            ("dash", "-sh", LINES, "Enter the # of items", false),
            ("dash", "-sh", LINES, "", false),
        ] {
            let input = Input {
                modes: modes.into(),
                leader: leader.into(),
                is_nested: false,
                rows_above: vec![],
                before_cursor: line.into(),
            };
            assert_eq!(input.shows_prompt(shell, None, true), is_prompt, "{leader}: {line}");
        }
    }
}
