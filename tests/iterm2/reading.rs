//! Text, selections, variables and search.

use serde_json::{Value, json};

use crate::support::iterm2::{DEFAULT_GUID, Place};
use crate::support::{assert_has, assert_keys, numbered, string};
use crate::{BINARY, start};

#[test]
fn text_is_what_the_person_sees() {
    let (_iterm2, me, client) = start();
    let (wrapped, wide) = (format!("{} b", "a".repeat(79)), format!("x{}😀e\u{301}", "界".repeat(45)));
    me.print(&format!("{wrapped}\n{wide}\n\na\x1b[3Cb   \n😀 \x1b[8munseen\x1b[0m\ntag\u{e0041}\n"));
    for tool in ["get_screen_contents", "get_scrollback", "get_recent_output"] {
        assert_eq!(client.text(tool, json!({})), format!("{wrapped}\n{wide}\n\na   b\n😀\ntag"), "{tool}");
    }
}

#[test]
fn the_screen_has_a_relative_cursor_and_keeps_a_suggestion_out_of_its_text() {
    let (_iterm2, me, client) = start();
    me.print(&format!("{}{}\n$ git \x1b[2mpush\x1b[0m\x1b[4D", numbered(0..100), "w".repeat(90)));
    let text = format!("{}{}\n$ git", numbered(79..100), "w".repeat(90));
    let expected =
        json!({"text": text, "cursor": {"row": 22, "col": 6}, "suggestion": "push", "alternate_screen": false});
    assert_keys(&client.call("get_screen_contents", json!({})), expected);
    me.print("\x1b[?1049h\x1b[Heditor");
    assert_keys(&client.call("get_screen_contents", json!({})), json!({"text": "editor", "alternate_screen": true}));
}

#[test]
fn scrollback_pages_up_to_the_top_while_output_goes_on() {
    let (_iterm2, me, client) = start();
    me.print(&numbered(0..300));
    assert_eq!(client.text("get_scrollback", json!({})), numbered(100..300).trim_end());
    assert_eq!(client.text("get_scrollback", json!({"n_lines": -1})), "");
    let mut page = client.call("get_scrollback", json!({"max_bytes": 500}));
    assert!(page["truncated"] == true && string(&page, "text").len() <= 500, "{page}");
    let mut text = format!("{}\n", string(&page, "text"));
    while !page["earlier"].is_null() {
        me.print("later\n");
        page = client.call("get_scrollback", json!({"n_lines": 70, "before": page["earlier"]}));
        text = format!("{}\n{text}", string(&page, "text"));
    }
    assert_eq!(text, numbered(0..300));
}

#[test]
fn scrollback_is_clamped_and_budgeted() {
    let (_iterm2, me, client) = start();
    me.set_history_limit(6000);
    me.print(&numbered(0..5500));
    assert_eq!(
        client.text("get_scrollback", json!({"n_lines": 9999, "max_bytes": 1_000_000})),
        numbered(500..5500).trim_end()
    );
    assert!((31_000..=32_000).contains(&client.text("get_scrollback", json!({"n_lines": 5000})).len()));
}

#[test]
fn a_selection_is_cut_by_cells_and_sorted() {
    let (_iterm2, me, client) = start();
    me.print(&format!("界😀 one two\n{}\n", "w".repeat(150)));
    assert_eq!(client.text("get_selection", json!({})), "");
    me.select((1, 10), (2, 60));
    me.select((0, 2), (0, 8));
    let expected = format!("😀 one\n{}", "w".repeat(130));
    assert_eq!(client.text("get_selection", json!({})), expected);
    assert_eq!(client.call("get_variable", json!({"name": "session.selection"}))["value"], expected);
}

#[test]
fn session_info_variables_and_profiles_resolve() {
    let (_iterm2, me, client) = start();
    me.print("\x1b]1337;CurrentDir=/src\x07\x1b]1337;SetUserVar=branch=bWFpbg==\x07");
    let expected = json!({
        "session_id": me.id, "name": "src", "working_directory": "/src", "profile_name": "Default", "job": "bash",
        "tty": me.variable("tty"), "dimensions": {"cols": 80, "rows": 24}, "backend": "iterm2", "alternate_screen": false,
    });
    assert_keys(&client.call("get_session_info", json!({})), expected);
    let value = |name: &str| client.call("get_variable", json!({"name": name}))["value"].take();
    assert_eq!(["session.path", "user.branch", "tab.title", "window.id"].map(value), ["/src", "main", "bash", "pty-1"]);
    assert_eq!(value("user.unset"), Value::Null);
    assert_keys(&value("*"), json!({"path": "/src", "user.branch": "main"}));
    assert_eq!(
        client.call("list_profiles", json!({}))["profiles"][0],
        json!({"name": "Default", "guid": DEFAULT_GUID})
    );
    me.set_variable("path", Value::Null);
    assert_keys(&client.call("get_session_info", json!({})), json!({"working_directory": null}));
}

