//! Windows, tabs and sessions.

use futures_util::future::join_all;

use super::connection::Connection;
use super::variables::{self, HIDDEN, TMUX_ROLE, number, text};
use super::wire::{self, SessionId, pb};
use crate::error::{Error, Result};
use crate::model::{Depth, Layout, Pane, Place, Role};

pub async fn layout(connection: &Connection, depth: Depth) -> Result<Layout> {
    let (listing, focus) = (connection.send(&wire::layout()), connection.send(&wire::focus()));
    let (listing, focus): (pb::LayoutReply, pb::FocusReply) = (listing.answer().await?, focus.answer().await?);
    let is_selected = |id: &str| focus.facts.iter().any(|fact| fact.session.as_deref() == Some(id));
    let mut found: Vec<(&pb::Session, Option<Place>, Option<u32>)> = Vec::new();
    for window in &listing.windows {
        for tab in &window.tabs {
            let mut sessions = Vec::new();
            tab.root.iter().for_each(|root| collect(root, &mut sessions));
            sessions.extend(tab.behind_maximized.iter().chain(tab.floating.iter().flat_map(|pane| &pane.session)));
            let tab_is_selected = focus.facts.iter().any(|fact| fact.selected_tab.as_deref() == Some(tab.id()));
            found.extend(sessions.into_iter().map(|session| {
                let (window_id, tab_id) = (window.id().into(), tab.id().into());
                let pane_is_selected = is_selected(session.id());
                let place = Place { window_id, tab_id, tab_is_selected, pane_is_selected, ..Place::default() };
                // Ordinary tabs say "-1".
                (session, Some(place), tab.tmux_window().trim_start_matches('@').parse().ok())
            }));
        }
    }
    found.extend(listing.buried.iter().map(|session| (session, None, None)));

    let described = join_all(found.iter().map(|(session, ..)| describe(connection, session.id(), depth))).await;
    let mut panes = Vec::with_capacity(found.len());
    for ((session, place, tmux_window), pane) in found.into_iter().zip(described) {
        let mut pane = match pane {
            Err(Error::NotFound(_)) => continue,
            other => other?,
        };
        if let Role::Mirror { window, .. } = &mut pane.role {
            *window = tmux_window;
        }
        panes.push(Pane { name: session.title().into(), place, ..pane });
    }
    let current_window = focus.facts.iter().flat_map(|fact| &fact.window).find(|window| window.status() < 2);
    let has_focus = |place: &Place| {
        place.tab_is_selected && place.pane_is_selected && current_window.is_some_and(|w| w.id() == place.window_id)
    };
    let focused = panes.iter().find(|pane| pane.place.as_ref().is_some_and(has_focus)).map(|pane| pane.id.clone());
    Ok(Layout { panes, focused, clients: Vec::new() })
}

fn collect<'a>(split: &'a pb::Split, sessions: &mut Vec<&'a pb::Session>) {
    for child in &split.children {
        sessions.extend(&child.session);
        child.split.iter().for_each(|nested| collect(nested, sessions));
    }
}

pub async fn describe(connection: &Connection, id: &str, depth: Depth) -> Result<Pane> {
    let session = SessionId::new(id)?;
    let basics = [HIDDEN, TMUX_ROLE, "tmuxWindowPane", "tty", "columns", "rows"];
    let basics = variables::request(connection, session, basics);
    let facts = ["name", "jobName", "path", "profileName", "badge", "user.agent_status", "showingAlternateScreen"];
    let facts = (depth >= Depth::Facts).then(|| variables::request(connection, session, facts));
    let [hidden, tmux_role, tmux_pane, tty, columns, rows] = basics.values().await?;
    let role = match (tmux_role.as_str(), number(&tmux_pane)) {
        (Some("gateway"), _) => Role::Gateway,
        (Some("client"), Some(pane)) => Role::Mirror { pane, window: None },
        _ => Role::Plain,
    };
    let (exposure, size) = (variables::exposure(&hidden, &tmux_role), number(&columns).zip(number(&rows)));
    let pane = Pane { id: id.into(), exposure, role, tty: text(tty), size, ..Pane::default() };
    let Some(facts) = facts else { return Ok(pane) };
    let [name, job, path, profile, badge, agent_status, alternate] = facts.values().await?;
    Ok(Pane {
        name: text(name).unwrap_or_default(),
        job: text(job),
        working_directory: text(path),
        profile_name: text(profile),
        badge: text(badge),
        agent_status: text(agent_status),
        alternate_screen: variables::is_true(&alternate),
        ..pane
    })
}
