//! The workbench's `me`: the terminal that each caller last opened or selected.

use std::collections::HashMap;
use std::sync::Mutex;

use async_trait::async_trait;

use crate::error::{Error, Result};
use crate::gate::{Caller, DefaultPane, Handle, Lookup, Me};
use crate::sync::locked;
use crate::text::{Frame, Purpose, Span};

#[derive(Default)]
pub struct LastOpened(Mutex<HashMap<Caller, Opened>>);

#[derive(Clone)]
struct Opened {
    id: String,
    /// Tells the pane from a later one with the same id, on a server that has been started again.
    epoch: u64,
}

impl LastOpened {
    /// Makes `pane` the current caller's default.
    pub async fn set(&self, pane: &Handle<'_>) -> Result<()> {
        let opened = Opened { id: pane.id().into(), epoch: frame(pane).await?.epoch };
        locked(&self.0).insert(Caller::current(), opened);
        Ok(())
    }

    /// Leaves the current caller with no default.
    pub fn clear(&self) {
        locked(&self.0).remove(&Caller::current());
    }

    fn get(&self) -> Option<Opened> {
        locked(&self.0).get(&Caller::current()).cloned()
    }
}

async fn frame(pane: &Handle<'_>) -> Result<Frame> {
    Ok(pane.snapshot(Span::Tail(0), Purpose::Display).await?.frame)
}

#[async_trait]
impl DefaultPane for LastOpened {
    async fn find(&self, lookup: Lookup<'_>) -> Result<Me> {
        let none_yet = || Error::NoCurrentSession("open_terminal has not made a terminal the default".into());
        let opened = self.get().ok_or_else(none_yet)?;
        let missing = Error::NoCurrentSession("the default terminal has closed".into());
        match frame(&lookup.gate.resolve(Some(&opened.id)).await?).await {
            Ok(frame) if frame.is_of_epoch(opened.epoch) => {
                Ok(Me { id: opened.id, determined_by: "open_terminal", missing })
            }
            Ok(_) | Err(Error::NotFound(_)) => Err(missing),
            Err(error) => Err(error),
        }
    }

    fn remembered(&self) -> Option<String> {
        self.get().map(|opened| opened.id)
    }

    fn shows_caller(&self) -> bool {
        false
    }
}
