//! Text, selections, variables and search, none of which may leave a trace.

use serde_json::{Value, json};

use crate::support::tmux::SILENT;
use crate::support::{Tmux, assert_has, assert_keys, calls, numbered, string};
use crate::{eavesdropped, start};

#[test]
fn text_is_what_the_person_sees_even_with_no_locale() {
    let (tmux, client) = start();
    let (wrapped, wide) = (format!("{} b", "a".repeat(79)), format!("x{}e\u{301}", "界".repeat(45)));
    let protocol = "%end 1 2 1\n#{pane_id} \\033 $HOME";
    tmux.print("%0", &format!("{wrapped}\n{wide}\n\na\x1b[3Cb   \n\x1b[31mred \x1b[8munseen\x1b[0m\n{protocol}\n"));
    for tool in ["get_screen_contents", "get_scrollback", "get_recent_output"] {
        assert_eq!(client.text(tool, json!({})), format!("{wrapped}\n{wide}\n\na   b\nred\n{protocol}"), "{tool}");
    }
}

#[test]
fn the_screen_has_a_relative_cursor_and_keeps_a_suggestion_out_of_its_text() {
    let (tmux, client) = start();
    tmux.print("%0", &format!("{}{}\n$ git \x1b[2mpush\x1b[0m\x1b[4D", numbered(0..100), "w".repeat(90)));
    let text = format!("{}{}\n$ git", numbered(79..100), "w".repeat(90));
    let expected =
        json!({"text": text, "cursor": {"row": 22, "col": 6}, "suggestion": "push", "alternate_screen": false});
    assert_keys(&client.call("get_screen_contents", json!({})), expected);
    tmux.print("%0", "\x1b[?1049h\x1b[Heditor");
    assert_keys(&client.call("get_screen_contents", json!({})), json!({"text": "editor", "alternate_screen": true}));
}

#[test]
fn scrollback_pages_up_to_the_top_while_output_goes_on() {
    let (tmux, client) = start();
    tmux.print("%0", &numbered(0..300));
    let mut page = client.call("get_scrollback", json!({"max_bytes": 500}));
    assert!(page["truncated"] == true && string(&page, "text").len() <= 500, "{page}");
    let mut text = format!("{}\n", string(&page, "text"));
    while !page["earlier"].is_null() {
        tmux.print("%0", "later\n");
        page = client.call("get_scrollback", json!({"n_lines": 70, "before": page["earlier"]}));
        text = format!("{}\n{text}", string(&page, "text"));
    }
    assert_eq!(text, numbered(0..300));
}

#[test]
fn the_selection_is_read_without_copying_it() {
    let (tmux, client) = start();
    tmux.run(&["set-option", "-gw", "mode-keys", "emacs"]);
    tmux.print("%0", &format!("{}one two\nthree\n", numbered(0..50)));
    assert_eq!(client.text("get_selection", json!({})), "");
    let keys =
        [(2, "cursor-up"), (1, "start-of-line"), (4, "cursor-right"), (1, "begin-selection"), (1, "cursor-down")];
    copy_mode(&tmux, "%0", &keys);
    let selected = client.text("get_selection", json!({}));
    assert_eq!(tmux.run(&["list-buffers"]), "");
    tmux.run(&["send-keys", "-t", "%0", "-X", "copy-selection"]);
    assert_has(&selected, "two\nthr");
    assert_eq!(selected, tmux.run(&["show-buffer"]));
}

fn copy_mode(tmux: &Tmux, pane: &str, keys: &[(usize, &str)]) {
    tmux.run(&["copy-mode", "-t", pane]);
    for (count, key) in keys {
        tmux.run(&["send-keys", "-t", pane, "-X", "-N", &count.to_string(), key]);
    }
}

#[test]
fn one_cell_is_a_selection_with_vi_keys_only() {
    let (tmux, client) = start();
    tmux.print("%0", "one two\n");
    for (keys, selected) in [("vi", "t"), ("emacs", "")] {
        tmux.run(&["set-option", "-gw", "mode-keys", keys]);
        copy_mode(&tmux, "%0", &[(1, "cursor-up"), (1, "start-of-line"), (4, "cursor-right")]);
        assert_eq!(client.text("get_selection", json!({})), "");
        copy_mode(&tmux, "%0", &[(1, "begin-selection")]);
        assert_eq!(client.text("get_selection", json!({})), selected);
        copy_mode(&tmux, "%0", &[(1, "cancel")]);
    }
}

