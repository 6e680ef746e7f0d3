//! Summaries as rows, in columns that share out whatever width there is.

use ratatui::style::Style;
use ratatui::text::{Line, Span};

use super::theme::{self, FAINT, PLAIN, STRONG};
use crate::cli::words::{self, cut, cut_start, phrase, width, wrap};
use crate::operations::{Attention, PaneSummary};

const GAP: usize = 2;
/// A symbol and the longest state, with a space around each.
const STATE_WIDTH: usize = 13;
const TIME_WIDTH: usize = 4;
/// The room that a wide table keeps for details beside the columns.
const DETAIL_WIDTH: usize = 36;
/// A question or failure that does not fit there goes below, in two rows if they are narrower than this.
const ONE_ROW_FROM: usize = 90;
/// In a pipe, a longer text pushes the rest of its own row aside.
const WIDEST_IN_A_PIPE: usize = 80;
const INDENT: &str = "   ";
/// Narrower tables have no column for directories.
const DIRECTORY_FROM: usize = 76;
/// The narrowest table that keeps room for details beside the columns.
const DETAIL_FROM: usize = 112;

struct Column {
    heading: &'static str,
    text: fn(&PaneSummary) -> String,
    cut: fn(&str, usize) -> String,
    widest: usize,
}

const NAME: Column = Column { heading: "NAME", text: |summary| phrase(&summary.name), cut, widest: 28 };
const RUNS: Column = Column { heading: "RUNS", text: |summary| phrase(summary.occupant()), cut, widest: 28 };
const PORTS: Column = Column {
    heading: "PORTS",
    text: |summary| Vec::from_iter(summary.ports.iter().map(u16::to_string)).join(","),
    cut,
    widest: 11,
};
const WHERE: Column =
    Column { heading: "WHERE", text: |summary| phrase(&summary.position), cut: cut_start, widest: 24 };
const DIRECTORY: Column = Column {
    heading: "DIRECTORY",
    text: |summary| summary.directory.as_deref().map(words::path).unwrap_or_default(),
    cut: cut_start,
    widest: 32,
};
const ID: Column = Column { heading: "ID", text: |summary| phrase(&summary.id), cut, widest: WIDEST_IN_A_PIPE };

pub struct Table {
    columns: Vec<(Column, usize)>,
    /// `None` for a pipe, where nothing is cut and every pane is one line of plain words.
    width: Option<usize>,
    /// Some question does not fit beside the columns, so all go below them, where the eye finds them in one place.
    has_questions_below: bool,
}

