//! A settings file, in JSON or TOML. An edit keeps the comments, order and layout of all the rest.

mod json;
mod toml;

use jsonc_parser::cst::CstRootNode;
use serde::{Deserialize, Serialize};
use serde_json::Value;

const BYTE_ORDER_MARK: &str = "\u{feff}";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Format {
    Json,
    Toml,
}

/// What a client's own parser accepts.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Syntax {
    Json,
    JsonWithComments,
    /// With comments and trailing commas.
    Jsonc,
    Toml,
}

impl Syntax {
    pub fn format(self) -> Format {
        if self == Self::Toml { Format::Toml } else { Format::Json }
    }

    /// The settings in a file. An empty file has none, and is no error.
    pub fn read(self, contents: &[u8]) -> Result<Value, String> {
        let contents = contents.strip_prefix(BYTE_ORDER_MARK.as_bytes()).unwrap_or(contents);
        match self {
            Self::Toml => toml::read(&toml::decode(contents)?),
            _ => json::read(&json::decode(contents), self),
        }
    }
}

/// What to do to one key.
#[derive(Clone, Copy)]
pub enum Operation<'a> {
    Set(&'a Value),
    Remove,
    /// Adds to the end of a list, which must exist.
    Push(&'a Value),
    /// Takes out of a list.
    Pull(&'a Value),
}

/// A file that is being edited.
pub struct Settings {
    /// With no byte order mark, and with `\n` for `\r\n` if the file uses only that.
    document: Document,
    has_byte_order_mark: bool,
    has_crlf: bool,
}

enum Document {
    /// Parsed once for all its edits, since Claude Code's file grows to megabytes.
    Json(CstRootNode),
    Toml {
        text: String,
        value: Value,
    },
}

impl Settings {
    pub fn parse(format: Format, whole: &[u8]) -> Result<Self, String> {
        let contents = whole.strip_prefix(BYTE_ORDER_MARK.as_bytes()).unwrap_or(whole);
        let text = if format == Format::Json { json::decode(contents) } else { toml::decode(contents)? };
        let has_crlf = text.contains("\r\n") && text.matches('\n').count() == text.matches("\r\n").count();
        let text = if has_crlf { text.replace("\r\n", "\n") } else { text };
        let document = match format {
            Format::Json => Document::Json(json::parse(&text)?),
            Format::Toml => Document::Toml { value: toml::read(&text)?, text },
        };
        Ok(Self { document, has_byte_order_mark: contents.len() < whole.len(), has_crlf })
    }

    pub fn get(&self, key: &[String]) -> Option<Value> {
        match &self.document {
            Document::Json(root) => json::find(root, key)?.to_serde_value(),
            Document::Toml { value, .. } => value_at(value, key).cloned(),
        }
    }

    /// As `get`, without copying what may be most of the file.
    pub fn has(&self, key: &[String]) -> bool {
        match &self.document {
            Document::Json(root) => json::find(root, key).is_some(),
            Document::Toml { value, .. } => value_at(value, key).is_some(),
        }
    }

    /// Creates the tables that lead to `key` as needed.
    pub fn change(&mut self, key: &[String], operation: Operation) -> Result<(), String> {
        let unexpected = || format!("{} is not laid out as the client expects", key.join("."));
        let (name, parents) = key.split_last().ok_or_else(unexpected)?;
        match &mut self.document {
            Document::Json(root) => json::change(root, parents, name, operation).ok_or_else(unexpected)?,
            Document::Toml { text, value } => {
                *text = toml::change(text, parents, name, operation).ok_or_else(unexpected)?;
                *value = toml::read(text)?;
            }
        }
        Ok(())
    }

    /// Whether `key` is a list that holds `item`.
    pub fn lists(&self, key: &[String], item: &Value) -> bool {
        self.get(key).as_ref().and_then(Value::as_array).is_some_and(|items| items.contains(item))
    }

    pub fn into_bytes(self) -> Vec<u8> {
        let mark = if self.has_byte_order_mark { BYTE_ORDER_MARK } else { "" };
        let whole = |text: &str| {
            if self.has_crlf { mark.to_owned() + &text.replace('\n', "\r\n") } else { [mark, text].concat() }
        };
        match &self.document {
            Document::Json(root) => json::encode(&whole(&root.to_string())),
            Document::Toml { text, .. } => whole(text).into_bytes(),
        }
    }
}

pub fn value_at<'a>(settings: &'a Value, key: &[String]) -> Option<&'a Value> {
    key.iter().try_fold(settings, |parent, name| parent.get(name))
}

pub fn key_of(names: &[&str]) -> Vec<String> {
    names.iter().map(|name| (*name).into()).collect()
}

pub fn below(key: &[String], name: &str) -> Vec<String> {
    [key, &[name.into()]].concat()
}
