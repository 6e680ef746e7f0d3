//! The ways to say which pane is meant. `matching` says which panes each one finds.

use std::fmt;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use crate::error::Error;
use crate::model::Depth;

const MAX_CHARACTERS: usize = 512;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Selector {
    /// As it was given, without the space around it.
    pub(in crate::gate) text: String,
    pub(in crate::gate) rule: Rule,
}

/// The texts of `Job`, `Command`, `Agent`, `Title` and `Tab` are in lower case.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(in crate::gate) enum Rule {
    Me,
    Sibling,
    Others,
    Focused,
    Job(String),
    Command(String),
    Agent(String),
    Title(String),
    Tab(String),
    Directory(String),
    Port(u16),
    /// The project that holds a directory, or else the caller's.
    Project(Option<String>),
    /// An id, the start of one, an address or a name.
    Word,
}

impl FromStr for Selector {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let refuse = |problem: &str| Err(Error::argument("session_id", problem));
        let text = text.trim();
        if text.chars().count() > MAX_CHARACTERS {
            return refuse(&format!("exceeds limit of {MAX_CHARACTERS} characters."));
        }
        let (keyword, part) = text.split_once(':').map_or((text, None), |(keyword, part)| (keyword, Some(part.trim())));
        let rule = match (&*keyword.to_lowercase(), part) {
            ("me", None) => Rule::Me,
            ("sibling", None) => Rule::Sibling,
            ("others", None) => Rule::Others,
            ("project", directory) => Rule::Project(directory.map(expand_home)),
            ("focused" | "active", None) => Rule::Focused,
            ("all" | "", None) => return refuse("must name one pane; \"all\" is refused. See list_sessions."),
            ("job" | "cmd" | "agent" | "title" | "tab" | "cwd", Some("")) => {
                return refuse("needs text after the colon, as in job:node.");
            }
            ("job", Some(part)) => Rule::Job(part.to_lowercase()),
            ("cmd", Some(part)) => Rule::Command(part.to_lowercase()),
            ("agent", Some(part)) => Rule::Agent(part.to_lowercase()),
            ("title", Some(part)) => Rule::Title(part.to_lowercase()),
            ("tab", Some(part)) => Rule::Tab(part.to_lowercase()),
            ("cwd", Some(part)) => Rule::Directory(expand_home(part)),
            ("port", Some(number)) => match number.parse() {
                Ok(port) => Rule::Port(port),
                Err(_) => return refuse("needs a port's number after the colon, as in port:3000."),
            },
            _ => Rule::Word,
        };
        Ok(Self { text: text.into(), rule })
    }
}

impl fmt::Display for Selector {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.text)
    }
}

impl Selector {
    /// How much an inventory must say for this to be matched.
    pub(in crate::gate) fn depth(&self) -> Depth {
        match self.rule {
            Rule::Title(_) | Rule::Tab(_) | Rule::Word => Depth::Names,
            Rule::Me | Rule::Sibling | Rule::Others | Rule::Focused => Depth::Facts,
            Rule::Job(_) | Rule::Command(_) | Rule::Agent(_) | Rule::Directory(_) | Rule::Project(_) => Depth::Jobs,
            Rule::Port(_) => Depth::Ports,
        }
    }

    pub fn is_others(&self) -> bool {
        self.rule == Rule::Others
    }

    pub(in crate::gate) fn is_project(&self) -> bool {
        matches!(self.rule, Rule::Project(_))
    }

    pub(in crate::gate) fn depends_on_me(&self) -> bool {
        matches!(self.rule, Rule::Me | Rule::Sibling | Rule::Others | Rule::Project(_))
    }

    /// Whether it goes by one of tmux's numbered ids, or by the pane that the environment names.
    pub(in crate::gate) fn goes_by_id(&self) -> bool {
        let id = self.text.rsplit(':').next().and_then(|id| id.strip_prefix(['%', '@', '$']));
        matches!(self.rule, Rule::Me | Rule::Sibling)
            || self.rule == Rule::Word && id.is_some_and(|id| id.parse::<u32>().is_ok())
    }

