//! Sessions, windows and panes. A tmux session is a window to our callers, and its windows are tabs.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::time::Duration;

use percent_encoding::percent_decode_str;

use super::Tmux;
use super::batch::{Reply, Version};
use super::command::{Command, PaneNumber};
use super::frame::server_id;
use super::record::{Record, record};
use crate::error::{Error, Result};
use crate::model::{Depth, Layout, Pane, Place, Role, ServerId, StatusOrigin, TmuxClient, Visibility, is_set};
use crate::terminal::tmux_sign;

record! {
    /// What every listing has of a pane. Each field adds about a twentieth to tmux's work.
    struct Names {
        id: "#{pane_id}",
        index: "#{pane_index}",
        is_active: "#{pane_active}",
        title: "#{pane_title}",
        width: "#{pane_width}",
        height: "#{pane_height}",
        is_dead: "#{pane_dead}",
        tty: "#{pane_tty}",
        hidden: "#{@mcp_hidden}",
        window_id: "#{window_id}",
        window_index: "#{window_index}",
        window_name: "#{window_name}",
        window_is_active: "#{window_active}",
        session_id: "#{session_id}",
        session_name: "#{session_name}",
        is_named_automatically: "#{automatic-rename}",
        directory: "#{pane_current_path}",
    }
}

record! {
    /// What `Depth::Facts` adds.
    struct Facts {
        pid: "#{pane_pid}",
        alternate_screen: "#{alternate_on}",
        job: "#{pane_current_command}",
        /// The command that a dead pane was opened with, in quotes.
        ended_command: "#{?pane_dead,#{pane_start_command},}",
        start_directory: "#{pane_start_path}",
        /// The URL that the pane last gave in an OSC 7 sequence.
        reported_directory: "#{pane_path}",
        badge: "#{@mcp_user_badge}",
        agent_status: "#{@mcp_user_agent_status}",
        status_origin: "#{@mcp_user_mcp_status_origin}",
        /// Empty before 3.8, and until the pane prints.
        last_output: "#{pane_last_output_time}",
        /// When the window last printed or was selected, unless it has other panes.
        own_window_activity: "#{?#{==:#{window_panes},1},#{window_activity},}",
    }
}

record! {
    struct Client {
        tty: "#{client_tty}",
        control_mode: "#{client_control_mode}",
        pane: "#{pane_id}",
        session_id: "#{session_id}",
        activity: "#{client_activity}",
        width: "#{client_width}",
        height: "#{client_height}",
    }
}

record! {
    struct Sharing {
        /// `00` unless the pane's window is in several sessions.
        flags: "#{window_linked}#{session_grouped}",
    }
}

record! {
    struct ServerFacts {
        /// `display-message` turns `%s` into the seconds on the server's clock.
        now: "%s",
        pid: "#{pid}",
        start_time: "#{start_time}",
        host: "#{host}",
    }
}

/// What holds for all the panes in one reply.
struct Context<'a> {
    version: &'a Version,
    mirrored: bool,
    /// Seconds on the server's clock.
    now: u64,
    server: ServerId,
    /// A pane's title is the host's name until something sets it.
    host: String,
}

impl<'a> Context<'a> {
    /// The command at `index` has printed `ServerFacts`.
    fn read(reply: &'a Reply, index: usize, mirrored: bool) -> Option<Self> {
        let ServerFacts { now, pid, start_time, host } = reply.one(index)?;
        let server = server_id(pid.parse().ok()?, start_time.parse().ok()?);
        Some(Self { version: &reply.version, mirrored, now: now.parse().ok()?, server, host })
    }
}

/// Asks which pane a command with no target would act on.
pub(super) const CURRENT_PANE: Command = Command::PrintGlobal(&["#{pane_id}"]);

/// Asks whether any client is in control mode, as iTerm2's is.
pub(super) const CLIENT_MODES: Command = Command::ListClients(&["#{client_control_mode}"]);

/// Reads the output of `CLIENT_MODES`. If it does not parse, a twin's flag must be checked all the same.
pub(super) fn may_be_mirrored(reply: &Reply, index: usize) -> bool {
    reply.records(index).is_none_or(|clients| clients.iter().any(|[control]| control == "1"))
}

