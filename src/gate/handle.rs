//! One pane for the length of one call. Nothing comes out of it until the pane is found to be in scope.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Mutex, OnceLock};
use std::time::Duration;

use super::Gate;
use super::inventory::PaneInventory;
use super::inventory::naming::name_of;
use super::inventory::tmux_clients::first_row_after_client;
use super::redaction::cut_to_size;
use crate::error::{Error, Result};
use crate::model::{Depth, Label, Marks, Pane, PaneKey, Role, ServerId, TmuxSign, Visibility};
use crate::sync::locked;
use crate::terminal::{Backend, Traits};
use crate::text::cursor::Source;
use crate::text::{Capture, MAX_ROWS, Purpose, Reading, Snapshot, Span};

/// Rows read beyond those asked for, to find where the outermost lines begin and end.
pub(super) const FIRST_MARGIN: u64 = 4;

pub struct Handle<'a> {
    pub(super) gate: &'a Gate,
    pub(super) backend: usize,
    id: String,
    /// The error for a pane that does not exist or is out of scope.
    missing: Error,
    /// The last check of the pane against all others, which found it in scope. Its own flag is checked with every read.
    admission: Mutex<Option<Admission>>,
    withheld: AtomicBool,
    /// The terminal server on which the pane was first seen. On any other, its id means another pane.
    server: OnceLock<ServerId>,
}

#[derive(Clone, Default)]
struct Admission {
    /// What the pane's job said at that check about a tmux client.
    tmux: TmuxSign,
    /// Why the pane gives no text.
    refusal: Option<Error>,
}

impl Admission {
    fn of(gate: &Gate, inventory: &PaneInventory, index: usize) -> Self {
        // Only the process table settles whether a client runs.
        let tmux = Some(inventory.entries[index].pane.visibility.tmux).filter(|_| inventory.depth >= Some(Depth::Jobs));
        Self { tmux: tmux.unwrap_or_default(), refusal: gate.refusal_of_text(inventory, index) }
    }
}

impl<'a> Handle<'a> {
    pub(super) fn new(gate: &'a Gate, backend: usize, id: String, missing: Error) -> Self {
        Self {
            gate,
            backend,
            id,
            missing,
            admission: Mutex::default(),
            withheld: false.into(),
            server: OnceLock::new(),
        }
    }

    /// The handle for an entry that is in scope.
    pub(super) fn listed_in(self, inventory: &PaneInventory, index: usize) -> Self {
        let admission = Some(Admission::of(self.gate, inventory, index)).into();
        Self { admission, server: inventory.entries[index].pane.visibility.server.into(), ..self }
    }

    pub fn id(&self) -> &str {
        &self.id
    }

    /// The pane's identity. Its server is known once the handle has come from a listing, or has read anything.
    pub fn key(&self) -> PaneKey {
        PaneKey { id: self.id.clone(), server: self.server.get().copied().unwrap_or_default() }
    }

    pub fn traits(&self) -> Traits {
        self.terminal().traits()
    }

    pub fn terminal_name(&self) -> String {
        self.terminal().name()
    }

