//! Why a command failed.

use serde_json::json;

use crate::start;
use crate::support::assert_keys;

#[test]
fn a_red_line_is_the_problem_of_a_command_that_failed_and_of_no_other() {
    let (_iterm2, me, client) = start();
    me.prompt();
    for (colour, status) in [("31", 1), ("38;2;224;60;70", 1), ("31", 0)] {
        me.command("./abgleich", &format!("Verbinde\n\x1b[{colour}mDer Dienst antwortet nicht\x1b[m\nEnde\n"), status);
        let result = client.call("get_command_output", json!({}));
        let expected = (status != 0).then_some("Der Dienst antwortet nicht");
        assert_eq!(result["problems"][0]["message"].as_str(), expected, "{result}");
    }
}

#[test]
fn a_failing_test_is_named_behind_a_runners_prefix() {
    let (_iterm2, me, client) = start();
    me.prompt();
    let report = "web:test:   ● cart › adds\nweb:test:     Expected: 4\nweb:test:       at it (cart.test.js:2:17)\n";
    me.command("turbo test", report, 1);
    let result = client.call("get_command_output", json!({}));
    assert_keys(&result, json!({"problem_count": 1}));
    assert_keys(&result["problems"][0], json!({"test": "cart › adds", "file": "cart.test.js", "line": 2}));
}
