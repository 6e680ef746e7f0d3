//! The state of the application: its sessions, their layout, and who is to hear of changes.

use std::collections::{BTreeMap, HashMap, VecDeque};

use base64::Engine;
use prost::Message;
use serde_json::{Value, json};

use super::profile::{self, Profile};
use super::screen::{Event, Screen};
use super::socket::Connection;
use super::wire::{self, Notification, Position, Text};
use super::{Logged, Version};

pub const SCREEN_UPDATE: i32 = 2;
pub const PROMPT: i32 = 3;
pub const NEW_SESSION: i32 = 6;
pub const TERMINATE_SESSION: i32 = 7;
pub const LAYOUT_CHANGE: i32 = 8;

/// Where in its tab a session is, if anywhere.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    Tiled,
    /// Behind a maximised pane.
    Minimized,
    Floating,
    Buried,
    /// A workgroup peer of 3.7 that has never been shown. Only its id reaches it.
    Unlisted,
}

pub struct Session {
    pub id: String,
    pub window: u32,
    pub tab: u32,
    pub place: Place,
    pub is_browser: bool,
    /// Real processes run on its tty, and its job is named after them.
    pub has_processes: bool,
    /// Until then, its job keeps the name that it had before the last key.
    pub job_lags_until: Option<std::time::Instant>,
    /// The highest value in a tab, a window or the application has the focus there.
    pub focus: u32,
    /// The session that this one was split from.
    pub parent: Option<String>,
    pub screen: Screen,
    pub variables: BTreeMap<String, Value>,
    pub profile: Profile,
    /// The template on show in place of the profile's `Name`, once a program has set a title.
    pub program_title: Option<String>,
    pub selection: Vec<(Position, Position)>,
}

#[derive(Default)]
pub struct App {
    pub version: Version,
    pub sessions: Vec<Session>,
    pub profiles: Vec<Profile>,
    /// Templates that the person wrote, which the server may put back whatever they evaluate.
    pub own_templates: Vec<Value>,
    /// The templates of the names that the person gave to tabs and to windows, by their numbers.
    pub tab_names: HashMap<u32, String>,
    pub window_names: HashMap<u32, String>,
    pub connections: HashMap<u64, Connection>,
    pub violations: Vec<String>,
    pub log: VecDeque<Logged>,
    pub requests: usize,
    /// The status of each answer to a handshake.
    pub handshakes: Vec<u16>,
    serial: u32,
}

impl App {
    pub fn new(version: Version) -> Self {
        Self { version, profiles: profile::stored(), ..Self::default() }
    }

    pub fn next_serial(&mut self) -> u32 {
        self.serial += 1;
        self.serial
    }

    /// Opens a session, in a new window or tab unless one is given.
    pub fn open(&mut self, window: Option<u32>, tab: Option<u32>, parent: Option<String>) -> String {
        let (id, serial) = (super::uuid(), self.next_serial());
        // No real terminal has such a tty, so that of the person running the tests cannot match it.
        let variables =
            [("tty", format!("/dev/ttys9{serial:03}")), ("path", "/Users/me".into()), ("jobName", "bash".into())];
        // A split copies its parent's own profile, with every change to it, but none of its variables.
        let profile = parent
            .as_ref()
            .and_then(|parent| self.session(parent))
            .map_or(&self.profiles[0], |parent| &parent.profile)
            .clone();
        self.sessions.push(Session {
            id: id.clone(),
            window: window.unwrap_or(serial),
            tab: tab.unwrap_or(serial),
            place: Place::Tiled,
            is_browser: false,
            has_processes: false,
            job_lags_until: None,
            focus: 0,
            parent,
            screen: Screen::new(80, 24),
            variables: variables.into_iter().map(|(name, value)| (name.to_owned(), json!(value))).collect(),
            program_title: None,
            profile,
            selection: Vec::new(),
        });
        self.notify(NEW_SESSION, "", 0, || Notification { new_session: Text::some(&id), ..Default::default() });
        self.layout_changed();
        id
    }

    pub fn close(&mut self, id: &str) {
        self.sessions.retain(|session| session.id != id);
        self.notify(TERMINATE_SESSION, "", 0, || Notification {
            terminate_session: Text::some(id),
            ..Default::default()
        });
        self.layout_changed();
    }

