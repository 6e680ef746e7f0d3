//! What one process's command line says: which program it is, which script it runs, and what the person typed.

use super::paths::{file_name, is_in_program_directory, possible_file_names, split_path};
use super::table::Process;
pub use crate::analysis::programs::is_shell;
use crate::analysis::programs::{CONTAINER_TOOLS, unversioned};

const INTERPRETERS: &[&str] = &["node", "nodejs", "bun", "deno", "python", "pypy", "ruby", "perl", "php", "lua"];
/// The options of shells whose value is the next word.
const SHELL_OPTIONS_WITH_VALUES: &[&str] = &["--rcfile", "--init-file", "-o", "+o", "-O", "+O", "--config"];
/// The same for interpreters.
const INTERPRETER_OPTIONS_WITH_VALUES: &[&str] = &["-r", "--require", "--import", "--loader", "-W", "-X"];
/// The options of interpreters whose value is the program's text.
const INLINE_PROGRAM_OPTIONS: &[&str] = &["-c", "-e", "--eval", "-p", "--print"];
/// The kernel keeps this many bytes of a process's name on Linux, and one more on macOS.
const NAME_BYTES: usize = 15;
const MOST_WORDS_IN_A_PATH: usize = 16;

/// Programs that stay in a pane for long, and never listen on a port.
const WITHOUT_PORTS: &[&str] = &["login", "sleep", "cat", "tail", "tee", "less", "more", "man"];
/// Programs that always show a terminal whose processes are elsewhere.
const PASSAGES: &[&str] = &["mosh-client", "et", "telnet", "tmux", "screen", "zellij"];
/// The letters of ssh's options that take a value.
const SSH_OPTIONS_WITH_VALUES: &str = "BbcDEeFIiJLlmOoPpQRSWw";

/// A command line, split into `argv[0]` and the rest.
#[derive(Clone, Copy)]
pub struct Invocation<'a> {
    process: &'a Process,
    /// `argv[0]` without its directory, or the dash of a login shell.
    pub program: &'a str,
    /// `argv[0]` whole.
    path: &'a str,
    arguments: &'a str,
}

/// What a shell or an interpreter was given to run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Source<'a> {
    /// Nothing, so it reads from its input.
    Input,
    /// The text after `-c`.
    Inline(&'a str),
    /// A script or a module, and the command line from there on.
    Script { path: &'a str, onwards: &'a str },
}

impl<'a> Invocation<'a> {
    pub fn of(process: &'a Process) -> Self {
        let line = process.command_line.as_str();
        let (path, arguments) = line.split_at(end_of_program(line, &process.name));
        let program = if is_framework_python(path) { "python3" } else { file_name(path).trim_start_matches('-') };
        Self { process, program, path, arguments: arguments.trim_start() }
    }

    /// Whether the program is one of `programs`, in any version.
    pub fn is_one_of(self, programs: &[&str]) -> bool {
        is_one_of(self.program, programs)
    }

    fn is_shell(self) -> bool {
        is_shell(self.program)
    }

    pub fn is_interactive_shell(self) -> bool {
        self.is_shell() && self.source() == Some(Source::Input)
    }

    /// Whether it shows a terminal whose processes are out of reach.
    pub fn leads_elsewhere(self) -> bool {
        let asks_for_terminal = |word: &str| ["-it", "-ti", "-t", "--tty", "attach"].contains(&word);
        let enters_container = || {
            let mut from_verb = self.words().skip_while(|word| !["exec", "run", "attach", "debug"].contains(word));
            from_verb.any(asks_for_terminal)
        };
        self.is_one_of(PASSAGES)
            || self.is_one_of(CONTAINER_TOOLS) && enters_container()
            || self.program == "ssh" && self.ssh_opens_terminal()
    }

    /// Whether it is worth asking `lsof` for its ports.
    pub fn may_listen(self) -> bool {
        !self.is_interactive_shell() && !self.is_one_of(WITHOUT_PORTS)
    }

