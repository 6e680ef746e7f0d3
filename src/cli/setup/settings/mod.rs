//! A client's settings file, in JSON or TOML. An edit keeps the comments, order and layout of all the rest.

mod json;
mod toml;

use serde::{Deserialize, Serialize};
use serde_json::Value;

const BYTE_ORDER_MARK: &str = "\u{feff}";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Format {
    Json,
    Toml,
}

/// What to do to one key.
#[derive(Clone, Copy)]
pub enum Operation<'a> {
    Set(&'a Value),
    Remove,
    /// Adds to the end of a list, which must exist.
    Push(&'a str),
    /// Takes out of a list.
    Pull(&'a str),
}

pub struct Settings {
    format: Format,
    /// With no byte order mark, and with `\n` for `\r\n` if the file uses only that.
    text: String,
    has_byte_order_mark: bool,
    has_crlf: bool,
    value: Value,
}

impl Settings {
    /// An empty file has no settings, and is no error.
    pub fn parse(format: Format, contents: &[u8]) -> Result<Self, String> {
        let whole = str::from_utf8(contents).map_err(|_| "it is not UTF-8")?;
        let text = whole.strip_prefix(BYTE_ORDER_MARK).unwrap_or(whole);
        let has_byte_order_mark = text.len() < whole.len();
        let has_crlf = text.contains('\n') && text.matches('\n').count() == text.matches("\r\n").count();
        let text = if has_crlf { text.replace("\r\n", "\n") } else { text.into() };
        Ok(Self { value: format.read(&text)?, format, text, has_byte_order_mark, has_crlf })
    }

    pub fn get(&self, key: &[String]) -> Option<&Value> {
        key.iter().try_fold(&self.value, |parent, name| parent.get(name))
    }

    /// Creates the tables that lead to `key` as needed.
    pub fn change(&mut self, key: &[String], operation: Operation) -> Result<(), String> {
        let unexpected = || format!("{} is not laid out as the client expects, or is there twice", key.join("."));
        let (name, parents) = key.split_last().ok_or_else(unexpected)?;
        let edited = match self.format {
            Format::Json => json::change(&self.text, parents, name, operation),
            Format::Toml => toml::change(&self.text, parents, name, operation),
        };
        self.text = edited.ok_or_else(unexpected)?;
        self.value = self.format.read(&self.text)?;
        // JSON allows a key twice. The editor finds the first, and clients read the last.
        match operation {
            Operation::Set(value) if self.get(key) != Some(value) => Err(unexpected()),
            Operation::Push(item) if !self.lists(key, item) => Err(unexpected()),
            _ => Ok(()),
        }
    }

    /// Whether `key` is a list that holds `item`.
    pub fn lists(&self, key: &[String], item: &str) -> bool {
        self.get(key).and_then(Value::as_array).is_some_and(|items| items.iter().any(|listed| listed == item))
    }

    pub fn into_bytes(self) -> Vec<u8> {
        let text = if self.has_crlf { self.text.replace('\n', "\r\n") } else { self.text };
        [if self.has_byte_order_mark { BYTE_ORDER_MARK } else { "" }, &text].concat().into_bytes()
    }
}

impl Format {
    fn read(self, text: &str) -> Result<Value, String> {
        match self {
            Self::Json => json::read(text).map_err(|problem| format!("it does not parse as JSON: {problem}")),
            Self::Toml => toml::read(text).map_err(|problem| format!("it does not parse as TOML: {problem}")),
        }
    }
}