#[test]
fn a_selection_in_a_long_history_is_read_alone_whatever_was_printed_since() {
    let tmux = Tmux::default();
    tmux.run(&["set-option", "-g", "history-limit", "20000", ";", "set-option", "-gw", "mode-keys", "vi"]);
    let pane = tmux.window(SILENT);
    tmux.print(&pane, &numbered(0..10_000));
    let client = eavesdropped(&tmux).start();
    let keys = [(3000, "cursor-up"), (1, "start-of-line"), (1, "begin-selection"), (1, "cursor-down")];
    copy_mode(&tmux, &pane, &keys);
    copy_mode(&tmux, &pane, &[(8, "cursor-right")]);
    for later in [0, 300] {
        tmux.print(&pane, &"later\n".repeat(later));
        assert_eq!(client.text("get_selection", json!({"session_id": pane})), "line 7000\nline 7001");
    }
    let captured = tmux.sandbox.read("printed").matches("line ").count();
    assert!(captured < 5000, "{captured} lines were captured");
}

#[test]
fn a_row_that_is_rewritten_and_erased_no_longer_wraps() {
    let (tmux, client) = start();
    let table = format!("{:90}value", "label");
    tmux.print("%0", &format!("Fetching {}\n\x1b[2AFetched\x1b[K\nready\x1b[K\n{table}\n", "x".repeat(90)));
    assert_eq!(client.text("get_screen_contents", json!({})), format!("Fetched\nready\n{table}"));
}

#[test]
fn session_info_and_variables_use_the_usual_names() {
    let (tmux, client) = start();
    tmux.run(&["select-pane", "-t", "%0", "-T", "büild"]);
    let (tty, path) = (tmux.format("%0", "#{pane_tty}"), json!(tmux.sandbox.root()));
    let expected = json!({
        "session_id": "%0", "name": "büild", "working_directory": path, "profile_name": null, "tty": tty,
        "dimensions": {"cols": 80, "rows": 24}, "backend": "tmux", "job": "cat", "me_determined_by": "TMUX_PANE",
    });
    assert_keys(&client.call("get_session_info", json!({})), expected);
    let value =
        |name: &str| client.try_call("get_variable", json!({"name": name})).map(|mut result| result["value"].take());
    assert_eq!(["session.path", "session.tty", "session.jobName"].map(value), [path, json!(tty), json!("cat")].map(Ok));
    assert_eq!(value("user.unset"), Ok(Value::Null));
    assert!(!value("tab.title").unwrap().is_null() && !value("window.id").unwrap().is_null());
    assert_has(value("*").unwrap().to_string(), &tty);
    for format in ["#{pid}", "socket_path", "user.x}#{pid"] {
        assert_eq!(value(format).unwrap_or_default(), Value::Null, "{format}");
    }
    assert_has(format!("{:?}", client.try_call("list_profiles", json!({}))), "tmux");
}

#[test]
fn search_covers_every_pane_but_me_newest_first() {
    let (tmux, client) = start();
    let other = tmux.window(SILENT);
    tmux.print("%0", "error: mine\n");
    tmux.print(&other, &format!("a\nerror: old\nb\n{}error: new\n", numbered(0..500)));
    let found = client.call("search_sessions", json!({"pattern": "^error", "context": 1}));
    assert_eq!(found["matches"].as_array().unwrap().len(), 2);
    assert_keys(
        &found["matches"][1],
        json!({"session_id": other, "line": "error: old", "before": ["a"], "after": ["b"]}),
    );
}

#[test]
fn reading_leaves_no_trace() {
    let (tmux, client) = start();
    let other = tmux.split(&tmux.window(SILENT), SILENT);
    tmux.print(&other, "text\n");
    tmux.run(&["set-hook", "-g", "client-attached", "set -g @attached 1"]);
    let layout = "#{pane_id} #{pane_active} #{window_active} #{window_layout} #{session_last_attached} #{pane_in_mode}";
    let state = || {
        let options = ["-g", "-s", "-w", "-p"].map(|scope| tmux.run(&["show-options", scope, "-t", &other]));
        (options, tmux.run(&["list-panes", "-a", "-F", layout, ";", "list-buffers", ";", "list-clients"]))
    };
    let before = state();
    for (tool, arguments) in calls::readers(&other) {
        client.call(tool, arguments);
    }
    client.call("list_sessions", json!({"detail": true}));
    assert_eq!(state(), before);
}

#[test]
fn tmux_is_found_when_the_path_leaves_it_out() {
    let (tmux, _) = start();
    let finished = tmux.server(crate::BINARY).env("PATH", "/nowhere").run(&["doctor"]);
    // Where the tests run another tmux than the installed one, the two may refuse each other.
    assert!(!finished.stdout.contains("cannot run its client"), "{finished:?}");
}

#[test]
fn a_screen_is_a_resource_that_announces_its_changes() {
    let (tmux, client) = start();
    let pane = tmux.window(SILENT);
    let resource = json!({"uri": format!("terminal://sessions/{}/screen", pane.replace('%', "%25"))});
    client.request("resources/subscribe", resource.clone()).unwrap();
    tmux.print(&pane, "changed");
    crate::support::eventually("an update", || !client.notifications("notifications/resources/updated").is_empty());
    assert_eq!(client.request("resources/read", resource).unwrap()["contents"][0]["text"], "changed");
}

