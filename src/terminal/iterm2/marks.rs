//! Fetching a pane's prompt marks with few requests, since iTerm2 scans all of them on its main thread for each.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use tokio::time::Instant;

use super::buffer;
use super::connection::{Connection, Pending};
use super::prompts::{self, Prompt, ShellFacts};
use super::variables;
use super::wire::{self, SessionId, pb};
use crate::analysis::commands::may_change_directory;
use crate::cache::Cache;
use crate::error::Result;
use crate::model::{CommandState, Marks};

/// The most marks that are asked for at once.
const LARGEST_BATCH: usize = 64;
/// The most marks with no command that a walk passes, in a pane that has shell integration and in one that shows none.
const MOST_UNUSED: usize = 256;
const MOST_WITHOUT_INTEGRATION: usize = 8;
/// How long the newest mark alone may vouch for the others. It misses a change that touches only those, such as a clear.
const VOUCHING_TIME: Duration = Duration::from_secs(1);

/// The outcome of the last walk through a session's marks.
pub struct Walk {
    started: Instant,
    /// Newest first: those that it passed, and then those that only longer walks have.
    prompts: Vec<Prompt>,
    /// The exit status that each command was first seen with, by id. A later one in its mark is an unused prompt's.
    statuses: HashMap<String, i32>,
    /// How many commands were asked for.
    count: usize,
    marks: Option<Marks>,
}

pub type Walks = Cache<String, Arc<Walk>>;

pub struct MarkReader<'a> {
    pub connection: &'a Connection,
    pub walks: &'a Walks,
    pub session: SessionId<'a>,
}

