//! The rules for states that are in force: the built-in ones, and a person's changes to them.

use std::sync::OnceLock;

use toml::Spanned;

use super::Observation;
use super::program::program_name;
use super::rules::{Agent, EVERY_AGENT, OTHER_AGENT, PROMPT, Pattern, Place, Rule};
use super::screen::Screen;
use super::view::View;
use crate::analysis::rules::{Mistake, Overrides, RuleFile};

macro_rules! built_in {
    ($($owner:literal),* $(,)?) => {
        [$(BuiltIn { owner: $owner, text: include_str!(concat!("builtin/", $owner, ".toml")), rules: OnceLock::new() }),*]
    };
}

/// Each file is named after the owner of its rules.
static BUILT_IN: [BuiltIn; 17] = built_in![
    "prompt", "agent", "agy", "aider", "amazonq", "amp", "auggie", "claude", "codex", "copilot", "cursor", "gemini",
    "goose", "grok", "omp", "opencode", "other",
];

/// A rule file that is compiled in. Its rules are parsed when a pane first needs them.
struct BuiltIn {
    owner: &'static str,
    text: &'static str,
    rules: OnceLock<Vec<Rule>>,
}

impl BuiltIn {
    /// Parses only what comes before the first rule.
    fn agents(&self) -> Vec<Agent> {
        RuleFile::built_in(self.text.split_once("[[rule]]").map_or(self.text, |(head, _)| head)).agents
    }

    fn rules(&self) -> &[Rule] {
        self.rules.get_or_init(|| RuleFile::built_in(self.text).rules)
    }
}

fn built_in_rules(owner: &str) -> &'static [Rule] {
    BUILT_IN.iter().find(|file| file.owner == owner).map_or(&[], BuiltIn::rules)
}

pub struct StateRules {
    pub agents: Vec<Agent>,
    overrides: Overrides<Rule>,
}

impl Default for StateRules {
    fn default() -> Self {
        Self { agents: BUILT_IN.iter().flat_map(BuiltIn::agents).collect(), overrides: Overrides::default() }
    }
}

impl StateRules {
    /// Whether `name` is a coding agent's, or that of one of its processes.
    pub fn is_agent(&self, name: &str) -> bool {
        self.agents.iter().any(|agent| agent.name() == name || agent.runs_as(name))
    }

    /// The coding agent that runs under a process's name.
    pub fn agent_name(&self, program: &str) -> Option<String> {
        self.agent_run_by(program).map(|(_, name)| name)
    }

    /// Every built-in rule, with the owner that its file is named after.
    #[cfg(test)]
    pub fn all_built_in_rules() -> impl Iterator<Item = (&'static str, &'static Rule)> {
        BUILT_IN.iter().flat_map(|file| file.rules().iter().map(|rule| (file.owner, rule)))
    }

    /// The agent that runs under the name of an executable, a script or an npm package, and what to call it.
    pub fn agent_run_by(&self, program: &str) -> Option<(&Agent, String)> {
        let name = program_name(program);
        let agent = self.agents.iter().find(|agent| agent.runs_as(name))?;
        Some((agent, if agent.name() == OTHER_AGENT { name } else { agent.name() }.into()))
    }

    pub fn agent(&self, name: &str) -> Option<&Agent> {
        self.agents.iter().find(|agent| agent.name() == name)
    }

    pub fn other_agent(&self) -> &Agent {
        self.agent(OTHER_AGENT).expect("it is built in, and no agent can be removed")
    }

    /// An owner's rules, in the order in which they are tried.
    pub fn rules_of<'a>(&'a self, owner: &'a str) -> impl Iterator<Item = &'a Rule> {
        self.overrides.applied_to(built_in_rules(owner)).filter(move |rule| rule.owner() == owner)
    }

    /// The screen as `agent` lays it out. An agent that states no input box is taken to draw the usual one.
    pub(super) fn view<'a>(&'a self, screen: &'a Screen<'a>, agent: &'a Agent) -> View<'a> {
        let input = agent.input.as_ref().or(self.other_agent().input.as_ref());
        View::of_agent(screen, agent, input.map(Spanned::get_ref))
    }

