//! What is kept of a program's output: both ends, redacted, in bounded memory.

use super::escapes::EscapeFilter;
use crate::analysis::secrets;

/// More than any secret's length, a whole private key included.
const SECRET_BYTES: usize = 32 << 10;
const KEY_LINES: usize = 256;
/// How much released text is scanned again with the next, since a name can stand on the line before its value.
const CONTEXT_BYTES: usize = 1024;

enum Cut {
    InText,
    /// The rest of the line may be more of that secret.
    InSecret,
}

/// One stream. Text is redacted only up to where no secret can go on, and only redacted text is cut.
pub struct Output<Redact> {
    redact: Redact,
    limit: usize,
    escapes: EscapeFilter,
    unfinished_line: Vec<u8>,
    /// A secret may go on after a carriage return in this line.
    awaits_newline: bool,
    /// Set once the unfinished line has been too long to hold, so that only its latest bytes are left.
    cut: Option<Cut>,
    /// Lines that the next ones may show to be part of a private key.
    held: String,
    /// The end of the lines that were released last, as they were printed.
    context: String,
    head: String,
    tail: String,
    redacted_bytes: usize,
    skipped_bytes: usize,
}

impl<Redact: Fn(String) -> String> Output<Redact> {
    pub fn new(limit: usize, redact: Redact) -> Self {
        let (escapes, unfinished_line, held, context, head, tail) = Default::default();
        Self {
            redact,
            limit,
            escapes,
            unfinished_line,
            awaits_newline: false,
            cut: None,
            held,
            context,
            head,
            tail,
            redacted_bytes: 0,
            skipped_bytes: 0,
        }
    }

    /// Gives the text that these bytes have made fit to show.
    pub fn push(&mut self, bytes: &[u8]) -> String {
        let visible = self.escapes.visible(bytes);
        let mut bytes = visible.as_slice();
        let mut shown = String::new();
        if self.cut.is_some() {
            let (more, rest) = bytes.split_at(memchr::memchr(b'\n', bytes).unwrap_or(bytes.len()));
            self.unfinished_line.extend_from_slice(more);
            bytes = rest;
            if !rest.is_empty() {
                shown = self.flush();
            }
        }
        let (lines, rest) = bytes.split_at(memchr::memrchr(b'\n', bytes).map_or(0, |newline| newline + 1));
        if !lines.is_empty() {
            self.unfinished_line.extend_from_slice(lines);
            self.awaits_newline = false;
            shown.push_str(&self.release());
        }
        // A progress bar redraws its line, and may never end it.
        let (redrawn, rest) = rest.split_at(memchr::memrchr(b'\r', rest).map_or(0, |at| at + 1));
        self.unfinished_line.extend_from_slice(redrawn);
        if !redrawn.is_empty() && !self.awaits_newline {
            self.awaits_newline = self.held.len() > SECRET_BYTES || secret_may_go_on(&self.unfinished_line);
            if !self.awaits_newline {
                shown.push_str(&self.release());
            }
        }
        self.unfinished_line.extend_from_slice(rest);
        let window = self.limit + 2 * SECRET_BYTES;
        if self.unfinished_line.len() > 2 * window {
            shown.push_str(&self.cut_line(window));
        }
        self.keep(&shown);
        shown
    }

    /// Gives the text that was still held back.
    pub fn close(&mut self) -> String {
        let shown = self.flush();
        self.keep(&shown);
        shown
    }

    pub fn len(&self) -> usize {
        self.redacted_bytes
    }

    /// At most `max_bytes`, which must be within the limit, and whether anything is missing.
    pub fn text(self, max_bytes: usize) -> (String, bool) {
        if self.redacted_bytes <= max_bytes {
            return (self.head, self.skipped_bytes > 0);
        }
        let total = self.redacted_bytes + self.skipped_bytes;
        let marker = |omitted: usize| format!("\n[… {omitted} bytes omitted …]\n");
        let start = |bytes: usize| &self.head[..self.head.floor_char_boundary(bytes)];
        let Some(room) = max_bytes.checked_sub(marker(total).len()) else { return (start(max_bytes).into(), true) };
        // Failures show last, so the tail gets more.
        let head = start(room / 3);
        let tail = &self.tail[self.tail.ceil_char_boundary(self.tail.len().saturating_sub(room - head.len()))..];
        (format!("{head}{}{tail}", marker(total - head.len() - tail.len())), true)
    }

