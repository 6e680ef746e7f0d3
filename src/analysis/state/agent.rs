//! Names the coding agent in a pane, and weighs the signs of what it is doing.

use std::time::Duration;

use super::program::{Program, file_name};
use super::rule_set::StateRules;
use super::rules::{Agent, EVERY_AGENT, OTHER_AGENT, Place};
use super::screen::{SHELL_PROMPT, Screen, is_border};
use super::view::{Found, View};
use super::{LastCommand, State, Verdict, ordinary};
use crate::model::Holder;

/// How long a screen stands still before a sign of work on it is doubted. Spinners and timers move every second.
const STALLED_AFTER: Duration = Duration::from_secs(10);
/// How long a title may lag behind the screen.
const TITLE_LAG: Duration = Duration::from_secs(3);
/// How many lines of text from the bottom are searched for an agent's looks.
const LOOKS_HEIGHT: usize = 40;
/// How many lines of text may lie below the input box of an agent that only its looks give away.
const TALLEST_FOOTER: usize = 14;

/// An agent in a pane, and the rules that hold for it.
struct Sighting<'a> {
    /// `None` for an unknown program that draws an agent's input box.
    name: Option<String>,
    known_by: &'static str,
    view: View<'a>,
    signs: Vec<Found<'a>>,
}

/// `None` if the pane holds no agent.
pub fn judge(rulebook: &StateRules, screen: &Screen) -> Option<Verdict> {
    if screen.seen.foreground.is_some_and(|job| job.holder == Holder::Shell) {
        return None;
    }
    let sighting = by_process(rulebook, screen).or_else(|| by_looks(rulebook, screen))?;
    let mut verdict = sighting.weigh();
    verdict.agent = sighting.name.clone();
    verdict.reasons.agent_known_by = Some(sighting.known_by);
    verdict.reasons.signs = sighting.signs.iter().map(Found::sign).collect();
    Some(verdict)
}

fn by_process<'a>(rulebook: &'a StateRules, screen: &'a Screen) -> Option<Sighting<'a>> {
    if let Some(name) = screen.seen.foreground.and_then(|job| job.agent.as_deref()) {
        let agent = rulebook.agent(name).unwrap_or(rulebook.other_agent());
        return Some(Sighting { name: Some(name.into()), ..Sighting::new(rulebook, screen, agent, "its processes") });
    }
    // The job's name may lag behind an agent's exit.
    if screen.at_shell_prompt {
        return None;
    }
    let mut names = screen.seen.job.map(file_name).into_iter().chain(screen.process_names());
    let (agent, name) = names.find_map(|process| rulebook.agent_run_by(process))?;
    Some(Sighting { name: Some(name), ..Sighting::new(rulebook, screen, agent, "its job's name") })
}

/// The agent whose title shows, or else whose looks show lowest on the screen, and that is still there.
fn by_looks<'a>(rulebook: &'a StateRules, screen: &'a Screen) -> Option<Sighting<'a>> {
    let seen = screen.seen;
    // A command's end that was only inferred may rest on the agent's own `❯`.
    let has_exited = !seen.alternate_screen
        && matches!(seen.last_command, Some(LastCommand::Exited(_) | LastCommand::AnsweredNo | LastCommand::Killed(_)));
    let is_no_agent = matches!(screen.program, Some(Program::Editor | Program::Pager | Program::Interactive));
    if screen.at_shell_prompt || has_exited || is_no_agent || seen.lines.is_empty() {
        return None;
    }
    let bottom = screen.text(screen.tail(0..screen.len(), LOOKS_HEIGHT));
    let lowest_look = |agent: &Agent| {
        let shown = agent.looks.iter().filter(|look| bottom.contains(look.as_str()));
        shown.filter_map(|look| bottom.rfind(look.as_str())).max()
    };
    let mut candidates: Vec<_> = (rulebook.agents.iter())
        .map(|agent| (agent, agent.titles.iter().any(|title| seen.title.contains(title)), lowest_look(agent)))
        .filter(|(_, has_title, look)| *has_title || look.is_some())
        .collect();
    candidates
        .sort_by_key(|&(agent, has_title, look)| std::cmp::Reverse((agent.name() != OTHER_AGENT, has_title, look)));
    let sightings = candidates.into_iter().map(|(agent, has_title, _)| {
        Sighting::new(rulebook, screen, agent, if has_title { "its title and screen" } else { "its screen" })
    });
    let mut present = sightings.filter(Sighting::is_present);
    let likeliest = present.next()?;
    if likeliest.view.input.is_some() {
        return Some(likeliest);
    }
    // One agent's words may be quoted in another's draft or conversation.
    present.find(|other| other.name.is_some() && other.view.cursor_is_in_input()).or(Some(likeliest))
}

impl<'a> Sighting<'a> {
    fn new(rulebook: &'a StateRules, screen: &'a Screen, agent: &'a Agent, known_by: &'static str) -> Self {
        let view = rulebook.view(screen, agent);
        let rules = rulebook.rules_of(agent.name()).chain(rulebook.rules_of(EVERY_AGENT));
        let signs = rules.filter_map(|rule| view.find(rule)).collect();
        Sighting { name: (agent.name() != OTHER_AGENT).then(|| agent.name().into()), known_by, view, signs }
    }

