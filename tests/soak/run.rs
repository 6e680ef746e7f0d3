//! A run: rounds of printing, reading and faults, with a rest after each in which the server is measured.

use std::collections::VecDeque;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::{Duration, Instant};

use fastrand::Rng;

use crate::faults::{DECK, Dealer, send_oversize_line};
use crate::footprint::Footprint;
use crate::reader::{self, Reader};
use crate::stream::{Events, Stream};
use crate::support::{Client, assert_lacks, eventually};
use crate::tally::Tally;
use crate::terminal::Terminal;
use crate::viewer::Viewer;

const STREAMS: u64 = 2;
const READERS_EACH: usize = 2;
/// The first round warms the server up, and the others must leave it as that one did.
const ROUNDS: u64 = 3;
/// Calls that succeed after one fault before the next.
const CALLS_PER_FAULT: u64 = 60;
const NOTES_KEPT: usize = 24;

pub struct Settings {
    pub binary: String,
    pub calls: u64,
    pub seed: u64,
}

pub struct Run<'t> {
    pub terminal: &'t dyn Terminal,
    pub client: Client,
    pub streams: Vec<Stream<'t>>,
    pub outages: Events,
    pub faults: Tally,
    pub findings: Tally,
    pub calls: Tally,
    seed: u64,
    started: Instant,
    notes: Mutex<VecDeque<String>>,
    round_is_over: AtomicBool,
}

pub fn soak(terminal: &dyn Terminal, settings: &Settings) {
    let run = Run {
        terminal,
        client: terminal.server(&settings.binary).start(),
        streams: (0..STREAMS).map(|index| Stream::open(terminal, index)).collect(),
        outages: Events::default(),
        faults: Tally::default(),
        findings: Tally::default(),
        calls: Tally::default(),
        seed: settings.seed,
        started: Instant::now(),
        notes: Mutex::default(),
        round_is_over: AtomicBool::new(false),
    };
    let footprints = run.play(settings.calls);
    run.report(&footprints);

    footprints[footprints.len() - 1].assert_flat_since(footprints[0]);
    let (strict, excused) = (run.findings.get(reader::STRICT), run.findings.get(reader::EXCUSED));
    assert!(strict > excused, "too few reads were held to raising no flag for the run to prove anything");
    let (status, log) = run.client.close();
    assert!(status.success(), "the server ended with {status}: {log}");
    assert_lacks(log, "panicked");
}

impl Run<'_> {
    fn play(&self, calls: u64) -> Vec<Footprint> {
        let _witness = EndsRound(self);
        // glibc keeps the buffers of the first few such lines, 4 MB at a time, which would pass for a leak.
        (0..4).for_each(|_| send_oversize_line(self));
        let mut random = Rng::with_seed(self.seed);
        let streams = self.streams.iter().flat_map(|stream| [stream; READERS_EACH]);
        let mut readers = Vec::from_iter(streams.map(|stream| Reader::new(self, stream, random.fork())));
        let (mut viewer, mut dealer) = (Viewer::new(self, random.fork()), Dealer::new(random.fork()));
        // A short run crowds its faults, so that every round meets each kind.
        let faults = (calls / ROUNDS / CALLS_PER_FAULT).max(DECK.len() as u64);
        let spacing = calls.div_ceil(ROUNDS * faults);
        let play_round = |_| {
            self.round_is_over.store(false, SeqCst);
            std::thread::scope(|scope| {
                let _ends_round = EndsRound(self);
                for stream in &self.streams {
                    let mut random = random.fork();
                    scope.spawn(move || self.repeat(|| print_a_little(stream, &mut random)));
                }
                for reader in &mut readers {
                    scope.spawn(|| self.repeat(|| reader.step()));
                }
                scope.spawn(|| self.repeat(|| viewer.step()));
                for _ in 0..faults {
                    if !self.round_is_over.load(SeqCst) {
                        dealer.inflict_next(self);
                        self.await_answers(spacing);
                    }
                }
            });
            readers.iter_mut().for_each(Reader::catch_up);
            Footprint::at_rest(self.client.pid())
        };
        (0..ROUNDS).map(play_round).collect()
    }

    fn repeat(&self, mut step: impl FnMut()) {
        let _ends_round = EndsRound(self);
        while !self.round_is_over.load(SeqCst) {
            step();
        }
    }

    fn await_answers(&self, count: u64) {
        let before = self.calls.total();
        for answered in 1..=count {
            eventually("a call succeeds", || {
                self.calls.total() >= before + answered || self.round_is_over.load(SeqCst)
            });
        }
    }

    /// Remembers what was done, to be shown if the run fails.
    pub fn note(&self, note: String) {
        let mut notes = self.notes.lock().unwrap();
        notes.truncate(NOTES_KEPT - 1);
        notes.push_front(format!("{:8.3} s  {note}", self.started.elapsed().as_secs_f64()));
    }

    fn report(&self, footprints: &[Footprint]) {
        let printed: u64 = self.streams.iter().map(|stream| stream.end() - stream.first_number).sum();
        let report = [
            format!("{}, seed {}, {:.0?}", self.terminal.name(), self.seed, self.started.elapsed()),
            format!("{} calls that succeeded: {}", self.calls.total(), self.calls),
            format!("{} faults: {}", self.faults.total(), self.faults),
            format!("{printed} lines printed; {}", self.findings),
        ];
        let rests = footprints.iter().zip(1..).map(|(footprint, round)| format!("after round {round}: {footprint}"));
        println!("{}", Vec::from_iter(report.into_iter().chain(rests)).join("\n  "));
    }
}

fn print_a_little(stream: &Stream, random: &mut Rng) {
    let held_back = if random.bool() { random.usize(1..16) } else { 0 };
    stream.print(random.u64(1..8), held_back);
    // Some pauses are long enough for a reader to find nothing new.
    let longest = if random.u8(..20) == 0 { 200 } else { 20 };
    std::thread::sleep(Duration::from_millis(random.u64(1..longest)));
}

/// Stops the other threads when its own ends, and on the first failure shows what led to it.
struct EndsRound<'a, 't>(&'a Run<'t>);

impl Drop for EndsRound<'_, '_> {
    fn drop(&mut self) {
        let run = self.0;
        run.round_is_over.store(true, SeqCst);
        if std::thread::panicking()
            && let Ok(mut notes) = run.notes.lock()
            && !notes.is_empty()
        {
            let notes = Vec::from_iter(notes.drain(..).rev()).join("\n");
            eprintln!(
                "SOAK_SEED={} failed on {} at {:.3?}, after:\n{notes}",
                run.seed,
                run.terminal.name(),
                run.started.elapsed()
            );
        }
    }
}
