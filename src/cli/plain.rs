//! `check`, `last` and `wait`: three tools as text, with exit statuses, for people and scripts.

use std::io::{IsTerminal, stdout};
use std::path::PathBuf;
use std::process::ExitCode;

use ratatui::crossterm::style::{Color, Stylize};
use serde_json::{Value, json};

use super::words::{drawable, phrase};
use super::{dashboard, output};
use crate::operations::{CallOptions, LONGEST_WAIT, SessionId};
use crate::tools::{Failure, Toolbox};

/// The exit statuses besides 0 and 1. The first is also that of a mistake in the arguments.
const COULD_NOT_LOOK: u8 = 2;
const OUT_OF_TIME: u8 = 3;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Say whether anything in a project's panes is broken now
    ///
    /// Waits until watchers have answered the latest edit. Exits with 1 if something fails, with 3 if a round is still
    /// under way at the time-out, and with 2 if the panes could not be read.
    Check {
        /// Any path in the project [default: the current directory]
        directory: Option<PathBuf>,
        /// How long a round may take [default: 30]
        #[arg(long, value_name = "SECONDS", value_parser = seconds)]
        timeout: Option<f64>,
    },
    /// Print a pane's last command and its output
    Last {
        /// An id, name or selector [default: this pane, or for an agent the one beside it]
        pane: Option<String>,
        /// The last one that failed
        #[arg(long)]
        failed: bool,
    },
    /// Wait for a line, a command's end, a question or a prompt in a pane
    ///
    /// With neither --pattern nor --until, it waits for the command's end. Exits with 0 only if what was awaited
    /// happened and nothing failed, with 3 at the time-out, with 2 if the pane could not be read, and otherwise with 1.
    Wait {
        /// An id, name or selector
        pane: String,
        /// A regular expression for the line
        #[arg(long, allow_hyphen_values = true)]
        pattern: Option<String>,
        /// One for a line that means failure
        #[arg(long, value_name = "PATTERN", allow_hyphen_values = true)]
        fail_pattern: Option<String>,
        /// Repeatable
        #[arg(long, value_name = "CONDITION", value_delimiter = ',', value_parser = condition)]
        until: Vec<String>,
        /// At most an hour, which is the default
        #[arg(long, value_name = "SECONDS", value_parser = seconds)]
        timeout: Option<f64>,
    },
}

fn seconds(text: &str) -> Result<f64, &'static str> {
    let seconds = text.trim().trim_end_matches('s').parse().ok();
    seconds.filter(|it: &f64| it.is_finite() && *it >= 0.0).ok_or("give a number of seconds, such as 90")
}

fn condition(text: &str) -> Result<String, &'static str> {
    let name = text.trim().to_lowercase().replace('-', "_");
    ["command_end", "needs_input", "idle"]
        .contains(&&*name)
        .then_some(name)
        .ok_or("give command_end, needs_input or idle")
}

pub async fn run(toolbox: &Toolbox, command: Command) -> ExitCode {
    let outcome = match command {
        Command::Check { directory, timeout } => check(toolbox, directory, timeout).await,
        Command::Last { pane, failed } => last(toolbox, pane, failed).await,
        Command::Wait { pane, pattern, fail_pattern, mut until, timeout } => {
            until.extend((pattern.is_none() && until.is_empty()).then(|| "command_end".into()));
            let timeout = timeout.unwrap_or(LONGEST_WAIT.as_secs_f64());
            let arguments = json!({
                "session_id": pane, "pattern": pattern, "fail_pattern": fail_pattern, "until": until, "timeout_s": timeout,
            });
            wait(toolbox, arguments).await
        }
    };
    ExitCode::from(outcome.inspect_err(|message| output::error(phrase(message))).unwrap_or(COULD_NOT_LOOK))
}

async fn call(toolbox: &Toolbox, tool: &str, arguments: Value) -> Result<Value, String> {
    let mut arguments = arguments.as_object().cloned().unwrap_or_default();
    arguments.retain(|_, value| !value.is_null());
    let options = CallOptions { is_patient: true, ..CallOptions::default() };
    let result = toolbox.call(tool, arguments, options).await.map_err(for_a_person)?.value;
    items(&result["warnings"]).chain(result.get("note")).for_each(|remark| output::error(phrase(text(remark))));
    Ok(result)
}

/// The error for a missing pane ends with advice for an agent, which names a tool.
fn for_a_person(failure: Failure) -> String {
    match failure.message.rsplit_once(". ").filter(|_| failure.is_missing_pane) {
        Some((cause, _)) => format!("{}. Name a pane that `status` lists.", cause.replacen("session_id", "Pane", 1)),
        None => failure.message,
    }
}