    /// Whether it has the form of some terminal's pane id: `%3`, `NAME:%3` or a UUID.
    pub(in crate::gate) fn looks_like_pane_id(&self) -> bool {
        let id = self.text.rsplit(':').next().unwrap_or_default();
        let is_numbered = id.strip_prefix('%').is_some_and(|number| number.parse::<u32>().is_ok());
        let groups =
            id.split('-').map(|group| group.bytes().all(|byte| byte.is_ascii_hexdigit()).then_some(group.len()));
        self.rule == Rule::Word && (is_numbered || groups.eq([8, 4, 4, 4, 12].map(Some)))
    }
}

/// Expands `~` and `$HOME`. No shell does so in a client's configuration, or after `cwd:`.
pub(in crate::gate) fn expand_home(part: &str) -> String {
    let rest = ["~", "$HOME", "${HOME}"].iter().find_map(|home| part.strip_prefix(home));
    match rest.filter(|rest| rest.is_empty() || rest.starts_with('/')).zip(std::env::home_dir()) {
        Some((rest, home)) => format!("{}{rest}", home.display()),
        None => part.into(),
    }
}

/// The real paths for which the text of a `cwd:` selector may stand, in lower case. A terminal usually reports a
/// directory with its symbolic links resolved, and a person usually does not.
pub(in crate::gate) fn real_paths(part: &str) -> Vec<String> {
    let whole = |path: PathBuf| Some(format!("{}/", path.canonicalize().ok()?.display()));
    let paths = if part.starts_with('/') {
        // Its end may be the start of a name, or a directory that is yet to be made.
        let partial = |start: &Path| Some(whole(start.into())? + Path::new(part).strip_prefix(start).ok()?.to_str()?);
        Vec::from_iter(Path::new(part).ancestors().filter(|start| start.parent().is_some()).find_map(partial))
    } else {
        let home = std::env::home_dir().filter(|_| !matches!(part.split('/').next(), Some("." | "..")));
        std::env::current_dir().into_iter().chain(home).filter_map(|base| whole(base.join(part))).collect()
    };
    paths.iter().map(|path| path.to_lowercase()).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn keywords_ignore_case_and_paths_keep_it() {
        let rules = [" ACTIVE ", "Job: Node", "CWD:/Web", "Host:%3"].map(|text| text.parse::<Selector>().unwrap().rule);
        assert_eq!(rules, [Rule::Focused, Rule::Job("node".into()), Rule::Directory("/Web".into()), Rule::Word]);
    }

    #[test]
    fn a_link_is_followed_even_where_the_rest_of_the_path_does_not_exist() {
        let directory = tempfile::tempdir().unwrap();
        let root = directory.path().canonicalize().unwrap();
        std::fs::create_dir(root.join("real")).unwrap();
        std::os::unix::fs::symlink("real", root.join("link")).unwrap();
        for (given, real) in [("link", "real/"), ("link/", "real/"), ("link/to/come", "real/to/come")] {
            let real = format!("{}/{real}", root.display()).to_lowercase();
            assert_eq!(real_paths(&format!("{}/{given}", root.display())), [real]);
        }
    }

    proptest! {
        #![proptest_config(crate::testing::seeded(512))]

        #[test]
        fn no_selector_is_empty_or_means_every_pane(text in r"\s?(?i:all|job:|cwd:|title:|tab:|cmd:|me|\PC){0,3}\s?") {
            if let Ok(Selector { text, rule }) = text.parse() {
                prop_assert!(!text.is_empty() && !text.eq_ignore_ascii_case("all"));
                if let Rule::Job(part) | Rule::Directory(part) | Rule::Title(part) | Rule::Tab(part) | Rule::Command(part) = rule {
                    prop_assert!(!part.is_empty());
                }
            }
        }
    }
}
