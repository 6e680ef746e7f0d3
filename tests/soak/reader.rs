//! A reader with a cursor, which knows what line must come next and whether a flag would be justified.

use std::ops::RangeInclusive;

use fastrand::Rng;
use serde_json::{Value, json};

use crate::caller::Caller;
use crate::lines::{HEIGHTS, Ragged, consecutive, cut_line, label, line};
use crate::run::Run;
use crate::stream::{Mark, Stream};
use crate::support::{eventually, string};

pub const STRICT: &str = "reads that must raise no flag";
pub const EXCUSED: &str = "reads that may raise a flag";
const BUDGETS: [usize; 6] = [100, 300, 2000, 32_000, 32_000, 1_000_000];

pub struct Reader<'a, 't> {
    caller: Caller<'a, 't>,
    stream: &'a Stream<'t>,
    random: Rng,
    place: Option<Place>,
}

#[derive(Clone, Debug)]
struct Place {
    pane: String,
    cursor: String,
    /// The number of the next line. It is a range after a result that does not show where it stopped.
    next: RangeInclusive<u64>,
    /// From before the call that gave the cursor.
    erasures: Mark,
    /// The pane may have had no finished line then.
    was_blank: bool,
}

/// A call and its result, with what was known before it.
struct Exchange {
    from: Option<Place>,
    arguments: Value,
    result: Value,
    erasures: Mark,
    was_blank: bool,
}

impl<'a, 't> Reader<'a, 't> {
    pub fn new(run: &'a Run<'t>, stream: &'a Stream<'t>, random: Rng) -> Self {
        Self { caller: Caller::new(run), stream, random, place: None }
    }

    pub fn step(&mut self) {
        let max_bytes = BUDGETS[self.random.usize(..BUDGETS.len())];
        match self.random.u8(..100) {
            0..8 => self.wait(),
            // A cursor can be used again, as when an answer is lost.
            8..12 => {
                let place = self.place.clone();
                self.read(max_bytes);
                self.place = place;
            }
            _ => _ = self.read(max_bytes),
        }
    }

    /// With nothing else going on, reads up to the very last line, so that none can go missing at the end.
    pub fn catch_up(&mut self) {
        eventually("a read succeeds", || self.read(1_000_000));
        self.stream.print(1, 0);
        let end = self.stream.end();
        eventually("the last line is read", || self.read(1_000_000) && self.next() == Some(end..=end));
    }

    fn next(&self) -> Option<RangeInclusive<u64>> {
        self.place.as_ref().map(|place| place.next.clone())
    }

    fn exchange(&mut self, tool: &str, mut arguments: Value) -> Option<Exchange> {
        let (erasures, replacements) = (self.stream.erasures.mark(), self.stream.replacements.mark());
        let (pane, began_blank) = (self.stream.pane_id(), self.stream.is_blank());
        self.place.take_if(|place| place.pane != pane);
        arguments["session_id"] = json!(pane);
        arguments["cursor"] = json!(self.place.as_ref().map(|place| &place.cursor));
        let result = self.caller.call(tool, &arguments, self.stream, replacements)?;
        // A wait's text also holds the line that is not finished.
        let gave_no_line = string(&result, "text").lines().count() <= usize::from(tool == "wait_for");
        let was_blank = gave_no_line && (began_blank || self.stream.erasures.since(erasures));
        Some(Exchange { from: self.place.clone(), arguments, result, erasures, was_blank })
    }

    /// Whether the call succeeded.
    fn read(&mut self, max_bytes: usize) -> bool {
        let Some(exchange) = self.exchange("get_recent_output", json!({"max_bytes": max_bytes})) else { return false };
        let (page, findings) = (&exchange.result, &self.caller.run.findings);
        let (text, promised) = (string(page, "text"), self.promised(&exchange));
        exchange.require(text.len() <= max_bytes, "the text is over the budget");
        let lines = match cut_line(text, max_bytes) {
            Some(number) => {
                exchange.require(page["truncated"] == true, "a line was cut in silence");
                Some(number..number + 1)
            }
            None => consecutive(text, Ragged { start: promised.is_none(), end: false })
                .unwrap_or_else(|problem| exchange.fail(&problem)),
        };
        let next = match (lines, promised) {
            (Some(lines), promised) => {
                if let Some(promised) = promised {
                    exchange.require(lines.start <= *promised.end(), "a silent gap");
                    let has_gap = exchange.from.as_ref().is_some_and(|from| lines.start > *from.next.end());
                    findings.add("unflagged gaps, printed in a blank pane and erased unread", has_gap.into());
                    exchange.require(lines.start >= *promised.start() || page["redrawn"] == true, "a silent repeat");
                } else if exchange.from.is_some() {
                    exchange.require(lines.start <= self.stream.survives_from(), "lines that survive were left out");
                }
                let printed = self.stream.first_number <= lines.start && lines.end <= self.stream.end();
                exchange.require(printed, "the lines are not this pane's");
                findings.add("lines delivered", lines.end - lines.start);
                lines.end..=lines.end
            }
            (None, Some(promised)) if page["redrawn"] == true => self.stream.first_number..=*promised.end(),
            (None, Some(promised)) => promised,
            (None, None) => self.stream.first_number..=self.stream.end(),
        };
        if next.start() == next.end() && page["truncated"] != true && !self.stream.erasures.since(exchange.erasures) {
            exchange
                .require(line(*next.start()).starts_with(string(page, "pending")), "`pending` is not the next line");
        }
        self.move_on(exchange, next);
        true
    }

