//! Every line comes once, or the gap is reported; and no gap is reported for nothing.

use std::sync::{Arc, Mutex};

use fastrand::Rng;
use serde_json::json;

use crate::support::iterm2::Pane;
use crate::support::{Follower, assert_has, assert_keys, numbered};
use crate::{BINARY, start};

#[test]
fn a_line_is_pending_until_it_is_finished_and_then_comes_whole() {
    let (_iterm2, me, client) = start();
    me.print(&numbered(0..30));
    let mut follower = Follower::new(&client, &me.id);
    follower.expect(&numbered(7..30));
    me.print("\n10%");
    assert_eq!(follower.expect("\n").pending, "10%");
    me.print("\r100%\n$ ");
    assert_eq!(follower.expect("100%").pending, "$");
    follower.expect("");
}

#[test]
fn a_budget_pages_and_an_oversize_line_never_stalls() {
    let (_iterm2, me, client) = start();
    let mut follower = Follower::caught_up(&client, &me.id).max_bytes(300);
    me.print(&numbered(0..200));
    assert!(follower.expect(&numbered(0..200)).pages > 4);
    me.print(&format!("{}\nafter\n", "界".repeat(500)));
    let lines = follower.read().lines;
    assert!(lines[0].starts_with('界') && lines[0].len() <= 300 && !lines[0].ends_with('界'), "{lines:?}");
    assert_eq!(lines[1..], ["after"]);
}

#[test]
fn a_cursor_belongs_to_one_pane_and_survives_replay_and_restart() {
    let (iterm2, me, client) = start();
    let cursor = Follower::caught_up(&client, &me.id).cursor().to_owned();
    me.print("new\n");
    for client in [&client, &client, &iterm2.server(BINARY, &me).start()] {
        assert_keys(
            &client.call("get_recent_output", json!({"cursor": cursor})),
            json!({"text": "new", "cursor_expired": false}),
        );
    }
    assert_has(
        client.error("get_recent_output", json!({"cursor": cursor, "session_id": me.split().id})),
        "Invalid cursor",
    );
}

#[test]
fn rewritten_lines_come_again() {
    let (_iterm2, me, client) = start();
    me.print(&format!("{}a: waiting\nb: waiting\n", numbered(0..50)));
    let mut follower = Follower::caught_up(&client, &me.id);
    me.print("\x1b[2Aa: done\x1b[K\n\n");
    let news = follower.read();
    assert!(news.redrawn && !news.expired && news.lines.contains(&"a: done".to_owned()), "{news:?}");
}

#[test]
fn the_alternate_screen_is_pending_and_the_cursor_keeps_its_place() {
    let (_iterm2, me, client) = start();
    me.print(&numbered(0..50));
    let mut follower = Follower::caught_up(&client, &me.id);
    me.print("unread\n\x1b[?1049h\x1b[Hfull\nscreen");
    assert_eq!(follower.expect("").pending, "full\nscreen");
    me.print("\x1b[?1049lback\n");
    follower.expect("unread\nback");
}

/// Prints lines that are all different, and remembers them.
struct Program {
    pane: Pane,
    random: Rng,
    printed: Vec<String>,
}

type Step = fn(&mut Program);

impl Program {
    fn print(&mut self) {
        for _ in 0..self.random.usize(1..30) {
            let filler = ["x", "ab ", "界"][self.random.usize(..3)].repeat(self.random.usize(..45));
            self.printed.push(format!("n{} {filler}.", self.printed.len()));
            self.pane.print(&format!("{}\n", self.printed.last().unwrap()));
        }
    }

    fn resize(&mut self) {
        self.pane.resize(self.random.usize(30..120), self.random.usize(8..40));
    }

    fn progress(&mut self) {
        self.pane.print("10%\r90%\r\x1b[K");
    }

    fn page(&mut self) {
        self.pane.print("\x1b[?1049h\x1b[Hpager\x1b[?1049l");
    }

    fn scroll_away(&mut self) {
        self.pane.print("\x1b[H\x1b[2J");
    }

    fn erase_history(&mut self) {
        self.pane.print("\x1b[3J");
    }

    fn clear(&mut self) {
        self.pane.clear_buffer();
    }
}

