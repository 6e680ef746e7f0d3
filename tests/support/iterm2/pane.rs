//! What a test can do to one pane, as its program or as the person.

use std::sync::Arc;

use pty_process::blocking::{Pts, Pty};
use serde_json::{Value, json};

use super::super::lock;
use super::super::screens::SIZE;
use super::app::{Place, Session};
use super::variables::Scope;
use super::wire::Position;
use super::{Shared, Version};

/// A handle that can be cloned into a hook or a thread. A new pane is 80 by 24 and keeps 1,000 rows.
#[derive(Clone)]
pub struct Pane {
    pub id: String,
    pub(super) shared: Arc<Shared>,
}

impl Pane {
    pub(super) fn open(shared: &Arc<Shared>, window: Option<u32>, tab: Option<u32>, parent: Option<String>) -> Self {
        Self { id: lock(&shared.app).open(window, tab, parent), shared: Arc::clone(shared) }
    }

    /// Reads or changes the session directly, with no notification.
    pub fn with<T>(&self, action: impl FnOnce(&mut Session) -> T) -> T {
        action(lock(&self.shared.app).session_mut(&self.id).expect("the pane is open"))
    }

    /// A new pane in the same tab.
    pub fn split(&self) -> Pane {
        let (window, tab) = self.with(|session| (session.window, session.tab));
        Self::open(&self.shared, Some(window), Some(tab), Some(self.id.clone()))
    }

    /// A new tab in the same window.
    pub fn new_tab(&self) -> Pane {
        Self::open(&self.shared, Some(self.with(|session| session.window)), None, None)
    }

    /// A new tab that is large enough for an agent's screen, and in which a marked command has started.
    pub fn tab_running(&self, command: &str) -> Pane {
        let pane = self.new_tab();
        pane.resize(SIZE.0, SIZE.1);
        pane.prompt();
        pane.start_command(command);
        pane
    }

    pub fn close(&self) {
        lock(&self.shared.app).close(&self.id);
    }

    pub fn focus(&self) {
        let serial = lock(&self.shared.app).next_serial();
        self.with(|session| session.focus = serial);
    }

    pub fn move_to(&self, place: Place) {
        self.with(|session| session.place = place);
        lock(&self.shared.app).layout_changed();
    }

    /// Raw output.
    pub fn feed(&self, bytes: &[u8]) {
        lock(&self.shared.app).feed(&self.id, bytes);
    }

    /// Output as it leaves a tty, which turns `\n` into `\r\n`.
    pub fn print(&self, text: &str) {
        self.feed(text.replace('\n', "\r\n").as_bytes());
    }

