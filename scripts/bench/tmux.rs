//! Reading a private tmux, taking turns with `tmux-mcp-rs` if there is one.

use std::io::Write;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use serde_json::{Value, json};

use crate::client::{Answer, TimedClient};
use crate::support::sandbox::LOCALE;
use crate::support::tmux::SILENT;
use crate::support::{Server, Tmux, listed};
use crate::table::{Samples, heading, milliseconds, row};
use crate::terminal::{Terminal, assert_log, build_log};

const LINES: usize = 3000;
const ROWS: usize = 24;
const PANES: usize = 50;

type Call = (&'static str, Value);

/// One question, as each server is best asked it.
struct Contest {
    label: &'static str,
    ours: Call,
    peers: Call,
    check: Box<dyn Fn(&Answer)>,
}

pub fn frequent_calls(binary: &str, peer: Option<&str>) {
    let (tmux, pane) = filled();
    let (crowded, pause) = (crowded(), Duration::from_millis(20));
    heading("tmux, calls 20 ms apart", &["ours", "tmux-mcp-rs", "peer / ours"]);
    hold(&screen(&pane), &tmux, binary, peer, 100, pause);
    hold(&scrollback(&pane), &tmux, binary, peer, 100, pause);
    // Output that changes no text is enough to keep our server from reusing what it read before.
    let (mut tty, stop) = (tmux.tty(&pane), AtomicBool::new(false));
    std::thread::scope(|scope| {
        scope.spawn(|| {
            while !stop.load(Ordering::Relaxed) && tty.write_all(b"\r").is_ok() {
                std::thread::sleep(Duration::from_millis(100));
            }
        });
        hold(
            &Contest { label: "2,000 lines of a pane that is printing", ..scrollback(&pane) },
            &tmux,
            binary,
            peer,
            100,
            pause,
        );
        stop.store(true, Ordering::Relaxed);
    });
    hold(&listing(), &crowded, binary, peer, 100, pause);
}

/// By now the tmux client that our server starts ahead of time has been retired.
pub fn sparse_calls(binary: &str, peer: Option<&str>) {
    let (tmux, pane) = filled();
    heading("tmux, calls 2 s apart", &["ours", "tmux-mcp-rs", "peer / ours"]);
    hold(&screen(&pane), &tmux, binary, peer, 7, Duration::from_secs(2));
}

fn filled() -> (Tmux, String) {
    let mut tmux = Tmux::default();
    let pane = tmux.open(80, ROWS, 10_000);
    tmux.print(&pane, &build_log(0..LINES));
    (tmux, pane)
}

/// The peer lists one window a call, so all the panes share one.
fn crowded() -> Tmux {
    let tmux = Tmux::default();
    tmux.resize("%0", 400, 200);
    for _ in 1..PANES {
        tmux.split("%0", SILENT);
        tmux.run(&["select-layout", "-t", "%0", "tiled"]);
    }
    tmux
}

fn screen(pane: &str) -> Contest {
    Contest {
        label: "screen",
        ours: ("get_screen_contents", json!({"session_id": pane})),
        // Left to itself the peer would read 200 rows of history as well.
        peers: ("capture-pane", json!({"paneId": pane, "start": 0, "join": true})),
        check: Box::new(|answer| assert_log(answer.text(), LINES + 1 - ROWS..LINES)),
    }
}

fn scrollback(pane: &str) -> Contest {
    Contest {
        label: "2,000 lines",
        ours: ("get_scrollback", json!({"session_id": pane, "n_lines": 2000, "max_bytes": 1_000_000})),
        peers: ("capture-pane", json!({"paneId": pane, "lines": 2000 + 1 - ROWS, "join": true})),
        check: Box::new(|answer| assert_log(answer.text(), LINES - 2000..LINES)),
    }
}

fn listing() -> Contest {
    Contest {
        label: "listing 50 panes",
        ours: ("list_sessions", json!({})),
        peers: ("list-panes", json!({"windowId": "@0"})),
        check: Box::new(|answer| {
            let ours = || listed(&answer.result["structuredContent"]).len();
            assert_eq!(answer.get("panes").as_array().map_or_else(ours, Vec::len), PANES);
        }),
    }
}

/// Each server rests for `pause` between its own calls, and the other's call falls in the middle of that.
fn hold(contest: &Contest, tmux: &Tmux, binary: &str, peer: Option<&str>, turns: usize, pause: Duration) {
    // Without a UTF-8 locale tmux mangles the tabs in the peer's listing, and it finds no panes.
    let peer =
        peer.map(|peer| (Server::new(peer).env("LANG", LOCALE).args(&["--socket", &tmux.socket]), &contest.peers));
    let servers = [(tmux.server(binary), &contest.ours)].into_iter().chain(peer);
    let mut entrants: Vec<_> =
        servers.map(|(server, call)| (TimedClient::start(&server), call, Samples::default())).collect();
    let gap = pause / entrants.len() as u32;
    for (client, (tool, arguments), _) in &mut entrants {
        client.call(tool, arguments.clone());
        std::thread::sleep(gap);
    }
    for _ in 0..turns {
        for (client, (tool, arguments), samples) in &mut entrants {
            let answer = client.call(tool, arguments.clone());
            // Checking comes after the rest, so that it takes no core from what a server does in the background.
            std::thread::sleep(gap);
            (contest.check)(&answer);
            samples.push(answer.took);
        }
    }
    let medians: Vec<_> = entrants.iter().map(|(_, _, samples)| samples.median()).collect();
    let ratio = medians.get(1).map(|peers| format!("{:.2}x", peers.div_duration_f64(medians[0])));
    row(contest.label, &Vec::from_iter(medians.into_iter().map(milliseconds).chain(ratio)));
}
