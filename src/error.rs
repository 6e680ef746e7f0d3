//! Every failure a caller can see. Each message gives the cause, then the remedy.
//!
//! Callers match on phrases in these messages, so the phrases listed in CONTRIBUTING.md must stay.

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    /// The terminal shows no sign of being used here, which is no fault while another one answers.
    #[error("{0} is not running. Start it, then call again.")]
    Absent(String),
    #[error("{0} is not running. Start it, then call again.")]
    NotRunning(String),
    #[error("iTerm2's API is not enabled. Turn on Settings > General > Magic > Enable Python API.")]
    ApiDisabled,
    #[error(
        "Access to iTerm2 was denied. Under System Settings > Privacy & Security > Automation, \
         allow the app that started this server to control iTerm2."
    )]
    Denied,
    #[error("{what} is unavailable: {why}.")]
    Unavailable { what: String, why: String },
    /// The terminal is in working order, and would not carry out a command. `answer` is its own message.
    #[error("{what} is unavailable: it answered \"{answer}\".")]
    Declined { what: String, answer: String, reason: Decline },
    #[error("{what} timed out. {remedy}")]
    TimedOut { what: String, remedy: &'static str },
    #[error("No current session: {0}. Pass a session_id from list_sessions.")]
    NoCurrentSession(String),
    #[error("session_id {0} not found. Call list_sessions for the current ids.")]
    NotFound(String),
    #[error("session_id {selector} matches several panes; pass one of these ids: {matches}")]
    Ambiguous { selector: String, matches: String },
    #[error("Invalid cursor: {0}. Copy it exactly from an earlier result for this pane, or leave it out.")]
    InvalidCursor(&'static str),
    #[error("{name} {problem}")]
    Argument { name: String, problem: String },
    /// The request was understood, and cannot or must not be carried out.
    #[error("{0}")]
    Refused(String),
    /// No back end answered, each for its own reason.
    #[error("{}", Vec::from_iter(.0.iter().map(Error::to_string)).join(" "))]
    Several(Vec<Error>),
    #[error("Internal error: {0}")]
    Internal(&'static str),
}

/// Why a terminal would not carry out a command.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Decline {
    /// It has no panes at all.
    NoPanes,
    /// The window is too small for another pane.
    NoSpace,
    Other,
}

impl Error {
    pub fn argument(name: &str, problem: impl Into<String>) -> Self {
        Self::Argument { name: name.into(), problem: problem.into() }
    }

    pub fn unavailable(what: impl Into<String>, why: impl Into<String>) -> Self {
        Self::Unavailable { what: what.into(), why: why.into() }
    }

    pub fn timed_out(terminal: &str) -> Self {
        let what = format!("The request to {terminal}");
        Self::TimedOut { what, remedy: "Check that it is responding, then call again." }
    }

    /// The same failure, for a request that may have been carried out although its reply did not come.
    pub fn after_acting(self) -> Self {
        const REMEDY: &str = "What was asked may have happened all the same: look at the terminal before you ask again";
        match self {
            Self::TimedOut { what, .. } => Self::TimedOut { what, remedy: REMEDY },
            Self::Unavailable { what, why } if !why.ends_with(REMEDY) => {
                Self::Unavailable { what, why: format!("{why}. {REMEDY}") }
            }
            other => other,
        }
    }

    /// Whether the pane does not exist, or is out of scope, which must look the same.
    pub fn is_missing_pane(&self) -> bool {
        matches!(self, Self::NotFound(_) | Self::NoCurrentSession(_))
    }

    /// A word for the audit log, which must hold no terminal text.
    pub fn kind(&self) -> &'static str {
        match self {
            Self::Absent(_) | Self::NotRunning(_) => "not_running",
            Self::ApiDisabled => "not_enabled",
            Self::Denied => "denied",
            Self::Unavailable { .. } | Self::Declined { .. } | Self::Several(_) => "unavailable",
            Self::TimedOut { .. } => "timed_out",
            Self::NoCurrentSession(_) | Self::NotFound(_) => "not_found",
            Self::Ambiguous { .. } => "ambiguous",
            Self::InvalidCursor(_) | Self::Argument { .. } => "invalid_argument",
            Self::Refused(_) => "refused",
            Self::Internal(_) => "internal_error",
        }
    }
}
