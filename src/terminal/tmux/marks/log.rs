//! Commands, from the log that the `shell-init` hook keeps in the pane option `@mcp_commands`.
//!
//! Hooks stay loaded in running shells across upgrades, so this format may gain fields but not change:
//! `|KIND;shell pid;pane pid;history size;cursor row;cursor column;width;DETAIL;time;start length;END`.
//!
//! - KIND `C` is a command, with the detail `directory;command;doubtful;nonce;echo`. `P` is a prompt, with the detail
//!   `status`. In a detail, `%XX` stands for a byte.
//! - `time` is on the server's clock, and `start length` is that of the pane's start command. Older hooks omit both.
//! - END is `.` if the shell is on the pane's tty. Otherwise it is `?`, or `!` under a full-screen program.
//!
//! The hook drops the oldest text, so the first entry may be cut.

use std::collections::HashSet;
use std::time::SystemTime;

use percent_encoding::percent_decode_str;

use crate::model::{Command, CommandState, Marks, Point};

/// The hook cuts a field at this many characters.
const LONGEST_FIELD: usize = 1000;

struct Entry<'a> {
    shell: &'a str,
    pane_pid: &'a str,
    start_command_length: Option<&'a str>,
    is_on_the_panes_tty: bool,
    point: Point,
    width: u32,
    time: Option<SystemTime>,
    event: Event,
}

enum Event {
    Command(Box<Command>),
    /// With the status of the command before it.
    Prompt(Option<i32>),
}

impl<'a> Entry<'a> {
    fn parse(text: &'a str) -> Option<Self> {
        let fields: Vec<&str> = text.split(';').collect();
        let [kind, shell, pane_pid, history, row, col, width, detail @ .., end @ ("." | "?")] = &fields[..] else {
            return None;
        };
        let [Ok(history), Ok(row), Ok(col), Ok(width)] = [history, row, col, width].map(|n| n.parse::<u32>()) else {
            return None;
        };
        let (event, later) = match (*kind, detail) {
            ("C", [directory, text, doubtful, nonce, echo, later @ ..]) => {
                let command = Command {
                    id: format!("{shell} {history} {row} {nonce}"),
                    text: decode(text),
                    text_is_doubtful: *doubtful == "1" || text.chars().count() >= LONGEST_FIELD,
                    working_directory: decode(directory),
                    echo: Some(percent_decode_str(echo).decode_utf8_lossy().trim_end().into()),
                    ..Command::default()
                };
                (Event::Command(command.into()), later)
            }
            ("P", [status, later @ ..]) => (Event::Prompt(status.parse().ok()), later),
            _ => return None,
        };
        Some(Self {
            shell,
            pane_pid,
            start_command_length: later.get(1).copied(),
            is_on_the_panes_tty: *end == ".",
            point: Point { row: u64::from(history) + u64::from(row), col },
            width,
            time: later.first().and_then(|seconds| super::time(seconds)),
            event,
        })
    }
}

/// The entries of the shells that the pane shows now. `pane_pid` is empty if tmux has forgotten it.
fn own_entries<'a>(log: &'a str, pane_pid: &'a str, start_command_length: &str) -> Vec<Entry<'a>> {
    let mut entries = Vec::from_iter(log.split('|').skip(1).filter_map(Entry::parse));
    // A respawned pane keeps its options. With no pid to go by, another start command gives that away.
    let is_same_start = |last: &&Entry| last.start_command_length.is_none_or(|length| length == start_command_length);
    let last_pid = entries.last().filter(is_same_start).map(|last| last.pane_pid);
    let pane_pid = Some(pane_pid).filter(|pid| !pid.is_empty()).or(last_pid);
    entries.retain(|entry| Some(entry.pane_pid) == pane_pid);

    // A shell on another tty is the pane's under a wrapper such as `script`, but not in an editor that merely inherited
    // `$TMUX_PANE`. It counts once the pane has been seen to echo a command of its own.
    let (mut echoed, mut previous) = (HashSet::new(), None);
    for entry in &entries {
        if let Event::Command(command) = &entry.event {
            let place = Some((entry.point, &command.echo));
            if entry.point.col == 0 && place != previous && is_echoed(command) {
                echoed.insert(entry.shell);
            }
            if entry.is_on_the_panes_tty || echoed.contains(entry.shell) {
                previous = place;
            }
        }
    }
    entries.retain(|entry| entry.is_on_the_panes_tty || echoed.contains(entry.shell));
    entries
}

