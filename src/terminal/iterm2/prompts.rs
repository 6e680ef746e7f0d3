//! What iTerm2's prompt marks say about the commands in a pane. No I/O.
//!
//! Not every mark is a command. A directory report (OSC 7) leaves one with no shell integration at all, and the
//! integration reports an exit status for a prompt that was left with Enter or Ctrl-C.

use super::variables::{self, ALTERNATE, LAST_COMMAND, Variables};
use super::wire::pb;
use crate::analysis::programs::INTERRUPTED;
use crate::model::{Command, CommandState, Marks, Point};

/// One mark.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Prompt {
    pub id: String,
    start: Option<Point>,
    /// Shell integration made it, and not a directory report.
    pub is_integrated: bool,
    /// Only a prompt at which a line was entered has output.
    output: Option<Point>,
    text: Option<String>,
    working_directory: Option<String>,
    exit_status: Option<i32>,
}

/// The variables that tell of a command whose mark is gone.
pub struct ShellFacts {
    pub last_command: Option<String>,
    pub alternate_screen: bool,
}

impl ShellFacts {
    pub const VARIABLES: [&str; 2] = [LAST_COMMAND, ALTERNATE];

    pub fn of(values: &Variables) -> Self {
        Self { last_command: values.text(LAST_COMMAND), alternate_screen: variables::is_true(values.get(ALTERNATE)) }
    }
}

impl From<pb::PromptReply> for Prompt {
    fn from(reply: pb::PromptReply) -> Self {
        const FINISHED: i32 = 2;
        let start = |range: Option<pb::CellRange>| Some(range?.start?.point());
        let has_prompt_text = reply.prompt.is_some_and(|range| range.start != range.end);
        Self {
            id: reply.id().into(),
            start: start(reply.prompt),
            is_integrated: has_prompt_text || reply.input.is_some() || reply.output.is_some(),
            output: start(reply.output),
            exit_status: (reply.state() == FINISHED).then_some(reply.exit_status() as i32),
            // For a mark with no command, iTerm2 gives whatever is being typed now.
            text: reply.command.filter(|text| !text.is_empty() && reply.output.is_some()),
            working_directory: reply.working_directory.filter(|path| !path.is_empty()),
        }
    }
}

impl Prompt {
    pub fn was_entered(&self) -> bool {
        self.output.is_some()
    }

    pub fn is_running(&self) -> bool {
        self.was_entered() && self.exit_status.is_none()
    }

    /// Where it starts, if a shell may be waiting at it.
    pub fn awaiting_a_line(&self) -> Option<Point> {
        self.start.filter(|_| self.is_integrated && !self.was_entered())
    }

    /// Whether this is the same mark, in the same place and state. The directory is left out, as iTerm2's drifts.
    pub fn is_unchanged_from(&self, earlier: &Self) -> bool {
        let essence = |prompt: &Self| (prompt.start, prompt.is_integrated, prompt.output, prompt.exit_status);
        self.id == earlier.id && essence(self) == essence(earlier)
    }

    /// Whether its status may be that of Ctrl-C at the empty prompt below, which replaces it before 3.7. Here and below,
    /// `later` holds the prompts that followed this one, newest first.
    fn may_be_overwritten(&self, later: &[&Self]) -> bool {
        let next_was_left_unused = matches!(later, [.., _, next] if !next.was_entered() && next.exit_status.is_none());
        self.exit_status == Some(INTERRUPTED) && next_was_left_unused
    }

    /// Whether a half-typed line was left with Ctrl-C. A program that is interrupted leaves at least `^C` as output.
    fn was_abandoned(&self, later: &[&Self]) -> bool {
        let next = later.last().and_then(|next| next.start);
        let printed_nothing = self.output.zip(next).is_some_and(|(from, to)| to <= from);
        let shows_the_key = self.text.as_ref().is_some_and(|text| text.trim_end().ends_with("^C"));
        self.exit_status == Some(INTERRUPTED) && (shows_the_key || (printed_nothing && !self.may_be_overwritten(later)))
    }

    fn command(&self, later: &[&Self]) -> Command {
        let state = match (self.exit_status, later) {
            _ if self.may_be_overwritten(later) => CommandState::Finished(None),
            (Some(status), _) => CommandState::Finished(Some(status)),
            (None, []) => CommandState::Running,
            // No end mark came. It may have ended, or be running the shell that shows the later prompts.
            (None, _) => CommandState::Unknown,
        };
        Command {
            id: self.id.clone(),
            text: self.text.clone(),
            working_directory: self.working_directory.clone(),
            state,
            prompt: self.start,
            output: self.output,
            // iTerm2 ends the output range at the present cursor, however old the command.
            end: later.last().and_then(|next| next.start),
            ..Command::default()
        }
    }
}

/// The commands that were run at `prompts`. Both are newest first.
pub fn commands(prompts: &[Prompt]) -> Vec<Command> {
    let integrated = Vec::from_iter(prompts.iter().filter(|prompt| prompt.is_integrated));
    let command = |(index, prompt): (usize, &&Prompt)| {
        let later = &integrated[..index];
        (prompt.was_entered() && !prompt.was_abandoned(later)).then(|| prompt.command(later))
    };
    integrated.iter().enumerate().filter_map(command).collect()
}

/// `None` if the pane shows no sign of shell integration. `prompts` are newest first.
pub fn marks(prompts: &[Prompt], facts: ShellFacts) -> Option<Marks> {
    let mut commands = commands(prompts);
    let prompt = prompts.first().and_then(Prompt::awaiting_a_line).filter(|_| !facts.alternate_screen);
    let mut integrated = prompts.iter().filter(|prompt| prompt.is_integrated);
    let newest = integrated.clone().next();
    // A mark goes when its row leaves the history, and while the alternate screen shows. The variable stays.
    let unmarked = match newest {
        _ if facts.alternate_screen && !newest.is_some_and(Prompt::is_running) => Some(CommandState::Running),
        None => Some(CommandState::Unknown),
        Some(_) => (!prompts.iter().any(Prompt::was_entered)).then_some(CommandState::Finished(None)),
    };
    if let Some((state, text)) = unmarked.zip(facts.last_command) {
        let end = integrated.next_back().and_then(|oldest| oldest.start).filter(|_| commands.is_empty());
        let hides_earlier_commands = state == CommandState::Running;
        commands.insert(0, Command { text: Some(text), state, end, hides_earlier_commands, ..Command::default() });
    }
    (newest.is_some() || !commands.is_empty()).then_some(Marks { commands, prompt })
}
