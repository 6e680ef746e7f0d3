//! The health of all that runs in a project, once its watchers have answered the latest edit.
//!
//! `settling` decides how long to wait for each.

pub mod settling;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;
use tokio::time::{Instant, timeout_at};

use self::settling::Settling;
use crate::analysis::commands::Located;
use crate::analysis::problems::Output;
use crate::analysis::rounds::{Health, MOST_LINES};
use crate::analysis::state::State;
use crate::error::Result;
use crate::gate::{Handle, Listed, RedactedTail};
use crate::model::{CommandState, Holder};
use crate::operations::Observer;
use crate::operations::commands::problems::{Problem, Problems};
use crate::operations::commands::rounds::{Round, has_ports_in_sight};
use crate::operations::commands::transcript::{holds_newest, read_back};
use crate::operations::tracking::monitor::{Interest, Tracked, Update};
use crate::operations::tracking::state::Assessment;
use crate::system::rule_file;
use crate::text::{Snapshot, budget};

const DEFAULT_TIMEOUT_S: f64 = 30.0;
const DEFAULT_MAX_BYTES: usize = 2000;
const COMMAND_BYTES: usize = 200;

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct ProjectRequest {
    /// Any path in the project; default yours
    #[schemars(length(max = 4096))]
    pub directory: Option<String>,
    /// How long a round may take; default 30
    pub timeout_s: Option<f64>,
    /// For problems; default 2000
    pub max_bytes: Option<usize>,
    /// Commands that will end, such as a build, are not waited for.
    #[serde(skip)]
    pub waits_only_for_watchers: bool,
}

#[skip_serializing_none]
#[derive(Serialize, JsonSchema)]
pub struct ProjectHealth {
    /// The top of the checkout
    pub directory: String,
    /// The worst. An editor, agent or idle shell of unknown health counts only if there is nothing else
    pub health: Health,
    /// The other panes in the project, the worst first
    pub sessions: Vec<ProjectPane>,
    /// What did not answer, or was not seen
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
    /// What else to know of this result
    pub note: Option<&'static str>,
}

#[skip_serializing_none]
#[derive(Serialize, JsonSchema)]
pub struct ProjectPane {
    /// The pane's id
    pub session_id: String,
    /// The pane's name
    pub name: String,
    /// The one that runs, or else the last that did
    #[serialize_always]
    pub command: Option<String>,
    /// Of its newest build, test run or restart, or of the command that has ended
    pub health: Health,
    /// The line or fact behind the health
    pub evidence: String,
    /// TCP ports that it listens on
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub ports: Vec<u16>,
    /// The cause first; for a server that is ok, its newest failed requests
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub problems: Vec<Problem>,
    /// How many problems there are in all
    pub problem_count: Option<usize>,
    /// Its command is under way, and is no editor or agent.
    #[serde(skip)]
    pub is_running: bool,
    /// Its command is a watcher or a server.
    #[serde(skip)]
    pub keeps_running: bool,
    /// Every problem, each on one line.
    #[serde(skip)]
    pub headlines: Vec<String>,
}

