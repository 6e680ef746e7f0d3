//! One atomic read of a pane's rows: the commands that ask for them, and what their output means.

use super::Tmux;
use super::batch::{Reply, Version};
use super::command::{Command, Form, PaneNumber};
use super::frame::{self, CIRCUMSTANCES, GEOMETRY};
use super::record::{Record, record};
use super::rows;
use crate::error::{Error, Result};
use crate::model::{Point, ServerId, Visibility, is_set};
use crate::terminal::tmux_sign;
use crate::text::{Capture, Frame, Row};

record! {
    struct State {
        id: "#{pane_id}",
        geometry: GEOMETRY.format,
        circumstances: CIRCUMSTANCES.format,
        /// `display-message` turns `%s` into the seconds on the server's clock.
        now: "%s",
        hidden: "#{@mcp_hidden}",
        job: "#{pane_current_command}",
    }
}

/// How the rows, and the places where they wrap, are found.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Method {
    /// tmux flags each row that wraps.
    Flags,
    /// Joined lines are split by the widths of their characters, and the number of rows proves it right.
    Widths,
    /// Joined lines are walked beside a second capture of the rows.
    Walk,
}

impl Method {
    pub fn for_pane(version: &Version, widths_fail: bool) -> Self {
        match widths_fail {
            _ if version.at_least(3, 7) => Self::Flags,
            true => Self::Walk,
            false => Self::Widths,
        }
    }
}

pub struct Request {
    pub pane: PaneNumber,
    /// Rows count from the top of the screen; `None` is the oldest row, or the last.
    pub start: Option<i64>,
    pub end: Option<i64>,
    /// Reads the copy that copy mode shows, whose history has this many rows.
    pub frozen_history: Option<u64>,
    pub method: Method,
    /// More commands, which see the pane at the same moment.
    pub extras: Vec<Command<'static>>,
}

pub enum Answer {
    /// `widths_fail` says that `Method::Widths` would not have given these rows.
    Rows { capture: Capture, widths_fail: bool },
    /// The text does not make the number of rows that the frame promises.
    Miscounted(Frame),
    /// A hook that blocks let output in between two commands.
    Torn,
}

impl Request {
    /// The first prints the pane's id, as `Tmux::run_on` needs.
    pub fn commands(&self) -> Vec<Command<'static>> {
        let Self { pane, start, end, method, .. } = *self;
        let plain = Form { frozen: self.frozen_history.is_some(), ..Form::default() };
        let styled = Form { styled: true, ..plain };
        let capture = |form| Command::Capture { pane, start, end, form };
        let main = match method {
            Method::Flags => Form { flagged: true, spaced: true, unpadded: true, ..styled },
            Method::Widths | Method::Walk => Form { joined: true, ..styled },
        };
        let mut commands = vec![Command::Print(pane, State::FORMATS), capture(main)];
        commands.extend((method == Method::Walk).then(|| capture(plain)));
        commands.extend(&self.extras);
        commands.push(Command::Print(pane, &[GEOMETRY.format]));
        commands
    }

    /// Where the first of `extras` is among the commands.
    pub fn first_extra(&self) -> usize {
        2 + usize::from(self.method == Method::Walk)
    }

    pub fn command_count(&self) -> usize {
        self.first_extra() + self.extras.len() + 1
    }

    /// `at` is the index in the batch of this request's first command.
    pub fn answer(&self, tmux: &Tmux, reply: &Reply, at: usize, mirrored: bool) -> Result<Answer> {
        let State { id, geometry, circumstances, now, hidden, job } = reply.one(at).ok_or_else(|| tmux.malformed())?;
        if PaneNumber::parse(&id) != Some(self.pane) {
            return Err(Error::NotFound(tmux.id(self.pane)));
        }
        let last = at + self.command_count() - 1;
        if tmux.record(reply, last)? != [geometry.as_str()] {
            return Ok(Answer::Torn);
        }
        let parse = |now| frame::parse(GEOMETRY.read(&geometry), CIRCUMSTANCES.read(&circumstances), now);
        let mut frame = now.parse().ok().and_then(parse).ok_or_else(|| tmux.malformed())?;
        if let Some(screen_top) = self.frozen_history {
            let cursor = Point { row: frame.cursor.row - frame.screen_top + screen_top, ..frame.cursor };
            frame = Frame { screen_top, end: screen_top + frame.height(), cursor, ..frame };
        }
        let first_row = self.start.map_or(0, |start| row_at(&frame, start));
        let last_row = self.end.map_or(frame.end - 1, |end| row_at(&frame, end));
        let expected = (last_row - first_row + 1) as usize;
        let Some((rows, widths_fail)) = self.rows(reply, at + 1, frame.width as usize, expected) else {
            return Ok(Answer::Miscounted(frame));
        };
        let visibility = Visibility {
            hidden: is_set(&hidden),
            mirrored,
            server: ServerId((frame.epoch >> 32) as u32),
            tmux: tmux_sign(&job, frame.alternate_screen),
        };
        let capture = Capture { frame, first_row, reaches_top: first_row == 0, rows, visibility };
        Ok(Answer::Rows { capture, widths_fail })
    }

    /// The rows in the capture at `index`, and whether character widths fail to give them. The person's hooks may
    /// have printed lines above them and below.
    fn rows(&self, reply: &Reply, index: usize, width: usize, expected: usize) -> Option<(Vec<Row>, bool)> {
        let before = reply.hook_lines;
        let lines = |index: usize| Vec::from_iter(reply.output(index).split_terminator('\n').skip(before));
        let main = lines(index);
        if self.method == Method::Flags {
            return Some((rows::flagged(main.get(..expected)?, width)?, false));
        }
        let padded = !reply.version.at_least(3, 3);
        let rows = rows::split(&main, width, padded, None);
        if before == 0 && rows.len() == expected {
            return Some((rows, false));
        }
        let unjoined = (self.method == Method::Walk).then(|| lines(index + 1))?;
        let after = unjoined.len().checked_sub(expected)?;
        let (joined, unjoined) = (&main[..main.len().checked_sub(after)?], &unjoined[..unjoined.len() - after]);
        Some((rows::split(joined, width, padded, Some(&rows::count_rows(joined, unjoined)?)), true))
    }
}

/// The row that tmux takes for one counted from the top of the screen.
pub fn row_at(frame: &Frame, relative: i64) -> u64 {
    (frame.screen_top as i64 + relative).clamp(0, frame.end as i64 - 1) as u64
}