impl Tmux {
    pub(super) async fn list(&self, depth: Depth) -> Result<Layout> {
        let commands = [
            Command::ListPanes(Names::FORMATS),
            Command::ListClients(Client::FORMATS),
            CURRENT_PANE,
            Command::PrintGlobal(ServerFacts::FORMATS),
        ];
        let with_facts = depth >= Depth::Facts;
        let reply =
            self.run(commands.into_iter().chain(with_facts.then_some(Command::ListPanes(Facts::FORMATS)))).await?;
        self.parse_layout(&reply, with_facts).ok_or_else(|| self.malformed())
    }

    fn parse_layout(&self, reply: &Reply, with_facts: bool) -> Option<Layout> {
        let (names, mut clients, mut facts) = (reply.all::<Names>(0)?, reply.all::<Client>(1)?, reply.all::<Facts>(4)?);
        if !with_facts {
            facts.resize_with(names.len(), Facts::default);
        } else if facts.len() != names.len() {
            return None;
        }
        clients.sort_by_key(|client| Reverse(client.activity.parse::<u64>().unwrap_or(0)));
        let mirrored = clients.iter().any(|client| client.control_mode == "1");
        let context = Context::read(reply, 3, mirrored)?;
        let entries = names.into_iter().zip(facts).map(|(names, facts)| {
            let viewer = clients.iter().position(|client| client.session_id == names.session_id);
            let pane = Pane { is_detached: viewer.is_none(), ..self.parse_pane(names, facts, &context)? };
            Some((viewer.unwrap_or(usize::MAX), pane))
        });
        let panes = once_each(entries.collect::<Option<_>>()?);

        let clients = Vec::from_iter(clients.into_iter().filter_map(|client| {
            let pane = self.id(PaneNumber::parse(&client.pane)?);
            Some(TmuxClient {
                tty: client.tty,
                control_mode: client.control_mode == "1",
                size: client.width.parse().ok().zip(client.height.parse().ok()),
                pane,
            })
        }));
        let current = self.record(reply, 2).ok().and_then(|[pane]| PaneNumber::parse(&pane));
        let focused = clients.first().map(|client| client.pane.clone()).or(current.map(|pane| self.id(pane)));
        Some(Layout { panes, focused, clients })
    }

    pub(super) async fn describe(&self, pane: PaneNumber) -> Result<Pane> {
        let prints = [Names::FORMATS, Facts::FORMATS, Sharing::FORMATS, ServerFacts::FORMATS];
        let commands = prints.map(|formats| Command::Print(pane, formats));
        let reply = self.run_on(pane, commands.into_iter().chain([CLIENT_MODES])).await?;
        // Only a listing has the pane's address in each of its sessions.
        if reply.one::<Sharing>(2).is_some_and(|sharing| sharing.flags != "00") {
            let (id, layout) = (self.id(pane), self.list(Depth::Facts).await?);
            return layout.panes.into_iter().find(|listed| listed.id == id).ok_or(Error::NotFound(id));
        }
        let parse =
            || self.parse_pane(reply.one(0)?, reply.one(1)?, &Context::read(&reply, 3, may_be_mirrored(&reply, 4))?);
        parse().ok_or_else(|| self.malformed())
    }

