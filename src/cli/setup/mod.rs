//! `setup`: stores the privacy settings, registers this program with the person's MCP clients, and adds the shell hook.
//!
//! - `install` and `undo` are the two commands, and `dialogue` shows their plans and asks.
//! - `clients` is the table of clients. `entry` and `flags` read our entries in them, and `checks` judges those.
//! - `registration`, `readers`, `feedback`, `startup` and `program` decide what should change, as a list of `task`s.
//! - `restrictions` changes the privacy settings, and `migration` carries over those of 0.1.0.
//! - `edit` changes a file's contents through `settings` or `block`, and can take that back with a `patch`.
//! - `files` writes, and `journal` remembers.

mod block;
mod checks;
mod clients;
mod dialogue;
mod edit;
mod entry;
mod feedback;
mod files;
mod flags;
mod install;
mod journal;
mod migration;
mod patch;
mod places;
mod program;
mod readers;
mod registration;
mod restrictions;
mod settings;
mod startup;
mod task;
mod undo;

use std::convert::Infallible;
use std::process::ExitCode;

use self::dialogue::Dialogue;
use self::install::OFFERS;
use self::places::Places;
pub use self::startup::AMPLE_HISTORY;
use self::task::Part;
use super::privacy::Privacy;

const PROGRAM: &str = "mcp-server-iterm2";

#[derive(clap::Args)]
pub struct Options {
    /// Agree to the plan, but not to a part that widens what agents get
    #[arg(long, short)]
    yes: bool,

    /// Agree to this optional part; repeatable
    #[arg(long, value_name = "PART", value_delimiter = ',', conflicts_with = "undo")]
    #[arg(value_parser = OFFERS.map(|offer| offer.name))]
    with: Vec<String>,

    /// Leave this out of the plan; repeatable
    #[arg(long, value_name = "PART", value_delimiter = ',', conflicts_with = "undo")]
    skip: Vec<Part>,

    /// Take away a stored selector, or a whole flag by its name, such as only or read-only; repeatable
    #[arg(long, value_name = "SELECTOR|FLAG", conflicts_with = "undo", value_parser = without_dashes)]
    forget: Vec<String>,

    /// Show the plan and change nothing
    #[arg(long)]
    dry_run: bool,

    /// Take back what setup has changed, but for the privacy settings
    #[arg(long)]
    undo: bool,
}

fn without_dashes(text: &str) -> Result<String, Infallible> {
    Ok(text.trim().trim_start_matches("--").into())
}

/// Runs the command. `server_flags` are those of the server on the same command line.
pub fn run(options: &Options, server_flags: &[String]) -> Result<ExitCode, String> {
    let places = Places::locate()?;
    let mut dialogue = Dialogue::new(&places, options);
    if options.undo { undo::run(&mut dialogue) } else { install::run(&mut dialogue, options, server_flags) }?;
    Ok(dialogue.status())
}

/// The privacy settings in force: those that are stored, or else those that 0.1.0's `setup` was given.
pub fn privacy() -> Result<Privacy, String> {
    let recorded = || Some(migration::carry_over(migration::recorded_flags(&Places::locate().ok()?)));
    Ok(Privacy::load()?.or_else(recorded).unwrap_or_default())
}

/// A sentence for each installed client's entries: `Ok` for one that starts this server, else what is wrong.
pub fn registrations(privacy: &Privacy) -> Vec<Result<String, String>> {
    let Ok(places) = Places::locate() else { return Vec::new() };
    let clients = clients::installed(&places, &std::env::current_exe().unwrap_or_default().to_string_lossy());
    if clients.is_empty() {
        return vec![Err(format!("clients: {}", clients::none_found()))];
    }
    let findings = |client| {
        let hooks = feedback::Hooks::of(client).map(|hooks| hooks.finding(&places));
        client.findings(&places, *privacy != Privacy::default()).into_iter().chain(hooks)
    };
    clients.iter().flat_map(findings).collect()
}
