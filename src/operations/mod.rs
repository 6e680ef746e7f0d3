//! The typed operations on which every front end is built: MCP's tools, and the commands for the person.
//!
//! Each takes a request and gives a report. All that it learns comes through the gate, so a report holds only redacted
//! text of panes that are in scope. The doc comments on their fields are the descriptions in the tools' schemas.

pub mod commands;
mod labels;
mod memory;
mod project;
mod read;
pub mod request;
pub mod schema;
mod tracking;
pub mod wait;

use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde_json::{Map, Value};
use tokio::sync::mpsc;
use tokio::time::{Instant, sleep};

pub use self::commands::transcript::how_to_get_marks;
pub use self::labels::NotificationRequest;
pub use self::labels::tab_colors::TabColors;
pub use self::project::{ProjectPane, ProjectRequest};
pub use self::read::listing::{ListRequest, Sessions};
pub use self::read::screen::ReadRequest;
pub use self::read::search::SEARCH_TIME_LIMIT;
pub use self::request::{PaneRequest, SessionId};
pub use self::tracking::activity::ACTIVITY_TIME_LIMIT;
pub use self::tracking::overview::{LiveOverview, Overview};
pub use self::tracking::summary::{Attention, PaneSummary};
use crate::error::Result;
use crate::gate::{Caller, Gate, Handle};
use crate::sync::locked;
use crate::text::cursor::Cursors;

/// Clients give up on a request after a minute.
pub const LONGEST_REQUEST: Duration = Duration::from_secs(55);
/// The longest wait for a caller that does not give up: the command line, or an MCP task.
pub const LONGEST_WAIT: Duration = Duration::from_secs(3600);
const PROGRESS_INTERVAL: Duration = Duration::from_secs(1);

/// The way to the operations. Clones share all that is remembered between calls.
#[derive(Clone)]
pub struct Observer {
    shared: Arc<Shared>,
    call: Arc<Call>,
}

struct Shared {
    gate: Arc<Gate>,
    cursors: Cursors,
    stillness: tracking::state::Stillness,
    baselines: memory::Memory<tracking::activity::Baseline>,
    bookmarks: memory::Memory<wait::Bookmarks>,
    monitors: tracking::monitor::Monitors,
}

/// What belongs to a single call.
#[derive(Default)]
struct Call {
    options: CallOptions,
    audit_facts: Mutex<Map<String, Value>>,
}

#[derive(Default)]
pub struct CallOptions {
    pub caller: Caller,
    /// Where reports go, if the client asked for them.
    pub progress: Option<mpsc::Sender<Progress>>,
    /// The caller waits for its answer however long that takes.
    pub is_patient: bool,
}

/// How far a call has come.
pub struct Progress {
    pub done: f64,
    pub total: Option<f64>,
    pub message: String,
}

impl Observer {
    pub fn new(gate: Gate) -> Self {
        let (cursors, stillness, baselines, bookmarks, monitors) = Default::default();
        Self {
            shared: Arc::new(Shared { gate: Arc::new(gate), cursors, stillness, baselines, bookmarks, monitors }),
            call: Arc::default(),
        }
    }

    /// An observer for one call, with its own progress and audit facts.
    pub fn for_call(&self, options: CallOptions) -> Self {
        Self { shared: self.shared.clone(), call: Arc::new(Call { options, audit_facts: Mutex::default() }) }
    }

    pub fn gate(&self) -> &Arc<Gate> {
        &self.shared.gate
    }

    pub fn cursors(&self) -> &Cursors {
        &self.shared.cursors
    }

    pub fn longest_wait(&self) -> Duration {
        if self.call.options.is_patient { LONGEST_WAIT } else { LONGEST_REQUEST }
    }

    /// The pane that a `session_id` means, which becomes the `pane` of the call's audit entry.
    pub async fn pane(&self, session_id: &SessionId) -> Result<Handle<'_>> {
        let pane = self.gate().resolve(session_id.0.as_deref()).await?;
        self.audit("pane", pane.id());
        Ok(pane)
    }

    /// Adds a fact to the call's audit entry.
    pub fn audit(&self, key: &str, fact: impl Into<Value>) {
        locked(&self.call.audit_facts).insert(key.into(), fact.into());
    }

    /// Records the panes that a call on many has read.
    fn audit_panes<'a>(&self, ids: impl IntoIterator<Item = &'a str>) {
        self.audit("panes", Value::from_iter(ids));
    }

    /// The call's audit facts, redacted.
    pub fn take_audit_facts(&self) -> Map<String, Value> {
        let mut facts = std::mem::take(&mut *locked(&self.call.audit_facts));
        facts.values_mut().for_each(|fact| _ = self.gate().redact_result(fact));
        facts
    }

    /// Sends a report, redacted. It is dropped if the client is not keeping up.
    pub fn report(&self, progress: Progress) {
        if let Some(sender) = &self.call.options.progress {
            let _ = sender.try_send(Progress { message: self.gate().redact_text(progress.message), ..progress });
        }
    }

    /// Does `work`, and reports the time once a second meanwhile, which keeps some clients from giving up.
    pub async fn reporting<T>(&self, message: &str, total: Option<Duration>, work: impl Future<Output = T>) -> T {
        let (started, total) = (Instant::now(), total.map(|total| total.as_secs_f64()));
        let reports = async {
            loop {
                self.report(Progress { done: started.elapsed().as_secs_f64(), total, message: message.into() });
                sleep(PROGRESS_INTERVAL).await;
            }
        };
        tokio::select! {
            biased;
            outcome = work => outcome,
            never = reports, if self.call.options.progress.is_some() => never,
        }
    }
}
