//! Keys that wait for their answer, at real line editors.

use serde_json::{Value, json};

use crate::bench::Bench;
use crate::support::sandbox::find_program;
use crate::support::{assert_has, assert_keys, assert_lacks, calls, string};

fn running(command: &str) -> Bench {
    let bench = Bench::new(&["--allow-typing", "--launcher", &format!("program={command}")]);
    bench.open(json!({"launcher": "program"}));
    bench
}

fn enter(bench: &Bench, text: &str, wait_pattern: &str) -> Value {
    bench.call("send_keys", json!({"text": text, "enter": true, "wait_pattern": wait_pattern}))
}

#[test]
fn the_echo_never_matches_at_any_shell_however_long_or_early_it_is() {
    for shell in ["dash", "bash", "zsh", "fish"] {
        let bench = running(&format!("sh -c 'sleep 0.5; exec {}'", find_program(shell)));
        let long = "word ".repeat(90);
        for text in ["echo word | tr o a", &format!(": {long}; echo ward"), ": word\n: word word\necho word | tr o a"] {
            let reply = enter(&bench, text, "word|ward$");
            assert!(reply["outcome"] == "matched" && string(&reply, "line").ends_with("ward"), "{shell}: {reply}");
            assert_lacks(string(&reply, "line"), "echo");
        }
    }
}

#[test]
fn a_repl_is_driven_from_prompt_to_prompt() {
    let bench = running(&find_program("python3"));
    bench.await_screen(">>>");
    assert_eq!(enter(&bench, "import time; time.sleep(0.5); 6 * 7", ">>> $")["text"], "42\n>>>");
    assert_eq!(enter(&bench, "1", "^1$")["line"], "1");
    let asked = enter(&bench, "input('Name: ').upper()", "Name: $");
    assert_eq!(asked["question"]["text"], "Name:");
    assert_eq!(enter(&bench, "bo", "(?i)bo")["line"], "'BO'");

    let arguments = json!({"text": "print(*range(3000), sep='\\n')", "enter": true, "wait_pattern": "^2999$"});
    let all = bench.call("send_keys", arguments);
    assert_has(string(&all, "text"), &Vec::from_iter((0..3000).map(|number| number.to_string())).join("\n"));
    assert_keys(&enter(&bench, "exit(3)", "never"), json!({"outcome": "closed"}));
}

#[test]
fn an_answer_that_repeats_the_input_matches_and_earlier_output_does_not() {
    let bench = running("cat");
    assert_keys(&enter(&bench, "hello", "hello"), json!({"outcome": "matched", "text": "hello"}));
    let late = bench.call("send_keys", json!({"text": "hello", "wait_pattern": "hello", "timeout_s": 0.5}));
    assert_keys(&late, json!({"ok": true, "outcome": "timeout", "text": ""}));
    bench.call("send_keys", json!({"text": " again", "enter": true}));
    assert_eq!(bench.call("wait_for", json!({"cursor": late["cursor"], "pattern": "again"}))["line"], "hello again");
}

#[test]
fn a_silence_ends_the_wait_and_the_text_is_redacted_and_within_its_budget() {
    let bench = running(&format!("sh -c 'stty -echo; echo up; read line; echo {}; seq 500; exec cat'", calls::token()));
    bench.await_screen("up");
    let reply = bench.call("send_keys", json!({"text": "y", "enter": true, "quiet_ms": 1500, "max_bytes": 200}));
    assert_keys(&reply, json!({"outcome": "quiet", "truncated": true}));
    let text = string(&reply, "text");
    assert!(text.starts_with("[REDACTED:") && text.ends_with("\n500") && text.len() <= 200, "{text}");
}

#[test]
fn nothing_is_typed_if_the_pattern_is_invalid() {
    let bench = running("cat");
    assert_has(bench.error("send_keys", json!({"text": "x", "wait_pattern": "("})), "wait_pattern is an invalid");
    assert_eq!(enter(&bench, "y", ".")["line"], "y");
}

#[test]
fn a_full_screen_program_matches_only_on_what_it_has_newly_drawn() {
    let script = r#"printf "\033[?1049hold result\nsearch: "; read query; printf "found $query\nnew result"; exec cat"#;
    let bench = running(&format!("sh -c '{script}'"));
    bench.await_screen("search:");
    let reply = enter(&bench, "my result", "result");
    assert_eq!(reply["line"], "new result");
    assert_has(string(&reply, "text"), "old result");
}