#[test]
fn a_long_read_of_an_idle_pane_is_never_stale() {
    let (tmux, client) = start();
    let pane = tmux.window(SILENT);
    let read = || client.text("get_scrollback", json!({"session_id": pane, "n_lines": 1000}));
    tmux.print(&pane, &numbered(0..900));
    crate::support::eventually("a second has passed", || tmux.format(&pane, "#{e|<:#{window_activity},%s}") == "1");
    assert_eq!([read(), read()], [numbered(0..900).trim_end(); 2]);
    tmux.run(&["clear-history", "-t", &pane]);
    assert_eq!(read(), numbered(877..900).trim_end());
    tmux.print(&pane, "more\n");
    assert_eq!(read(), numbered(877..900) + "more");
}

#[test]
fn a_long_read_of_a_printing_pane_is_never_stale() {
    let (tmux, client) = start();
    let read = || client.text("get_scrollback", json!({"n_lines": 1500, "max_bytes": 1_000_000}));
    let mut end = 0;
    for count in [1800, 1, 0, 30, 250, 5, 900, 2] {
        tmux.print("%0", &numbered(end..end + count));
        end += count;
        assert_eq!(read(), numbered(end - 1500..end).trim_end(), "after {count} more");
    }
    // The same build again, to the same row, but for one line far above the screen.
    for verdict in ["test: FAILED", "test: passed", "test: \x1b[8mhidden\x1b[0m"] {
        tmux.print("%0", &format!("\x1b[H\x1b[2J\x1b[3J{}{verdict}\n{}", numbered(0..300), numbered(300..1400)));
        let shown = verdict.split(" \x1b").next().unwrap();
        assert_eq!(read(), format!("{}{shown}\n{}", numbered(0..300), numbered(300..1400).trim_end()));
    }
}

#[test]
fn a_long_read_captures_styles_only_for_what_is_new() {
    let tmux = Tmux::default();
    tmux.print("%0", &String::from_iter((0..2500).map(|number| format!("\x1b[31mline\x1b[0m {number}\n"))));
    let client = eavesdropped(&tmux).start();
    let styled_so_far = || {
        tmux.print("%0", "more\n");
        assert_has(client.text("get_scrollback", json!({"n_lines": 1500})), "line 1200\n");
        tmux.sandbox.read("printed").matches("\x1b[31m").count()
    };
    let [first, second] = [styled_so_far(), styled_so_far()];
    assert!(first > 1400 && second - first < 200, "{first}, then {second}");
}

#[test]
fn what_the_persons_hooks_print_is_not_the_panes_text() {
    let (tmux, client) = start();
    let text = format!("\n{}{}", numbered(0..100), "w".repeat(100));
    tmux.print("%0", &text);
    for hook in ["after-capture-pane", "after-display-message"] {
        tmux.run(&["set-hook", "-g", hook, "display-message -p 'from a hook' ; display-message -p again"]);
        assert_eq!(client.text("get_scrollback", json!({"n_lines": 200})), text, "{hook}");
    }
}

#[test]
fn a_menus_selected_item_is_highlighted_and_a_backdrop_is_not() {
    let (tmux, client) = start();
    let menus = [
        "one\n\x1b[7mtwo\x1b[0m\nthree\nfour",
        "one\n\x1b[1;48;5;236mtwo\x1b[0m\nthree\nfour",
        "\x1b[44mone\n\x1b[48;2;200;0;0mtwo\x1b[44m\nthree\nfour\x1b[0m",
    ];
    for menu in menus {
        tmux.print("%0", &format!("\x1b[H\x1b[2J{menu}"));
        let screen = client.call("get_screen_contents", json!({}));
        assert_eq!(screen["highlighted"], json!([{"row": 1, "text": "two"}]), "{menu:?}");
    }
}

#[test]
fn a_detailed_listing_reads_many_panes_in_a_few_requests() {
    let tmux = Tmux::default();
    let mut expected = Vec::from_iter((0..110).map(|number| {
        // tmux and we disagree about the width of the emoji, so those panes may be read twice.
        let line = format!("pane {number} {}.", ["x", "界", "\u{2764}\u{FE0F}"][number % 3].repeat(50));
        let pane = tmux.window(SILENT);
        tmux.print(&pane, &format!("{line}\n"));
        (pane, format!("pane {number} "))
    }));
    let listing = eavesdropped(&tmux).start().call("list_sessions", json!({"detail": true}));
    for tab in listing["windows"][0]["tabs"].as_array().unwrap().iter().skip(1).rev() {
        let (pane, (id, start)) = (&tab["sessions"][0], expected.pop().unwrap());
        assert!(pane["session_id"] == id && string(pane, "last_line").starts_with(&start), "{pane}");
    }
    assert_eq!(expected, []);
    let batches = tmux.sandbox.read("printed").matches(&tmux.format("%0", "#{version}V")).count();
    assert!((1..10).contains(&batches), "{batches} batches");
}
