//! `privacy.toml`: the `--hide`, `--only` and `--read-only` that hold for every command and every client.

use std::path::{Path, PathBuf};

use serde::Deserialize;

use crate::gate::Selector;
use crate::system::files;

pub const VERSION: i64 = 1;

/// The selectors are kept as they were typed.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Privacy {
    pub hide: Vec<String>,
    /// A pane must match a selector of every list, so a further list can only narrow.
    pub only: Vec<Vec<String>>,
    pub read_only: bool,
}

impl Privacy {
    /// `XDG_CONFIG_HOME` does not move it: a client that strips the environment must find the same file.
    pub fn path() -> Option<PathBuf> {
        Some(std::env::home_dir()?.join(".config/mcp-server-iterm2/privacy.toml"))
    }

    /// `None` if there is no file. With one that cannot be understood in full, no command may go on.
    pub fn load() -> Result<Option<Self>, String> {
        let Some(path) = Self::path() else { return Ok(None) };
        Self::read(&path).map_err(|problem| {
            let path = path.display();
            format!(
                "Cannot read the privacy settings in {path}: {problem}. Mend that, or delete the file to drop them."
            )
        })
    }

    fn read(path: &Path) -> Result<Option<Self>, String> {
        match files::read(path).map_err(|error| error.to_string())? {
            Some(contents) => Self::parse(str::from_utf8(&contents).map_err(|_| "it is not UTF-8")?).map(Some),
            None if path.ancestors().any(|link| link.is_symlink() && !link.exists()) => {
                Err("a symbolic link to it is broken".into())
            }
            None => Ok(None),
        }
    }

    fn parse(text: &str) -> Result<Self, String> {
        let on_one_line = |error: toml::de::Error| {
            let line = error.span().map(|span| 1 + text.bytes().take(span.start).filter(|byte| *byte == b'\n').count());
            match line {
                Some(line) => format!("{} on line {line}", error.message()),
                None => error.to_string().trim_end().replace('\n', " "),
            }
        };
        let mut table: toml::Table = toml::from_str(text).map_err(on_one_line)?;
        match table.remove("version").and_then(|version| version.as_integer()) {
            Some(VERSION) => {}
            Some(version) if version > VERSION => return Err(format!("version {version} needs a newer release")),
            _ => return Err(format!("it lacks `version = {VERSION}`")),
        }
        let privacy: Self = table.try_into().map_err(on_one_line)?;
        if privacy.only.iter().any(Vec::is_empty) {
            return Err("a list in `only` is empty".into());
        }
        privacy.selectors().map(|_| privacy)
    }

    /// `only` and `hide`, parsed.
    pub fn selectors(&self) -> Result<(Vec<Vec<Selector>>, Vec<Selector>), String> {
        let one = |text: &String| text.parse().map_err(|error| format!("{text:?} is no selector: {error}"));
        let all = |texts: &Vec<String>| texts.iter().map(one).collect::<Result<_, _>>();
        Ok((self.only.iter().map(all).collect::<Result<_, _>>()?, all(&self.hide)?))
    }

    /// Adds the restrictions of `other`.
    pub fn add(&mut self, other: &Self) {
        for selector in &other.hide {
            if !self.hide.contains(selector) {
                self.hide.push(selector.clone());
            }
        }
        for list in other.only.iter().filter(|list| !list.is_empty()) {
            if !self.implies_only(list) {
                self.only.push(list.clone());
            }
        }
        self.read_only |= other.read_only;
    }

    /// Whether `--only` with these selectors would leave out no further pane.
    pub fn implies_only(&self, selectors: &[String]) -> bool {
        self.only.iter().any(|list| list.iter().all(|selector| selectors.contains(selector)))
    }

    /// Takes away a selector, or all that the flag of this name has stored.
    pub fn forget(&mut self, name_or_selector: &str) {
        let stays = |flag: &str, selector: &String| name_or_selector != flag && name_or_selector != selector;
        self.hide.retain(|selector| stays("hide", selector));
        self.only.iter_mut().for_each(|list| list.retain(|selector| stays("only", selector)));
        self.only.retain(|list| !list.is_empty());
        self.read_only &= name_or_selector != "read-only";
    }

    /// The settings as flags, a restriction to a line.
    pub fn describe(&self) -> Vec<String> {
        let flag = |name: &str, selector: &String| format!("--{name} {}", shell_words::quote(selector));
        let only = self.only.iter().map(|list| Vec::from_iter(list.iter().map(|item| flag("only", item))).join(" "));
        let hide = self.hide.iter().map(|selector| flag("hide", selector));
        hide.chain(only).chain(self.read_only.then(|| "--read-only".into())).collect()
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn settings() -> impl Strategy<Value = Privacy> {
        let lists = prop::collection::vec(prop::collection::vec("[a-d]", 1..4), 0..3);
        (prop::collection::vec("[a-d]", 0..2), lists, any::<bool>()).prop_map(|(hide, only, read_only)| Privacy {
            hide,
            only,
            read_only,
        })
    }

    proptest! {
        #![proptest_config(crate::testing::seeded(512))]

        #[test]
        fn a_sum_shows_only_what_both_parts_show(a in settings(), b in settings(), pane in prop::collection::vec("[a-d]", 0..3)) {
            let matches = |list: &Vec<String>| list.iter().any(|selector| pane.contains(selector));
            let shows = |privacy: &Privacy| !matches(&privacy.hide) && privacy.only.iter().all(matches);
            let mut sum = a.clone();
            sum.add(&b);
            prop_assert_eq!((shows(&sum), sum.read_only), (shows(&a) && shows(&b), a.read_only || b.read_only));
        }
    }
}
