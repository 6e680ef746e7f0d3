//! The states of real programs and of agents' screens, and `explain`.

use serde_json::json;

use crate::start;
use crate::support::screens::{AGENTS, CONVERSATION, drawing};
use crate::support::{assert_has, assert_keys, eventually};

#[test]
fn agents_are_followed_through_a_conversation_by_their_job_or_their_looks() {
    for agent in AGENTS {
        let (_iterm2, me, client) = start();
        for pane in [agent, "ssh box"].map(|command| me.tab_running(command)) {
            for (screen, state) in CONVERSATION {
                pane.feed(drawing(agent, screen).as_bytes());
                assert_keys(&client.entry(&pane.id), json!({"state": state, "agent": agent}));
            }
            assert_has(client.entry(&pane.id)["question"]["text"].to_string(), "touch x");
        }
    }
}

#[test]
fn a_shell_with_no_integration_goes_from_idle_to_asking_to_running() {
    let (_iterm2, me, client) = start();
    let pane = me.new_tab();
    let shell = pane.plain_bash("app on main ~ ");
    client.once(&pane.id, "idle");
    shell.home.write("ask", "printf 'Name: '; read name; printf 'Refreshing access token: '; read token");
    shell.enter("sh ask");
    assert_eq!(client.once(&pane.id, "needs_input")["question"]["text"], "Name:");
    shell.press("x\n");
    eventually("the label shows", || pane.text().contains("access token:"));
    assert_eq!(client.entry(&pane.id)["state"], "running");
}
