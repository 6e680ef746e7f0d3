//! Carrying over the privacy flags that 0.1.0 kept in each client's entry. It applies until `privacy.toml` exists.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::edit::Edit;
use super::files;
use super::flags::{Flag, privacy_of};
use super::journal::Journal;
use super::places::Places;
use super::settings::{Format, Syntax, value_at};
use crate::cli::privacy::Privacy;

/// The flags of each entry to which `setup` gave a privacy flag: as the entry has them now, or else as recorded.
pub fn recorded_flags(places: &Places) -> Vec<Vec<Flag>> {
    let flags_in =
        |entry: &Value| serde_json::from_value(entry["args"].clone()).map(|words: Vec<_>| Flag::split(&words));
    // If the journal is damaged, the entries still hold their flags.
    let journal = Journal::load(places).unwrap_or_default();
    let mut newest = BTreeMap::new();
    for (file, change) in journal.changes.iter().flat_map(|(file, all)| all.iter().map(move |one| (file, one))) {
        let Edit::Set { format, key, value } = &change.edit else { continue };
        let entry = match &key[..] {
            [_, _] => value.clone(),
            [_, _, name] if name == "args" => json!({"args": value}),
            _ => continue,
        };
        let syntax = if *format == Format::Toml { Syntax::Toml } else { Syntax::Jsonc };
        newest.insert((file, &key[..2]), (syntax, flags_in(&entry).unwrap_or_default()));
    }
    newest.retain(|_, (_, flags)| flags.iter().any(Flag::is_privacy));
    let current = newest.into_iter().map(|((file, key), (syntax, recorded))| {
        let settings = files::read(file).and_then(|contents| syntax.read(&contents.unwrap_or_default()));
        let entry = settings.as_ref().ok().and_then(|settings| value_at(settings, key));
        entry.map_or(recorded, |entry| flags_in(entry).unwrap_or_default())
    });
    current.collect()
}

/// What these entries restrict, together.
///
/// Their `--only` selectors make one list, since a list for each might leave no pane at all. An entry with fewer
/// keeps its own flags, and so shows no more than it did.
pub fn carry_over(entries: impl IntoIterator<Item = Vec<Flag>>) -> Privacy {
    let (mut privacy, mut only) = (Privacy::default(), Vec::new());
    for mut flags in entries {
        let only_has_variable = flags.iter().any(|flag| flag.is_meant_by("only") && flag.has_variable());
        flags.retain(|flag| !(flag.has_variable() || only_has_variable && flag.is_meant_by("only")));
        let mut own = privacy_of(&flags);
        for selector in std::mem::take(&mut own.only).concat() {
            if !only.contains(&selector) {
                only.push(selector);
            }
        }
        privacy.add(&own);
    }
    privacy.add(&Privacy { only: vec![only], ..Privacy::default() });
    privacy
}