impl Observer {
    pub async fn check_project(self, request: ProjectRequest) -> Result<ProjectHealth> {
        let seconds = request.timeout_s.unwrap_or(DEFAULT_TIMEOUT_S).clamp(0.0, self.longest_wait().as_secs_f64());
        let (called, timeout) = (Instant::now(), Duration::from_secs_f64(seconds));
        let (root, mut listing) = self.gate().list_project(request.directory.as_deref()).await?;
        listing.panes.retain(|listed| !listed.shows_another);
        self.audit_panes(listing.panes.iter().map(|listed| listed.handle.id()));
        let waiting = self.once_settled(&listing.panes, request.waits_only_for_watchers, called, called + timeout);
        let (update, settlings) = self.reporting("Waiting for the watchers", Some(timeout), waiting).await?;

        let (mut warnings, mut panes) = (listing.warnings, Vec::new());
        for listed in &listing.panes {
            let Some(tracked) = update.get(&listed.handle) else { continue };
            let (mut pane, problems) = self.project_pane(listed, tracked).await;
            if let Some((health, why)) = settlings.get(listed.handle.id()).and_then(|it| it.doubt(tracked)) {
                (pane.health, pane.evidence) = (health, why.into());
            }
            warnings.extend(unseen_in(&pane, tracked));
            panes.push((pane, problems));
        }
        warnings.extend(update.warnings.iter().filter(|it| !warnings.contains(it)).cloned().collect::<Vec<_>>());
        warnings.extend(self.gate().process_warnings().await);

        panes.sort_by_key(|(pane, _)| pane.health);
        let room = request.max_bytes.filter(|bytes| *bytes > 0).unwrap_or(DEFAULT_MAX_BYTES);
        let sessions = with_problems(panes, room);
        let counted = sessions.iter().filter(|pane| pane.is_running || pane.health != Health::Unknown);
        let worst = counted.map(|pane| pane.health).min().unwrap_or(Health::Unknown);
        // A terminal that did not answer may hold a pane that is failing.
        let has_missed_panes = update.has_failed || !update.warnings.is_empty();
        Ok(ProjectHealth {
            directory: root.to_string_lossy().into(),
            health: if has_missed_panes { worst.min(Health::Unknown) } else { worst },
            note: sessions.is_empty().then_some("No other pane is in this project, so nothing was checked."),
            sessions,
            warnings,
        })
    }

