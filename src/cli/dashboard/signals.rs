//! Telling a person who is not looking at the view: notifications, and the colours of tabs.

use std::convert::Infallible;
use std::time::Duration;

use serde_json::Value;
use tokio::sync::{mpsc, watch};
use tokio::time::timeout;

use super::table::{detail_of, tally};
use super::theme;
use crate::cli::words::{cut, phrase};
use crate::error::{Error, Result};
use crate::operations::{NotificationRequest, Overview, PaneSummary, TabColors};
use crate::tools::Toolbox;

/// More news than this at once is told in one notification.
const MOST_AT_ONCE: usize = 3;
const BODY_WIDTH: usize = 200;
/// How long a terminal may take to give one tab its colour back, before the rest are given up.
const RESTORE_DEADLINE: Duration = Duration::from_secs(10);

type Troubles = mpsc::UnboundedSender<String>;

pub async fn notify(
    toolbox: &Toolbox,
    mut news: mpsc::UnboundedReceiver<Vec<PaneSummary>>,
    troubles: &Troubles,
) -> Infallible {
    let mut batches = Vec::new();
    while news.recv_many(&mut batches, usize::MAX).await > 0 {
        let summaries = Vec::from_iter(batches.drain(..).flatten());
        for summaries in summaries.chunks(if summaries.len() > MOST_AT_ONCE { summaries.len() } else { 1 }) {
            let outcome = toolbox.observer.clone().post_notification(notification(summaries)).await;
            let panes = Value::from_iter(summaries.iter().map(|summary| summary.id.as_str()));
            let trouble = match record(toolbox, "post_notification", ("panes", panes), outcome) {
                Ok(notified) if notified.posted => continue,
                Ok(notified) => format!("A notification was due. {}", notified.note),
                Err(error) => error.to_string(),
            };
            let _ = troubles.send(trouble);
        }
    }
    std::future::pending().await
}

fn notification(summaries: &[PaneSummary]) -> NotificationRequest {
    let (title, body) = match summaries {
        [summary] => {
            let title = format!("{} {}", cut(&phrase(&summary.name), 60), theme::look(summary.attention).word);
            let (place, (detail, _)) = (format!("{} in {}", summary.occupant(), summary.position), detail_of(summary));
            (title, if detail.is_empty() { place } else { format!("{place}: {detail}") })
        }
        _ => {
            let counts = Vec::from_iter(tally(summaries.iter()).into_iter().map(|(_, text)| text));
            (counts.join(", "), Vec::from_iter(summaries.iter().map(|summary| summary.name.as_str())).join(", "))
        }
    };
    NotificationRequest { title, body: cut(&phrase(&body), BODY_WIDTH) }
}

/// Keeps the tabs' colours in step with the overview. What fails is tried again with the next one.
pub async fn color(
    toolbox: &Toolbox,
    colors: &mut TabColors<'_>,
    mut overviews: watch::Receiver<Option<Overview>>,
    troubles: &Troubles,
) -> Infallible {
    while overviews.changed().await.is_ok() {
        let changes = overviews.borrow_and_update().as_ref().map(|overview| colors.changes(overview));
        for change in changes.into_iter().flatten() {
            let (id, outcome) = (change.pane.clone(), colors.apply(change).await);
            if let Err(error) = record(toolbox, "set_tab_color", ("pane", id.into()), outcome) {
                let _ = troubles.send(toolbox.failure(error).message);
            }
        }
    }
    std::future::pending().await
}

/// Gives every tab the colour that it had.
pub async fn restore(toolbox: &Toolbox, colors: &mut TabColors<'_>) -> std::result::Result<(), String> {
    let mut failure = None;
    for change in colors.changes(&Overview::default()) {
        let id = change.pane.clone();
        let outcome = timeout(RESTORE_DEADLINE, colors.apply(change)).await;
        let outcome = outcome.unwrap_or(Err(Error::timed_out("the terminal")));
        match record(toolbox, "set_tab_color", ("pane", id.into()), outcome) {
            Ok(()) => {}
            Err(error) if matches!(failure, Some(Error::TimedOut { .. })) && error.kind() == "timed_out" => break,
            Err(error) => failure = Some(error),
        }
    }
    failure.map_or(Ok(()), |error| {
        let why = toolbox.failure(error).message;
        Err(format!("Some tabs may have kept their colours, which clear_annotations takes off. {why}"))
    })
}

/// Passes an outcome on, once it is in the audit log. What was done cannot be taken back if that fails.
fn record<T>(toolbox: &Toolbox, tool: &'static str, fact: (&str, Value), outcome: Result<T>) -> Result<T> {
    let _ = toolbox.record(tool, fact, outcome.as_ref().map_or_else(Error::kind, |_| "ok"));
    outcome
}
