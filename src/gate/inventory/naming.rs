//! A pane's one name. It comes from facts that every listing has, so it is the same in all of them.

use super::PaneInventory;
use crate::analysis::programs::is_shell;
use crate::gate::Gate;
use crate::gate::select::selector::{Rule, Selector};
use crate::model::{Pane, Role};
use crate::system::rule_file;

/// What Claude Code puts before its title, besides a braille spinner.
const STATE_GLYPHS: &str = "✳✶✻✽✢·◐◑◒◓";
/// How the titles begin by which Gemini CLI and Codex only say what they are doing.
const STATE_TITLES: [&str; 5] = ["◇ ", "✦ ", "✋ ", "[ ! ] ", "[ . ] "];
/// The most characters of a title that a name takes.
const LONGEST_NAME: usize = 256;
/// How much of a long id tells two panes of one name apart.
const ID_CHARACTERS: usize = 8;

/// The name that it was opened under, or else its title, the name that a person gave its tab, or its directory's.
pub fn name_of(pane: &Pane) -> String {
    let tab = pane.place.as_ref().filter(|place| !place.tab_name_is_automatic).and_then(|it| it.tab_name.as_deref());
    let directory = pane.working_directory.as_deref().and_then(|path| path.rsplit('/').find(|part| !part.is_empty()));
    let is_glyph = |first: char| STATE_GLYPHS.contains(first) || ('\u{2800}'..='\u{28FF}').contains(&first);
    let agents_title = pane.title.strip_prefix(is_glyph).map(str::trim);
    let is_telling = |title: &&str| !pane.is_untitled && is_telling(title, directory) && !is_automatic(title, pane);
    // An agent's title is its topic, which changes, so a tab's name comes before it.
    let titles = match agents_title {
        Some(title) => [tab, Some(title).filter(is_telling)],
        None => [Some(pane.title.trim()).filter(is_telling), tab],
    };
    let names = [pane.own_name.as_deref()].into_iter().chain(titles).chain([directory]).flatten();
    names.map(str::trim).find(|name| !name.is_empty()).unwrap_or(&pane.id).into()
}

/// False for a title that repeats the prompt, ends in the directory, or gives an agent's state.
fn is_telling(title: &str, directory: Option<&str>) -> bool {
    let is_a_prompt = title.split_once(':').is_some_and(|(login, _)| login.contains('@') && !login.contains(' '));
    !is_a_prompt && title.rsplit(" | ").next() != directory && !STATE_TITLES.iter().any(|it| title.starts_with(it))
}

/// Whether a title only names the program, as iTerm2's do by default: `zsh`, `Default (node)`, `Claude Code`.
fn is_automatic(title: &str, pane: &Pane) -> bool {
    let name = title.strip_suffix(')').and_then(|rest| rest.rsplit_once(" (")).map_or(title, |(name, _)| name);
    let is_an_agents = || rule_file::rules().states.is_agent(&name.trim_end_matches(" Code").to_lowercase());
    let is_the_jobs = !matches!(pane.role, Role::Tmux { .. }) && pane.job.as_deref() == Some(name);
    name == "Default" || is_shell(name) || is_the_jobs || is_an_agents()
}

impl Gate {
    /// Adds its id to each name that would select another pane, or none. Hidden panes do not count.
    pub(in crate::gate) fn make_names_unique(&self, inventory: &mut PaneInventory) {
        let shown = Vec::from_iter(inventory.shown());
        let is_taken = |index: usize| {
            let pane = &inventory.entries[index].pane;
            let is_a_word = pane.name.parse().is_ok_and(|selector: Selector| selector.rule == Rule::Word);
            let means_another = |&other: &usize| {
                let Pane { name, place, .. } = &inventory.entries[other].pane;
                let names_its_tab = place.as_ref().is_some_and(|place| place.tab_name.as_ref() == Some(&pane.name));
                other != index && (*name == pane.name || names_its_tab && !inventory.share_a_tab(index, other))
            };
            let is_an_id = self.claim(&pane.name).is_some_and(|(_, id)| id != pane.id);
            let is_too_long = pane.name.chars().count() > LONGEST_NAME;
            pane.own_name.is_none() && (!is_a_word || is_an_id || is_too_long || shown.iter().any(means_another))
        };
        for index in Vec::from_iter(shown.iter().copied().filter(|&index| is_taken(index))) {
            let entry = &mut inventory.entries[index];
            let is_long = self.backends[entry.backend].traits().has_long_ids;
            let id = entry.pane.id.get(..ID_CHARACTERS).filter(|_| is_long).unwrap_or(&entry.pane.id);
            let name = String::from_iter(entry.pane.name.chars().take(LONGEST_NAME / 2));
            entry.pane.name = format!("{name} ({id})");
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_title_names_a_pane_unless_it_changes_with_the_state_or_repeats_the_prompt() {
        let titles = [
            ("API server", "API server"),
            ("🚀 deploy", "🚀 deploy"),
            ("✳ Fix the cart", "Fix the cart"),
            ("⠂ Fix the cart", "Fix the cart"),
            ("✳ Claude Code", "shop"),
            ("⠋ shop", "shop"),
            ("[ ! ] Action Required | shop", "shop"),
            ("◇  Ready (shop)   ", "shop"),
            ("dev@box: ~/shop", "shop"),
            ("Default (-zsh)", "shop"),
            ("api (node)", "api (node)"),
            ("", "shop"),
        ];
        for (title, name) in titles {
            let pane = Pane { title: title.into(), working_directory: Some("/src/shop".into()), ..Pane::default() };
            assert_eq!(name_of(&pane), name, "{title}");
        }
    }
}
