//! Colouring tabs by what their panes want of the person, and putting back what they had.

use std::collections::HashMap;

use crate::error::{Error, Result};
use crate::gate::Handle;
use crate::model::Label;
use crate::operations::{Attention, Observer, Overview};

type Rgb = [u8; 3];

/// They look like those of `set_status` but differ, so that a colour tells who set it, even after a crash.
const COLORS: [(Attention, Rgb); 4] = [
    (Attention::NeedsYou, [59, 130, 247]),
    (Attention::Failed, [239, 68, 69]),
    (Attention::Finished, [34, 197, 95]),
    (Attention::Working, [245, 158, 12]),
];

pub struct TabColors<'a> {
    observer: &'a Observer,
    painted: HashMap<String, Painted<'a>>,
}

struct Painted<'a> {
    /// It is kept, so that the colour can be taken off a pane that has been hidden since.
    handle: Handle<'a>,
    /// The pane's process and its colour, once that is known to have been written.
    shown: Option<(Option<u32>, Rgb)>,
    /// The colour that an agent had given it.
    covered: Option<Rgb>,
}

/// A colour to give a pane, or with `None` to take off it.
pub struct ColorChange {
    pub pane: String,
    look: Option<(Option<u32>, Rgb)>,
}

impl<'a> TabColors<'a> {
    pub fn new(observer: &'a Observer) -> Self {
        Self { observer, painted: HashMap::new() }
    }

    /// The panes whose colour is not the overview's, and the colour for each. All panes of a tab get that of the most
    /// urgent, since a terminal shows only one of theirs.
    pub fn changes(&self, overview: &Overview) -> Vec<ColorChange> {
        let (mut of_tabs, mut wanted) = (HashMap::new(), HashMap::new());
        for summary in overview.summaries.iter().filter(|summary| summary.tab_id.is_some()) {
            let own = COLORS.iter().find(|(attention, _)| *attention == summary.attention).map(|(_, color)| *color);
            wanted
                .extend(of_tabs.entry(&summary.tab_id).or_insert(own).map(|color| (&summary.id, (summary.pid, color))));
        }
        // A pane whose terminal does not answer cannot be changed now, and may be back.
        let is_settled =
            |id: &&String| overview.warnings.is_empty() || overview.summaries.iter().any(|summary| summary.id == **id);
        let stale = self.painted.keys().filter(|id| !wanted.contains_key(id)).filter(is_settled).map(|id| (id, None));
        let new =
            wanted.iter().filter(|(id, look)| self.painted.get(**id).is_none_or(|pane| pane.shown != Some(**look)));
        let changes = new.map(|(id, look)| (*id, Some(*look))).chain(stale);
        changes.map(|(id, look)| ColorChange { pane: id.clone(), look }).collect()
    }

    /// Safe to cancel.
    pub async fn apply(&mut self, ColorChange { pane, look }: ColorChange) -> Result<()> {
        let outcome = match look {
            Some((pid, color)) => self.paint(&pane, pid, color).await,
            None => self.restore(&pane).await,
        };
        match outcome {
            Ok(()) if look.is_some() => {}
            // Colours go with their pane, and with a terminal that exits.
            Ok(()) | Err(Error::NotFound(_) | Error::NotRunning(_) | Error::Absent(_)) => {
                drop(self.painted.remove(&pane))
            }
            Err(error) => return Err(error),
        }
        Ok(())
    }

    async fn paint(&mut self, id: &str, pid: Option<u32>, color: Rgb) -> Result<()> {
        if !self.painted.contains_key(id) {
            let handle = self.observer.gate().resolve(Some(id)).await?;
            self.painted.insert(id.into(), Painted { handle, shown: None, covered: None });
        }
        let Some(pane) = self.painted.get_mut(id) else { return Ok(()) };
        pane.shown = None;
        let present = pane.handle.labelled_color().await?;
        if !is_ours(present) {
            pane.covered = present;
        }
        pane.handle.label(Label::TabColor(color)).await?;
        pane.shown = Some((pid, color));
        Ok(())
    }

    /// A colour that has been set or cleared since ours stays so.
    async fn restore(&self, id: &str) -> Result<()> {
        let Some(Painted { handle, covered, .. }) = self.painted.get(id) else { return Ok(()) };
        if is_ours(handle.labelled_color().await?) {
            handle.label(covered.map_or(Label::ClearTabColor, Label::TabColor)).await?;
        }
        Ok(())
    }
}

fn is_ours(color: Option<Rgb>) -> bool {
    COLORS.iter().any(|(_, ours)| color == Some(*ours))
}
