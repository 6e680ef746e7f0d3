//! A pane's text: the screen, the history, what is new, and what is selected.

use serde_json::{Value, json};

use super::{MAX_BYTES, NOTE, PANE, SESSION_ID, TEXT, TRUNCATED, untrusted, with};
use crate::cursor::{self, Cursors, Position};
use crate::error::Result;
use crate::gate::Handle;
use crate::text::{MAX_ROWS, Purpose, Snapshot, Span, budget};
use crate::toolbox::schema::Type::{Boolean, Integer, Object, Text};
use crate::toolbox::schema::{Field, key, nullable, optional};
use crate::toolbox::{Access, Call, Tool};

pub const MOST_LINES: usize = 5000;
/// Lines read above a page, by which its top is recognised later.
const BOOKMARK_LINES: usize = 8;

const SUGGESTION: Field = optional("suggestion", Text, "Dim text after the cursor; not typed");
const ALTERNATE_SCREEN: Field = key("alternate_screen", Boolean);
const OMITTED_LINES: Field = key("omitted_lines", Integer);

const SCREEN: (&[Field], &[Field]) = (
    &[SESSION_ID, MAX_BYTES],
    &[
        PANE,
        TEXT,
        optional("cursor", Object(&[key("row", Integer), key("col", Integer)]), "From 0, in lines of text"),
        ALTERNATE_SCREEN,
        SUGGESTION,
        TRUNCATED,
        OMITTED_LINES,
    ],
);
const SCROLLBACK: (&[Field], &[Field]) = (
    &[
        SESSION_ID,
        optional("n_lines", Integer, "Default 200, at most 5000"),
        optional("before", Text, "An earlier result's `earlier`, for the page above it"),
        MAX_BYTES,
    ],
    &[PANE, TEXT, TRUNCATED, nullable("earlier", "Pass as `before`; null at the top"), SUGGESTION, NOTE],
);
const RECENT: (&[Field], &[Field]) = (
    &[
        SESSION_ID,
        optional("cursor", Text, "From the last result; without it, starts at the top of the screen"),
        MAX_BYTES,
    ],
    &[
        PANE,
        TEXT,
        key("line_count", Integer),
        optional("pending", Text, "Unfinished: a prompt, progress bar or question"),
        key("cursor", Text),
        optional("cursor_expired", Boolean, "Lines may have been missed or repeated"),
        optional("has_more", Boolean, "Call again with the new cursor"),
        optional("redrawn", Boolean, "Lines already delivered were rewritten and come again"),
        ALTERNATE_SCREEN,
        SUGGESTION,
        TRUNCATED,
    ],
);
const SELECTION: (&[Field], &[Field]) = (&[SESSION_ID, MAX_BYTES], &[PANE, TEXT, TRUNCATED, OMITTED_LINES, NOTE]);

pub fn tools() -> Vec<Tool> {
    let screen = "Read what a pane shows now. Use it for prompts, editors and other full-screen programs.";
    let scrollback = "Read a pane's last lines, history included. Use it for output that has scrolled away.";
    let recent = "Read the lines a pane has finished since a cursor, each exactly once. Use it to follow a log.";
    let selection = "Read the text selected in a pane. Use it when the person refers to what they highlighted.";
    vec![
        Tool::new("get_screen_contents", Access::Read, untrusted(screen), SCREEN, get_screen_contents)
            .with_snapshot_text(),
        Tool::new("get_scrollback", Access::Read, untrusted(scrollback), SCROLLBACK, get_scrollback)
            .with_snapshot_text(),
        Tool::new("get_recent_output", Access::Read, untrusted(recent), RECENT, get_recent_output).with_snapshot_text(),
        Tool::new("get_selection", Access::Read, untrusted(selection), SELECTION, get_selection),
    ]
}

async fn get_screen_contents(call: Call) -> Result<Value> {
    let max_bytes = call.args.max_bytes()?;
    let pane = call.pane().await?;
    let snapshot = pane.snapshot(Span::Tail(0), Purpose::Display).await?;
    let (screen, frame, line) = (snapshot.screen(), snapshot.frame, snapshot.cursor_line());
    let fitted = budget::tail(screen.iter(), max_bytes);
    let omitted = screen.lines.len() - fitted.lines;
    let wrapped_rows = frame.cursor.row - snapshot.row_of(line).max(frame.screen_top);
    let result = json!({
        "session_id": pane.id(),
        "text": fitted.text,
        "cursor": {
            "row": (line - snapshot.screen_line()).saturating_sub(omitted),
            "col": wrapped_rows * u64::from(frame.width) + u64::from(frame.cursor.col),
        },
        "alternate_screen": frame.alternate_screen,
        "suggestion": budget::cut(&screen.suggestion, max_bytes),
        "truncated": omitted > 0 || fitted.cut,
    });
    Ok(with(result, "omitted_lines", (omitted > 0).then_some(omitted)))
}

/// A snapshot with the last `lines` lines of a pane, or as many of them as fill `max_bytes`.
pub async fn last_lines(pane: &Handle<'_>, lines: usize, max_bytes: usize) -> Result<Snapshot> {
    let mut rows = first_guess(lines, max_bytes);
    loop {
        let snapshot = pane.snapshot(Span::Tail(rows), Purpose::Display).await?;
        match more_rows(&snapshot, snapshot.len_without_blank_tail(), lines, max_bytes, rows) {
            Some(more) => rows = more,
            None => return Ok(snapshot),
        }
    }
}

