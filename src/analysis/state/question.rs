//! Reads a question's text and options off the screen, starting from the line where a rule found it.

use std::ops::Range;

use unicode_width::UnicodeWidthStr;

use super::rules::{Pattern, Place};
use super::screen::{Screen, is_border};
use super::view::{Found, View};
use super::{menu, shortened};

const LONGEST_TEXT: usize = 1000;
const LONGEST_OPTION: usize = 200;
const MOST_OPTIONS: usize = 20;
/// How many lines above its options a dialog's top is looked for.
const TALLEST_TEXT: usize = 60;
/// How many lines are taken as the text of a dialog whose top is not found.
const USUAL_TEXT: usize = 8;
/// How many lines of description or preview may follow an option.
const TALLEST_OPTION: usize = 16;

/// The marks of the selected option.
const POINTERS: [char; 7] = ['❯', '›', '>', '▶', '▸', '➜', '→'];
/// Radio buttons and check boxes.
const BULLETS: [char; 8] = ['●', '○', '◯', '◉', '◻', '◼', '☐', '☑'];
/// The answers in brackets on a prompt's line, such as `[Y/n]`.
static CHOICES: Pattern = Pattern::new(r"[\[(]((?:\[?[\w?]+\]?[/,|])+[\w?\[\]/,]*?)(?: \[\w+\])?[\])](?:[ :?]|$)");

pub struct Asked {
    /// The one line that says best what is asked.
    pub headline: String,
    pub text: String,
    pub options: Vec<String>,
}

/// Options, and the line of the first.
struct Options {
    first_line: usize,
    labels: Vec<String>,
}

pub fn read(view: &View, found: &Found) -> Asked {
    let screen = view.screen;
    let (lines, options) = match (found.line, &found.rule.question) {
        (_, Some(question)) => (vec![question.as_str()], Vec::new()),
        (None, None) => (vec![found.text.as_str()], Vec::new()),
        (Some(line), None) if matches!(found.rule.place, Place::Cursor | Place::LastLine | Place::AboveCursor) => {
            let listed = numbered_options(screen, line).filter(|_| follows_a_list(screen, line));
            let options = found.buttons.as_deref().map(buttons).or_else(|| choices(&found.text));
            let question_above = (line.saturating_sub(1)..line).filter(|_| !found.text.contains(char::is_alphabetic));
            let context = question_above.map(|index| screen.bare(index)).filter(|text| numbered(text).is_none());
            let lines = context.filter(|text| !text.is_empty()).chain([found.text.as_str()]).collect();
            (lines, options.or(listed.map(|options| options.labels)).unwrap_or_default())
        }
        (Some(line), None) => dialog(view, line, found.buttons.as_deref()),
    };
    let headline = lines.iter().rev().find(|line| line.contains('?') && !line.starts_with("? ")).or(lines.first());
    let headline = headline.map_or(found.text.clone(), |line| without_padding(line));
    let text = lines.iter().map(|line| without_padding(line)).collect::<Vec<_>>().join("\n");
    Asked {
        text: shortened(if text.is_empty() { &headline } else { &text }, LONGEST_TEXT),
        options: options.iter().take(MOST_OPTIONS).map(|label| shortened(label, LONGEST_OPTION)).collect(),
        headline,
    }
}

/// The lines of text and the options of the dialog that `line` is part of.
fn dialog<'a>(view: &View<'a>, line: usize, row_of_buttons: Option<&str>) -> (Vec<&'a str>, Vec<String>) {
    let screen = view.screen;
    let options = match row_of_buttons {
        Some(row) if screen.bare(line).contains("? ") => return (vec![screen.bare(line)], buttons(row)),
        Some(row) => Some(Options { first_line: line, labels: buttons(row) }),
        None => {
            let (numbered, pointed) = (numbered_options(screen, line), pointed_options(view, line));
            // A numbered list further up is part of the text, such as a plan.
            [pointed, numbered].into_iter().flatten().max_by_key(|options| options.first_line)
        }
    };
    let asks_itself = menu::is_question(screen.bare(line)) && !menu::is_option(screen.bare(line));
    let end = options.as_ref().map_or(line + usize::from(asks_itself), |options| options.first_line);
    let texts = text_above(view, end).map(|index| without_side_bar(screen, index)).filter(|text| !text.is_empty());
    (texts.collect(), options.map(|options| options.labels).unwrap_or_default())
}

