//! Changes to a file's contents, and how to take them back. There is no I/O here.
//!
//! A file that is still as we left it gets its old bytes back. In one that has changed since, as a client's
//! settings do at every run, only our key, list items or marked lines are taken out.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::patch::Patch;
use super::settings::{Format, Operation, Settings, below};
use super::{block, files};

/// What a file should hold.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
pub enum Edit {
    /// A key has this value.
    Set { format: Format, key: Vec<String>, value: Value },
    /// A list has these items, among any others.
    Include { format: Format, key: Vec<String>, items: Vec<Value> },
    /// A list does not have this item.
    Exclude { format: Format, key: Vec<String>, item: Value },
    /// Our marked lines are these. With none, there are no marks either.
    Block { lines: String },
}

/// An edit that was made. It is stored in the journal.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Change {
    /// An `Include` has only the items that were missing.
    pub edit: Edit,
    /// The value or the lines that it replaced.
    previous: Option<Value>,
    /// The command of the server's entry that the key is part of. Its arguments are restored only along with it.
    command: Option<Value>,
    /// How many of the key's names, counted from its end, did not exist.
    new_names: usize,
    created_file: bool,
    /// Only the last of the changes that were written together has this.
    #[serde(flatten)]
    write: Option<Write>,
}

/// One write of a file.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct Write {
    /// The fingerprint of the file just afterwards.
    result: String,
    reverse: Patch,
}

/// A file's new contents, and the changes that made them.
pub type Edited = (Vec<u8>, Vec<Change>);

/// What is left of a file when its changes have been taken back.
pub struct Reverted {
    /// `None` for a file that we created, and that holds nothing else.
    pub contents: Option<Vec<u8>>,
    /// The keys that stay, because the person has given them other values.
    pub kept: Vec<String>,
}

/// A file's contents, parsed when an edit first needs that and not again for the next.
struct Buffer {
    bytes: Vec<u8>,
    parsed: Option<Settings>,
}

impl Buffer {
    fn settings(&mut self, format: Format) -> Result<&mut Settings, String> {
        let settings = self.parsed.take().map_or_else(|| Settings::parse(format, &self.bytes), Ok)?;
        Ok(self.parsed.insert(settings))
    }

    fn bytes(&mut self) -> &mut Vec<u8> {
        if let Some(settings) = self.parsed.take() {
            self.bytes = settings.into_bytes();
        }
        &mut self.bytes
    }
}

/// Gives `None` if the file is as wanted already.
pub fn apply(edits: &[Edit], contents: Option<&[u8]>) -> Result<Option<Edited>, String> {
    let before = contents.unwrap_or_default();
    let (mut buffer, mut changes) = (Buffer { bytes: before.into(), parsed: None }, Vec::new());
    for edit in edits {
        changes.extend(edit.clone().make(&mut buffer, contents.is_none())?);
    }
    let Some(last) = changes.last_mut() else { return Ok(None) };
    let after = std::mem::take(buffer.bytes());
    last.write = Some(Write { result: files::fingerprint(&after), reverse: Patch::between(&after, before) });
    Ok(Some((after, changes)))
}

/// Takes back changes, which are given oldest first.
pub fn revert(changes: &[Change], contents: &[u8]) -> Result<Reverted, String> {
    let (mut buffer, mut kept) = (Buffer { bytes: contents.into(), parsed: None }, Vec::new());
    for together in changes.split_inclusive(|change| change.write.is_some()).rev() {
        let write = together.last().and_then(|last| last.write.as_ref());
        let untouched =
            write.filter(|write| buffer.parsed.is_none() && write.result == files::fingerprint(&buffer.bytes));
        if let Some(original) = untouched.and_then(|write| write.reverse.apply(&buffer.bytes)) {
            buffer.bytes = original;
            continue;
        }
        for change in together.iter().rev() {
            kept.extend(change.take_out_of(&mut buffer)?);
        }
    }
    let left = std::mem::take(buffer.bytes());
    let is_empty = left.iter().all(|byte| b"{}".contains(byte) || byte.is_ascii_whitespace());
    let was_created = changes.iter().any(|change| change.created_file);
    Ok(Reverted { contents: (!(was_created && is_empty)).then_some(left), kept })
}

