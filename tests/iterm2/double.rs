//! The double itself: the other tests mean little unless it keeps text and notices what it should.

use std::os::unix::net::UnixStream;

use prost::Message;
use serde_json::json;
use tokio_tungstenite::tungstenite::client::IntoClientRequest;
use tokio_tungstenite::tungstenite::{self, WebSocket};

use crate::support::iterm2::Version;
use crate::support::iterm2::wire::{self, Reply, Request};
use crate::support::{Iterm2, assert_has, eventually};

fn connect(iterm2: &Iterm2, cookie: &str) -> Option<WebSocket<UnixStream>> {
    let mut request = "ws://localhost/".into_client_request().unwrap();
    for (name, value) in [
        ("origin", "ws://localhost/"),
        ("sec-websocket-protocol", "api.iterm2.com"),
        ("x-iterm2-library-version", "rust 1.0"),
        ("x-iterm2-cookie", cookie),
    ] {
        request.headers_mut().insert(name, value.parse().unwrap());
    }
    let stream = UnixStream::connect(iterm2.home.path("Library/Application Support/iTerm2/private/socket")).unwrap();
    tungstenite::client(request, stream).ok().map(|(socket, _)| socket)
}

#[test]
fn what_an_observer_must_not_do_is_a_violation() {
    let iterm2 = Iterm2::default();
    let (pane, cookie) = (iterm2.window(), iterm2.osascript().issue_cookie());
    let mut socket = connect(&iterm2, &cookie).unwrap();
    assert!(connect(&iterm2, &cookie).is_none());
    assert_has(iterm2.take_violations().concat(), "dialog");

    let write = |session: &str, key: &str, json: &str| {
        let assignments = vec![wire::Pair { key: Some(key.into()), json: Some(json.into()) }];
        let write = wire::SetProfileProperty { session: Some(session.into()), assignments, ..Default::default() };
        Request { set_profile_property: Some(write), ..Default::default() }.encode_to_vec()
    };
    let send_text = vec![0xda, 0x06, 0x00];
    for (request, complaint) in [
        (send_text, "outside"),
        (write("all", "Name", r#""a""#), "every session"),
        (write(&pane.id, "Triggers", "[]"), "Triggers"),
        (write(&pane.id, "Name", r#""\\(iterm2.paste())""#), "evaluate"),
    ] {
        socket.send(tungstenite::Message::binary(request)).unwrap();
        Reply::decode(socket.read().unwrap().into_data()).unwrap();
        assert_has(iterm2.take_violations().concat(), complaint);
    }
}

#[test]
fn the_emulator_keeps_every_line_through_reflows() {
    let iterm2 = Iterm2::default();
    for seed in 0..20 {
        let (pane, mut random, mut printed) = (iterm2.window(), fastrand::Rng::with_seed(seed), String::new());
        for line in 0..150 {
            let text = format!("n{line} {}.\n", ["x", "ab ", "界"][line % 3].repeat(random.usize(..45)));
            pane.print(&text);
            printed.push_str(&text);
            match random.u8(..20) {
                0 => pane.print("\x1b[H\x1b[2J"),
                1 => pane.print("\x1b[?1049h\x1b[Hpager\x1b[?1049l"),
                2..5 => pane.resize(random.usize(30..120), random.usize(8..40)),
                _ => {}
            }
        }
        assert_eq!(pane.text(), printed.trim_end(), "seed {seed}");
    }
}

#[test]
fn a_real_job_is_named_by_its_deepest_process() {
    for (version, job) in [(Version::V3_6, "sleep"), (Version::V3_7, "sh")] {
        let iterm2 = Iterm2::new(version);
        let pane = iterm2.window();
        let shell = pane.plain_bash("me's> ");
        shell.execute("echo hello");
        assert_eq!(pane.text(), "me's> echo hello\nhello\nme's>");
        assert_eq!([pane.variable("pid"), pane.variable("jobName")], [json!(shell.pid()), json!("bash")]);
        shell.enter("sh -c 'sleep 60 </dev/null >/dev/null & wait'");
        let deepest = if version == Version::V3_6 { "jobName" } else { "deepestJob" };
        eventually("the helper runs", || pane.variable(deepest) == "sleep");
        // Only Linux lets the double see which processes use the tty.
        assert_eq!(pane.variable("jobName"), if cfg!(target_os = "linux") { job } else { "sleep" });
    }
}
