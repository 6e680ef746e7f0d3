//! Tells whether a pane's prompts have a line above the one on which the person types.

use std::collections::HashSet;

use super::candidates::Candidate;
use super::foreground::may_change_directory;
use super::prompt::Body;
use crate::text::Snapshot;

/// Gives each prompt its header, if prompts of this shape have one. Lines that then lack it were output, and go.
pub fn attach(snapshot: &Snapshot, prompts: &mut Vec<Candidate<'_>>) {
    let above: Vec<Option<&str>> = (0..prompts.len()).map(|index| line_above(snapshot, prompts, index)).collect();
    let resembles_a_neighbour = |index: usize| {
        let neighbours = index.saturating_sub(2)..(index + 3).min(above.len());
        neighbours.filter(|other| *other != index).any(|other| are_alike(above[index], above[other]))
    };
    let fits = Vec::from_iter((0..above.len()).map(|index| {
        above[index].is_some_and(|line| is_telling(line) || is_a_path(line) || resembles_a_neighbour(index))
    }));
    let Some(last) = prompts.len().checked_sub(1) else { return };
    let is_short = is_short(&prompts[last]);
    let in_view = prompts.iter().filter(|prompt| prompt.line > 0 || snapshot.reaches_top).count();
    let fitting = fits.iter().filter(|fits| **fits).count();
    let telling = above.iter().flatten().filter(|line| is_telling(line)).count();
    // The same command may well end with the same line each time.
    let commands = (1..prompts.len()).filter(|index| fits[*index]).map(|index| prompts[index - 1].prompt.typed);
    let follow_different_commands = commands.collect::<HashSet<_>>().len() > 1;
    let starts_the_pane = snapshot.reaches_top && prompts[0].line == 1 && fits[0];
    let is_ornate = !prompts[last].prompt.shape.sign.is_ascii();
    let all_have_one = if is_short {
        fitting * 3 >= in_view * 2 && (telling > 0 || follow_different_commands || starts_the_pane || is_ornate)
            || telling > 2 && telling * 4 >= in_view
    } else {
        fitting == in_view && (follow_different_commands && in_view > 3 || starts_the_pane && in_view > 1)
    };
    if !all_have_one || fitting == 0 {
        // A transient prompt loses its header when a command is entered.
        if is_short && above[last].is_some_and(is_telling) {
            prompts[last].top -= 1;
        }
        return;
    }
    let (mut index, mut has_moved) = (0, false);
    prompts.retain_mut(|prompt| {
        let has_header = above[index].is_some() && (fits[index] || has_moved || index == last);
        let stays = has_header || prompt.line == 0 || index == last;
        prompt.top -= usize::from(has_header);
        has_moved = stays && may_change_directory(prompt.prompt.typed);
        index += 1;
        stays
    });
}

/// Whether a prompt's own line says so little that the rest is likely to be above it.
pub fn is_short(candidate: &Candidate<'_>) -> bool {
    match candidate.prompt.shape.body {
        Body::Nothing => true,
        Body::Fixed(word) => !word.contains(char::is_alphanumeric),
        _ => false,
    }
}

/// Whether a line shows where the person is, in a way that output hardly ever does.
pub fn is_telling(line: &str) -> bool {
    let is_place = |word: &str| {
        let word = word.trim_start_matches(['[', '(']);
        let after_login = word.split_once('@').and_then(|(_, host)| host.split_once(':')).map(|(_, path)| path);
        word == "~" || word.starts_with("~/") || after_login.is_some_and(|path| path.starts_with(['~', '/']))
    };
    let is_font_icon = |character| ('\u{e000}'..='\u{f8ff}').contains(&character);
    let is_indented = line.starts_with("  ");
    !is_indented
        && (line.starts_with(['╭', '┌', '┏', '╔'])
            || line.contains(is_font_icon)
            || !line.contains(": ") && line.split(' ').take(6).any(is_place))
}

fn is_a_path(line: &str) -> bool {
    line.starts_with('/') && !line.contains(':')
}

/// The line above a prompt, if it could be a header.
fn line_above<'a>(snapshot: &'a Snapshot, prompts: &[Candidate<'_>], index: usize) -> Option<&'a str> {
    let line = prompts[index].line.checked_sub(1)?;
    let is_a_prompt = index > 0 && prompts[index - 1].line == line;
    Some(snapshot.line(line)).filter(|text| !text.is_empty() && !is_a_prompt && prompts[index].column == 0)
}

/// Whether two lines start with the same word, apart from its digits and any `(venv)` before it.
fn are_alike(one: Option<&str>, other: Option<&str>) -> bool {
    fn opening(line: &str) -> Vec<char> {
        let word = line.split(' ').find(|word| !word.starts_with('(')).unwrap_or(line);
        word.chars().map(|character| if character.is_ascii_digit() { '0' } else { character }).collect()
    }
    // A bare number starts too much output, and an indented line is never a header.
    let says_enough = |word: &[char]| word.iter().any(|character| *character != '0');
    one.zip(other).is_some_and(|(one, other)| says_enough(&opening(one)) && opening(one) == opening(other))
}