    /// Whether the agent itself is on the screen, and not just its name, or what it left when it exited.
    fn is_present(&self) -> bool {
        let screen = self.view.screen;
        let mut on_screen = self.signs.iter().filter(|sign| sign.line.is_some() && self.name.is_some());
        let Some(input) = &self.view.input else {
            return on_screen.any(|sign| sign.rule.state == State::NeedsInput || sign.rule.owner() != EVERY_AGENT);
        };
        let footer = input.end..screen.len();
        let height = footer.clone().filter(|&index| !screen.line(index).is_empty()).count();
        // Agents indent their footers, and shells do not indent their prompts.
        let is_at_unfamiliar_prompt = matches!(screen.program, Some(Program::Shell | Program::Remote))
            && !screen.seen.alternate_screen
            && screen.cursor_is_on_last_line()
            && !footer.is_empty()
            && !screen.line(screen.len() - 1).starts_with("  ");
        let shell_is_back = is_at_unfamiliar_prompt || SHELL_PROMPT.is_match(screen.text(footer));
        !shell_is_back && (height <= TALLEST_FOOTER || on_screen.any(|sign| sign.rule.state == State::NeedsInput))
    }

    /// The first sign of a state, preferring the screen to the title.
    fn sign(&self, state: State) -> Option<&Found<'a>> {
        self.signs.iter().filter(|sign| sign.rule.state == state).min_by_key(|sign| sign.rule.place == Place::Title)
    }

    /// Takes a dialog first, then signs of work, an error, what the agent reported, and last its input box.
    fn weigh(&self) -> Verdict {
        let Sighting { view, .. } = self;
        let seen = view.screen.seen;
        let (asking, working) = (self.sign(State::NeedsInput), self.sign(State::Running));
        let is_title = |sign: &Found| sign.rule.place == Place::Title;
        let disagreement = |title: &Found, screen: &Found| {
            let evidence = format!("the title says \"{}\", but the screen shows: {}", title.text, screen.text);
            Verdict::new("pane.signs-disagree", State::Unknown, evidence)
        };
        let has_stood_still = |time: Duration| seen.still_for.is_some_and(|still| still >= time);
        let unless_stalled = |verdict: Verdict| match seen.still_for {
            Some(still) if still >= STALLED_AFTER => {
                let evidence = format!("nothing has changed for {} s, despite: {}", still.as_secs(), verdict.evidence);
                Verdict::new("pane.stalled", State::Unknown, evidence)
            }
            _ => verdict,
        };
        // The person's own rule is how they correct the others, so it decides alone.
        if let Some(own) = self.signs.iter().find(|sign| sign.rule.is_own && sign.rule.state != State::Running) {
            return view.verdict(own);
        }
        match (asking, working) {
            (Some(title), Some(spinner)) if is_title(title) && !is_title(spinner) => {
                return disagreement(title, spinner);
            }
            (Some(dialog), _) => return view.verdict(dialog),
            (None, Some(spinner)) => {
                return match self.signs.iter().find(|sign| sign.rule.state == State::Idle && is_title(sign)) {
                    Some(title) if has_stood_still(TITLE_LAG) => disagreement(title, spinner),
                    _ if spinner.rule.may_stand_still => view.verdict(spinner),
                    _ => unless_stalled(view.verdict(spinner)),
                };
            }
            (None, None) => {}
        }
        if let Some(error) = self.sign(State::Failed) {
            return view.verdict(error);
        }
        match ordinary::reported_status(view.screen) {
            // An agent that we know shows its own work, and one that was interrupted never took "working" back.
            Some(reported) if reported.state == State::Running && view.input.is_some() => match view.agent {
                Some(_) if self.name.is_some() => self.without_signs_of_work(),
                _ => unless_stalled(reported),
            },
            Some(reported) => reported,
            None => self.without_signs_of_work(),
        }
    }

    fn without_signs_of_work(&self) -> Verdict {
        let View { screen, agent, input } = &self.view;
        let name = self.name.as_deref().unwrap_or("an agent");
        if let Some(sign) = self.sign(State::Idle).filter(|_| input.is_none()) {
            return self.view.verdict(sign);
        }
        let has_interface = screen.seen.alternate_screen && screen.len() > 0
            || screen.seen.lines.iter().any(|line| line.trim_start().starts_with(is_border));
        let prints_by_line = agent.is_some_and(|agent| agent.hides_input_while_working == Some(true));
        let (rule, state, evidence) = match input {
            Some(_) => ("pane.input-box", State::Idle, "is at its input box, with no dialog or sign of work"),
            None if prints_by_line => ("pane.no-input-box", State::Running, "has not come back to its prompt"),
            None if !has_interface => {
                ("pane.no-input-box", State::Running, "is starting, or runs without an interface")
            }
            None => ("pane.no-signs", State::Unknown, "shows no input box, dialog or sign of work that is known"),
        };
        Verdict::new(rule, state, format!("{name} {evidence}"))
    }
}
