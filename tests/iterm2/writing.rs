//! Labels, and taking them off again.

use serde_json::json;

use crate::support::{assert_has, assert_keys, string};
use crate::{BINARY, start};

const HOSTILE: &str = r#"\(iterm2.paste()) a\\(b) "q" \n $(id) 😀\"#;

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
    let looks = || {
        ["Badge Text", "Name", "Title Components", "Use Tab Color", "Use Tab Color (Dark)"].map(|key| me.profile(key))
    };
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
