//! Finds the body of a private key that spans lines, starting from either of its armour lines.

use std::ops::Range;

use super::lines::{above, below};
use super::{MARKER_PREFIX, Span, shift};

pub const KIND: &str = "private_key";
pub const KEYWORD: &str = "PRIVATE KEY";

/// Bodies are wrapped at 64 to 76 columns; only the last line is shorter.
const SHORTEST_FULL_LINE: usize = 40;
const HEADERS: &[&str] = &["Proc-Type: ", "DEK-Info: ", "Version: ", "Comment: ", "Charset: "];

pub fn may_be_body(line: &str) -> bool {
    // A blank line parts the headers of a PGP or encrypted key from the rest.
    matches!(line.trim(), "" | "+" | "-")
        || match read_row(line) {
            Row::Header => true,
            Row::Base64 { run, .. } => looks_encoded(&line[run]),
            Row::Blank | Row::Other => false,
        }
}

/// Adds the body lines below `line` if it opens a key, and those above it if it closes one.
pub fn find_body(text: &str, line: Range<usize>, found: &mut Vec<Span>) {
    let anchor = &text[line.clone()];
    // This text has been through redaction, and the marker would now make the margin read differently.
    if anchor.contains(MARKER_PREFIX) {
        return;
    }
    if let Some(armour) = armour(anchor, "BEGIN ") {
        collect_body(text, below(text, &line), Margin::around(anchor, armour), true, found);
    }
    if let Some(armour) = armour(anchor, "END ") {
        collect_body(text, above(text, &line), Margin::around(anchor, armour), false, found);
    }
}

/// Whether a run of base64's alphabet has too many capitals to be a word, a path or a hash.
pub fn looks_encoded(run: &str) -> bool {
    let capitals = run.bytes().skip(1).filter(u8::is_ascii_uppercase).count();
    let is_shouted_word = run.len() < 16 && run.bytes().all(|byte| byte.is_ascii_uppercase());
    run.ends_with('=') || run.starts_with('=') || capitals * 8 >= run.len() && !is_shouted_word
}

/// Where `BEGIN … PRIVATE KEY` or `END … PRIVATE KEY` lies in the line.
fn armour(line: &str, verb: &str) -> Option<Range<usize>> {
    line.match_indices(KEYWORD).find_map(|(at, _)| {
        const LONGEST_LABEL: usize = "BEGIN SSH2 ENCRYPTED ".len();
        let from = line.floor_char_boundary(at.saturating_sub(LONGEST_LABEL));
        let start = from + line[from..at].rfind(verb)?;
        let after = line[at + KEYWORD.len()..].trim_start_matches(" BLOCK");
        after.trim_start_matches(' ').starts_with("----").then_some(start..line.len() - after.len())
    })
}

/// What surrounds the armour, such as a log prefix or a line number. The body's lines have much the same.
struct Margin {
    words: usize,
    /// A diff's plus sign is also a base64 digit.
    has_plus_sign: bool,
}

impl Margin {
    fn around(line: &str, armour: Range<usize>) -> Self {
        let has_plus_sign = line[..armour.start].trim_end_matches('-').ends_with('+');
        Margin { words: words_around(line, &armour), has_plus_sign }
    }
}

fn collect_body(
    text: &str,
    lines: impl Iterator<Item = Range<usize>>,
    margin: Margin,
    downwards: bool,
    found: &mut Vec<Span>,
) {
    let mut runs = Vec::new();
    let mut reached_armour = false;
    for line in lines {
        let content = &text[line.clone()];
        if content.contains(KEYWORD) {
            reached_armour = armour(content, if downwards { "END " } else { "BEGIN " }).is_some();
            break;
        }
        match read_row(content) {
            Row::Header => {}
            Row::Blank => runs.push(line.start..line.start),
            // Nothing but the margin, so a blank line of the key.
            Row::Base64 { run, words }
                if words + 1 == margin.words && run.len() < 16 && !looks_encoded(&content[run.clone()]) =>
            {
                runs.push(line.start..line.start);
            }
            Row::Base64 { mut run, words } if words <= margin.words + usize::from(run.len() >= SHORTEST_FULL_LINE) => {
                run.start += usize::from(margin.has_plus_sign && content[run.clone()].starts_with('+'));
                runs.push(shift(run, line.start));
            }
            _ => break,
        }
    }
    // Between both armour lines everything is key, unless it is all words, as in a format's description.
    let is_whole_key = reached_armour && runs.iter().any(|run| run.len() >= 16);
    if !is_whole_key {
        runs.truncate(if downwards { rows_after_begin(text, &runs) } else { rows_before_end(text, &runs) });
    }
    found.extend(runs.into_iter().filter(|run| !run.is_empty()).map(|range| Span { range, kind: KIND }));
}

/// Perhaps a blank line, then full lines, then one short line.
fn rows_after_begin(text: &str, runs: &[Range<usize>]) -> usize {
    let blank = usize::from(runs.first().is_some_and(Range::is_empty));
    let full = blank + count_full(text, &runs[blank..]);
    full + usize::from(runs.get(full).is_some_and(|run| looks_encoded(&text[run.clone()])))
}

/// Going up: perhaps PGP's checksum, perhaps one short line, then full lines.
fn rows_before_end(text: &str, runs: &[Range<usize>]) -> usize {
    let checksum = usize::from(runs.first().is_some_and(|run| text[run.clone()].starts_with('=')));
    let Some(last) = runs.get(checksum) else { return checksum };
    match count_full(text, &runs[checksum + 1..]) {
        0 => checksum + usize::from(looks_encoded(&text[last.clone()])),
        full => checksum + 1 + full,
    }
}

fn count_full(text: &str, runs: &[Range<usize>]) -> usize {
    runs.iter().take_while(|run| run.len() >= 16 && looks_encoded(&text[run.start..run.end])).count()
}

enum Row {
    Blank,
    Header,
    /// The part that may be key material, and how many words stand around it.
    Base64 {
        run: Range<usize>,
        words: usize,
    },
    Other,
}

fn read_row(line: &str) -> Row {
    if line.contains(MARKER_PREFIX) {
        return Row::Other;
    }
    if HEADERS.iter().any(|header| line.contains(header)) {
        return Row::Header;
    }
    let full = base64_runs(line).filter(|run| run.len() >= SHORTEST_FULL_LINE && looks_encoded(&line[run.clone()]));
    // In a JSON log the other fields follow the line's escaped newline.
    let message = line.rsplit_once("\\n").map_or(line, |(message, _)| message);
    match full.max_by_key(Range::len).or_else(|| base64_runs(message).last()) {
        Some(run) => Row::Base64 { words: words_around(line, &run), run },
        None => Row::Blank,
    }
}

/// Runs of base64's alphabet, other than lone signs and the letters of escapes such as `\n`.
fn base64_runs(line: &str) -> impl Iterator<Item = Range<usize>> {
    let mut start = 0;
    let runs = line.as_bytes().split(|byte| !(byte.is_ascii_alphanumeric() || b"+/=".contains(byte))).map(move |run| {
        let range = start..start + run.len();
        start = range.end + 1;
        range
    });
    runs.filter(|run| {
        let bytes = line.as_bytes();
        let is_escape = run.len() == 1 && bytes[..run.start].ends_with(b"\\");
        !is_escape && (run.len() > 1 || bytes[run.clone()].iter().any(u8::is_ascii_alphanumeric))
    })
}

fn words_around(line: &str, part: &Range<usize>) -> usize {
    base64_runs(&line[..part.start]).count() + base64_runs(&line[part.end..]).count()
}
