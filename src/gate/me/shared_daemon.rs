//! `me` for an agent whose sessions share one daemon, and so one process of ours, as Codex's do.
//!
//! No process leads from us to the caller's pane, so the pane has to show that it is calling. While a tool runs, Codex
//! spins its title and prints `Calling SERVER.TOOL`.

use std::collections::{HashMap, HashSet};
use std::sync::Mutex;
use std::time::Duration;

use super::lineage::Daemon;
use super::unknown_because;
use crate::error::{Error, Result};
use crate::gate::inventory::{Entry, PaneInventory};
use crate::gate::select::resolve::describe;
use crate::gate::{Caller, Gate, Me};
use crate::model::Depth;
use crate::sync::locked;
use crate::system::process::{Freshness, Invocation};
use crate::system::rule_file;
use crate::text::{Purpose, Reading, Snapshot, Span};

/// A call can reach us before its pane has drawn it, so we look this often, with this pause between.
const LOOKS: usize = 4;
const PAUSE: Duration = Duration::from_millis(120);

/// Which caller each pane was last found to hold, by pane id.
#[derive(Default)]
pub struct ConversationPanes(Mutex<HashMap<String, ConversationPane>>);

struct ConversationPane {
    caller: Caller,
    /// The agent's process. Another one in the same pane is another conversation.
    process: Option<u32>,
    determined_by: &'static str,
}

/// A pane in which the agent runs.
#[derive(Clone, Copy, Debug, Default)]
struct Candidate {
    /// Its place in the inventory.
    index: usize,
    is_working: bool,
    /// It shows a call of this tool, which no other caller accounts for.
    shows_call: bool,
    /// How it was found to hold this caller before, if it was.
    is_callers: Option<&'static str>,
    is_anothers: bool,
}

#[derive(Debug, PartialEq)]
struct Choice {
    index: usize,
    determined_by: &'static str,
    /// The caller's own pane could still be about to draw the call, so a second look must agree.
    needs_second_look: bool,
}

impl ConversationPanes {
    pub async fn find(&self, gate: &Gate, daemon: &Daemon) -> Result<Me> {
        if !daemon.serves_terminals {
            return Err(Error::NoCurrentSession(format!(
                "this {} runs in an editor or an app, and in no pane",
                daemon.agent
            )));
        }
        let (caller, mut last_choice, mut looks) = (Caller::current(), None, 0);
        loop {
            let asked =
                gate.inventory_of(gate.scope.depth().max(Depth::Jobs), Freshness::WhileUnchanged, |it| it.is_local());
            let inventory = asked.await.map_err(|error| unknown_because(&error))?;
            let candidates = self.candidates(gate, &inventory, daemon, &caller).await;
            let sees_all = inventory.failures.is_empty() && ttys_running(gate, daemon).await <= Some(candidates.len());
            let choice = choose(&candidates, sees_all);
            let chosen = choice.as_ref().map(|choice| inventory.entries[choice.index].pane.id.clone());
            if let Some(choice) = choice.filter(|choice| !choice.needs_second_look || chosen == last_choice) {
                return Ok(self.seat(caller, &inventory.entries[choice.index], choice.determined_by));
            }
            (last_choice, looks) = (chosen, looks + 1);
            if looks == LOOKS || candidates.is_empty() {
                return Err(undecided(gate, inventory, &candidates, daemon));
            }
            tokio::time::sleep(PAUSE).await;
        }
    }