impl MarkReader<'_> {
    /// Up to `count` commands. `facts` spares a request, where the caller has just read them.
    pub async fn read(&self, count: usize, facts: Option<ShellFacts>) -> Result<Option<Marks>> {
        let walk = match self.walks.get(self.session.as_str()) {
            Some(last) if facts.is_none() && count <= last.count && self.still_holds(&last).await? => last,
            last => {
                let walk = Arc::new(self.walk(count, facts, last.as_deref()).await?);
                self.walks.put(self.session.as_str().into(), walk.clone());
                walk
            }
        };
        let mut marks = walk.marks.clone();
        marks.iter_mut().for_each(|marks| marks.commands.truncate(count));
        Ok(marks)
    }

    /// Whether a walk is still right, found out with one request. Only a watched pane can tell.
    async fn still_holds(&self, walk: &Walk) -> Result<bool> {
        let is_silent = || self.connection.feed().shell_was_silent_since(self.session, walk.started);
        if walk.started.elapsed() > VOUCHING_TIME || !is_silent() {
            return Ok(false);
        }
        let is_unchanged = match (self.answer(self.ask(None)).await?, walk.prompts.first()) {
            (Some(newest), Some(known)) => newest.is_unchanged_from(known),
            (newest, known) => newest.is_none() && known.is_none(),
        };
        Ok(is_unchanged && is_silent())
    }

    async fn walk(&self, count: usize, facts: Option<ShellFacts>, last: Option<&Walk>) -> Result<Walk> {
        let started = Instant::now();
        let ids = self.connection.send(wire::prompt_ids(self.session));
        let mut facts = match facts {
            Some(facts) => facts,
            None => ShellFacts::of(&variables::by_name(self.connection, self.session, &ShellFacts::VARIABLES).await?),
        };
        let ids: pb::PromptIdsReply = ids.answer().await?;
        self.session.check(ids.status)?;
        let present = HashSet::from_iter(ids.ids.iter().map(String::as_str));
        let known = self.settled(last, &present).await?;
        let mut prompts = self.newest_prompts(&ids.ids, &known, count, facts.last_command.is_some()).await?;
        // The alternate screen stays on when ssh dies under a full-screen program. A prompt on it shows that none runs.
        if let Some(prompt) = prompts.first().and_then(Prompt::awaiting_a_line).filter(|_| facts.alternate_screen) {
            facts.alternate_screen = prompt.row < buffer::screen_top(self.connection, self.session).await?;
        }
        let mut marks = prompts::marks(&prompts, facts);
        let not_reached = ids.ids.iter().rev().skip_while(|id| prompts.last().is_some_and(|oldest| oldest.id != **id));
        let older = Vec::from_iter(not_reached.skip(1).filter_map(|id| known.get(id.as_str()).copied().cloned()));
        prompts.extend(older);
        let mut statuses = last.map(|walk| walk.statuses.clone()).unwrap_or_default();
        statuses.retain(|id, _| present.contains(id.as_str()));
        if let Some(Marks { commands, .. }) = &mut marks {
            commands.truncate(count);
            let announced = self.connection.feed().exit_status(self.session);
            if let Some(unmarked) =
                commands.first_mut().filter(|it| it.id.is_empty() && it.state == CommandState::Finished(None))
            {
                unmarked.state = CommandState::Finished(announced);
            }
            for command in commands.iter_mut() {
                if let Some(status) = statuses.get(&command.id).copied().or(command.state.exit_status()) {
                    command.state = CommandState::Finished(Some(status));
                    statuses.insert(command.id.clone(), status);
                }
            }
            if let Some(moved) = commands.iter().position(|it| it.text.as_deref().is_some_and(may_change_directory))
                && self.may_confuse_directories()
                && buffer::overflow(self.connection, self.session).await? > 0
            {
                commands[moved..].iter_mut().for_each(|command| command.working_directory = None);
            }
        }
        Ok(Walk { started, prompts, statuses, count, marks })
    }

    /// Before 3.7.8, iTerm2 looks a command's directory up at a later row once the history has overflowed. Protocol
    /// 1.23 spans that release, so the version of the iTerm2 that started our shell is asked too.
    fn may_confuse_directories(&self) -> bool {
        let is_iterm2 = crate::system::env("TERM_PROGRAM").is_some_and(|program| program == "iTerm.app");
        let version = crate::system::env("TERM_PROGRAM_VERSION").filter(|_| is_iterm2).unwrap_or_default();
        let numbers = version.split('.').map_while(|number| number.parse::<u32>().ok());
        self.connection.version <= (1, 23) && numbers.lt([3, 7, 8])
    }

    /// The marks of the last walk that need not be fetched again, by id. The newest command among them is, to find out
    /// whether a resize has moved them or Ctrl-C has replaced its status.
    async fn settled<'w>(&self, last: Option<&'w Walk>, ids: &HashSet<&str>) -> Result<HashMap<&'w str, &'w Prompt>> {
        let earlier = last.iter().flat_map(|walk| walk.prompts.iter().skip(1));
        let settled = Vec::from_iter(earlier.filter(|prompt| !prompt.is_running() && ids.contains(prompt.id.as_str())));
        let Some(sample) = settled.iter().find(|prompt| prompt.was_entered()).or(settled.first()) else {
            return Ok(HashMap::new());
        };
        let holds = self.answer(self.ask(Some(&sample.id))).await?.is_some_and(|now| now.is_unchanged_from(sample));
        Ok(settled.iter().filter(|_| holds).map(|prompt| (prompt.id.as_str(), *prompt)).collect())
    }

    /// Walks back from the newest mark until it has passed `count` commands, or too many marks that are none.
    async fn newest_prompts(
        &self,
        mut ids: &[String],
        known: &HashMap<&str, &Prompt>,
        count: usize,
        has_run_a_command: bool,
    ) -> Result<Vec<Prompt>> {
        let mut prompts: Vec<Prompt> = Vec::new();
        loop {
            let found = prompts::commands(&prompts).len();
            let is_integrated = has_run_a_command || prompts.iter().any(|prompt| prompt.is_integrated);
            let most_unused = if is_integrated { MOST_UNUSED } else { MOST_WITHOUT_INTEGRATION };
            let unused = prompts.len() - found;
            if ids.is_empty() || found >= count.max(1) || unused >= most_unused {
                return Ok(prompts);
            }
            // Batches grow with the unused marks, so that a long run of them takes few round trips.
            let size = (count.saturating_sub(found).min(LARGEST_BATCH) + 1).max(unused);
            let size = size.min(LARGEST_BATCH).min(most_unused - unused);
            let (earlier, batch) = ids.split_at(ids.len().saturating_sub(size));
            let recall_or_ask = |id: &String| known.get(id.as_str()).ok_or_else(|| self.ask(Some(id)));
            for prompt in Vec::from_iter(batch.iter().rev().map(recall_or_ask)) {
                match prompt {
                    Ok(known) => prompts.push((*known).clone()),
                    Err(asked) => prompts.extend(self.answer(asked).await?),
                }
            }
            ids = earlier;
        }
    }

    /// Asks for a mark, or with `None` for the newest.
    fn ask(&self, id: Option<&str>) -> Pending<'_> {
        self.connection.send(wire::prompt(self.session, id))
    }

    /// `None` if there is no such mark.
    async fn answer(&self, pending: Pending<'_>) -> Result<Option<Prompt>> {
        const PROMPT_UNAVAILABLE: i32 = 3;
        let reply: pb::PromptReply = pending.answer().await?;
        if reply.status == Some(PROMPT_UNAVAILABLE) {
            return Ok(None);
        }
        self.session.check(reply.status)?;
        Ok(Some(reply.into()))
    }
}
