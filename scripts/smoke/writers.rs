//! The tools that write. Each write is read back, and the last puts the pane back as it was.

use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::report::Report;
use crate::stage::{Place, Stage};
use crate::support::{Client, assert_has, eventually, string};

const LABELLERS: [&str; 6] =
    ["set_badge", "set_title", "set_user_variable", "set_tab_color", "set_status", "clear_annotations"];

const BADGE: &str = "session.badge";
const TITLE: &str = "session.autoName";
/// No tool unsets a variable, except that `clear_annotations` unsets this one.
const STATUS: &str = "user.agent_status";

pub fn check(stage: &Stage, client: &Client, report: &mut Report) {
    match Labels::read(stage, client) {
        Ok(before) if before.are_the_persons() => check_labels(stage, client, report, &before),
        Ok(_) => {
            let reason = "an agent has labelled this pane, which could not be restored; try a new one";
            LABELLERS.into_iter().for_each(|tool| report.skip(tool, reason));
        }
        Err(error) => LABELLERS.into_iter().for_each(|tool| report.check(tool, || -> &str { panic!("{error}") })),
    }
    report.check("post_notification", || {
        let posted = client.call("post_notification", json!({"title": "mcp-server-iterm2", "body": "Smoke test"}));
        match (posted["note"].as_str(), &stage.place) {
            (Some(note), Place::PrivateTmux { terminal, .. }) => {
                assert_has(note, "status line");
                eventually("tmux draws the message", || terminal.output().contains("Smoke test"));
                "drawn on the status line".to_owned()
            }
            (Some(note), _) => note.to_owned(),
            (None, _) => "accepted; it cannot be read back".to_owned(),
        }
    });
}

fn check_labels(stage: &Stage, client: &Client, report: &mut Report, before: &Labels) {
    // A terminal that evaluated this would show something else.
    let text = r"smoke \(id) {é}";
    let tmux_state = || stage.tmux_state(&before.pane);

    report.check("set_badge", || {
        client.call("set_badge", json!({"text": text}));
        // The person's template may put more around it.
        await_variable(client, BADGE, |badge| badge.as_str().is_some_and(|badge| badge.contains(text)));
        "read back"
    });
    report.check("set_title", || {
        client.call("set_title", json!({"title": text}));
        await_variable(client, TITLE, |title| title == text);
        "read back"
    });
    report.check("set_user_variable", || {
        client.call("set_user_variable", json!({"name": STATUS, "value": text}));
        await_variable(client, STATUS, |value| value == text);
        "read back"
    });
    report.check("set_tab_color", || {
        client.call("set_tab_color", json!({"r": 0xaa, "g": 0x33, "b": 0xcc}));
        if let Some(state) = tmux_state() {
            assert_has(state, "bg=#aa33cc");
            return "read back";
        }
        if stage.is_staged() {
            return "accepted; no tool reads a colour back";
        }
        std::thread::sleep(Duration::from_secs(1));
        "accepted; no tool reads a colour back, but the tab was purple for a second"
    });
    report.check("set_status", || {
        client.call("set_status", json!({"state": "done", "text": "smoke done"}));
        await_variable(client, STATUS, |status| status == "done");
        await_variable(client, BADGE, |badge| badge.as_str().is_some_and(|badge| badge.contains("smoke done")));
        "read back"
    });
    report.check("clear_annotations", || {
        client.call("clear_annotations", json!({}));
        for (name, original) in &before.variables {
            await_variable(client, name, |value| value == original);
        }
        assert_eq!(tmux_state(), before.tmux_state, "tmux's title and options");
        "badge, title and variables are as before"
    });
}

struct Labels {
    pane: String,
    variables: Vec<(&'static str, Value)>,
    tmux_state: Option<String>,
}

impl Labels {
    fn read(stage: &Stage, client: &Client) -> Result<Self, String> {
        let pane = string(&client.try_call("get_session_info", json!({}))?, "session_id").to_owned();
        let variables = [BADGE, TITLE, STATUS, "user.badge"].map(|name| Ok((name, variable(client, name)?)));
        let variables = variables.into_iter().collect::<Result<_, String>>()?;
        Ok(Self { variables, tmux_state: stage.tmux_state(&pane), pane })
    }

    /// A server never takes another server's labels for the original ones, so it would not put them back.
    fn are_the_persons(&self) -> bool {
        self.variables.iter().all(|(name, value)| !name.starts_with("user.") || value.is_null())
            && self.tmux_state.as_ref().is_none_or(|state| !state.contains("@mcp_tab_style"))
    }
}

/// Null if it is empty, as iTerm2 gives either for no badge.
fn variable(client: &Client, name: &str) -> Result<Value, String> {
    let value = client.try_call("get_variable", json!({"name": name}))?["value"].take();
    Ok(if value == "" { Value::Null } else { value })
}

/// iTerm2 evaluates a badge or title some time after it has answered the write.
fn await_variable(client: &Client, name: &str, is_right: impl Fn(&Value) -> bool) {
    let deadline = Instant::now() + Duration::from_secs(5);
    loop {
        let value = variable(client, name).unwrap_or_else(|error| panic!("{error}"));
        if is_right(&value) {
            return;
        }
        assert!(Instant::now() < deadline, "{name} reads back as {value}");
        std::thread::sleep(Duration::from_millis(50));
    }
}