    async fn candidates(
        &self,
        gate: &Gate,
        inventory: &PaneInventory,
        daemon: &Daemon,
        caller: &Caller,
    ) -> Vec<Candidate> {
        let runs_agent = |&index: &usize| {
            inventory.entries[index]
                .pane
                .foreground
                .as_ref()
                .is_some_and(|job| job.agent.as_deref() == Some(daemon.agent))
        };
        let candidate = |index: usize| {
            let (entry, conversation_panes) = (&inventory.entries[index], locked(&self.0));
            let seat = conversation_panes.get(&entry.pane.id).filter(|seat| seat.process == process_in(entry));
            Candidate {
                index,
                is_working: inventory.with_twin(index).any(|same| has_spinner(&inventory.entries[same].pane.title)),
                shows_call: false,
                is_callers: seat.filter(|seat| seat.caller == *caller).map(|seat| seat.determined_by),
                is_anothers: seat.is_some_and(|seat| seat.caller != *caller),
            }
        };
        let mut candidates = Vec::from_iter(inventory.distinct().filter(runs_agent).map(candidate));
        if !candidates.iter().any(|candidate| candidate.is_working && candidate.is_callers.is_some()) {
            // The person can turn the title off, and then every pane must be read.
            let none_works = !candidates.iter().any(|candidate| candidate.is_working);
            let also_calling = self.panes_of(&caller.concurrent_callers());
            for candidate in candidates.iter_mut().filter(|candidate| candidate.is_working || none_works) {
                let entry = &inventory.entries[candidate.index];
                let could_only_be_ours = also_calling.as_ref().is_some_and(|panes| !panes.contains(&entry.pane.id));
                candidate.shows_call = could_only_be_ours && shows_call(gate, entry, caller).await;
            }
        }
        candidates
    }

    /// `None` unless the pane of each is known.
    fn panes_of(&self, callers: &[Caller]) -> Option<Vec<String>> {
        let conversation_panes = locked(&self.0);
        let pane_of = |caller: &Caller| {
            conversation_panes.iter().find(|(_, seat)| seat.caller == *caller).map(|(id, _)| id.clone())
        };
        callers.iter().map(pane_of).collect()
    }

    fn seat(&self, caller: Caller, entry: &Entry, determined_by: &'static str) -> Me {
        let id = entry.pane.id.clone();
        if caller.is_named() {
            let mut conversation_panes = locked(&self.0);
            conversation_panes.retain(|_, seat| seat.caller != caller);
            conversation_panes.insert(
                id.clone(),
                ConversationPane { caller: caller.between_calls(), process: process_in(entry), determined_by },
            );
        }
        Me { id, determined_by, missing: Error::NoCurrentSession("the caller's pane was not found".into()) }
    }
}

/// `sees_all` is whether every terminal in which the agent runs is among the candidates.
fn choose(candidates: &[Candidate], sees_all: bool) -> Option<Choice> {
    let those =
        |wanted: fn(&Candidate) -> bool| Vec::from_iter(candidates.iter().filter(|candidate| wanted(candidate)));
    let (working, showing) = (those(|it| it.is_working), those(|it| it.shows_call));
    let seated = candidates.iter().find_map(|candidate| Some((candidate, candidate.is_callers?)));
    let choice = |candidate: &Candidate, determined_by, needs_second_look| {
        Some(Choice { index: candidate.index, determined_by, needs_second_look })
    };
    match (seated, &showing[..], &working[..]) {
        (Some((seat, how)), ..) if seat.is_working || seat.shows_call || showing.is_empty() => choice(seat, how, false),
        // If the caller had a seat, its conversation has been resumed in this pane.
        (_, [only], _) => choice(only, "screen", candidates.len() > 1 && working.len() != 1),
        (None, [], [only]) if sees_all && !only.is_anothers => choice(only, "title", candidates.len() > 1),
        _ => None,
    }
}

fn process_in(entry: &Entry) -> Option<u32> {
    entry.processes.seen()?.roots.first().copied()
}

/// A spinner is drawn in braille.
fn has_spinner(title: &str) -> bool {
    title.contains(|character| ('\u{2801}'..='\u{28FF}').contains(&character))
}

/// It reads the screen of a pane that may be hidden, and gives none of it away.
async fn shows_call(gate: &Gate, entry: &Entry, caller: &Caller) -> bool {
    let reading = Reading { span: Span::Tail(0), purpose: Purpose::Display };
    let Ok(capture) = gate.backends[entry.backend].capture(&entry.pane.id, reading).await else { return false };
    Snapshot::new(capture).text().lines().any(|line| announces_call(line, caller.tool()))
}

