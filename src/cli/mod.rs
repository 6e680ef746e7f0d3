//! The observer's command line.

pub mod call;
pub mod dashboard;
mod doctor;
mod explain;
mod feedback;
pub mod output;
mod plain;
mod privacy;
pub mod runtime;
mod setup;
mod words;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::parser::ValueSource;
use clap::{ArgAction, ArgMatches, CommandFactory, FromArgMatches, Parser, Subcommand, ValueEnum};

use self::privacy::Privacy;
use self::runtime::CommonFlags;
use crate::gate::{Gate, Scope, Selector};
use crate::mcp;
use crate::operations::Observer;
use crate::terminal::Backend;
use crate::terminal::iterm2::Iterm2;
use crate::terminal::tmux::{Server, Shell, Tmux};
use crate::tools::catalog;
use crate::tools::{PANE_KEYS, Toolbox};

/// Lets a coding agent read and label iTerm2 and tmux panes. With no command, serves MCP on stdio.
#[derive(Parser)]
#[command(name = "mcp-server-iterm2", version)]
#[command(mut_args = with_optional_value)]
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

    /// Show only panes that match an id, a tab's name, me, sibling, project, port:N, or job:, cmd:, agent:, cwd:, tab: or title: and a text; repeatable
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
    #[command(flatten)]
    Plain(plain::Command),
    /// Print a table of all panes, those that need you first
    Status(dashboard::StatusOptions),
    /// Show all panes live, those that need you first, with a preview and a filter
    Watch(dashboard::WatchOptions),
    /// Register with the installed MCP clients, and add the shell hook
    ///
    /// Shows its plan and asks first. --hide, --only and --read-only are stored, and then hold for every client and
    /// command. The server's other flags go into each client's entry.
    Setup(setup::Options),
    /// Check the terminals, shell marks, histories, privacy settings and clients
    Doctor,
    /// Show which rule gave a pane its state, and why
    Explain {
        /// An id or a selector, such as %3, focused or agent:claude
        pane: String,
    },
    /// Run one tool and print its JSON result
    Call(call::Call),
    /// Tell an agent of its project's watchers. Agents run it as a hook, after `setup --with feedback`
    Feedback,
    /// Print a shell hook that marks commands and their exit status in tmux panes
    ShellInit { shell: Shell },
    /// Print a script that completes this program's commands and flags
    Completions { shell: clap_complete::Shell },
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Backends {
    Auto,
    Iterm2,
    Tmux,
}

pub fn main() -> ExitCode {
    runtime::main(|cli: Cli, matches| {
        match &cli.command {
            // Outside the runtime, Ctrl-C ends a question at once.
            Some(Command::Setup(options)) => {
                let refusal = |problem| format!("Nothing was changed, since the server would not start: {problem}");
                cli.check(matches).map_err(refusal)?;
                return setup::run(options, &server_flags(matches));
            }
            Some(Command::ShellInit { shell }) => output::text(shell.hook()),
            Some(Command::Completions { shell }) => output::text(&completions(*shell)),
            Some(Command::Watch(_)) => return runtime::run_to_its_end(run(cli, matches)),
            _ => return runtime::run(run(cli, matches)),
        }
        Ok(ExitCode::SUCCESS)
    })
}

/// Whether the server would start with these arguments.
fn check_flags(arguments: &[String]) -> Result<(), String> {
    let command = Cli::command().no_binary_name(true).disable_help_flag(true).disable_version_flag(true);
    let first_line = |error: clap::Error| error.to_string().lines().next().unwrap_or_default().replace("error: ", "");
    let matches = command.try_get_matches_from(arguments).map_err(first_line)?;
    match matches.subcommand_name() {
        Some(name) => Err(format!("`{name}` is a command, and serves no client")),
        None => Cli::from_arg_matches(&matches).map_err(first_line)?.check(&matches),
    }
}

/// Whether the server would start with these settings.
fn check_privacy(privacy: &Privacy) -> Result<(), String> {
    let (only, hide) = privacy.selectors()?;
    Gate::new(Vec::new(), Scope::default().with_stored(only, hide), true).check_guards()
}

/// Lets a server's switch be `--switch=true` or `--switch=false` too. A Claude Desktop bundle can only fill in values.
fn with_optional_value(switch: clap::Arg) -> clap::Arg {
    if !matches!(switch.get_action(), ArgAction::SetTrue) {
        return switch;
    }
    let switch = switch.action(ArgAction::Set).value_name("BOOL").num_args(0..=1).require_equals(true);
    switch.default_value("false").default_missing_value("true").hide_default_value(true).hide_possible_values(true)
}