/// Takes random `steps` between reads and, if `racing`, between the requests of a read.
fn check(history: usize, steps: &'static [Step], racing: bool, may_lose: bool) {
    let (iterm2, me, client) = start();
    for seed in 0..12 {
        let (pane, mut random) = (me.new_tab(), Rng::with_seed(seed));
        pane.set_history_limit(history);
        // Clearing a pane that was empty at the last read leaves no trace, which is the documented exception.
        pane.print(&numbered(0..3));
        let program = Arc::new(Mutex::new(Program { pane: pane.clone(), random: random.fork(), printed: Vec::new() }));
        let mut follower = Follower::caught_up(&client, &pane.id).max_bytes([1500, 32_000][seed as usize % 2]);
        (0..3).for_each(|_| program.lock().unwrap().print());
        let mut next = 0;
        for round in 0..12 {
            let mut plan: Vec<Step> = (0..4).map(|_| steps[random.usize(..steps.len())]).collect();
            plan.drain(..2).for_each(|step| step(&mut program.lock().unwrap()));
            // Output after a clear leaves a trace, so that the documented exception does not apply.
            program.lock().unwrap().print();
            if racing {
                let (program, mut random) = (Arc::clone(&program), random.fork());
                iterm2.before_request(move |_| {
                    if let Some(step) = plan.pop_if(|_| random.bool()) {
                        step(&mut program.lock().unwrap());
                    }
                });
            }
            let mut news = follower.read();
            iterm2.remove_hook();
            let rest = follower.read();
            news.lines.extend(rest.lines);
            let (printed, context) = (&program.lock().unwrap().printed, format!("seed {seed}, round {round}"));
            let survivors = pane.text();
            if news.expired || rest.expired {
                assert!(may_lose, "{context}: flagged for nothing");
                for line in printed[next..].iter().filter(|line| survivors.contains(*line)) {
                    assert!(news.lines.contains(line), "{context}: {line:?} survives but did not come");
                }
            } else if news.redrawn || rest.redrawn {
                assert!(may_lose && news.lines.ends_with(&printed[next..]), "{context}: wrongly redrawn");
            } else {
                assert_eq!(news.lines, printed[next..], "{context}");
            }
            next = printed.len();
        }
    }
}

const HARMLESS: &[Step] = &[Program::print, Program::resize, Program::progress, Program::page, Program::scroll_away];
const DESTRUCTIVE: &[Step] =
    &[Program::print, Program::resize, Program::scroll_away, Program::erase_history, Program::clear];

#[test]
fn resizes_and_redraws_lose_nothing() {
    check(10_000, HARMLESS, false, false);
}

#[test]
fn resizes_and_output_that_race_the_read_lose_nothing() {
    check(10_000, HARMLESS, true, false);
}

#[test]
fn a_full_history_that_holds_the_resume_point_loses_nothing() {
    check(300, &[Program::print], true, false);
}

#[test]
fn an_overflow_is_never_silent() {
    check(40, &[Program::print, Program::resize], true, true);
}

#[test]
fn a_clear_is_never_silent() {
    check(200, DESTRUCTIVE, false, true);
}

#[test]
fn a_clear_between_any_two_requests_of_a_read_is_reported() {
    let (iterm2, me, client) = start();
    for moment in 0..8 {
        let pane = me.new_tab();
        pane.print(&numbered(0..100));
        let mut follower = Follower::caught_up(&client, &pane.id);
        pane.print(&numbered(100..700));
        let (racer, mut requests) = (pane.clone(), 0..);
        iterm2.before_request(move |_| {
            if requests.next() == Some(moment) {
                racer.clear_buffer();
                racer.print(&numbered(700..1400));
            }
        });
        let reads: Vec<_> = (0..9).map(|_| follower.read()).collect();
        let lines: Vec<_> = reads.iter().flat_map(|news| news.lines.clone()).collect();
        let first = if reads.iter().any(|news| news.expired) { 700 } else { 100 };
        assert!(lines.join("\n").ends_with(numbered(first..1400).trim_end()), "before request {moment}");
    }
}

#[test]
fn rows_that_scroll_off_the_alternate_screen_cost_no_line_of_the_main_one() {
    let (_iterm2, me, client) = start();
    me.print(&numbered(0..50));
    let mut follower = Follower::caught_up(&client, &me.id);
    me.print(&format!("unread\n\x1b[?1049h{}\x1b[?1049lback\n", "paged\n".repeat(60)));
    let news = follower.read();
    assert!(news.lines.ends_with(&["unread".to_owned(), "back".to_owned()]), "{news:?}");
    assert!(news.expired || news.redrawn || !news.lines.contains(&"line 49".to_owned()), "{news:?}");
}

#[test]
fn a_line_that_wraps_out_of_history_does_not_run_into_the_alternate_screen() {
    let (_iterm2, me, client) = start();
    me.print(&format!("{}\n{}", "x".repeat(100), "y\n".repeat(22)));
    me.feed(b"\x1b[?1049h\x1b[HEDITOR");
    let first = client.call("get_recent_output", json!({}));
    assert_eq!(first["pending"], "EDITOR");
    me.feed(b"\x1b[?1049l");
    let next = client.call("get_recent_output", json!({"cursor": first["cursor"]}));
    assert_eq!(next["cursor_expired"], false);
    assert!(next["text"].as_str().unwrap().starts_with(&format!("{}\ny", "x".repeat(100))), "{next}");
}

#[test]
fn without_history_a_screen_that_keeps_its_labels_is_a_redraw_and_any_other_may_be_a_clear() {
    for (second, expired) in [("job 1 done\n", false), ("job 2 done\n", true)] {
        let (_iterm2, me, client) = start();
        me.print("job 1 running\n");
        let cursor = client.call("get_recent_output", json!({}))["cursor"].clone();
        me.print(&format!("\x1b[H\x1b[K{second}"));
        let page = client.call("get_recent_output", json!({"cursor": cursor}));
        assert_eq!([&page["redrawn"], &page["cursor_expired"]], [true, expired], "{page}");
    }
}
