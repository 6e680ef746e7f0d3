//! A subscription to a resource, on the terminals' change feeds.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::{Instant, sleep};

use super::resources::Address;
use crate::gate::{Caller, Changes};
use crate::operations::{CallOptions, ListRequest, Observer, ReadRequest, SessionId, Sessions};
use crate::tools::{Failure, Toolbox};

/// At most one update is sent in this time, however fast the pane prints.
const UPDATE_INTERVAL: Duration = Duration::from_millis(200);
/// iTerm2 does not announce a new title, and a view has no feed.
const LOOK_ANYWAY_INTERVAL: Duration = Duration::from_secs(5);

pub struct Subscription {
    toolbox: Arc<Toolbox>,
    address: Address,
    caller: Caller,
    /// `None` for a view, and while the pane cannot be found.
    changes: Option<Changes>,
    /// `None` while it cannot be read.
    content: Option<Content>,
    /// `content` is from a look, so the next one can wait for a change.
    is_current: bool,
}

#[derive(PartialEq)]
enum Content {
    Sessions(Sessions),
    Text(String),
}

impl Subscription {
    /// Starts with no baseline, so the first successful read counts as a change.
    pub async fn unread(toolbox: Arc<Toolbox>, address: Address, caller: Caller) -> Self {
        let mut subscription = Self { toolbox, address, caller, changes: None, content: None, is_current: false };
        subscription.join().await;
        subscription
    }

    pub async fn open(toolbox: Arc<Toolbox>, address: Address, caller: Caller) -> Result<Self, Failure> {
        let mut subscription = Self::unread(toolbox, address, caller).await;
        subscription.content = Some(subscription.look().await?);
        subscription.is_current = true;
        Ok(subscription)
    }

    /// Returns when the resource reads differently.
    pub async fn changed(&mut self) {
        loop {
            if std::mem::replace(&mut self.is_current, true) {
                self.pause().await;
            }
            if self.changes.is_none() {
                self.join().await;
            }
            let content = self.look().await.ok();
            // A pane that has closed is followed no further, and its selector may come to mean another.
            self.changes.take_if(|_| content.is_none() && matches!(self.address, Address::Screen(_)));
            if std::mem::replace(&mut self.content, content) != self.content {
                return;
            }
        }
    }

    async fn pause(&mut self) {
        match &mut self.changes {
            Some(changes) => changes.next(Instant::now() + LOOK_ANYWAY_INTERVAL).await,
            None => sleep(LOOK_ANYWAY_INTERVAL).await,
        }
        sleep(UPDATE_INTERVAL).await;
    }

    async fn join(&mut self) {
        let gate = self.toolbox.observer.gate();
        self.changes = match &self.address {
            Address::View(_) => None,
            Address::Sessions => Some(Changes::of_layout(gate).await),
            Address::Screen(id) => match self.caller.clone().scope(gate.resolve(Some(id))).await {
                Ok(pane) => Some(Changes::of(gate, pane.id().into()).await),
                Err(_) => None,
            },
        };
    }

    /// Nothing that is read here goes to the client, so it is not audited.
    async fn look(&self) -> Result<Content, Failure> {
        let observer: Observer = self.toolbox.observer.for_call(CallOptions::default());
        let content = match &self.address {
            Address::View(tool) => return Ok(Content::Text(self.toolbox.peek(tool).await?.json)),
            Address::Sessions => {
                self.caller.clone().scope(observer.list(ListRequest::default())).await.map(Content::Sessions)
            }
            Address::Screen(id) => {
                let request = ReadRequest { session_id: SessionId(Some(id.clone())), ..ReadRequest::default() };
                self.caller.clone().scope(observer.screen(request)).await.map(|screen| Content::Text(screen.text))
            }
        };
        content.map_err(|error| self.toolbox.failure(error))
    }
}
