//! The operations that write. None of them can affect what runs in a pane.
//!
//! `tab_colors` is what `watch --label` writes.

pub mod tab_colors;

use std::time::SystemTime;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use crate::error::{Error, Result};
use crate::gate::Handle;
use crate::model::{Label, STATUS_COLORS, StatusOrigin, UserVariable};
use crate::operations::request::PaneRequest;
use crate::operations::{Observer, SessionId};
use crate::system::notify::{self, Delivery};

const LABEL_CHARACTERS: usize = 256;

#[derive(Deserialize, JsonSchema)]
pub struct BadgeRequest {
    /// Empty clears it
    #[schemars(length(max = LABEL_CHARACTERS))]
    pub text: String,
    #[serde(default)]
    pub session_id: SessionId,
}

#[derive(Deserialize, JsonSchema)]
pub struct TitleRequest {
    /// One line
    #[schemars(length(max = LABEL_CHARACTERS))]
    pub title: String,
    #[serde(default)]
    pub session_id: SessionId,
}

#[derive(Deserialize, JsonSchema)]
pub struct ColorRequest {
    /// Red
    pub r: u8,
    /// Green
    pub g: u8,
    /// Blue
    pub b: u8,
    #[serde(default)]
    pub session_id: SessionId,
}

#[derive(Deserialize, JsonSchema)]
pub struct UserVariableRequest {
    /// user. and then letters, digits or _
    #[schemars(length(max = 256))]
    pub name: String,
    /// Any text
    #[schemars(length(max = 4096))]
    pub value: String,
    #[serde(default)]
    pub session_id: SessionId,
}

#[derive(Deserialize, JsonSchema)]
pub struct NotificationRequest {
    /// A few words
    #[schemars(length(max = 128))]
    pub title: String,
    /// The message
    #[schemars(length(max = 1024))]
    pub body: String,
}

#[derive(Deserialize, JsonSchema)]
pub struct StatusRequest {
    /// Amber, blue, green or red
    pub state: Status,
    /// The badge; by default the state
    #[schemars(length(max = LABEL_CHARACTERS))]
    pub text: Option<String>,
    /// Also post a notification
    #[serde(default)]
    pub notify: bool,
    #[serde(default)]
    pub session_id: SessionId,
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Working,
    Waiting,
    Done,
    Failed,
}

impl Status {
    fn word_and_color(self) -> (&'static str, [u8; 3]) {
        let [blue, amber, green, red] = STATUS_COLORS;
        match self {
            // As iTerm2's own session status, which shows on the same tab.
            Self::Working => ("working", amber),
            Self::Waiting => ("waiting", blue),
            Self::Done => ("done", green),
            Self::Failed => ("failed", red),
        }
    }
}

/// The report of a label. `written` repeats what was set.
#[skip_serializing_none]
#[derive(Serialize, JsonSchema)]
pub struct Labelled<Written> {
    /// Always true
    pub ok: bool,
    /// The pane's id
    pub session_id: String,
    #[serde(flatten)]
    pub written: Written,
    /// What else to know of this result
    pub note: Option<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct Nothing {}

#[derive(Serialize, JsonSchema)]
pub struct Badge {
    /// As it was set
    pub badge: String,
}

#[derive(Serialize, JsonSchema)]
pub struct Title {
    /// As it was set
    pub title: String,
}

#[derive(Serialize, JsonSchema)]
pub struct Color {
    /// As it was set
    pub rgb: [u8; 3],
}

#[derive(Serialize, JsonSchema)]
pub struct Assignment {
    /// As it was set
    pub name: String,
    /// As it was set
    pub value: String,
}

#[derive(Serialize, JsonSchema)]
pub struct Notified {
    /// Always true
    pub ok: bool,
    /// False if nothing could show it. True does not mean seen
    pub posted: bool,
    /// How it was delivered
    pub note: &'static str,
}

impl Observer {
    pub async fn set_badge(self, BadgeRequest { text, session_id }: BadgeRequest) -> Result<Labelled<Badge>> {
        self.label(&session_id, &[Label::Badge(one_line("text", &text)?)], Badge { badge: text.clone() }).await
    }

