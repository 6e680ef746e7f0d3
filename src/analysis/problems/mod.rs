//! The errors and verdicts in a command's output.
//!
//! What tools print is data: the TOML files in `builtin/`, and the person's own (`rule`, `rule_set`). An [`Output`] is
//! any run of lines, each with its runner's prefix set apart and the rule that recognises it. It answers three
//! questions: what went wrong (`causes`), whether the command failed (`verdicts`), and what to keep of it (`excerpt`).

mod causes;
#[cfg(test)]
mod corpus;
mod excerpt;
mod output;
mod places;
mod rule;
mod rule_set;
mod taken_port;
#[cfg(test)]
mod tests;
mod verdicts;
mod viewers;

pub use output::{Output, examined};
pub use rule::{ErrorRule, Role};
pub use rule_set::{ErrorRules, spellings};
pub use taken_port::{is_about_a_taken_port, ports_in};
pub use verdicts::failure_of;
pub use viewers::only_viewers;

/// The length at which a problem's file, its test's name and each line of its message are cut.
pub const MAX_MESSAGE_BYTES: usize = 300;

/// An error that a tool reported.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Problem {
    /// Which of the output's lines states it.
    pub index: usize,
    /// That line, and the few that complete it, without their indentation.
    pub message: String,
    /// The source file, as the tool wrote it.
    pub file: Option<String>,
    /// The line in that file.
    pub line: Option<u32>,
    /// The name of the test that failed.
    pub test: Option<String>,
}

impl Problem {
    /// Its message on one line, after its place if the message does not give that.
    pub fn headline(&self) -> String {
        let message = Vec::from_iter(self.message.split_whitespace()).join(" ");
        let first_line = self.message.lines().next().unwrap_or_default();
        match (
            self.file.as_deref().map(super::programs::file_name).filter(|file| !first_line.contains(file)),
            self.line,
        ) {
            (Some(file), Some(line)) => format!("{file}:{line}: {message}"),
            (Some(file), None) => format!("{file}: {message}"),
            (None, _) => message,
        }
    }
}
