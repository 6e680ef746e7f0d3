//! Labels, and taking them off again.

use serde_json::{Value, json};

use crate::support::iterm2::{Pane, Version};
use crate::support::{Client, assert_has, assert_keys, assert_lacks, string};
use crate::{BINARY, start, start_version};

const HOSTILE: &str = r#"\(iterm2.paste()) a\\(b) "q" \n $(id) 😀\"#;

/// What the person sees of a pane's labels: its title, its badge and its tab's colour.
fn shown(pane: &Pane) -> [Value; 3] {
    [pane.variable("name"), pane.variable("badge"), pane.tab_color()]
}

fn purple() -> Value {
    json!({"Red Component": 0.5, "Green Component": 0.0, "Blue Component": 0.5})
}

/// The person gives the pane a name, a badge and a colour.
fn decorate(pane: &Pane) {
    pane.rename("mine");
    pane.set_profile("Badge Text", "PROD");
    for variant in ["", " (Light)", " (Dark)"] {
        pane.set_profile(&format!("Tab Color{variant}"), purple());
        pane.set_profile(&format!("Use Tab Color{variant}"), true);
    }
}

fn label(client: &Client, pane: &Pane) {
    client.call("set_title", json!({"session_id": pane.id, "title": "ours"}));
    client.call("set_badge", json!({"session_id": pane.id, "text": "busy"}));
    client.call("set_tab_color", json!({"session_id": pane.id, "r": 1, "g": 2, "b": 3}));
}

fn clear(client: &Client, pane: &Pane) -> Value {
    client.call("clear_annotations", json!({"session_id": pane.id}))
}

#[test]
fn labels_show_exactly_as_given_on_a_default_profile() {
    let (_iterm2, me, client) = start();
    assert_keys(&client.call("set_title", json!({"title": HOSTILE})), json!({"ok": true, "title": HOSTILE}));
    assert_keys(&client.call("set_badge", json!({"text": HOSTILE})), json!({"ok": true, "badge": HOSTILE}));
    client.call("set_user_variable", json!({"name": "user.task", "value": HOSTILE}));
    assert_eq!(["autoName", "badge", "user.badge", "user.task"].map(|name| me.variable(name)), [HOSTILE; 4]);
    assert_has(me.variable("name").as_str().unwrap(), HOSTILE);
    assert_keys(&client.call("get_session_info", json!({})), json!({"badge": HOSTILE, "profile_name": "Default"}));
}

#[test]
fn a_badge_template_that_mentions_the_variable_is_left_alone() {
    let (_iterm2, me, client) = start();
    me.set_profile("Badge Text", r"\(session.path): \(user.badge)");
    client.call("set_badge", json!({"text": "review"}));
    assert_eq!(me.variable("badge"), "/Users/me: review");
}

#[test]
fn a_tab_colour_is_set_for_light_and_dark() {
    let (_iterm2, me, client) = start();
    assert_eq!(client.call("set_tab_color", json!({"r": 255, "g": 0, "b": 51}))["rgb"], json!([255, 0, 51]));
    for variant in ["", " (Light)", " (Dark)"] {
        assert_eq!(me.profile(&format!("Use Tab Color{variant}")), true);
        let expected = json!({"Red Component": 1.0, "Blue Component": 0.2, "Color Space": "sRGB"});
        assert_keys(&me.profile(&format!("Tab Color{variant}")), expected);
    }
}

#[test]
fn a_notification_reaches_osascript_as_arguments() {
    let (iterm2, _, client) = start();
    client.call("post_notification", json!({"title": "-e", "body": HOSTILE}));
    assert_eq!(iterm2.osascript().calls().last().unwrap()[6..], ["--", "-e", HOSTILE]);
}

#[test]
fn clearing_puts_back_what_the_person_had() {
    let (_iterm2, me, client) = start();
    me.set_profile("Badge Text", r"in \(session.path)");
    me.set_profile("Name", "mine");
    let looks =
        || (["Badge Text", "Name", "Title Components", "Use Tab Color"].map(|key| me.profile(key)), me.tab_color());
    let before = looks();
    for state in ["working", "failed"] {
        client.call("set_status", json!({"state": state, "text": "tests"}));
        client.call("set_title", json!({"title": state}));
        assert_has(me.variable("user.agent_status").to_string(), state);
        assert_has(me.variable("badge").to_string(), "tests");
        assert_eq!(me.profile("Use Tab Color"), true);
    }
    client.call("clear_annotations", json!({}));
    assert_eq!(looks(), before);
    assert_eq!(me.variable("user.agent_status").as_str().unwrap_or_default(), "");
}