    /// Waits for one line, which may be long past or yet to come, and now and then too far off to come in time.
    fn wait(&mut self) {
        let Some(next) = self.next() else { return };
        let newest = self.stream.end();
        let (target, timeout) = match self.random.u8(..8) {
            0 => (newest + 500, 0.05),
            _ => (self.random.u64(*next.end()..newest.max(*next.end()) + 8), 0.3),
        };
        let arguments = json!({"pattern": format!("^{}", label(target)), "timeout_s": timeout});
        let Some(exchange) = self.exchange("wait_for", arguments) else { return };
        // In a pane that was replaced, the wait starts with no cursor. Unlike a read, it can still lose its place.
        let may_have_lost =
            self.stream.erasures.since(exchange.erasures) || newest - (HEIGHTS.end as u64) < self.stream.kept_from();
        let is_flag_excused = exchange.from.is_none() && may_have_lost;
        let (result, promised) = (&exchange.result, if is_flag_excused { None } else { self.promised(&exchange) });
        let next = if result["outcome"] == "matched" {
            let matched = string(result, "line");
            exchange.require(line(target).starts_with(matched), "another line matched");
            // A line that matched while it was unfinished is still to be delivered.
            target..=target + u64::from(matched == line(target))
        } else {
            exchange.require(result["outcome"] == "timeout", "an outcome that was not asked for");
            // Had the wait passed over its line, the next read would start beyond this.
            promised.map_or(self.stream.first_number..=self.stream.end(), |promised| *promised.start()..=target)
        };
        self.move_on(exchange, next);
    }

    /// Judges the flags. Gives where the result claims to have gone on from, or `None` if it makes no such claim.
    fn promised(&self, exchange: &Exchange) -> Option<RangeInclusive<u64>> {
        let (expired, redrawn) = (exchange.result["cursor_expired"] == true, exchange.result["redrawn"] == true);
        let Some(from) = &exchange.from else {
            exchange.require(!expired && !redrawn, "a flag was raised with no cursor");
            return None;
        };
        let erased = self.stream.erasures.since(from.erasures);
        let overflowed = (*from.next.start()).max(self.stream.first_number) < self.stream.kept_from();
        exchange.require(!expired || erased || overflowed, "`cursor_expired` was raised though nothing was lost");
        exchange.require(!redrawn || erased, "`redrawn` was raised though nothing was rewritten");
        let findings = &self.caller.run.findings;
        findings.add(if erased || overflowed { EXCUSED } else { STRICT }, 1);
        findings.add("flagged gaps", u64::from(expired));
        findings.add("flagged redraws", u64::from(redrawn));
        // What is printed in a blank pane and erased before the next read leaves no trace. It is the one exception.
        let untraceable_end = if from.was_blank && erased { self.stream.erased_end() } else { 0 };
        (!expired).then(|| *from.next.start()..=untraceable_end.max(*from.next.end()))
    }

    fn move_on(&mut self, exchange: Exchange, next: RangeInclusive<u64>) {
        let (pane, cursor) = (string(&exchange.arguments, "session_id"), string(&exchange.result, "cursor"));
        let Exchange { erasures, was_blank, .. } = exchange;
        self.place = Some(Place { pane: pane.into(), cursor: cursor.into(), next, erasures, was_blank });
    }
}

impl Exchange {
    #[track_caller]
    fn require(&self, condition: bool, problem: &str) {
        if !condition {
            self.fail(problem);
        }
    }

    #[track_caller]
    fn fail(&self, problem: &str) -> ! {
        let mut result = self.result.clone();
        let lines = Vec::from_iter(string(&self.result, "text").lines());
        if let [first, second, .., last] = lines[..] {
            result["text"] = json!([first, second, "…", last]);
        }
        let next = self.from.as_ref().map(|place| &place.next);
        panic!("{problem}\n  next line: {next:?}\n  arguments: {}\n  result: {result}", self.arguments);
    }
}
