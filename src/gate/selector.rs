//! The ways to say which pane is meant.

use std::str::FromStr;

use super::Gate;
use super::survey::Survey;
use crate::error::Error;
use crate::model::{Depth, Kind};

const MIN_PREFIX: usize = 4;
const MAX_CHARACTERS: usize = 512;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Selector {
    Me,
    Sibling,
    Focused,
    /// The text of these three is in lower case.
    Job(String),
    Directory(String),
    Title(String),
    /// An id, or the start of an iTerm2 one.
    Id(String),
}

impl FromStr for Selector {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let refuse = |problem: &str| Err(Error::argument("session_id", problem));
        let text = text.trim();
        if text.chars().count() > MAX_CHARACTERS {
            return refuse(&format!("exceeds limit of {MAX_CHARACTERS} characters."));
        }
        let lower = text.to_lowercase();
        Ok(match lower.split_once(':').map_or((&*lower, None), |(kind, part)| (kind, Some(part.trim()))) {
            ("me", None) => Self::Me,
            ("sibling", None) => Self::Sibling,
            ("focused" | "active", None) => Self::Focused,
            ("all" | "", None) => return refuse("must name one pane; \"all\" is refused. See list_sessions."),
            ("job" | "cwd" | "title", Some("")) => return refuse("needs text after the colon, as in job:node."),
            ("job", Some(part)) => Self::Job(part.into()),
            ("cwd", Some(part)) => Self::Directory(expand_home(part)),
            ("title", Some(part)) => Self::Title(part.into()),
            _ => Self::Id(text.into()),
        })
    }
}

/// No shell expands the `~` in `cwd:~/work`, and a pattern that never matches would hide nothing.
fn expand_home(part: &str) -> String {
    let home = std::env::home_dir().map(|home| home.to_string_lossy().to_lowercase());
    match part.strip_prefix('~').filter(|rest| rest.is_empty() || rest.starts_with('/')).zip(home) {
        Some((rest, home)) => home + rest,
        None => part.into(),
    }
}

impl Selector {
    pub(super) fn depth(&self) -> Depth {
        match self {
            Self::Title(_) | Self::Id(_) => Depth::Names,
            _ => Depth::Facts,
        }
    }

    pub(super) fn matches(&self, gate: &Gate, survey: &Survey, index: usize) -> bool {
        let twin = survey.entries[index].twin;
        std::iter::once(index).chain(twin).any(|index| self.matches_entry(gate, survey, index))
    }

    fn matches_entry(&self, gate: &Gate, survey: &Survey, index: usize) -> bool {
        let entry = &survey.entries[index];
        let contains = |fact: Option<&String>, part: &str| fact.is_some_and(|fact| fact.to_lowercase().contains(part));
        match self {
            Self::Me => survey.me == Some(index),
            Self::Focused => survey.focused == Some(index),
            Self::Sibling => survey.me.is_some_and(|me| me != index && survey.share_a_tab(me, index)),
            Self::Job(part) => contains(entry.pane.job.as_ref(), part),
            Self::Directory(part) => {
                let directory = entry.pane.working_directory.as_ref().map(|directory| format!("{directory}/"));
                contains(directory.as_ref(), part)
            }
            Self::Title(part) => contains(Some(&entry.pane.name), part),
            Self::Id(name) if entry.pane.own_name.as_ref() == Some(name) => true,
            Self::Id(id) => match gate.backends[entry.backend].claim(id) {
                Some(claimed) => claimed == entry.pane.id,
                None => {
                    let start = entry.pane.id.get(..id.len()).filter(|_| gate.kind(entry.backend) == Kind::Iterm2);
                    id.len() >= MIN_PREFIX && start.is_some_and(|start| start.eq_ignore_ascii_case(id))
                }
            },
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn keywords_ignore_case_and_ids_keep_it() {
        let parsed = [" ACTIVE ", "Job: Node", "Host:%3"].map(|text| text.parse::<Selector>().unwrap());
        assert_eq!(parsed, [Selector::Focused, Selector::Job("node".into()), Selector::Id("Host:%3".into())]);
    }

    proptest! {
        #![proptest_config(crate::seeded(512))]

        #[test]
        fn no_selector_is_empty_or_means_every_pane(text in r"\s?(?i:all|job:|cwd:|title:|me|\PC){0,3}\s?") {
            if let Ok(Selector::Job(part) | Selector::Directory(part) | Selector::Title(part)) = text.parse() {
                prop_assert!(!part.is_empty());
            }
            if let Ok(Selector::Id(id)) = text.parse() {
                prop_assert!(!id.is_empty() && !id.eq_ignore_ascii_case("all"));
            }
        }
    }
}
