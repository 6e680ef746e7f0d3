//! Windows, tabs and sessions.

use std::time::Duration;

use futures_util::future::join_all;

use super::connection::Connection;
use super::variables::{self, ALTERNATE, TMUX_ROLE, VISIBILITY, Variables, number};
use super::wire::{self, SessionId, pb};
use crate::error::{Error, Result};
use crate::model::{Depth, Layout, Pane, Place, Role, StatusOrigin};

/// How stale the text of a pane that is not on show can be. iTerm2 refreshes it once a second.
const BACKGROUND_DELAY: Duration = Duration::from_millis(1200);

/// A session, and where the listing puts it.
struct Listed<'a> {
    session: &'a pb::Session,
    place: Option<Place>,
    tmux_window: Option<u32>,
}

/// What a session's variables say about it, and about the tab and window that hold it.
pub struct Described {
    pub pane: Pane,
    tab_name: Option<String>,
    window_name: Option<String>,
}

pub async fn layout(connection: &Connection, depth: Depth) -> Result<Layout> {
    let (listing, focus) = (connection.send(wire::layout()), connection.send(wire::focus()));
    let (listing, focus): (pb::LayoutReply, pb::FocusReply) = (listing.answer().await?, focus.answer().await?);
    let listed = sessions_of(&listing, &focus);
    let described = join_all(listed.iter().map(|listed| describe(connection, listed.session.id(), depth))).await;
    let mut panes = Vec::with_capacity(listed.len());
    for (Listed { session, place, tmux_window }, described) in listed.into_iter().zip(described) {
        let Described { mut pane, tab_name, window_name } = match described {
            Err(Error::NotFound(_)) => continue,
            other => other?,
        };
        if let Role::Mirror { window, .. } = &mut pane.role {
            *window = tmux_window;
        }
        let place = place.map(|place| Place { tab_name, window_name, ..place });
        panes.push(Pane { title: session.title().into(), place, ..pane });
    }
    let current_window = focus.facts.iter().flat_map(|fact| &fact.window).find(|window| window.status() < 2);
    let has_focus = |place: &Place| {
        place.tab_is_selected && place.pane_is_selected && current_window.is_some_and(|w| w.id() == place.window_id)
    };
    let focused = panes.iter().find(|pane| pane.place.as_ref().is_some_and(has_focus)).map(|pane| pane.id.clone());
    Ok(Layout { panes, focused, ..Layout::default() })
}

pub async fn output_delay(connection: &Connection, session: SessionId<'_>) -> Result<Duration> {
    let (listing, focus) = (connection.send(wire::layout()), connection.send(wire::focus()));
    let (listing, focus): (pb::LayoutReply, pb::FocusReply) = (listing.answer().await?, focus.answer().await?);
    let mut on_show = Vec::new();
    for tab in listing.windows.iter().flat_map(|window| &window.tabs).filter(|tab| focus.selects_tab(tab.id())) {
        tab.root.iter().for_each(|root| collect(root, &mut on_show));
        on_show.extend(tab.floating.iter().flat_map(|pane| &pane.session));
    }
    Ok(if on_show.iter().any(|shown| shown.id() == session.as_str()) { Duration::ZERO } else { BACKGROUND_DELAY })
}

/// Every session in display order, the buried ones last.
fn sessions_of<'a>(listing: &'a pb::LayoutReply, focus: &pb::FocusReply) -> Vec<Listed<'a>> {
    let mut listed = Vec::new();
    for (window, window_number) in listing.windows.iter().zip(1..) {
        for (tab, tab_number) in window.tabs.iter().zip(1..) {
            let mut sessions = Vec::new();
            tab.root.iter().for_each(|root| collect(root, &mut sessions));
            sessions.extend(tab.behind_maximized.iter().chain(tab.floating.iter().flat_map(|pane| &pane.session)));
            let tab_is_selected = focus.selects_tab(tab.id());
            // Ordinary tabs say "-1".
            let tmux_window = tab.tmux_window().trim_start_matches('@').parse().ok();
            let position = match listing.windows.len() {
                1 => format!("tab {tab_number}"),
                _ => format!("win {window_number} tab {tab_number}"),
            };
            listed.extend(sessions.into_iter().map(|session| {
                let (window_id, tab_id, position) = (window.id().into(), tab.id().into(), position.clone());
                let pane_is_selected = focus.selects_session(session.id());
                let place =
                    Place { window_id, tab_id, position, tab_is_selected, pane_is_selected, ..Place::default() };
                Listed { session, place: Some(place), tmux_window }
            }));
        }
    }
    listed.extend(listing.buried.iter().map(|session| Listed { session, place: None, tmux_window: None }));
    listed
}

impl pb::FocusReply {
    /// Whether the tab is the one on show in its window.
    fn selects_tab(&self, id: &str) -> bool {
        self.facts.iter().any(|fact| fact.selected_tab.as_deref() == Some(id))
    }

    /// Whether the session is the active one of its tab.
    pub fn selects_session(&self, id: &str) -> bool {
        self.facts.iter().any(|fact| fact.session.as_deref() == Some(id))
    }
}

