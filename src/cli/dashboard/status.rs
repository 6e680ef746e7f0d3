//! `status`: one look at every pane, as a table, as JSON, or in a line.

use std::io::{IsTerminal, stdout};
use std::process::ExitCode;

use ratatui::backend::IntoCrossterm;
use ratatui::crossterm::style::ContentStyle;
use ratatui::crossterm::terminal;
use ratatui::text::Line;
use serde_json::{Value, json};

use super::table::{Table, tally};
use super::theme;
use crate::cli::output;
use crate::cli::words::phrase;
use crate::error::Error;
use crate::operations::{Overview, PaneSummary};
use crate::tools::Toolbox;

#[derive(Clone, Copy, clap::Args)]
pub struct StatusOptions {
    /// Print one JSON object
    #[arg(long)]
    json: bool,

    /// Print one line of counts, for a status bar
    #[arg(long, conflicts_with = "json")]
    line: bool,
}

pub async fn status(toolbox: &Toolbox, options: StatusOptions) -> Result<ExitCode, String> {
    // In a pane, all that there is to see of it is this command. A status bar's job is in none, whatever it inherited.
    let is_in_a_terminal = std::fs::File::open("/dev/tty").is_ok();
    let outcome = toolbox.observer.overview(!is_in_a_terminal).await;
    let panes =
        Value::from_iter(outcome.iter().flat_map(|overview| &overview.summaries).map(|summary| summary.id.as_str()));
    let recorded = toolbox.record("status", ("panes", panes), outcome.as_ref().map_or_else(Error::kind, |_| "ok"));
    let overview = recorded.and(outcome).map_err(|error| toolbox.failure(error).message)?;
    let text = match options {
        StatusOptions { json: true, .. } => as_json(&overview).to_string(),
        StatusOptions { line: true, .. } => as_line(&overview),
        _ => as_table(&overview),
    };
    output::line(text);
    for warning in overview.warnings.iter().filter(|_| !options.json) {
        output::error(phrase(warning));
    }
    Ok(ExitCode::SUCCESS)
}

fn as_json(overview: &Overview) -> Value {
    let entry = |summary: &PaneSummary| {
        json!({
            "session_id": summary.id,
            "name": summary.name,
            "state": summary.verdict.state,
            "agent": summary.verdict.agent,
            "command": summary.command,
            "health": summary.health,
            "ports": summary.ports,
            "working_directory": summary.directory,
            "position": summary.position,
            "since_s": summary.since.map(|since| since.elapsed().as_secs()),
            "since_is_exact": summary.since.is_some_and(|since| since.is_exact),
            "question": summary.verdict.question,
            "detail": summary.detail,
            "evidence": summary.verdict.evidence,
        })
    };
    json!({"sessions": Value::from_iter(overview.summaries.iter().map(entry)), "warnings": overview.warnings})
}

/// It holds no text of any pane's, which a status bar could take for markup.
fn as_line(overview: &Overview) -> String {
    let mut parts = Vec::from_iter(tally(overview.summaries.iter()).into_iter().map(|(_, text)| text));
    if !overview.warnings.is_empty() {
        parts.push(format!("{} unreachable", overview.warnings.len()));
    }
    if parts.is_empty() { "no panes".into() } else { parts.join(" · ") }
}

fn as_table(overview: &Overview) -> String {
    if overview.summaries.is_empty() {
        return "No other panes.".into();
    }
    let is_shown = stdout().is_terminal() && crate::system::env("TERM").is_none_or(|name| name != "dumb");
    let columns = is_shown.then(terminal::size).and_then(Result::ok).map(|(columns, _)| usize::from(columns));
    let table = Table::new(overview.summaries.iter(), columns.filter(|columns| *columns > 0));
    let rows =
        [table.heading()].into_iter().chain(overview.summaries.iter().flat_map(|summary| table.rows(summary, false)));
    Vec::from_iter(rows.map(|row| render(row, is_shown && theme::has_color()))).join("\n")
}

fn render(mut line: Line<'_>, is_styled: bool) -> String {
    while line.spans.pop_if(|last| last.content.trim().is_empty()).is_some() {}
    if let Some(last) = line.spans.last_mut() {
        last.content = last.content.trim_end().to_owned().into();
    }
    let style_of = |style: ratatui::style::Style| if is_styled { style.into_crossterm() } else { ContentStyle::new() };
    line.spans.iter().map(|span| style_of(span.style).apply(&span.content).to_string()).collect()
}