    /// Switches a rule off, and says whether there is one of this id.
    pub fn disable(&mut self, id: &str) -> bool {
        self.overrides.disable(id, built_in_rules(id.split('.').next().unwrap_or_default()))
    }

    pub fn add_agent(&mut self, mut agent: Agent) -> Result<(), Mistake> {
        let name = agent.name();
        if name.is_empty() || name.contains(['.', ' ']) || [PROMPT, EVERY_AGENT].contains(&name) {
            let message =
                format!("{name:?} cannot name an agent; use one word with no dot, but not {PROMPT} or {EVERY_AGENT}");
            return Err(Mistake::at(&agent.name, message));
        }
        if [&agent.programs, &agent.looks, &agent.titles]
            .into_iter()
            .flatten()
            .any(|text| ["", "*"].contains(&text.trim()))
        {
            return Err(Mistake::at(
                &agent.name,
                "an empty program, look or title would fit every pane; remove it".into(),
            ));
        }
        [&agent.input, &agent.entry, &agent.aside].into_iter().flatten().try_for_each(Pattern::compile_own)?;
        match self.agents.iter_mut().find(|known| known.name() == agent.name()) {
            Some(known) => known.amend(agent),
            None => {
                if agent.programs.is_empty() {
                    agent.programs.push(agent.name().into());
                }
                self.agents.insert(0, agent);
            }
        }
        Ok(())
    }

    pub fn add_rule(&mut self, mut rule: Rule) -> Result<(), Mistake> {
        let (id, owner) = (rule.id(), rule.owner());
        if ![PROMPT, EVERY_AGENT].contains(&owner) && self.agent(owner).is_none() {
            let message = format!(
                "the id {id:?} must start with {PROMPT}, {EVERY_AGENT} or the name of an [[agent]], and a dot, as in \"claude.my-dialog\""
            );
            return Err(Mistake::at(&rule.id, message));
        }
        std::iter::once(&rule.pattern).chain(&rule.unless).chain(&rule.also).try_for_each(Pattern::compile_own)?;
        self.check_examples(&rule).map_err(|message| Mistake::at(&rule.pattern, message))?;
        rule.is_own = true;
        self.overrides.add(rule)
    }

    /// Checks that a rule holds on each of its examples, and on none of its counterexamples.
    pub fn check_examples(&self, rule: &Rule) -> Result<(), String> {
        let holds = |example: &String| {
            observe_example(rule, example, |seen| {
                let screen = Screen::new(&seen);
                match rule.owner() {
                    PROMPT => View::plain(&screen).find(rule).is_some(),
                    owner => self.view(&screen, self.agent(owner).unwrap_or(self.other_agent())).find(rule).is_some(),
                }
            })
        };
        match (rule.examples.iter().position(|example| !holds(example)), rule.counterexamples.iter().position(holds)) {
            (Some(index), _) => Err(format!("{} does not hold on its example {}", rule.id(), index + 1)),
            (_, Some(index)) => Err(format!("{} holds on its counterexample {}", rule.id(), index + 1)),
            (None, None) => Ok(()),
        }
    }
}

/// Makes a pane of a rule's example: a screen, on which the cursor is at `‸` or else on the last line.
pub fn observe_example<T>(rule: &Rule, example: &str, look: impl FnOnce(Observation) -> T) -> T {
    let text = example.replace('‸', "");
    let lines: Vec<&str> = text.trim_end().lines().collect();
    let cursor_line = example.lines().position(|line| line.contains('‸')).unwrap_or(lines.len().saturating_sub(1));
    let seen = Observation { still_for: rule.still_s.map(std::time::Duration::from_secs), ..Observation::default() };
    look(match rule.place {
        Place::Title => Observation { title: example, ..seen },
        Place::Processes => Observation { job: Some(example), ..seen },
        _ => Observation { lines: &lines, cursor_line, ..seen },
    })
}
