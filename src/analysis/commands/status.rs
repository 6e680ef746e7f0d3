//! Reads the exit status that a prompt shows.

use std::sync::LazyLock;

use regex::Regex;

use super::prompt::compile;

/// A number with a cross, a return arrow or a word that says what it is.
static LABELLED: LazyLock<Regex> = LazyLock::new(|| {
    compile(r"(?:^|[ \[(])(?:(?:[✘✗✖×] ?|(?:exit|status|rc|err)[ :=])([0-9]{1,3})|([0-9]{1,3}) ?[✘✗✖↵⏎])(?:$|[ \])])")
});
/// A number in square brackets, or a pipeline's numbers.
static BRACKETED: LazyLock<Regex> = LazyLock::new(|| compile(r"\[(?:[A-Z0-9]+\|)*([0-9]{1,3})\]"));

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
            found.iter().skip(1).flatten().next()?.as_str().parse().ok().filter(|status| *status < 256)
        };
        // fish's own prompt ends like `~/app [2]>`, and only after a failure.
        let [_, line, _] = parts;
        let is_fishs = line.contains(" [") && (line.ends_with("]>") || line.ends_with("]#"));
        match (find(&LABELLED), find(&BRACKETED)) {
            (Some(status), _) => Self::Status(status),
            (None, Some(status)) if is_fishs => Self::Status(status),
            (None, Some(number)) => Self::Number(number),
            (None, None) => Self::Nothing,
        }
    }
}

/// The status that each of a shell's prompts shows, given in order. A plain number is one only if it is seen to go
/// back to nothing or to zero, and was not there before the command too: a count of jobs stays.
pub fn statuses(prompts: &[Shown]) -> Vec<Option<i32>> {
    let comes_and_goes = prompts.iter().any(|shown| matches!(shown, Shown::Nothing | Shown::Number(0)));
    let status = |index: usize| match prompts[index] {
        Shown::Status(status) => Some(status),
        Shown::Number(number) => {
            let is_new = index > 0 && prompts[index - 1] != prompts[index];
            (comes_and_goes && (is_new || number == 0)).then_some(number)
        }
        Shown::Nothing => None,
    };
    (0..prompts.len()).map(status).collect()
}