    /// Ids are compared exactly.
    pub fn session(&self, id: &str) -> Option<&Session> {
        if id == "active" { self.current(|_| true) } else { self.sessions.iter().find(|session| session.id == id) }
    }

    pub fn session_mut(&mut self, id: &str) -> Option<&mut Session> {
        let id = self.session(id)?.id.clone();
        self.sessions.iter_mut().find(|session| session.id == id)
    }

    /// The session that has the focus among those that pass `filter`.
    pub fn current(&self, filter: impl Fn(&Session) -> bool) -> Option<&Session> {
        self.shown().rev().filter(|session| filter(session)).max_by_key(|session| session.focus)
    }

    fn shown(&self) -> impl DoubleEndedIterator<Item = &Session> {
        self.sessions.iter().filter(|session| !matches!(session.place, Place::Buried | Place::Unlisted))
    }

    pub fn feed(&mut self, id: &str, bytes: &[u8]) {
        let Some(session) = self.session_mut(id) else { return };
        let directory = session.variables.get("path").and_then(Value::as_str).unwrap_or_default().to_owned();
        let events = session.screen.feed(bytes, &directory);
        let mark = session.screen.marks.last().map(|mark| mark.id.clone());
        for event in events {
            let session = self.session_mut(id).unwrap();
            let mut prompt = wire::PromptNotification { session: Some(id.to_owned()), ..Default::default() };
            let mode = match event {
                Event::Osc(body) => {
                    session.obey(&body);
                    continue;
                }
                Event::Prompt => {
                    (prompt.prompt, prompt.id) = (Some(wire::Empty {}), mark.clone());
                    1
                }
                Event::CommandStart(command) => {
                    if !command.is_empty() {
                        session.set("jobName", json!(command.split(' ').next()));
                        session.set("lastCommand", json!(command));
                    }
                    prompt.command_start = Text::some(&command);
                    2
                }
                Event::CommandEnd(status) => {
                    session.set("jobName", json!("bash"));
                    prompt.command_end = Some(wire::Status { status: Some(status as i32) });
                    3
                }
            };
            self.notify(PROMPT, id, mode, || Notification { prompt: Some(prompt.clone()), ..Default::default() });
        }
        self.screen_changed(id);
    }

    pub fn screen_changed(&self, id: &str) {
        self.notify(SCREEN_UPDATE, id, 0, || Notification { screen_update: Text::some(id), ..Default::default() });
    }

    pub fn layout_changed(&self) {
        let layout = || Some(wire::LayoutNotification { layout: Some(self.layout()) });
        self.notify(LAYOUT_CHANGE, "", 0, || Notification { layout: layout(), ..Default::default() });
    }

    fn notify(&self, kind: i32, session: &str, mode: i32, notification: impl Fn() -> Notification) {
        for connection in self.connections.values() {
            let modes = connection.subscriptions.get(&(kind, session.to_owned()));
            if modes.is_some_and(|modes| kind != PROMPT || modes.contains(&mode)) {
                connection
                    .send(&wire::Reply { notification: Some(notification()), ..Default::default() }.encode_to_vec());
            }
        }
    }

    fn tree(&self) -> BTreeMap<u32, BTreeMap<u32, Vec<&Session>>> {
        let mut tree: BTreeMap<u32, BTreeMap<u32, Vec<_>>> = BTreeMap::new();
        self.shown()
            .for_each(|session| tree.entry(session.window).or_default().entry(session.tab).or_default().push(session));
        tree
    }

    pub fn layout(&self) -> wire::Layout {
        let windows = self.tree().into_iter().map(|(window, tabs)| wire::Window {
            tabs: tabs.into_iter().map(|(tab, sessions)| self.tab(tab, &sessions)).collect(),
            id: Some(window_id(window)),
            number: Some(window as i32),
        });
        let buried = self.sessions.iter().filter(|session| session.place == Place::Buried);
        wire::Layout { windows: windows.collect(), buried: buried.map(|session| self.summary(session)).collect() }
    }

