//! Reading several of a session's variables in one request.

use serde_json::Value;

use super::connection::{Connection, Pending};
use super::wire::{self, SessionId, pb};
use crate::error::{Error, Result};
use crate::model::{Exposure, is_set};

/// Asked for with every read of a pane. `exposure` takes their values.
pub const HIDDEN: &str = "user.mcp_hidden";
pub const TMUX_ROLE: &str = "tmuxRole";

pub struct PendingVariables<'a, const N: usize>(Pending<'a>, SessionId<'a>);

pub fn request<'a, const N: usize>(
    connection: &'a Connection,
    session: SessionId<'a>,
    names: [&str; N],
) -> PendingVariables<'a, N> {
    PendingVariables(connection.send(&wire::variables(session, &names)), session)
}

impl<const N: usize> PendingVariables<'_, N> {
    pub async fn values(self) -> Result<[Value; N]> {
        let reply: pb::VariableReply = self.0.answer().await?;
        self.1.check(reply.status)?;
        let values = reply.json.iter().map(|json| serde_json::from_str(json).ok()).collect::<Option<Vec<Value>>>();
        let values = values.and_then(|values| values.try_into().ok());
        values.ok_or_else(|| Error::unavailable("iTerm2", "its reply about variables is malformed. Call again"))
    }
}

pub fn exposure(hidden: &Value, tmux_role: &Value) -> Exposure {
    Exposure { hidden: is_true(hidden), mirrored: tmux_role == "client" }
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
