//! A double of iTerm2: its real protocol on a real socket, with a terminal emulator behind each pane.
//!
//! It keeps the oddities of the original, since those are what the server has to get right. Whatever would type,
//! run, evaluate or disturb something in a real iTerm2 is recorded as a violation, which fails the test.

mod app;
mod cells;
mod jobs;
mod marks;
mod osascript;
mod pane;
mod profile;
mod requests;
mod scanner;
mod screen;
mod shell;
mod socket;
mod variables;
pub mod wire;

use std::sync::{Arc, Condvar, Mutex};
use std::time::Duration;

use serde_json::Value;

use super::{Sandbox, Server, lock};
pub use app::Place;
pub use osascript::{Mode, Osascript};
pub use pane::Pane;
pub use shell::Shell;

/// The stored profile, named `Default`, from which every pane starts.
pub const DEFAULT_GUID: &str = "0F0F0F0F-0000-4000-8000-000000000001";

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Version {
    /// No cell styles, no light and dark colours, no minimised sessions in the listing.
    V3_4,
    V3_6,
    #[default]
    V3_7,
}

impl Version {
    fn protocol(self) -> &'static str {
        match self {
            Self::V3_4 => "1.9",
            Self::V3_6 => "1.11",
            Self::V3_7 => "1.21",
        }
    }
}

/// A request that was answered.
#[derive(Clone, Debug)]
pub struct Logged {
    /// As [`wire::Request::kind`] gives it.
    pub kind: &'static str,
    pub session: String,
    /// How many rows the reply held.
    pub rows: usize,
}

/// A running iTerm2 with no windows yet.
pub struct Iterm2 {
    pub home: Sandbox,
    suite: String,
    shared: Arc<Shared>,
    listener: Mutex<Option<socket::Listener>>,
}

type Hook = Box<dyn FnMut(&wire::Request) + Send>;

#[derive(Default)]
struct Shared {
    app: Mutex<app::App>,
    osascript: Osascript,
    hook: Mutex<Option<Hook>>,
    faults: Mutex<Faults>,
    resumed: Condvar,
}

#[derive(Clone, Default)]
struct Faults {
    stalled: bool,
    latency: Duration,
    refusal: Option<u16>,
    no_cookie_needed: bool,
}

impl Shared {
    fn pass_gate(&self) {
        let latency = self.resumed.wait_while(lock(&self.faults), |faults| faults.stalled).unwrap().latency;
        std::thread::sleep(latency);
    }
}

impl Default for Iterm2 {
    fn default() -> Self {
        Self::new(Version::default())
    }
}

impl Iterm2 {
    pub fn new(version: Version) -> Self {
        Self::with_suite(version, "iTerm2")
    }

    /// An iTerm2 that was started under another suite name, which moves its socket.
    pub fn with_suite(version: Version, suite: &str) -> Self {
        let shared = Arc::new(Shared { app: Mutex::new(app::App::new(version)), ..Shared::default() });
        let iterm2 = Self { home: Sandbox::default(), suite: suite.to_owned(), shared, listener: Mutex::default() };
        iterm2.start();
        iterm2
    }

    /// Opens a window, and returns its one pane. The first pane has the focus until another takes it.
    pub fn window(&self) -> Pane {
        Pane::open(&self.shared, None, None, None)
    }

