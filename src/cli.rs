//! The observer's command line.

use std::process::ExitCode;

use clap::{ArgMatches, CommandFactory, FromArgMatches, Parser, Subcommand, ValueEnum};

use crate::backend::Backend;
use crate::gate::{Gate, Scope, Selector};
use crate::iterm2::Iterm2;
use crate::launch::{self, CommonFlags};
use crate::tmux::{Server, Shell, Tmux};
use crate::toolbox::{Access, Toolbox};
use crate::{doctor, mcp, tools};

/// Lets a coding agent read and label iTerm2 and tmux panes. With no command, serves MCP on stdio.
#[derive(Parser)]
#[command(name = "mcp-server-iterm2", version)]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,

    /// Which terminals to use; auto takes whichever are reachable at each call
    #[arg(long, value_enum, default_value = "auto", global = true)]
    backend: Backends,

    #[command(flatten)]
    common: CommonFlags,

    /// Offer only the tools that read
    #[arg(long, global = true)]
    read_only: bool,

    /// Show only panes that match an id, me, sibling, focused, job:TEXT, cwd:TEXT or title:TEXT; repeatable
    #[arg(long, value_name = "SELECTOR", global = true)]
    only: Vec<Selector>,

    /// Never show a pane once it has matched; repeatable
    #[arg(long, value_name = "SELECTOR", global = true)]
    hide: Vec<Selector>,

    /// Return secrets as they are
    #[arg(long, global = true)]
    no_redact: bool,
}

#[derive(Subcommand)]
enum Command {
    /// Check each back end, authorisation, and which pane is "me"
    Doctor,
    /// Run one tool and print its JSON result
    Call {
        /// Such as list_sessions
        tool: String,
        /// The arguments, as a JSON object
        json: Option<String>,
    },
    /// Print a shell hook that marks commands and their exit status in tmux panes
    ShellInit { shell: Shell },
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Backends {
    Auto,
    Iterm2,
    Tmux,
}

pub fn main() -> ExitCode {
    let matches = Cli::command().get_matches();
    let cli = Cli::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    launch::run(run(cli, &matches))
}

async fn run(cli: Cli, matches: &ArgMatches) -> Result<ExitCode, String> {
    let mut backends: Vec<Box<dyn Backend>> = Vec::new();
    if cli.backend != Backends::Tmux {
        backends.push(Box::new(Iterm2::new()));
    }
    if cli.backend != Backends::Iterm2 {
        let named = cli.common.tmux_servers(matches);
        let servers = if named.is_empty() { vec![Server::Implied] } else { named };
        backends.extend(Tmux::for_servers(&servers).into_iter().map(|tmux| Box::new(tmux) as Box<dyn Backend>));
    }
    let gate = Gate::new(backends, Scope::new(cli.only, cli.hide), !cli.no_redact);
    let mut tools = tools::all();
    tools.retain(|tool| !cli.read_only || tool.access == Access::Read);
    let toolbox = Toolbox::new(gate, tools, cli.common.audit_log()?);
    match cli.command {
        None => mcp::serve(&tools::IDENTITY, toolbox).await,
        Some(Command::Doctor) => return Ok(doctor::run(&toolbox.gate).await),
        Some(Command::Call { tool, json }) => return launch::call_once(&toolbox, &tool, json.as_deref()).await,
        Some(Command::ShellInit { shell }) => print!("{}", shell.hook()),
    }
    Ok(ExitCode::SUCCESS)
}
