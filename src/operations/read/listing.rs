//! The panes, by window and tab.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use crate::analysis::rounds::Health;
use crate::analysis::state::{Question, State};
use crate::error::Result;
use crate::gate::Listed;
use crate::model::{Depth, Place};
use crate::operations::Observer;
use crate::operations::schema::untype_nullable_keys;
use crate::operations::tracking::state::{Assessment, Observed};

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct ListRequest {
    /// Add each pane's command, state, health and ports
    pub detail: bool,
    /// Only panes in this state; implies detail
    pub state: Option<State>,
}

#[derive(Default, PartialEq, Serialize, JsonSchema)]
pub struct Sessions {
    /// iTerm2's windows and tmux's sessions
    pub windows: Vec<Window>,
    /// iTerm2's panes that are in no window
    pub buried_sessions: Vec<Session>,
    /// What did not answer
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
}

#[derive(PartialEq, Serialize, JsonSchema)]
pub struct Window {
    /// Its id
    pub window_id: String,
    /// Or null
    pub name: Option<String>,
    /// On tmux, its windows
    pub tabs: Vec<Tab>,
}

#[derive(PartialEq, Serialize, JsonSchema)]
pub struct Tab {
    /// Its id
    pub tab_id: String,
    /// Or null
    pub name: Option<String>,
    /// It holds the focused pane
    pub active: bool,
    /// Its panes
    pub sessions: Vec<Session>,
}

#[skip_serializing_none]
#[derive(PartialEq, Serialize, JsonSchema)]
pub struct Session {
    /// The pane's id
    pub session_id: String,
    /// It selects the pane, as a session_id
    pub name: String,
    /// As its program set it, if that is not its name
    pub title: Option<String>,
    /// It has the focus
    pub active: Option<bool>,
    /// Its id on tmux
    pub tmux_pane_id: Option<String>,
    #[serde(flatten)]
    pub detail: Option<Detail>,
}

#[derive(PartialEq, Serialize, JsonSchema)]
#[schemars(transform = untype_nullable_keys)]
pub struct Detail {
    /// The caller runs in it
    pub is_me: bool,
    /// Foreground program
    pub job: Option<String>,
    /// Its command line
    pub command: Option<String>,
    /// Such as claude
    pub agent: Option<String>,
    /// Path
    pub working_directory: Option<String>,
    /// TCP ports that it listens on
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub ports: Vec<u16>,
    /// Of the running command's newest build, test run or restart
    #[serde(skip_serializing_if = "Option::is_none")]
    pub health: Option<Health>,
    /// From set_status
    pub agent_status: Option<String>,
    /// The text given to set_status
    #[serde(skip_serializing_if = "Option::is_none")]
    pub status_text: Option<String>,
    /// With text
    pub last_line: Option<String>,
    /// From shell marks
    pub last_exit_status: Option<i32>,
    /// Since it printed
    pub last_output_s: Option<u64>,
    /// What the pane is doing
    pub state: State,
    /// The line or fact behind the state
    pub evidence: String,
    /// What is being asked, if it needs input
    #[serde(skip_serializing_if = "Option::is_none")]
    pub question: Option<Question>,
    /// What else to know of this result
    #[serde(skip_serializing_if = "Option::is_none")]
    pub note: Option<&'static str>,
}

impl Observer {
    pub async fn list(self, ListRequest { detail, state }: ListRequest) -> Result<Sessions> {
        let has_detail = detail || state.is_some();
        let listing = self.gate().list(if has_detail { Depth::Jobs } else { Depth::Names }).await?;
        let mut sessions = Sessions { warnings: listing.warnings, ..Sessions::default() };
        if !has_detail {
            listing.panes.into_iter().for_each(|listed| sessions.add(listed, None));
            sessions.warnings.extend(self.gate().process_warnings().await);
            return Ok(sessions);
        }
        let observed = self.observe(listing.panes).await;
        sessions.warnings.extend(self.gate().process_warnings().await);
        self.audit_panes(observed.iter().map(|observed| observed.listed.handle.id()));
        for Observed { listed, assessment, .. } in observed {
            if state.is_none_or(|state| state == assessment.verdict.state) {
                let detail = Detail::new(&listed, assessment);
                sessions.add(listed, Some(detail));
            }
        }
        Ok(sessions)
    }
}

impl Sessions {
    /// Panes come in display order, so each belongs to the last window and tab, or to a new one.
    fn add(&mut self, Listed { pane, is_focused, tmux_alias, .. }: Listed<'_>, detail: Option<Detail>) {
        let active = pane.place.is_some().then_some(is_focused);
        let title = Some(pane.title).filter(|title| !pane.is_untitled && !title.is_empty() && *title != pane.name);
        let session = Session { session_id: pane.id, name: pane.name, title, active, tmux_pane_id: tmux_alias, detail };
        let Some(Place { window_id, window_name, tab_id, tab_name, .. }) = pane.place else {
            return self.buried_sessions.push(session);
        };
        let mut window = self.windows.pop_if(|last| last.window_id == window_id).unwrap_or(Window {
            window_id,
            name: window_name,
            tabs: Vec::new(),
        });
        let mut tab = window.tabs.pop_if(|last| last.tab_id == tab_id).unwrap_or(Tab {
            tab_id,
            name: tab_name,
            active: false,
            sessions: Vec::new(),
        });
        tab.active |= is_focused;
        tab.sessions.push(session);
        window.tabs.push(tab);
        self.windows.push(window);
    }
}

impl Detail {
    fn new(Listed { pane, is_me, .. }: &Listed<'_>, assessment: Assessment) -> Self {
        let health = assessment.health();
        let Assessment { verdict, command, last_line, last_exit_status, note, .. } = assessment;
        Self {
            is_me: *is_me,
            job: pane.job.clone(),
            command,
            agent: verdict.agent,
            working_directory: pane.working_directory.clone(),
            ports: pane.ports.clone().unwrap_or_default(),
            health,
            agent_status: pane.agent_status.clone(),
            // `set_status` shows its text as the badge.
            status_text: pane.badge.clone().filter(|badge| pane.agent_status.is_some() && !badge.is_empty()),
            last_line,
            last_exit_status,
            last_output_s: pane.silent_for.map(|silence| silence.as_secs()),
            state: verdict.state,
            evidence: verdict.evidence,
            question: verdict.question,
            note,
        }
    }
}