/// A bare line, without the side bar that shares the lines of a dialog drawn with a heavy left border.
fn without_side_bar<'a>(screen: &'a Screen, line: usize) -> &'a str {
    /// More spaces in a row than a dialog's own text has.
    const GAP: &str = "                ";
    match screen.line(line).trim_start().strip_prefix('┃') {
        Some(text) => text.split(GAP).next().unwrap_or_default().trim(),
        None => screen.bare(line),
    }
}

/// The lines of a dialog's text, which ends before line `end`.
fn text_above(view: &View, end: usize) -> Range<usize> {
    let screen = view.screen;
    let end = (0..end).rev().find(|&index| !screen.bare(index).is_empty()).map_or(0, |last| last + 1);
    let has_side = |index: usize| screen.drawn(index).trim_start().starts_with(['│', '┃', '├', '║']);
    let is_blank = |index: usize| screen.line(index).is_empty();
    let is_boxed = end > 0 && has_side(end - 1);
    let is_outside = |&index: &usize| match is_boxed {
        true => !has_side(index),
        false => {
            screen.line(index).trim_start().starts_with(['─', '▔', '╭', '╰'])
                || view.starts_entry(index)
                || index > 0 && is_blank(index) && is_blank(index - 1)
        }
    };
    let usual = screen.tail(0..end, USUAL_TEXT).start;
    let top = (end.saturating_sub(TALLEST_TEXT)..end).rev().find(is_outside).map(|outside| outside + 1);
    let question = (usual..end).rev().find(|&index| menu::is_question(screen.bare(index)));
    match top {
        Some(top) if top < end && (is_boxed || view.agent.is_some()) => top..end,
        _ if view.agent.is_some() => usual..end,
        // Above an ordinary program's question is only earlier output.
        _ => question.unwrap_or(end.saturating_sub(1))..end,
    }
}

/// The number and label of an option such as `❯ 2. No` or `2 (○) No`.
pub fn numbered(line: &str) -> Option<(usize, &str)> {
    let line = line.trim_start_matches(|c| c == ' ' || is_border(c) || POINTERS.contains(&c) || "●↓↑".contains(c));
    let rest = line.trim_start_matches(|c: char| c.is_ascii_digit());
    let number = line[..line.len() - rest.len()].parse().ok()?;
    let label = [". ", ") ", " (●) ", " (○) "].iter().find_map(|mark| rest.strip_prefix(mark))?;
    Some((number, label.trim_start()))
}

/// Whether a prompt comes right after a numbered list.
fn follows_a_list(screen: &Screen, line: usize) -> bool {
    screen.tail(0..line, 1).next().is_some_and(|above| numbered(screen.line(above)).is_some())
}

/// The lowest run of options that are numbered one after another, near `line`.
fn numbered_options(screen: &Screen, line: usize) -> Option<Options> {
    let mut run: Vec<(usize, usize)> = Vec::new();
    for index in (0..screen.len()).rev() {
        let next = run.last().copied();
        if next.map_or(line, |(next_line, _)| next_line).saturating_sub(index) > TALLEST_OPTION {
            break;
        }
        match numbered(screen.line(index)) {
            Some((number, _)) if next.is_none_or(|(_, next_number)| number + 1 == next_number) => {
                run.push((index, number))
            }
            _ => {}
        }
        if run.last().is_some_and(|&(_, number)| number <= 1) {
            break;
        }
    }
    let &(first_line, _) = run.last().filter(|_| run.len() > 1)?;
    let width = drawn_width(screen);
    Some(Options {
        first_line,
        labels: run.iter().rev().map(|&(index, _)| numbered_label(screen, index, width)).collect(),
    })
}

/// The width of the widest line, which is the pane's if a border runs across it.
fn drawn_width(screen: &Screen) -> usize {
    (0..screen.len()).map(|index| screen.drawn(index).width()).max().unwrap_or_default()
}

