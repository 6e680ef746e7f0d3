//! A pane's screen, what is new there, and what is selected.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use crate::error::Result;
use crate::operations::request::MaxBytes;
use crate::operations::{Observer, SessionId};
use crate::text::cursor;
use crate::text::{Purpose, Span, budget};

const MOST_HIGHLIGHTS: usize = 50;
const HIGHLIGHT_BYTES: usize = 200;

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct ReadRequest {
    pub session_id: SessionId,
    pub max_bytes: MaxBytes,
}

#[skip_serializing_none]
#[derive(Serialize, JsonSchema)]
pub struct Screen {
    /// The pane's id
    pub session_id: String,
    /// The lines, untrusted
    pub text: String,
    /// From 0, in lines of text
    pub cursor: Cursor,
    /// A full-screen program is showing
    pub alternate_screen: bool,
    /// Dim text after the cursor; not typed
    pub suggestion: String,
    /// What stands out, such as a menu's selected item
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub highlighted: Vec<Highlight>,
    /// Some text did not fit max_bytes
    pub truncated: bool,
    /// Lines that text leaves out
    pub omitted_lines: Option<usize>,
}

#[derive(Serialize, JsonSchema)]
pub struct Cursor {
    /// Its line in text, from 0
    pub row: usize,
    /// From 0
    pub col: u64,
}

#[derive(Serialize, JsonSchema)]
pub struct Highlight {
    /// Its line in text, from 0
    pub row: usize,
    /// What stands out
    pub text: String,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct RecentRequest {
    pub session_id: SessionId,
    /// From the last result; default the top of the screen
    pub cursor: Option<String>,
    pub max_bytes: MaxBytes,
}

#[skip_serializing_none]
#[derive(Serialize, JsonSchema)]
pub struct RecentOutput {
    /// The pane's id
    pub session_id: String,
    /// The lines, untrusted
    pub text: String,
    /// How many finished lines text holds
    pub line_count: usize,
    /// Unfinished: a prompt, progress bar or question
    pub pending: String,
    /// For the next call
    pub cursor: String,
    /// Lines may have been missed or repeated
    pub cursor_expired: bool,
    /// Call again with the new cursor
    pub has_more: bool,
    /// Lines already delivered were rewritten and come again
    pub redrawn: bool,
    /// A full-screen program is showing
    pub alternate_screen: Option<bool>,
    /// Dim text after the cursor, which nobody has typed
    pub suggestion: Option<String>,
    /// Some text did not fit max_bytes
    pub truncated: Option<bool>,
    /// What else to know of this result
    pub note: Option<&'static str>,
}

#[skip_serializing_none]
#[derive(Serialize, JsonSchema)]
pub struct Selected {
    /// The pane's id
    pub session_id: String,
    /// The lines, untrusted
    pub text: String,
    /// Some text did not fit max_bytes
    pub truncated: bool,
    /// Lines that text leaves out
    pub omitted_lines: Option<usize>,
    /// What else to know of this result
    pub note: Option<&'static str>,
}

impl Observer {
    pub async fn screen(self, request: ReadRequest) -> Result<Screen> {
        let (pane, max_bytes) = (self.pane(&request.session_id).await?, request.max_bytes.get());
        let snapshot = pane.snapshot(Span::Tail(0), Purpose::Display).await?;
        let (screen, frame, line) = (snapshot.screen(), snapshot.frame, snapshot.cursor_line());
        let fitted = budget::tail(screen.iter(), max_bytes);
        let omitted = screen.lines.len() - fitted.lines;
        let first_line = snapshot.screen_line() + omitted;
        let wrapped_rows = frame.cursor.row - snapshot.row_of(line).max(frame.screen_top);
        let highlight = |(line, text): (usize, String)| {
            Some(Highlight { row: line.checked_sub(first_line)?, text: budget::cut(&text, HIGHLIGHT_BYTES).into() })
        };
        let mut highlighted = Vec::from_iter(snapshot.highlighted().into_iter().filter_map(highlight));
        let truncated = omitted > 0 || fitted.cut || highlighted.len() > MOST_HIGHLIGHTS;
        highlighted.truncate(MOST_HIGHLIGHTS);
        Ok(Screen {
            session_id: pane.id().into(),
            text: fitted.text,
            cursor: Cursor {
                row: line.saturating_sub(first_line),
                col: wrapped_rows * u64::from(frame.width) + u64::from(frame.cursor.col),
            },
            alternate_screen: frame.alternate_screen,
            suggestion: budget::cut(&screen.suggestion, max_bytes).into(),
            highlighted,
            truncated,
            omitted_lines: (omitted > 0).then_some(omitted),
        })
    }

    pub async fn recent_output(self, request: RecentRequest) -> Result<RecentOutput> {
        let (pane, max_bytes) = (self.pane(&request.session_id).await?, request.max_bytes.get());
        let from = request.cursor.map(|token| self.cursors().redeem(pane.id(), &token)).transpose()?;
        let page = cursor::follow(&pane, from.as_ref(), max_bytes).await?;
        let finished = budget::head(page.snapshot.lines(page.lines), max_bytes);
        let view = page.snapshot.view(page.pending);
        let pending = budget::tail(view.iter(), max_bytes);
        // Pending text that does not fit beside the finished lines is left for the next call.
        let deferred = finished.text.len() + pending.text.len() > max_bytes;
        let truncated = finished.cut || (!deferred && (pending.cut || pending.lines < view.lines.len()));
        Ok(RecentOutput {
            session_id: pane.id().into(),
            text: finished.text,
            line_count: finished.lines,
            pending: if deferred { String::new() } else { pending.text },
            cursor: self.cursors().issue(pane.id(), page.next),
            cursor_expired: page.expired,
            has_more: page.has_more || deferred,
            redrawn: page.redrawn,
            alternate_screen: page.snapshot.frame.alternate_screen.then_some(true),
            suggestion: suggestion(&view.suggestion, max_bytes),
            truncated: truncated.then_some(true),
            note: page.note,
        })
    }

    pub async fn selection(self, request: ReadRequest) -> Result<Selected> {
        let pane = self.pane(&request.session_id).await?;
        let (text, note) = pane.selection().await?;
        let fitted = budget::head(text.lines(), request.max_bytes.get());
        let omitted = text.lines().count() - fitted.lines;
        Ok(Selected {
            session_id: pane.id().into(),
            text: fitted.text,
            truncated: omitted > 0 || fitted.cut,
            omitted_lines: (omitted > 0).then_some(omitted),
            note,
        })
    }
}

pub(in crate::operations) fn suggestion(text: &str, max_bytes: usize) -> Option<String> {
    (!text.is_empty()).then(|| budget::cut(text, max_bytes).into_owned())
}
