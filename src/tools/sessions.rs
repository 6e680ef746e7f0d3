//! Which panes there are, and facts about one.

use futures_util::{StreamExt, stream};
use serde_json::{Value, json};

use super::{MAX_BYTES, PANE, SESSION_ID, TRUNCATED, untrusted, with};
use crate::error::Result;
use crate::gate::Listed;
use crate::model::{CommandState, Depth};
use crate::text::{Purpose, Span, budget};
use crate::toolbox::schema::Type::{Boolean, Choice, Integer, List, Object, Text};
use crate::toolbox::schema::{Field, key, nullable, optional, required};
use crate::toolbox::{Access, Call, Tool};
use crate::triage::{self, LastCommand, Observation};

const LAST_LINE_BYTES: usize = 200;
const PANES_AT_ONCE: usize = 16;

const SESSION: &[Field] = &[
    PANE,
    key("name", Text),
    key("active", Boolean),
    optional("tmux_pane_id", Text, "The same pane's id on tmux"),
    key("is_me", Boolean),
    nullable("job", "Foreground program"),
    nullable("working_directory", "Path"),
    nullable("last_line", "Last line with text"),
    nullable("last_exit_status", "From shell marks"),
    nullable("agent_status", "From set_status"),
    key("state", Choice(&["idle", "running", "needs_input", "failed", "unknown"])),
    optional("evidence", Text, "The line or fact behind state"),
];
const TAB: &[Field] = &[key("tab_id", Text), key("active", Boolean), key("sessions", List(&Object(SESSION)))];
const WINDOW: &[Field] = &[key("window_id", Text), key("tabs", List(&Object(TAB)))];
const LIST: (&[Field], &[Field]) = (
    &[optional("detail", Boolean, "Add each pane's job, directory, last line and state")],
    &[
        key("windows", List(&Object(WINDOW))),
        key("buried_sessions", List(&Object(&[PANE, key("name", Text)]))),
        optional("warnings", List(&Text), "Back ends that did not answer"),
    ],
);
const INFO: (&[Field], &[Field]) = (
    &[SESSION_ID],
    &[
        PANE,
        key("name", Text),
        nullable("working_directory", "Path"),
        nullable("profile_name", "Null on tmux"),
        nullable("badge", "As displayed"),
        nullable("tty", "Device path"),
        key("dimensions", Object(&[key("cols", Integer), key("rows", Integer)])),
        key("backend", Choice(&["iterm2", "tmux"])),
        nullable("job", "Foreground program"),
        key("alternate_screen", Boolean),
        key("is_me", Boolean),
        nullable("me_determined_by", "tty, TMUX_PANE or ITERM_SESSION_ID, if this pane is me"),
    ],
);
const VARIABLE: (&[Field], &[Field]) = (
    &[
        required("name", Text, "Such as session.path, user.NAME, tab.title or window.id; * gives all"),
        SESSION_ID,
        MAX_BYTES,
    ],
    &[PANE, key("name", Text), nullable("value", "Null if unset"), TRUNCATED],
);
const PROFILES: (&[Field], &[Field]) =
    (&[], &[key("profiles", List(&Object(&[key("name", Text), key("guid", Text)])))]);

pub fn tools() -> Vec<Tool> {
    let list = "List windows, tabs and panes with their ids. With detail=true, also which are idle, running, failed or \
                need input, and why: use it to find the pane that needs attention.";
    let info = "Get a pane's name, directory, job, size, tty and badge. Use it to learn which pane a selector means.";
    let variable =
        "Read a pane's iTerm2 variable, or its tmux equivalent. Use it for facts that get_session_info lacks.";
    vec![
        Tool::new("list_sessions", Access::Read, untrusted(list), LIST, list_sessions),
        Tool::new("get_session_info", Access::Read, untrusted(info), INFO, get_session_info),
        Tool::new("get_variable", Access::Read, untrusted(variable), VARIABLE, get_variable),
        Tool::new(
            "list_profiles",
            Access::Read,
            "List iTerm2's profiles. Use it to find a profile's name or GUID.",
            PROFILES,
            list_profiles,
        ),
    ]
}

async fn list_sessions(call: Call) -> Result<Value> {
    let detail = call.args.flag("detail")?;
    let listing = call.gate().list(if detail { Depth::Facts } else { Depth::Names }).await?;
    let described = listing.panes.iter().map(|listed| describe(listed, detail)).collect::<Vec<_>>();
    let sessions: Vec<Option<Value>> = stream::iter(described).buffered(PANES_AT_ONCE).collect().await;

    let (mut windows, mut buried) = (Vec::new(), Vec::new());
    for (listed, session) in listing.panes.iter().zip(sessions) {
        match (&listed.pane.place, session) {
            (_, None) => {}
            (None, Some(session)) => buried.push(session),
            (Some(place), Some(session)) => {
                let tabs = group(&mut windows, &place.window_id);
                let sessions: &mut Vec<Value> = group(tabs, &place.tab_id);
                sessions.push(session);
            }
        }
    }
    let tab = |(id, sessions): (&str, Vec<Value>)| {
        let active = sessions.iter().any(|session| session["active"] == true);
        with(json!({"tab_id": id, "active": active}), "sessions", Some(sessions))
    };
    let window = |(id, tabs): (&str, Vec<_>)| {
        with(json!({"window_id": id}), "tabs", Some(Vec::from_iter(tabs.into_iter().map(tab))))
    };
    let result = with(json!({}), "windows", Some(Vec::from_iter(windows.into_iter().map(window))));
    let result = with(result, "buried_sessions", Some(buried));
    Ok(with(result, "warnings", Some(listing.warnings).filter(|warnings| !warnings.is_empty())))
}

