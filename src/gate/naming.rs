//! A pane's one name. It comes from facts that every listing has, so it is the same in all of them.

use super::Gate;
use super::selector::{Rule, Selector};
use super::survey::Survey;
use crate::model::Pane;
use crate::system::rule_file;

/// What agents put before their titles to show their state, besides a braille spinner.
const STATE_GLYPHS: &str = "✳✶✻✽✢·◇✦✋◐◑◒◓";
/// The most characters of a title that a name takes.
const LONGEST_NAME: usize = 256;
/// How much of a long id tells two panes of one name apart.
const ID_CHARACTERS: usize = 8;

/// The name that it was opened under, or else its title, the name that a person gave its tab, or its directory's.
pub fn name_of(pane: &Pane) -> String {
    let tab = pane.place.as_ref().filter(|place| !place.tab_name_is_automatic).and_then(|it| it.tab_name.as_deref());
    let directory = pane.working_directory.as_deref().and_then(|path| path.rsplit('/').find(|part| !part.is_empty()));
    let title = telling_title(&pane.title, directory).filter(|_| !pane.is_untitled);
    let names = [pane.own_name.as_deref(), title, tab, directory].into_iter().flatten();
    names.map(str::trim).find(|name| !name.is_empty()).unwrap_or(&pane.id).into()
}

/// A title without an agent's glyph, unless it only says where the pane is, or what its agent is called or doing.
fn telling_title<'a>(title: &'a str, directory: Option<&str>) -> Option<&'a str> {
    let is_glyph = |first: char| STATE_GLYPHS.contains(first) || ('\u{2800}'..='\u{28FF}').contains(&first);
    let is_an_agents = title.starts_with(is_glyph) || title.starts_with("[ ! ]") || title.starts_with("[ . ]");
    let text =
        if is_an_agents { title.trim_start_matches(|first: char| !first.is_alphanumeric()) } else { title }.trim();
    let is_generic = || {
        let first_word = text.split(' ').next().unwrap_or_default().to_lowercase();
        let ends_in =
            |directory| text.trim_end_matches(')').rsplit(['(', '|']).next().map(str::trim) == Some(directory);
        directory.is_some_and(ends_in)
            || text.matches(' ').count() < 2 && rule_file::rules().states.is_agent(&first_word)
    };
    let is_a_prompt = text.split_once(':').is_some_and(|(login, _)| login.contains('@') && !login.contains(' '));
    (!(is_a_prompt || is_an_agents && is_generic())).then_some(text)
}

impl Gate {
    /// Adds its id to each name that would select another pane, or none. Hidden panes do not count.
    pub(super) fn make_names_unique(&self, survey: &mut Survey) {
        let shown = Vec::from_iter(survey.shown());
        let is_taken = |index: usize| {
            let pane = &survey.entries[index].pane;
            let is_a_word = pane.name.parse().is_ok_and(|selector: Selector| selector.rule == Rule::Word);
            let means_another = |&other: &usize| {
                let Pane { name, place, .. } = &survey.entries[other].pane;
                let names_its_tab = place.as_ref().is_some_and(|place| place.tab_name.as_ref() == Some(&pane.name));
                other != index && (*name == pane.name || names_its_tab && !survey.share_a_tab(index, other))
            };
            let is_an_id = self.claim(&pane.name).is_some_and(|(_, id)| id != pane.id);
            let is_too_long = pane.name.chars().count() > LONGEST_NAME;
            pane.own_name.is_none() && (!is_a_word || is_an_id || is_too_long || shown.iter().any(means_another))
        };
        for index in Vec::from_iter(shown.iter().copied().filter(|&index| is_taken(index))) {
            let entry = &mut survey.entries[index];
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
            ("", "shop"),
        ];
        for (title, name) in titles {
            let pane = Pane { title: title.into(), working_directory: Some("/src/shop".into()), ..Pane::default() };
            assert_eq!(name_of(&pane), name, "{title}");
        }
    }
}
