//! The commands between a pane's prompts, where no marks say what they are.

use super::candidates::Candidates;
use super::ending::{answers_no, was_stopped};
use super::foreground::{Foreground, may_change_directory, may_change_prompt, opens_a_shell};
use super::prompt::{Body, Candidate};
use super::status::{self, Shown};
use super::typed::Typed;
use super::{Boundaries, Located, Transcript, as_failure};
use crate::analysis::programs::{INTERRUPTED, is_failure, is_prompt_sign, is_shell};
use crate::analysis::rules::Rulebook;
use crate::model::{CommandState, Holder, Point};
use crate::text::Snapshot;

/// After a prompt that is only `#`, these tell a command from a comment.
const COMMON_PROGRAMS: &str = "apk apt apt-get bash cargo cat cc cd chmod clang clear cp curl df docker echo env exit export \
    false find gcc git go grep head java javac ls make mkdir mv mvn node npm npx pip pnpm printf ps pwd pytest python \
    python3 rm seq sh sleep source ssh systemctl tail touch true tsc uname whoami yarn";

/// A prompt, and all that belongs to it.
struct Entry<'a> {
    at: Candidate<'a>,
    typed: Typed<'a>,
    /// The status that it shows for the command before it.
    status: Option<i32>,
}

/// Reads the lines from `first` on. `None` if no prompt can be told with confidence.
pub fn read(rules: &Rulebook, snapshot: &Snapshot, first: usize, foreground: &Foreground<'_>) -> Option<Transcript> {
    let candidates = Candidates::find(snapshot, first, foreground);
    let waiting = candidates.waiting();
    let last = waiting.or_else(|| candidates.running())?;
    let entries = entries(snapshot, candidates.shells(last));
    let mut transcript =
        Transcript { at_prompt: waiting.is_some(), boundaries: Boundaries::Inferred, ..Transcript::default() };
    for (index, entry) in entries.iter().enumerate() {
        let is_waiting = transcript.at_prompt && index + 1 == entries.len();
        // Output without a newline shares its line with the next prompt, and must not be skipped with it.
        let shares_line = entry.at.column > 0 && entry.typed.text.is_empty();
        let end = if is_waiting { entry.typed.end.max(snapshot.cursor_line() + 1) } else { entry.typed.end };
        transcript.shell_lines.extend(entry.at.top + usize::from(shares_line)..end);
    }
    let has_ended = |last: &Entry<'_>| has_ended_at_an_unknown_prompt(snapshot, last, foreground);
    if !transcript.at_prompt && (is_background_output(&entries, foreground) || entries.last().is_some_and(has_ended)) {
        return Some(Transcript { boundaries: Boundaries::None, ..transcript });
    }

    for (index, entry) in entries.iter().enumerate().rev().skip(transcript.at_prompt.into()) {
        if is_doubtful(entry) {
            return Some(transcript.without_boundaries_unless_any());
        }
        let next = entries.get(index + 1);
        if entry.typed.is_unused() || next.is_some_and(|next| was_not_entered(snapshot, entry, next)) {
            continue;
        }
        let mut command = locate(rules, snapshot, Some(entry), next);
        let is_open = match next {
            Some(next) => is_still_open(entry, next, foreground),
            None => foreground.holder == Holder::RemoteShell && opens_a_shell(&entry.typed.text),
        };
        if transcript.opener.is_none() && is_open {
            transcript.opener = Some(transcript.commands.len());
            command.state = if next.is_some() { CommandState::Unknown } else { CommandState::Running };
            command.failure = None;
        }
        transcript.commands.push(command);
    }
    if first == 0 && transcript.opener.is_none() {
        transcript.commands.extend(command_above(rules, snapshot, &entries[0]));
    }
    Some(transcript.without_boundaries_unless_any())
}

/// The running command, once its own line has left the history or been cleared. All the text is then its output.
pub fn read_without_prompts(rules: &Rulebook, snapshot: &Snapshot, foreground: &Foreground<'_>) -> Option<Transcript> {
    let text = foreground.typed?;
    // A line that shows it is a prompt which could not be told, and what is above that line is not its output.
    if snapshot.lines(0..snapshot.len()).any(|line| foreground.text_before_command(line).is_some()) {
        return None;
    }
    let command = Located { text: Some(text.to_owned()), ..locate(rules, snapshot, None, None) };
    Some(Transcript { commands: vec![command], boundaries: Boundaries::Inferred, ..Transcript::default() })
}

