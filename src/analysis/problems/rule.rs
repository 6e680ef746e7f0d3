//! A rule for errors, as a rule file states it. docs/rules.md describes each key.

use serde::Deserialize;
use toml::Spanned;

use crate::analysis::rules::{Identified, LineRule, Pattern, one_or_many};

/// Recognises one sort of line.
#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ErrorRule {
    pub id: Spanned<String>,
    #[serde(default)]
    pub role: Role,
    #[serde(default, deserialize_with = "one_or_many")]
    pub keywords: Vec<String>,
    /// It may capture `file`, `line`, `test`, `label` and `red`.
    pub pattern: Spanned<Pattern>,
    /// The rule does not hold on a line that this matches.
    pub unless: Option<Spanned<Pattern>>,
    /// The line means that the command failed, if no more than this many lines of other work follow it.
    pub fatal_within: Option<usize>,
    /// As the first line of a short output, it is fatal if no other work follows, or if advice does: a refusal.
    #[serde(default)]
    pub fatal_if_first: bool,
    /// A line of success below it is only other work, as when a tool reports on its parts in turn.
    #[serde(default)]
    pub outlasts_success: bool,
    /// It names a test only if an error follows shortly.
    #[serde(default)]
    pub needs_cause: bool,
    /// How many of the next lines complete the message.
    pub message_lines: Option<usize>,
    /// Adjacent lines of this rule are one problem.
    #[serde(default)]
    pub joins: bool,
    /// The line must be the first unindented one below a `frame_above`.
    #[serde(default)]
    pub ends_trace: bool,
    /// The group `red` must have been drawn in red.
    #[serde(default)]
    pub red: bool,
    #[serde(default, deserialize_with = "one_or_many")]
    pub examples: Vec<String>,
    #[serde(default, deserialize_with = "one_or_many")]
    pub counterexamples: Vec<String>,
    /// It comes from the person's own file.
    #[serde(skip)]
    pub is_own: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    /// Says what is wrong, or names a failing test above its report.
    #[default]
    Error,
    /// An error that a program logged, and may have survived.
    Log,
    /// Reads or looks like an error. It is listed only for a failure that nothing else explains.
    Suspect,
    /// Says that something failed, and leaves the cause to other lines.
    Summary,
    /// Is printed only after a failure, but does not say so.
    Closing,
    /// Says that all is well, whatever came before.
    Success,
    /// Shows that the program went on, even if it is indented.
    Progress,
    /// Is neither an error nor other work, whatever a later rule would make of it.
    Warning,
    /// Follows an error without being other work. Tried only on lines that no other rule knows.
    Advice,
    /// Adds to the message of the error above it.
    Detail,
    /// Gives a place for the error above it.
    Frame,
    /// Gives a place for the error below it.
    FrameAbove,
    /// Names the file of the errors below it, which give only a line.
    Heading,
    /// Marks a path or a frame as a library's.
    Library,
    /// What a runner puts before each line of a program.
    Prefix,
}

impl Role {
    /// Whether its rules are tried on every line, and not only when a question arises.
    pub fn classifies(self) -> bool {
        !matches!(self, Self::Advice | Self::Heading | Self::Library | Self::Prefix)
    }
}

impl Identified for ErrorRule {
    fn spanned_id(&self) -> &Spanned<String> {
        &self.id
    }
}

impl LineRule for ErrorRule {
    fn keywords(&self) -> &[String] {
        &self.keywords
    }

    fn patterns(&self) -> (&Spanned<Pattern>, Option<&Spanned<Pattern>>) {
        (&self.pattern, self.unless.as_ref())
    }

    fn examples(&self) -> (&[String], &[String]) {
        (&self.examples, &self.counterexamples)
    }
}

impl ErrorRule {
    /// What the group `name` captures. Alternatives may number theirs, as in `file` and `file2`.
    pub fn capture<'a>(&self, name: &str, text: &'a str) -> Option<&'a str> {
        let regex = self.pattern.get_ref().regex();
        let is_wanted = |group: &&str| group.trim_end_matches(|last: char| last.is_ascii_digit()) == name;
        let mut groups = regex.capture_names().flatten().filter(is_wanted).peekable();
        groups.peek()?;
        let captures = regex.captures(text.as_bytes())?;
        text.get(groups.find_map(|group| captures.name(group))?.range())
    }
}