    pub async fn set_title(self, TitleRequest { title, session_id }: TitleRequest) -> Result<Labelled<Title>> {
        self.label(&session_id, &[Label::Title(one_line("title", &title)?)], Title { title: title.clone() }).await
    }

    pub async fn set_tab_color(self, ColorRequest { r, g, b, session_id }: ColorRequest) -> Result<Labelled<Color>> {
        self.label(&session_id, &[Label::TabColor([r, g, b])], Color { rgb: [r, g, b] }).await
    }

    pub async fn set_user_variable(self, request: UserVariableRequest) -> Result<Labelled<Assignment>> {
        let UserVariableRequest { name, value, session_id } = request;
        let bare = name.strip_prefix("user.").ok_or_else(|| Error::argument("name", "must start with 'user.'"))?;
        let variable = UserVariable::new(bare).ok_or_else(|| {
            let problem = "must start with 'user.' and go on with only letters, digits and _, as in user.build_step.";
            Error::argument("name", problem)
        })?;
        self.label(&session_id, &[Label::Variable(&variable, &value)], Assignment { name, value: value.clone() }).await
    }

    pub async fn post_notification(self, request: NotificationRequest) -> Result<Notified> {
        let delivery = self.notify(&request.title, &request.body).await?;
        Ok(Notified { ok: true, posted: delivery != Delivery::Nowhere, note: delivery.note() })
    }

    pub async fn set_status(self, request: StatusRequest) -> Result<Labelled<Nothing>> {
        let ((state, color), variable) = (request.state.word_and_color(), UserVariable::agent_status());
        let text = one_line("text", request.text.as_deref().filter(|text| !text.is_empty()).unwrap_or(state))?;
        let pane = self.pane(&request.session_id).await?;
        // A `call` at the prompt is itself the job, and speaks for the shell.
        let job =
            pane.info_with_job().await?.foreground.map(|job| if job.root == std::process::id() { 0 } else { job.root });
        let origin = job.map(|job| StatusOrigin { status: state.into(), job, at: SystemTime::now() }.to_text());
        let labels = [
            Label::TabColor(color),
            Label::Badge(text),
            Label::Variable(&UserVariable::status_origin(), origin.as_deref().unwrap_or_default()),
            Label::Variable(&variable, state),
        ];
        let mut labelled = apply(&pane, &labels, Nothing {}).await?;
        if request.notify {
            // The status is set either way, so a failure here is no failure of the call.
            let delivery = self.notify(&format!("Agent {state}"), text).await;
            let note = delivery.map_or_else(|error| error.to_string(), |delivery| delivery.note().into());
            labelled.note = joined(labelled.note.into_iter().chain([note]).collect());
        }
        Ok(labelled)
    }

    pub async fn clear_annotations(self, request: PaneRequest) -> Result<Labelled<Nothing>> {
        self.label(&request.session_id, &[Label::Clear], Nothing {}).await
    }

    /// Posts to the desktop, or else to the terminals' status lines.
    async fn notify(&self, title: &str, body: &str) -> Result<Delivery> {
        Ok(match notify::post(title, body).await? {
            Delivery::Nowhere if self.gate().announce(&format!("{title}: {body}")).await => Delivery::StatusLine,
            delivery => delivery,
        })
    }

    async fn label<T>(&self, session_id: &SessionId, labels: &[Label<'_>], written: T) -> Result<Labelled<T>> {
        apply(&self.pane(session_id).await?, labels, written).await
    }
}

async fn apply<T>(pane: &Handle<'_>, labels: &[Label<'_>], written: T) -> Result<Labelled<T>> {
    let mut notes = Vec::new();
    for label in labels {
        notes.extend(pane.label(*label).await?);
    }
    Ok(Labelled { ok: true, session_id: pane.id().into(), written, note: joined(notes) })
}

fn joined(notes: Vec<String>) -> Option<String> {
    (!notes.is_empty()).then(|| notes.join(" "))
}

fn one_line<'a>(name: &str, text: &'a str) -> Result<&'a str> {
    if text.contains(char::is_control) {
        return Err(Error::argument(name, "must not contain control characters, such as a newline or tab."));
    }
    Ok(text)
}