/// Whether the pane's last line ended in the command, or in it and a prompt on the right.
fn is_echoed(command: &Command) -> bool {
    let (Some(echo), Some(text)) = (&command.echo, &command.text) else { return false };
    echo.split("   ").any(|part| part.strip_suffix(text).is_some_and(|prompt| prompt.ends_with(char::is_whitespace)))
}

/// `None` if no shell of the pane's present program has made an entry.
pub fn parse(log: &str, pane_pid: &str, start_command_length: &str) -> Option<Marks> {
    let mut commands: Vec<(&str, Command)> = Vec::new();
    let (mut prompt, mut prompt_origin) = (None, None);
    for Entry { shell, point, width, time, event, .. } in own_entries(log, pane_pid, start_command_length) {
        // Any later entry shows that a command is over, or has started the shell that made the entry.
        if let Some((_, last)) = commands.last_mut().filter(|(_, last)| last.state == CommandState::Running) {
            last.state = CommandState::Unknown;
        }
        match event {
            Event::Command(command) => {
                let command = Command {
                    state: CommandState::Running,
                    started_at: time,
                    prompt: prompt.filter(|_| prompt_origin == Some((shell, width))),
                    output: Some(point),
                    noted_at_width: Some(width),
                    ..*command
                };
                // Before 5.1, bash runs its prompt hooks between such lines, but draws no prompt.
                let no_prompt_was_drawn = prompt.is_none_or(|prompt| prompt == point);
                match commands.last_mut().filter(|(its_shell, _)| *its_shell == shell && no_prompt_was_drawn) {
                    Some((_, first)) if !was_typed_at_a_prompt(&command) => append(first, command),
                    _ => commands.push((shell, command)),
                }
                prompt = None;
            }
            Event::Prompt(status) => {
                let last = commands.iter_mut().rfind(|(its_shell, _)| *its_shell == shell);
                if let Some((_, command)) = last.filter(|(_, command)| command.state == CommandState::Unknown) {
                    (command.state, command.ended_at) = (CommandState::Finished(status), time);
                    command.end = Some(point).filter(|_| command.noted_at_width == Some(width));
                }
                (prompt, prompt_origin) = (Some(point), Some((shell, width)));
            }
        }
    }
    let commands: Vec<Command> = commands.into_iter().rev().map(|(_, command)| command).collect();
    (prompt.is_some() || !commands.is_empty()).then_some(Marks { commands, prompt })
}

/// Whether its echo follows a prompt. bash notes each line of a paste, but all were shown before the first ran, so a
/// later one has no echo of its own.
fn was_typed_at_a_prompt(command: &Command) -> bool {
    let prompt = command.echo.as_ref().zip(command.text.as_ref()).and_then(|(echo, text)| echo.strip_suffix(text));
    prompt.is_some_and(|prompt| prompt.trim_end().ends_with(|last: char| !last.is_alphanumeric()))
}

/// Makes the lines one command, as they are in zsh and fish.
fn append(first: &mut Command, next: Command) {
    // For a line that it leaves out, bash's history gives the one before.
    let is_repeat = first.text.as_deref().and_then(|text| text.lines().last()) == next.text.as_deref();
    first.text = first.text.take().zip(next.text).map(|(first, next)| format!("{first}\n{next}"));
    first.text_is_doubtful |= next.text_is_doubtful || is_repeat;
    (first.state, first.end, first.ended_at) = (CommandState::Running, None, None);
}

