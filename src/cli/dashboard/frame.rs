//! One frame of the live view: the tally, the table, the selected pane's preview, and the keys.

use std::time::Duration;

use ratatui::buffer::Buffer;
use ratatui::layout::{Margin, Rect};
use ratatui::text::{Line, Span};
use ratatui::widgets::{Block, BorderType, Widget};

use super::preview;
use super::table::{Table, tally};
use super::theme::{self, FAINT, PLAIN, STRONG, TROUBLE};
use super::view::{Entry, View};
use crate::cli::words::{self, cut, cut_start, phrase, width, wrap};
use crate::operations::PaneSummary;

const MESSAGE_TIME: Duration = Duration::from_secs(10);
/// From this width the preview is beside the table.
const SIDE_BY_SIDE_FROM: u16 = 190;
/// Below this height there is no preview under the table.
const PREVIEW_FROM: u16 = 14;
const MOST_WARNING_ROWS: usize = 4;

pub fn draw(view: &mut View, buffer: &mut Buffer) {
    let mut rest = buffer.area;
    let room = usize::from(rest.width).saturating_sub(2);
    put(header(view, room), take_top(&mut rest, 1), buffer);
    let footer = footer(view, room);
    put(footer.clone(), take_bottom(&mut rest, footer.len()), buffer);
    let warnings =
        Vec::from_iter(view.overview.iter().flat_map(|overview| &overview.warnings).map(|text| phrase(text)));
    let warnings = paragraph(&warnings.join(" "), room);
    put(warnings.clone(), take_top(&mut rest, warnings.len()), buffer);
    if rest.height >= PREVIEW_FROM {
        take_top(&mut rest, 1);
    }
    if view.selected().is_none() {
        return put([Line::styled(format!(" {}", emptiness(view)), FAINT)], rest, buffer);
    }
    let has_preview = !view.hides_preview && rest.height + 1 >= PREVIEW_FROM;
    let mut preview = None;
    if has_preview && rest.width >= SIDE_BY_SIDE_FROM {
        let side = rest.width * 2 / 5;
        rest.width -= side;
        preview = Some(Rect { x: rest.right(), width: side, ..rest });
    }
    let table = Table::new(view.summaries(), Some(usize::from(rest.width).saturating_sub(2)));
    let heights = Vec::from_iter(view.summaries().map(|summary| table.height(summary)));
    if has_preview && preview.is_none() {
        let (whole, wanted) = (usize::from(rest.height), heights.iter().sum::<usize>() + 2);
        preview = Some(take_bottom(&mut rest, whole.saturating_sub(wanted).max(whole * 2 / 5)));
    }
    draw_table(view, &table, &heights, rest, buffer);
    if let Some((area, summary)) = preview.zip(view.selected()) {
        draw_preview(summary, view.remark.as_deref(), area, buffer);
    }
}

fn take_top(area: &mut Rect, rows: usize) -> Rect {
    let taken = Rect { height: area.height.min(rows.try_into().unwrap_or(u16::MAX)), ..*area };
    (area.y, area.height) = (taken.bottom(), area.height - taken.height);
    taken
}

fn take_bottom(area: &mut Rect, rows: usize) -> Rect {
    let height = area.height.min(rows.try_into().unwrap_or(u16::MAX));
    area.height -= height;
    Rect { y: area.bottom(), height, ..*area }
}

fn put<'a>(lines: impl IntoIterator<Item = Line<'a>>, area: Rect, buffer: &mut Buffer) {
    lines.into_iter().zip(area.rows()).for_each(|(line, row)| line.render(row, buffer));
}

/// Something that went wrong, in as many rows as it needs, within reason.
fn paragraph(trouble: &str, room: usize) -> Vec<Line<'static>> {
    let rows = wrap(trouble, room).into_iter().filter(|row| !row.is_empty()).take(MOST_WARNING_ROWS);
    rows.map(|row| Line::styled(format!(" {row}"), TROUBLE)).collect()
}

