//! Why a command failed, under a shell with no hook.

use serde_json::{Value, json};

use crate::support::{Client, Tmux, assert_has, assert_keys, string};
use crate::{BINARY, start};

/// A pane in which a script has printed `text`.
fn after_printing(tmux: &Tmux, text: &str) -> String {
    let pane = tmux.bash();
    let tool = tmux.sandbox.write("tool", &format!("cat '{}'\n", tmux.sandbox.write("printed", text)));
    tmux.execute(&pane, &format!("sh '{tool}'"));
    pane
}

fn output(client: &Client, pane: &str) -> Value {
    client.call("get_command_output", json!({"session_id": pane, "max_bytes": 2000}))
}

#[test]
fn tests_are_named_and_counted_and_share_the_budget_with_the_text() {
    let (tmux, client) = start();
    let report = |number| format!("--- FAIL: Test{number} (0.00s)\n    cart_test.go:{number}: got 3\n");
    let result = output(&client, &after_printing(&tmux, &String::from_iter((1..=60).map(report))));
    assert_keys(&result, json!({"problem_count": 60, "truncated": true}));
    assert_keys(&result["problems"][1], json!({"test": "Test2", "file": "cart_test.go", "line": 2}));
    assert_has(string(&result["problems"][1], "message"), "got 3");
    assert!(result["problems"].to_string().len() + string(&result, "text").len() <= 2000, "{result}");
}

#[test]
fn a_red_message_is_a_failure_in_any_language() {
    let (tmux, client) = start();
    for (colour, is_red) in [("31", true), ("38;5;196", true), ("38;2;224;60;70", true), ("32", false)] {
        let pane = after_printing(&tmux, &format!("Verbinde\n\x1b[{colour}mDer Dienst antwortet nicht\x1b[m\n"));
        let (result, line) = (output(&client, &pane), is_red.then_some("Der Dienst antwortet nicht"));
        assert_eq!((result["failure"].as_str(), result["problems"][0]["message"].as_str()), (line, line), "{colour}");
    }
}

#[test]
fn the_manuals_rule_works_and_explain_names_it_and_is_audited() {
    let manual = std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/docs/rules.md")).unwrap();
    let (rules, _) =
        manual.split("```toml\n").find(|block| block.starts_with("[[error]]")).unwrap().split_once("```").unwrap();
    let tmux = Tmux::default();
    tmux.sandbox.write("config/mcp-server-iterm2/rules.toml", rules);
    let server = tmux.server(BINARY).env("XDG_CONFIG_HOME", tmux.sandbox.path("config"));
    let pane = after_printing(&tmux, "HALT site.yml@12 no hosts\nbye\n");
    assert_keys(&output(&server.start(), &pane)["problems"][0], json!({"file": "site.yml", "line": 12}));
    let explained = server.run(&["--audit-log", &tmux.sandbox.path("audit"), "explain", &pane]);
    assert_has(explained.stdout, "failure   deploy.halt (yours): HALT site.yml@12 no hosts\n");
    let entry = serde_json::from_str(&tmux.sandbox.read("audit")).unwrap();
    assert_keys(&entry, json!({"tool": "explain", "pane": pane, "outcome": "ok"}));
}
