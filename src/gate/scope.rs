//! Which panes exist for a client: `--only`, `--hide`, and the flag that the person sets.

use std::collections::HashSet;
use std::sync::Mutex;

use super::survey::Survey;
use super::{Gate, Selector};
use crate::error::Error;
use crate::locked;
use crate::model::Role;

#[derive(Default)]
pub struct Scope {
    only: Vec<Selector>,
    hide: Vec<Selector>,
    /// A pane that `--hide job:vault` matched still shows that job's output after it ends.
    once_hidden: Mutex<HashSet<String>>,
}

impl Scope {
    pub fn new(only: Vec<Selector>, hide: Vec<Selector>) -> Self {
        Self { only, hide, once_hidden: Mutex::default() }
    }

    /// Whether a pane's own flag is not all there is to check.
    pub(super) fn has_selectors(&self) -> bool {
        !self.only.is_empty() || !self.hide.is_empty()
    }

    pub(super) fn apply(&self, gate: &Gate, survey: &mut Survey) {
        let all = 0..survey.entries.len();
        let any =
            |selectors: &[Selector], index| selectors.iter().any(|selector| selector.matches(gate, survey, index));
        let mut once_hidden = locked(&self.once_hidden);
        once_hidden.extend(all.clone().filter(|&i| any(&self.hide, i)).map(|i| survey.entries[i].pane.id.clone()));
        let is_hidden = |index: usize| {
            let pane = &survey.entries[index].pane;
            pane.exposure.hidden || once_hidden.contains(&pane.id)
        };
        // Where twins cannot be matched with confidence, each pane that could be the twin counts.
        let hidden_through_twin = |index: usize| {
            let entry = &survey.entries[index];
            let unanswered = |(backend, error): &(usize, Error)| {
                gate.kind(*backend) != gate.kind(entry.backend) && matches!(error, Error::TimedOut { .. })
            };
            let could_be_twin = |other: &usize| match (&entry.pane.role, &survey.entries[*other].pane.role) {
                (Role::Mirror { pane: a, .. }, Role::Tmux { pane: b, .. })
                | (Role::Tmux { pane: a, .. }, Role::Mirror { pane: b, .. }) => {
                    a == b && survey.entries[*other].twin.is_none()
                }
                _ => false,
            };
            match entry.twin {
                Some(twin) => is_hidden(twin),
                None if !entry.pane.exposure.mirrored => false,
                None => all.clone().filter(could_be_twin).any(is_hidden) || survey.failures.iter().any(unanswered),
            }
        };
        let in_scope = |index| {
            (self.only.is_empty() || any(&self.only, index)) && !is_hidden(index) && !hidden_through_twin(index)
        };
        let verdicts: Vec<bool> = all.clone().map(in_scope).collect();
        survey.entries.iter_mut().zip(verdicts).for_each(|(entry, verdict)| entry.in_scope = verdict);
    }
}
