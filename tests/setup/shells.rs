//! The hook, the history limit and completions, in the real programs.

use std::process::Command;

use crate::Home;
use crate::support::sandbox::find_program;
use crate::support::{Tmux, assert_has, eventually};

const AWKWARD: &str = "it's a \"$dir\" \\ `x`!";

/// Starts a shell in a pane with this home, fails a command there, and waits for its status to be known.
fn assert_marks(home: &Home, shell: &str) {
    let tmux = Tmux::default();
    let pane = tmux.window(&format!("exec env HOME={} {shell}", home.path("")));
    eventually("the hook notes a prompt", || !tmux.option(&pane, "@mcp_commands").is_empty());
    tmux.run(&["send-keys", "-t", &pane, "sh -c 'exit 7'", "Enter"]);
    let (server, arguments) = (tmux.server(crate::BINARY), format!(r#"{{"session_id": "{pane}"}}"#));
    let answer = || server.run(&["call", "get_command_output", &arguments]).stdout;
    eventually("the exit status is known", || answer().contains(r#""exit_status":7"#));
}

/// Sources a file as if in tmux, and gives the status and all that was printed.
fn source(shell: &str, file: &str, home: &Home) -> (Option<i32>, String) {
    let mut command = Command::new(find_program(shell));
    command.env_clear().env("HOME", home.path("")).env("TMUX_PANE", "%0").env("PATH", "/usr/bin:/bin");
    let output = command.args(["-c", &format!(". {}", home.path(file))]).output().unwrap();
    (output.status.code(), String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned())
}

#[test]
fn the_hook_works_in_each_shell_and_is_silent_once_the_program_is_gone() {
    for (shell, file) in [("bash", ".bashrc"), ("zsh", ".zshrc"), ("fish", ".config/fish/config.fish")] {
        let home = Home::with_program_in(AWKWARD).env("SHELL", format!("/bin/{shell}"));
        // With this directory, fish does not start to index the manual.
        home.sandbox.directory("home/.local/share/fish/generated_completions");
        home.setup(&[]);
        assert_marks(&home, &find_program(shell));
        std::fs::remove_file(&home.program).unwrap();
        assert_eq!(source(shell, file, &home), (Some(0), String::new()), "{shell}");
    }
}

#[test]
fn a_bash_login_shell_gets_the_hook_from_the_profile_that_it_reads() {
    for profile in [None, Some(".bash_profile"), Some(".profile")] {
        let home = Home::new().env("SHELL", "/bin/bash");
        profile.map(|name| home.write(name, "# not .bashrc\n"));
        home.setup(&[]);
        assert_marks(&home, &format!("{} -l", find_program("bash")));
        if profile == Some(".profile") {
            assert_eq!(home.read(".bash_profile"), "", "it would hide .profile");
            assert_eq!(source("sh", ".profile", &home), (Some(0), String::new()));
        }
    }
    let home = Home::new();
    home.write(".bash_profile", ". ~/.bashrc\n");
    home.setup(&[]);
    assert_eq!(home.read(".bash_profile"), ". ~/.bashrc\n");
}

#[test]
fn the_shells_own_variables_say_where_their_files_are() {
    let home = Home::new();
    home.offer("zsh");
    home.write(".zshenv", "echo hello; ZDOTDIR=~/unexported\n");
    let files = ["unexported/.zshrc", "z/.zshrc", "x/fish/config.fish", "x/tmux/tmux.conf"];
    files.iter().for_each(|name| drop(home.write(name, "")));
    home.setup(&[]);
    let (zsh, config) = (home.path("z"), home.path("x"));
    let home = home.env("ZDOTDIR", zsh).env("XDG_CONFIG_HOME", config);
    home.setup(&[]);
    files.iter().for_each(|name| assert_has(home.read(name), "mcp-server-iterm2 setup"));
}

#[test]
fn the_history_limit_is_raised_and_never_lowered() {
    let home = Home::new();
    home.offer("tmux");
    home.setup(&[]);
    let tmux = Tmux::default();
    for (before, after) in [("2000", "50000"), ("200000", "200000")] {
        tmux.run(&["set", "-g", "history-limit", before]);
        tmux.run(&["source-file", &home.path(".tmux.conf")]);
        assert_eq!(tmux.run(&["show", "-gv", "history-limit"]), after);
    }
    home.write(".tmux.conf", "set-option -g history-limit 100000 # plenty\n");
    assert_has(home.setup(&[]), "Nothing to change");
}

#[test]
fn each_shell_completes_commands_and_flags() {
    let (home, tmux) = (Home::new(), Tmux::default());
    home.sandbox.directory("home/.local/share/fish/generated_completions");
    home.write(".bashrc", "PS1='$ '; eval \"$(mcp-server-iterm2 completions bash)\"");
    home.write(".zshrc", "PS1='$ '; autoload compinit; compinit -uD; eval \"$(mcp-server-iterm2 completions zsh)\"");
    let fish = "function fish_prompt; echo '$ '; end; mcp-server-iterm2 completions fish | source";
    home.write(".config/fish/config.fish", fish);
    for shell in ["bash", "zsh", "fish"] {
        let (path, program) = (home.sandbox.path("opt"), find_program(shell));
        let pane = tmux.shell(&format!("exec env HOME={} PATH={path}:$PATH {program}", home.path("")));
        for (typed, completed) in [("mcp-server-iterm2 setu", "iterm2 setup"), ("--dry", "setup --dry-run")] {
            tmux.run(&["send-keys", "-t", &pane, "--", typed, "Tab"]);
            eventually(&format!("{shell} completes {typed}"), || tmux.screen(&pane).ends_with(completed));
        }
    }
}

#[test]
fn a_file_that_two_shells_share_gives_each_its_own_hook() {
    let home = Home::new();
    std::os::unix::fs::symlink(home.write(".bashrc", "# both\n"), home.path(".zshrc")).unwrap();
    home.setup(&[]);
    assert_has(home.setup(&[]), "Nothing to change");
    ["bash", "zsh"].iter().for_each(|shell| assert_marks(&home, &find_program(shell)));
}

#[test]
fn a_tmux_configuration_that_is_also_a_script_still_runs() {
    let script = "# : << 'END'\nset -g history-limit 5000\n\n# # keep the next line\n# END\n# echo ran\n";
    let misplaced = "\n# >>> mcp-server-iterm2 setup >>>\nif -F 1 'x'\n# <<< mcp-server-iterm2 setup <<<\n";
    for (main, local) in [(script, None), (script, Some(script)), (&format!("{script}{misplaced}"), Some(script))] {
        let (home, tmux) = (Home::new(), Tmux::default());
        home.write(".tmux.conf", main);
        let local = local.map(|text| home.write(".tmux.conf.local", text));
        let original = home.contents();
        home.setup(&[]);
        assert_eq!(home.read(".tmux.conf") == script, local.is_some());
        let edited = local.unwrap_or(home.path(".tmux.conf"));
        let ran = Command::new("sh").args(["-c", &format!("cut -c3- {edited} | sh 2>&1")]).output().unwrap();
        assert_eq!(String::from_utf8_lossy(&ran.stdout), "ran\n");
        tmux.run(&["source-file", &edited]);
        assert_eq!(tmux.run(&["show", "-gv", "history-limit"]), "50000");
        home.setup(&["--undo"]);
        assert_eq!(home.contents(), original);
    }
}
