//! The hooks of `setup --with feedback`.

use std::process::Command;

use serde_json::json;

use crate::Home;
use crate::support::{assert_has, assert_lacks, string};

#[test]
fn hooks_are_added_only_when_asked_for_follow_the_flags_and_are_taken_out() {
    let home = Home::new().with_clients();
    let theirs = json!({"hooks": [{"type": "command", "command": "say done"}]});
    home.write(".claude/settings.json", &json!({"hooks": {"Stop": [theirs]}}).to_string());
    let before = home.contents();
    assert_has(home.setup(&[]), "--with feedback");
    assert_has(home.server().run(&["doctor"]).stdout, "Claude Code: no feedback");

    home.setup(&["--with", "feedback", "--no-redact"]);
    home.setup(&["--backend", "tmux"]);
    let events =
        [(".claude/settings.json", "Stop"), (".codex/hooks.json", "Stop"), (".gemini/settings.json", "AfterAgent")];
    for (file, event) in events {
        let groups = home.json(file)["hooks"][event].take();
        let [others @ .., ours] = &groups.as_array().unwrap()[..] else { panic!("{groups}") };
        assert!(others.iter().all(|other| *other == theirs), "{groups}");
        assert_has(string(&ours["hooks"][0], "command"), "--backend tmux feedback");
        assert_lacks(ours.to_string(), "no-redact");
    }
    let doctor = home.server().run(&["doctor"]).stdout;
    ["ok   Claude Code: feedback", "ok   Gemini CLI: feedback", "once you trust them"]
        .iter()
        .for_each(|it| assert_has(&doctor, it));
    home.write(".local/state/mcp-server-iterm2/feedback/0123456789abcdef.json", "[1]");
    home.setup(&["--undo"]);
    assert_eq!(home.contents(), before);
}

#[test]
fn undo_takes_the_hooks_out_of_a_file_that_has_changed_since() {
    let home = Home::new().with_clients();
    home.setup(&["--with", "feedback"]);
    home.setup(&["--backend", "tmux"]);
    let mut settings = home.json(".claude/settings.json");
    settings["disableAllHooks"] = true.into();
    home.write(".claude/settings.json", &settings.to_string());
    assert_has(home.server().run(&["doctor"]).stdout, "switched off by `disableAllHooks`");
    home.setup(&["--undo"]);
    assert_eq!(home.json(".claude/settings.json"), json!({"disableAllHooks": true}));
}

#[test]
fn a_hook_is_silent_and_succeeds_when_it_fails_or_the_program_is_gone() {
    let home = Home::with_program_in("my 'tools'").with_clients();
    home.setup(&["--with", "feedback"]);
    let command = string(&home.json(".claude/settings.json")["hooks"]["Stop"][0]["hooks"][0], "command").to_owned();
    for _ in ["with no input", "with no program"] {
        let output = Command::new("sh").args(["-c", &command]).env("HOME", home.path("")).output().unwrap();
        assert!(output.status.success() && output.stdout.is_empty() && output.stderr.is_empty(), "{output:?}");
        let _ = std::fs::remove_file(&home.program);
    }
}
