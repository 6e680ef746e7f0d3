//! A subscription to a resource, on the terminals' change feeds.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::select_all;
use tokio::time::{sleep, timeout};

use super::resources::Address;
use crate::gate::Caller;
use crate::operations::{CallOptions, ListRequest, Observer, ReadRequest, SessionId, Sessions};
use crate::terminal::Watch;
use crate::tools::{Failure, Toolbox};

/// At most one update is sent in this time, however fast the pane prints.
const UPDATE_INTERVAL: Duration = Duration::from_millis(200);
/// iTerm2 announces neither a new title nor its own return.
const LOOK_ANYWAY_INTERVAL: Duration = Duration::from_secs(5);

pub struct Subscription {
    toolbox: Arc<Toolbox>,
    address: Address,
    caller: Caller,
    watches: Vec<Box<dyn Watch>>,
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
        let mut subscription = Self { toolbox, address, caller, watches: Vec::new(), content: None, is_current: false };
        subscription.watch().await;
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
            let content = self.look().await.ok();
            if std::mem::replace(&mut self.content, content) != self.content {
                return;
            }
        }
    }

    async fn pause(&mut self) {
        let broken = if self.watches.is_empty() {
            sleep(LOOK_ANYWAY_INTERVAL).await;
            true
        } else {
            let changes = select_all(self.watches.iter_mut().map(|watch| watch.changed()));
            timeout(LOOK_ANYWAY_INTERVAL, changes).await.is_ok_and(|(change, ..)| change.broken)
        };
        sleep(UPDATE_INTERVAL).await;
        if broken {
            self.watch().await;
        }
    }

    async fn watch(&mut self) {
        let gate = self.toolbox.observer.gate();
        self.watches = match &self.address {
            Address::View(_) => Vec::new(),
            Address::Sessions => gate.watch_layouts().await,
            Address::Screen(id) => {
                Vec::from_iter(self.caller.clone().scope(async { gate.resolve(Some(id)).await?.watch().await }).await)
            }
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
