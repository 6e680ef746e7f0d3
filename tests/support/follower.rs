//! Follows a pane with `get_recent_output`, as an agent would.

use serde_json::{Value, json};

use super::{Client, string};

pub struct Follower<'a> {
    client: &'a Client,
    arguments: Value,
}

/// Everything that was new at one moment, over as many pages as it took.
#[derive(Debug, Default)]
pub struct News {
    pub lines: Vec<String>,
    pub pending: String,
    pub expired: bool,
    pub redrawn: bool,
    pub pages: usize,
}

impl<'a> Follower<'a> {
    /// A follower that has not read yet.
    pub fn new(client: &'a Client, pane: &str) -> Self {
        Self { client, arguments: json!({"session_id": pane}) }
    }

    /// A follower that has read what is there now.
    pub fn caught_up(client: &'a Client, pane: &str) -> Self {
        let mut follower = Self::new(client, pane);
        follower.read();
        follower
    }

    pub fn max_bytes(mut self, budget: usize) -> Self {
        self.arguments["max_bytes"] = json!(budget);
        self
    }

    pub fn cursor(&self) -> &str {
        string(&self.arguments, "cursor")
    }

    #[track_caller]
    pub fn read(&mut self) -> News {
        let mut news = News::default();
        loop {
            let page = self.client.call("get_recent_output", self.arguments.clone());
            let cursor = string(&page, "cursor");
            let url_safe = |byte: u8| byte.is_ascii_alphanumeric() || b"-._~".contains(&byte);
            assert!(cursor.len() <= 80 && cursor.bytes().all(url_safe), "{cursor:?} is hard to copy");
            let count = page["line_count"].as_u64().expect("line_count") as usize;
            let text = string(&page, "text");
            let lines: Vec<_> = if count == 0 && text.is_empty() { Vec::new() } else { text.split('\n').collect() };
            assert_eq!(lines.len(), count, "line_count of {page}");

            news.lines.extend(lines.into_iter().map(str::to_owned));
            news.pending = string(&page, "pending").to_owned();
            news.expired |= page["cursor_expired"] == true;
            news.redrawn |= page["redrawn"] == true;
            news.pages += 1;
            self.arguments["cursor"] = json!(cursor);
            if page["has_more"] != true {
                return news;
            }
            assert!(count > 0 && news.pages < 10_000, "the cursor has stalled: {page}");
        }
    }

    /// Reads, and asserts that exactly the lines of `expected` came and no flag was raised.
    #[track_caller]
    pub fn expect(&mut self, expected: &str) -> News {
        let news = self.read();
        assert_eq!(news.lines, expected.lines().collect::<Vec<_>>(), "expired: {}", news.expired);
        assert!(!news.expired, "cursor_expired was raised though nothing was lost");
        assert!(!news.redrawn, "redrawn was raised though nothing was rewritten");
        news
    }
}
