//! Sessions, windows and panes. A tmux session is a window to our callers, and its windows are tabs.

use std::collections::HashSet;

use super::Tmux;
use super::batch::{Reply, Version};
use super::capture::numbers;
use super::command::{Command, PaneNumber};
use crate::error::Result;
use crate::model::{Depth, Exposure, Layout, Pane, Place, Role, TmuxClient, is_set};

const NAMES: [&str; 8] = [
    "#{pane_id}",
    "#{session_id} #{window_id} #{window_active} #{pane_active}",
    "#{pane_title}",
    "#{@mcp_hidden}",
    "#{pane_width} #{pane_height} #{window_index} #{pane_index}",
    "#{session_name}",
    "#{window_name}",
    "#{pane_dead}",
];
const FACTS: [&str; 10] = [
    // A dead pane keeps the name of a tty that another may have by now.
    "#{?pane_dead,,#{pane_tty}}",
    "#{alternate_on}",
    "#{pane_current_command}",
    "#{pane_current_path}",
    "#{@mcp_user_badge}",
    "#{@mcp_user_agent_status}",
    "#{pane_pid}",
    "#{pane_start_command}",
    "#{pane_start_path}",
    "#{pane_path}",
];
const CLIENTS: [&str; 4] = ["#{client_tty}", "#{client_control_mode}", "#{pane_id}", "#{client_activity}"];

pub(super) const CLIENT_MODES: Command = Command::ListClients(&["#{client_control_mode}"]);

/// Reads the output of `CLIENT_MODES`. If it does not parse, a twin's flag must be checked all the same.
pub(super) fn may_be_mirrored(reply: &Reply, index: usize) -> bool {
    reply.records(index).is_none_or(|clients| clients.iter().any(|[control]| control == "1"))
}

impl Tmux {
    pub(super) async fn list(&self, depth: Depth) -> Result<Layout> {
        let mut commands = vec![Command::ListPanes(&NAMES), Command::ListClients(&CLIENTS), Command::Current];
        commands.extend((depth >= Depth::Facts).then_some(Command::ListPanes(&FACTS)));
        let reply = self.run(commands).await?;
        let mut clients: Vec<[String; 4]> = reply.records(1).ok_or_else(|| self.malformed())?;
        clients.sort_by_key(|[.., activity]| std::cmp::Reverse(activity.parse::<u64>().unwrap_or(0)));
        let client = |[tty, control, pane, _]: [String; 4]| {
            Some(TmuxClient { tty, control_mode: control == "1", pane: self.id(PaneNumber::parse(&pane)?) })
        };
        let clients: Vec<TmuxClient> = clients.into_iter().filter_map(client).collect();
        let mirrored = clients.iter().any(|client| client.control_mode);

        let (names, facts) = reply.records(0).zip(reply.records(3)).ok_or_else(|| self.malformed())?;
        if depth >= Depth::Facts && facts.len() != names.len() {
            return Err(self.malformed());
        }
        let mut facts = facts.into_iter();
        let pane =
            |names| self.parse_pane(names, facts.next(), &reply.version, mirrored).ok_or_else(|| self.malformed());
        let mut panes = names.into_iter().map(pane).collect::<Result<Vec<Pane>>>()?;
        // A window that is linked into several sessions is listed under each.
        let mut seen = HashSet::new();
        panes.retain(|pane| seen.insert(pane.id.clone()));

        let current = self.record(&reply, 2).ok().and_then(|[pane]| PaneNumber::parse(&pane));
        let focused = clients.first().map(|client| client.pane.clone()).or(current.map(|pane| self.id(pane)));
        Ok(Layout { panes, focused, clients })
    }

    pub(super) async fn describe(&self, pane: PaneNumber) -> Result<Pane> {
        let reply =
            self.run_on(pane, [Command::Print(pane, &NAMES), Command::Print(pane, &FACTS), CLIENT_MODES]).await?;
        let mirrored = may_be_mirrored(&reply, 2);
        let (names, facts) = (self.record(&reply, 0)?, self.record(&reply, 1)?);
        self.parse_pane(names, Some(facts), &reply.version, mirrored).ok_or_else(|| self.malformed())
    }

    fn parse_pane(
        &self,
        names: [String; 8],
        facts: Option<[String; 10]>,
        version: &Version,
        mirrored: bool,
    ) -> Option<Pane> {
        let [id, place, title, hidden, size, session_name, window_name, dead] = names;
        let (number, [width, height, window_index, pane_index]) = (PaneNumber::parse(&id)?, numbers(&size)?);
        let [session, window, tab_selected, selected]: [&str; 4] = Vec::from_iter(place.split(' ')).try_into().ok()?;
        let [tty, alternate, job, directory, badge, agent_status, pid, started, start_path, reported_path] =
            facts.unwrap_or_default();
        let known = |value: String| Some(value).filter(|value| !value.is_empty());
        let tabs = [format!("{session_name}:{window_index}"), format!("{session_name}:{window_name}")];
        let addresses = tabs.into_iter().flat_map(|tab| [self.id(format!("{tab}.{pane_index}")), self.id(tab)]);
        Some(Pane {
            pid: pid.parse().ok(),
            is_dead: dead == "1",
            job_aliases: Vec::from_iter(known(started).filter(|_| dead == "1")),
            foreground: None,
            own_name: None,
            other_directories: [start_path, reported_path].into_iter().filter_map(known).collect(),
            addresses: addresses.collect(),
            silent_for: None,
            id: self.id(number),
            name: title_text(title, version),
            place: Some(Place {
                window_id: self.id(session),
                window_name: known(session_name),
                tab_id: self.id(window),
                tab_name: known(window_name),
                tab_is_selected: tab_selected == "1",
                pane_is_selected: selected == "1",
            }),
            exposure: Exposure { hidden: is_set(&hidden), mirrored },
            role: Role::Tmux { pane: number.0, window: window.strip_prefix('@')?.parse().ok()? },
            tty: known(tty),
            size: Some((width, height)),
            alternate_screen: alternate == "1",
            job: known(job),
            working_directory: known(directory),
            profile_name: None,
            badge: known(badge),
            agent_status: known(agent_status),
        })
    }
}

/// From 3.7 a title is stored with its backslashes doubled.
pub(super) fn title_text(stored: String, version: &Version) -> String {
    if version.at_least(3, 7) { stored.replace(r"\\", r"\") } else { stored }
}