fn announces_call(line: &str, tool: Option<&str>) -> bool {
    // A glyph comes first. That of the person's own message is no sign of a call.
    let text = line.trim_start_matches(|character: char| !character.is_alphanumeric() && character != '›');
    let called = text.strip_prefix("Calling ").and_then(|rest| rest.split([' ', '(']).next()?.rsplit_once('.'));
    called.is_some_and(|(_, called)| tool.map_or(!called.is_empty(), |tool| tool == called))
}

/// In how many terminals the agent runs on this machine.
async fn ttys_running(gate: &Gate, daemon: &Daemon) -> Option<usize> {
    let count = |table: &crate::system::process::Table| {
        let rules = rule_file::rules();
        let agent_named = |program: &str| rules.states.agent_name(program);
        let in_foreground = table.all().iter().filter(|process| process.in_foreground);
        let is_agent = |name| agent_named(name).as_deref() == Some(daemon.agent);
        let agents = in_foreground.filter(|process| Invocation::of(process).names().any(is_agent));
        HashSet::<_>::from_iter(agents.map(|process| &process.tty)).len()
    };
    gate.processes.with_table(count).await
}

fn undecided(gate: &Gate, mut inventory: PaneInventory, candidates: &[Candidate], daemon: &Daemon) -> Error {
    inventory.me_is_in_doubt = true;
    gate.apply_scope(&mut inventory);
    let entries = candidates.iter().map(|candidate| &inventory.entries[candidate.index]);
    let panes = Vec::from_iter(entries.filter(|entry| entry.in_scope).map(|entry| &entry.pane));
    let listed = if panes.is_empty() { String::new() } else { format!(". It may be: {}", describe(panes)) };
    Error::NoCurrentSession(format!(
        "the sessions of {} share this server, and no one pane shows that it made this call{listed}",
        daemon.agent
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each pane is letters: `w` works, `c` shows the call, `m` was found to be the caller's, `o` to be another's.
    fn chosen(panes: &[&str], sees_all: bool) -> Option<(usize, &'static str)> {
        let candidate = |(index, pane): (usize, &&str)| Candidate {
            index,
            is_working: pane.contains('w'),
            shows_call: pane.contains('c'),
            is_callers: pane.contains('m').then_some("earlier"),
            is_anothers: pane.contains('o'),
        };
        let choice = choose(&Vec::from_iter(panes.iter().enumerate().map(candidate)), sees_all)?;
        Some((choice.index, choice.determined_by))
    }

    #[test]
    fn the_pane_that_shows_the_call_or_alone_works_is_the_callers() {
        assert_eq!(chosen(&["w", "wco"], false), Some((1, "screen")));
        assert_eq!(chosen(&["o", "w"], true), Some((1, "title")));
    }

    #[test]
    fn a_caller_keeps_its_pane_until_another_shows_its_call() {
        assert_eq!(chosen(&["wm", "wc"], true), Some((0, "earlier")));
        assert_eq!(chosen(&["m", "w"], true), Some((0, "earlier")));
        assert_eq!(chosen(&["m", "wc"], true), Some((1, "screen")));
    }

    #[test]
    fn a_conversation_whose_call_has_ended_is_no_longer_calling() {
        let (conversation_panes, caller) =
            (ConversationPanes::default(), |name: &str| Caller::new(Some(name.into())).calling("ended_call"));
        conversation_panes.seat(caller("old"), &Entry::default(), "screen");
        assert_eq!(caller("new").concurrent_callers(), []);
    }

    #[test]
    fn nothing_is_guessed() {
        for panes in [&[""][..], &["w", "w"], &["wc", "wc"], &["wo", ""], &["wo", "w"]] {
            assert_eq!(chosen(panes, true), None, "{panes:?}");
        }
        assert_eq!(chosen(&["w"], false), None);
    }

    #[test]
    fn only_a_call_of_this_tool_that_is_under_way_counts() {
        let announces = |line| announces_call(line, Some("set_title"));
        assert_eq!(["    ▸ Calling iterm2.set_title", "• Calling t.set_title({})"].map(announces), [true; 2]);
        assert_eq!(
            ["▸ Called t.set_title", "▸ Calling t.wait_for", "› Calling t.set_title"].map(announces),
            [false; 3]
        );
    }
}
