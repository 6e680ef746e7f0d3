//! Cursors on tmux, which counts its history's rows from 3.8 and not before.

use std::collections::HashSet;

use serde_json::json;

use crate::support::tmux::SILENT;
use crate::support::{Follower, Tmux, assert_keys, eventually, numbered, string};
use crate::{BINARY, eavesdropped, start};

const TOTAL: usize = 20_000;

/// Sends numbered lines through a history a tenth their number, reading after each burst.
fn bursts(size: usize, under_bash: bool, resizing: bool) {
    let (tmux, client) = start();
    let pane = if under_bash { tmux.bash() } else { "%0".to_owned() };
    let mut follower = Follower::caught_up(&client, &pane);
    let (mut seen, mut flagged) = (Vec::new(), 0);
    for (burst, first) in (0..TOTAL).step_by(size).enumerate() {
        if under_bash {
            tmux.execute(&pane, &format!("seq -f 'line %g' {first} {}", first + size - 1));
        } else {
            tmux.print(&pane, &numbered(first..first + size));
        }
        if resizing && burst % 3 == 1 {
            tmux.resize(&pane, [20, 132, 80, 45][burst % 4], [24, 10, 40, 30, 15][burst % 5]);
        }
        let news = follower.read();
        flagged += usize::from(news.expired);
        seen.extend(news.lines.iter().filter_map(|line| line.strip_prefix("line ")?.parse::<usize>().ok()));
    }
    let distinct = seen.iter().collect::<HashSet<_>>().len();
    let (lost, repeated) = (TOTAL - distinct, seen.len() - distinct);
    println!(
        "bursts of {size}, bash {under_bash}, resizes {resizing}: lost {lost}, repeated {repeated}, flagged {flagged}"
    );
    assert_eq!((lost, repeated, flagged), (0, 0, 0), "lost, repeated, flagged");
    assert!(seen.is_sorted());
}

macro_rules! bursts {
    ($($name:ident: $size:literal, bash: $bash:literal, resizing: $resizing:literal;)*) => {
        mod every_line_comes_once {
            $(#[test]
            fn $name() {
                super::bursts($size, $bash, $resizing);
            })*
        }
    };
}

bursts! {
    in_small_bursts: 100, bash: false, resizing: false;
    in_large_bursts: 1000, bash: false, resizing: false;
    in_small_bursts_across_resizes: 100, bash: false, resizing: true;
    in_large_bursts_across_resizes: 1000, bash: false, resizing: true;
    in_small_bursts_under_bash: 100, bash: true, resizing: false;
    in_large_bursts_under_bash: 1000, bash: true, resizing: false;
    in_small_bursts_under_bash_across_resizes: 100, bash: true, resizing: true;
    in_large_bursts_under_bash_across_resizes: 1000, bash: true, resizing: true;
}

#[test]
fn wrapped_lines_come_once_across_reflows_and_pages() {
    reflows("abc");
}

#[test]
fn wide_characters_come_once_across_reflows_and_pages() {
    reflows("界x");
}

fn reflows(filler: &str) {
    let (tmux, client) = start();
    let mut follower = Follower::caught_up(&client, "%0").max_bytes(4000);
    let mut random = fastrand::Rng::with_seed(1);
    for round in 0..30 {
        let text: String = (0..random.usize(1..120))
            .map(|line| format!("{round}.{line} {}.\n", filler.repeat(random.usize(..50))))
            .collect();
        tmux.print("%0", &text);
        tmux.resize("%0", random.usize(40..120), random.usize(10..40));
        follower.expect(&text);
    }
}

fn counts_its_history(tmux: &Tmux) -> bool {
    !tmux.format("%0", "#{history_collected}").is_empty()
}

#[test]
fn health_checks_in_a_full_history_are_counted_or_flagged_and_never_replayed() {
    let (tmux, client) = start();
    let check = "GET /health 200\n";
    tmux.print("%0", &check.repeat(2500));
    let mut follower = Follower::caught_up(&client, "%0");
    for count in [1, 1, 200, 450, 1] {
        tmux.print("%0", &check.repeat(count));
        if counts_its_history(&tmux) {
            follower.expect(&check.repeat(count));
        } else {
            let news = follower.read();
            assert!(news.expired && news.lines.len() <= count, "{} of {count} came", news.lines.len());
        }
    }
}