    /// The monitor's first look at which no pane is still expected to change, or its look at the deadline.
    async fn once_settled(
        &self,
        panes: &[Listed<'_>],
        only_watchers: bool,
        called: Instant,
        deadline: Instant,
    ) -> Result<(Arc<Update>, HashMap<String, Settling>)> {
        if panes.is_empty() {
            return Ok(Default::default());
        }
        let ids = panes.iter().map(|listed| listed.pane.id.clone()).collect();
        let mut listener = self.listen(Interest { ids, ports: true, ..Interest::default() });
        let (mut update, mut is_fresh) = (listener.refresh().await?, true);
        let mut settlings = HashMap::new();
        for Listed { handle, .. } in panes {
            let is_awaited = |round: &Round| round.keeps_running || !only_watchers;
            if let Some(tracked) = update.get(handle).filter(|it| it.assessment.round.as_ref().is_some_and(is_awaited))
            {
                let delay = handle.output_delay().await.unwrap_or_default();
                settlings.insert(handle.id().to_owned(), Settling::new(tracked, called, delay));
            }
        }
        loop {
            let due =
                |listed: &Listed<'_>| settlings.get_mut(listed.handle.id())?.due(update.get(&listed.handle)?, deadline);
            let due = panes.iter().filter_map(due).max().filter(|due| *due > Instant::now());
            (update, is_fresh) = match due {
                None if is_fresh => return Ok((update, settlings)),
                None => (listener.refresh().await?, true),
                Some(due) => match timeout_at(due, listener.changed()).await {
                    Ok(changed) => (changed.map(|()| listener.latest())?, false),
                    Err(_) => (listener.refresh().await?, true),
                },
            };
        }
    }

    async fn project_pane(&self, listed: &Listed<'_>, tracked: &Tracked) -> (ProjectPane, Problems) {
        let Assessment { verdict, round, newest_command, command, .. } = &*tracked.assessment;
        let is_ordinary = verdict.agent.is_none() && matches!(verdict.state, State::Idle | State::Failed);
        let ended = newest_command.as_ref().filter(|it| is_ordinary && matches!(it.state, CommandState::Finished(_)));
        let (health, evidence, mut problems) = match (round, ended, &*tracked.tail) {
            (Some(round), ..) => (round.health, round.evidence.clone(), round.problems.clone()),
            (None, Some(ended), Ok(tail)) if ended.has_failed() => {
                let problems = problems_of_failure(&listed.handle, tracked, ended, tail).await;
                (Health::Failing, verdict.evidence.clone(), problems)
            }
            (None, Some(ended), Ok(tail)) => match success_of(ended, &tail.snapshot) {
                Some(evidence) => (Health::Ok, evidence, Problems::default()),
                None => (Health::Unknown, verdict.evidence.clone(), Problems::default()),
            },
            _ => (Health::Unknown, verdict.evidence.clone(), Problems::default()),
        };
        let typed = newest_command.as_ref().filter(|it| ended.is_some() || it.state == CommandState::Running);
        let command = typed.and_then(|it| it.text.as_deref()).or(command.as_deref());
        self.name_port_holders(&mut problems.listed, command).await;
        let is_asking = verdict.state == State::NeedsInput && verdict.agent.is_none();
        let pane = ProjectPane {
            session_id: listed.pane.id.clone(),
            name: listed.pane.name.clone(),
            command: command.map(|command| budget::cut(command, COMMAND_BYTES).into()),
            health,
            evidence,
            ports: tracked.pane.ports.clone().unwrap_or_default(),
            problems: Vec::new(),
            headlines: std::mem::take(&mut problems.headlines),
            problem_count: problems.count_if_any(),
            is_running: round.is_some() || is_asking || tracked.tail.is_err(),
            keeps_running: tracked.assessment.watcher().is_some(),
        };
        (pane, problems)
    }
}

/// The problems of a failed command, whose output may begin above the monitor's look.
async fn problems_of_failure(pane: &Handle<'_>, tracked: &Tracked, failed: &Located, tail: &RedactedTail) -> Problems {
    let of = |command: &Located, snapshot: &Snapshot| Problems::of_failure(pane.id(), snapshot, command);
    let is_enough =
        |snapshot: &Snapshot, transcript: &_| holds_newest(snapshot, transcript) || snapshot.len() > MOST_LINES;
    let whole = match failed.start_is_missing && !tail.snapshot.reaches_top {
        true => read_back(pane, tail.marks.as_ref(), &tracked.pane, is_enough).await.ok(),
        false => None,
    };
    let of_whole =
        whole.and_then(|(snapshot, it)| Some(of(it.commands.first().filter(|it| it.has_failed())?, &snapshot)));
    of_whole.unwrap_or_else(|| of(failed, &tail.snapshot))
}

/// Why a command that has ended is known or taken to have succeeded.
fn success_of(command: &Located, snapshot: &Snapshot) -> Option<String> {
    match command.state.exit_status() {
        Some(status) => (status == 0).then(|| "the last command exited with status 0".into()),
        None => {
            let (rules, lines) = (rule_file::rules(), command.lines(snapshot));
            let line = lines[Output::new(&rules.errors, &lines).success()?].trim();
            Some(format!("the last command is inferred to have passed, from: {}", budget::cut(line, COMMAND_BYTES)))
        }
    }
}

/// What the caller might assume of a pane, and was not seen.
fn unseen_in(pane: &ProjectPane, tracked: &Tracked) -> Vec<String> {
    let (id, round) = (&pane.session_id, tracked.assessment.round.as_ref());
    let is_local = tracked.pane.foreground.as_ref().is_some_and(|job| job.holder == Holder::Program);
    let ports = (round.is_some() && is_local && !has_ports_in_sight(&tracked.pane))
        .then(|| format!("The ports that containers in {id} publish are not seen."));
    let lines =
        round.filter(|round| round.is_cut).map(|_| format!("Only the last {MOST_LINES} lines of {id} were read."));
    ports.into_iter().chain(lines).collect()
}

/// Gives each pane an equal share of the room that is left, so that none starves those after it.
fn with_problems(panes: Vec<(ProjectPane, Problems)>, mut room: usize) -> Vec<ProjectPane> {
    let mut sharers = panes.iter().filter(|(_, problems)| problems.count > 0).count();
    let fill = |(pane, mut problems): (ProjectPane, Problems)| {
        if problems.count > 0 {
            room -= problems.fit(room / sharers);
            sharers -= 1;
        }
        ProjectPane { problems: problems.listed, ..pane }
    };
    panes.into_iter().map(fill).collect()
}
