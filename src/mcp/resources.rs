//! Resources. Each is a view of a tool's result, so it obeys the same rules.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::select_all;
use rmcp::model::{Resource, ResourceContents, ResourceTemplate};
use serde_json::Map;
use tokio::time::{sleep, timeout};

use super::View;
use crate::backend::Watch;
use crate::toolbox::Toolbox;
use crate::toolbox::args::Args;

const SESSIONS: &str = "terminal://sessions";
/// At most one update is sent in this time, however fast the pane prints.
const UPDATE_INTERVAL: Duration = Duration::from_millis(200);
/// iTerm2 announces neither a new title nor its own return.
const LOOK_ANYWAY_INTERVAL: Duration = Duration::from_secs(5);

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

    fn call(&self) -> (&'static str, Args) {
        match self {
            Self::View(tool) => (tool, Args::default()),
            Self::Sessions => ("list_sessions", Args::default()),
            Self::Screen(id) => {
                ("get_screen_contents", Args(Map::from_iter([("session_id".into(), id.as_str().into())])))
            }
        }
    }

    pub async fn read(&self, toolbox: &Arc<Toolbox>, uri: &str) -> Result<ResourceContents, String> {
        let (tool, args) = self.call();
        let answer = toolbox.call(tool, args, None).await?;
        Ok(match (self, answer.value["text"].as_str()) {
            (Self::Screen(_), Some(text)) => ResourceContents::text(text, uri).with_mime_type("text/plain"),
            _ => ResourceContents::text(answer.json, uri).with_mime_type("application/json"),
        })
    }
}

/// A tmux id starts with `%`, and clients send it both escaped (`%253`) and as it is (`%3`).
fn decode_id(id: &str) -> String {
    let digits = id.rsplit(':').next().and_then(|last| last.strip_prefix('%'));
    let digits = digits.filter(|digits| digits.bytes().all(|byte| byte.is_ascii_digit()));
    if digits.is_some_and(|digits| digits.len() <= 2 || !digits.starts_with("25")) {
        return id.into();
    }
    percent_encoding::percent_decode_str(id).decode_utf8_lossy().into()
}

pub struct Subscription {
    toolbox: Arc<Toolbox>,
    address: Address,
    watches: Vec<Box<dyn Watch>>,
    /// `None` while it cannot be read.
    content: Option<String>,
    /// `content` is from a look, so the next one can wait for a change.
    is_current: bool,
}

impl Subscription {
    /// Its first change is that it can be read.
    pub async fn unread(toolbox: Arc<Toolbox>, address: Address) -> Self {
        let mut subscription = Self { toolbox, address, watches: Vec::new(), content: None, is_current: false };
        subscription.watch().await;
        subscription
    }

    pub async fn open(toolbox: Arc<Toolbox>, address: Address) -> Result<Self, String> {
        let mut subscription = Self::unread(toolbox, address).await;
        subscription.content = Some(subscription.look().await?);
        subscription.is_current = true;
        Ok(subscription)
    }

    /// Returns when the resource reads differently.
    pub async fn changed(&mut self) {
        loop {
            if std::mem::replace(&mut self.is_current, true) {
                self.pause().await;
            }
            let content = self.look().await.ok();
            if std::mem::replace(&mut self.content, content) != self.content {
                return;
            }
        }
    }

    async fn pause(&mut self) {
        let broken = if self.watches.is_empty() {
            sleep(LOOK_ANYWAY_INTERVAL).await;
            true
        } else {
            let changes = select_all(self.watches.iter_mut().map(|watch| watch.changed()));
            timeout(LOOK_ANYWAY_INTERVAL, changes).await.is_ok_and(|(change, ..)| change.broken)
        };
        sleep(UPDATE_INTERVAL).await;
        if broken {
            self.watch().await;
        }
    }

    async fn watch(&mut self) {
        let gate = &self.toolbox.gate;
        self.watches = match &self.address {
            Address::View(_) => Vec::new(),
            Address::Sessions => gate.watch_layouts().await,
            Address::Screen(id) => Vec::from_iter(async { gate.resolve(Some(id)).await?.watch().await }.await),
        };
    }

    async fn look(&self) -> Result<String, String> {
        let (tool, args) = self.address.call();
        let answer = self.toolbox.peek(tool, args).await?;
        Ok(answer.value["text"].as_str().map_or(answer.json, str::to_owned))
    }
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