/// Whether a line's first word would have fit on the line above, so that it was not wrapped from there.
fn would_have_fit(screen: &Screen, line: usize, width: usize) -> bool {
    /// The columns that an agent leaves free at the right.
    const MARGIN: usize = 4;
    let first_word = screen.bare(line).split(' ').next().unwrap_or_default();
    screen.line(line - 1).width() + 1 + first_word.width() + MARGIN <= width
}

/// An option's label, with the lines that it wraps onto in a pane of this width, and without a preview beside it.
fn numbered_label(screen: &Screen, line: usize, width: usize) -> String {
    let mut label = numbered(screen.line(line)).map_or("", |(_, label)| label).to_owned();
    if let Some(preview) = ["  ┌", "  │", "  └"].iter().filter_map(|corner| screen.drawn(line).find(corner)).min()
        && let Some((_, beside)) = numbered(&screen.drawn(line)[..preview])
    {
        return without_padding(beside);
    }
    for next in line + 1..screen.len() {
        let text = screen.bare(next);
        if text.is_empty()
            || would_have_fit(screen, next, width)
            || numbered(text).is_some()
            || !screen.line(next).starts_with("    ")
        {
            break;
        }
        label = format!("{label} {text}");
    }
    without_padding(&label)
}

/// Options without numbers near `line`: the one that is pointed at, and its neighbours in the same column.
fn pointed_options(view: &View, line: usize) -> Option<Options> {
    let screen = view.screen;
    let label = |index: usize| {
        screen.line(index).trim_start_matches(|c| c == ' ' || c == '┃' || POINTERS.contains(&c) || BULLETS.contains(&c))
    };
    let column = |index: usize| screen.line(index).width().saturating_sub(label(index).width());
    let is_pointed = |&index: &usize| screen.bare(index).starts_with(POINTERS) || screen.bare(index).starts_with('●');
    let pointed = (line.saturating_sub(TALLEST_OPTION)..screen.len()).rev().find(is_pointed)?;
    if numbered(screen.line(pointed)).is_some() || view.starts_entry(pointed) && pointed < line {
        return None;
    }
    let is_option = |&index: &usize| !screen.bare(index).is_empty() && column(index) == column(pointed);
    let first_line = (0..=pointed).rev().take_while(is_option).last()?;
    let first_line = first_line + usize::from(first_line < pointed && menu::is_question(screen.bare(first_line)));
    // A wrapped label goes on in the column of the options. Where those start with capitals, its rest rarely does.
    let (width, is_capitalised) = (drawn_width(screen), |index: usize| label(index).starts_with(char::is_uppercase));
    let is_wrapped = |index: usize| {
        let has_mark = screen.bare(index).starts_with(|c| POINTERS.contains(&c) || BULLETS.contains(&c));
        is_capitalised(pointed) && !is_capitalised(index) && !has_mark && !would_have_fit(screen, index, width)
    };
    let mut labels: Vec<String> = Vec::new();
    for index in (first_line..screen.len()).take_while(is_option) {
        let text = without_padding(label(index));
        match labels.last_mut().filter(|_| is_wrapped(index)) {
            Some(last) => last.extend([" ", &text]),
            None => labels.push(text),
        }
    }
    (labels.len() > 1).then_some(Options { first_line, labels })
}

/// The labels in a row such as `Allow once   Reject`, `<Yes> <No>` or `(Y)es/(N)o`.
fn buttons(row: &str) -> Vec<String> {
    let labels = row.split("  ").flat_map(|part| part.split(['/', '<', '>']));
    labels
        .map(|label| label.trim_matches(|c| c == ' ' || BULLETS.contains(&c)))
        .filter(|label| !label.is_empty())
        .map(Into::into)
        .collect()
}

fn choices(prompt: &str) -> Option<Vec<String>> {
    let group = CHOICES.regex().captures_iter(prompt.as_bytes()).last()?.get(1)?;
    let answers = prompt.get(group.range())?.split(['/', ',', '|']).map(|answer| answer.trim_matches(['[', ']']));
    Some(answers.filter(|answer| !answer.is_empty()).map(Into::into).collect())
}

/// Shrinks the padding between columns to two spaces.
fn without_padding(text: &str) -> String {
    text.split("  ").map(str::trim).filter(|part| !part.is_empty()).collect::<Vec<_>>().join("  ")
}