impl Transcript {
    fn without_boundaries_unless_any(self) -> Self {
        let has_any = self.at_prompt || !self.commands.is_empty();
        Self { boundaries: if has_any { self.boundaries } else { Boundaries::None }, ..self }
    }
}

fn entries<'a>(snapshot: &'a Snapshot, shells: Vec<Vec<Candidate<'a>>>) -> Vec<Entry<'a>> {
    let end = (snapshot.cursor_line() + 1).min(snapshot.len());
    let limits = Vec::from_iter(shells.iter().flatten().skip(1).map(|next| next.top).chain([end]));
    let mut entries: Vec<Entry<'a>> = Vec::new();
    for shell in shells {
        let start = entries.len();
        for at in shell {
            let typed = Typed::read(snapshot, at.line, at.prompt.typed, limits[entries.len()]);
            entries.push(Entry { at, typed, status: None });
        }
        let shown = Vec::from_iter(entries[start..].iter().map(|entry| Shown::read(entry.parts(snapshot))));
        let has_other_cause = |index: usize| {
            let (Typed { text, end, .. }, next) = (&entries[start + index - 1].typed, entries[start + index].at.top);
            let output = snapshot.slice(snapshot.offset_of(*end)..snapshot.offset_of(next));
            let has_moved = may_change_directory(text) && output.trim().is_empty();
            let has_nested = text.split(' ').next().is_some_and(is_shell) && opens_a_shell(text);
            text.ends_with('&') || has_moved || has_nested || was_stopped(Some(text), None, output)
        };
        let statuses = status::statuses(&shown, has_other_cause);
        entries[start..].iter_mut().zip(statuses).for_each(|(entry, status)| entry.status = status);
    }
    entries
}

impl<'a> Entry<'a> {
    /// Its header, its own line and its right-hand part, without what was typed.
    fn parts(&self, snapshot: &'a Snapshot) -> [&'a str; 3] {
        let header = if self.at.top < self.at.line { snapshot.line(self.at.line - 1) } else { "" };
        [header, self.at.prompt.text, self.typed.right_prompt]
    }

    /// The offset at which it starts. Masks change the length of a line, so a place inside one is found by its cell.
    fn offset(&self, snapshot: &Snapshot) -> usize {
        let start = snapshot.offset_of(self.at.top);
        let rows = snapshot.row_of(self.at.top)..snapshot.row_of(self.at.top + 1);
        let cells = rows.flat_map(|row| (0..snapshot.frame.width).map(move |col| Point { row, col }));
        let is_past_the_output = |offset: &usize| snapshot.slice(start..*offset).len() >= self.at.column;
        cells.map(|cell| snapshot.offset_at(cell)).find(is_past_the_output).unwrap_or(start)
    }
}

/// The command that was typed at one prompt and ran until the next. Either may be out of sight.
fn locate(rules: &Rulebook, snapshot: &Snapshot, entry: Option<&Entry<'_>>, next: Option<&Entry<'_>>) -> Located {
    let echo = entry.map_or(0..0, |entry| entry.at.top..entry.typed.end);
    let start = snapshot.offset_of(echo.end);
    let end = next.map_or(snapshot.offset_of(snapshot.len_without_blank_tail()), |next| next.offset(snapshot));
    let mut command = Located {
        boundaries: Boundaries::Inferred,
        text: entry.map(|entry| entry.typed.text.clone()),
        state: if next.is_some() { CommandState::Finished(None) } else { CommandState::Running },
        echo,
        output: start..end.max(start),
        start_is_missing: entry.is_none(),
        ..Located::default()
    };
    command.read_ending(snapshot);
    command.failure = next.and_then(|next| match next.status {
        Some(status) if !is_failure(status) || command.is_stopped => None,
        Some(status) if answers_no(command.text.as_deref(), status) => command.verdict(rules, snapshot),
        Some(_) if !command.is_in_background() => command.verdict(rules, snapshot).or_else(|| {
            let parts = next.parts(snapshot).into_iter().filter(|part| !part.is_empty());
            Some(as_failure(&parts.flat_map(str::split_whitespace).collect::<Vec<_>>().join(" ")))
        }),
        _ => command.verdict(rules, snapshot),
    });
    command
}