    /// Whether it is our own `watch`, which shows other panes.
    pub fn is_our_watch(self) -> bool {
        let views = [(env!("CARGO_PKG_NAME"), "watch"), ("mcp-server-workbench", "console")];
        views.iter().any(|(program, command)| self.program == *program && self.words().any(|word| word == *command))
    }

    /// Its executable, its `argv[0]`, its script, and the npm package that the script belongs to.
    pub fn names(self) -> impl Iterator<Item = &'a str> {
        let script = match self.source() {
            Some(Source::Script { path, .. }) => Some(path),
            _ => None,
        };
        let names = [Some(&*self.process.name), Some(self.program), script.map(file_name), script.and_then(package)];
        names.into_iter().flatten().filter(|name| !name.is_empty())
    }

    /// As `names`, with every other that its script may have if its path holds spaces. Enough to hide a pane by.
    pub fn possible_names(self) -> impl Iterator<Item = &'a str> {
        let script = match self.source() {
            Some(Source::Script { onwards, .. }) => onwards,
            _ => "",
        };
        self.names().chain(possible_file_names(script)).filter(|name| !name.is_empty())
    }

    /// The command line as the system gives it, and as the person would write it if that differs.
    pub fn spellings(self) -> impl Iterator<Item = String> {
        let line = &self.process.command_line;
        let by_name = is_framework_python(self.path).then(|| self.by_program_name());
        [line.clone()].into_iter().chain(by_name)
    }

    /// The command line without what a shell, a shim or a `#!` line put before the person's own words.
    pub fn as_typed(self) -> String {
        let (name, is_shell) = (&self.process.name, self.is_shell());
        match self.source() {
            Some(Source::Inline(text)) if is_shell && !text.is_empty() => text.into(),
            Some(Source::Script { path, onwards }) if is_installed(path) => {
                onwards[path.len() - file_name(path).len()..].into()
            }
            // Linux names a process after a script that was executed. On macOS only `#!/bin/sh`'s whole path tells.
            Some(Source::Script { path, onwards })
                if !is_interpreter(name) && file_name(path).starts_with(name)
                    || is_shell && self.path.starts_with('/') && path.contains('/') =>
            {
                onwards.into()
            }
            // A version manager's shim starts an interpreter by its whole path, and Xcode's any of its tools.
            Some(_) if is_installed(self.path) || is_framework_python(self.path) => self.by_program_name(),
            None if is_installed(self.path) && is_xcodes(self.path) => self.by_program_name(),
            _ => self.process.command_line.clone(),
        }
    }

    fn by_program_name(self) -> String {
        format!("{}{}", self.program, &self.process.command_line[self.path.len()..])
    }

    fn words(self) -> impl Iterator<Item = &'a str> {
        self.arguments.split(' ').filter(|word| !word.is_empty())
    }

    /// `None` for a program that is neither a shell nor an interpreter.
    fn source(self) -> Option<Source<'a>> {
        let is_shell = self.is_shell();
        if !is_shell && !self.is_one_of(INTERPRETERS) {
            return None;
        }
        let with_values = if is_shell { SHELL_OPTIONS_WITH_VALUES } else { INTERPRETER_OPTIONS_WITH_VALUES };
        let mut onwards = self.arguments;
        while !onwards.is_empty() {
            let (word, after) = first_word(onwards);
            let is_inline = match is_shell {
                true => word == "--command" || word.starts_with('-') && !word.starts_with("--") && word.contains('c'),
                false => INLINE_PROGRAM_OPTIONS.contains(&word),
            };
            onwards = match word {
                _ if is_inline => return Some(Source::Inline(after.strip_prefix("-- ").unwrap_or(after))),
                // fish runs that text and then prompts. Where the text ends cannot be told.
                "-C" | "--init-command" if self.program == "fish" => break,
                _ if with_values.contains(&word) => split_path(after).1,
                _ if word.starts_with('-') && word.contains("=/") => split_path(onwards).1,
                _ if word.starts_with(['-', '+']) => after,
                _ => return Some(Source::Script { path: split_path(onwards).0, onwards }),
            };
        }
        Some(Source::Input)
    }

    /// ssh asks for a terminal when it has no command, or has `-t`. The ssh that git or rsync starts has a command.
    fn ssh_opens_terminal(self) -> bool {
        let (mut words, mut flags, mut operands) = (self.words(), String::new(), 0);
        while operands < 2
            && let Some(word) = words.next()
        {
            let Some(letters) = word.strip_prefix('-') else {
                operands += 1;
                continue;
            };
            let with_value = letters.find(|letter| SSH_OPTIONS_WITH_VALUES.contains(letter));
            flags.push_str(&letters[..with_value.map_or(letters.len(), |at| at + 1)]);
            if with_value.is_some_and(|at| at + 1 == letters.len()) {
                words.next();
            }
        }
        !flags.contains(['N', 'T', 'W', 'O']) && (operands == 1 || flags.contains('t'))
    }
}

