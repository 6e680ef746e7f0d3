//! The facts about a pane that come with every read of its rows.

use std::str::FromStr;

use xxhash_rust::xxh3::xxh3_64;

use crate::model::Point;
use crate::text::{Counters, Frame, HistoryFacts, Numbering};

/// A format that prints each of these variables as `name=value`, for `Named` to read.
macro_rules! named {
    ($($name:literal),*) => { concat!($($name, "=#{", $name, "} "),*) };
}
pub(super) use named;

/// What places a pane's rows. It is read before and after them, to show that no output came in between.
pub const GEOMETRY: &str = named!(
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

pub const CIRCUMSTANCES: &str = concat!(
    named!("history_limit", "window_activity", "pane_last_output_time", "pid", "start_time", "pane_pid"),
    // `display-message` turns `%s` into the time on the server's clock.
    "now=%s"
);

/// The output of a `named!` format. No value may hold a space.
#[derive(Clone, Copy)]
pub struct Named<'a>(pub &'a str);

impl Named<'_> {
    /// `None` if the variable is empty, as one is that this tmux does not have.
    pub fn get<T: FromStr>(self, name: &str) -> Option<T> {
        let value = self.0.split(' ').find_map(|pair| pair.strip_prefix(name)?.strip_prefix('='))?;
        value.parse().ok().filter(|_| !value.is_empty())
    }

    pub fn is_on(self, name: &str) -> bool {
        self.get(name) == Some(1)
    }
}

/// Reads the output of `GEOMETRY` and `CIRCUMSTANCES`.
pub fn parse(geometry: Named, circumstances: Named) -> Option<Frame> {
    let (screen_top, height, cursor_y): (u32, u32, u32) =
        (geometry.get("history_size")?, geometry.get("pane_height")?, geometry.get("cursor_y")?);
    let below_top = |rows: u32| u64::from(screen_top) + u64::from(rows);
    let last_output: u64 =
        circumstances.get("pane_last_output_time").or_else(|| circumstances.get("window_activity"))?;
    let server = format!("{} {}", circumstances.get::<u32>("pid")?, circumstances.get::<u64>("start_time")?);
    // From 3.7 a dead pane has no pid.
    let process = circumstances.get::<u32>("pane_pid").map(|pid| format!("{server} {pid}"));
    let hash = |text: String| xxh3_64(text.as_bytes()) as u32;
    let frame = Frame {
        width: geometry.get("pane_width")?,
        screen_top: screen_top.into(),
        end: below_top(height),
        cursor: Point { row: below_top(cursor_y), col: geometry.get("cursor_x")? },
        alternate_screen: geometry.is_on("alternate_on"),
        numbering: Numbering::Trimmed { history_limit: circumstances.get::<u32>("history_limit")?.into() },
        history: HistoryFacts { counters: counters(geometry, screen_top), samples: None, breaks_wrapped_lines: true },
        epoch: Frame::epoch_of(hash(server), process.map(hash)),
        // Within the same second, more output would leave the time as it is.
        quiet_since: (last_output < circumstances.get("now")?).then_some(last_output),
        is_dead: geometry.is_on("pane_dead"),
    };
    (cursor_y < height).then_some(frame)
}

/// `None` before tmux 3.8.
fn counters(geometry: Named, history_size: u32) -> Option<Counters> {
    let (added, dropped): (u32, u32) = (geometry.get("history_added")?, geometry.get("history_collected")?);
    let erased = added.wrapping_sub(dropped).wrapping_sub(history_size);
    Some(Counters { dropped, erased, generation: geometry.get("history_generation")? })
}