impl Edit {
    fn make(mut self, buffer: &mut Buffer, created_file: bool) -> Result<Option<Change>, String> {
        let (mut previous, mut command, mut new_names) = (None, None, 0);
        match &mut self {
            Self::Set { format, key, value } => {
                let settings = buffer.settings(*format)?;
                previous = settings.get(key);
                if previous.as_ref() == Some(value) {
                    return Ok(None);
                }
                new_names = missing_names(settings, key);
                settings.change(key, Operation::Set(value))?;
                command = command_beside(settings, key);
            }
            Self::Include { format, key, items } => {
                let settings = buffer.settings(*format)?;
                items.retain(|item| !settings.lists(key, item));
                if items.is_empty() {
                    return Ok(None);
                }
                new_names = missing_names(settings, key);
                if settings.get(key).is_none_or(|list| list.is_null()) {
                    settings.change(key, Operation::Set(&json!([])))?;
                }
                items.iter().try_for_each(|item| settings.change(key, Operation::Push(item)))?;
            }
            Self::Exclude { format, key, item } => {
                let settings = buffer.settings(*format)?;
                if !settings.lists(key, item) {
                    return Ok(None);
                }
                settings.change(key, Operation::Pull(item))?;
            }
            Self::Block { lines } => {
                let old = block::get(buffer.bytes())?;
                if old.as_deref().unwrap_or_default() == lines {
                    return Ok(None);
                }
                previous = old.map(Value::String);
                buffer.bytes = block::set(&buffer.bytes, lines)?;
            }
        }
        Ok(Some(Change { edit: self, previous, command, new_names, created_file, write: None }))
    }
}

fn missing_names(settings: &Settings, key: &[String]) -> usize {
    (1..=key.len()).rev().take_while(|length| !settings.has(&key[..*length])).count()
}

impl Change {
    /// What taking it back does, for the plan.
    pub fn describe_revert(&self) -> String {
        match (&self.edit, &self.previous) {
            (Edit::Set { key, .. }, Some(previous)) => format!("restore {} to {previous}", key.join(".")),
            (Edit::Set { key, .. }, None) => format!("remove {}", key.join(".")),
            (Edit::Include { key, items, .. }, _) => {
                let items = items.iter().map(|item| item.as_str().map_or_else(|| item.to_string(), str::to_owned));
                format!("remove {} from {}", Vec::from_iter(items).join(", "), key.join("."))
            }
            (Edit::Exclude { key, item, .. }, _) => format!("put {item} back in {}", key.join(".")),
            (Edit::Block { .. }, Some(_)) => "restore the earlier marked lines".into(),
            (Edit::Block { .. }, None) => "remove the marked lines".into(),
        }
    }

    /// Gives the key if it has to stay.
    fn take_out_of(&self, buffer: &mut Buffer) -> Result<Option<String>, String> {
        let (settings, key) = match &self.edit {
            Edit::Set { format, key, .. } | Edit::Include { format, key, .. } | Edit::Exclude { format, key, .. } => {
                (buffer.settings(*format)?, key)
            }
            Edit::Block { .. } => {
                if block::get(buffer.bytes())?.is_some() {
                    let earlier_lines = self.previous.as_ref().and_then(Value::as_str).unwrap_or_default();
                    buffer.bytes = block::set(&buffer.bytes, earlier_lines)?;
                }
                return Ok(None);
            }
        };
        match (&self.edit, &settings.get(key)) {
            (Edit::Set { value, .. }, Some(now)) if self.is_still_ours(command_beside(settings, key), now, value) => {
                settings.change(key, self.previous.as_ref().map_or(Operation::Remove, Operation::Set))?;
            }
            (Edit::Set { .. }, now @ Some(_)) if *now != self.previous => return Ok(Some(key.join("."))),
            (Edit::Exclude { item, .. }, Some(Value::Array(items))) if !items.contains(item) => {
                settings.change(key, Operation::Push(item))?;
            }
            (Edit::Include { items, .. }, _) => {
                for item in items {
                    if settings.lists(key, item) {
                        settings.change(key, Operation::Pull(item))?;
                    }
                }
            }
            _ => {}
        }
        for created in (1..=key.len()).rev().take(self.new_names).map(|length| &key[..length]) {
            if settings.get(created).is_some_and(|value| value == json!({}) || value == json!([])) {
                settings.change(created, Operation::Remove)?;
            }
        }
        Ok(None)
    }