/// The command whose output stands above the first prompt. At the very top of a pane that may be a greeting instead,
/// so there it counts only if it failed, as after `clear; make`.
fn command_above(rules: &Rulebook, snapshot: &Snapshot, first: &Entry<'_>) -> Option<Located> {
    let command = locate(rules, snapshot, None, Some(first));

    let has_output = !snapshot.slice(command.output.clone()).trim().is_empty();
    (has_output && (!snapshot.starts_at_the_beginning() || command.failure.is_some())).then_some(command)
}

/// Whether the shell went from a half-typed line to its next prompt without running it.
fn was_not_entered(snapshot: &Snapshot, entry: &Entry<'_>, next: &Entry<'_>) -> bool {
    let between = snapshot.slice(snapshot.offset_of(entry.typed.end)..next.offset(snapshot)).trim();
    // zsh does not echo Ctrl-C at its prompt, while a program that is interrupted leaves `^C`.
    let was_given_up = next.status == Some(INTERRUPTED) && between.is_empty();
    // bash lists the ways to complete a word, and then draws the line again.
    let partial_word = entry.typed.text.rsplit([' ', '/']).next().unwrap_or_default();
    let lists_completions = !partial_word.is_empty()
        && next.typed.text.starts_with(&entry.typed.text)
        && between.contains("  ")
        && between.split_whitespace().all(|word| word.starts_with(partial_word));
    was_given_up || lists_completions
}

/// Whether the shell that a command opened is the one that showed the prompts since.
fn is_still_open(entry: &Entry<'_>, next: &Entry<'_>, foreground: &Foreground<'_>) -> bool {
    let (text, leads_elsewhere) = (&entry.typed.text, foreground.holder == Holder::RemoteShell);
    if entry.at.prompt.shape == next.at.prompt.shape {
        return leads_elsewhere && opens_a_shell(text) && foreground.was_started_by(text);
    }
    opens_a_shell(text) && !text.starts_with("exec ") || leads_elsewhere && entry.at.prompt.is_telling
}

/// Whether a prompt is a lone `>` or `#` that may as well be output, so that nothing above it can be relied on.
fn is_doubtful(entry: &Entry<'_>) -> bool {
    let program = entry.typed.text.split([' ', ';']).next().unwrap_or_default();
    let is_command = entry.typed.is_unused()
        || program.starts_with(['.', '/', '~', '('])
        || program.contains('=')
        || COMMON_PROGRAMS.split_whitespace().any(|common| common == program);
    let shape = entry.at.prompt.shape;
    let has_header = entry.at.top < entry.at.line;
    shape.body == Body::Nothing && !has_header && (shape.sign == '>' || shape.sign == '#' && !is_command)
}

/// Whether what follows the last prompt was printed over it while the shell waited, rather than typed.
fn is_background_output(entries: &[Entry<'_>], foreground: &Foreground<'_>) -> bool {
    let Some((last, earlier)) = entries.split_last() else { return false };
    let started_a_job = |entry: &Entry<'_>| entry.typed.text.ends_with('&') || entry.typed.text == "bg";
    last.typed.is_unused() || foreground.holder == Holder::Shell && earlier.iter().any(started_a_job)
}

/// Whether the command at the last known prompt is over, although no prompt was recognised below it.
fn has_ended_at_an_unknown_prompt(snapshot: &Snapshot, last: &Entry<'_>, foreground: &Foreground<'_>) -> bool {
    let (Typed { text, end, .. }, cursor_line) = (&last.typed, snapshot.cursor_line());
    if !snapshot.reaches_end() || !(*end..snapshot.len()).contains(&cursor_line) {
        return false;
    }
    let at_cursor = snapshot.line(cursor_line);
    match foreground.holder {
        // The shell has the terminal while a builtin runs too. A loop prints whole lines, and `read` asks at once.
        Holder::Shell if foreground.is_exact => {
            let asks = cursor_line == *end && text.split([' ', ';']).any(|word| ["read", "vared"].contains(&word));
            may_change_prompt(text) || !at_cursor.is_empty() && !asks
        }
        Holder::Shell => at_cursor.ends_with(is_prompt_sign) && snapshot.cursor_follows_a_space(),
        Holder::Program => {
            let shows_the_job = |line| foreground.text_before_command(line).is_some_and(|before| !is_an_echo(before));
            !foreground.was_started_by(text) && snapshot.lines(*end..cursor_line).any(shows_the_job)
        }
        Holder::RemoteShell => false,
    }
}

/// Whether the text before a command is what a script runner or `set -x` puts there, and so no prompt.
fn is_an_echo(before: &str) -> bool {
    ["", "$", ">", "+"].contains(&before.trim())
}