#[test]
fn one_line_after_a_repeated_block_comes_alone() {
    let (tmux, client) = start();
    let block = format!("$ make\n{}ld app\n", numbered(5000..5008));
    tmux.print("%0", &format!("{block}error: old\n{}{block}", numbered(0..1900)));
    let mut follower = Follower::caught_up(&client, "%0");
    tmux.print("%0", "new\n");
    follower.expect("new");
}

#[test]
fn a_spinner_below_a_full_history_does_not_have_it_captured_again() {
    let tmux = Tmux::default();
    tmux.print("%0", &numbered(0..2500));
    let client = eavesdropped(&tmux).start();
    let mut follower = Follower::caught_up(&client, "%0");
    let mut spin = |frames: &str| {
        for frame in frames.chars() {
            tmux.print("%0", &format!("\r{frame}"));
            assert_eq!(follower.expect("").pending, frame.to_string());
        }
        tmux.sandbox.read("printed").matches("line ").count()
    };
    let at_first = spin("01");
    let for_ten_more = spin("abcdefghij") - at_first;
    assert!(for_ten_more < 2500, "{for_ten_more} lines were captured");
}

#[test]
fn a_pane_that_dies_is_still_the_same_pane() {
    let (tmux, client) = start();
    tmux.run(&["set-option", "-gw", "remain-on-exit", "on"]);
    let pane = tmux.window("stty -echo; echo ready; read line; echo last words; read line");
    eventually("the program is ready", || tmux.screen(&pane) == "ready");
    let mut follower = Follower::caught_up(&client, &pane);
    tmux.run(&["send-keys", "-t", &pane, "Enter"]);
    eventually("the program answers", || tmux.screen(&pane).ends_with("last words"));
    tmux.run(&["send-keys", "-t", &pane, "Enter"]);
    eventually("the pane is dead", || tmux.format(&pane, "#{pane_dead}") == "1");
    let news = follower.read();
    assert!(!news.expired && news.lines[0] == "last words", "{news:?}");
}

#[test]
fn a_clear_that_the_same_output_follows_is_flagged_where_tmux_counts_it() {
    let (tmux, client) = start();
    tmux.print("%0", "Found 0 errors\n");
    let mut follower = Follower::caught_up(&client, "%0");
    tmux.print("%0", "\x1b[H\x1b[2J\x1b[3JFound 0 errors\n");
    let (news, is_counted) = (follower.read(), counts_its_history(&tmux));
    assert_eq!((news.expired, news.lines.len()), (is_counted, usize::from(is_counted)));
}

#[test]
fn identical_lines_are_counted_until_the_history_overflows_and_then_flagged() {
    let (tmux, client) = start();
    let mut follower = Follower::caught_up(&client, "%0");
    for count in [100, 100, 7] {
        tmux.print("%0", &"same\n".repeat(count));
        follower.expect(&"same\n".repeat(count));
    }
    for _ in 0..2 {
        tmux.print("%0", &"same\n".repeat(2250));
        assert!(follower.read().expired);
    }
}

#[test]
fn an_overflow_a_clear_and_a_respawn_are_reported() {
    type Loss = fn(&Tmux);
    let losses: [Loss; 4] = [
        |tmux| tmux.print("%0", &numbered(1000..4000)),
        |tmux| drop(tmux.run(&["clear-history", "-t", "%0"])),
        |tmux| tmux.print("%0", "\x1b[H\x1b[2J\x1b[3J"),
        |tmux| drop(tmux.run(&["respawn-pane", "-k", "-t", "%0", SILENT])),
    ];
    for (index, loss) in losses.into_iter().enumerate() {
        let (tmux, client) = start();
        tmux.print("%0", &numbered(0..100));
        let mut follower = Follower::caught_up(&client, "%0");
        tmux.print("%0", &numbered(100..200));
        loss(&tmux);
        // The history is then longer than at the last read, so its size gives nothing away.
        tmux.print("%0", &numbered(200..500));
        let news = follower.read();
        assert!(news.expired, "loss {index}");
        assert!(news.lines.join("\n").ends_with(numbered(200..500).trim_end()), "loss {index}");
        tmux.print("%0", "next\n");
        follower.expect("next");
    }
}

#[test]
fn a_cursor_survives_our_restart_but_not_that_of_tmux() {
    let (tmux, client) = start();
    tmux.print("%0", &numbered(0..1900));
    let arguments = json!({"session_id": "%0", "cursor": Follower::caught_up(&client, "%0").cursor()});
    tmux.print("%0", &numbered(1900..2400));
    for client in [&client, &client, &tmux.server(BINARY).start()] {
        let expected = json!({"text": numbered(1900..2400).trim_end(), "cursor_expired": false});
        assert_keys(&client.call("get_recent_output", arguments.clone()), expected);
    }
    tmux.stop();
    tmux.start();
    tmux.print("%0", &numbered(0..1950));
    assert_eq!(client.call("get_recent_output", arguments)["cursor_expired"], true);
}

