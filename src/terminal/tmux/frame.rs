//! The facts about a pane that come with every read of its rows.

use std::str::FromStr;

use xxhash_rust::xxh3::xxh3_64;

use crate::model::{Point, ServerId};
use crate::text::{Counters, Frame, HistoryFacts, Numbering};

/// Variables whose values hold no space, asked for as one field of a record.
///
/// That keeps a batch short, and tmux takes time with the square of a batch's length to parse it.
pub struct Variables {
    pub names: &'static [&'static str],
    pub format: &'static str,
}

macro_rules! variables {
    ($($name:literal),*) => {
        $crate::terminal::tmux::frame::Variables { names: &[$($name),*], format: concat!($("#{", $name, "} "),*) }
    };
}
pub(super) use variables;

/// What places a pane's rows. It is read before and after them, to show that no output came in between.
pub const GEOMETRY: Variables = variables!(
    "history_size",
    "history_added",
    "history_collected",
    "history_generation",
    "pane_width",
    "pane_height",
    "cursor_x",
    "cursor_y",
    "alternate_on",
    "pane_dead"
);

pub const CIRCUMSTANCES: Variables =
    variables!("history_limit", "window_activity", "pane_last_output_time", "pid", "start_time", "pane_pid");

/// The values of some `Variables`.
#[derive(Clone, Copy)]
pub struct Values<'a> {
    names: &'static [&'static str],
    text: &'a str,
}

impl Variables {
    /// `text` is what tmux made of the format.
    pub fn read<'a>(&self, text: &'a str) -> Values<'a> {
        Values { names: self.names, text }
    }
}

impl Values<'_> {
    /// `None` if the variable is empty, as one is that this tmux does not have.
    pub fn get<T: FromStr>(self, name: &str) -> Option<T> {
        debug_assert!(self.names.contains(&name), "{name} was not asked for");
        let (_, value) = self.names.iter().zip(self.text.split(' ')).find(|(its_name, _)| **its_name == name)?;
        value.parse().ok().filter(|_| !value.is_empty())
    }

    pub fn is_on(self, name: &str) -> bool {
        self.get(name) == Some(1)
    }
}

/// The frame, from `GEOMETRY`, `CIRCUMSTANCES` and the seconds on the server's clock.
pub fn parse(geometry: Values, circumstances: Values, now: u64) -> Option<Frame> {
    let (screen_top, height, cursor_y): (u32, u32, u32) =
        (geometry.get("history_size")?, geometry.get("pane_height")?, geometry.get("cursor_y")?);
    let below_top = |rows: u32| u64::from(screen_top) + u64::from(rows);
    let last_output: u64 =
        circumstances.get("pane_last_output_time").or_else(|| circumstances.get("window_activity"))?;
    let server = server_id(circumstances.get("pid")?, circumstances.get("start_time")?);
    // From 3.7 a dead pane has no pid.
    let process = circumstances.get::<u32>("pane_pid").map(|pid| hash(format!("{} {pid}", server.0)));
    let frame = Frame {
        width: geometry.get("pane_width")?,
        screen_top: screen_top.into(),
        end: below_top(height),
        cursor: Point { row: below_top(cursor_y), col: geometry.get("cursor_x")? },
        alternate_screen: geometry.is_on("alternate_on"),
        numbering: Numbering::Trimmed { history_limit: circumstances.get::<u32>("history_limit")?.into() },
        history: HistoryFacts { counters: counters(geometry, screen_top), samples: None, breaks_wrapped_lines: true },
        epoch: Frame::epoch_of(server.0, process),
        // Within the same second, more output would leave the time as it is.
        quiet_since: (last_output < now).then_some(last_output),
        is_dead: geometry.is_on("pane_dead"),
    };
    (cursor_y < height).then_some(frame)
}

/// A server's identity, from its `pid` and `start_time`.
pub fn server_id(pid: u32, start_time: u64) -> ServerId {
    ServerId(hash(format!("{pid} {start_time}")))
}

fn hash(text: String) -> u32 {
    xxh3_64(text.as_bytes()) as u32
}

/// `None` before tmux 3.8.
fn counters(geometry: Values, history_size: u32) -> Option<Counters> {
    let (added, dropped): (u32, u32) = (geometry.get("history_added")?, geometry.get("history_collected")?);
    let erased = added.wrapping_sub(dropped).wrapping_sub(history_size);
    Some(Counters { dropped, erased, generation: geometry.get("history_generation")? })
}
