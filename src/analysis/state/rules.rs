//! Rules and agents, as a rule file states them. docs/rules.md describes each key.

use serde::Deserialize;
use toml::Spanned;

use super::State;
use super::program::is_part_of_version;
pub(super) use crate::analysis::rules::Pattern;
use crate::analysis::rules::{Identified, one_or_many};

/// The owner of the rules for panes that hold no agent.
pub const PROMPT: &str = "prompt";
/// The owner of the rules that apply to every agent.
pub const EVERY_AGENT: &str = "agent";
/// The agent that stands in for those that have no file.
pub const OTHER_AGENT: &str = "other";

/// One thing that a program draws, and the state that it shows.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Rule {
    /// `OWNER.NAME`, where the owner is an agent's name, `agent` or `prompt`.
    pub id: Spanned<String>,
    pub state: State,
    #[serde(rename = "where")]
    pub place: Place,
    /// Narrows the place to this many lines of text at its end.
    pub lines: Option<usize>,
    pub pattern: Spanned<Pattern>,
    /// The rule does not hold if this matches in the same place.
    pub unless: Option<Spanned<Pattern>>,
    /// The rule holds only if this matches too, anywhere on the screen.
    pub also: Option<Spanned<Pattern>>,
    /// The rule holds only if the screen may have changed within this many seconds.
    pub changed_s: Option<u64>,
    /// The rule holds only once the screen has stood still for this many seconds.
    pub still_s: Option<u64>,
    /// The agent waits for something else, so a screen that stands still casts no doubt on this sign of work.
    #[serde(default)]
    pub may_stand_still: bool,
    /// Starts the evidence.
    says: Option<String>,
    /// The question's text, where the screen has none.
    pub question: Option<String>,
    #[serde(default, deserialize_with = "one_or_many")]
    pub examples: Vec<String>,
    #[serde(default, deserialize_with = "one_or_many")]
    pub counterexamples: Vec<String>,
    /// It comes from the person's own file.
    #[serde(skip)]
    pub is_own: bool,
}

impl Identified for Rule {
    fn spanned_id(&self) -> &Spanned<String> {
        &self.id
    }
}

impl Rule {
    pub fn id(&self) -> &str {
        self.id.get_ref()
    }

    pub fn owner(&self) -> &str {
        self.id().split_once('.').map_or("", |(owner, _)| owner)
    }

    /// The words that start the evidence: `says`, or else the rule's name.
    pub fn label(&self) -> String {
        let name = || self.id().split_once('.').map_or(self.id(), |(_, name)| name).replace('-', " ");
        self.says.clone().unwrap_or_else(name)
    }
}

/// The part of a pane in which a rule's pattern must match.
#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Place {
    Screen,
    Title,
    /// The names of the foreground processes, outermost first, with spaces between them.
    Processes,
    /// The cursor's line, unless the person is typing a message or an expression on it.
    Cursor,
    /// The cursor's line when it is the last. It counts inside an editor or a pager too.
    LastLine,
    /// The last line of text, with the cursor waiting below it.
    AboveCursor,
    /// A line of a menu near the bottom, with no later output below it.
    Menu,
    /// An agent's input box.
    Input,
    /// What is above the input box, or the whole screen if there is none.
    AboveInput,
    /// The newest entry of the conversation, and what follows it down to the input box.
    LastEntry,
    /// What is below the input box, or the last few lines if there is none.
    Footer,
    /// What is below the input box, or the whole screen if there is none. Nothing while the cursor is in the box.
    Dialog,
}

/// How to tell that a coding agent is in a pane, and how its screen is laid out.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Agent {
    pub name: Spanned<String>,
    /// The names of its executable, script or npm package. A final `*` stands for any ending,
    /// and `VERSION` for a name such as `2.1.3`.
    #[serde(default, deserialize_with = "one_or_many")]
    pub programs: Vec<String>,
    /// Plain texts that give it away on the screen. They are no patterns, so that looking for them compiles nothing.
    #[serde(default, deserialize_with = "one_or_many")]
    pub looks: Vec<String>,
    /// The same, for the title.
    #[serde(default, deserialize_with = "one_or_many")]
    pub titles: Vec<String>,
    /// Matches the whole input box. The lowest match counts.
    pub input: Option<Spanned<Pattern>>,
    /// Matches the first line of an entry in the conversation.
    pub entry: Option<Spanned<Pattern>>,
    /// Matches a line that looks like an entry, and is only a notice.
    pub aside: Option<Spanned<Pattern>>,
    /// It prints line by line, and shows its prompt only when it is not working.
    pub hides_input_while_working: Option<bool>,
}

impl Agent {
    pub fn name(&self) -> &str {
        self.name.get_ref()
    }

    pub fn runs_as(&self, process: &str) -> bool {
        self.programs.iter().any(|program| match program.strip_suffix('*') {
            Some(start) => process.starts_with(start),
            None if program == "VERSION" => {
                process.matches('.').count() == 2 && process.chars().all(is_part_of_version)
            }
            None => program == process,
        })
    }

    /// Adds the lists of `other`, and takes whichever other keys it sets.
    pub fn amend(&mut self, other: Agent) {
        self.programs.extend(other.programs);
        self.looks.extend(other.looks);
        self.titles.extend(other.titles);
        self.input = other.input.or(self.input.take());
        self.entry = other.entry.or(self.entry.take());
        self.aside = other.aside.or(self.aside.take());
        self.hides_input_while_working = other.hides_input_while_working.or(self.hides_input_while_working);
    }
}
