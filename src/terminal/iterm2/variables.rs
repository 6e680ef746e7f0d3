//! Reading several of a session's variables in one request.

use serde_json::Value;

use super::connection::{Connection, Pending};
use super::wire::{self, SessionId, pb};
use crate::error::{Error, Result};
use crate::model::{ServerId, Visibility, is_set};
use crate::terminal::tmux_sign;

const HIDDEN: &str = "user.mcp_hidden";
pub const TMUX_ROLE: &str = "tmuxRole";
/// Asked for afresh with every read of a pane. Even the role can change: a new pane of `tmux -CC` gets it a moment late.
pub const VISIBILITY: [&str; 4] = [HIDDEN, TMUX_ROLE, JOB, ALTERNATE];

pub const JOB: &str = "jobName";
pub const ALTERNATE: &str = "showingAlternateScreen";
/// Set by shell integration when a command starts.
pub const LAST_COMMAND: &str = "lastCommand";

/// The value of a variable that a caller names.
pub async fn one(connection: &Connection, session: SessionId<'_>, name: &str) -> Result<Value> {
    Ok(values(connection.send(wire::variables(session, &[name])), session, 1).await?.remove(0))
}

/// Values that are looked up by name.
pub struct Variables(Vec<(&'static str, Value)>);

/// The request leaves at once, before the result is awaited.
pub fn by_name(
    connection: &Connection,
    session: SessionId<'_>,
    names: &[&'static str],
) -> impl Future<Output = Result<Variables>> {
    let values = values(connection.send(wire::variables(session, names)), session, names.len());
    async { Ok(Variables(names.iter().copied().zip(values.await?).collect())) }
}

impl Variables {
    #[cfg(test)]
    pub fn of(texts: &[(&'static str, &str)]) -> Self {
        Self(texts.iter().map(|(name, text)| (*name, (*text).into())).collect())
    }

    /// Null for a variable that is unset, or was not asked for.
    pub fn get(&self, name: &str) -> &Value {
        self.0.iter().find(|(known, _)| *known == name).map_or(&Value::Null, |(_, value)| value)
    }

    pub fn text(&self, name: &str) -> Option<String> {
        text(self.get(name).clone())
    }

    /// The request must have included `VISIBILITY`.
    pub fn visibility(&self) -> Visibility {
        debug_assert!(VISIBILITY.iter().all(|name| self.0.iter().any(|(asked, _)| asked == name)));
        Visibility {
            hidden: is_true(self.get(HIDDEN)),
            mirrored: self.get(TMUX_ROLE) == "client",
            server: ServerId::default(),
            tmux: tmux_sign(self.get(JOB).as_str().unwrap_or_default(), is_true(self.get(ALTERNATE))),
        }
    }
}

async fn values(reply: Pending<'_>, session: SessionId<'_>, count: usize) -> Result<Vec<Value>> {
    let reply: pb::VariableReply = reply.answer().await?;
    session.check(reply.status)?;
    let values = reply.json.iter().map(|json| serde_json::from_str(json).ok()).collect::<Option<Vec<Value>>>();
    let values = values.filter(|values| values.len() == count);
    values.ok_or_else(|| Error::unavailable("iTerm2", "its reply about variables is malformed. Call again"))
}

/// iTerm2 encodes a boolean as 1 or 0, and an escape sequence can set only strings.
pub fn is_true(value: &Value) -> bool {
    match value {
        Value::String(text) => is_set(text),
        other => other == true || other.as_f64().is_some_and(|number| number != 0.0),
    }
}

/// `None` for an unset or empty variable.
pub fn text(value: Value) -> Option<String> {
    match value {
        Value::Null => None,
        Value::String(text) => Some(text).filter(|text| !text.is_empty()),
        other => Some(other.to_string()),
    }
}

pub fn number(value: &Value) -> Option<u32> {
    match value {
        Value::String(text) => text.trim_start_matches(['%', '@']).parse().ok(),
        other => other.as_u64()?.try_into().ok(),
    }
}
