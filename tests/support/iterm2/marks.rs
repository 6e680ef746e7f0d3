//! Prompt marks (OSC 133), and how the API reports them.

use super::screen::{Event, Screen};
use super::wire::{CoordRange, Position, Prompt};

#[derive(Default)]
pub struct Mark {
    pub id: String,
    pub prompt: Position,
    /// The `aid=` with which the shell scripts of 3.7 tag a prompt and its exit status.
    tag: Option<String>,
    is_being_typed_at: bool,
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
        let tag = body.split(';').find_map(|field| field.strip_prefix("aid="));
        match fields.next()? {
            "A" => {
                self.start_prompt(directory, tag);
                None
            }
            "B" => {
                let mark = self.marks.last_mut()?;
                (mark.input, mark.is_being_typed_at) = (Some(cursor), true);
                Some(Event::Prompt)
            }
            "C" => {
                let command = self.being_typed()?.trim().to_owned();
                let mark = self.marks.last_mut()?;
                (mark.input_end, mark.is_being_typed_at) = (Some(cursor), false);
                // An empty line leaves the mark with no command and no output.
                if !command.is_empty() {
                    mark.output = Some((cursor.0 + i64::from(cursor.1 > 0), 0));
                    mark.command = Some(command.clone());
                    directory.clone_into(&mut mark.directory);
                }
                Some(Event::CommandStart(command))
            }
            // An end with no start aborts the prompt, whose mark goes.
            "D" if self.being_typed().is_some() => self.marks.pop().map(|_| Event::CommandStart(String::new())),
            "D" => {
                let status = fields.next()?.parse().ok()?;
                let is_open = |mark: &Mark| tag.is_some() && mark.tag.as_deref() == tag && mark.exit_status.is_none();
                // Without a tag it goes to the newest mark that has a command, and replaces the status there.
                let newest_command = || self.marks.iter().rposition(|mark| mark.command.is_some());
                if let Some(index) = self.marks.iter().rposition(is_open).or_else(newest_command) {
                    self.marks[index].exit_status = Some(status);
                }
                // The command is reported as ended even when its mark has scrolled away.
                Some(Event::CommandEnd(status))
            }
            _ => None,
        }
    }

    /// Leaves a mark at the cursor, as OSC 133 A does and a directory report (OSC 7) too.
    pub(super) fn start_prompt(&mut self, directory: &str, tag: Option<&str>) {
        let prompt = self.cursor();
        // A shell that redraws its prompt replaces the mark on that row.
        self.marks.retain(|mark| mark.prompt.0 < prompt.0);
        let (id, tag, directory) = (super::uuid(), tag.map(str::to_owned), directory.to_owned());
        self.marks.push(Mark { id, prompt, tag, directory, ..Mark::default() });
    }

    fn being_typed(&self) -> Option<String> {
        let newest = self.marks.last().filter(|newest| newest.is_being_typed_at)?;
        Some(self.text(newest.input?, self.cursor()))
    }

    pub(super) fn describe(&self, mark: &Mark) -> Prompt {
        let cursor = self.cursor();
        Prompt {
            status: None,
            prompt_range: Some(CoordRange::between(mark.prompt, mark.input.unwrap_or(mark.prompt))),
            command_range: mark.input.map(|input| CoordRange::between(input, mark.input_end.unwrap_or(cursor))),
            // iTerm2 ends this at the present cursor, even for a command that finished long ago.
            output_range: mark.output.map(|output| CoordRange::between(output, cursor)),
            directory: Some(mark.directory.clone()),
            command: mark.command.clone().or_else(|| self.being_typed()),
            state: Some(if mark.exit_status.is_some() { 2 } else { i32::from(mark.output.is_some()) }),
            exit_status: mark.exit_status,
            id: Some(mark.id.clone()),
        }
    }
}