fn collect<'a>(split: &'a pb::Split, sessions: &mut Vec<&'a pb::Session>) {
    for child in &split.children {
        sessions.extend(&child.session);
        child.split.iter().for_each(|nested| collect(nested, sessions));
    }
}

pub async fn describe(connection: &Connection, id: &str, depth: Depth) -> Result<Described> {
    const BASICS: &[&str] = &[
        "tmuxWindowPane",
        "tty",
        "pid",
        "path",
        "columns",
        "rows",
        "tab.titleOverride",
        "tab.titleOverrideFormat",
        "tab.window.titleOverride",
        "tab.window.titleOverrideFormat",
    ];
    const FACTS: &[&str] = &[
        "name",
        "profileName",
        "badge",
        "user.agent_status",
        "user.mcp_status_origin",
        "processTitle",
        "commandLine",
        "deepestJob",
        "foregroundJobAncestors",
    ];
    let names = [&VISIBILITY[..], BASICS, if depth >= Depth::Facts { FACTS } else { &[] }].concat();
    let values = variables::by_name(connection, SessionId::new(id)?, &names).await?;
    let role = match (values.get(TMUX_ROLE).as_str(), number(values.get("tmuxWindowPane"))) {
        (Some("gateway"), _) => Role::Gateway,
        (Some("client"), Some(pane)) => Role::Mirror { pane, window: None },
        _ => Role::Plain,
    };
    let visibility = values.visibility();
    let pane = Pane {
        id: id.into(),
        title: values.text("name").unwrap_or_default(),
        visibility,
        role,
        tty: values.text("tty"),
        size: number(values.get("columns")).zip(number(values.get("rows"))),
        alternate_screen: variables::is_true(values.get(ALTERNATE)),
        // The processes of a tmux integration pane are tmux's, and may be on another machine.
        pid: number(values.get("pid")).filter(|pid| *pid > 0 && !visibility.mirrored),
        job: values.text("jobName"),
        job_aliases: job_aliases(&values),
        working_directory: values.text("path"),
        silent_for: connection.feed().silent_for(id),
        profile_name: values.text("profileName"),
        badge: values.text("badge"),
        agent_status: values.text("user.agent_status"),
        status_origin: values.text("user.mcp_status_origin").as_deref().and_then(StatusOrigin::parse),
        ..Pane::default()
    };
    Ok(Described { pane, tab_name: own_name(&values, "tab"), window_name: own_name(&values, "tab.window") })
}

/// The name that the person gave to a tab or window. A template that quotes a pane is left out, since that pane may
/// be hidden.
fn own_name(values: &Variables, scope: &str) -> Option<String> {
    let template = values.text(&format!("{scope}.titleOverrideFormat")).unwrap_or_default();
    let ways_to_a_pane = ["currentSession", "currentTab", "tmuxWindow"];
    let quotes_a_pane = template.contains(r"\(") && ways_to_a_pane.iter().any(|way| template.contains(way));
    values.text(&format!("{scope}.titleOverride")).filter(|name| !quotes_a_pane && !name.trim().is_empty())
}

/// The other names of the foreground job's processes. `jobName` alone is often a helper of the program that the person
/// started, and is cut to 16 bytes.
fn job_aliases(values: &Variables) -> Vec<String> {
    let text = |name| values.get(name).as_str().unwrap_or_default();
    let program = shell_words::split(text("commandLine")).ok().and_then(|words| words.into_iter().next());
    let outermost_first = text("foregroundJobAncestors").lines().rev();
    let mut aliases = Vec::new();
    for name in outermost_first.chain([text("processTitle"), text("deepestJob")]).chain(program.as_deref()) {
        // A login shell's name starts with a dash.
        let name = name.rsplit('/').next().unwrap_or(name).trim_start_matches('-').to_owned();
        if !name.is_empty() && name != text("jobName") && !aliases.contains(&name) {
            aliases.push(name);
        }
    }
    aliases
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_job_is_known_by_each_of_its_processes_once() {
        let values = Variables::of(&[
            ("jobName", "2.1.121"),
            ("processTitle", "claude"),
            ("commandLine", r#""/Users/me/My Tools/claude-code" --resume"#),
            ("deepestJob", "caffeinate"),
            ("foregroundJobAncestors", "caffeinate\nclaude\n/usr/bin/npx"),
        ]);
        assert_eq!(job_aliases(&values), ["npx", "claude", "caffeinate", "claude-code"]);
        assert_eq!(job_aliases(&Variables::of(&[("jobName", "zsh"), ("processTitle", "-zsh")])), [""; 0]);
    }

    #[test]
    fn a_name_that_quotes_a_pane_is_not_the_tabs_own() {
        let name = |template| {
            own_name(&Variables::of(&[("tab.titleOverride", "api"), ("tab.titleOverrideFormat", template)]), "tab")
        };
        assert_eq!([name("api"), name(r"\(user.project)")], [Some("api".into()), Some("api".into())]);
        assert_eq!([name(r"\(currentSession.name)"), name(r"\(window.currentTab.title)")], [None, None]);
    }
}
