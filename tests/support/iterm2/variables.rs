//! Variables, their scopes, and the templates that refer to them.

use serde_json::{Map, Value, json};

use super::app::{App, Place, Session, window_id};
use super::wire::{Strings, Variable};
use super::{Version, jobs};

#[derive(Clone, Copy)]
pub enum Scope<'a> {
    Session(&'a Session),
    /// A tab, by its current session.
    Tab(&'a Session),
    /// A window, by its current session.
    Window(&'a Session),
    App,
}

const COMPUTED: [&str; 10] = [
    "id",
    "name",
    "autoName",
    "badge",
    "profileName",
    "columns",
    "rows",
    "showingAlternateScreen",
    "selection",
    "selectionLength",
];

impl App {
    pub fn variable_request(&mut self, request: &Variable) -> Strings {
        let refuse = |status| Strings { status: Some(status), values: Vec::new() };
        if let Err(status) = self.scope(request) {
            return refuse(status);
        }
        if request.set.iter().any(|set| set.key().strip_prefix("user.").is_none_or(|name| name.contains('.'))) {
            return refuse(2);
        }
        for set in &request.set {
            match self.session_mut(request.session()) {
                Some(session) => session.set(set.key(), serde_json::from_str(set.json()).unwrap_or_default()),
                None => self.violations.push(format!("{} was set outside a session", set.key())),
            }
        }
        self.poll_job_for(request.session(), request.get.iter().map(String::as_str));
        let scope = self.scope(request).unwrap();
        let encode = |name: &String| match self.variable(scope, name) {
            Value::Bool(flag) => u8::from(flag).to_string(),
            value => value.to_string(),
        };
        Strings { status: None, values: request.get.iter().map(encode).collect() }
    }

    /// Brings a session's job up to date, if one of `names` is about it.
    pub fn poll_job_for<'a>(&mut self, session: &str, mut names: impl Iterator<Item = &'a str>) {
        let version = self.version;
        if names.any(|name| jobs::VARIABLES.contains(&name))
            && let Some(session) = self.session_mut(session)
        {
            session.poll_job(version);
        }
    }

    fn scope(&self, request: &Variable) -> Result<Scope<'_>, i32> {
        match request {
            Variable { session: Some(id), .. } => self.session(id).map(Scope::Session).ok_or(1),
            Variable { tab: Some(id), .. } => {
                self.current(|session| session.tab.to_string() == *id).map(Scope::Tab).ok_or(4)
            }
            Variable { window: Some(id), .. } => {
                self.current(|session| window_id(session.window) == *id).map(Scope::Window).ok_or(6)
            }
            Variable { app: Some(_), .. } => Ok(Scope::App),
            _ => Err(3),
        }
    }

    /// A name is a path from the scope. Whatever is not there is null.
    pub fn variable(&self, scope: Scope<'_>, name: &str) -> Value {
        if let Some((step, rest)) = name.split_once('.')
            && let Some(next) = self.step(scope, step)
        {
            return self.variable(next, rest);
        }
        match (scope, name) {
            (Scope::Session(session), _) => self.session_variable(session, name),
            (Scope::Tab(current), "id") => json!(current.tab.to_string()),
            (Scope::Tab(current), "titleOverrideFormat") => json!(self.tab_names.get(&current.tab)),
            (Scope::Window(current), "titleOverrideFormat") => json!(self.window_names.get(&current.window)),
            (Scope::Tab(_) | Scope::Window(_), "titleOverride") => {
                let evaluate = |template| expand(template, |name| plain(&self.variable(scope, name)));
                json!(self.variable(scope, "titleOverrideFormat").as_str().map(evaluate))
            }
            (Scope::Tab(current), "title") => match self.variable(scope, "titleOverride") {
                Value::Null => json!(self.title(current)),
                name => name,
            },
            (Scope::Window(current), "id") => json!(window_id(current.window)),
            (Scope::Window(current), "number") => json!(current.window),
            (Scope::Window(current), "title") if self.version >= Version::V3_7 => json!(self.title(current)),
            (Scope::App, "pid") => json!(std::process::id()),
            (Scope::App, "effectiveTheme") => json!("dark"),
            _ => Value::Null,
        }
    }

    fn step<'a>(&'a self, scope: Scope<'a>, step: &str) -> Option<Scope<'a>> {
        match (scope, step) {
            (Scope::Session(_), "session") => Some(scope),
            (Scope::Session(session), "parentSession") => self.session(session.parent.as_ref()?).map(Scope::Session),
            (Scope::Session(session), "tab") if !matches!(session.place, Place::Buried | Place::Unlisted) => {
                self.current(|other| other.tab == session.tab).map(Scope::Tab)
            }
            (Scope::Tab(current), "currentSession") => Some(Scope::Session(current)),
            (Scope::Tab(current), "window") => self.current(|other| other.window == current.window).map(Scope::Window),
            (Scope::Window(current), "currentTab") => Some(Scope::Tab(current)),
            (Scope::App, "currentWindow") => self.current(|_| true).map(Scope::Window),
            (Scope::App, _) => None,
            (_, "iterm2") => Some(Scope::App),
            _ => None,
        }
    }

    fn session_variable(&self, session: &Session, name: &str) -> Value {
        let selection = || {
            let pieces = session.selection.iter().map(|(start, end)| session.screen.text(*start, *end));
            pieces.collect::<Vec<_>>().join("\n")
        };
        match name {
            "*" => Value::Object(self.everything(session)),
            "id" => json!(session.id),
            "name" | "presentationName" => json!(self.title(session)),
            "autoName" => json!(self.render(session, session.name_template())),
            "autoNameFormat" => json!(session.name_template()),
            "badge" => json!(self.render(session, session.profile["Badge Text"].as_str().unwrap_or_default())),
            "profileName" => self.stored_profile(session)["Name"].clone(),
            "columns" => json!(session.size().0),
            "rows" => json!(session.size().1),
            "showingAlternateScreen" => json!(session.screen.is_alternate()),
            "selection" => json!(String::from_utf16_lossy(&selection().encode_utf16().take(100).collect::<Vec<_>>())),
            "selectionLength" => json!(selection().encode_utf16().count()),
            _ => session.variables.get(name).cloned().unwrap_or_default(),
        }
    }

    /// One flat object in which every value is a string.
    fn everything(&self, session: &Session) -> Map<String, Value> {
        let reachable =
            ["iterm2.pid", "parentSession.name", "parentSession.path", "iterm2.currentWindow.currentTab.title"];
        let names = COMPUTED.into_iter().chain(reachable).chain(session.variables.keys().map(String::as_str));
        let values = names.map(|name| (name, self.variable(Scope::Session(session), name)));
        values
            .filter(|(_, value)| !value.is_null())
            .map(|(name, value)| (name.to_owned(), json!(plain(&value))))
            .collect()
    }

    /// The title on display, composed as `Title Components` says.
    pub fn title(&self, session: &Session) -> String {
        if let Some(title) = session.variables.get("tmuxPaneTitle") {
            return plain(title);
        }
        let job = session.variables.get("jobName").map(plain).unwrap_or_default();
        match session.profile["Title Components"].as_u64().unwrap_or(2) & 3 {
            1 => self.render(session, session.name_template()),
            3 => format!("{} ({job})", self.render(session, session.name_template())),
            _ => job,
        }
    }

    fn render(&self, session: &Session, template: &str) -> String {
        // These would recurse.
        let is_composed = |name: &str| name.ends_with("ame") || name.ends_with("title") || name == "badge";
        expand(template, |name| match session.variables.get(name) {
            Some(value) => plain(value),
            None if is_composed(name) => String::new(),
            None => plain(&self.variable(Scope::Session(session), name)),
        })
    }
}

/// Expands backslash escapes, and replaces each `\(expression)` by what `evaluate` makes of it.
pub fn expand(template: &str, mut evaluate: impl FnMut(&str) -> String) -> String {
    let (mut text, mut characters) = (String::new(), template.chars());
    while let Some(character) = characters.next() {
        if character != '\\' {
            text.push(character);
            continue;
        }
        match characters.next() {
            Some('(') => {
                let expression: String = characters.by_ref().take_while(|character| *character != ')').collect();
                text.push_str(&evaluate(expression.trim_end_matches('?')));
            }
            Some('n') => text.push('\n'),
            Some('t') => text.push('\t'),
            Some('\\') | None => text.push('\\'),
            Some(other) => text.extend(['\\', other]),
        }
    }
    text
}

fn plain(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        Value::Bool(flag) => u8::from(*flag).to_string(),
        other => other.to_string(),
    }
}
