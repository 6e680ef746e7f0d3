//! What a command's record says besides its status: questions, problems, and what is left out or masked.

use serde_json::json;

use crate::bench::Bench;
use crate::support::{assert_has, assert_keys, assert_lacks, calls, string};

#[test]
fn a_command_that_asks_returns_with_each_question() {
    let bench = Bench::typing();
    bench.open(json!({}));
    let first = bench.run("for n in 1 2; do printf 'Delete it? [y/N] '; read answer; done; echo got $answer");
    let asking = json!({"state": "running", "question": {"text": "Delete it? [y/N]", "options": ["y", "N"]}});
    assert_keys(&first, asking.clone());
    let result = |timeout_s: f64| {
        bench.call("get_command_result", json!({"command_id": first["command_id"], "timeout_s": timeout_s}))
    };
    assert_keys(&result(0.0), asking.clone());
    bench.call("send_keys", json!({"text": "n", "enter": true, "wait_pattern": "Delete"}));
    assert_keys(&result(55.0), asking);

    // A question that has been reported does not end a wait, so this one lasts until the command does.
    let waiting = bench.begin_with_progress("get_command_result", json!({"command_id": first["command_id"]}));
    bench.call("wait_for", json!({"pattern": "never", "timeout_s": 1}));
    bench.call("send_keys", json!({"text": "y", "enter": true}));
    let last = bench.finish(waiting).unwrap();
    assert!(last["state"] == "finished" && last.get("question").is_none(), "{last}");
    assert!(string(&last, "text").ends_with("got y"), "{last}");
}

#[test]
fn an_error_in_the_middle_of_long_output_is_kept_listed_and_placed() {
    let bench = Bench::typing();
    bench.open(json!({}));
    let error = "main.c:3:1: error: expected ';'";
    let command = format!("seq 2000; echo \"{error}\"; seq 2000");
    let record = bench.call("run_in_terminal", json!({"command": command, "max_bytes": 400}))["results"][0].take();
    let (text, problem) = (string(&record, "text"), &record["problems"][0]);
    assert!(text.len() <= 400 && text.contains(error) && record["truncated"] == true, "{record}");
    let kept = text.lines().filter(|line| !line.contains("omitted")).count();
    assert_eq!(record["omitted_lines"], 4001 - kept);
    assert_keys(problem, json!({"message": error, "file": "main.c", "line": 3}));
    let around = bench.text("get_scrollback", json!({"around": problem["at"], "n_lines": 3}));
    assert_eq!(around, format!("2000\n{error}\n1"));
}

#[test]
fn a_secret_is_masked_across_the_right_edge_and_does_not_take_the_end_of_the_output_with_it() {
    let bench = Bench::typing();
    bench.open(json!({}));
    let token = calls::token();
    let (start, rest) = token.split_at(12);
    let value = &token[4..];
    let file = bench.home.write("text", &format!("{start:>200}\n{rest}\npassword:\n  {value}\nAPI_TOKEN={value}"));
    let record = bench.run(&format!("cat {file}"));
    assert_keys(&record, json!({"exit_status": 0, "truncated": false}));
    assert_lacks(string(&record, "text"), "Zq7");
    assert!(string(&record, "text").ends_with("API_TOKEN=[REDACTED:token]"), "{record}");
}

#[test]
fn output_whose_start_is_gone_says_why() {
    let bench = Bench::typing();
    bench.open(json!({}));
    let record = bench.run(r"echo old; printf '\033[H\033[2J\033[3Jnew\n'");
    assert_keys(&record, json!({"text": "new", "truncated": true}));
    assert_has(string(&record, "note"), "cleared");
}
