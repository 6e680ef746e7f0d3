//! One change to a file's contents, and how to take it back. There is no I/O here.
//!
//! A file that is still as we left it gets its old bytes back. In one that has changed since, as a client's
//! settings do at every run, only our key, list items or marked lines are taken out.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::settings::{Format, Operation, Settings};
use super::{block, files};

/// What a file should hold.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
pub enum Edit {
    /// A key has this value.
    Set { format: Format, key: Vec<String>, value: Value },
    /// A list has these items, among any others.
    Include { format: Format, key: Vec<String>, items: Vec<String> },
    /// Our marked lines are these.
    Block { lines: String },
}

/// An edit that was made. It is stored in the journal.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Change {
    /// An `Include` has only the items that were missing.
    edit: Edit,
    /// The value or the lines that it replaced.
    previous: Option<Value>,
    /// The command of the server's entry that the key is part of. Its arguments are restored only along with it.
    command: Option<Value>,
    /// How many of the key's names, counted from its end, did not exist.
    new_names: usize,
    created_file: bool,
    /// The fingerprint of the file just afterwards.
    result: String,
    reverse: Splice,
}

/// Puts `old` in place of all but the first `head` and the last `tail` bytes.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct Splice {
    head: usize,
    tail: usize,
    /// In Base64, since it need not be UTF-8.
    old: String,
}

/// What is left of a file when a change has been taken back.
pub struct Reverted {
    /// `None` for a file that we created, and that holds nothing else.
    pub contents: Option<Vec<u8>>,
    /// A key that stays, because the person has given it another value.
    pub kept: Option<String>,
}

impl Edit {
    /// The new contents, or `None` if the file is as wanted already.
    pub fn apply(&self, contents: Option<&[u8]>) -> Result<Option<(Vec<u8>, Change)>, String> {
        let before = contents.unwrap_or_default();
        let (mut edit, mut previous, mut command, mut new_names) = (self.clone(), None, None, 0);
        let after = match &mut edit {
            Self::Set { format, key, value } => {
                let mut settings = Settings::parse(*format, before)?;
                if settings.get(key) == Some(value) {
                    return Ok(None);
                }
                (previous, new_names) = (settings.get(key).cloned(), missing_names(&settings, key));
                settings.change(key, Operation::Set(value))?;
                command = command_beside(&settings, key).cloned();
                settings.into_bytes()
            }
            Self::Include { format, key, items } => {
                let mut settings = Settings::parse(*format, before)?;
                items.retain(|item| !settings.lists(key, item));
                if items.is_empty() {
                    return Ok(None);
                }
                new_names = missing_names(&settings, key);
                if new_names > 0 {
                    settings.change(key, Operation::Set(&json!([])))?;
                }
                items.iter().try_for_each(|item| settings.change(key, Operation::Push(item)))?;
                settings.into_bytes()
            }
            Self::Block { lines } => {
                let old = block::get(before)?;
                if old.as_ref() == Some(lines) {
                    return Ok(None);
                }
                previous = old.map(Value::String);
                block::set(before, lines)?
            }
        };
        let created_file = contents.is_none();
        let (result, reverse) = (files::fingerprint(&after), Splice::between(&after, before));
        Ok(Some((after, Change { edit, previous, command, new_names, created_file, result, reverse })))
    }
}

fn missing_names(settings: &Settings, key: &[String]) -> usize {
    (1..=key.len()).filter(|length| settings.get(&key[..*length]).is_none()).count()
}

impl Change {
    pub fn revert(&self, contents: &[u8]) -> Result<Reverted, String> {
        let exact = (files::fingerprint(contents) == self.result).then(|| self.reverse.apply(contents)).flatten();
        let (left, kept) = match exact {
            Some(original) => (original, None),
            None => self.take_out_of(contents)?,
        };
        let is_empty = left.iter().all(|byte| b"{}".contains(byte) || byte.is_ascii_whitespace());
        Ok(Reverted { contents: (!(self.created_file && is_empty)).then_some(left), kept })
    }

    /// What taking it back does, for the plan.
    pub fn describe_revert(&self) -> String {
        match (&self.edit, &self.previous) {
            (Edit::Set { key, .. }, Some(previous)) => format!("restore {} to {previous}", key.join(".")),
            (Edit::Set { key, .. }, None) => format!("remove {}", key.join(".")),
            (Edit::Include { key, items, .. }, _) => format!("remove {} from {}", items.join(", "), key.join(".")),
            (Edit::Block { .. }, Some(_)) => "restore the earlier marked lines".into(),
            (Edit::Block { .. }, None) => "remove the marked lines".into(),
        }
    }

