//! Answers requests, and records those that an observer must never make.

use serde_json::json;

use super::app::{App, LAYOUT_CHANGE, NEW_SESSION, PROMPT, Place, SCREEN_UPDATE, TERMINATE_SESSION};
use super::wire::{self, Reply, Request, Status, Strings, WindowedRange};
use super::{Logged, Version, cells};

/// The most requests that the log keeps, so that a long run does not grow without bound.
const LOG_CAPACITY: usize = 10_000;
/// iTerm2 formats each reply on its main thread, so a larger one would freeze it noticeably.
const MOST_ROWS: usize = 500;
const FOCUS_CHANGE: i32 = 9;

impl App {
    pub fn answer(&mut self, connection: u64, request: &Request) -> Reply {
        let mut reply = Reply { id: request.id, ..Reply::default() };
        let Some(kind) = request.kind() else {
            self.violations.push("a request outside the observer's set was sent".into());
            reply.error = Some("Invalid request. Upgrade iTerm2 to a newer version.".into());
            return reply;
        };
        let session = target(request);
        if session == "all" {
            self.violations.push(format!("{kind} was aimed at every session"));
        }
        let status = |outcome: Result<(), i32>| Status { status: outcome.err() };

        reply.get_buffer = request.get_buffer.as_ref().and_then(|request| self.get_buffer(request));
        reply.get_prompt = request.get_prompt.as_ref().map(|request| self.get_prompt(request));
        reply.subscribe = request.notification.as_ref().map(|request| status(self.subscribe(connection, request)));
        reply.set_profile_property =
            request.set_profile_property.as_ref().map(|request| status(self.set_profile_property(request)));
        reply.list_sessions = request.list_sessions.as_ref().map(|_| self.layout());
        reply.get_profile_property =
            request.get_profile_property.as_ref().map(|request| self.get_profile_property(request));
        reply.get_property = request.get_property.as_ref().map(|request| self.get_property(request));
        reply.variable = request.variable.as_ref().map(|request| self.variable_request(request));
        reply.focus = request.focus.as_ref().map(|_| self.focus());
        reply.list_profiles = request.list_profiles.as_ref().map(|request| self.list_profiles(request));
        reply.selection = request.selection.as_ref().map(|request| self.selection(request));
        reply.list_prompts = request.list_prompts.as_ref().map(|request| self.list_prompts(request));

        if self.log.len() == LOG_CAPACITY {
            self.log.pop_front();
        }
        let rows = reply.get_buffer.as_ref().map_or(0, |buffer| buffer.rows.len());
        if rows > MOST_ROWS {
            self.violations.push(format!("{rows} rows were read in one request"));
        }
        self.log.push_back(Logged { kind, session: session.to_owned(), rows });
        self.requests += 1;
        reply
    }

    /// `None` leaves a reply that holds the id and nothing else.
    fn get_buffer(&self, request: &wire::GetBuffer) -> Option<wire::Buffer> {
        let Some(session) = self.session(request.session()) else {
            return Some(wire::Buffer { status: Some(1), ..Default::default() });
        };
        let (screen, lines) = (&session.screen, request.lines.as_ref().filter(|_| !session.is_browser)?);
        let from = |row| WindowedRange::between((row, 0), (screen.end(), 0));
        let range = match (&lines.windowed, lines.screen_only, lines.trailing) {
            (Some(windowed), _, _) => windowed.clone(),
            (None, Some(_), None) => from(screen.top()),
            (None, None, Some(count)) => from((screen.end() - i64::from(count.max(0))).max(screen.overflow)),
            _ => return None,
        };
        let corners = range.range.clone().unwrap_or_default();
        let (start, end) = (corners.start.unwrap_or_default(), corners.end.unwrap_or_default());
        let (start_x, end_x) = (usize::try_from(start.x()).ok()?, end.x().max(0) as usize);
        // Both ends are raised to the oldest row in silence, and their distance from it is cut to 32 bits.
        let clamp = |row: i64| screen.overflow + i64::from((row.max(screen.overflow) - screen.overflow) as i32);
        let (first, last) = (clamp(start.y()), clamp(end.y()));
        let rows = (first.max(screen.overflow)..(last + i64::from(end_x > 0)).min(screen.end())).map(|row| {
            let columns = if row == first { start_x } else { 0 }..if row == last { end_x } else { screen.columns() };
            cells::encode(screen.row(row), columns, self.version > Version::V3_4)
        });
        // The range is the one asked for, not the one returned.
        Some(wire::Buffer {
            status: None,
            rows: rows.collect(),
            cursor: Some(screen.cursor().into()),
            range: Some(range),
        })
    }

