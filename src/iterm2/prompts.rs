//! Commands, from the marks that shell integration leaves.

use super::connection::Connection;
use super::{buffer, variables};

use super::wire::{self, SessionId, pb};
use crate::error::Result;
use crate::model::{Command, CommandState, Marks, Point};

const EDITING: i32 = 0;
const RUNNING: i32 = 1;
const FINISHED: i32 = 2;
const PROMPT_UNAVAILABLE: i32 = 3;

pub async fn marks(connection: &Connection, session: SessionId<'_>, count: usize) -> Result<Option<Marks>> {
    let ids = connection.send(&wire::prompt_ids(session));
    let facts = variables::request(connection, session, ["lastCommand", "showingAlternateScreen"]);
    let ids: pb::PromptIdsReply = ids.answer().await?;
    session.check(ids.status)?;
    let [last_command, alternate] = facts.values().await?;

    let mut prompts: Vec<pb::PromptReply> = Vec::new();
    let ran = |prompt: &pb::PromptReply| prompt.state() != EDITING;
    for batch in ids.ids.rchunks(count.clamp(1, 63) + 1) {
        let pending: Vec<_> = batch.iter().rev().map(|id| connection.send(&wire::prompt(session, id))).collect();
        for pending in pending {
            let prompt: pb::PromptReply = pending.answer().await?;
            if prompt.status != Some(PROMPT_UNAVAILABLE) {
                session.check(prompt.status)?;
                prompts.push(prompt);
            }
        }
        if prompts.iter().filter(|prompt| ran(prompt)).count() >= count {
            break;
        }
    }

    let newer = std::iter::once(None).chain(prompts.iter().map(Some));
    let mut commands: Vec<Command> = prompts.iter().zip(newer).filter(|(p, _)| ran(p)).map(command).collect();
    let alternate = variables::is_true(&alternate);
    let prompt = prompts.first().filter(|newest| !ran(newest) && !alternate).and_then(|newest| start(&newest.prompt));
    // A mark goes when its row leaves the history, and while the alternate screen shows. The variable stays.
    let unmarked = match prompts.first() {
        None if alternate => Some(CommandState::Running),
        None => Some(CommandState::Unknown),
        Some(newest) if alternate && newest.state() != RUNNING => Some(CommandState::Running),
        Some(_) => commands.is_empty().then_some(CommandState::Finished(None)),
    };
    if let Some((state, text)) = unmarked.zip(variables::text(last_command)) {
        let end = prompts.last().and_then(|oldest| start(&oldest.prompt)).filter(|_| commands.is_empty());
        let hides_earlier_commands = state == CommandState::Running;
        commands.insert(0, Command { text: Some(text), state, end, hides_earlier_commands, ..Command::default() });
    }
    commands.truncate(count);
    // Once the history has overflowed, iTerm2 looks a command's directory up at a later row.
    if let Some(moved) = commands.iter().position(may_change_directory)
        && buffer::overflow(connection, session).await? > 0
    {
        commands[moved..].iter_mut().for_each(|command| command.working_directory = None);
    }
    Ok((!prompts.is_empty() || !commands.is_empty()).then_some(Marks { commands, prompt }))
}

fn command((prompt, next): (&pb::PromptReply, Option<&pb::PromptReply>)) -> Command {
    let state = match (prompt.state(), next) {
        (FINISHED, _) => CommandState::Finished(prompt.exit_status.map(|status| status as i32)),
        (_, None) => CommandState::Running,
        // No end mark came. It may have ended, or be running the shell that shows the later prompts.
        (_, Some(_)) => CommandState::Unknown,
    };
    Command {
        id: prompt.id().into(),
        text: prompt.command.clone().filter(|text| !text.is_empty()),
        working_directory: prompt.working_directory.clone().filter(|path| !path.is_empty()),
        state,
        prompt: start(&prompt.prompt),
        output: start(&prompt.output),
        // The output range always ends at the present cursor, however old the command.
        end: next.and_then(|next| start(&next.prompt)),
        ..Command::default()
    }
}

fn may_change_directory(command: &Command) -> bool {
    let simple_commands = command.text.iter().flat_map(|text| text.split([';', '&', '|', '\n']));
    let mut programs = simple_commands.filter_map(|words| words.split_whitespace().next());
    programs.any(|program| ["cd", "pushd", "popd", "z", "j", ".."].contains(&program))
}

fn start(range: &Option<pb::CellRange>) -> Option<Point> {
    Some(range.as_ref()?.start?.point())
}
