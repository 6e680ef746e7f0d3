//! What is known of the program that holds a pane, and what a command line says of the program that it starts.

use crate::analysis::programs::{
    CONTAINER_TOOLS, file_name, is_remote_shell, is_shell, is_shell_or_login, unversioned,
};
use crate::model::{Holder, Pane};

/// Programs that start another shell on this machine.
const LOCAL_SHELL_OPENERS: &[&str] = &["su", "script", "nix-shell", "chroot"];
/// Programs whose first argument is the program that the person named.
const INTERPRETERS: &[&str] = &["node", "python", "ruby", "perl"];
const DIRECTORY_CHANGERS: &[&str] = &["cd", "pushd", "popd", "z", "j", ".."];

#[derive(Debug)]
pub struct Foreground<'a> {
    pub holder: Holder,
    /// It comes from the process table. By its name alone, a script cannot be told from a shell at its prompt.
    pub is_exact: bool,
    /// The names of which one is in the command line that started it, unless an alias did.
    names: Vec<&'a str>,
    /// The command line of a program that is known to have been started at a prompt.
    pub typed: Option<&'a str>,
    directory: Option<&'a str>,
}

impl<'a> Foreground<'a> {
    /// A pane of which nothing is known is taken for a remote shell, in which only the text counts.
    pub fn of(pane: Option<&'a Pane>) -> Self {
        let directory = pane.and_then(|pane| pane.working_directory.as_deref());
        if let Some(job) = pane.and_then(|pane| pane.foreground.as_ref()) {
            let mut words = job.command.iter().flat_map(|command| words(command)).filter(|word| !word.starts_with('-'));
            let program = words.next();
            let script = words.next().filter(|_| program.is_some_and(runs_scripts));
            let names = program.into_iter().chain(script).collect();
            let typed = job.command.as_deref().filter(|_| job.was_typed && job.holder == Holder::Program);
            return Self { holder: job.holder, is_exact: true, names, typed, directory };
        }
        let Some((pane, job)) = pane.and_then(|pane| Some((pane, pane.job.as_deref()?))) else {
            return Self { holder: Holder::RemoteShell, is_exact: false, names: Vec::new(), typed: None, directory };
        };
        let holder = match family(job) {
            name if is_shell_or_login(name) => Holder::Shell,
            name if always_opens_a_shell(name) || may_open_a_shell(name) => Holder::RemoteShell,
            _ => Holder::Program,
        };
        let names = pane.job_aliases.iter().map(String::as_str).chain([job]).collect();
        Self { holder, is_exact: false, names, typed: None, directory }
    }

    /// The last part of the pane's directory, as many prompts show it.
    pub fn directory_name(&self) -> Option<&'a str> {
        self.directory?.rsplit('/').find(|name| !name.is_empty())
    }

    /// What precedes the running command on a line that ends with it, or has only a right-hand prompt after it.
    pub fn text_before_command<'l>(&self, line: &'l str) -> Option<&'l str> {
        let (before, after) = line.rsplit_once(self.typed?)?;
        let is_set_off = before.ends_with([' ', '$', '%', '#', '>']) && (after.is_empty() || after.starts_with("  "));
        is_set_off.then_some(before)
    }

    /// Whether a command line names the program that now runs.
    pub fn was_started_by(&self, command: &str) -> bool {
        words(command)
            .any(|word| self.names.iter().any(|name| !family(name).is_empty() && family(name) == family(word)))
    }
}

/// Whether a command line starts an interactive shell, here or elsewhere.
pub fn opens_a_shell(command: &str) -> bool {
    command.split([';', '&', '|', '\n']).any(|simple| {
        let mut words =
            words(simple).skip_while(|word| word.contains('=') || ["exec", "env"].contains(word)).map(family);
        let (Some(program), arguments) = (words.next(), Vec::from_iter(words)) else { return false };
        let asks_for_one = |word: &&str| {
            ["-it", "-ti", "-i", "-s", "attach"].contains(word) || is_shell_or_login(word) || always_opens_a_shell(word)
        };
        always_opens_a_shell(program)
            || is_shell_or_login(program) && simple_flags_only(simple)
            || may_open_a_shell(program) && arguments.iter().any(asks_for_one)
            || arguments.iter().take(2).any(|word| ["ssh", "shell"].contains(word)) && !simple.contains(['\'', '"'])
            || program == "nix" && arguments.first() == Some(&"develop")
    })
}

fn always_opens_a_shell(program: &str) -> bool {
    is_remote_shell(program) || LOCAL_SHELL_OPENERS.contains(&program)
}

/// Whether a program does so when it is asked to be interactive.
fn may_open_a_shell(program: &str) -> bool {
    CONTAINER_TOOLS.contains(&program) || ["sudo", "doas"].contains(&program)
}

/// Whether a shell's arguments leave it interactive: none is a script, or a command to run.
fn simple_flags_only(command: &str) -> bool {
    let arguments = Vec::from_iter(words(command).skip_while(|word| !is_shell_or_login(word)));
    arguments.windows(2).all(|pair| pair[1] != "-c" && (pair[1].starts_with('-') || pair[0] == "--rcfile"))
}

pub fn may_change_directory(command: &str) -> bool {
    let mut programs = command.split([';', '&', '|', '\n']).filter_map(|simple| simple.split_whitespace().next());
    programs.any(|program| DIRECTORY_CHANGERS.contains(&program))
}

/// Whether a command line may leave the same shell with another prompt.
pub fn may_change_prompt(command: &str) -> bool {
    let starts = ["source ", ". ", "eval ", "PS1=", "PROMPT=", "export PS1=", "export PROMPT="];
    starts.iter().any(|start| command.starts_with(start))
}

fn runs_scripts(program: &str) -> bool {
    is_shell(program) || INTERPRETERS.iter().any(|name| name.eq_ignore_ascii_case(family(program)))
}

fn words(command: &str) -> impl Iterator<Item = &str> {
    command.split([' ', '\n', ';', '&', '|', '(', ')', '\'', '"']).filter(|word| !word.is_empty())
}

/// A program's name without its directory, its version, or the dash of a login shell.
fn family(program: &str) -> &str {
    let is_option = program.starts_with('-') && !is_shell(program);
    unversioned(if is_option { program } else { file_name(program) })
}
