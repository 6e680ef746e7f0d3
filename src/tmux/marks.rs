//! Commands, from the log that the `shell-init` hook keeps in the pane option `@mcp_commands`.
//!
//! Hooks stay loaded in running shells across upgrades, so this format may gain fields but not change:
//! `|KIND;shell pid;pane pid;history size;cursor row;cursor column;width;DETAIL;.`, where KIND `C` is a
//! command with the detail `directory;command;doubtful;nonce;echo`, and `P` a prompt with the detail `status`.
//! In a detail, `%XX` stands for a byte. The hook drops the oldest text, so the first entry may be cut.

use super::Tmux;
use super::batch::Reply;
use super::command::{Command as TmuxCommand, PaneNumber};
use crate::error::Result;
use crate::model::{Command, CommandState, Marks, Point};

/// The hook cuts a field at this many characters.
const LONGEST_FIELD: usize = 1000;

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
pub enum Shell {
    Bash,
    Zsh,
    Fish,
}

impl Shell {
    pub fn hook(self) -> &'static str {
        match self {
            Self::Bash => include_str!("shell/init.bash"),
            Self::Zsh => include_str!("shell/init.zsh"),
            Self::Fish => include_str!("shell/init.fish"),
        }
    }
}

impl Tmux {
    pub(super) async fn read_marks(&self, pane: PaneNumber, count: usize) -> Result<Option<Marks>> {
        let reply = self.run_on(pane, [Self::ask_for_marks(pane)]).await?;
        self.marks_in(&reply, 0, count).await
    }

    /// The command whose output `marks_in` reads. It can be part of a larger batch.
    pub(super) fn ask_for_marks(pane: PaneNumber) -> TmuxCommand<'static> {
        TmuxCommand::Print(
            pane,
            &["#{pane_id}", "#{pane_pid}", "#{@mcp_commands}", "#{pane_dead}", "#{pane_dead_status}"],
        )
    }

    /// Up to `count` commands, from the output of the `ask_for_marks` at `index`.
    pub(super) async fn marks_in(&self, reply: &Reply, index: usize, count: usize) -> Result<Option<Marks>> {
        let [_, pane_pid, log, dead, status] = self.record(reply, index)?;
        let mut marks = parse(&log, &pane_pid);
        if dead == "1" {
            marks = Some(after_death(marks.unwrap_or_default(), pane_pid, status.parse().ok()));
        }
        marks.iter_mut().for_each(|marks| marks.commands.truncate(count));
        Ok(marks)
    }
}

/// A pane that `remain-on-exit` keeps has the status of the command that ended its shell, or else of its own program.
fn after_death(Marks { mut commands, prompt }: Marks, pane_pid: String, status: Option<i32>) -> Marks {
    let state = CommandState::Finished(status);
    match commands.first_mut() {
        Some(newest) if newest.state == CommandState::Running => newest.state = state,
        _ => commands
            .insert(0, Command { id: pane_pid, state, output: prompt, is_pane_program: true, ..Command::default() }),
    }
    Marks { commands, prompt: None }
}

fn parse(log: &str, pane_pid: &str) -> Option<Marks> {
    let mut commands: Vec<(&str, Command)> = Vec::new();
    let (mut prompt, mut prompt_origin) = (None, None);
    for entry in log.split('|').skip(1) {
        let fields: Vec<&str> = entry.split(';').collect();
        let [kind, shell, pid, history, row, col, width, detail @ .., "."] = &fields[..] else { continue };
        let [Ok(history), Ok(row), Ok(col), Ok(width)] = [history, row, col, width].map(|n| n.parse::<u32>()) else {
            continue;
        };
        // A respawned pane keeps its options.
        if *pid != pane_pid {
            continue;
        }
        let point = Some(Point { row: u64::from(history) + u64::from(row), col });
        // Any later entry shows that a command is over, or has started the shell that made the entry.
        if let Some((_, last)) = commands.last_mut().filter(|(_, last)| last.state == CommandState::Running) {
            last.state = CommandState::Unknown;
        }
        match (*kind, detail) {
            ("C", [directory, text, doubtful, nonce, echo, ..]) => {
                let command = Command {
                    id: format!("{shell} {history} {row} {nonce}"),
                    text: decode(text),
                    text_is_doubtful: *doubtful == "1" || text.chars().count() >= LONGEST_FIELD,
                    working_directory: decode(directory),
                    state: CommandState::Running,
                    echo: Some(unescape(echo).trim_end().into()),
                    prompt: prompt.filter(|_| prompt_origin == Some((*shell, width))),
                    output: point,
                    noted_at_width: Some(width),
                    ..Command::default()
                };
                // Before 5.1, bash runs its prompt hooks between such lines, but draws no prompt.
                let no_prompt_was_drawn = prompt.is_none() || prompt == point;
                match commands.last_mut().filter(|(its_shell, _)| its_shell == shell && no_prompt_was_drawn) {
                    Some((_, first)) if !was_typed_at_a_prompt(&command) => append(first, command),
                    _ => commands.push((shell, command)),
                }
                prompt = None;
            }
            ("P", [status, ..]) => {
                let last = commands.iter_mut().rfind(|(its_shell, _)| its_shell == shell);
                if let Some((_, command)) = last.filter(|(_, command)| command.state == CommandState::Unknown) {
                    command.state = CommandState::Finished(status.parse().ok());
                    command.end = point.filter(|_| command.noted_at_width == Some(width));
                }
                (prompt, prompt_origin) = (point, Some((*shell, width)));
            }
            _ => {}
        }
    }
    let commands: Vec<Command> = commands.into_iter().rev().map(|(_, command)| command).collect();
    (prompt.is_some() || !commands.is_empty()).then_some(Marks { commands, prompt })
}

/// bash notes each line of a paste. All were shown before the first ran, so a later one has no echo of its own.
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
    (first.state, first.end) = (CommandState::Running, None);
}

fn decode(text: &str) -> Option<String> {
    Some(unescape(text).trim().to_owned()).filter(|text| !text.is_empty())
}

fn unescape(text: &str) -> String {
    let mut pieces = text.split('%');
    let first = pieces.next().unwrap_or_default().to_owned();
    pieces.fold(first, |mut decoded, piece| {
        match piece.split_at_checked(2).and_then(|(hex, rest)| Some((u8::from_str_radix(hex, 16).ok()?, rest))) {
            Some((byte, rest)) => decoded.extend([char::from(byte)].into_iter().chain(rest.chars())),
            None => decoded.extend(['%'].into_iter().chain(piece.chars())),
        }
        decoded
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn summary(log: &str) -> Vec<(String, CommandState)> {
        parse(log, "7").unwrap().commands.into_iter().map(|command| (command.text.unwrap(), command.state)).collect()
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

    proptest! {
        #![proptest_config(crate::seeded(512))]

        #[test]
        fn whatever_precedes_a_command_it_is_the_newest(noise in r"(\|[CP](;[0-9é%]{0,2}){0,10};\.|.){0,12}") {
            let marks = parse(&format!("{noise}|C;1;7;0;1;0;80;/;make;0;5;$ make;."), "7").unwrap();
            prop_assert_eq!(marks.commands[0].text.as_deref(), Some("make"));
        }
    }
}