async fn check(toolbox: &Toolbox, directory: Option<PathBuf>, timeout: Option<f64>) -> Result<u8, String> {
    let directory = std::path::absolute(directory.unwrap_or(".".into())).map_err(|error| error.to_string())?;
    let arguments = json!({"directory": directory.to_string_lossy(), "timeout_s": timeout, "max_bytes": 8000});
    let project = call(toolbox, "check_project", arguments).await?;
    let mut panes = Vec::from_iter(items(&project["sessions"]));
    panes.sort_by_key(|pane| pane["health"] == "unknown");
    for pane in panes {
        let ports = Vec::from_iter(items(&pane["ports"]).map(|port| format!("  :{port}"))).concat();
        let (name, command) = (phrase(text(&pane["name"])), phrase(text(&pane["command"])));
        output::line(
            format!("{} {name}  {command}{ports}", painted(&format!("{:7}", text(&pane["health"])))).trim_end(),
        );
        if pane["health"] != "ok" && pane.get("problems").is_none() {
            output::line(format!("        {}", phrase(text(&pane["evidence"]))));
        }
        print_problems(pane);
    }
    Ok(match text(&project["health"]) {
        "failing" => 1,
        "busy" => OUT_OF_TIME,
        _ => 0,
    })
}

fn print_problems(pane: &Value) {
    for problem in items(&pane["problems"]) {
        let (message, file) = (text(&problem["message"]), text(&problem["file"]));
        let line = problem["line"].as_u64().map(|line| format!(":{line}")).unwrap_or_default();
        let place = (!message.contains(file)).then(|| format!("at {file}{line}"));
        let holder = problem["held_by"].as_str().map(|holder| format!("the port is held by {holder}"));
        for (index, line) in message.lines().chain(place.as_deref()).chain(holder.as_deref()).enumerate() {
            output::line(format!("        {}{}", if index > 0 { "  " } else { "" }, drawable(line)));
        }
    }
    let unlisted = pane["problem_count"].as_u64().unwrap_or(0).saturating_sub(items(&pane["problems"]).count() as u64);
    if unlisted > 0 {
        output::line(format!("        and {unlisted} more"));
    }
}

async fn last(toolbox: &Toolbox, pane: Option<String>, failed: bool) -> Result<u8, String> {
    let is_own_job = async |pane: Option<String>| {
        let job = toolbox.observer.pane(&SessionId(pane)).await.ok()?.info_with_job().await.ok()?.foreground?;
        Some(i32::try_from(job.root) == Ok(rustix::process::getpgrp().as_raw_pid()) && job.agent.is_none())
    };
    // In its own pane, this command is the newest.
    let is_own = is_own_job(pane.clone()).await == Some(true);
    let pane = pane.unwrap_or(if is_own { "me" } else { "sibling" }.into());
    let arguments = json!({"session_id": pane, "failed": failed, "back": u8::from(is_own && !failed)});
    let command = call(toolbox, "get_command_output", arguments).await?;
    if let Some(typed) = command["command"].as_str() {
        output::line(format!("$ {}", phrase(typed)));
    }
    print_text(&command);
    let later = items(&command["later"]).count().saturating_sub(is_own.into());
    let since = if later > 0 { format!("; {later} more ran after it") } else { String::new() };
    output::line(format!("[{}{since}]", painted(&ending_of(&command))));
    Ok(0)
}

async fn wait(toolbox: &Toolbox, arguments: Value) -> Result<u8, String> {
    let waited = call(toolbox, "wait_for", arguments.clone()).await?;
    let outcome = text(&waited["outcome"]);
    let has_failed = waited["state"] == "failed"
        || waited["exit_status"].as_i64().is_some_and(|status| status != 0)
        || waited.get("failure").or(waited.get("signal")).is_some();
    let is_awaited = outcome == "matched" || items(&arguments["until"]).any(|condition| condition == outcome);
    let (status, summary) = match outcome {
        "timeout" => (OUT_OF_TIME, "timeout"),
        _ if has_failed || outcome == "failed" => (1, "failed"),
        _ => (u8::from(!is_awaited), outcome),
    };
    if status != 0 {
        print_text(&waited);
    }
    let line = waited["line"].as_str().filter(|_| outcome == "matched" && !has_failed || outcome == "failed");
    let why = line.or(waited["question"]["text"].as_str()).unwrap_or(text(&waited["evidence"]));
    output::line(format!("{}: {}", painted(summary), phrase(why)));
    Ok(status)
}

fn ending_of(command: &Value) -> String {
    match (text(&command["state"]), command["exit_status"].as_i64(), command["health"].as_str()) {
        (_, Some(0), _) => "ok, exit status 0".into(),
        (_, Some(status), _) => format!("exit status {status}"),
        ("running", _, Some(health)) if health != "unknown" => format!("{health}, still running"),
        _ if command.get("failure").is_some() => "failed, as its output says".into(),
        ("finished", ..) => "finished, exit status unknown".into(),
        (state, ..) => state.into(),
    }
}

fn print_text(result: &Value) {
    text(&result["text"]).lines().for_each(|line| output::line(drawable(&line.replace('\t', "        "))));
}

/// Colours a summary by its first word, on a terminal.
fn painted(summary: &str) -> String {
    let color = match summary.split([' ', ',']).next().unwrap_or_default() {
        "ok" | "matched" | "command_end" | "idle" => Color::Green,
        "failing" | "failed" | "exit" | "closed" => Color::Red,
        "busy" | "timeout" | "needs_input" => Color::Yellow,
        _ => return summary.into(),
    };
    if stdout().is_terminal() && dashboard::has_color() { summary.with(color).to_string() } else { summary.into() }
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}
