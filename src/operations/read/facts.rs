//! Facts about one pane, and the terminal's profiles.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_with::skip_serializing_none;

use crate::analysis::rounds::Health;
use crate::error::Result;
use crate::model::{Kind, Profile};
use crate::operations::request::{MaxBytes, NoArguments, PaneRequest};
use crate::operations::{Observer, SessionId};
use crate::text::budget;

#[skip_serializing_none]
#[derive(Serialize, JsonSchema)]
pub struct SessionInfo {
    /// The pane's id
    pub session_id: String,
    /// The pane's name
    pub name: String,
    /// Path
    #[serialize_always]
    pub working_directory: Option<String>,
    /// Null on tmux
    #[serialize_always]
    pub profile_name: Option<String>,
    /// As displayed
    #[serialize_always]
    pub badge: Option<String>,
    /// Device path
    #[serialize_always]
    pub tty: Option<String>,
    /// Its size in cells
    pub dimensions: Dimensions,
    /// Which terminal it is in
    pub backend: Kind,
    /// Foreground program
    #[serialize_always]
    pub job: Option<String>,
    /// Foreground command line
    #[serialize_always]
    pub command: Option<String>,
    /// Such as claude
    #[serialize_always]
    pub agent: Option<String>,
    /// TCP ports that it listens on
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub ports: Vec<u16>,
    /// Of the running command's newest build, test run or restart
    pub health: Option<Health>,
    /// A full-screen program is showing
    pub alternate_screen: bool,
    /// The caller runs in it
    pub is_me: bool,
    /// How this pane is known to be me
    #[serialize_always]
    pub me_determined_by: Option<&'static str>,
    /// What else to know of this result
    pub note: Option<&'static str>,
    /// What did not answer
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct Dimensions {
    /// Its width
    pub cols: u32,
    /// Its height
    pub rows: u32,
}

#[derive(Deserialize, JsonSchema)]
pub struct VariableRequest {
    /// Such as session.path, user.NAME, tab.title or window.id; * gives all
    #[schemars(length(max = 256))]
    pub name: String,
    #[serde(default)]
    pub session_id: SessionId,
    #[serde(default)]
    pub max_bytes: MaxBytes,
}

#[skip_serializing_none]
#[derive(Serialize, JsonSchema)]
pub struct Variable {
    /// The pane's id
    pub session_id: String,
    /// As it was asked for
    pub name: String,
    /// Null if unset
    pub value: Value,
    /// Some text did not fit max_bytes
    pub truncated: Option<bool>,
}

#[derive(Serialize, JsonSchema)]
pub struct Profiles {
    /// All of iTerm2's
    pub profiles: Vec<Profile>,
}

impl Observer {
    pub async fn session_info(self, request: PaneRequest) -> Result<SessionInfo> {
        let handle = self.pane(&request.session_id).await?;
        // A pane whose text cannot be read, such as a browser's, still has facts.
        let (pane, _, state) = self.examine(&handle).await?;
        let (me, health) = (handle.me_determined_by().await, state.health());
        let (cols, rows) = pane.size.unwrap_or_default();
        Ok(SessionInfo {
            session_id: pane.id,
            name: pane.name,
            working_directory: pane.working_directory,
            profile_name: pane.profile_name,
            badge: pane.badge,
            tty: pane.tty,
            dimensions: Dimensions { cols, rows },
            backend: handle.traits().kind,
            job: pane.job,
            command: state.command,
            agent: state.verdict.agent,
            ports: pane.ports.unwrap_or_default(),
            health,
            alternate_screen: pane.alternate_screen,
            is_me: me.is_some(),
            me_determined_by: me,
            note: state.note,
            warnings: self.gate().process_warnings().await,
        })
    }

    pub async fn variable(self, request: VariableRequest) -> Result<Variable> {
        let pane = self.pane(&request.session_id).await?;
        let mut value = pane.variable(request.name.trim()).await?;
        // A program can put anything of any size in a variable, and it must be redacted before it is cut.
        self.gate().redact_result(&mut value);
        let truncated = shorten(&mut value, &mut request.max_bytes.get());
        Ok(Variable { session_id: pane.id().into(), name: request.name, value, truncated: truncated.then_some(true) })
    }

    pub async fn profiles(self, _: NoArguments) -> Result<Profiles> {
        Ok(Profiles { profiles: self.gate().profiles().await? })
    }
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
