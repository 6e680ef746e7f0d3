//! What questions, dialogs, prompts and programs look like, as data.

use std::sync::OnceLock;

use regex::bytes::{Regex, RegexBuilder};

use super::State;

pub struct Rule {
    /// Starts the evidence.
    pub name: &'static str,
    pub state: State,
    pub place: Place,
    pub pattern: Pattern,
}

/// Where a rule's pattern must match. None applies while the cursor is at a shell prompt.
#[derive(Clone, Copy)]
pub enum Place {
    /// The cursor's line. An answered question has the cursor below it.
    Cursor,
    /// The cursor's line when it is the last; the only place that counts inside an editor or a pager.
    LastLine,
    /// The last line of text, with the cursor waiting below it.
    AboveCursor,
    /// Near the bottom, with no input box or later output below it.
    Dialog,
    /// Any of the last few lines.
    Footer,
}

/// A regex compiled on first use. Classes are ASCII, so that it compiles fast: other characters go in alternations.
pub struct Pattern {
    source: &'static str,
    compiled: OnceLock<Regex>,
}

impl Pattern {
    const fn new(source: &'static str) -> Self {
        Pattern { source, compiled: OnceLock::new() }
    }

    pub fn is_match(&self, line: &str) -> bool {
        let compile = || RegexBuilder::new(self.source).unicode(false).build().expect("tests compile every pattern");
        self.compiled.get_or_init(compile).is_match(line.as_bytes())
    }
}

const fn question(name: &'static str, place: Place, pattern: &'static str) -> Rule {
    sign(name, State::NeedsInput, place, pattern)
}

const fn sign(name: &'static str, state: State, place: Place, pattern: &'static str) -> Rule {
    Rule { name, state, place, pattern: Pattern::new(pattern) }
}