    fn finish_line(&mut self) {
        self.held.push_str(&String::from_utf8_lossy(&std::mem::take(&mut self.unfinished_line)));
    }

    fn release(&mut self) -> String {
        self.finish_line();
        let undecided = self.held.split_off(possible_key_start(&self.held));
        let decided = std::mem::replace(&mut self.held, undecided);
        self.redact_in_context(&decided)
    }

    /// Redacts the next text as it would be after what came before. Redaction keeps every newline, so the context's
    /// part of the result is known by counting them.
    fn redact_in_context(&mut self, text: &str) -> String {
        let lines_before = self.context.matches('\n').count();
        let whole = std::mem::take(&mut self.context) + text;
        if whole.ends_with('\n') {
            self.context = whole[whole.ceil_char_boundary(whole.len().saturating_sub(CONTEXT_BYTES))..].into();
        }
        let mut redacted = (self.redact)(whole);
        redacted.split_off(redacted.split_inclusive('\n').take(lines_before).map(str::len).sum())
    }

    fn flush(&mut self) -> String {
        self.finish_line();
        let held = std::mem::take(&mut self.held);
        let mut text = self.redact_in_context(&held);
        // What is left of a line may start inside a secret that cannot be recognised without its beginning.
        let unsure = match self.cut.take() {
            None => 0,
            Some(Cut::InText) => text.ceil_char_boundary(SECRET_BYTES),
            Some(Cut::InSecret) => text.len(),
        };
        self.skipped_bytes += unsure;
        text.split_off(unsure)
    }

    /// Lets go of all but the last `window` bytes of the unfinished line, and gives its start the first time.
    fn cut_line(&mut self, window: usize) -> String {
        let cut_at = self.unfinished_line.len() - window;
        let in_secret = matches!(self.cut, Some(Cut::InSecret))
            || ends_in_long_secret(&self.unfinished_line[..cut_at + SECRET_BYTES]);
        let latest = self.unfinished_line.split_off(cut_at);
        let mut start = String::new();
        if self.cut.is_some() {
            self.skipped_bytes += self.unfinished_line.len();
        } else {
            start = self.flush();
            // It may end in the start of a secret that cannot be recognised without the rest.
            let kept = start.floor_char_boundary(start.len().saturating_sub(SECRET_BYTES));
            self.skipped_bytes += start.len() - kept;
            start.truncate(kept);
            start.push_str("…[line cut]");
        }
        self.cut = Some(if in_secret { Cut::InSecret } else { Cut::InText });
        self.unfinished_line = latest;
        start
    }

    fn keep(&mut self, text: &str) {
        self.head.push_str(&text[..text.floor_char_boundary(self.limit.saturating_sub(self.redacted_bytes))]);
        self.redacted_bytes += text.len();
        self.tail.push_str(text);
        if self.tail.len() > 2 * self.limit {
            self.tail.drain(..self.tail.floor_char_boundary(self.tail.len() - self.limit));
        }
    }
}

/// Whether a line ends in a long secret. A shorter one lies within what is skipped after a cut, or is recognised whole in what is kept.
fn ends_in_long_secret(line: &[u8]) -> bool {
    let line = String::from_utf8_lossy(line);
    // The last character may be cut in two.
    let is_at_end = |range: &std::ops::Range<usize>| range.end + 3 >= line.len();
    secrets::find(&line).last().is_some_and(|secret| is_at_end(&secret.range) && secret.range.len() > SECRET_BYTES / 2)
}

/// Whether the start of a line holds a secret, or would if a value followed it.
fn secret_may_go_on(start: &[u8]) -> bool {
    let start = String::from_utf8_lossy(start);
    ["", "\"", "'"].iter().any(|quote| !secrets::find(&format!("{start}x7Kq2Vm9Lp4Zr8Tw3Nb6{quote}")).is_empty())
}

