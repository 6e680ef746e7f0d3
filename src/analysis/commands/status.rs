//! Reads the exit status that a prompt shows.

use std::sync::LazyLock;

use regex::Regex;

use super::prompt::compile;
use crate::analysis::programs::{INTERRUPTED, PROMPT_SIGNS};

/// A status, or the name of the signal behind it.
const CODE: &str =
    "(?:[0-9]{1,3}|(?:SIG)?(?:HUP|INT|QUIT|ILL|TRAP|ABRT|IOT|BUS|FPE|KILL|SEGV|PIPE|ALRM|TERM|TSTP|STOP))";
/// What says that the code beside it is a status.
const CROSS: &str = "[✘✗✖×↵⏎❌💥]";
const LABEL: &str = "(?:exit|status|rc|err)[ :=]";
/// The status of a command that SIGKILL ended. It stands for any signal that is no interruption.
const KILLED: i32 = 137;

/// A pattern for all the forms in which a prompt shows a status, such as `2`, `✘ INT`, `[exit 2]` or `1|0 ✔`.
pub static STATUS_SEGMENT: LazyLock<String> = LazyLock::new(|| {
    let mark = format!("(?:{CROSS}|[✔✓])");
    format!(r"\[?(?:{mark} ?|{LABEL})?{CODE}(?:\|{CODE})*(?: ?{mark})?\]?|{mark}")
});
/// A code with a cross or a label. Of a pipeline's codes, the last counts.
static LABELLED: LazyLock<Regex> = LazyLock::new(|| {
    let code = format!(r"(?:{CODE}\|)*({CODE})");
    compile(&format!(r"(?:^|[ \[(])(?:(?:{CROSS} ?|{LABEL}){code}|{code} ?{CROSS})(?:$|[ \])])"))
});
/// A number in square brackets, or a pipeline's numbers.
static BRACKETED: LazyLock<Regex> = LazyLock::new(|| compile(&format!(r"\[(?:[A-Z0-9]+\|)*({CODE})\]")));
/// A code by itself, at the start of a part of the prompt or just before its sign.
static BARE: LazyLock<Regex> = LazyLock::new(|| {
    compile(&format!(r"^\(?({CODE})\)?(?:$| [^a-zA-Z]| \S+@)|(?:^| )\(?({CODE})\)? ?[{PROMPT_SIGNS}]$"))
});

/// The status that a code stands for, as far as it matters: a closed pipe or a stop is no failure.
fn status_of(code: &str) -> Option<i32> {
    match code.trim_start_matches("SIG") {
        "INT" => Some(INTERRUPTED),
        "PIPE" | "TSTP" | "STOP" => Some(0),
        name if name.starts_with(char::is_alphabetic) => Some(KILLED),
        number => number.parse().ok().filter(|status| *status < 256),
    }
}

/// What a prompt says of the command before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shown {
    Status(i32),
    /// It may as well count jobs, or lines of history.
    Number(i32),
    Nothing,
}

impl Shown {
    /// `parts` are the prompt's header, its own line and its right-hand part.
    pub fn read(parts: [&str; 3]) -> Self {
        let find = |pattern: &Regex| {
            let found = parts.iter().find_map(|part| pattern.captures(part))?;
            status_of(found.iter().skip(1).flatten().next()?.as_str())
        };
        // fish's own prompt ends like `~/app [2]>`, and only after a failure.
        let [_, line, _] = parts;
        let is_fishs = line.contains(" [") && (line.ends_with("]>") || line.ends_with("]#"));
        match (find(&LABELLED), find(&BRACKETED).or_else(|| find(&BARE))) {
            (Some(status), _) => Self::Status(status),
            (None, Some(status)) if is_fishs => Self::Status(status),
            (None, Some(number)) => Self::Number(number),
            (None, None) => Self::Nothing,
        }
    }
}

/// The status that each of a shell's prompts shows, given in order. A plain number is one only if it is seen to go
/// back to nothing or to zero, and first came after a command that does not explain it otherwise.
/// `has_other_cause` says of a prompt whether it follows a new job, shell or directory, which a number may stand for.
pub fn statuses(prompts: &[Shown], has_other_cause: impl Fn(usize) -> bool) -> Vec<Option<i32>> {
    let comes_and_goes = prompts.iter().any(|shown| matches!(shown, Shown::Nothing | Shown::Number(0)));
    let mut is_status = false;
    let status = |index: usize| match prompts[index] {
        Shown::Status(status) => Some(status),
        Shown::Number(number) => {
            if index > 0 && prompts[index - 1] != prompts[index] {
                // A count of jobs also changes when one of them ends.
                let follows_a_count = matches!(prompts[index - 1], Shown::Number(1..)) && !is_status;
                is_status = !has_other_cause(index) && (!follows_a_count || index == 1);
            }
            (comes_and_goes && (is_status || number == 0)).then_some(number)
        }
        Shown::Nothing => None,
    };
    (0..prompts.len()).map(status).collect()
}
