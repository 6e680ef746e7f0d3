//! What goes wrong, and in which order.

use std::time::Duration;

use fastrand::Rng;
use serde_json::json;

use crate::lines::{HEIGHTS, HISTORY_ROWS, WIDTHS};
use crate::run::Run;
use crate::stream::Stream;
use crate::support::assert_has;

/// Longer than the 10 s within which every call must be answered.
const LONG_STALL: Duration = Duration::from_secs(11);
/// Rare enough that a short run has none.
const DECKS_PER_LONG_STALL: u64 = 20;

#[derive(Clone, Copy, Debug)]
pub enum Fault {
    Disconnect,
    Restart,
    Stall,
    LongStall,
    Garbage,
    Close,
    Respawn,
    Resize,
    ClearHistory,
    Flood,
    MalformedLine,
    OversizeLine,
    Cancel,
}

/// A resize comes most often, since it renumbers every row and yet excuses no flag.
pub const DECK: [Fault; 15] = {
    use Fault::*;
    [
        Disconnect,
        Restart,
        Stall,
        Garbage,
        Close,
        Respawn,
        Resize,
        Resize,
        Resize,
        Resize,
        ClearHistory,
        Flood,
        MalformedLine,
        OversizeLine,
        Cancel,
    ]
};

/// Deals faults from a shuffled deck, so that even a short run meets each kind.
pub struct Dealer {
    random: Rng,
    hand: Vec<Fault>,
    decks: u64,
}

impl Dealer {
    pub fn new(random: Rng) -> Self {
        Self { random, hand: Vec::new(), decks: 0 }
    }

    pub fn inflict_next(&mut self, run: &Run) {
        if self.hand.is_empty() {
            self.decks += 1;
            self.hand.extend(DECK);
            self.hand
                .extend((self.decks % DECKS_PER_LONG_STALL == DECKS_PER_LONG_STALL / 2).then_some(Fault::LongStall));
            self.random.shuffle(&mut self.hand);
        }
        let fault = self.hand.pop().unwrap();
        inflict(fault, run, &mut self.random);
        run.faults.add(&format!("{fault:?}"), 1);
    }
}

fn inflict(fault: Fault, run: &Run, random: &mut Rng) {
    let (terminal, stream) = (run.terminal, &run.streams[random.usize(..run.streams.len())]);
    let moment = Duration::from_millis(random.u64(10..150));
    run.note(format!("{fault:?} (pane {}, before line {})", stream.pane_id(), stream.end()));
    match fault {
        Fault::Disconnect => outage(run, || terminal.disconnect(moment)),
        Fault::Restart => outage(run, || restart(run, moment)),
        Fault::Stall => terminal.stall(moment),
        Fault::LongStall => outage(run, || terminal.stall(LONG_STALL)),
        Fault::Garbage => outage(run, || terminal.send_garbage(moment, random)),
        Fault::Close => replace_pane(run, stream),
        Fault::Respawn => stream.erase().respawn(),
        Fault::Resize => {
            let (columns, rows) = (random.usize(WIDTHS), random.usize(HEIGHTS));
            run.note(format!("  to {columns} by {rows}"));
            stream.resize(columns, rows);
        }
        Fault::ClearHistory => stream.erase().clear_history(),
        Fault::Flood => stream.print(random.u64(200..3 * HISTORY_ROWS as u64 / 2), 0),
        Fault::MalformedLine => send_malformed_line(run, random),
        Fault::OversizeLine => send_oversize_line(run),
        Fault::Cancel => cancel_calls(run, stream, moment),
    }
}

/// Calls may fail meanwhile.
fn outage(run: &Run, fault: impl FnOnce()) {
    run.outages.begin();
    fault();
    run.outages.end();
}

fn restart(run: &Run, downtime: Duration) {
    let lost = if run.terminal.panes_outlive_a_restart() { &[] } else { &run.streams[..] };
    let mut erasures = Vec::from_iter(lost.iter().map(Stream::erase));
    lost.iter().for_each(|stream| stream.replacements.begin());
    run.terminal.restart(downtime);
    erasures.iter_mut().for_each(|erasure| erasure.move_to(run.terminal.open()));
    lost.iter().for_each(|stream| stream.replacements.end());
}

fn replace_pane<'t>(run: &Run<'t>, stream: &Stream<'t>) {
    let mut erasure = stream.erase();
    stream.replacements.begin();
    erasure.close();
    erasure.move_to(run.terminal.open());
    stream.replacements.end();
}

fn send_malformed_line(run: &Run, random: &mut Rng) {
    let nested = "[".repeat(10_000);
    let lines = ["not JSON", r#"{"jsonrpc":"2.0","method":"tools/ca"#, "[]", "{}", "7", "\0\u{1b}[2J", "", &nested];
    run.client.send_line(lines[random.usize(..lines.len())]);
    run.client.request("tools/call", json!({"name": 7})).expect_err("a call with no tool is refused");
    run.client.request("ping", json!({})).expect("the server goes on");
}

pub fn send_oversize_line(run: &Run) {
    let call = json!({"name": "get_scrollback", "arguments": {"padding": "x".repeat(4 << 20)}});
    let refusal = run.client.request("tools/call", call).expect_err("an oversize call is refused");
    assert_has(refusal.to_string(), "exceeds limit");
}

/// A read is cancelled in flight, and a wait once it has settled down. Neither is owed an answer.
fn cancel_calls(run: &Run, stream: &Stream, delay: Duration) {
    let (client, pane) = (&run.client, stream.pane_id());
    let wait = client.begin("wait_for", json!({"session_id": pane, "pattern": "never printed", "timeout_s": 55}));
    client.cancel(client.begin("get_scrollback", json!({"session_id": pane, "n_lines": 1000})).id);
    std::thread::sleep(delay);
    client.cancel(wait.id);
}