/// Where a private key that has not ended may start in these whole lines, or else their end.
fn possible_key_start(text: &str) -> usize {
    let line_start = |at: usize| text[..at].rfind('\n').map_or(0, |newline| newline + 1);
    let armour = memchr::memmem::rfind(text.as_bytes(), b"PRIVATE KEY").filter(|at| text.len() - at < SECRET_BYTES);
    if let Some(at) =
        armour.filter(|&at| at - line_start(at) < SECRET_BYTES && text[line_start(at)..at].contains("BEGIN "))
    {
        return line_start(at);
    }
    let lines = text.split_inclusive('\n').rev().take(KEY_LINES);
    let body =
        lines.take_while(|line| line.len() < SECRET_BYTES / KEY_LINES && secrets::may_be_key_body(line.trim_end()));
    text.len() - body.map(str::len).sum::<usize>()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn output(limit: usize) -> Output<fn(String) -> String> {
        Output::new(limit, |text| secrets::redact(&text).into_owned())
    }

    proptest! {
        #![proptest_config(crate::testing::seeded(64))]

        #[test]
        fn how_the_bytes_arrive_changes_nothing(chunk in 1..200usize) {
            let (body, armour) = ("Zq7Lm2Xv9Rt4".repeat(5), "PRIVATE KEY-----");
            let text = format!("é\n-----BEGIN {armour}\n{body}\n{body}\nZq7L\n-----END {armour}\nAPI_TOKEN=hunter22");
            let mut output = output(1000);
            let shown: String = text.as_bytes().chunks(chunk).map(|bytes| output.push(bytes)).collect();
            prop_assert_eq!(shown + &output.close(), secrets::redact(&text));
        }

        #[test]
        fn no_bytes_exceed_the_limit(bytes in prop::collection::vec(any::<u8>(), 0..600), limit in 1..300usize) {
            let mut output = output(limit);
            bytes.chunks(50).for_each(|bytes| drop(output.push(bytes)));
            output.close();
            prop_assert!(output.text(limit).0.len() <= limit);
        }
    }

    #[test]
    fn a_value_on_the_line_after_its_name_is_redacted_though_it_comes_later() {
        let value = "Zq7Lm2Xv9Rt4".repeat(2);
        for name in ["password:\n  ", "password:\r\n  ", "tool --api-key \\\n  "] {
            for text in [format!("one\n{name}{value}\ntwo\n"), format!("{name}{value}")] {
                let mut output = output(1000);
                let shown = text.bytes().map(|byte| output.push(&[byte])).collect::<String>() + &output.close();
                assert!(shown == secrets::redact(&text) && !shown.contains(&value), "{shown}");
            }
        }
    }

    #[test]
    fn a_carriage_return_releases_text_but_no_part_of_a_secret() {
        assert_eq!(output(1000).push(b"got 10%\rgot 2"), "got 10%\r");
        let (body, armour) = ("Zq7Lm2Xv9Rt4".repeat(5), "PRIVATE KEY-----");
        let key = format!("-----BEGIN {armour}\r\n{body}\r\n{body}\r\n-----END {armour}\r\n");
        for text in [&*key, "password=\"hunter22\rand more\"\n", "API_TOKEN=\rhunter22\n"] {
            let mut output = output(1000);
            let shown: String = text.bytes().map(|byte| output.push(&[byte])).collect();
            assert_eq!(shown + &output.close(), secrets::redact(text));
        }
    }

    #[test]
    fn an_endless_line_takes_bounded_memory_and_the_next_line_is_kept() {
        let mut output = output(100);
        for _ in 0..1000 {
            output.push(&[b'x'; 4096]);
            assert!(output.unfinished_line.len() + output.held.len() + output.tail.len() < 5 * SECRET_BYTES);
        }
        output.push(b"\nlast line\n");
        output.close();
        let (text, truncated) = output.text(100);
        assert!(truncated && text.starts_with("xxx") && text.ends_with("xxx\nlast line\n"), "{text}");
    }

    #[test]
    fn a_line_that_is_cut_keeps_its_end_and_no_piece_of_a_secret() {
        let shown = |line: String, end: &str| {
            let mut output = output(1000);
            let text: String = (line + end).as_bytes().chunks(4096).map(|bytes| output.push(bytes)).collect();
            text + &output.close()
        };
        let secret = format!("API_TOKEN={} ", "Zq7".repeat(3000));
        // Steps shorter than the secret put it across each edge of what is held.
        for (words, end) in (0..30_000).step_by(1500).zip(["END", "END\n"].into_iter().cycle()) {
            let text = shown(["word ".repeat(40_000), secret.clone(), "word ".repeat(words)].concat(), end);
            assert!(text.starts_with("word") && text.ends_with(end) && !text.contains("q7"), "{words}");
        }
        for words in [0, 13_000, 27_000, 60_000] {
            let line = format!("{}API_TOKEN={}", "word ".repeat(words), "Zq7".repeat(100_000));
            assert!(!shown(line, "\n").contains("q7"), "{words}");
        }
    }
}
