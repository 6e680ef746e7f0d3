//! Every pane of every back end at one moment, hidden ones included. It never leaves the gate.

use std::time::Duration;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use tokio::time::timeout;

use super::Gate;
use super::jobs::Processes;
use crate::backend::Backend;
use crate::error::{Error, Result};
use crate::model::{Depth, Layout, Pane, Role, TmuxClient};
use crate::process::Freshness;

/// How long the others may take once one back end has answered.
const STRAGGLER_GRACE: Duration = Duration::from_secs(3);

#[derive(Default)]
pub struct Survey {
    pub entries: Vec<Entry>,
    pub focused: Option<usize>,
    pub me: Option<usize>,
    pub failures: Vec<(usize, Error)>,
    pub depth: Option<Depth>,
}

pub struct Entry {
    pub backend: usize,
    pub pane: Pane,
    /// The same pane as the other back end lists it.
    pub twin: Option<usize>,
    pub processes: Processes,
    pub in_scope: bool,
}

impl Gate {
    pub(super) async fn survey(&self, depth: Depth) -> Result<Survey> {
        let has_selectors = self.scope.has_selectors();
        let mut survey = self.survey_of(if has_selectors { depth.max(Depth::Facts) } else { depth }, |_| true).await?;
        if depth >= Depth::Jobs {
            self.add_jobs(&mut survey, Freshness::WhileUnchanged).await;
        }
        if has_selectors {
            survey.me = self.find_me(Some(&survey)).await.ok().and_then(|me| survey.position(&me.id));
        }
        self.scope.apply(self, &mut survey);
        survey.entries.iter_mut().for_each(|entry| self.redaction.clean_pane(&mut entry.pane));
        Ok(survey)
    }

    /// No entry is in scope yet. Fails only if no back end answers.
    pub(super) async fn survey_of(&self, depth: Depth, wanted: impl Fn(&dyn Backend) -> bool) -> Result<Survey> {
        let mut outcomes: Vec<(usize, Option<Result<Layout>>)> = (0..self.backends.len())
            .filter(|&index| wanted(&*self.backends[index]))
            .map(|index| (index, None))
            .collect();
        let ask = |slot: usize, index: usize| async move { (slot, self.backends[index].layout(depth).await) };
        let mut asked: FuturesUnordered<_> =
            outcomes.iter().enumerate().map(|(slot, (index, _))| ask(slot, *index)).collect();
        let mut answered = false;
        loop {
            match timeout(STRAGGLER_GRACE, asked.next()).await {
                Ok(Some((slot, outcome))) => {
                    answered |= outcome.is_ok();
                    outcomes[slot].1 = Some(outcome);
                }
                Err(_) if !answered || self.is_authorising() => {}
                Ok(None) | Err(_) => break,
            }
        }

        let mut survey = Survey { depth: Some(depth), ..Survey::default() };
        let (mut focused, mut clients) = (Vec::new(), Vec::new());
        for (backend, outcome) in outcomes {
            match outcome.unwrap_or_else(|| Err(Error::timed_out(&self.backends[backend].name()))) {
                Ok(layout) => {
                    focused.extend(layout.focused);
                    clients.extend(layout.clients.into_iter().map(|client| (backend, client)));
                    survey.entries.extend(layout.panes.into_iter().map(|pane| Entry {
                        backend,
                        pane,
                        twin: None,
                        processes: Processes::Unseen,
                        in_scope: false,
                    }));
                }
                Err(Error::Absent(_)) if answered => {}
                Err(error) => survey.failures.push((backend, error)),
            }
        }
        if !answered {
            return Err(combined(survey.failures.into_iter().map(|(_, error)| error).collect()));
        }
        self.match_twins(&mut survey, &clients);
        survey.focused = focused.iter().find_map(|id| survey.position(id));
        // The person who looks at a terminal with tmux in it is looking at a tmux pane.
        let tty = survey.focused.and_then(|focused| survey.entries[focused].pane.tty.as_ref());
        let inside = clients.iter().find(|(backend, client)| {
            self.backends[*backend].is_local() && !client.control_mode && Some(&client.tty) == tty
        });
        survey.focused = inside.and_then(|(_, client)| survey.position(&client.pane)).or(survey.focused);
        Ok(survey)
    }

    /// Pane numbers repeat across servers, so a twin's server must also show iTerm2's control client.
    fn match_twins(&self, survey: &mut Survey, clients: &[(usize, TmuxClient)]) {
        let entries = &mut survey.entries;
        for index in 0..entries.len() {
            let Role::Mirror { pane, window } = entries[index].pane.role else { continue };
            let is_gateway =
                |tty: &str| entries.iter().any(|e| e.pane.role == Role::Gateway && e.pane.tty.as_deref() == Some(tty));
            let is_twin = |other: &Entry| {
                let same_numbers = matches!(other.pane.role, Role::Tmux { pane: p, window: w } if p == pane && window.is_none_or(|window| window == w));
                let mut controllers =
                    clients.iter().filter(|(backend, client)| *backend == other.backend && client.control_mode);
                // A remote client's tty means nothing here, so the size has to stand in for it.
                same_numbers
                    && controllers.any(|(_, client)| match self.backends[other.backend].is_local() {
                        true => is_gateway(&client.tty),
                        false => other.pane.size == entries[index].pane.size,
                    })
            };
            let namesakes = entries.iter().filter(|other| other.pane.role == entries[index].pane.role).count();
            let twins: Vec<usize> = (0..entries.len()).filter(|&other| is_twin(&entries[other])).collect();
            if let ([twin], 1) = (&twins[..], namesakes) {
                (entries[index].twin, entries[*twin].twin) = (Some(*twin), Some(index));
            }
        }
    }
}

/// One error for several back ends, leaving out those that are simply not in use if another has a real fault.
fn combined(mut errors: Vec<Error>) -> Error {
    if errors.iter().any(|error| !matches!(error, Error::Absent(_))) {
        errors.retain(|error| !matches!(error, Error::Absent(_)));
    }
    match &errors[..] {
        [only] => only.clone(),
        _ => Error::Several(errors),
    }
}

impl Survey {
    pub fn position(&self, id: &str) -> Option<usize> {
        self.entries.iter().position(|entry| entry.pane.id == id)
    }

    /// The entries in scope. Of twins it gives iTerm2's, which can show a badge and a colour.
    pub fn shown(&self) -> impl Iterator<Item = usize> {
        let is_shown =
            |entry: &Entry| entry.in_scope && !(entry.twin.is_some() && matches!(entry.pane.role, Role::Tmux { .. }));
        (0..self.entries.len()).filter(move |&index| is_shown(&self.entries[index]))
    }

    /// Whether `other` is this entry or its twin.
    pub fn is(&self, index: usize, other: Option<usize>) -> bool {
        other.is_some() && (other == Some(index) || other == self.entries[index].twin)
    }

    pub fn share_a_tab(&self, one: usize, other: usize) -> bool {
        let tab = |index: usize| {
            self.entries[index].pane.place.as_ref().map(|place| (self.entries[index].backend, &place.tab_id))
        };
        tab(one).is_some() && tab(one) == tab(other)
    }
}
