//! All the rules in force: the built-in ones, and a person's changes to them.

use std::sync::OnceLock;

use toml::Spanned;

use super::Observation;
use super::program::program_name;
use super::rule_file::{Mistake, RuleFile};
use super::rules::{Agent, EVERY_AGENT, OTHER_AGENT, PROMPT, Pattern, Place, Rule};
use super::screen::Screen;
use super::view::View;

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
        parse_built_in(self.text.split_once("[[rule]]").map_or(self.text, |(head, _)| head)).agents
    }

    fn rules(&self) -> &[Rule] {
        self.rules.get_or_init(|| parse_built_in(self.text).rules)
    }
}

fn parse_built_in(text: &str) -> RuleFile {
    toml::from_str(text).expect("tests parse every built-in file")
}

fn built_in_rules(owner: &str) -> &'static [Rule] {
    BUILT_IN.iter().find(|file| file.owner == owner).map_or(&[], BuiltIn::rules)
}

pub struct Rulebook {
    pub agents: Vec<Agent>,
    own_rules: Vec<Rule>,
    /// The ids of the rules that the person has switched off.
    disabled: Vec<String>,
}

impl Rulebook {
    pub fn built_in() -> Self {
        let agents = BUILT_IN.iter().flat_map(BuiltIn::agents).collect();
        Rulebook { agents, own_rules: Vec::new(), disabled: Vec::new() }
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

    /// An owner's rules in the order in which they are tried: the person's new ones, and then the built-in ones, each
    /// replaced by the person's rule of the same id.
    pub fn rules_of<'a>(&'a self, owner: &'a str) -> impl Iterator<Item = &'a Rule> {
        let built_in = built_in_rules(owner);
        let is_new = move |own: &&Rule| own.owner() == owner && built_in.iter().all(|rule| rule.id() != own.id());
        let replaced = built_in.iter().map(|rule| self.own_rule(rule.id()).unwrap_or(rule));
        let all = self.own_rules.iter().filter(is_new).chain(replaced);
        all.filter(|rule| !self.disabled.iter().any(|id| id == rule.id()))
    }

    fn own_rule(&self, id: &str) -> Option<&Rule> {
        self.own_rules.iter().find(|rule| rule.id() == id)
    }

    /// The screen as `agent` lays it out. An agent that states no input box is taken to draw the usual one.
    pub fn view<'a>(&'a self, screen: &'a Screen<'a>, agent: &'a Agent) -> View<'a> {
        let input = agent.input.as_ref().or(self.other_agent().input.as_ref());
        View::of_agent(screen, agent, input.map(Spanned::get_ref))
    }

    /// Applies a person's file, apart from its mistakes, which are returned in the order of the text.
    pub fn amend(&mut self, text: &str) -> Vec<Mistake> {
        let mut mistakes = Vec::new();
        let file = RuleFile::parse(text, &mut mistakes);
        for agent in file.agents {
            mistakes.extend(self.add_agent(agent).err());
        }
        for rule in file.rules {
            mistakes.extend(self.add_rule(rule).err());
        }
        for id in &file.disable {
            let owner = id.get_ref().split('.').next().unwrap_or_default();
            if !self.rules_of(owner).any(|rule| rule.id() == id.get_ref()) {
                let message = format!("there is no rule {:?} to disable; `explain PANE` shows ids", id.get_ref());
                mistakes.push(Mistake::at(id, message));
            }
        }
        self.disabled.extend(file.disable.into_iter().map(Spanned::into_inner));
        mistakes.sort_by_key(|mistake| mistake.offset);
        mistakes
    }

    fn add_agent(&mut self, mut agent: Agent) -> Result<(), Mistake> {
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
        [&agent.input, &agent.entry, &agent.aside].into_iter().flatten().try_for_each(compile)?;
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

    fn add_rule(&mut self, mut rule: Rule) -> Result<(), Mistake> {
        let (id, owner) = (rule.id(), rule.owner());
        if ![PROMPT, EVERY_AGENT].contains(&owner) && self.agent(owner).is_none() {
            let message = format!(
                "the id {id:?} must start with {PROMPT}, {EVERY_AGENT} or the name of an [[agent]], and a dot, as in \"claude.my-dialog\""
            );
            return Err(Mistake::at(&rule.id, message));
        }
        std::iter::once(&rule.pattern).chain(&rule.unless).chain(&rule.also).try_for_each(compile)?;
        self.check_examples(&rule).map_err(|message| Mistake::at(&rule.pattern, message))?;
        if self.own_rule(rule.id()).is_some() {
            return Err(Mistake::at(&rule.id, format!("the id {:?} is used twice; rename one", rule.id())));
        }
        rule.is_own = true;
        self.own_rules.push(rule);
        Ok(())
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

fn compile(pattern: &Spanned<Pattern>) -> Result<(), Mistake> {
    pattern.get_ref().compile_as_unicode().map_err(|error| {
        // The lines before the last only repeat the pattern.
        let error = error.to_string();
        let cause = error.lines().last().unwrap_or_default().trim_start_matches("error: ");
        Mistake::at(pattern, format!("this is not a valid regular expression: {cause}"))
    })
}
