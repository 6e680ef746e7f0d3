//! Start-up files: the hook's line for each shell that the person uses, and tmux's history limit.

use std::path::{Path, PathBuf};
use std::process::Stdio;

use super::edit::Edit;
use super::places::Places;
use super::task::{Part, Task};
use super::{block, files};
use crate::system::files::{behind_links, on_path};

/// The rows of history that `setup` and `doctor` recommend.
pub const AMPLE_HISTORY: u64 = 50_000;

/// The hook for the login shell, and for each other shell that has a start-up file.
///
/// A line does nothing outside tmux, and nothing once the program has been removed.
pub fn hooks(places: &Places, program: &str) -> Vec<Task> {
    let login_shell = PathBuf::from(crate::system::env("SHELL").unwrap_or_default());
    let quoted = shell_words::quote(program);
    let posix_line = |shell: &str, guard: &str| {
        let wanted = format!("{guard}[ -n \"${{TMUX_PANE-}}\" ] && [ -x {quoted} ]");
        format!("if {wanted}; then eval \"$({quoted} shell-init {shell})\"; fi")
    };
    let mut tasks = Vec::new();

    let bashrc = places.home.join(".bashrc");
    let profiles = [".bash_profile", ".bash_login", ".profile"].map(|name| places.home.join(name));
    let zshrc = zsh_directory(places).join(".zshrc");
    let real = |file: &Path| file.canonicalize().unwrap_or_else(|_| behind_links(file));
    // One file may be linked to be both shells'. Each must then run only its own hook.
    let line_for = |shell: &str, guard: &str, file: &Path| {
        if real(file) != real(&zshrc) || profiles.iter().chain([&bashrc]).all(|bash| real(bash) != real(file)) {
            return posix_line(shell, guard);
        }
        let guarded =
            |shell: &str| posix_line(shell, &format!("[ -n \"${{{}_VERSION-}}\" ] && ", shell.to_uppercase()));
        format!("{}; {}", guarded("bash"), guarded("zsh"))
    };
    if login_shell.ends_with("bash") || bashrc.exists() || profiles[0].exists() {
        tasks.push(hook("bash", bashrc.clone(), line_for("bash", "", &bashrc)));
        // tmux and macOS start login shells, which read the first profile that exists and not .bashrc.
        let profile = profiles.iter().find(|profile| profile.exists()).unwrap_or(&profiles[0]);
        if real(profile) != real(&bashrc) && !active_lines(profile).iter().any(|line| line.contains("bashrc")) {
            // Other shells read .profile too, and macOS's sh is bash in POSIX mode.
            let only_bash = "[ -n \"${BASH_VERSION-}\" ] && ! shopt -oq posix && ";
            let guard = if profile.ends_with(".profile") { only_bash } else { "" };
            tasks.push(hook("bash", profile.clone(), line_for("bash", guard, profile)));
        }
    }

    if login_shell.ends_with("zsh") || zshrc.exists() {
        tasks.push(hook("zsh", zshrc.clone(), line_for("zsh", "", &zshrc)));
    }

    let fish = places.config().join("fish/config.fish");
    if login_shell.ends_with("fish") || fish.exists() {
        // Unlike other shells, fish reads backslashes within single quotes.
        let quoted = format!("'{}'", program.replace('\\', "\\\\").replace('\'', "\\'"));
        let line = format!("if set -q TMUX_PANE; and test -x {quoted}; {quoted} shell-init fish | source; end");
        tasks.push(hook("fish", fish, line));
    }
    tasks
}

fn hook(shell: &'static str, file: PathBuf, line: String) -> Task {
    let description = vec!["add the hook that notes exit statuses in tmux:".into(), line.clone()];
    Task { part: Part::Hook, owner: shell, file, description, edits: Ok(vec![Edit::Block { lines: line + "\n" }]) }
}

/// `ZDOTDIR`, for which zsh itself is asked, because `.zshenv` often sets it without exporting it.
fn zsh_directory(places: &Places) -> PathBuf {
    let asked = || {
        places.home.join(".zshenv").exists().then_some(())?;
        let mut zsh = crate::system::child::command("zsh").into_std();
        let answer = zsh.args(["-c", r#"printf '\n%s' "${ZDOTDIR-}""#]).stdin(Stdio::null()).output().ok()?;
        let directory = PathBuf::from(str::from_utf8(&answer.stdout).ok()?.rsplit('\n').next()?);
        directory.is_absolute().then_some(directory)
    };
    places.named_by("ZDOTDIR").or_else(asked).unwrap_or_else(|| places.home.clone())
}

/// Raises tmux's history limit, if tmux is installed and its configuration leaves the limit low.
pub fn history(places: &Places) -> Vec<Task> {
    // tmux reads all of these that exist, in this order.
    let candidates = [
        places.home.join(".tmux.conf"),
        places.config().join("tmux/tmux.conf"),
        places.home.join(".config/tmux/tmux.conf"),
    ];
    let last = candidates.iter().rfind(|file| file.exists());
    let main = last.unwrap_or(&candidates[0]);
    let contents = files::read(main).ok().flatten().unwrap_or_default();
    // Oh my tmux! is a git checkout, and has the person's settings in a file beside it.
    let script_start = block::script_start(&contents);
    let file = Some(main.with_added_extension("local")).filter(|local| script_start.is_some() && local.exists());
    let file = file.as_ref().unwrap_or(main);
    let task = |file: &PathBuf, description: Vec<String>, lines: String| Task {
        part: Part::History,
        owner: "tmux",
        file: file.clone(),
        description,
        edits: Ok(vec![Edit::Block { lines }]),
    };
    let mut tasks = Vec::new();
    if script_start.is_some_and(|start| block::get(&contents[start..]).is_ok_and(|ours| ours.is_some())) && file != main
    {
        tasks.push(task(main, vec!["remove our lines, which break the script in this file".into()], String::new()));
    }

    let lines = Vec::from_iter(candidates.iter().chain([file]).flat_map(|file| active_lines(file)));
    let limit_in = |line: &String| match &shell_words::split(line).ok()?[..] {
        [.., option, rows] if option == "history-limit" => rows.parse::<u64>().ok(),
        _ => None,
    };
    if lines.iter().rev().find_map(limit_in) >= Some(AMPLE_HISTORY)
        || last.is_none() && on_path("tmux").next().is_none()
    {
        return tasks;
    }
    // The test keeps a higher limit, which a plug-in or an included file may have set.
    let line = format!("if -F '#{{e|<:#{{history-limit}},{AMPLE_HISTORY}}}' 'set -g history-limit {AMPLE_HISTORY}'");
    let description = vec![format!("keep {AMPLE_HISTORY} rows of history, enough for a long build:"), line.clone()];
    tasks.push(task(file, description, line + "\n"));
    tasks
}

/// The lines of a file that are not comments.
fn active_lines(file: &Path) -> Vec<String> {
    let contents = files::read(file).ok().flatten().unwrap_or_default();
    let text = String::from_utf8_lossy(&contents);
    text.lines().filter(|line| !line.trim_start().starts_with('#')).map(String::from).collect()
}