    fn take_out_of(&self, contents: &[u8]) -> Result<(Vec<u8>, Option<String>), String> {
        let (mut settings, key) = match &self.edit {
            Edit::Set { format, key, .. } | Edit::Include { format, key, .. } => {
                (Settings::parse(*format, contents)?, key)
            }
            Edit::Block { .. } => {
                return match self.previous.as_ref().and_then(Value::as_str) {
                    Some(lines) if block::get(contents)?.is_some() => Ok((block::set(contents, lines)?, None)),
                    _ => Ok((block::remove(contents)?, None)),
                };
            }
        };
        match (&self.edit, settings.get(key)) {
            (Edit::Set { value, .. }, Some(now)) if self.is_still_ours(command_beside(&settings, key), now, value) => {
                settings.change(key, self.previous.as_ref().map_or(Operation::Remove, Operation::Set))?;
            }
            (Edit::Set { .. }, Some(now)) if Some(now) != self.previous.as_ref() => {
                return Ok((contents.into(), Some(key.join("."))));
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
            if settings.get(created).is_some_and(|value| *value == json!({}) || *value == json!([])) {
                settings.change(created, Operation::Remove)?;
            }
        }
        Ok((settings.into_bytes(), None))
    }

    /// A server's entry is ours for as long as it runs our command, whatever else has been put in it.
    fn is_still_ours(&self, command_now: Option<&Value>, now: &Value, written: &Value) -> bool {
        match (&self.command, written.get("command")) {
            (Some(command), _) => command_now == Some(command),
            (None, Some(command)) => now.get("command") == Some(command),
            (None, None) => now == written,
        }
    }
}

fn command_beside<'a>(settings: &'a Settings, key: &[String]) -> Option<&'a Value> {
    settings.get(key.split_last()?.1)?.get("command").filter(|command| command.is_string())
}

impl Splice {
    fn between(new: &[u8], old: &[u8]) -> Self {
        let head = new.iter().zip(old).take_while(|(a, b)| a == b).count();
        let tail = new[head..].iter().rev().zip(old[head..].iter().rev()).take_while(|(a, b)| a == b).count();
        Self { head, tail, old: BASE64_STANDARD.encode(&old[head..old.len() - tail]) }
    }

    fn apply(&self, new: &[u8]) -> Option<Vec<u8>> {
        let (head, tail) = (new.get(..self.head)?, new.get(new.len().checked_sub(self.tail)?..)?);
        Some([head, &BASE64_STANDARD.decode(&self.old).ok()?, tail].concat())
    }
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
            _ => Edit::Include { format, key: names("a.list"), items: vec![format!("new {text}"), "x".into()] },
        }
    }

    proptest! {
        #![proptest_config(crate::seeded(300))]

        #[test]
        fn an_edit_is_made_once_and_taken_back((format, original) in files(), kind in 0..3u8, text in "\\PC{0,12}") {
            let edit = edit_of(format, kind, text);
            let (edited, change) = edit.apply(Some(original.as_bytes())).unwrap().unwrap();
            prop_assert!(edit.apply(Some(&edited)).unwrap().is_none());
            prop_assert_eq!(change.revert(&edited).unwrap().contents.unwrap(), original.as_bytes());

            let theirs = Edit::Set { format, key: names("theirs"), value: true.into() };
            let changed_since = theirs.apply(Some(&edited)).unwrap().unwrap().0;
            let left = change.revert(&changed_since).unwrap().contents.unwrap();
            let expected = theirs.apply(Some(original.as_bytes())).unwrap().unwrap().0;
            let value = |contents: &[u8]| Settings::parse(format, contents).unwrap().get(&[]).cloned();
            prop_assert_eq!(value(&left), value(&expected));
            prop_assert_eq!(String::from_utf8(left).unwrap().contains(" mine"), original.contains(" mine"));
        }

        #[test]
        fn marked_lines_leave_any_bytes_around_them_alone(above: Vec<u8>, below: Vec<u8>) {
            let above = [&above[..], b"\n"].concat();
            let (edited, change) = Edit::Block { lines: "ours\n".into() }.apply(Some(&above)).unwrap().unwrap();
            let left = change.revert(&[edited, below.clone()].concat()).unwrap().contents.unwrap();
            prop_assert_eq!(left, [above, below].concat());
        }
    }

    #[test]
    fn a_key_that_is_there_twice_is_refused() {
        let edit = Edit::Set { format: Format::Json, key: names("a.b"), value: 1.into() };
        assert!(edit.apply(Some(br#"{"a": {}, "a": {}}"#)).unwrap_err().contains("twice"));
    }
}