fn decode(text: &str) -> Option<String> {
    Some(percent_decode_str(text).decode_utf8_lossy().trim().to_owned()).filter(|text| !text.is_empty())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn summary(log: &str) -> Vec<(String, CommandState)> {
        parse(log, "7", "4")
            .unwrap()
            .commands
            .into_iter()
            .map(|command| (command.text.unwrap(), command.state))
            .collect()
    }

    #[test]
    fn a_prompt_ends_only_its_own_shells_command_and_only_once() {
        let log = "ut off;.|C;1;7;0;1;0;80;/;bash;0;5;$;.|P;2;7;0;1;0;80;;.|C;2;7;0;2;0;80;/;a %7C b;0;5;$;.|P;2;7;0;3;0;80;3;.\
                   |P;2;7;0;4;0;80;0;.|C;2;7;0;5;0;80;/;sleep 9;0;5;$;.";
        let expected = [
            ("sleep 9", CommandState::Running),
            ("a | b", CommandState::Finished(Some(3))),
            ("bash", CommandState::Unknown),
        ];
        assert_eq!(summary(log), expected.map(|(text, state)| (text.to_owned(), state)));
    }

    #[test]
    fn pasted_lines_are_one_command_whether_or_not_the_prompt_hook_runs_between_them() {
        for between in ["", "|P;1;7;0;3;0;80;0;."] {
            let log = format!(
                "|C;1;7;0;2;0;80;/;a;0;5;b;.{between}|C;1;7;0;3;0;80;/;b;0;5;output;.|P;1;7;0;4;0;80;2;.\
                 |C;1;7;0;5;0;80;/;c;0;5;$ c;.|C;1;7;0;6;0;80;/;d;0;5;$ d;."
            );
            let expected =
                [("d", CommandState::Running), ("c", CommandState::Unknown), ("a\nb", CommandState::Finished(Some(2)))];
            assert_eq!(summary(&log), expected.map(|(text, state)| (text.to_owned(), state)));
        }
    }

    #[test]
    fn a_shell_on_another_tty_counts_only_if_the_pane_echoed_its_command() {
        let log = |typed: &str, row: u32, echo: &str, end: &str| {
            let foreign = format!("|C;2;7;0;{row};0;80;/;{typed};0;5;{echo};9;4;{end}|P;2;7;0;{row};0;80;1;9;4;{end}");
            summary(&format!("|C;1;7;0;1;0;80;/;make;0;5;$ make;8;4;.{foreign}")).remove(0)
        };
        let running = ("make".to_owned(), CommandState::Running);
        assert_eq!(log("ls", 2, "compiling tools", "?"), running);
        assert_eq!(log("make", 1, "$ make", "?"), running);
        assert_eq!(log("ls", 2, "$ ls", "!"), running);
        assert_eq!(log("ls", 2, "$ ls", "?"), ("ls".into(), CommandState::Finished(Some(1))));
    }

    #[test]
    fn times_are_known_only_from_a_hook_that_notes_them() {
        let log = "|C;1;7;0;1;0;80;/;a;0;5;$ a;.|P;1;7;0;1;0;80;0;.|C;1;7;0;2;0;80;/;b;0;5;$ b;8;4;.|P;1;7;0;2;0;80;0;9.5;4;.";
        let commands = parse(log, "7", "4").unwrap().commands;
        let duration =
            |command: &Command| Some(command.ended_at?.duration_since(command.started_at?).ok()?.as_millis());
        assert_eq!(Vec::from_iter(commands.iter().map(duration)), [Some(1500), None]);
    }

    #[test]
    fn a_dead_pane_with_no_pid_keeps_its_log_unless_it_was_respawned_with_another_command() {
        let log = "|C;1;6;0;1;0;80;/;old;0;5;$ old;8;4;.|C;1;7;0;1;0;80;/;exit;0;5;$ exit;8;4;.";
        assert_eq!(parse(log, "", "4").unwrap().commands.len(), 1);
        assert_eq!(parse(log, "", "12"), None);
    }

    proptest! {
        #![proptest_config(crate::testing::seeded(512))]

        #[test]
        fn whatever_precedes_a_command_it_is_the_newest(noise in r"(\|[CP](;[0-9é%]{0,2}){0,10};\.|.){0,12}") {
            let marks = parse(&format!("{noise}|C;1;7;0;1;0;80;/;make;0;5;$ make;."), "7", "4").unwrap();
            prop_assert_eq!(marks.commands[0].text.as_deref(), Some("make"));
        }
    }
}
