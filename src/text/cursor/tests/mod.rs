//! Cursors against a real emulator, with each kind of numbering.

mod aligning;
pub mod emulator;
mod following;
mod properties;

use std::ops::Range;

use futures_util::FutureExt;

use self::emulator::Emulator;
use super::{Position, follow, token};

fn numbered(numbers: Range<usize>) -> String {
    numbers.map(|number| format!("line {number}\n")).collect()
}

/// Follows a pane, as a caller with a cursor does.
struct Reader<'a> {
    pane: &'a Emulator,
    position: Position,
    max_bytes: usize,
}

/// Everything that was new at one moment, over as many pages as it took.
#[derive(Debug, Default)]
struct News {
    lines: Vec<String>,
    /// Those of `lines` that a wait may match.
    matchable: Vec<String>,
    note: Option<&'static str>,
    redrawn: bool,
}

impl<'a> Reader<'a> {
    fn caught_up(pane: &'a Emulator) -> Self {
        let page = follow(pane, None, usize::MAX / 2).now_or_never().unwrap().unwrap();
        Self { pane, position: page.next, max_bytes: 1_000_000 }
    }

    /// Keeps only what the cursor itself holds, as when the server restarts.
    fn forget_detail(&mut self) {
        self.position = token::decode("%1", &token::encode("%1", &self.position)).unwrap();
    }

    fn read(&mut self) -> News {
        let mut news = News::default();
        for _ in 0..1000 {
            let page = follow(self.pane, Some(&self.position), self.max_bytes).now_or_never().unwrap().unwrap();
            assert_eq!(page.expired, page.note.is_some());
            let text = |line: usize| page.snapshot.line(line).to_owned();
            news.lines.extend(page.lines.clone().map(text));
            news.matchable.extend(page.lines.clone().filter(|line| !page.is_from_before(*line)).map(text));
            news.note = news.note.or(page.note);
            news.redrawn |= page.redrawn;
            self.position = page.next;
            if !page.has_more {
                return news;
            }
        }
        panic!("the cursor has stalled");
    }

    /// Asserts that exactly these lines come, with no flag.
    #[track_caller]
    fn expect(&mut self, text: &str) {
        let news = self.read();
        assert_eq!((news.note, news.redrawn), (None, false));
        assert_eq!(news.lines, Vec::from_iter(text.lines()));
    }
}