    fn tab(&self, id: u32, sessions: &[&Session]) -> wire::Tab {
        let at =
            |place| sessions.iter().filter(move |session| session.place == place).map(|session| self.summary(session));
        let leaves = |place| at(place).map(|summary| wire::Link { session: Some(summary), node: None });
        let mut links: Vec<_> = leaves(Place::Tiled).collect();
        if links.len() > 2 {
            let nested = wire::Node { vertical: Some(false), links: links.split_off(1) };
            links.push(wire::Link { session: None, node: Some(nested) });
        }
        let is_tmux = sessions.iter().any(|session| session.variables.get("tmuxRole") == Some(&json!("client")));
        wire::Tab {
            id: Some(id.to_string()),
            root: Some(wire::Node { vertical: Some(true), links }),
            tmux_window_id: Some(if is_tmux { "0" } else { "-1" }.to_owned()),
            tmux_connection_id: is_tmux.then(|| "tmux-connection".to_owned()),
            minimized: at(Place::Minimized).filter(|_| self.version > Version::V3_4).collect(),
            floating: leaves(Place::Floating).collect(),
        }
    }

    fn summary(&self, session: &Session) -> wire::Summary {
        let (width, height) = session.size();
        let size = wire::Size { width: Some(width as i32), height: Some(height as i32) };
        let has_size = matches!(session.place, Place::Tiled | Place::Floating);
        wire::Summary {
            id: Some(session.id.clone()),
            grid_size: has_size.then_some(size),
            title: Some(self.title(session)),
        }
    }

    /// Every window's selected tab and every tab's active session, with nothing to say which belongs to which.
    pub fn focus(&self) -> wire::Focus {
        let key = self.current(|_| true).map(|session| window_id(session.window));
        let window = wire::WindowFocus { status: Some(if key.is_some() { 0 } else { 2 }), id: key };
        let mut changes = vec![
            wire::FocusChange { application_active: Some(true), ..Default::default() },
            wire::FocusChange { window: Some(window), ..Default::default() },
        ];
        for (window, tabs) in self.tree() {
            let selected_tab = self.current(|session| session.window == window).map(|session| session.tab.to_string());
            changes.push(wire::FocusChange { selected_tab, ..Default::default() });
            for tab in tabs.into_keys() {
                let session = self.current(|session| session.tab == tab).map(|session| session.id.clone());
                changes.push(wire::FocusChange { session, ..Default::default() });
            }
        }
        wire::Focus { changes }
    }
}

impl Session {
    pub fn size(&self) -> (usize, usize) {
        if self.is_browser { (0, 0) } else { (self.screen.columns(), self.screen.rows()) }
    }

    /// Null unsets.
    pub fn set(&mut self, name: &str, value: Value) {
        if value.is_null() {
            self.variables.remove(name);
        } else {
            self.variables.insert(name.to_owned(), value);
        }
    }

    /// The template of the session's name.
    pub fn name_template(&self) -> &str {
        self.program_title.as_deref().or(self.profile["Name"].as_str()).unwrap_or_default()
    }

    fn obey(&mut self, osc: &str) {
        if let Some(path) = osc.strip_prefix("1337;CurrentDir=") {
            self.set("path", json!(path));
        } else if let Some(path) = osc.strip_prefix("7;file://").and_then(|url| Some(&url[url.find('/')?..])) {
            self.set("path", json!(path));
        } else if let Some((name, value)) = osc.strip_prefix("1337;SetUserVar=").and_then(|rest| rest.split_once('=')) {
            let value = base64::engine::general_purpose::STANDARD.decode(value).unwrap_or_default();
            self.set(&format!("user.{name}"), json!(String::from_utf8_lossy(&value)));
        } else if let Some(("0" | "1", title)) = osc.split_once(';') {
            // Unlike a write through the API, a program's title switches the name component on.
            let components = self.profile["Title Components"].as_u64().unwrap_or(0) | 1;
            self.profile.insert("Title Components".into(), json!(components));
            let title = title.replace("\\(", "\\\u{200b}(");
            self.set("terminalIconName", json!(title));
            self.program_title = Some(title);
        }
    }
}

pub fn window_id(window: u32) -> String {
    format!("pty-{window}")
}