#[test]
fn without_memory_the_stored_profile_is_restored_and_never_our_own_template() {
    let (iterm2, _, _) = start();
    iterm2.set_stored_profile("Badge Text", "stored");
    let me = iterm2.window();
    let server = iterm2.server(BINARY, &me);
    server.start().call("set_badge", json!({"text": "first"}));
    assert_has(string(&server.start().call("clear_annotations", json!({})), "note"), "profile");
    assert_eq!(me.profile("Badge Text"), "stored");

    server.start().call("set_badge", json!({"text": "first"}));
    let second = server.start();
    second.call("set_badge", json!({"text": "second"}));
    second.call("clear_annotations", json!({}));
    assert_eq!(me.profile("Badge Text"), "stored");
}

#[test]
fn a_status_can_notify_too() {
    let (iterm2, me, client) = start();
    client.call("set_status", json!({"state": "waiting", "text": "Needs a review", "notify": "true"}));
    assert_eq!([me.variable("user.agent_status"), me.variable("badge")], ["waiting", "Needs a review"]);
    assert_has(format!("{:?}", iterm2.osascript().calls().last()), "Needs a review");
}

#[test]
fn a_title_that_iterm2_might_pass_to_tmux_is_refused() {
    let (_iterm2, me, client) = start();
    me.set_variable("tmuxRole", "client");
    assert_has(client.error("set_title", json!({"title": "#(id)"})), "tmux integration");
    assert_has(string(&client.call("set_title", json!({"title": "plain"})), "note"), "tmux pane title");
}

#[test]
fn a_status_that_another_run_left_is_never_taken_for_the_persons_own() {
    let (iterm2, me, client) = start();
    let other_run = iterm2.server(BINARY, &me).start();
    for own_status_too in [true, false] {
        other_run.call("set_status", json!({"state": "waiting"}));
        if own_status_too {
            client.call("set_status", json!({"state": "done"}));
        }
        assert_has(string(&client.call("clear_annotations", json!({})), "note"), "stored profile");
        assert_eq!(me.variable("badge"), "");
        assert!([json!(false), json!(0)].contains(&me.profile("Use Tab Color")));
    }
}

#[test]
fn clearing_a_pane_that_was_never_labelled_changes_nothing() {
    let (iterm2, me, client) = start();
    decorate(&me);
    assert_eq!(clear(&client, &me)["note"], Value::Null);
    assert_eq!(shown(&me), [json!("mine"), json!("PROD"), purple()]);

    me.set_profile("Badge Text", r"\(user.badge)");
    me.set_variable("user.badge", "from my prompt");
    clear(&client, &me);
    assert_eq!(shown(&me), [json!("mine"), json!("from my prompt"), purple()]);
    assert!(iterm2.take_log().iter().all(|request| request.kind != "set_profile_property"));
}

#[test]
fn another_run_takes_off_our_labels_and_only_those() {
    let (iterm2, me, client) = start();
    let (plain, later_run) = (shown(&me), iterm2.server(BINARY, &me).start());
    label(&client, &me);
    clear(&later_run, &me);
    assert_eq!(shown(&me), plain);
    assert_lacks(me.variable("*").to_string(), "user.");

    decorate(&me);
    client.call("set_badge", json!({"text": "busy"}));
    clear(&later_run, &me);
    assert_eq!(shown(&me), [json!("mine"), json!(""), purple()]);
}

#[test]
fn what_the_person_changed_since_a_label_stays() {
    for version in [Version::V3_4, Version::V3_6, Version::V3_7] {
        let (_iterm2, me, client) = start_version(version);
        label(&client, &me);
        decorate(&me);
        clear(&client, &me);
        assert_eq!(shown(&me), [json!("mine"), json!("PROD"), purple()], "{version:?}");
        label(&client, &me);
        clear(&client, &me);
        assert_eq!(shown(&me), [json!("mine"), json!("PROD"), purple()], "{version:?}");
    }
}

