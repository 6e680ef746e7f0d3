//! One websocket: a task owns it, matches replies to callers by id, and passes notifications on.

use std::collections::HashMap;
use std::sync::atomic::{AtomicI64, Ordering};
use std::sync::{Arc, Mutex};

use futures_util::{SinkExt, StreamExt};
use prost::Message as _;
use prost::bytes::Bytes;
use tokio::sync::{mpsc, oneshot};
use tokio::task::AbortHandle;
use tokio::time::{Instant, timeout_at};
use tokio_tungstenite::tungstenite::Message;

use super::handshake::{ProtocolVersion, Socket};
use super::watch::Watchers;
use super::wire::{Answer, Request, pb};
use crate::backend::REQUEST_DEADLINE;
use crate::error::{Error, Result};
use crate::locked;

pub struct Connection {
    pub version: ProtocolVersion,
    outbox: mpsc::UnboundedSender<Vec<u8>>,
    shared: Arc<Shared>,
    next_id: AtomicI64,
    task: AbortHandle,
}

struct Shared {
    /// `None` once the connection is closed.
    waiting: Mutex<Option<HashMap<i64, oneshot::Sender<Option<pb::reply::Body>>>>>,
    watchers: Watchers,
}

/// A request on its way. Send several before awaiting any, and they are pipelined.
pub struct Pending<'a> {
    connection: &'a Connection,
    id: i64,
    reply: oneshot::Receiver<Option<pb::reply::Body>>,
    deadline: Instant,
}

impl Connection {
    pub fn new(socket: Socket, version: ProtocolVersion) -> Self {
        let shared = Arc::new(Shared { waiting: Mutex::new(Some(HashMap::new())), watchers: Watchers::default() });
        let (outbox, outgoing) = mpsc::unbounded_channel();
        let task = tokio::spawn(serve(socket, outgoing, shared.clone())).abort_handle();
        Self { version, outbox, shared, next_id: AtomicI64::new(1), task }
    }

    pub fn is_closed(&self) -> bool {
        locked(&self.shared.waiting).is_none()
    }

    pub fn watchers(&self) -> &Watchers {
        &self.shared.watchers
    }

    pub fn send(&self, request: &Request) -> Pending<'_> {
        let id = self.next_id.fetch_add(1, Ordering::Relaxed);
        let (sender, reply) = oneshot::channel();
        if let Some(waiting) = locked(&self.shared.waiting).as_mut() {
            waiting.insert(id, sender);
            // If the task has just ended, closing drops the sender, which the caller sees.
            let _ = self.outbox.send(request.encode(id));
        }
        Pending { connection: self, id, reply, deadline: Instant::now() + REQUEST_DEADLINE }
    }

    fn close(&self) {
        self.task.abort();
        self.shared.close();
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        self.close();
    }
}

impl Pending<'_> {
    pub async fn answer<T: Answer>(mut self) -> Result<T> {
        let why = match timeout_at(self.deadline, &mut self.reply).await {
            Err(_) => {
                // The stream may be out of step for good, and a new connection is cheap.
                self.connection.close();
                return Err(Error::timed_out("iTerm2"));
            }
            Ok(Err(_)) => "the connection dropped. Call again",
            Ok(Ok(None)) => "it sent an empty reply, as it does for a browser session, which has no terminal text",
            Ok(Ok(Some(pb::reply::Body::Error(_)))) => "it does not know this request. Upgrade it to 3.4 or later",
            Ok(Ok(Some(body))) => match T::from_body(body) {
                Some(answer) => return Ok(answer),
                None => "it answered another request than the one we sent. Call again",
            },
        };
        Err(Error::unavailable("iTerm2", why))
    }
}

impl Drop for Pending<'_> {
    fn drop(&mut self) {
        if let Some(waiting) = locked(&self.connection.shared.waiting).as_mut() {
            waiting.remove(&self.id);
        }
    }
}

impl Shared {
    fn close(&self) {
        locked(&self.waiting).take();
        self.watchers.disconnect();
    }

    fn dispatch(&self, frame: Bytes) {
        let bytes = frame.len();
        match pb::Reply::decode(frame) {
            Ok(pb::Reply { body: Some(pb::reply::Body::Notification(notice)), .. }) => self.watchers.notify(&notice),
            Ok(pb::Reply { id: Some(id), body }) => {
                if let Some(caller) = locked(&self.waiting).as_mut().and_then(|waiting| waiting.remove(&id)) {
                    let _ = caller.send(body);
                }
            }
            _ => tracing::warn!(bytes, "ignored a frame from iTerm2 that is no reply"),
        }
    }
}

async fn serve(socket: Socket, mut outgoing: mpsc::UnboundedReceiver<Vec<u8>>, shared: Arc<Shared>) {
    let (mut sink, mut stream) = socket.split();
    let write = async {
        let mut batch = Vec::new();
        while outgoing.recv_many(&mut batch, 256).await > 0 {
            for request in batch.drain(..) {
                sink.feed(Message::binary(request)).await.ok()?;
            }
            sink.flush().await.ok()?;
        }
        Some(())
    };
    // iTerm2 never slows down for a reader, so this keeps draining even while a write is blocked.
    let read = async {
        while let Some(Ok(message)) = stream.next().await {
            match message {
                Message::Binary(frame) => shared.dispatch(frame),
                Message::Close(_) => break,
                _ => {}
            }
        }
    };
    tokio::select! {
        _ = write => {}
        () = read => {}
    }
    shared.close();
}