    fn get_property(&self, request: &wire::GetProperty) -> Strings {
        let Some(session) = self.session(request.session()) else {
            return Strings { status: Some(2), values: Vec::new() };
        };
        let (screen, (width, height)) = (&session.screen, session.size());
        let value = match request.name() {
            "number_of_lines" => {
                let history = screen.top() - screen.overflow;
                json!({"overflow": screen.overflow, "history": history, "grid": height, "first_visible": screen.top()})
            }
            // Each is one less than the truth.
            "grid_size" => json!({"width": width.saturating_sub(1), "height": height.saturating_sub(1)}),
            "buried" => json!(u8::from(session.place == Place::Buried)),
            _ => return Strings { status: Some(1), values: Vec::new() },
        };
        Strings { status: None, values: vec![value.to_string()] }
    }

    fn selection(&mut self, request: &wire::SelectionRequest) -> wire::SelectionReply {
        if request.set.is_some() {
            self.violations.push("the selection was changed".into());
        }
        let Some(session) = request.get.as_ref().and_then(|get| self.session(get.text())) else {
            return wire::SelectionReply { status: Some(3), get: None };
        };
        let raise = |(row, column): wire::Position| (row.max(session.screen.overflow), column);
        let pieces = session.selection.iter().map(|(start, end)| wire::Piece {
            range: Some(WindowedRange::between(raise(*start), raise(*end))),
            mode: Some(0),
            connected: Some(false),
        });
        let body = wire::SelectionBody { selection: Some(wire::Selection { pieces: pieces.collect() }) };
        wire::SelectionReply { status: Some(0), get: (!session.selection.is_empty()).then_some(body) }
    }

    fn get_prompt(&self, request: &wire::GetPrompt) -> wire::Prompt {
        let refuse = |status| wire::Prompt { status: Some(status), ..Default::default() };
        let Some(session) = self.session(request.session()) else { return refuse(1) };
        let mark = session.screen.marks.iter().rfind(|mark| request.id.as_ref().is_none_or(|id| *id == mark.id));
        mark.map_or_else(|| refuse(3), |mark| session.screen.describe(mark))
    }

    fn list_prompts(&self, request: &wire::ListPrompts) -> Strings {
        let Some(session) = self.session(request.session()) else {
            return Strings { status: Some(1), values: Vec::new() };
        };
        let ids = session.screen.marks.iter().map(|mark| mark.id.clone());
        let mut values: Vec<_> = ids.skip_while(|id| request.first.as_ref().is_some_and(|first| first != id)).collect();
        if let Some(last) = values.iter().position(|id| id == request.last()) {
            values.truncate(last + 1);
        }
        Strings { status: None, values }
    }

    fn subscribe(&mut self, connection: u64, request: &wire::Subscribe) -> Result<(), i32> {
        let session = match request.kind() {
            SCREEN_UPDATE | PROMPT => self.session(request.session()).ok_or(1)?.id.clone(),
            NEW_SESSION | TERMINATE_SESSION | LAYOUT_CHANGE | FOCUS_CHANGE => String::new(),
            other => {
                self.violations.push(format!("notifications of type {other} were asked for"));
                return Err(2);
            }
        };
        let subscriptions = &mut self.connections.get_mut(&connection).ok_or(2)?.subscriptions;
        let key = (request.kind(), session);
        if !request.subscribe.ok_or(2)? {
            return subscriptions.remove(&key).map(drop).ok_or(3);
        }
        if subscriptions.contains_key(&key) {
            return Err(4);
        }
        subscriptions.insert(key, request.prompt_modes.as_ref().map_or(vec![1], |prompt| prompt.modes.clone()));
        Ok(())
    }
}

/// The session that a request names, if any.
fn target(request: &Request) -> &str {
    let sessions = [
        request.get_buffer.as_ref().map(|request| request.session()),
        request.get_prompt.as_ref().map(|request| request.session()),
        request.notification.as_ref().map(|request| request.session()),
        request.set_profile_property.as_ref().map(|request| request.session()),
        request.get_profile_property.as_ref().map(|request| request.session()),
        request.get_property.as_ref().map(|request| request.session()),
        request.variable.as_ref().map(|request| request.session()),
        request.selection.as_ref().and_then(|request| request.get.as_ref()).map(|get| get.text()),
        request.list_prompts.as_ref().map(|request| request.session()),
    ];
    sessions.into_iter().flatten().next().unwrap_or_default()
}
