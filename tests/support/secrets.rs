//! Checks of redaction and concealment that both terminals must pass.

use serde_json::json;

use super::{Client, Follower, assert_has, assert_lacks, calls, string};

const FETCHED: &str = "Zq7mK2pXv9Lr4TnB8wYc";
const MASK: &str = "[REDACTED:secret]";

/// A secret stays redacted by every route, though the line that shows it to be one is not among those returned.
/// `print` writes to the pane, which must be empty and 24 rows high.
pub fn check_context_above_the_rows(client: &Client, pane: &str, print: impl Fn(&str)) {
    let mut follower = Follower::caught_up(client, pane);
    print(&format!("dev@box:~$ op read op://dev/db/x\n{}", "still waiting\n".repeat(15)));
    assert_has(follower.read().lines.join("\n"), "op read");
    let wait = client.begin_wait(json!({"session_id": pane, "pattern": "Zq7|REDACTED", "new_only": true}));
    print(&format!("{FETCHED}\ndev@box:~$ "));
    assert_eq!(client.finish(wait).unwrap()["line"], MASK);
    assert_eq!(follower.read().lines, [MASK]);

    // The secret is on the screen's first row, and its command far up in the history.
    print(&format!("make\n{}", "more\n".repeat(21)));
    assert!(client.text("get_screen_contents", json!({"session_id": pane})).starts_with(MASK));
    for (tool, arguments) in calls::readers(pane) {
        assert_lacks(client.call(tool, arguments).to_string(), FETCHED);
    }

    print(&format!("apiVersion: v1\ndata:\n{}kind: Secret\n", "  entry: aGVsbG8gd29ybGQ=\n".repeat(70)));
    let (mut request, mut masks) = (json!({"session_id": pane, "n_lines": 3}), 0);
    loop {
        let page = client.call("get_scrollback", request.clone());
        masks += string(&page, "text").matches(MASK).count();
        if page["earlier"].is_null() {
            break;
        }
        request["before"] = page["earlier"].clone();
    }
    assert_eq!(masks, 71);
    for n_lines in [30, 96, 5000] {
        let search = json!({"session_id": pane, "pattern": "Zq7|aGVs", "n_lines": n_lines});
        assert_eq!(client.call("search_sessions", search)["matches"], json!([]));
    }
}

pub fn check_text_in_its_background_colour(client: &Client, pane: &str, print: impl Fn(&str)) {
    let styles = ["30;40", "91;48;5;9", "38;5;1;41;7", "38;2;1;2;3;48;2;1;2;3", "38;5;231;48;2;255;255;255"];
    print(&format!("a{}b \x1b[31;42mseen\x1b[m\n", styles.map(|style| format!("\x1b[{style}mCANARY\x1b[m")).concat()));
    let screen = client.call("get_screen_contents", json!({"session_id": pane}));
    assert_eq!(screen["text"], "ab seen");
    assert_has(screen["highlighted"].to_string(), "seen");
    assert_lacks(screen.to_string(), "CANARY");
}