/// The server's flags on this command line, in their order and with absolute paths, for a client to repeat.
fn server_flags(matches: &ArgMatches) -> Vec<String> {
    let mut flags = Vec::new();
    for argument in Cli::command().get_arguments().filter(|argument| argument.is_global_set()) {
        let (id, name) = (argument.get_id().as_str(), argument.get_long().unwrap_or_default());
        if matches.value_source(id) != Some(ValueSource::CommandLine) {
            continue;
        }
        let values: Vec<_> = match matches.try_get_many::<PathBuf>(id) {
            Ok(paths) => paths.into_iter().flatten().map(|path| path.to_string_lossy()).collect(),
            Err(_) => matches.get_raw(id).into_iter().flatten().map(|value| value.to_string_lossy()).collect(),
        };
        let is_switch = matches.try_get_one::<bool>(id).is_ok();
        let words = values.iter().map(|value| match &**value {
            "true" if is_switch => vec![format!("--{name}")],
            _ if is_switch || value.starts_with('-') => vec![format!("--{name}={value}")],
            _ => vec![format!("--{name}"), value.to_string()],
        });
        flags.extend(matches.indices_of(id).into_iter().flatten().zip(words));
    }
    flags.sort();
    flags.into_iter().flat_map(|(_, words)| words).collect()
}

fn completions(shell: clap_complete::Shell) -> String {
    let name = env!("CARGO_PKG_NAME");
    // For bash, the library loses track of subcommands if the name has a hyphen. So the script is generated
    // under another name, and its `complete` lines, which end in that name, are given the real one.
    let stand_in = if shell == clap_complete::Shell::Bash { name.replace('-', "_") } else { name.into() };
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), &stand_in, &mut script);
    String::from_utf8_lossy(&script).replace(&format!(" {stand_in}\n"), &format!(" {name}\n"))
}

impl Cli {
    /// Whether the server would start with these flags. It opens no terminal and no audit log.
    fn check(&self, matches: &ArgMatches) -> Result<(), String> {
        self.gate(matches, &Privacy::default()).and_then(|_| self.common.check_audit_log())
    }

    /// The gate that the settings and the flags describe. No terminal is asked anything yet.
    fn gate(&self, matches: &ArgMatches, privacy: &Privacy) -> Result<Gate, String> {
        let mut backends: Vec<Box<dyn Backend>> = Vec::new();
        if self.backend != Backends::Tmux {
            backends.push(Box::new(Iterm2::new()));
        }
        if self.backend != Backends::Iterm2 {
            let named = self.common.tmux_servers(matches);
            let servers = if named.is_empty() { vec![Server::Implied] } else { named };
            backends.extend(Tmux::for_servers(&servers).into_iter().map(|tmux| Box::new(tmux) as Box<dyn Backend>));
        }
        let (only, hide) = privacy.selectors()?;
        let scope = Scope::new(self.only.clone(), self.hide.clone()).with_stored(only, hide);
        let gate = Gate::new(backends, scope, !self.no_redact);
        gate.check_guards().map(|()| gate)
    }
}

async fn run(cli: Cli, matches: &ArgMatches) -> Result<ExitCode, String> {
    let privacy = setup::privacy()?;
    let (gate, read_only) = (cli.gate(matches, &privacy)?, cli.read_only || privacy.read_only);
    let mut tools = catalog::all();
    tools.retain(|tool| !read_only || tool.access.read_only);
    let toolbox = Toolbox::new(Observer::new(gate), tools, PANE_KEYS, cli.common.audit_log()?);
    match cli.command {
        None => {
            let shared = toolbox.clone();
            tokio::spawn(async move { shared.observer.gate().warn_early().await });
            output::note(mcp::serve(&catalog::IDENTITY, toolbox).await);
        }
        Some(Command::Status(options)) => return dashboard::status(&toolbox, options).await,
        Some(Command::Watch(options)) if read_only && options.writes() => {
            let remedy = if privacy.read_only {
                "To lift it, run `setup --forget read-only`."
            } else {
                "Leave out one or the other."
            };
            return Err(format!("--label and --notify write, which --read-only forbids. {remedy}"));
        }
        Some(Command::Watch(options)) => return dashboard::run(&toolbox, options, None).await,
        Some(Command::Doctor) => return Ok(doctor::run(toolbox.observer.gate(), &privacy).await),
        Some(Command::Explain { pane }) => return explain::run(&toolbox, pane).await,
        Some(Command::Call(call)) => return call.run(&toolbox).await,
        Some(Command::Plain(command)) => return Ok(plain::run(&toolbox, command).await),
        Some(Command::Feedback) => feedback::run(&toolbox).await?,
        Some(Command::Setup(_) | Command::ShellInit { .. } | Command::Completions { .. }) => {}
    }
    Ok(ExitCode::SUCCESS)
}