fn first_guess(lines: usize, max_bytes: usize) -> u64 {
    lines.min(max_bytes / 16 + BOOKMARK_LINES) as u64
}

/// How many rows to read next, if the lines before `end` are not enough. Wrapped lines take several rows each.
fn more_rows(snapshot: &Snapshot, end: usize, lines: usize, max_bytes: usize, rows: u64) -> Option<u64> {
    let bytes = || snapshot.lines(BOOKMARK_LINES.min(end)..end).map(|line| line.len() + 1).sum::<usize>();
    let enough = snapshot.reaches_top || end >= lines || bytes() > max_bytes.saturating_add(1);
    (!enough && rows < MAX_ROWS).then(|| (rows * 3 + 64).min(MAX_ROWS))
}

async fn get_scrollback(call: Call) -> Result<Value> {
    let (count, max_bytes) = (call.args.clamped("n_lines", 200, 0..=MOST_LINES)?, call.args.max_bytes()?);
    let pane = call.pane().await?;
    let before = call.args.word("before")?.map(|token| call.cursors().redeem(pane.id(), &token)).transpose()?;
    let wanted = count + BOOKMARK_LINES;
    let (snapshot, end, note) = match before {
        None => {
            let snapshot = last_lines(&pane, wanted, max_bytes).await?;
            let end = snapshot.len_without_blank_tail();
            (snapshot, end, None)
        }
        Some(position) => {
            let mut rows = first_guess(wanted, max_bytes);
            loop {
                let Some((snapshot, end, doubtful)) = cursor::lines_before(&pane, &position, rows).await? else {
                    let note =
                        "That place has left the history, or cannot be found in it. Call again without `before`.";
                    return Ok(
                        json!({"session_id": pane.id(), "text": "", "truncated": true, "earlier": null, "note": note}),
                    );
                };
                let note =
                    doubtful.then_some("The history repeats itself, so this page may overlap the last or skip lines.");
                match more_rows(&snapshot, end, wanted, max_bytes, rows) {
                    Some(more) => rows = more,
                    None => break (snapshot, end, note),
                }
            }
        }
    };
    let first = end.saturating_sub(count);
    let view = snapshot.view(first..end);
    let fitted = budget::tail(view.iter(), max_bytes);
    let top = first + view.lines.len() - fitted.lines;
    let has_earlier = top > 0 || !snapshot.reaches_top;
    let result = json!({
        "session_id": pane.id(),
        "text": null,
        "truncated": top > first || fitted.cut || (has_earlier && end < count),
        "earlier": has_earlier.then(|| Cursors::bookmark(pane.id(), &Position::before(&snapshot, top))),
    });
    let result = with(result, "text", Some(fitted.text));
    Ok(with(with(result, "suggestion", suggestion(&view.suggestion, max_bytes)), "note", note))
}

fn suggestion(text: &str, max_bytes: usize) -> Option<String> {
    (!text.is_empty()).then(|| budget::cut(text, max_bytes).into_owned())
}

async fn get_recent_output(call: Call) -> Result<Value> {
    let max_bytes = call.args.max_bytes()?;
    let pane = call.pane().await?;
    let from = call.args.word("cursor")?.map(|token| call.cursors().redeem(pane.id(), &token)).transpose()?;
    let page = cursor::follow(&pane, from.as_ref(), max_bytes).await?;
    let finished = budget::head(page.snapshot.lines(page.lines), max_bytes);
    let view = page.snapshot.view(page.pending);
    let pending = budget::tail(view.iter(), max_bytes);
    // Pending text that does not fit beside the finished lines is left for the next call.
    let deferred = finished.text.len() + pending.text.len() > max_bytes;
    let truncated = finished.cut || (!deferred && (pending.cut || pending.lines < view.lines.len()));
    let result = json!({
        "session_id": pane.id(),
        "text": finished.text,
        "line_count": finished.lines,
        "pending": if deferred { "" } else { &pending.text },
        "cursor": call.cursors().issue(pane.id(), page.next),
        "cursor_expired": page.expired,
        "has_more": page.has_more || deferred,
        "redrawn": page.redrawn,
    });
    let result = with(result, "alternate_screen", page.snapshot.frame.alternate_screen.then_some(true));
    Ok(with(
        with(result, "suggestion", suggestion(&view.suggestion, max_bytes)),
        "truncated",
        truncated.then_some(true),
    ))
}

async fn get_selection(call: Call) -> Result<Value> {
    let max_bytes = call.args.max_bytes()?;
    let pane = call.pane().await?;
    let (text, note) = pane.selection().await?;
    let fitted = budget::head(text.lines(), max_bytes);
    let omitted = text.lines().count() - fitted.lines;
    let result = json!({"session_id": pane.id(), "text": fitted.text, "truncated": omitted > 0 || fitted.cut});
    Ok(with(with(result, "omitted_lines", (omitted > 0).then_some(omitted)), "note", note))
}
