//! Prompt marks (OSC 133), and how the API reports them.

use super::screen::{Event, Screen};
use super::wire::{CoordRange, Position, Prompt};

pub struct Mark {
    pub id: String,
    pub prompt: Position,
    input: Option<Position>,
    input_end: Option<Position>,
    output: Option<Position>,
    command: Option<String>,
    directory: String,
    exit_status: Option<u32>,
}

impl Mark {
    pub fn positions(&mut self) -> impl Iterator<Item = &mut Position> {
        [Some(&mut self.prompt), self.input.as_mut(), self.input_end.as_mut(), self.output.as_mut()]
            .into_iter()
            .flatten()
    }
}

impl Screen {
    /// Handles what follows `OSC 133;`.
    pub(super) fn mark(&mut self, body: &str, directory: &str) -> Option<Event> {
        let cursor = self.cursor();
        let mut fields = body.split(';');
        match fields.next()? {
            "A" => {
                // A shell that redraws its prompt replaces the mark on that row.
                self.marks.retain(|mark| mark.prompt.0 < cursor.0);
                self.marks.push(Mark {
                    id: super::uuid(),
                    prompt: cursor,
                    input: None,
                    input_end: None,
                    output: None,
                    command: None,
                    directory: directory.to_owned(),
                    exit_status: None,
                });
                None
            }
            "B" => {
                self.marks.last_mut()?.input = Some(cursor);
                Some(Event::Prompt)
            }
            "C" => {
                let command = self.text(self.marks.last()?.input?, cursor).trim().to_owned();
                let mark = self.marks.last_mut()?;
                mark.input_end = Some(cursor);
                mark.output = Some((cursor.0 + i64::from(cursor.1 > 0), 0));
                mark.command = Some(command.clone());
                directory.clone_into(&mut mark.directory);
                Some(Event::CommandStart(command))
            }
            "D" => {
                let status = fields.next()?.parse().ok()?;
                // The command is reported as ended even when its mark has scrolled away.
                if let Some(mark) = self.marks.last_mut() {
                    mark.output.filter(|_| mark.exit_status.is_none())?;
                    mark.exit_status = Some(status);
                }
                Some(Event::CommandEnd(status))
            }
            _ => None,
        }
    }

    pub(super) fn describe(&self, mark: &Mark) -> Prompt {
        let cursor = self.cursor();
        let being_typed = || {
            let newest = self.marks.last().filter(|newest| newest.output.is_none())?;
            Some(self.text(newest.input?, cursor))
        };
        Prompt {
            status: None,
            prompt_range: mark.input.map(|input| CoordRange::between(mark.prompt, input)),
            command_range: mark.input.map(|input| CoordRange::between(input, mark.input_end.unwrap_or(cursor))),
            // iTerm2 ends this at the present cursor, even for a command that finished long ago.
            output_range: mark.output.map(|output| CoordRange::between(output, cursor)),
            directory: Some(mark.directory.clone()),
            command: mark.command.clone().or_else(being_typed),
            state: Some(if mark.exit_status.is_some() { 2 } else { i32::from(mark.output.is_some()) }),
            exit_status: mark.exit_status,
            id: Some(mark.id.clone()),
        }
    }
}