impl Table {
    pub fn new<'a>(summaries: impl Iterator<Item = &'a PaneSummary> + Clone, room: Option<usize>) -> Self {
        let directory = room.is_none_or(|room| room >= DIRECTORY_FROM).then_some(DIRECTORY);
        let ports = summaries.clone().any(|summary| !summary.ports.is_empty()).then_some(PORTS);
        let columns =
            [NAME, RUNS].into_iter().chain(ports).chain([WHERE]).chain(directory).chain(room.is_none().then_some(ID));
        let measure = |column: Column| {
            let longest = summaries.clone().map(|summary| width(&(column.text)(summary))).max().unwrap_or(0);
            let widest = if room.is_some() { column.widest } else { WIDEST_IN_A_PIPE };
            let wanted = longest.max(column.heading.len()).min(widest);
            (column, wanted)
        };
        let mut table = Self { columns: columns.map(measure).collect(), width: room, has_questions_below: false };
        let room = room.map_or(usize::MAX, |room| if room >= DETAIL_FROM { room - DETAIL_WIDTH } else { room + GAP });
        while table.columns_width() > room {
            match table.columns.iter_mut().map(|(_, width)| width).max() {
                Some(widest @ 2..) => *widest -= 1,
                _ => break,
            }
        }
        let mut questions = summaries.filter(|summary| summary.attention == Attention::NeedsYou);
        table.has_questions_below = questions.any(|summary| width(&phrase(&summary.detail)) > table.detail_room());
        table
    }

    /// Where the details start.
    fn columns_width(&self) -> usize {
        STATE_WIDTH + TIME_WIDTH + GAP + self.columns.iter().map(|(_, width)| width + GAP).sum::<usize>()
    }

    fn detail_room(&self) -> usize {
        self.width.map_or(usize::MAX, |width| width.saturating_sub(self.columns_width()))
    }

    pub fn heading(&self) -> Line<'static> {
        let state = if self.width.is_some() { "   STATE" } else { "STATE" };
        let mut text = format!("{state:STATE_WIDTH$}{:>TIME_WIDTH$}{:GAP$}", "FOR", "");
        text.extend(self.columns.iter().map(|(column, width)| padded(cut(column.heading, *width), *width)));
        Line::from(Span::styled(text.trim_end().to_owned(), FAINT))
    }

    /// How many rows a summary takes.
    pub fn height(&self, summary: &PaneSummary) -> usize {
        1 + self.detail_below(summary).len()
    }

    /// The rows of a question or failure that does not fit beside the columns.
    fn detail_below(&self, summary: &PaneSummary) -> Vec<String> {
        let Some(room) = self.width.filter(|_| summary.attention <= Attention::Failed) else { return Vec::new() };
        let (detail, room) = (phrase(&summary.detail), room.saturating_sub(INDENT.len()));
        let goes_with_others = self.has_questions_below && summary.attention == Attention::NeedsYou;
        if width(&detail) <= self.detail_room() && !goes_with_others {
            return Vec::new();
        }
        let first = if room < ONE_ROW_FROM { wrap(&detail, room)[0] } else { "" };
        let rows = [first.to_owned(), cut(detail[first.len()..].trim_start(), room)];
        rows.into_iter().filter(|row| !row.is_empty()).collect()
    }

    pub fn rows(&self, summary: &PaneSummary, is_selected: bool) -> Vec<Line<'static>> {
        let (look, is_quiet) = (theme::look(summary.attention), summary.attention > Attention::Working);
        let state = if self.width.is_some() { format!(" {} {} ", look.symbol, look.word) } else { look.word.into() };
        let time = time_of(summary);
        let padding = " ".repeat(STATE_WIDTH - width(&state));
        let ordinary = if is_quiet && !is_selected { FAINT } else { PLAIN };
        let mut spans = vec![
            Span::styled(state, look.style),
            Span::styled(format!("{padding}{time:>TIME_WIDTH$}{:GAP$}", ""), ordinary),
        ];
        let name = if is_selected || summary.attention < Attention::Working { STRONG } else { PLAIN };
        for ((column, width), style) in
            self.columns.iter().zip([name, ordinary, ordinary].into_iter().chain(std::iter::repeat(FAINT)))
        {
            let text = (column.text)(summary);
            let text = if self.width.is_some() { (column.cut)(&text, *width) } else { text };
            spans.push(Span::styled(padded(text, *width), style));
        }
        let ((detail, style), below) = (detail_of(summary), self.detail_below(summary));
        if below.is_empty() && self.detail_room() >= width(&detail).min(DETAIL_WIDTH / 3) {
            spans.push(Span::styled(cut(&detail, self.detail_room()), style));
        }
        let below = below.into_iter().map(|row| Line::from(vec![Span::raw(INDENT), Span::styled(row, style)]));
        [Line::from(spans)].into_iter().chain(below).collect()
    }
}

/// What rests has most likely done so since it last printed. What works may have begun long before, and gets a `+`.
fn time_of(summary: &PaneSummary) -> String {
    match summary.since.map(|since| (since.elapsed(), since.is_exact || summary.attention != Attention::Working)) {
        Some((time, true)) => words::duration(time),
        Some((time, false)) if time.as_secs() > 1 => words::duration(time) + "+",
        _ => String::new(),
    }
}

/// With the gap that follows it.
fn padded(text: String, room: usize) -> String {
    let spaces = room.saturating_sub(width(&text)) + GAP;
    text + &" ".repeat(spaces)
}

pub fn detail_of(summary: &PaneSummary) -> (String, Style) {
    match (summary.attention, summary.took) {
        (Attention::NeedsYou, _) => (phrase(&summary.detail), PLAIN),
        (Attention::Failed, _) => (phrase(&summary.detail), theme::TROUBLE),
        (Attention::Finished, Some(took)) if took.as_secs() > 0 => (format!("took {}", words::duration(took)), FAINT),
        _ => (phrase(&summary.detail), FAINT),
    }
}

/// How many panes are in each state, such as "2 need you", the most urgent first.
pub fn tally<'a>(summaries: impl Iterator<Item = &'a PaneSummary>) -> Vec<(Attention, String)> {
    let mut counts: Vec<(Attention, usize)> = Vec::new();
    for summary in summaries {
        let word = theme::look(summary.attention).word;
        match counts.iter_mut().find(|(counted, _)| theme::look(*counted).word == word) {
            Some((_, count)) => *count += 1,
            None => counts.push((summary.attention, 1)),
        }
    }
    let say = |(attention, count)| match (attention, count) {
        (Attention::NeedsYou, 2..) => (attention, format!("{count} need you")),
        _ => (attention, format!("{count} {}", theme::look(attention).word)),
    };
    counts.into_iter().map(say).collect()
}