    /// A server's entry is ours for as long as it runs our command, whatever else has been put in it.
    fn is_still_ours(&self, command_now: Option<Value>, now: &Value, written: &Value) -> bool {
        // opencode's command is a list, with the program first.
        let program = |entry: &Value| entry.get("command").map(|command| command.get(0).unwrap_or(command).clone());
        match (&self.command, program(written)) {
            (Some(_), _) => command_now == self.command,
            (None, Some(ours)) => program(now) == Some(ours),
            (None, None) => now == written,
        }
    }
}

fn command_beside(settings: &Settings, key: &[String]) -> Option<Value> {
    settings.get(&below(key.split_last()?.1, "command")).filter(Value::is_string)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn names(dotted: &str) -> Vec<String> {
        dotted.split('.').map(String::from).collect()
    }

    fn files() -> impl Strategy<Value = (Format, &'static str)> {
        prop::sample::select(vec![
            (Format::Json, ""),
            (Format::Json, "{}"),
            (Format::Json, "{\"a\":{\"list\":[\"x\"]},\"n\":1e3}"),
            (Format::Json, "\u{feff}{\r\n\t// mine\r\n\t\"a\": {\"b\": {\"c\": \"old\"}}\r\n}\r\n"),
            (Format::Json, "{\n  \"z\": 1 // mine\n}"),
            (Format::Json, "{\"a\": {\"b\": 1}, \"a\": {\"list\": [\"x\",],},}"),
            (Format::Json, "{\"a\": {\"list\": [\n\"y\", // mine\n\"x\"]}}"),
            (Format::Toml, "[a]\nlist = [\n'y', # mine\n'x']"),
            (Format::Toml, ""),
            (Format::Toml, "# mine"),
            (Format::Toml, "z = 1\n[y]\nk = 2\n# mine\n"),
            (Format::Toml, "a = { list = ['x'] } # mine\n"),
            (Format::Toml, "a.other.k = 1 # mine"),
            (Format::Toml, "[a.b]\r\nc = 'old' # mine\r\n\r\n[z]\r\n"),
        ])
    }

    fn edit_of(format: Format, kind: u8, text: String) -> Edit {
        match kind {
            0 => Edit::Set { format, key: names("a.b.c"), value: text.into() },
            1 => Edit::Set { format, key: names("a.entry"), value: json!({"command": text, "args": []}) },
            2 => Edit::Set { format, key: names("a.list"), value: json!(["x", text]) },
            _ => Edit::Include { format, key: names("a.list"), items: vec![format!("new {text}").into(), "x".into()] },
        }
    }

    proptest! {
        #![proptest_config(crate::testing::seeded(400))]

        #[test]
        fn edits_are_made_once_and_taken_back(
            (format, original) in files(),
            kinds in prop::sample::subsequence(vec![0, 1, 2, 3], 1..4),
            text in "\\PC{0,12}",
        ) {
            let edits = Vec::from_iter(kinds.into_iter().map(|kind| edit_of(format, kind, text.clone())));
            let (edited, changes) = apply(&edits, Some(original.as_bytes())).unwrap().unwrap();
            prop_assert!(apply(&edits[edits.len() - 1..], Some(&edited)).unwrap().is_none());
            prop_assert_eq!(revert(&changes, &edited).unwrap().contents.unwrap(), original.as_bytes());

            let theirs = [Edit::Set { format, key: names("theirs"), value: true.into() }];
            let changed_since = apply(&theirs, Some(&edited)).unwrap().unwrap().0;
            let left = revert(&changes, &changed_since).unwrap().contents.unwrap();
            let expected = apply(&theirs, Some(original.as_bytes())).unwrap().unwrap().0;
            let value = |contents: &[u8]| Settings::parse(format, contents).unwrap().get(&[]);
            prop_assert_eq!(value(&left), value(&expected));
            prop_assert_eq!(String::from_utf8(left).unwrap().contains(" mine"), original.contains(" mine"));
        }

        #[test]
        fn marked_lines_leave_any_bytes_around_them_alone(above: Vec<u8>, below: Vec<u8>) {
            let above = [&above[..], b"\n"].concat();
            let (edited, changes) = apply(&[Edit::Block { lines: "ours\n".into() }], Some(&above)).unwrap().unwrap();
            let left = revert(&changes, &[edited, below.clone()].concat()).unwrap().contents.unwrap();
            prop_assert_eq!(left, [above, below].concat());
        }
    }
}
