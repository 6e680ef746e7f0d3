//! The server's flags in a client's entry: which stay, which move to the privacy settings, and which a new entry gets.

use crate::cli::privacy::Privacy;
use crate::gate::Selector;

/// The flags that take a value only after `=`.
const SWITCHES: [&str; 2] = ["read-only", "no-redact"];
const PRIVACY: [&str; 3] = ["hide", "only", "read-only"];
/// The flags that a new entry takes from another client's. `--no-redact` must never be one of them.
const INHERITED: [&str; 4] = ["backend", "tmux-socket", "tmux-ssh", "audit-log"];

/// One flag with its value, or a word that is no flag.
#[derive(Clone, PartialEq, Eq)]
pub struct Flag {
    name: String,
    value: Option<String>,
    /// As it was written.
    words: Vec<String>,
}

impl Flag {
    pub fn split(mut words: &[String]) -> Vec<Self> {
        let mut flags = Vec::new();
        while let Some(word) = words.first() {
            let flag = word.strip_prefix("--").unwrap_or_default();
            let (name, value, length) = match (flag.split_once('='), words.get(1)) {
                (Some((name, value)), _) => (name, Some(value), 1),
                (None, Some(next)) if !SWITCHES.contains(&flag) && !next.starts_with("--") => (flag, Some(&**next), 2),
                _ => (flag, None, 1),
            };
            let value = value.map(|value| value.trim().into());
            flags.push(Self { name: name.into(), value, words: words[..length].into() });
            words = &words[length..];
        }
        flags
    }

    /// The words of these flags, without `--no-redact`.
    pub fn with_redaction(flags: Vec<Self>) -> Vec<String> {
        flags.into_iter().filter(|flag| flag.name != "no-redact").flat_map(|flag| flag.words).collect()
    }

    pub fn is_privacy(&self) -> bool {
        PRIVACY.contains(&&*self.name)
    }

    pub fn is_inherited(&self) -> bool {
        INHERITED.contains(&&*self.name)
    }

    /// Whether `--forget` with this argument means it.
    pub fn is_meant_by(&self, name_or_selector: &str) -> bool {
        self.name == name_or_selector || self.is_privacy() && self.value.as_deref() == Some(name_or_selector)
    }

    /// Whether its value has a variable, such as `${workspaceFolder}`, that only its own client can expand.
    pub fn has_variable(&self) -> bool {
        let value = self.value.as_deref().unwrap_or_default();
        value.replace("cwd:${HOME}", "").replace("cwd:$HOME", "").contains(['$', '{'])
    }
}

/// What these flags restrict.
pub fn privacy_of(flags: &[Flag]) -> Privacy {
    let named = |name: &'static str| flags.iter().filter(move |flag| flag.name == name);
    let selectors = |name| {
        let values = named(name).filter_map(|flag| flag.value.clone());
        Vec::from_iter(values.filter(|value| value.parse::<Selector>().is_ok()))
    };
    Privacy {
        hide: selectors("hide"),
        only: Vec::from_iter(Some(selectors("only")).filter(|list| !list.is_empty())),
        read_only: named("read-only").any(|flag| flag.value.as_deref() != Some("false")),
    }
}

/// How clients are to start the server.
pub struct Launch<'a> {
    pub path: &'a str,
    /// The flags that `setup` was given, other than those of privacy. They replace an entry's flags of their names.
    pub given: Vec<Flag>,
    /// The flags with which a new entry starts.
    pub inherited: Vec<Flag>,
    pub forgotten: &'a [String],
    pub privacy: &'a Privacy,
}

impl Launch<'_> {
    /// The arguments for an entry that has `flags`. `--forget` does not reach an entry for one project.
    pub fn arguments(&self, mut flags: Vec<Flag>, is_new: bool, is_for_every_project: bool) -> Vec<String> {
        if is_new {
            let lacking = self.inherited.iter().filter(|flag| flags.iter().all(|own| own.name != flag.name));
            flags.extend(Vec::from_iter(lacking.cloned()));
        }
        flags.retain(|flag| !(is_for_every_project && self.forgotten.iter().any(|word| flag.is_meant_by(word))));
        // Privacy flags leave an entry only when the stored settings restrict at least as much.
        let only_is_stored = self.privacy.implies_only(&privacy_of(&flags).only.concat());
        flags.retain(|flag| match &*flag.name {
            "hide" => !flag.value.as_ref().is_some_and(|selector| self.privacy.hide.contains(selector)),
            "only" => !only_is_stored,
            "read-only" => !self.privacy.read_only,
            _ => true,
        });
        let is_replaced = |flag: &Flag| self.given.iter().any(|given| given.name == flag.name);
        if !flags.iter().filter(|flag| is_replaced(flag)).eq(&self.given) {
            flags.retain(|flag| !is_replaced(flag));
            flags.extend(self.given.iter().cloned());
        }
        flags.into_iter().flat_map(|flag| flag.words).collect()
    }

    pub fn line(&self, arguments: &[String]) -> String {
        shell_words::join([self.path].into_iter().chain(arguments.iter().map(String::as_str)))
    }
}
