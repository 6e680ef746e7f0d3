//! `status` and `watch`: every pane at a glance, for the person. It draws what `observe` has decided.
//!
//! `status` prints a `table` once. `watch` holds a `screen`, on which `frame` draws the table and a `preview`, and
//! keeps the selection and filter in a `view`. `signals` notifies and colours tabs. All pane text goes through `words`.

mod controls;
mod frame;
mod preview;
mod screen;
mod signals;
mod status;
mod table;
mod theme;
mod view;

use std::collections::HashSet;
use std::panic::AssertUnwindSafe;
use std::process::ExitCode;
use std::time::Duration;

use futures_util::stream::FuturesUnordered;
use futures_util::{FutureExt, StreamExt};
use ratatui::crossterm::event::Event;
use tokio::sync::{mpsc, watch};
use tokio::time::{MissedTickBehavior, interval};

pub use self::controls::Controls;
#[cfg(feature = "workbench")]
pub use self::controls::{Control, Order};
use self::screen::Screen;
pub use self::status::{StatusOptions, status};
pub use self::theme::has_color;
use self::view::{Request, View};
use crate::cli::runtime;
use crate::operations::{LiveOverview, Overview, PaneSummary, TabColors};
use crate::tools::Toolbox;

#[derive(Clone, Copy, Default, clap::Args)]
pub struct WatchOptions {
    /// Post a notification when a pane starts to need you, finishes or fails
    #[arg(long)]
    pub notify: bool,

    /// Colour tabs by state, and put their colours back on exit
    #[arg(long)]
    pub label: bool,
}

impl WatchOptions {
    pub fn writes(self) -> bool {
        self.notify || self.label
    }
}

/// The live view, until the person quits or a signal comes. It must run under `runtime::run_to_its_end`.
pub async fn run(
    toolbox: &Toolbox,
    options: WatchOptions,
    controls: Option<&dyn Controls>,
) -> Result<ExitCode, String> {
    let mut colors = TabColors::new(&toolbox.observer);
    let (overviews, overview) = watch::channel(None);
    let ((seen, seen_ids), (news, new_summaries)) = (mpsc::unbounded_channel(), mpsc::unbounded_channel());
    let (troubles, trouble) = mpsc::unbounded_channel();
    // These run side by side, so that a terminal that is slow to answer never holds up a key.
    let session = async {
        tokio::select! {
            biased;
            status = runtime::signalled() => Ok(status),
            outcome = show(overview.clone(), trouble, seen, controls) => outcome.map(|()| ExitCode::SUCCESS),
            Err(error) = follow(toolbox, overviews, seen_ids, options.notify.then_some(news)) => Err(error.to_string()),
            never = signals::notify(toolbox, new_summaries, &troubles), if options.notify => match never {},
            never = signals::color(toolbox, &mut colors, overview.clone(), &troubles), if options.label => match never {},
        }
    };
    let outcome = AssertUnwindSafe(session).catch_unwind().await;
    let restored = signals::restore(toolbox, &mut colors).await;
    let status = outcome.unwrap_or(Err("Internal error: Panic".into()))?;
    restored.map(|()| status)
}

/// Publishes the overview after each change. Ends only if the audit log cannot record a pane before it is shown.
async fn follow(
    toolbox: &Toolbox,
    overviews: watch::Sender<Option<Overview>>,
    mut seen_ids: mpsc::UnboundedReceiver<Vec<String>>,
    news: Option<mpsc::UnboundedSender<Vec<PaneSummary>>>,
) -> crate::error::Result<()> {
    let (mut live, mut recorded) = (LiveOverview::new(&toolbox.observer).await?, HashSet::new());
    loop {
        let (overview, new_summaries) = live.latest();
        let ids = overview.summaries.iter().map(|summary| &summary.id);
        let unrecorded = Vec::from_iter(ids.clone().filter(|id| !recorded.contains(*id)).cloned());
        if !unrecorded.is_empty() {
            toolbox.record("watch", ("panes", unrecorded.into()), "ok")?;
        }
        recorded = ids.cloned().collect();
        overviews.send_replace(Some(overview));
        if let Some(news) = news.as_ref().filter(|_| !new_summaries.is_empty()) {
            let _ = news.send(new_summaries);
        }
        tokio::select! {
            changed = live.changed() => changed?,
            Some(ids) = seen_ids.recv() => ids.iter().for_each(|id| live.mark_seen(id)),
        }
    }
}

/// Draws and takes keys, until the person quits.
async fn show(
    mut overviews: watch::Receiver<Option<Overview>>,
    mut troubles: mpsc::UnboundedReceiver<String>,
    seen: mpsc::UnboundedSender<Vec<String>>,
    controls: Option<&dyn Controls>,
) -> Result<(), String> {
    let mut screen = Screen::open()?;
    let mut view = View::new(controls.map(Controls::offered).unwrap_or_default());
    let (mut clock, mut orders) = (interval(Duration::from_secs(1)), FuturesUnordered::new());
    clock.set_missed_tick_behavior(MissedTickBehavior::Skip);
    loop {
        if let Some((controls, summary)) = controls.zip(view.selected()) {
            view.remark = controls.remark(&summary.id).await;
        }
        screen.draw(|buffer| frame::draw(&mut view, buffer)).map_err(|error| format!("cannot draw: {error}"))?;
        let event = tokio::select! {
            biased;
            event = screen.event() => event,
            Ok(()) = overviews.changed() => {
                view.show(overviews.borrow_and_update().clone());
                continue;
            }
            Some(outcome) = orders.next() => {
                view.tell(outcome);
                continue;
            }
            Some(trouble) = troubles.recv() => {
                view.tell(Err(trouble));
                continue;
            }
            _ = clock.tick() => continue,
        };
        let request = match event {
            Some(Event::Key(key)) => view.press(key),
            Some(Event::Paste(text)) => view.paste(&text),
            Some(Event::Resize(..)) => Some(Request::Redraw),
            Some(_) => None,
            None => Some(Request::Quit),
        };
        match request {
            Some(Request::Quit) => return Ok(()),
            Some(Request::Redraw) => screen.forget(),
            Some(Request::MarkSeen(ids)) => drop(seen.send(ids)),
            Some(Request::Order(order)) => orders.extend(controls.map(|controls| controls.carry_out(order))),
            None => {}
        }
    }
}