fn emptiness(view: &View) -> &'static str {
    match &view.overview {
        None => "Looking…",
        Some(overview) if !overview.summaries.is_empty() => "No pane matches the filter. Esc clears it.",
        Some(overview) if !overview.warnings.is_empty() => "Trying again every second.",
        Some(_) => "No other panes yet.",
    }
}

/// The tally of all panes, whatever the filter, less the states that do not fit.
fn header(view: &View, room: usize) -> [Line<'static>; 1] {
    let mut line = Line::raw(" ");
    for (attention, text) in tally(view.all_summaries().iter()) {
        let part = Span::styled(format!(" {text} "), theme::look(attention).style);
        if line.width() + part.width() <= room + 2 {
            line.push_span(part);
        }
    }
    [line]
}

fn footer(view: &View, room: usize) -> Vec<Line<'static>> {
    let typing = |prompt: String, text: &str| {
        let prompt = cut(&prompt, room * 2 / 3);
        let text = cut_start(&words::drawable(text), room.saturating_sub(width(&prompt) + 1));
        let cursor = Span::styled(" ", PLAIN.reversed());
        vec![Line::from(vec![Span::styled(format!(" {prompt}"), STRONG), Span::raw(text), cursor])]
    };
    match (&view.entry, view.message.as_ref().filter(|(_, told)| told.elapsed() < MESSAGE_TIME)) {
        (Some(Entry::Filter), _) => typing("/".into(), &view.filter),
        (Some(Entry::Answer { control, order, about, text }), _) => {
            let about = about.as_deref().map_or(String::new(), |name| format!("{} · ", phrase(name)));
            let question = cut(&format!("{about}{}", phrase(&control.questions[order.answers.len()])), room);
            [vec![Line::styled(format!(" {question}"), STRONG)], typing("> ".into(), text)].concat()
        }
        (None, Some((Err(trouble), _))) => paragraph(&phrase(trouble), room),
        (None, Some((Ok(done), _))) => vec![Line::raw(format!(" {}", cut(&phrase(done), room)))],
        (None, None) => {
            let filter = match phrase(&view.filter) {
                filter if filter.is_empty() => ("/".into(), "filter".into()),
                filter => ("esc".into(), format!("clear /{}", cut(&filter, 12))),
            };
            let own = [("↑↓", "move"), ("⏎", "seen"), ("a", "all seen"), ("p", "preview")];
            let own = own.map(|(key, name)| (key.into(), name.into()));
            let added = view.controls.iter().map(|control| (control.key.to_string(), control.name.into()));
            let rows = [added.collect(), [("q".into(), "quit".into()), filter].into_iter().chain(own).collect()];
            rows.into_iter().filter(|keys: &Vec<_>| !keys.is_empty()).map(|keys| hints(keys, room)).collect()
        }
    }
}

/// As many keys, each with what it does, as fit.
fn hints(keys: Vec<(String, String)>, room: usize) -> Line<'static> {
    let mut line = Line::raw(" ");
    for (key, name) in keys {
        if line.width() + width(&key) + width(&name) <= room {
            line.extend([Span::styled(key, STRONG), Span::styled(format!(" {name}  "), FAINT)]);
        }
    }
    line
}

fn draw_table(view: &mut View, table: &Table, heights: &[usize], mut area: Rect, buffer: &mut Buffer) {
    let indented = |mark: &'static str, mut line: Line<'static>| {
        line.spans.insert(0, Span::raw(mark));
        line
    };
    if area.height > 4 || heights.iter().sum::<usize>() < usize::from(area.height) {
        put([indented(" ", table.heading())], take_top(&mut area, 1), buffer);
    }
    let overflows = heights.iter().sum::<usize>() > usize::from(area.height) && area.height > 2;
    let last_row = take_bottom(&mut area, overflows.into());
    let fitting = |heights: &mut dyn Iterator<Item = &usize>| {
        let mut room = Some(usize::from(area.height));
        let fits = |height: &&usize| {
            room = room.and_then(|room| room.checked_sub(**height));
            room.is_some()
        };
        heights.take_while(fits).count().max(1)
    };
    let top_to_show = |last: usize| last + 1 - fitting(&mut heights[..=last].iter().rev());
    view.top = view.top.min(top_to_show(heights.len() - 1)).clamp(top_to_show(view.cursor), view.cursor);
    view.page = fitting(&mut heights[view.top..].iter());
    let rows = view.summaries().enumerate().skip(view.top).take(view.page).flat_map(|(index, summary)| {
        let is_selected = index == view.cursor;
        table.rows(summary, is_selected).into_iter().map(move |row| indented(if is_selected { "▌" } else { " " }, row))
    });
    put(rows, area, buffer);
    let unshown = [("↑", view.top), ("↓", heights.len() - view.top - view.page)];
    let unshown = unshown.into_iter().filter(|(_, count)| *count > 0);
    let text = String::from_iter(unshown.map(|(arrow, count)| format!("  {arrow} {count} more")));
    put([Line::styled(text, FAINT)], last_row, buffer);
}

