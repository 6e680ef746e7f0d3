//! The README's questions, each answered by one call, in shells that have no hook and no integration.

use std::process::ExitCode;

use serde_json::json;

use crate::report::Report;
use crate::support::{Terminal, assert_has, assert_keys, eventually, listed_ids, string};

/// A watcher that compiles a file whenever it has changed.
const WATCHER: &str = r#"while sleep 0.2; do
    [ "$(cat cart.c)" = "$last" ] && continue
    last=$(cat cart.c)
    echo "Change detected, rebuilding..."
    if cc -fsyntax-only cart.c; then echo "Build succeeded"; else echo "Build failed. Waiting for changes"; fi
done"#;

pub fn ask(terminal: &Terminal) -> ExitCode {
    let (client, mut report, files) = (terminal.server().start(), Report::default(), &terminal.sandbox);
    let [building, serving, asking] = [terminal.bash_beside(), terminal.bash(), terminal.bash()];
    let before = client.call("get_activity", json!({}));
    let source = files.write("main.c", "int main(void) { return port; }\n");

    report.check("get_command_output", || {
        terminal.execute(&building, &format!("cc -fsyntax-only {source}"));
        terminal.execute(&building, "echo later");
        let build = client.call("get_command_output", json!({"session_id": "sibling", "failed": true}));
        assert_keys(&build, json!({"boundaries": "inferred", "exit_status": null}));
        assert_keys(&build["problems"][0], json!({"file": source, "line": 1}));
        "why the build failed: the compiler's error, with its file and line"
    });
    report.check("wait_for", || {
        let server = files.write("serve", "echo starting; read go; echo \"$1\"");
        for (last_words, outcome) in [("listening", "matched"), ("'Error: no database'", "command_end")] {
            terminal.enter(&serving, &format!("sh {server} {last_words}"));
            eventually("the server starts", || terminal.screen(&serving).ends_with("starting"));
            let arguments = json!({"session_id": "cmd:serve", "pattern": "listening"});
            let waiting = client.begin_wait(arguments);
            terminal.press(&serving, "\n");
            assert_keys(&client.finish(waiting).unwrap(), json!({"outcome": outcome}));
            terminal.await_prompt(&serving);
        }
        "whether the server is up: it listens, and after a restart it has crashed"
    });
    report.check("search_sessions", || {
        let found = client.call("search_sessions", json!({"pattern": "undeclared"}));
        assert_eq!(found["matches"][0]["session_id"], building);
        "where that error was"
    });
    report.check("wait_for", || {
        let waiting = client.begin_wait(json!({"session_ids": ["others"], "until": ["needs_input"]}));
        terminal.enter(&asking, &format!("rm -i {source}"));
        let asked = client.finish(waiting).unwrap();
        assert_keys(&asked, json!({"session_id": asking, "outcome": "needs_input"}));
        assert_has(string(&asked["question"], "text"), "main.c");
        "the next pane to ask, with its question"
    });
    report.check("list_sessions", || {
        assert_eq!(listed_ids(&client.call("list_sessions", json!({"state": "needs_input"}))), [&asking]);
        "which pane needs the person"
    });
    report.check("get_activity", || {
        let activity = client.call("get_activity", json!({"cursor": before["cursor"]}));
        let panes = activity["sessions"].as_array().unwrap();
        let ended = Vec::from_iter(panes.iter().map(|pane| pane["commands"].as_array().unwrap().len()));
        assert_eq!(ended, [2, 2, 0], "the commands that ended in each pane");
        "what has happened in all three panes"
    });
    let shop = files.directory("shop");
    files.write("shop/cart.c", "int total = 1;\n");
    let watching = terminal.bash_in(&shop);
    terminal.enter(&watching, &format!("sh {}", files.write("watch", WATCHER)));
    terminal.await_text(&watching, "Build succeeded");
    for (source, health) in [("int total = price;\n", "failing"), ("int total = 2;\n", "ok")] {
        report.check("check_project", || {
            files.write("shop/cart.c", source);
            let project = client.call("check_project", json!({"directory": shop}));
            let problem = &project["sessions"][0]["problems"][0];
            assert_eq!(
                (string(&project, "health"), problem["file"].as_str()),
                (health, (health != "ok").then_some("cart.c"))
            );
            format!("straight after an edit, the watcher is {health}")
        });
    }
    report.check("set_status", || {
        let badge = || client.call("get_session_info", json!({}))["badge"].take();
        let own = badge();
        client.call("set_status", json!({"state": "working", "text": "Fixing the build"}));
        assert_eq!(badge(), "Fixing the build");
        client.call("clear_annotations", json!({}));
        assert_eq!(badge(), own);
        "marks the agent's tab, and puts it back"
    });
    report.finish()
}