#[test]
fn labels_that_a_split_copied_are_not_the_persons_own() {
    let (_iterm2, me, client) = start();
    let plain = shown(&me);
    label(&client, &me);
    let (early, late) = (me.split(), me.split());
    assert_eq!([early.variable("autoName"), early.tab_color()], [json!("ours"), me.tab_color()]);
    client.call("set_status", json!({"session_id": early.id, "state": "done"}));
    clear(&client, &early);
    assert_eq!(shown(&early), plain);

    clear(&client, &me);
    clear(&client, &late);
    assert_eq!([late.profile("Badge Text"), late.tab_color()], [json!(""), Value::Null]);
}

#[test]
fn the_persons_colour_in_a_split_of_a_labelled_pane_stays() {
    let (_iterm2, me, client) = start();
    decorate(&me);
    client.call("set_badge", json!({"text": "busy"}));
    let copy = me.split();
    clear(&client, &copy);
    assert_eq!(shown(&copy), [json!("mine"), json!(""), purple()]);
}

#[test]
fn a_colour_that_the_tab_does_not_show_says_so() {
    let (_iterm2, me, client) = start();
    let status = || client.call("set_status", json!({"state": "working"}));
    assert_eq!(status()["note"], Value::Null);
    me.split().focus();
    assert_has(string(&status(), "note"), "active pane");
}

#[test]
fn clearing_shows_a_programs_title_again_and_leaves_no_override() {
    for program_comes_first in [true, false] {
        let (_iterm2, me, client) = start();
        let retitle = |title: &str| me.print(&format!("\x1b]0;{title}\x07"));
        if program_comes_first {
            retitle("vim");
        }
        client.call("set_title", json!({"title": "ours"}));
        if !program_comes_first {
            retitle("vim");
        }
        client.call("set_status", json!({"state": "working"}));
        clear(&client, &me);
        assert_eq!([me.variable("name"), me.profile("Name")], ["vim (bash)", "Default"]);
        retitle("make");
        client.call("set_status", json!({"state": "done"}));
        assert_eq!(me.variable("autoName"), "make");
    }
}

#[test]
fn a_programs_title_and_a_forged_receipt_go_back_as_text() {
    let (_iterm2, me, client) = start();
    client.call("set_title", json!({"title": "ours"}));
    me.set_variable("terminalIconName", HOSTILE);
    me.set_variable("user.mcp_badge", HOSTILE);
    clear(&client, &me);
    assert_eq!([me.variable("autoName"), me.variable("badge")], [HOSTILE, ""]);
}

#[test]
fn a_colour_in_the_plain_keys_alone_shows_after_clearing_as_it_did_before() {
    for (version, expected) in [(Version::V3_6, Value::Null), (Version::V3_7, purple())] {
        let (_iterm2, me, client) = start_version(version);
        me.set_profile("Tab Color", purple());
        me.set_profile("Use Tab Color", true);
        assert_eq!(me.tab_color(), expected);
        client.call("set_status", json!({"state": "working"}));
        clear(&client, &me);
        assert_eq!(me.tab_color(), expected);
    }
}

#[test]
fn the_values_of_one_profile_are_not_written_over_another() {
    let (_iterm2, me, client) = start();
    decorate(&me);
    label(&client, &me);
    me.switch_profile();
    let switched = shown(&me);
    clear(&client, &me);
    assert_eq!((shown(&me), me.profile("Name")), (switched, json!("Hotkey Window")));
}

#[test]
fn labels_that_race_are_all_taken_off() {
    let (_iterm2, me, client) = start();
    decorate(&me);
    let calls =
        Vec::from_iter((0..12).map(|n| client.begin("set_title", json!({"title": format!("title {}", n / 2)}))));
    calls.into_iter().for_each(|call| _ = client.finish(call).unwrap());
    clear(&client, &me);
    assert_eq!(me.variable("name"), "mine");
}

#[test]
fn working_is_amber_and_waiting_blue_as_in_iterm2s_own_status() {
    let (_iterm2, me, client) = start();
    for (state, is_blue) in [("working", false), ("waiting", true)] {
        client.call("set_status", json!({"state": state}));
        let color = me.profile("Tab Color");
        assert_eq!(color["Blue Component"].as_f64() > color["Red Component"].as_f64(), is_blue, "{state}");
    }
}