    fn parse_pane(&self, names: Names, facts: Facts, context: &Context) -> Option<Pane> {
        let (number, is_dead) = (PaneNumber::parse(&names.id)?, names.is_dead == "1");
        let (session_name, window_name) = (name_text(&names.session_name), name_text(&names.window_name));
        let (window_id, tab_id) = (self.id(&names.session_id), self.id(&names.window_id));
        let tabs = [&names.window_index, &window_name].map(|window| self.id(format_args!("{session_name}:{window}")));
        let addresses = tabs.into_iter().flat_map(|tab| [format!("{tab}.{}", names.index), tab]);
        let last_output = if context.version.at_least(3, 8) { facts.last_output } else { facts.own_window_activity };
        let other_directories = [known(facts.start_directory), path_in_url(&facts.reported_directory)];
        Some(Pane {
            id: self.id(number),
            is_untitled: names.title == context.host,
            title: title_text(names.title, context.version),
            addresses: addresses.chain([tab_id.clone(), window_id.clone()]).collect(),
            place: Some(Place {
                window_id,
                position: self.id(format_args!("{session_name}:{}.{}", names.window_index, names.index)),
                window_name: known(session_name),
                tab_id,
                tab_name: known(window_name),
                tab_name_is_automatic: names.is_named_automatically == "1",
                tab_is_selected: names.window_is_active == "1",
                pane_is_selected: names.is_active == "1",
            }),
            visibility: Visibility {
                hidden: is_set(&names.hidden),
                mirrored: context.mirrored,
                server: context.server,
                tmux: tmux_sign(&facts.job, facts.alternate_screen == "1"),
            },
            role: Role::Tmux { pane: number.0, window: names.window_id.strip_prefix('@')?.parse().ok()? },
            size: names.width.parse().ok().zip(names.height.parse().ok()),
            alternate_screen: facts.alternate_screen == "1",
            is_dead,
            // A dead pane keeps a tty and a pid that another process may have by now.
            tty: known(names.tty).filter(|_| !is_dead),
            pid: facts.pid.parse().ok().filter(|_| !is_dead),
            job: known(facts.job),
            job_aliases: programs_named_in(&facts.ended_command),
            working_directory: known(names.directory),
            other_directories: other_directories.into_iter().flatten().collect(),
            silent_for: last_output.parse().ok().map(|time| Duration::from_secs(context.now.saturating_sub(time))),
            badge: known(facts.badge),
            agent_status: known(facts.agent_status),
            status_origin: StatusOrigin::parse(&facts.status_origin),
            ..Pane::default()
        })
    }
}

/// Keeps one entry for a pane whose window is in several sessions, and gives it the addresses of all. The entry with
/// the lowest rank stays, which is that of the session whose client was used last.
fn once_each(entries: Vec<(usize, Pane)>) -> Vec<Pane> {
    let mut kept: Vec<Option<(usize, Pane)>> = Vec::with_capacity(entries.len());
    let mut positions = HashMap::new();
    for (rank, mut pane) in entries {
        let position = positions.entry(pane.id.clone()).or_insert(kept.len());
        if let Some(Some((earlier_rank, earlier))) = kept.get_mut(*position) {
            if *earlier_rank <= rank {
                earlier.addresses.append(&mut pane.addresses);
                continue;
            }
            pane.addresses.append(&mut earlier.addresses);
            kept[*position] = None;
            *position = kept.len();
        }
        kept.push(Some((rank, pane)));
    }
    kept.into_iter().flatten().map(|(_, pane)| pane).collect()
}

fn known(value: String) -> Option<String> {
    Some(value).filter(|value| !value.is_empty())
}

/// The path of a URL such as `file://host/a%20b`. A bare path is taken as it is.
fn path_in_url(url: &str) -> Option<String> {
    match url.split_once("://") {
        Some((_, rest)) => Some(percent_decode_str(&rest[rest.find('/')?..]).decode_utf8_lossy().into()),
        None => url.starts_with('/').then(|| url.into()),
    }
}

/// The words of a command that can name a program, without their directories. Any of them may have been the job, as
/// in `cd app && sudo npm start`.
fn programs_named_in(command: &str) -> Vec<String> {
    let words = command.split(|character: char| character.is_whitespace() || "\"'\\;&|()".contains(character));
    let operands = words.filter(|word| !word.starts_with('-') && !word.contains('='));
    operands.filter_map(|word| known(word.rsplit('/').next()?.into())).collect()
}

/// A session's or window's name, which tmux stores with its backslashes doubled.
pub(super) fn name_text(stored: &str) -> String {
    stored.replace(r"\\", r"\")
}

/// A pane's title, which is stored like a name from 3.7.
pub(super) fn title_text(stored: String, version: &Version) -> String {
    if version.at_least(3, 7) { name_text(&stored) } else { stored }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reported_directory_is_the_path_of_its_url() {
        let paths = ["file://box/a%20b", "file:///é", "/bare%20", "file://box", "words"].map(path_in_url);
        assert_eq!(paths.each_ref().map(Option::as_deref), [Some("/a b"), Some("/é"), Some("/bare%20"), None, None]);
    }

    #[test]
    fn an_ended_command_names_each_program_that_it_may_have_run() {
        assert_eq!(programs_named_in(r#""cd app&&A=1 /bin/ssh -t \"db\"""#), ["cd", "app", "ssh", "db"]);
        assert_eq!(programs_named_in(""), [""; 0]);
    }
}
