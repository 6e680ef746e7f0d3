//! The workbench's command line.

use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use clap::{ArgMatches, Parser, Subcommand, value_parser};

use super::backend::OwnTerminals;
use super::console;
use super::host::Hosts;
use super::policy::{Launcher, Policy};
use super::process::Limits;
use super::tools::{self, Bench};
use crate::cli::call::Call;
use crate::cli::output;
use crate::cli::runtime::{self, CommonFlags};
use crate::gate::{Gate, Scope};
use crate::mcp;
use crate::operations::Observer;
use crate::terminal::Backend;
use crate::tools::{PANE_KEYS, Toolbox};

/// Gives a coding agent terminals of its own, on a private tmux server. With no command, serves MCP on stdio.
#[derive(Parser)]
#[command(name = "mcp-server-workbench", version)]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,

    /// The programs that may be started; none by default. This is not a sandbox
    #[arg(long, value_name = "A,B,C", value_delimiter = ',', global = true)]
    allowed_commands: Vec<String>,

    /// The environment variables that execute may be given; none by default
    #[arg(long, value_name = "A,B,C", value_delimiter = ',', global = true, value_parser = variable_name)]
    allowed_env: Vec<String>,

    /// The longest that execute lets a program run
    #[arg(long, value_name = "MS", default_value_t = 30_000, global = true)]
    #[arg(value_parser = value_parser!(u32).range(1..))]
    timeout_ms: u32,

    /// The most output that execute returns
    #[arg(long, value_name = "BYTES", default_value_t = 1 << 20, global = true)]
    #[arg(value_parser = value_parser!(u32).range(1..=1 << 28))]
    max_output_size: u32,

    /// Offer the tools that type. A shell runs anything, so this voids --allowed-commands
    #[arg(long, global = true)]
    allow_typing: bool,

    /// A named command for open_terminal; repeatable
    #[arg(long, value_name = "NAME=COMMAND", global = true)]
    launcher: Vec<Launcher>,

    #[command(flatten)]
    common: CommonFlags,
}

#[derive(Subcommand)]
enum Command {
    /// Show the workbench's terminals live. With --allow-typing, also send messages, launch and schedule
    Console,
    /// Run one tool and print its JSON result
    Call(Call),
}

fn variable_name(text: &str) -> Result<String, &'static str> {
    let is_name = text.trim().chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_');
    is_name.then(|| text.into()).ok_or("give whole names with no values, such as RUST_LOG,CI")
}

pub fn main() -> ExitCode {
    runtime::main(|cli: Cli, matches| match cli.command {
        Some(Command::Console) => runtime::run_to_its_end(run(cli, matches)),
        _ => runtime::run(run(cli, matches)),
    })
}

async fn run(cli: Cli, matches: &ArgMatches) -> Result<ExitCode, String> {
    let hosts = Hosts::new(cli.common.tmux_servers(matches));
    let backends = hosts.iter().map(|host| Box::new(OwnTerminals(host.clone())) as Box<dyn Backend>).collect();
    let policy = Policy::new(&cli.allowed_commands, &cli.allowed_env, cli.launcher, cli.allow_typing);
    let limits = Limits { time: Duration::from_millis(cli.timeout_ms.into()), bytes: cli.max_output_size as usize };
    let launchers = policy.launchers();
    let bench = Arc::new(Bench::new(hosts, policy, limits));
    // The privacy settings are about the person's panes, of which this program sees none.
    let gate = Gate::new(backends, Scope::default(), true).with_default_pane(bench.last_opened.clone());
    let toolbox = Toolbox::new(
        Observer::new(gate),
        tools::all(&bench),
        &[PANE_KEYS, &["name"]].concat(),
        cli.common.audit_log()?,
    );
    match cli.command {
        None => output::note(mcp::serve(&tools::IDENTITY, toolbox).await),
        Some(Command::Console) => return console::run(&toolbox, cli.allow_typing, launchers).await,
        Some(Command::Call(call)) => return call.run(&toolbox).await,
    }
    Ok(ExitCode::SUCCESS)
}
