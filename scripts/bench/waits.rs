//! How soon `wait_for` returns once its line is printed, or an agent's dialog is drawn.

use std::ops::Range;
use std::thread::sleep;
use std::time::{Duration, Instant};

use serde_json::json;

use crate::client::TimedClient;
use crate::support::screens::{AGENTS, SIZE, drawing};
use crate::table::{Samples, heading, milliseconds, row};
use crate::terminal::{NAMES, Terminal, both, build_log};

const WAITS: usize = 21;
const WATCHED_PANES: usize = 20;
const DIALOGS: usize = 9;
/// How often a working agent draws its spinner.
const FRAME: Duration = Duration::from_millis(100);

pub fn lines(binary: &str) {
    heading("wait_for, from a line to the answer", &NAMES);
    for (label, silence_ms) in [("a pane that printed in the last second", 100..1000), ("a silent pane", 1500..2000)] {
        row(label, &both().map(|mut terminal| milliseconds(line_delay(terminal.as_mut(), binary, &silence_ms))));
    }
}

fn line_delay(terminal: &mut dyn Terminal, binary: &str, silence_ms: &Range<u64>) -> Duration {
    let pane = terminal.open(80, 24, 2000);
    terminal.print(&pane, &build_log(0..3000));
    let mut client = TimedClient::start(&terminal.server(binary));
    let mut print = terminal.printer(&pane);
    let mut cursor = client.call("get_recent_output", json!({"session_id": pane})).get("cursor").clone();
    let (mut samples, mut random) = (Samples::default(), fastrand::Rng::with_seed(1));
    for wait in 0..WAITS {
        let line = format!("ready {wait}");
        client.begin("wait_for", json!({"session_id": pane, "pattern": format!("^{line}$"), "cursor": cursor}));
        // A fixed pause would always meet the same phase of the server's polling.
        sleep(Duration::from_millis(random.u64(silence_ms.clone())));
        let printed = Instant::now();
        print(&format!("{line}\n"));
        let answer = client.finish();
        assert_eq!(answer.get("line"), &json!(line));
        samples.push(answer.arrived - printed);
        cursor = answer.get("cursor").clone();
    }
    samples.median()
}

pub fn dialogs(binary: &str) {
    heading(&format!("wait_for on {WATCHED_PANES} agents, from a dialog to the answer"), &NAMES);
    for (label, others_work) in [("the others are idle", false), ("the others work", true)] {
        let delays = both().map(|mut terminal| dialog_delays(terminal.as_mut(), binary, others_work));
        row(label, &delays.each_ref().map(|delays| milliseconds(delays.median())));
        row("  the slowest", &delays.each_ref().map(|delays| milliseconds(delays.slowest())));
    }
}

/// The panes show captured screens of real agents. One after another, they work for a while and then ask.
fn dialog_delays(terminal: &mut dyn Terminal, binary: &str, others_work: bool) -> Samples {
    let agents = AGENTS.into_iter().cycle().take(WATCHED_PANES);
    let panes = Vec::from_iter(agents.map(|agent| (terminal.open_agent(agent), agent)));
    let usual_screen = if others_work { "working" } else { "finished" };
    panes.iter().for_each(|(pane, agent)| terminal.print(pane, &drawing(agent, usual_screen)));
    let mut printers = Vec::from_iter(panes.iter().map(|(pane, _)| terminal.printer(pane)));
    let mut client = TimedClient::start(&terminal.server(binary));
    let (mut samples, mut random) = (Samples::default(), fastrand::Rng::with_seed(1));
    for (asker, (pane, agent)) in panes.iter().enumerate().take(DIALOGS) {
        terminal.print(pane, &drawing(agent, "working"));
        client.begin("wait_for", json!({"session_ids": ["others"], "until": ["needs_input"]}));
        let asks_at = Instant::now() + Duration::from_millis(random.u64(1500..2500));
        let (answer, asked) = std::thread::scope(|scope| {
            let (waiting, mut asked) = (scope.spawn(|| client.finish()), None);
            for frame in (0..).take_while(|_| !waiting.is_finished()) {
                if asked.is_none() && Instant::now() >= asks_at {
                    asked = Some(Instant::now());
                    printers[asker](&drawing(agent, "asking to run a command"));
                }
                let works = |index: usize| if index == asker { asked.is_none() } else { others_work };
                (0..WATCHED_PANES).filter(|index| works(*index)).for_each(|index| printers[index](&spinner(frame)));
                sleep(FRAME);
            }
            (waiting.join().unwrap(), asked.expect("no answer before the dialog"))
        });
        assert_eq!((answer.get("outcome"), answer.get("session_id")), (&json!("needs_input"), &json!(pane)));
        samples.push(answer.arrived - asked);
        terminal.print(pane, &drawing(agent, usual_screen));
    }
    samples
}

/// Changes the screen's top right corner, and leaves the cursor where it was.
fn spinner(frame: usize) -> String {
    format!("\x1b7\x1b[1;{}H{}\x1b8", SIZE.0 - 1, frame % 10)
}
