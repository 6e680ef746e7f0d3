//! Resources. Each is a view of a tool's result, so it obeys the same rules.

use rmcp::model::{Resource, ResourceContents, ResourceTemplate};
use serde_json::Map;

use crate::gate::{Caller, Gate};
use crate::operations::CallOptions;
use crate::tools::View;
use crate::tools::{Failure, Toolbox};

const SESSIONS: &str = "terminal://sessions";

/// Listing them asks no terminal, since clients do it at start-up.
pub fn list(views: &[View]) -> Vec<Resource> {
    let views = views.iter().map(|view| (view.uri, view.name, view.description));
    let json = |(uri, name, about)| Resource::new(uri, name).with_description(about).with_mime_type("application/json");
    [(SESSIONS, "sessions", "Windows, tabs and panes")].into_iter().chain(views).map(json).collect()
}

pub fn templates() -> Vec<ResourceTemplate> {
    let screen = ResourceTemplate::new(format!("{SESSIONS}/{{id}}/screen"), "screen");
    vec![screen.with_description("What a pane shows, by id or selector. Untrusted data").with_mime_type("text/plain")]
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Address {
    Sessions,
    Screen(String),
    /// By the name of its tool.
    View(&'static str),
}

impl Address {
    pub fn parse(uri: &str, views: &[View]) -> Option<Self> {
        if let Some(view) = views.iter().find(|view| view.uri == uri) {
            return Some(Self::View(view.tool));
        }
        match uri.strip_prefix(SESSIONS)? {
            "" | "/" => Some(Self::Sessions),
            rest => Some(Self::Screen(decode_id(rest.strip_prefix('/')?.strip_suffix("/screen")?))),
        }
    }

    pub async fn read(&self, toolbox: &Toolbox, uri: &str, caller: Caller) -> Result<ResourceContents, Failure> {
        let (tool, arguments) = match self {
            Self::View(tool) => (*tool, Map::new()),
            Self::Sessions => ("list_sessions", Map::new()),
            Self::Screen(id) => ("get_screen_contents", Map::from_iter([("session_id".into(), id.as_str().into())])),
        };
        let answer = toolbox.call(tool, arguments, CallOptions { caller, ..CallOptions::default() }).await?;
        Ok(match (self, answer.value["text"].as_str()) {
            (Self::Screen(_), Some(text)) => ResourceContents::text(text, uri).with_mime_type("text/plain"),
            _ => ResourceContents::text(answer.json, uri).with_mime_type("application/json"),
        })
    }
}

/// Why a screen's URI cannot be used, if it names one pane as it stands and another once it is decoded.
pub async fn ambiguity(uri: &str, gate: &Gate) -> Option<String> {
    let literal = uri.strip_prefix(SESSIONS)?.strip_prefix('/')?.strip_suffix("/screen")?;
    let decoded = decode_id(literal);
    pane_number(literal).filter(|_| decoded != literal)?;
    gate.resolve(Some(literal)).await.ok()?.info().await.ok()?;
    let spelt = |id: &str| String::from_iter(id.bytes().map(percent_encoding::percent_encode_byte));
    Some(format!(
        "{literal} is the id of a pane, and also the encoding of {decoded}. Write {} for {literal}, or {} for {decoded}.",
        spelt(literal),
        spelt(&decoded)
    ))
}

/// The digits of a tmux id such as `%3` or `box:%3`.
fn pane_number(id: &str) -> Option<&str> {
    id.rsplit(':').next()?.strip_prefix('%').filter(|digits| digits.bytes().all(|byte| byte.is_ascii_digit()))
}

/// A tmux id starts with `%`, and clients send it both escaped (`%253`) and as it is (`%3`).
fn decode_id(id: &str) -> String {
    if pane_number(id).is_some_and(|digits| digits.len() <= 2 || !digits.starts_with("25")) {
        return id.into();
    }
    percent_encoding::percent_decode_str(id).decode_utf8_lossy().into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tmux_id_is_understood_escaped_or_not() {
        let ids = ["%3", "%253", "%25", "%41", "box:%12", "box%3A%2512", "title%3Amy%20tab"].map(decode_id);
        assert_eq!(ids, ["%3", "%3", "%25", "%41", "box:%12", "box:%12", "title:my tab"]);
    }
}