/// Whether a job that goes by this name may be running some other program, which only the process table would show.
pub fn may_stand_for_another(job: &str) -> bool {
    let launchers = ["sh", "dash", "npm", "npx", "pnpm", "yarn", "uv", "uvx", "make", "watch"];
    is_one_of(job, INTERPRETERS) || is_one_of(job, &launchers) || is_pty_wrapper(job)
}

pub fn is_pty_wrapper(job: &str) -> bool {
    is_one_of(job, &["sudo", "doas", "su", "script", "asciinema"])
}

fn is_one_of(program: &str, programs: &[&str]) -> bool {
    programs.iter().any(|known| known.eq_ignore_ascii_case(unversioned(program)))
}

fn is_interpreter(program: &str) -> bool {
    is_shell(program) || is_one_of(program, INTERPRETERS)
}

/// Where `argv[0]` ends. A path with spaces is known by ending in an interpreter or the process's name, if it does.
fn end_of_program(line: &str, name: &str) -> usize {
    let first_word = first_word(line).0;
    // In `/bin/bash bin/dev` the name is the script's.
    if !line.starts_with('/') || is_interpreter(file_name(first_word)) {
        return first_word.len();
    }
    let likeliest = split_path(line).0;
    let is_named = |path: &&str| {
        let file = file_name(path);
        let fits = file == name || name.len() >= NAME_BYTES && file.starts_with(name);
        fits && ![" /", " -", " ."].iter().any(|gap| path.contains(gap))
    };
    let paths = || line.match_indices(' ').map(|(end, _)| &line[..end]).chain([line]).take(MOST_WORDS_IN_A_PATH);
    let interpreter = paths().find(|path| path.len() <= likeliest.len() && is_interpreter(file_name(path)));
    interpreter.or_else(|| paths().find(is_named)).unwrap_or(likeliest).len()
}

/// Whether a shell would have found this program by its name.
fn is_installed(path: &str) -> bool {
    path.starts_with('/') && is_in_program_directory(path)
}

/// On macOS, the `python3` of Homebrew, python.org and Xcode starts itself again under this path.
fn is_framework_python(path: &str) -> bool {
    path.contains("/Python.app/Contents/MacOS/Python") && !path.contains("/Versions/2.")
}

fn is_xcodes(path: &str) -> bool {
    path.starts_with("/Library/Developer/") || path.contains(".app/Contents/Developer/")
}

fn first_word(text: &str) -> (&str, &str) {
    text.split_once(' ').map_or((text, ""), |(word, after)| (word, after.trim_start()))
}

