//! A real server in a pane, and what must be known of its ports on either terminal.

use serde_json::json;

use super::{Client, Sandbox, Server, assert_has, assert_keys, assert_lacks, eventually, listed, listed_ids};

/// A command line that starts the server below a shell, as npm would.
pub fn command(sandbox: &Sandbox) -> String {
    format!("sh -c 'perl {}; true'", sandbox.write("listen.pl", include_str!("listen.pl")))
}

/// `text` reads `pane`, in which the command has been entered. The client's own pane is another.
pub fn check(server: &Server, client: &Client, pane: &str, text: impl Fn() -> String) {
    eventually("the server listens", || text().contains(" ready"));
    let printed = text().rsplit_once("ports ").unwrap().1.to_owned();
    let mut ports = Vec::from_iter(printed.split(' ').map_while(|port| port.parse::<u16>().ok()));
    assert_eq!(ports.len(), 2, "{printed}");
    ports.dedup();

    for port in &ports {
        let info = client.call("get_session_info", json!({"session_id": format!("port:{port}")}));
        assert_keys(&info, json!({"session_id": pane, "ports": ports}));
    }
    for listed in listed(&client.call("list_sessions", json!({"detail": true}))) {
        assert_eq!(listed.get("ports"), (listed["session_id"] == pane).then_some(&json!(ports)));
    }
    assert_has(client.error("get_session_info", json!({"session_id": "port:1"})), "not found");
    assert_has(client.error("get_session_info", json!({"session_id": "port:web"})), "port:3000");
    let listing =
        server.clone().args(&["--hide", &format!("port:{}", ports[0])]).start().call("list_sessions", json!({}));
    assert!(listed_ids(&listing).len() == 1 && listed_ids(&listing) != [pane], "{listing}");
    assert_lacks(text(), "connected");
}