    /// What this version's shell scripts add to a prompt's mark and to its exit status.
    pub(super) fn mark_tag(&self) -> &'static str {
        if lock(&self.shared.app).version >= Version::V3_7 { ";aid=shell" } else { "" }
    }

    /// Tells the terminal the directory, as oh-my-zsh does before each prompt. It leaves a mark.
    pub fn report_directory(&self, path: &str) {
        self.print(&format!("\x1b]7;file://host{path}\x07"));
    }

    /// Shows a marked prompt.
    pub fn prompt(&self) {
        self.print(&format!("\x1b]133;A{}\x07$ \x1b]133;B\x07", self.mark_tag()));
    }

    /// Starts a command at the marked prompt.
    pub fn start_command(&self, command: &str) {
        self.print(&format!("{command}\n\x1b]133;C\x07"));
    }

    /// Ends the command and shows the next prompt.
    pub fn end_command(&self, status: u32) {
        self.print(&format!("\x1b]133;D;{status}{}\x07", self.mark_tag()));
        self.prompt();
    }

    /// A whole command at the marked prompt.
    pub fn command(&self, command: &str, output: &str, status: u32) {
        self.start_command(command);
        self.print(output);
        self.end_command(status);
    }

    /// Ctrl-C at the marked prompt, after typing this.
    pub fn abandon(&self, typed: &str) {
        self.command(typed, "", 130);
    }

    pub fn resize(&self, columns: usize, rows: usize) {
        self.with(|session| {
            session.screen.resize(columns, rows);
            session.selection.clear();
        });
        let app = lock(&self.shared.app);
        app.screen_changed(&self.id);
        app.layout_changed();
    }

    /// Cmd-K.
    pub fn clear_buffer(&self) {
        self.with(|session| session.screen.clear_buffer());
        lock(&self.shared.app).screen_changed(&self.id);
    }

    pub fn set_history_limit(&self, rows: usize) {
        self.with(|session| session.screen.history_limit = rows);
    }

    /// Adds a piece to the selection. Positions are `(absolute row, column)`, and the end is excluded.
    pub fn select(&self, start: Position, end: Position) {
        self.with(|session| session.selection.push((start, end)));
    }

    /// The history and the screen, with wrapped rows joined.
    pub fn text(&self) -> String {
        self.with(|session| session.screen.text((0, 0), (session.screen.end(), 0))).trim_end().to_owned()
    }

    pub fn variable(&self, name: &str) -> Value {
        let mut app = lock(&self.shared.app);
        app.poll_job_for(&self.id, [name].into_iter());
        app.variable(Scope::Session(app.session(&self.id).expect("the pane is open")), name)
    }

    pub(super) fn let_job_lag(&self) {
        let version = lock(&self.shared.app).version;
        self.with(|session| session.let_job_lag(version));
    }

    pub fn set_variable(&self, name: &str, value: impl Into<Value>) {
        self.with(|session| session.set(name, value.into()));
    }

    /// A key of the session's own copy of its profile; null if it has no value.
    pub fn profile(&self, key: &str) -> Value {
        self.with(|session| session.profile.get(key).cloned().unwrap_or_default())
    }

    /// Changes the session's own profile, as the person does in Edit Session.
    pub fn set_profile(&self, key: &str, value: impl Into<Value>) {
        let (mut app, value) = (lock(&self.shared.app), value.into());
        app.own_templates.push(value.clone());
        app.change_profile(&self.id, vec![(key.to_owned(), value)]).expect("the pane is open");
    }

    /// Loads the second stored profile in place of the pane's own, as automatic profile switching does.
    pub fn switch_profile(&self) {
        let profile = lock(&self.shared.app).profiles[1].clone();
        self.with(|session| session.profile = profile);
    }

    /// The colour that the pane gives its tab in dark mode, or null.
    pub fn tab_color(&self) -> Value {
        let app = lock(&self.shared.app);
        app.dark_tab_color(app.session(&self.id).expect("the pane is open"))
    }

    /// Gives the pane a title that is this name and nothing else.
    pub fn rename(&self, name: &str) {
        self.set_profile("Name", name);
        self.set_profile("Title Components", 1);
    }

    /// Edit Tab Title. The name is a template, in which `\(currentSession.name)` is the active pane's title.
    pub fn name_tab(&self, name: &str) {
        let tab = self.with(|session| session.tab);
        lock(&self.shared.app).tab_names.insert(tab, name.to_owned());
    }

    /// Edit Window Title. The name is a template too.
    pub fn name_window(&self, name: &str) {
        let window = self.with(|session| session.window);
        lock(&self.shared.app).window_names.insert(window, name.to_owned());
    }

    /// Gives the pane a real tty. [`Server::start_on`](super::super::Server::start_on) takes the second half.
    pub fn open_tty(&self) -> (Pty, Pts) {
        let (pty, pts) = pty_process::blocking::open().expect("a pty");
        let (columns, rows) = self.with(|session| session.size());
        pty.resize(pty_process::Size::new(rows as u16, columns as u16)).unwrap();
        self.set_variable("tty", json!(rustix::termios::ttyname(&pts, Vec::new()).unwrap().to_str().unwrap()));
        (pty, pts)
    }
}
