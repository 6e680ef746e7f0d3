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
use crate::operations::{Board, Card};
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
    let outcome = toolbox.observer.board(!is_in_a_terminal).await;
    let panes = Value::from_iter(outcome.iter().flat_map(|board| &board.cards).map(|card| card.id.as_str()));
    let recorded = toolbox.record("status", ("panes", panes), outcome.as_ref().map_or_else(Error::kind, |_| "ok"));
    let board = recorded.and(outcome).map_err(|error| toolbox.failure(error).message)?;
    let text = match options {
        StatusOptions { json: true, .. } => as_json(&board).to_string(),
        StatusOptions { line: true, .. } => as_line(&board),
        _ => as_table(&board),
    };
    output::line(text);
    for warning in board.warnings.iter().filter(|_| !options.json) {
        output::error(phrase(warning));
    }
    Ok(ExitCode::SUCCESS)
}

fn as_json(board: &Board) -> Value {
    let entry = |card: &Card| {
        json!({
            "session_id": card.id,
            "name": card.name,
            "state": card.verdict.state,
            "agent": card.verdict.agent,
            "command": card.command,
            "health": card.health,
            "ports": card.ports,
            "working_directory": card.directory,
            "position": card.position,
            "since_s": card.since.map(|since| since.elapsed().as_secs()),
            "since_is_exact": card.since.is_some_and(|since| since.is_exact),
            "question": card.verdict.question,
            "detail": card.detail,
            "evidence": card.verdict.evidence,
        })
    };
    json!({"sessions": Value::from_iter(board.cards.iter().map(entry)), "warnings": board.warnings})
}

/// It holds no text of any pane's, which a status bar could take for markup.
fn as_line(board: &Board) -> String {
    let mut parts = Vec::from_iter(tally(board.cards.iter()).into_iter().map(|(_, text)| text));
    if !board.warnings.is_empty() {
        parts.push(format!("{} unreachable", board.warnings.len()));
    }
    if parts.is_empty() { "no panes".into() } else { parts.join(" · ") }
}

fn as_table(board: &Board) -> String {
    if board.cards.is_empty() {
        return "No other panes.".into();
    }
    let is_shown = stdout().is_terminal() && crate::system::env("TERM").is_none_or(|name| name != "dumb");
    let columns = is_shown.then(terminal::size).and_then(Result::ok).map(|(columns, _)| usize::from(columns));
    let table = Table::new(board.cards.iter(), columns.filter(|columns| *columns > 0));
    let rows = [table.heading()].into_iter().chain(board.cards.iter().flat_map(|card| table.rows(card, false)));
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