fn draw_preview(summary: &PaneSummary, remark: Option<&str>, area: Rect, buffer: &mut Buffer) {
    let room = usize::from(area.width).saturating_sub(6);
    let name = cut(&phrase(&summary.name), room / 2);
    let facts =
        [Some(phrase(&summary.position)), summary.directory.as_deref().map(words::path), Some(phrase(&summary.id))];
    let facts = cut(&Vec::from_iter(facts.into_iter().flatten()).join(" · "), room.saturating_sub(width(&name) + 1));
    let title = [Span::raw("─ "), Span::styled(name, STRONG.not_dim()), Span::raw(format!(" {facts} "))];
    let remark = remark.map(|remark| Span::styled(format!(" {} ", cut(&phrase(remark), room)), PLAIN.not_dim()));
    let block = Block::bordered().border_type(BorderType::Rounded).border_style(FAINT);
    block.title(Vec::from(title)).title_bottom(Vec::from_iter(remark)).render(area, buffer);
    let inside = area.inner(Margin::new(2, 1));
    let rows = preview::rows(&summary.screen, inside.width.into(), inside.height.into());
    put(rows.into_iter().map(Line::raw), inside, buffer);
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use ratatui::crossterm::event::KeyCode;

    use super::*;
    use crate::analysis::state::Verdict;
    use crate::operations::{Attention, Overview};

    fn summary(index: usize, text: &str) -> PaneSummary {
        PaneSummary {
            id: format!("%{index}{text}"),
            name: text.into(),
            title: None,
            position: text.into(),
            tab_id: None,
            pid: None,
            is_focused: false,
            directory: Some(text.into()),
            command: Some(text.into()),
            verdict: Verdict::unread(text),
            health: None,
            ports: Vec::new(),
            attention: [Attention::NeedsYou, Attention::Failed, Attention::Working][index % 3],
            since: None,
            detail: text.repeat(3),
            took: None,
            screen: text.repeat(9),
        }
    }

    proptest! {
        #![proptest_config(crate::testing::seeded(128))]

        #[test]
        fn any_text_at_any_size_is_drawn_as_text_with_the_selection_in_sight(
            texts in prop::collection::vec("[a ?日─\u{301}\x1b\u{9b}\u{202E}\n]{0,40}", 1..30),
            sizes in prop::collection::vec((0..220u16, 0..40u16, 0..12usize), 1..4),
        ) {
            let mut view = View::default();
            let summaries = texts.iter().enumerate().map(|(index, text)| summary(index, text)).collect();
            view.show(Some(Overview { summaries, warnings: Vec::new() }));
            for (columns, rows, steps) in sizes {
                (0..steps).for_each(|_| _ = view.press(KeyCode::Down.into()));
                let mut buffer = Buffer::empty(Rect::new(0, 0, columns, rows));
                draw(&mut view, &mut buffer);
                let drawn = String::from_iter(buffer.content.iter().map(|cell| cell.symbol()));
                prop_assert!(!drawn.contains(['\x1b', '\u{9b}', '\u{202E}', '\n']), "{:?}", drawn);
                prop_assert!(drawn.contains('▌') || columns == 0 || rows < 3);
            }
        }
    }
}
