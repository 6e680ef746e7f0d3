//! Reading a private tmux, taking turns with `tmux-mcp-rs` if there is one.

use std::cell::Cell;
use std::thread::sleep;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::client::{Answer, TimedClient};
use crate::support::sandbox::LOCALE;
use crate::support::tmux::SILENT;
use crate::support::{Server, Tmux, listed};
use crate::table::{Samples, heading, milliseconds, ratio, row};
use crate::terminal::{Terminal, assert_log, build_log};

const LINES: usize = 3000;
const LONG_READ: usize = 2000;
const FIRST_READS: usize = 15;
const ROWS: usize = 24;
const PANES: usize = 50;

type Call = (&'static str, Value);

/// One question, as each server is best asked it.
struct Contest<'a> {
    label: &'static str,
    ours: Call,
    peers: Call,
    /// Runs before each call of either server.
    prepare: Box<dyn Fn() + 'a>,
    check: Box<dyn Fn(&Answer) + 'a>,
}

/// A pane that holds the start of a [`build_log`].
struct Log {
    tmux: Tmux,
    pane: String,
    lines: Cell<usize>,
}

pub fn frequent_calls(binary: &str, peer: Option<&str>) {
    heading("tmux, calls 20 ms apart", &["ours", "tmux-mcp-rs", "peer / ours"]);
    let hold = |contest, tmux| hold(&contest, tmux, binary, peer, 100, Duration::from_millis(20));
    let (roomy, full, crowded) = (Log::new(10_000), Log::new(2500), crowded());
    hold(roomy.screen(), &roomy.tmux);
    hold(roomy.scrollback("2,000 lines again, from an idle pane", 0), &roomy.tmux);
    hold(roomy.scrollback("2,000 lines again, from a printing pane", 3), &roomy.tmux);
    hold(full.scrollback("the same, with a full history", 3), &full.tmux);
    hold(listing(), &crowded);
}

/// By now the tmux client that our server starts ahead of time has been retired.
pub fn sparse_calls(binary: &str, peer: Option<&str>) {
    let log = Log::new(10_000);
    heading("tmux, calls 2 s apart", &["ours", "tmux-mcp-rs", "peer / ours"]);
    hold(&log.screen(), &log.tmux, binary, peer, 7, Duration::from_secs(2));
}

/// Each read is of a pane that the server has not seen, and comes after the retirement of its spare client.
pub fn first_reads(binary: &str) {
    let mut tmux = Tmux::default();
    let mut client = TimedClient::start(&tmux.server(binary));
    let (mut ours, mut tmuxs) = (Samples::default(), Samples::default());
    for _ in 0..FIRST_READS {
        let pane = tmux.open(80, ROWS, 10_000);
        tmux.print(&pane, &build_log(0..LINES));
        sleep(Duration::from_millis(500));
        let started = Instant::now();
        let text = tmux.run(&["capture-pane", "-p", "-e", "-t", &pane, "-S", &format!("-{}", LONG_READ + 1 - ROWS)]);
        tmuxs.push(started.elapsed());
        assert_log(&text, LINES - LONG_READ..LINES);
        sleep(Duration::from_millis(500));
        let answer = client.call("get_scrollback", long_read(&pane));
        assert_log(answer.text(), LINES - LONG_READ..LINES);
        ours.push(answer.took);
    }
    let (ours, tmuxs) = (ours.median(), tmuxs.median());
    heading("tmux, a first read", &["ours", "capture-pane -e", "ours / tmux's"]);
    row("2,000 lines", &[milliseconds(ours), milliseconds(tmuxs), ratio(ours, tmuxs)]);
}

fn long_read(pane: &str) -> Value {
    json!({"session_id": pane, "n_lines": LONG_READ, "max_bytes": 1_000_000})
}

impl Log {
    fn new(history: usize) -> Self {
        let mut tmux = Tmux::default();
        let log = Self { pane: tmux.open(80, ROWS, history), tmux, lines: Cell::new(0) };
        log.print(LINES);
        log
    }

    fn print(&self, lines: usize) {
        if lines > 0 {
            let before = self.lines.replace(self.lines.get() + lines);
            self.tmux.print(&self.pane, &build_log(before..before + lines));
        }
    }

    fn ends_with(&self, lines: usize) -> Box<dyn Fn(&Answer) + '_> {
        Box::new(move |answer| assert_log(answer.text(), self.lines.get() - lines..self.lines.get()))
    }

    fn screen(&self) -> Contest<'_> {
        Contest {
            label: "screen",
            ours: ("get_screen_contents", json!({"session_id": self.pane})),
            // Left to itself the peer would read 200 rows of history as well.
            peers: ("capture-pane", json!({"paneId": self.pane, "start": 0, "join": true})),
            prepare: Box::new(|| ()),
            check: self.ends_with(ROWS - 1),
        }
    }

    fn scrollback(&self, label: &'static str, new_lines: usize) -> Contest<'_> {
        Contest {
            label,
            ours: ("get_scrollback", long_read(&self.pane)),
            peers: ("capture-pane", json!({"paneId": self.pane, "lines": LONG_READ + 1 - ROWS, "join": true})),
            prepare: Box::new(move || self.print(new_lines)),
            check: self.ends_with(LONG_READ),
        }
    }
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

fn listing() -> Contest<'static> {
    Contest {
        label: "listing 50 panes",
        ours: ("list_sessions", json!({})),
        peers: ("list-panes", json!({"windowId": "@0"})),
        prepare: Box::new(|| ()),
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
    }
    for _ in 0..turns {
        for (client, (tool, arguments), samples) in &mut entrants {
            (contest.prepare)();
            sleep(gap / 2);
            let answer = client.call(tool, arguments.clone());
            // Checking comes after a rest, so that it takes no core from what a server does in the background.
            sleep(gap / 2);
            (contest.check)(&answer);
            samples.push(answer.took);
        }
    }
    let medians: Vec<_> = entrants.iter().map(|(_, _, samples)| samples.median()).collect();
    let ratio = medians.get(1).map(|peers| ratio(*peers, medians[0]));
    row(contest.label, &Vec::from_iter(medians.into_iter().map(milliseconds).chain(ratio)));
}
