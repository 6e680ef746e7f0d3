//! `setup`: registers this program with the person's MCP clients, and adds the shell hook.
//!
//! - `install` and `undo` are the two commands, and `dialogue` shows their plans and asks.
//! - `clients`, `startup` and `program` decide what should change, as a list of `task`s.
//! - `edit` changes a file's contents through `settings` or `block`, and can take that back.
//! - `files` writes, and `journal` remembers.

mod block;
mod clients;
mod dialogue;
mod edit;
mod entry;
mod files;
mod install;
mod journal;
mod places;
mod program;
mod settings;
mod startup;
mod task;
mod undo;

use std::process::ExitCode;

use self::dialogue::Dialogue;
use self::places::Places;
pub use self::startup::AMPLE_HISTORY;
use self::task::Part;

const PROGRAM: &str = "mcp-server-iterm2";

#[derive(clap::Args)]
pub struct Options {
    /// Agree to the whole plan, its optional parts included
    #[arg(long, short)]
    yes: bool,

    /// Show the plan and change nothing
    #[arg(long)]
    dry_run: bool,

    /// Take back what setup has changed
    #[arg(long)]
    undo: bool,

    /// Leave this out of the plan; repeatable
    #[arg(long, value_name = "PART", value_delimiter = ',', conflicts_with = "undo")]
    skip: Vec<Part>,
}

/// Runs the command. Clients are told to start the server with `server_flags`.
pub fn run(options: &Options, server_flags: &[String]) -> ExitCode {
    let outcome = Places::locate().and_then(|places| {
        let mut dialogue = Dialogue::new(&places, options);
        if options.undo { undo::run(&mut dialogue) } else { install::run(&mut dialogue, &options.skip, server_flags) }?;
        Ok(dialogue.status())
    });
    outcome.unwrap_or_else(|message| {
        eprintln!("{message}");
        ExitCode::FAILURE
    })
}

/// A sentence for each installed client's entries: `Ok` for one that starts this server, else what is wrong.
pub fn registrations() -> Vec<Result<String, String>> {
    let Ok(places) = Places::locate() else { return Vec::new() };
    let own_path = std::env::current_exe().unwrap_or_default();
    let mut findings = Vec::new();
    for client in clients::installed(&places) {
        let (name, file) = (client.name, places.show(&client.file));
        match client.entries(&own_path.to_string_lossy()) {
            Err(problem) => findings.push(Err(format!("{name}: cannot tell from {file}, as {problem}"))),
            Ok(entries) if entries.is_empty() => {
                findings.push(Err(format!("{name}: not registered in {file}. Run `{PROGRAM} setup`.")));
            }
            Ok(entries) => findings.extend(entries.iter().map(|(key, entry)| {
                let (key, line) = (clients::describe(key), shell_words::join(&entry.words));
                let fault = match entry.executable() {
                    None => "a program that is missing",
                    Some(_) if entry.is_python_server() => "the Python server",
                    Some(_) => return Ok(format!("{name}: registered as {key}, running {line}")),
                };
                Err(format!("{name}: {key} runs {fault}, {line}. Run `{PROGRAM} setup`."))
            })),
        }
    }
    if findings.is_empty() {
        findings.push(Err("clients: Claude Code, Claude Desktop, Codex and Gemini CLI were not found".into()));
    }
    findings
}