#[test]
fn redraws_and_the_alternate_screen_keep_the_place() {
    let (tmux, client) = start();
    tmux.print("%0", &numbered(0..50));
    let mut follower = Follower::caught_up(&client, "%0");
    tmux.print("%0", "\x1b[?1049h\x1b[Hfull\nscreen");
    assert_eq!(follower.expect("").pending, "full\nscreen");
    tmux.print("%0", "\x1b[?1049lwaiting\n50%");
    assert_eq!(follower.expect("waiting").pending, "50%");
    tmux.print("%0", "\r\x1b[Adone\x1b[K\n");
    let news = follower.read();
    assert!(news.redrawn && !news.expired && news.lines.contains(&"done".to_owned()), "{news:?}");
}

#[test]
fn polling_a_large_history_does_not_capture_it_whole() {
    let tmux = Tmux::default();
    tmux.run(&["set-option", "-g", "history-limit", "50000"]);
    let pane = tmux.window(SILENT);
    tmux.print(&pane, &numbered(0..60_000));
    let client = eavesdropped(&tmux).start();
    let mut follower = Follower::caught_up(&client, &pane);
    for first in (60_000..60_500).step_by(100) {
        tmux.print(&pane, &numbered(first..first + 100));
        follower.expect(&numbered(first..first + 100));
    }
    let printed = tmux.sandbox.read("printed");
    let captured: HashSet<&str> = printed.lines().filter(|line| line.contains("line ")).collect();
    // The history is trimmed once, and then its last 6,000 rows may be searched.
    assert!(printed.contains("line 60499") && captured.len() < 10_000, "{} lines were captured", captured.len());
}

#[test]
fn a_full_screen_program_that_splits_a_wrapped_line_repeats_nothing() {
    let (tmux, client) = start();
    for line in ["x".repeat(100), format!("{:90}value", "label"), format!("{:90}value", "界")] {
        let pane = tmux.window(SILENT);
        tmux.print(&pane, &format!("{line}\n{}", "y\n".repeat(22)));
        let cursor = client.call("get_recent_output", json!({"session_id": pane}))["cursor"].clone();
        tmux.print(&pane, "\x1b[?1049h\x1b[?1049lnew\n");
        let page = client.call("get_recent_output", json!({"session_id": pane, "cursor": cursor}));
        assert_keys(&page, json!({"text": "new", "redrawn": false, "cursor_expired": false}));
    }
}

#[test]
fn a_place_deep_in_a_long_history_is_found_after_a_resize() {
    let (tmux, client) = start();
    tmux.run(&["set-option", "-g", "history-limit", "50000"]);
    let pane = tmux.window(SILENT);
    tmux.print(&pane, &numbered(0..100));
    let cursor = client.call("get_recent_output", json!({"session_id": pane}))["cursor"].clone();
    let later = numbered(100..25_000);
    tmux.print(&pane, &later);
    tmux.resize(&pane, 60, 24);
    let page = client.call("get_recent_output", json!({"session_id": pane, "cursor": cursor, "max_bytes": 1_000_000}));
    assert!(page["text"] == later.trim_end() && page["cursor_expired"] == false, "{}", page["line_count"]);
}

#[test]
fn a_line_that_tmux_breaks_while_rewrapping_raises_no_flag() {
    let (tmux, client) = start();
    let pane = tmux.window(SILENT);
    // At twice the width, the wide character again just fails to fit, and tmux drops the wrap before it.
    tmux.print(&pane, &format!("{}{}界z\n{}", numbered(0..20), "x".repeat(159), numbered(20..200)));
    let cursor = client.call("get_recent_output", json!({"session_id": pane}))["cursor"].clone();
    tmux.print(&pane, "new\n$ ");
    tmux.resize(&pane, 160, 24);
    let page = client.call("get_recent_output", json!({"session_id": pane, "cursor": cursor}));
    // The broken line also puts tmux's own cursor a line too high, so "new" may count as unfinished.
    assert_eq!(page["cursor_expired"], false);
    assert_eq!(format!("{}\n{}", string(&page, "text"), string(&page, "pending")).trim(), "new\n$");
}