#[test]
fn search_covers_every_pane_but_me_newest_first() {
    let (_iterm2, me, client) = start();
    let (other, browser) = (me.split(), me.new_tab());
    browser.with(|session| session.is_browser = true);
    me.print("error: mine\n");
    other.print(&format!("a\nerror: old\nb\n{}Error(1)\nerror: new\n", numbered(0..100)));
    let search = |arguments| client.call("search_sessions", arguments);
    let found = search(json!({"pattern": "^error", "context": 1}));
    assert_eq!((found["matches"].as_array().unwrap().len(), &found["truncated"]), (2, &json!(false)));
    assert_keys(
        &found["matches"][1],
        json!({"session_id": other.id, "line": "error: old", "before": ["a"], "after": ["b"]}),
    );
    assert_eq!(found["skipped"][0]["session_id"], browser.id);
    assert_eq!(
        search(json!({"pattern": "error(", "literal": true, "ignore_case": true}))["matches"][0]["line"],
        "Error(1)"
    );
    assert_eq!(search(json!({"pattern": "old", "n_lines": 10}))["matches"], json!([]));
    assert_eq!(search(json!({"pattern": "error", "max_matches": 1}))["truncated"], true);
    assert_has(client.error("get_screen_contents", json!({"session_id": browser.id})), "browser");
}

#[test]
fn long_reads_of_many_panes_come_in_small_requests() {
    let (iterm2, me, client) = start();
    let panes = Vec::from_iter((0..4).map(|_| me.new_tab()));
    for pane in &panes {
        pane.set_history_limit(2000);
        pane.print(&numbered(0..1600));
    }
    // The double counts a request for over 500 rows, and a third in flight, as violations.
    iterm2.set_latency(std::time::Duration::from_millis(2));
    let arguments = panes.iter().map(|pane| json!({"session_id": pane.id, "n_lines": 1600}));
    for call in Vec::from_iter(arguments.map(|arguments| client.begin("get_scrollback", arguments))) {
        assert_eq!(client.finish(call).unwrap()["text"], numbered(0..1600).trim_end());
    }
    assert_eq!(iterm2.take_violations(), [""; 0]);
}

#[test]
fn a_history_that_is_replaced_between_two_requests_is_read_again() {
    for interrupted_request in 2..=4 {
        let (iterm2, me, client) = start();
        me.set_history_limit(2000);
        me.print(&numbered(0..1600));
        let (pane, mut reads) = (me.clone(), 0);
        iterm2.before_request(move |request| {
            reads += usize::from(request.get_buffer.is_some());
            if request.get_buffer.is_some() && reads == interrupted_request {
                pane.clear_buffer();
                pane.print(&numbered(5000..6600));
            }
        });
        assert_eq!(client.text("get_scrollback", json!({"n_lines": 1600})), numbered(5000..6600).trim_end());
    }
}

#[test]
fn a_screen_has_the_shape_of_now_and_not_that_of_the_last_read() {
    let (iterm2, me, client) = start();
    me.print(&numbered(0..100));
    for (columns, rows) in [(80, 24), (80, 10), (30, 10), (120, 50), (8, 3), (80, 24)] {
        me.resize(columns, rows);
        let screen = client.call("get_screen_contents", json!({}));
        let fresh = iterm2.server(BINARY, &me).start().call("get_screen_contents", json!({}));
        assert_eq!(screen["text"], numbered(101 - rows..100).trim_end());
        assert_eq!(screen, fresh);
    }
}

#[test]
fn a_screen_taller_than_one_request_is_read_whole() {
    let (_iterm2, me, client) = start();
    me.resize(40, 700);
    me.print(&numbered(0..690));
    assert_eq!(client.text("get_screen_contents", json!({})), numbered(0..690).trim_end());
}

#[test]
fn a_pane_that_is_in_no_listing_is_read_by_its_id() {
    let (_iterm2, me, client) = start();
    let peer = me.split();
    peer.move_to(Place::Unlisted);
    peer.print("a diff");
    assert!(!client.call("list_sessions", json!({})).to_string().contains(&peer.id));
    assert_eq!(client.text("get_screen_contents", json!({"session_id": peer.id})), "a diff");
}

#[test]
fn a_search_says_what_it_did_not_reach_and_leads_back_to_its_match() {
    let (_iterm2, me, client) = start();
    let [long, overflowed, full_screen, _whole] = [(); 4].map(|()| me.new_tab());
    long.print(&numbered(0..900));
    overflowed.set_history_limit(100);
    overflowed.print(&numbered(1000..1300));
    full_screen.print("\x1b[?1049h");
    let found = client.call("search_sessions", json!({"pattern": "^line 800$", "n_lines": 500}));
    let partial = found["partial"].as_array().unwrap();
    assert_eq!(partial.len(), 2, "{found}");
    for (entry, (pane, why)) in partial.iter().zip([(&long, "n_lines"), (&overflowed, "gone")]) {
        assert_eq!(entry["session_id"], pane.id);
        assert_has(string(entry, "reason"), why);
    }
    let named = client.call("search_sessions", json!({"pattern": "line", "session_id": full_screen.id}));
    assert_has(string(&named["partial"][0], "reason"), "full-screen");
    long.print(&numbered(900..950));
    let around = json!({"session_id": long.id, "around": found["matches"][0]["at"], "n_lines": 3});
    assert_eq!(client.text("get_scrollback", around), "line 799\nline 800\nline 801");
    assert_eq!(client.call("get_scrollback", json!({"session_id": full_screen.id}))["alternate_screen"], true);
}

#[test]
fn a_menus_selected_item_is_highlighted() {
    let (_iterm2, me, client) = start();
    me.print("one\n\x1b[7mtwo\x1b[m\nthree\n\x1b[44mfour\x1b[m\nfive");
    let expected = json!([{"row": 1, "text": "two"}, {"row": 3, "text": "four"}]);
    assert_eq!(client.call("get_screen_contents", json!({}))["highlighted"], expected);
}
