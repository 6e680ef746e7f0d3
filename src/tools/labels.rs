//! The tools that write. None of them can affect what runs in a pane.

use serde_json::{Value, json};

use super::{NOTE, PANE, SESSION_ID, with};
use crate::error::{Error, Result};
use crate::model::{Label, UserVariable};
use crate::notify;
use crate::toolbox::args::require;
use crate::toolbox::schema::Type::{Boolean, Choice, Integer, List, Text};
use crate::toolbox::schema::{Field, key, optional, required};
use crate::toolbox::{Access, Call, Tool};

const LABEL_CHARACTERS: usize = 256;
const STATES: [&str; 4] = ["working", "waiting", "done", "failed"];
const STATE_COLORS: [[u8; 3]; 4] = [[59, 130, 246], [245, 158, 11], [34, 197, 94], [239, 68, 68]];

const OK: Field = key("ok", Boolean);
const BADGE: (&[Field], &[Field]) = (
    &[required("text", Text, "At most 256 characters; empty clears it"), SESSION_ID],
    &[OK, PANE, key("badge", Text), NOTE],
);
const TITLE: (&[Field], &[Field]) =
    (&[required("title", Text, "At most 256 characters"), SESSION_ID], &[OK, PANE, key("title", Text), NOTE]);
const COLOR: (&[Field], &[Field]) = (
    &[
        required("r", Integer, "0 to 255"),
        required("g", Integer, "0 to 255"),
        required("b", Integer, "0 to 255"),
        SESSION_ID,
    ],
    &[OK, PANE, key("rgb", List(&Integer)), NOTE],
);
const VARIABLE: (&[Field], &[Field]) = (
    &[
        required("name", Text, "user. and then letters, digits or _"),
        required("value", Text, "At most 4096 characters"),
        SESSION_ID,
    ],
    &[OK, PANE, key("name", Text), key("value", Text), NOTE],
);
const NOTIFICATION: (&[Field], &[Field]) = (
    &[required("title", Text, "At most 128 characters"), required("body", Text, "At most 1024 characters")],
    &[OK, NOTE],
);
const STATUS: (&[Field], &[Field]) = (
    &[
        required("state", Choice(&STATES), "Blue, amber, green or red"),
        optional("text", Text, "The badge; by default the state"),
        optional("notify", Boolean, "Also post a notification"),
        SESSION_ID,
    ],
    &[OK, PANE, NOTE],
);
const CLEAR: (&[Field], &[Field]) = (&[SESSION_ID], &[OK, PANE, NOTE]);

pub fn tools() -> Vec<Tool> {
    let badge = "Show text as a pane's badge. Use it to say what is happening there.";
    let title = "Set a pane's title, exactly as given. Use it to name the task in the pane.";
    let color = "Colour a pane's tab. Use it to make the tab stand out.";
    let variable =
        "Set a pane's user.* variable. Use it to feed the person's status bar or leave a note for another agent.";
    let notification = "Post a desktop notification. Use it when the person is away and should come back.";
    let status = "Set tab colour, badge and user.agent_status together. Use it to show the state of your work.";
    let clear = "Put back the badge, title and tab colour that the person had. Use it when you are done.";
    vec![
        Tool::new("set_status", Access::Label, status, STATUS, set_status),
        Tool::new("clear_annotations", Access::Label, clear, CLEAR, clear_annotations),
        Tool::new("set_badge", Access::Label, badge, BADGE, set_badge),
        Tool::new("set_title", Access::Label, title, TITLE, set_title),
        Tool::new("set_tab_color", Access::Label, color, COLOR, set_tab_color),
        Tool::new("set_user_variable", Access::Label, variable, VARIABLE, set_user_variable),
        Tool::new("post_notification", Access::Label, notification, NOTIFICATION, post_notification),
    ]
}

fn label_text(call: &Call, name: &str) -> Result<Option<String>> {
    let text = call.args.optional_text(name, LABEL_CHARACTERS)?;
    if text.as_ref().is_some_and(|text| text.contains(char::is_control)) {
        return Err(Error::argument(name, "must not contain control characters, such as a newline or tab."));
    }
    Ok(text)
}

async fn apply(call: &Call, labels: &[Label<'_>]) -> Result<Value> {
    let pane = call.pane().await?;
    let mut result = json!({"ok": true, "session_id": pane.id()});
    for label in labels {
        add_note(&mut result, pane.label(*label).await?);
    }
    Ok(result)
}

fn add_note(result: &mut Value, note: Option<impl AsRef<str>>) {
    if let Some(note) = note {
        result["note"] = format!("{} {}", result["note"].as_str().unwrap_or_default(), note.as_ref()).trim().into();
    }
}

async fn set_badge(call: Call) -> Result<Value> {
    let text = require("text", label_text(&call, "text")?)?;
    Ok(with(apply(&call, &[Label::Badge(&text)]).await?, "badge", Some(text)))
}

async fn set_title(call: Call) -> Result<Value> {
    let title = require("title", label_text(&call, "title")?)?;
    Ok(with(apply(&call, &[Label::Title(&title)]).await?, "title", Some(title)))
}

async fn set_tab_color(call: Call) -> Result<Value> {
    let channel = |name| require(name, call.args.within(name, 0..=255)?).map(|value| value as u8);
    let rgb = [channel("r")?, channel("g")?, channel("b")?];
    Ok(with(apply(&call, &[Label::TabColor(rgb)]).await?, "rgb", Some(rgb.to_vec())))
}

async fn set_user_variable(call: Call) -> Result<Value> {
    let (name, value) = (call.args.text("name", 256)?, call.args.text("value", 4096)?);
    let bare = name.strip_prefix("user.").ok_or_else(|| Error::argument("name", "must start with 'user.'"))?;
    let variable = UserVariable::new(bare).ok_or_else(|| {
        Error::argument(
            "name",
            "must start with 'user.' and go on with only letters, digits and _, as in user.build_step.",
        )
    })?;
    let result = apply(&call, &[Label::Variable(&variable, &value)]).await?;
    Ok(with(with(result, "name", Some(name)), "value", Some(value)))
}

async fn post_notification(call: Call) -> Result<Value> {
    let (title, body) = (call.args.text("title", 128)?, call.args.text("body", 1024)?);
    Ok(with(json!({"ok": true}), "note", notify::post(call.gate(), &title, &body).await?))
}

async fn set_status(call: Call) -> Result<Value> {
    let state = require("state", call.args.choice("state", &STATES)?)?;
    let (text, notify) = (label_text(&call, "text")?.filter(|text| !text.is_empty()), call.args.flag("notify")?);
    let (text, variable) = (text.as_deref().unwrap_or(state), UserVariable::agent_status());
    let color = STATE_COLORS[STATES.iter().position(|known| *known == state).unwrap_or_default()];
    let mut result =
        apply(&call, &[Label::TabColor(color), Label::Badge(text), Label::Variable(&variable, state)]).await?;
    if notify {
        // The status is set either way, so a failure here is no failure of the call.
        let note = notify::post(call.gate(), &format!("Agent {state}"), text).await;
        add_note(&mut result, note.map_or_else(|error| Some(error.to_string()), |note| note.map(str::to_owned)));
    }
    Ok(result)
}

async fn clear_annotations(call: Call) -> Result<Value> {
    apply(&call, &[Label::Clear]).await
}
