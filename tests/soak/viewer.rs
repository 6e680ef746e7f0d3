//! The readers that take no cursor. Whatever moment they catch, what they show must be what was printed.

use std::ops::Range;

use fastrand::Rng;
use serde_json::{Value, json};

use crate::caller::Caller;
use crate::lines::{Ragged, consecutive, label, line};
use crate::run::Run;
use crate::stream::Stream;
use crate::support::{listed_ids, string};

pub struct Viewer<'a, 't> {
    caller: Caller<'a, 't>,
    random: Rng,
}

impl<'a, 't> Viewer<'a, 't> {
    pub fn new(run: &'a Run<'t>, random: Rng) -> Self {
        Self { caller: Caller::new(run), random }
    }

    pub fn step(&mut self) {
        let streams = &self.caller.run.streams;
        let stream = &streams[self.random.usize(..streams.len())];
        match self.random.u8(..12) {
            0..3 => self.view(stream, "get_screen_contents"),
            3 => self.view(stream, "get_command_output"),
            4..7 => self.page_back(stream),
            7 => self.search(stream),
            8 => self.list(stream),
            9 => self.call(stream, "get_session_info", json!({})).map(drop),
            10 => self.call(stream, "get_variable", json!({"name": "*"})).map(drop),
            _ => self.call(stream, "get_selection", json!({})).map(drop),
        };
    }

    fn call(&mut self, stream: &Stream, tool: &str, mut arguments: Value) -> Option<Value> {
        let replacements = stream.replacements.mark();
        arguments["session_id"] = json!(stream.pane_id());
        self.caller.call(tool, &arguments, stream, replacements)
    }

    fn view(&mut self, stream: &Stream, tool: &str) -> Option<()> {
        shown(stream, &self.call(stream, tool, json!({"max_bytes": 1_000_000}))?).map(drop)
    }

    fn page_back(&mut self, stream: &Stream) -> Option<()> {
        let (erasures, replacements, pane) = (stream.erasures.mark(), stream.replacements.mark(), stream.pane_id());
        let mut arguments = json!({"session_id": pane, "n_lines": self.random.usize(2..300)});
        let page = self.caller.call("get_scrollback", &arguments, stream, replacements)?;
        let lines = shown(stream, &page)?;
        arguments["before"] = json!(page["earlier"].as_str()?);
        let above = self.caller.call("get_scrollback", &arguments, stream, replacements)?;
        let lines_above = shown(stream, &above);
        if above["note"].is_null() {
            assert_eq!(lines_above?.end, lines.start, "pages of {pane} do not meet");
        } else if string(&above, "note").starts_with("Older lines are gone") {
            let kept = lines_above.unwrap_or(lines.start..lines.start);
            assert_eq!(kept.end, lines.start, "the top page of {pane} does not meet the next");
            let lost = stream.erasures.since(erasures) || kept.start <= stream.survives_from();
            assert!(lost, "{pane} still has lines above {}: {above}", kept.start);
        } else {
            let lost = stream.erasures.since(erasures) || lines.start < stream.kept_from();
            assert!(lost, "line {} of {pane} was not found again, though nothing was lost: {above}", lines.start);
        }
        Some(())
    }

    fn search(&mut self, stream: &Stream) -> Option<()> {
        let erasures = stream.erasures.mark();
        let seen = shown(stream, &self.call(stream, "get_scrollback", json!({"n_lines": 100}))?)?;
        let number = self.random.u64(seen);
        let found = self.call(stream, "search_sessions", json!({"pattern": label(number), "literal": true}))?;
        if !stream.erasures.since(erasures) && number >= stream.kept_from() {
            let lines = Vec::from_iter(found["matches"].as_array().unwrap().iter().map(|hit| string(hit, "line")));
            assert_eq!(lines, [line(number)], "{found}");
        }
        Some(())
    }

    fn list(&mut self, stream: &Stream) -> Option<()> {
        let (replacements, pane) = (stream.replacements.mark(), stream.pane_id());
        let arguments = json!({"detail": self.random.bool()});
        let listing = self.caller.call("list_sessions", &arguments, stream, replacements)?;
        assert!(listed_ids(&listing).contains(&pane.as_str()), "{pane} is missing from {listing}");
        Some(())
    }
}

/// The whole lines in a result's text.
fn shown(stream: &Stream, result: &Value) -> Option<Range<u64>> {
    let lines = consecutive(string(result, "text"), Ragged { start: true, end: true });
    let lines = lines.unwrap_or_else(|problem| panic!("{problem}, in pane {}", result["session_id"]))?;
    assert!(stream.first_number <= lines.start && lines.end <= stream.end(), "not this pane's lines: {result}");
    Some(lines)
}