/// Signs that the person is being asked something. They outrank marks and job names. The first match wins.
#[rustfmt::skip]
pub static QUESTIONS: [Rule; 17] = [
    question("host key question", Place::Cursor, r"\(yes/no(?:/\[fingerprint\])?\)\?$|type 'yes', 'no' or the fingerprint:$"),
    question("password prompt", Place::Cursor,
        r"(?i)\b(?:password|pass ?phrase|passcode|pin|otp|token|(?:verification|authentication|mfa|2fa) code)\b(?:[^:]|:\S){0,160}:(?: ?(?:\*+|🔑))?$"),
    question("yes/no question", Place::Cursor,
        r"(?i)[\[(](?:\[?y\]?(?:es)?(?: ?[/,|] ?| or )\[?n\]?o?|no?/y(?:es)?|nyae)(?:[/,][^\])]{1,40})?[\])](?: ?[\[(][\w =:]{1,16}[\])])?(?: ?(?:[:?>]|›|»))*(?: (?:false|true))?$"),
    question("yes/no question", Place::Cursor, r"(?i)\(y\)es/\(n\)o.*:$|\by/n\b ?[:?]?$|(?:›|») no / yes$|\[A\]ll, \[N\]one.*:$"),
    question("pager", Place::LastLine, r"^(?::|\(END\)|.*--More--.*|lines \d+-\d+\S*(?: \(END\)| \d+%)?|.*\(press h for help or q to quit\)|.*\(press RETURN\))$"),
    question("editor question", Place::LastLine, r"^Press ENTER or type command to continue|\(Q\)uit, \(A\)bort:$"),
    question("approval dialog", Place::Dialog,
        r"Allow once +Allow always +Reject|^\W*Run \(once\) \(y\)|^\W*Waiting for user confirmation\.\.\.$|^Allow \(a\) +Allow for Session"),
    question("menu", Place::Dialog, r"^(?:❯|›|>|●|▶|➜|→) ?\d{1,2}[.)] \S"),
    question("menu", Place::Dialog,
        r"(?i)\b(?:enter|return) (?:to )?(?:confirm|select|submit)\b.*\besc\b|[(\[]use arrow(?: key)?s|use (?:the )?arrow[- ]keys(?:\. return| to navigate)|press <space> to select|↑.?↓ (?:to )?(?:navigate|move)"),
    question("menu", Place::Dialog, r"^(?:● .+ / ○ .+|○ .+ / ● .+)$|^◆  \S.*[?:]$"),
    question("menu", Place::Dialog, r"^(?:<(?:Yes|Ok|OK)> +<(?:No|Cancel)>|< Yes > +< No +>)$"),
    question("waiting for a key", Place::Cursor, PRESS_A_KEY),
    question("menu", Place::Cursor, r"^(?:#\?|\?#|What now>)$"),
    question("question", Place::Cursor,
        r"(?i)^(?:please )?(?:enter|type|choose|select|pick|provide|confirm|username|login|email)\b.*:$|^\? \S.*(?:[?:)]|›)$|^[\w ]+: \([^)]*\)$"),
    question("question", Place::Cursor, r"(?i)\b(?:choice|selection)(?: [\[(][^\])]*[\])])?:$|^[a-z].* \[[^\]]*\]:$"),
    question("question", Place::Cursor, r#"\w.*[\w'")\]]\?(?: [\[(][^\])]*[\])])?:?$|\] \?$|^\[sudo\] .*:$"#),
    question("yes/no question", Place::AboveCursor, r"\[y/n/t\]:$"),
];

/// Weaker signs, tried when no status was reported and marks show no finished command.
#[rustfmt::skip]
pub static SIGNS: [Rule; 7] = [
    // A hung agent shows the same spinner as a working one.
    sign("agent shows a spinner", State::Unknown, Place::Footer, SPINNER),
    sign("agent at its input box", State::Idle, Place::Footer,
        r"^\? for shortcuts|Type your message or @path/to/file|^› Ask Codex to do anything|⏎ send|\(shift\+tab to cycle\)"),
    sign("interpreter prompt", State::Idle, Place::LastLine,
        r"^(?:>>>|In \[\d+\]:|irb\S*>|iex\S*>|\w+=[#>]|(?:mysql|sqlite|ghci|julia|sftp|architect|ask)>|\((?:Pdb|gdb|lldb)\)|[\d.]+:\d+>)$"),
    // Enter alone is an answer too, and leaves the same screen.
    sign("question that may have been answered", State::Unknown, Place::AboveCursor, r"(?i)(?:\?|\by(?:es)?/no?[\])]:?)$"),
    sign("question that may have been answered", State::Unknown, Place::AboveCursor, PRESS_A_KEY),
    sign("possible prompt", State::Unknown, Place::Cursor, r"[:>]$|(?i:\by(?:es)?/no?[\])])"),
    sign("possible input box", State::Unknown, Place::Footer, r"^(?:>|❯|›)$|^(?:❯|›) "),
];

const PRESS_A_KEY: &str = r"(?i)(?:^|[.!,:] |\W )(?:please )?(?:press|hit) [\[<]?(?:enter|return|any key)\b.*$";
const SPINNER: &str =
    r"(?i)\b(?:esc|ctrl\+c) (?:to )?(?:interrupt|stop)\b(?:$|\)| ·| •|  )|\(esc to cancel, \d|^\W+ \w+…(?:$| \()";

pub static BUSY: Pattern = Pattern::new(SPINNER);

/// A prompt, and perhaps a command being typed at it.
pub static SHELL_PROMPT: Pattern = Pattern::new(concat!(
    r"^(?:\(\S+\) )?(?:",
    r"\[?[\w.-]+@[\w.-]+(?:[: ]\S*){0,2}(?: \(\S+\))? ?[$#%>]", // user@host:~/src$
    r"|[\w.-]+:\S+ \w+\$",                                      // host:src user$
    r"|(?:[A-Za-z~/][\w./~-]* ?)?[$#%]",                        // $, bash-5.2$, host%
    r"|(?:[~/]\S*(?: \S+){0,3} |╰─|└─)?(?:❯|➜|λ|\$)",           // themes
    r"|(?:PS )?[~/]\S*(?: \(\S+\))?>",                          // fish, PowerShell
    r")(?: |$)",
));
pub static EMPTY_PROMPT: Pattern = Pattern::new(r"(?:[$#%>]|❯|λ)$");

/// The line of an agent or a shell on which the person types.
pub static INPUT_BOX: Pattern = Pattern::new(r"^(?:>|❯|›)(?:$| |\xC2\xA0)");
/// What follows an agent's or an interpreter's prompt is the person's own text.
pub static TYPED_INPUT: Pattern =
    Pattern::new(r"^(?:[\w=-]*>+|❯|›|In \[\d+\]:|\w+=#|\((?:Pdb|gdb|lldb)\))(?: |\xC2\xA0)");
pub static OPTION: Pattern = Pattern::new(r"^(?:(?:❯|›|>|●|○|▶|➜|→) ?)?\d{1,2}[.)] \S|^(?:❯|●|○|◯|◉|◻|◼) \S");
pub static QUESTION: Pattern = Pattern::new(r"\S\?(?:$| +[(\[]| ›)|^\? \S|Permission required");
pub static KEY_HINT: Pattern = Pattern::new(r"(?i)\b(?:enter|esc) to \w");

/// 128 plus SIGINT, SIGPIPE (quitting a pager), and SIGTSTP on macOS and on Linux.
pub const STOPPED_BY_THE_PERSON: &[i32] = &[130, 141, 146, 148];

#[derive(Clone, Copy, PartialEq)]
pub enum Program {
    Shell,
    Editor,
    Pager,
    /// Shows another machine's or container's terminal, or another multiplexer's.
    Remote,
    /// Spends its life waiting for the person, so that its presence says nothing of work.
    Interactive,
    /// Runs servers and scripts, but also agents.
    Runtime,
    /// Anything else: it is taken to work until it ends.
    Batch,
}

#[rustfmt::skip]
const PROGRAMS: &[(Program, &[&str])] = &[
    (Program::Shell, &["sh", "bash", "zsh", "fish", "dash", "ksh", "csh", "tcsh", "nu", "xonsh", "elvish", "pwsh", "login"]),
    (Program::Editor, &["vi", "vim", "vim.basic", "view", "nvim", "nano", "pico", "emacs", "emacsclient", "hx", "micro", "kak"]),
    (Program::Pager, &["less", "more", "most", "man", "pager", "bat", "delta"]),
    (Program::Remote, &["ssh", "mosh", "mosh-client", "et", "telnet", "tmux", "screen", "zellij", "su"]),
    (Program::Interactive, &[
        "claude", "codex", "gemini", "aider", "opencode", "cursor-agent", "copilot", "goose", "amp", "crush", "qwen",
        "ipython", "irb", "psql", "mysql", "sqlite", "redis-cli", "mongosh", "gdb", "lldb", "ghci", "iex", "sftp", "fzf",
    ]),
    (Program::Runtime, &["node", "bun", "deno", "python", "uv", "uvx", "npx", "docker", "podman", "kubectl", "sudo"]),
];

impl Program {
    pub fn of(job: &str) -> Program {
        let file = job.rsplit('/').next().unwrap_or(job).trim_start_matches('-');
        match file.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.') {
            // Claude Code's binary is named for its version, and Codex's for its platform.
            name if name.is_empty() || name.starts_with("codex-") => Program::Interactive,
            name => (PROGRAMS.iter())
                .find(|(_, names)| names.iter().any(|known| known.eq_ignore_ascii_case(name)))
                .map_or(Program::Batch, |&(program, _)| program),
        }
    }
}