/// The npm package that holds a file, without its scope.
fn package(path: &str) -> Option<&str> {
    let mut parts = path.rsplit_once("node_modules/")?.1.split('/');
    parts.find(|part| !part.starts_with('@')).filter(|name| !name.starts_with('.'))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn process(name: &str, line: &str) -> Process {
        let (name, command_line) = (name.into(), line.into());
        Process { pid: 2, parent: 1, group: 2, in_foreground: true, is_computing: false, tty: None, name, command_line }
    }

    #[test]
    fn a_command_is_given_as_it_was_typed() {
        for (name, line, typed) in [
            ("sh", "/bin/sh -c cd web && npm run dev", "cd web && npm run dev"),
            ("zsh", "zsh -lic make", "make"),
            ("node", "node --no-warnings /opt/homebrew/bin/gemini -y", "gemini -y"),
            ("Python", "/Library/Python.app/Contents/MacOS/Python /p/.venv/bin/pytest -x", "pytest -x"),
            ("build.sh", "/bin/bash ./build.sh all", "./build.sh all"),
            ("dev", "/bin/bash bin/dev", "bin/dev"),
            ("bash", "bash bash-tests.sh", "bash bash-tests.sh"),
            ("python3", "/h/.pyenv/versions/3.12.1/bin/python3 -m http.server", "python3 -m http.server"),
            ("python3", "python3 -c print(1)", "python3 -c print(1)"),
            ("bash", "/bin/sh ./build.sh all", "./build.sh all"),
            ("bash", "sh bash-tests.sh", "sh bash-tests.sh"),
            ("Python", "/Library/Python.app/Contents/MacOS/Python manage.py test", "python3 manage.py test"),
            ("gnumake", "/Applications/Xcode 26.app/Contents/Developer/usr/bin/make -j4", "make -j4"),
            ("make", "/Library/Developer/CommandLineTools/usr/bin/make", "make"),
            ("node", "node /Users/me/Library/Application Support/fnm/bin/gemini -y", "gemini -y"),
            ("python3.13", "/u/Application Support/pipx/aider/bin/python /u/.local/bin/aider", "aider"),
            ("vim", "vim /usr/bin/x", "vim /usr/bin/x"),
        ] {
            assert_eq!(Invocation::of(&process(name, line)).as_typed(), typed);
        }
    }

    #[test]
    fn a_process_is_named_by_its_executable_and_its_script_but_not_its_files() {
        let names = |name, line| Vec::from_iter(Invocation::of(&process(name, line)).names()).join(" ");
        assert_eq!(names("vim", "vim claude"), "vim vim");
        assert_eq!(names("python3.12", "python3.12 -X dev -m aider"), "python3.12 python3.12 aider");
        assert_eq!(names("node", "node /n/node_modules/@a/claude-code/cli.js"), "node node cli.js claude-code");
        assert_eq!(names("node", "/Users/me/My Tools/node app.js"), "node node app.js");
        assert_eq!(
            names("a-very-long-name", "/my tools/a-very-long-name-too x"),
            "a-very-long-name a-very-long-name-too"
        );
        assert_eq!(names("node", "node --require /a/My Tools/hook.js /a/My Tools/app.js"), "node node app.js");
    }

    #[test]
    fn a_shell_is_interactive_unless_it_has_something_to_run() {
        let is_interactive = |line| Invocation::of(&process("x", line)).is_interactive_shell();
        let interactive = ["-zsh", "/bin/bash --rcfile /tmp/rc -i", "bash --norc", "fish -C source x", "zsh -o vi"];
        assert_eq!(interactive.map(is_interactive), [true; 5]);
        assert_eq!(["bash x.sh", "sh -ec x", "zsh (qterm)", "python3"].map(is_interactive), [false; 4]);
    }

    #[test]
    fn only_a_way_to_another_terminal_is_a_passage() {
        let leads_elsewhere = |line| Invocation::of(&process("x", line)).leads_elsewhere();
        let passages = ["ssh -p 22 -oA=b box", "ssh box -t top", "docker exec -it db sh", "tmux attach"];
        assert_eq!(passages.map(leads_elsewhere), [true; 4]);
        let others = ["ssh box git-upload-pack x", "ssh -NL 80:a:80 box", "ssh box ls -t", "docker build -t x ."];
        assert_eq!(others.map(leads_elsewhere), [false; 4]);
    }

    proptest! {
        #![proptest_config(crate::testing::seeded(512))]

        #[test]
        fn the_typed_command_is_an_ending_of_the_line(
            name in r"(sh|node|é|\PC){0,2}",
            line in r"(sh|node|ssh|/bin/|-c|-|é| |\PC){0,12}",
        ) {
            let process = process(&name, &line);
            let invocation = Invocation::of(&process);
            let _ = (invocation.leads_elsewhere(), invocation.possible_names().count());
            prop_assert!(line.ends_with(&invocation.as_typed()));
        }
    }
}
