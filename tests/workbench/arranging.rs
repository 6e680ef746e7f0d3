//! Moving, sizing and naming.

use serde_json::json;

use crate::bench::Bench;
use crate::support::{Tmux, assert_has, eventually};

#[test]
fn each_action_does_what_it_says() {
    let bench = Bench::new(&["--allowed-commands", "cat"]);
    for (name, place) in [("a", "session"), ("b", "right"), ("c", "session")] {
        bench.open(json!({"command": "cat", "name": name, "place": place}));
    }
    for (mut arguments, format, expected) in [
        (json!({"action": "select"}), "#{pane_active}", "1"),
        (json!({"action": "rename", "name": "#{pid}"}), "#{pane_title}", "#{pid}"),
        (json!({"action": "rename", "name": "#(w)", "scope": "window"}), "#{window_name}", "#(w)"),
        (json!({"action": "rename", "name": "#{s}", "scope": "session"}), "#{session_name}", "#{s}"),
        (json!({"action": "resize", "width": 30}), "#{pane_width}", "30"),
        (json!({"action": "zoom"}), "#{pane_width}", "200"),
        (json!({"action": "zoom"}), "#{pane_width}", "200"),
        (json!({"action": "zoom", "enabled": "null"}), "#{pane_width}", "200"),
        (json!({"action": "zoom", "enabled": false}), "#{pane_width}", "30"),
        (json!({"action": "swap", "target": "%0"}), "#{pane_index}", "0"),
        (json!({"action": "layout", "layout": "even-vertical"}), "#{pane_width} #{window_zoomed_flag}", "200 0"),
        (json!({"action": "synchronize"}), "#{pane_synchronized}", "1"),
        (json!({"action": "sync-panes", "enabled": false}), "#{pane_synchronized}", "0"),
        (json!({"action": "Synchronise"}), "#{pane_synchronized}", "1"),
        (json!({"action": "preset", "name": "even-horizontal"}), "#{pane_height}", "50"),
        (json!({"action": "break"}), "#{window_panes} #{session_id}", "1 $0"),
        (json!({"action": "move", "target": "%2"}), "#{session_name} #{session_windows}", "c 2"),
        (json!({"action": "join", "target": "%2", "place": "below"}), "#{window_panes} #{pane_at_top}", "2 0"),
    ] {
        arguments["session_id"] = "%1".into();
        bench.call("arrange", arguments.clone());
        assert_eq!(bench.tmux.format("%1", format), expected, "{arguments}");
    }
    assert_eq!(bench.call("get_session_info", json!({}))["session_id"], "%1");
    assert_has(bench.error("arrange", json!({"action": "rename", "name": "a"})), "another terminal");
    assert_has(bench.error("arrange", json!({"action": "swap"})), "target is required");
    assert_has(bench.error("arrange", json!({"action": "resize"})), "width or height");
}

#[test]
fn a_command_that_follows_resizes_sees_the_last_size() {
    let bench = Bench::typing();
    bench.open(json!({}));
    for width in [120, 80, 60] {
        bench.call("arrange", json!({"action": "resize", "width": width, "height": 20}));
    }
    assert_eq!(bench.run("stty size")["text"], "20 60");
}

#[test]
fn a_command_that_follows_splits_a_layout_or_closes_sees_its_panes_size() {
    let bench = Bench::typing();
    bench.open(json!({}));
    let assert_size = |pane: &str| {
        let ran = bench.call("run_in_terminal", json!({"session_id": pane, "command": "stty size"}));
        assert_eq!(ran["results"][0]["text"], bench.tmux.format(pane, "#{pane_height} #{pane_width}"));
    };
    for place in ["right", "below", "right"] {
        bench.open(json!({"session_id": "%0", "place": place}));
    }
    assert_size("%0");

    bench.call("layouts", json!({"action": "save", "name": "dev"}));
    for pane in ["%3", "%2", "%1"] {
        bench.call("close_terminal", json!({"session_id": pane, "confirm": true}));
    }
    assert_size("%0");

    let applied = bench.call("layouts", json!({"action": "apply", "name": "dev"}));
    assert_size(applied["session_id"].as_str().unwrap());
}

#[test]
fn a_client_is_detached() {
    let tmux = Tmux::named("shared");
    let client = tmux.attach(&[]);
    let bench = Bench::new(&["--tmux-socket", &tmux.socket]);
    assert_has(bench.error("arrange", json!({"action": "detach", "session_id": "%0", "client": "other"})), &client.tty);
    bench.call("arrange", json!({"action": "detach", "session_id": "%0"}));
    eventually("the client has gone", || tmux.run(&["list-clients"]).is_empty());
}
