//! A pane's last rows. One request for them is atomic and numbers them truthfully, but only the pane's variables say
//! how wide they are and where the screen starts.

use super::cells;
use super::connection::Connection;
use super::variables::{self, ALTERNATE, Variables};
use super::wire::{self, SessionId, pb};
use crate::error::{Error, Result};
use crate::model::Visibility;
use crate::text::{Capture, Frame, Numbering, Purpose};

/// The variables that give rows their meaning.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Shape {
    pub width: u32,
    pub height: u64,
    alternate_screen: bool,
}

impl Shape {
    pub const VARIABLES: [&str; 3] = ["columns", "rows", ALTERNATE];

    pub fn parse(values: &Variables) -> Result<Self> {
        let [columns, rows, alternate] = Self::VARIABLES.map(|name| values.get(name));
        let (width, height) = variables::number(columns).zip(variables::number(rows)).ok_or_else(malformed)?;
        Ok(Self { width, height: height.into(), alternate_screen: variables::is_true(alternate) })
    }

    pub fn of(frame: &Frame) -> Self {
        Self { width: frame.width, height: frame.height(), alternate_screen: frame.alternate_screen }
    }
}

/// A request for the last `count` rows, and for the variables `names` just after.
pub struct TailRequest<'a> {
    pub session: SessionId<'a>,
    pub count: u64,
    pub purpose: Purpose,
    /// They include `Shape::VARIABLES` and `VISIBILITY`.
    pub names: &'a [&'static str],
}

impl TailRequest<'_> {
    /// The rows and the variables. `None` if the pane changed its shape while it was read.
    pub async fn read(self, connection: &Connection) -> Result<Option<(Capture, Variables)>> {
        // The turn comes first, so that the three requests leave together.
        let turn = connection.turn_to_read().await?;
        let before = matches!(self.purpose, Purpose::Tracking | Purpose::MainScreen { .. })
            .then(|| variables::by_name(connection, self.session, &Shape::VARIABLES));
        let buffer = turn.send(wire::last_rows(self.session, self.count));
        let after = variables::by_name(connection, self.session, self.names);

        let buffer: pb::BufferReply = buffer.answer().await?;
        self.session.check(buffer.status)?;
        let variables = after.await?;
        let (shape, visibility) = (Shape::parse(&variables)?, variables.visibility());
        if let Some(before) = before
            && Shape::parse(&before.await?)? != shape
        {
            return Ok(None);
        }
        Ok(self.capture(&buffer, shape, visibility)?.map(|capture| (capture, variables)))
    }

    /// `None` if the rows cannot be from a pane of that shape.
    fn capture(&self, buffer: &pb::BufferReply, shape: Shape, visibility: Visibility) -> Result<Option<Capture>> {
        let rows = cells::render_all(&buffer.rows).ok_or_else(malformed)?;
        let end = buffer.region.and_then(|region| region.cells?.end).ok_or_else(malformed)?.point().row;
        let cursor = buffer.cursor.ok_or_else(malformed)?.point();
        let first_row = end.checked_sub(rows.len() as u64).ok_or_else(malformed)?;
        let reaches_top = (rows.len() as u64) < self.count || first_row == 0;
        let screen_top = end.saturating_sub(shape.height);
        if !(screen_top..end).contains(&cursor.row) || (reaches_top && screen_top < first_row) {
            return Ok(None);
        }
        let frame = Frame {
            width: shape.width,
            screen_top,
            end,
            cursor,
            alternate_screen: shape.alternate_screen,
            numbering: Numbering::Absolute,
            history: Default::default(),
            epoch: 0,
            quiet_since: None,
            is_dead: false,
        };
        Ok(Some(Capture { frame, first_row, reaches_top, rows, visibility }))
    }
}

pub fn malformed() -> Error {
    Error::unavailable("iTerm2", "its reply about the pane's text is malformed. Call again")
}