    pub(super) fn terminal(&self) -> &'a dyn Backend {
        &*self.gate.backends[self.backend]
    }

    pub(super) fn or_missing<T>(&self, outcome: Result<T>) -> Result<T> {
        outcome.map_err(|error| match error {
            Error::NotFound(_) => {
                self.gate.default_pane.forget(&self.id);
                self.missing.clone()
            }
            other => other,
        })
    }

    /// Fails unless the pane is in scope. It lists all panes only where the pane's own facts cannot tell.
    pub(super) async fn admit(&self, visibility: Visibility) -> Result<()> {
        if *self.server.get_or_init(|| visibility.server) != visibility.server {
            return Err(self.missing.clone());
        }
        let last = locked(&self.admission).clone();
        let tmux_may_have_changed = match (visibility.tmux, last.clone().unwrap_or_default()) {
            (TmuxSign::Named, _) | (_, Admission { refusal: Some(_), .. }) => true,
            (now, then) => now == TmuxSign::Possible && then.tmux != now,
        };
        let admission = if visibility.hidden || self.gate.scope.has_hidden(&self.key()) {
            None
        } else if tmux_may_have_changed {
            self.admit_by_inventory(Depth::Jobs).await?
        } else if last.is_none() && (visibility.mirrored || self.gate.scope.has_selectors()) {
            self.admit_by_inventory(Depth::Names).await?
        } else {
            Some(Admission { tmux: visibility.tmux, refusal: None })
        };
        let in_scope = admission.is_some();
        *locked(&self.admission) = admission;
        self.withheld.store(!in_scope, Relaxed);
        if in_scope {
            return Ok(());
        }
        self.terminal().forget_text(&self.id);
        Err(self.missing.clone())
    }

    async fn admit_by_inventory(&self, depth: Depth) -> Result<Option<Admission>> {
        // Boxed, or every read would have to make room for what few of them need.
        let inventory = Box::pin(self.gate.inventory(depth)).await?;
        if let Some((_, failure)) = inventory.failures.iter().find(|(backend, _)| *backend == self.backend) {
            return Err(failure.clone());
        }
        let index = inventory.position(&self.id).filter(|&index| inventory.entries[index].in_scope);
        Ok(index.map(|index| Admission::of(self.gate, &inventory, index)))
    }

    pub(super) async fn ensure_admitted(&self) -> Result<()> {
        if locked(&self.admission).is_some() { Ok(()) } else { self.info().await.map(drop) }
    }

    /// Fails if the pane was found to run a tmux client.
    pub(super) fn ensure_own_text(&self) -> Result<()> {
        locked(&self.admission).as_ref().and_then(|admission| admission.refusal.clone()).map_or(Ok(()), Err)
    }

    /// As `info_with_job`, with the scope checked afresh, as a call that has waited must before it answers.
    pub async fn recheck(&self) -> Result<Pane> {
        *locked(&self.admission) = None;
        self.info_with_job().await
    }

    /// Whether `--only` or `--hide` has come to rule the pane out.
    pub async fn has_left_scope(&self) -> bool {
        self.gate.scope.has_selectors() && self.recheck().await.is_err() && self.is_withheld()
    }

    /// Whether the pane has gone out of scope, so that even text read earlier in this call must not be returned.
    pub fn is_withheld(&self) -> bool {
        self.withheld.load(Relaxed)
    }

    pub async fn info(&self) -> Result<Pane> {
        Ok(self.presentable(self.admitted_pane().await?))
    }

    /// As `info`, with `Pane::foreground` where the process table is in reach.
    pub async fn info_with_job(&self) -> Result<Pane> {
        let mut pane = self.admitted_pane().await?;
        if matches!(pane.role, Role::Mirror { .. }) {
            // Only its twin has processes.
            let inventory = self.gate.inventory(Depth::Jobs).await?;
            inventory.position(&self.id).inspect(|&index| inventory.entries[index].processes.describe(&mut pane));
        } else if self.terminal().is_local() {
            self.gate.processes_in(&pane).await.describe(&mut pane);
        }
        Ok(self.presentable(pane))
    }

    async fn admitted_pane(&self) -> Result<Pane> {
        let pane = self.or_missing(self.terminal().pane(&self.id).await)?;
        self.admit(pane.visibility).await.map(|()| Pane { name: name_of(&pane), ..pane })
    }

    fn presentable(&self, mut pane: Pane) -> Pane {
        self.gate.redaction.clean_pane(&mut pane);
        cut_to_size(pane)
    }

    /// How long the pane's output may take to show in a snapshot.
    pub async fn output_delay(&self) -> Result<Duration> {
        self.ensure_admitted().await?;
        self.or_missing(self.terminal().output_delay(&self.id).await)
    }

    /// How `me` was determined, if this pane is it.
    pub async fn me_determined_by(&self) -> Option<&'static str> {
        // Checking another pane could mean waiting for another host, which may be down.
        if self.gate.default_pane.remembered().is_some_and(|id| id != self.id) {
            return None;
        }
        self.gate.find_me(None).await.ok().filter(|me| me.id == self.id).map(|me| me.determined_by)
    }

    /// Whole, redacted lines that cover `span`.
    pub async fn snapshot(&self, span: Span, purpose: Purpose) -> Result<Snapshot> {
        let mut margin = FIRST_MARGIN;
        loop {
            let wider = match span {
                Span::Tail(above) => Span::Tail(above + margin),
                Span::Rows { from, count } => {
                    Span::Rows { from: from.saturating_sub(margin), count: count + 2 * margin }
                }
            };
            let capture = self.capture(Reading { span: wider, purpose }).await?;
            // A line too long for the widest margin is taken in pieces.
            let (redaction, is_widest) = (self.gate.redaction, margin >= MAX_ROWS);
            let snapshot = if is_widest { redaction.all_lines(capture) } else { redaction.whole_lines(capture) };
            if is_widest || covers(&snapshot, span) {
                return Ok(snapshot);
            }
            margin = (margin * 8).min(MAX_ROWS);
        }
    }

    /// The rows that may be shown, not yet redacted.
    async fn capture(&self, reading: Reading) -> Result<Capture> {
        let mut capture = self.raw_capture(reading).await?;
        // The sign that a tmux client has drawn some of the rows comes below them.
        if let Span::Rows { from, .. } = reading.span
            && self.traits().keeps_alternate_rows
            && capture.first_row + (capture.rows.len() as u64) < capture.frame.end
            && self.gate.hides_tmux_panes().await
        {
            capture = self.raw_capture(Reading { span: Span::Rows { from, count: MAX_ROWS }, ..reading }).await?;
        }
        self.admit_rows(capture).await
    }

    async fn raw_capture(&self, reading: Reading) -> Result<Capture> {
        match self.terminal().capture(&self.id, reading).await {
            // Why a hidden pane cannot be read would show that it exists.
            Err(error @ (Error::Unavailable { .. } | Error::Declined { .. })) => {
                self.ensure_admitted().await.and(Err(error))
            }
            outcome => self.or_missing(outcome),
        }
    }

    /// The rows of a pane that is in scope, less those that may have come from a hidden tmux pane.
    pub(super) async fn admit_rows(&self, mut capture: Capture) -> Result<Capture> {
        self.admit(capture.visibility).await?;
        self.ensure_own_text()?;
        if self.traits().keeps_alternate_rows
            && let Some(first_row) = first_row_after_client(&capture).filter(|row| *row >= capture.first_row)
            && self.gate.hides_tmux_panes().await
        {
            capture.rows.drain(..(first_row - capture.first_row) as usize);
            (capture.first_row, capture.reaches_top) = (first_row, true);
        }
        Ok(capture)
    }

    /// The selected text, and a note if it may be wrong.
    pub async fn selection(&self) -> Result<(String, Option<&'static str>)> {
        self.ensure_admitted().await?;
        let selection = self.or_missing(self.terminal().selection(&self.id).await)?;
        let Some((first, last)) = selection.ranges.first().zip(selection.ranges.last()) else {
            return Ok((String::new(), None));
        };
        let count = last.end.row.saturating_sub(first.start.row) + 1;
        if count > MAX_ROWS {
            return Err(Error::Refused(format!("The selection exceeds limit of {MAX_ROWS} rows. Select less.")));
        }
        let snapshot = self.snapshot(Span::Rows { from: first.start.row, count }, Purpose::Selection).await?;
        let mut text = String::new();
        for range in &selection.ranges {
            text.push_str(snapshot.slice(snapshot.offset_at(range.start)..snapshot.offset_at(range.end)));
            if !range.connected && (range.start.row == range.end.row || !text.ends_with('\n')) {
                text.push('\n');
            }
        }
        let lines: Vec<&str> = text.trim_end().lines().map(str::trim_end).collect();
        Ok((lines.join("\n"), selection.note))
    }

    pub async fn marks(&self, count: usize) -> Result<Option<Marks>> {
        self.ensure_admitted().await?;
        self.ensure_own_text()?;
        let mut marks = self.or_missing(self.terminal().marks(&self.id, count).await)?;
        marks.iter_mut().for_each(|marks| self.gate.redaction.clean_marks(marks));
        Ok(marks)
    }

    pub async fn label(&self, label: Label<'_>) -> Result<Option<String>> {
        if matches!(label, Label::Variable(name, _) if name.as_str().eq_ignore_ascii_case("mcp_hidden")) {
            return Err(Error::argument("name", "user.mcp_hidden is the person's to set, and no tool may change it."));
        }
        self.ensure_admitted().await?;
        self.or_missing(self.terminal().label(&self.id, label).await)
    }

    pub async fn labelled_color(&self) -> Result<Option<[u8; 3]>> {
        self.ensure_admitted().await?;
        self.or_missing(self.terminal().labelled_color(&self.id).await)
    }
}

impl Source for Handle<'_> {
    fn read(&self, span: Span) -> impl Future<Output = Result<Snapshot>> + Send {
        self.snapshot(span, Purpose::Tracking)
    }
}

pub(super) fn covers(snapshot: &Snapshot, span: Span) -> bool {
    let (first, last) = (snapshot.row_of(0), snapshot.row_of(snapshot.len()));
    let (from, to) = match span {
        Span::Tail(above) => (snapshot.frame.screen_top.saturating_sub(above), snapshot.frame.end),
        Span::Rows { from, count } if snapshot.reaches_top => (from, from.max(first) + count),
        Span::Rows { from, count } => (from, from + count),
    };
    let from = from.min(snapshot.frame.screen_top);
    snapshot.len() > 0 && (snapshot.reaches_top || first <= from) && last >= to.min(snapshot.frame.end)
}