    /// The environment of a program that runs in `pane`.
    pub fn environment(&self, pane: &Pane) -> [(&'static str, String); 3] {
        [
            ("HOME", self.home.root().display().to_string()),
            ("ITERM_SESSION_ID", format!("w0t0p0:{}", pane.id)),
            ("MCP_ITERM2_OSASCRIPT", self.osascript().path.clone()),
        ]
    }

    /// A server under test that runs in `pane`.
    pub fn server(&self, binary: &str, pane: &Pane) -> Server {
        let server = Server::new(binary).with_apples_ps();
        self.environment(pane).into_iter().fold(server, |server, (name, value)| server.env(name, value))
    }

    pub fn osascript(&self) -> &Osascript {
        &self.shared.osascript
    }

    /// Edits the stored `Default` profile. Panes that are already open keep their copy.
    pub fn set_stored_profile(&self, key: &str, value: impl Into<Value>) {
        let (mut app, value) = (lock(&self.shared.app), value.into());
        app.own_templates.push(value.clone());
        app.profiles[0].insert(key.to_owned(), value);
    }

    /// Starts again after [`Iterm2::stop`] or [`Iterm2::disable_api`], with the same panes.
    pub fn start(&self) {
        let directory = self.home.directory(&format!("Library/Application Support/{}/private", self.suite));
        let mut listener = lock(&self.listener);
        listener.get_or_insert_with(|| socket::Listener::bind(format!("{directory}/socket"), Arc::clone(&self.shared)));
        self.osascript().set_running(true);
        self.osascript().set_mode(Mode::Ok);
    }

    /// Quits, which voids every cookie.
    pub fn stop(&self) {
        self.disable_api();
        self.osascript().set_running(false);
    }

    pub fn disable_api(&self) {
        lock(&self.listener).take();
        self.drop_connections();
        self.osascript().set_mode(Mode::ApiOff);
    }

    pub fn drop_connections(&self) {
        lock(&self.shared.app).connections.clear();
    }

    /// "Allow all apps to connect".
    pub fn allow_without_cookie(&self) {
        lock(&self.shared.faults).no_cookie_needed = true;
    }

    /// Answers every handshake with this status, or with `None` judges them again.
    pub fn refuse_handshakes(&self, status: Option<u16>) {
        lock(&self.shared.faults).refusal = status;
    }

    /// Holds requests and handshakes, as a blocked main thread does.
    pub fn stall(&self) {
        lock(&self.shared.faults).stalled = true;
    }

    pub fn resume(&self) {
        lock(&self.shared.faults).stalled = false;
        self.shared.resumed.notify_all();
    }

    /// Makes every request take this long.
    pub fn set_latency(&self, latency: Duration) {
        lock(&self.shared.faults).latency = latency;
    }

    /// Sends every client valid frames that hold no message.
    pub fn send_garbage(&self) {
        for connection in lock(&self.shared.app).connections.values() {
            connection.send(&[0xff; 16]);
            connection.send_frame(socket::TEXT, b"not protobuf");
        }
    }

    /// Sends every client bytes that are not a frame.
    pub fn corrupt_stream(&self) {
        lock(&self.shared.app).connections.values().for_each(|connection| connection.send_bytes(vec![0x7b; 200]));
    }

    /// Runs `hook` before each request is answered, so that a pane can change between two requests of one call.
    pub fn before_request(&self, hook: impl FnMut(&wire::Request) + Send + 'static) {
        *lock(&self.shared.hook) = Some(Box::new(hook));
    }

    pub fn remove_hook(&self) {
        lock(&self.shared.hook).take();
    }

    /// The requests since this was last called, up to the newest 10,000.
    pub fn take_log(&self) -> Vec<Logged> {
        lock(&self.shared.app).log.drain(..).collect()
    }

    pub fn request_count(&self) -> usize {
        lock(&self.shared.app).requests
    }

    /// The status of each answer to a handshake.
    pub fn handshakes(&self) -> Vec<u16> {
        lock(&self.shared.app).handshakes.clone()
    }

    pub fn connections(&self) -> usize {
        lock(&self.shared.app).connections.len()
    }

    /// How many subscriptions name this pane.
    pub fn subscriptions(&self, pane: &Pane) -> usize {
        let app = lock(&self.shared.app);
        app.connections.values().flat_map(|client| client.subscriptions.keys()).filter(|key| key.1 == pane.id).count()
    }

    /// The violations so far. Those that are not taken fail the test when the double is dropped.
    pub fn take_violations(&self) -> Vec<String> {
        let mut violations = std::mem::take(&mut lock(&self.shared.app).violations);
        violations.extend(self.osascript().launched_iterm2().then(|| "iTerm2 would have been launched".to_owned()));
        violations
    }
}

impl Drop for Iterm2 {
    fn drop(&mut self) {
        self.resume();
        // A hook holds panes, which would keep the shared state and its directory for good.
        self.remove_hook();
        self.disable_api();
        let violations = self.take_violations();
        assert!(violations.is_empty() || std::thread::panicking(), "the server overstepped: {violations:#?}");
    }
}

fn uuid() -> String {
    let hex = format!("{:032X}", fastrand::u128(..));
    [&hex[..8], &hex[8..12], &hex[12..16], &hex[16..20], &hex[20..]].join("-")
}