/// The members of the group with this id. Panes come in display order, so it is the last group or a new one.
fn group<'a, 'id, T>(groups: &'a mut Vec<(&'id str, Vec<T>)>, id: &'id str) -> &'a mut Vec<T> {
    if groups.last().is_none_or(|(last, _)| *last != id) {
        groups.push((id, Vec::new()));
    }
    let last = groups.len() - 1;
    &mut groups[last].1
}

/// `None` if the pane has gone since it was listed.
async fn describe(listed: &Listed<'_>, detail: bool) -> Option<Value> {
    let pane = &listed.pane;
    let session = json!({"session_id": pane.id, "name": pane.name});
    let session = with(session, "active", pane.place.is_some().then_some(listed.is_focused));
    let mut session = with(session, "tmux_pane_id", listed.tmux_alias.clone());
    if detail {
        let state = match assess(listed).await {
            Ok(state) => state,
            Err(error) if error.is_missing_pane() => return None,
            Err(error) => {
                json!({"last_line": null, "last_exit_status": null, "state": "unknown", "evidence": error.to_string()})
            }
        };
        let facts = json!({
            "is_me": listed.is_me, "job": pane.job, "working_directory": pane.working_directory,
            "agent_status": pane.agent_status,
        });
        for (key, value) in [facts, state].iter().flat_map(Value::as_object).flatten() {
            session[key] = value.clone();
        }
    }
    Some(session)
}

async fn assess(Listed { handle, pane, .. }: &Listed<'_>) -> Result<Value> {
    let (snapshot, marks) = tokio::try_join!(handle.snapshot(Span::Tail(0), Purpose::Display), handle.marks(2))?;
    let commands = marks.map(|marks| marks.commands).unwrap_or_default();
    let screen = snapshot.screen();
    let lines: Vec<&str> = screen.iter().collect();
    let verdict = triage::classify(&Observation {
        lines: &lines,
        cursor_line: snapshot.cursor_line() - snapshot.screen_line(),
        alternate_screen: snapshot.frame.alternate_screen,
        title: &pane.name,
        job: pane.job.as_deref(),
        foreground: pane.foreground.as_ref(),
        is_dead: pane.is_dead,
        still_for: pane.silent_for,
        last_command: commands.first().and_then(|command| match command.state {
            CommandState::Running => Some(LastCommand::Running),
            CommandState::Finished(status) => Some(status.map_or(LastCommand::Ended, LastCommand::Exited)),
            CommandState::Unknown => None,
        }),
        agent_status: pane.agent_status.as_deref(),
    });
    let last_ended =
        commands.iter().find(|command| command.state != CommandState::Running || command.hides_earlier_commands);
    Ok(json!({
        "last_line": lines.last().map(|line| budget::cut(line, LAST_LINE_BYTES)),
        "last_exit_status": last_ended.and_then(|command| command.state.exit_status()),
        "state": verdict.state,
        "evidence": verdict.evidence,
    }))
}

async fn get_session_info(call: Call) -> Result<Value> {
    let handle = call.pane().await?;
    let (pane, me) = (handle.info().await?, handle.me_determined_by().await);
    let (cols, rows) = pane.size.unwrap_or_default();
    Ok(json!({
        "session_id": pane.id, "name": pane.name, "working_directory": pane.working_directory,
        "profile_name": pane.profile_name, "badge": pane.badge, "tty": pane.tty,
        "dimensions": {"cols": cols, "rows": rows}, "backend": handle.traits().kind, "job": pane.job,
        "alternate_screen": pane.alternate_screen, "is_me": me.is_some(), "me_determined_by": me,
    }))
}

async fn get_variable(call: Call) -> Result<Value> {
    let (name, max_bytes) = (call.args.text("name", 256)?, call.args.max_bytes()?);
    let pane = call.pane().await?;
    let mut value = pane.variable(name.trim()).await?;
    // A program can put anything of any size in a variable, and it must be redacted before it is cut.
    call.gate().release(&mut value);
    let mut room = max_bytes;
    let truncated = shorten(&mut value, &mut room);
    Ok(with(json!({"session_id": pane.id(), "name": name, "value": value}), "truncated", truncated.then_some(true)))
}

/// Cuts strings once `room` is used up, and says whether it cut any.
fn shorten(value: &mut Value, room: &mut usize) -> bool {
    match value {
        Value::String(text) => {
            let too_long = text.len() > *room;
            *text = budget::cut(text, *room).into_owned();
            *room -= text.len();
            too_long
        }
        Value::Array(items) => items.iter_mut().fold(false, |cut, item| cut | shorten(item, room)),
        Value::Object(entries) => entries.values_mut().fold(false, |cut, item| cut | shorten(item, room)),
        _ => false,
    }
}

async fn list_profiles(call: Call) -> Result<Value> {
    let profiles = call.gate().profiles().await?;
    Ok(
        json!({"profiles": Vec::from_iter(profiles.iter().map(|profile| json!({"name": profile.name, "guid": profile.guid})))}),
    )
}
