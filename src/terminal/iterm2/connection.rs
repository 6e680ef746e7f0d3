//! One websocket: a task owns it, matches replies to callers by id, and passes notifications on.

use std::collections::HashMap;
use std::pin::pin;
use std::sync::atomic::{AtomicBool, AtomicI64, AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use futures_util::{SinkExt, StreamExt};
use prost::Message as _;
use prost::bytes::Bytes;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc, oneshot};
use tokio::task::AbortHandle;
use tokio_tungstenite::tungstenite::Message;

use super::feed::Feed;
use super::handshake::{ProtocolVersion, Socket};
use super::wire::{Answer, Request, RowsRequest, pb};
use crate::error::{Error, Result};
use crate::sync::locked;
use crate::system::deadline::timeout;
use crate::terminal::REQUEST_DEADLINE;

/// The most requests for rows that iTerm2 has before it at once, so that it can draw between them.
const READS_IN_FLIGHT: usize = 2;
const DROPPED: &str = "the connection dropped. Call again";

pub struct Connection {
    pub version: ProtocolVersion,
    outbox: mpsc::UnboundedSender<Vec<u8>>,
    shared: Arc<Shared>,
    next_id: AtomicI64,
    has_timed_out: AtomicBool,
    task: AbortHandle,
}

/// What the callers share with the task that owns the socket.
struct Shared {
    /// The unanswered requests, by id. `None` once the connection is closed.
    unanswered: Mutex<Option<HashMap<i64, Unanswered>>>,
    replies: AtomicU64,
    turns: Arc<Semaphore>,
    feed: Feed,
}

struct Unanswered {
    caller: oneshot::Sender<Option<pb::reply::Body>>,
    /// Held until the reply comes, even if the caller has given up, since iTerm2 is still working on it.
    turn: Option<OwnedSemaphorePermit>,
}

/// The right to send one request for rows.
pub struct Turn<'a> {
    connection: &'a Connection,
    permit: OwnedSemaphorePermit,
}

/// A request on its way. Send several before awaiting any, and they are pipelined.
pub struct Pending<'a> {
    connection: &'a Connection,
    id: i64,
    reply: oneshot::Receiver<Option<pb::reply::Body>>,
}

impl Connection {
    pub fn new(socket: Socket, version: ProtocolVersion) -> Self {
        let shared = Arc::new(Shared {
            unanswered: Mutex::new(Some(HashMap::new())),
            replies: AtomicU64::new(0),
            turns: Arc::new(Semaphore::new(READS_IN_FLIGHT)),
            feed: Feed::default(),
        });
        let (outbox, outgoing) = mpsc::unbounded_channel();
        let task = tokio::spawn(serve(socket, outgoing, shared.clone())).abort_handle();
        Self { version, outbox, shared, next_id: AtomicI64::new(1), has_timed_out: AtomicBool::new(false), task }
    }

    pub fn is_closed(&self) -> bool {
        locked(&self.shared.unanswered).is_none()
    }

    pub fn feed(&self) -> &Feed {
        &self.shared.feed
    }

    pub fn send(&self, request: Request) -> Pending<'_> {
        self.enqueue(|id| request.encode(id), None)
    }

    /// Waits in line to ask for rows, for as long as iTerm2 keeps answering those in front.
    pub async fn turn_to_read(&self) -> Result<Turn<'_>> {
        let mut turn = pin!(self.shared.turns.clone().acquire_owned());
        loop {
            let replies = self.shared.replies.load(Ordering::Relaxed);
            match timeout(REQUEST_DEADLINE, &mut turn).await {
                Ok(Ok(permit)) => return Ok(Turn { connection: self, permit }),
                Ok(Err(_)) => return Err(self.why_closed()),
                Err(_) if self.shared.replies.load(Ordering::Relaxed) == replies => return Err(self.time_out()),
                Err(_) => {}
            }
        }
    }

    fn enqueue(&self, encode: impl FnOnce(i64) -> Vec<u8>, turn: Option<OwnedSemaphorePermit>) -> Pending<'_> {
        let id = self.next_id.fetch_add(1, Ordering::Relaxed);
        let (caller, reply) = oneshot::channel();
        if let Some(unanswered) = locked(&self.shared.unanswered).as_mut() {
            unanswered.insert(id, Unanswered { caller, turn });
            // If the task has just ended, closing drops the sender, which the caller sees.
            let _ = self.outbox.send(encode(id));
        }
        Pending { connection: self, id, reply }
    }

    /// Closes the connection, since the stream may be out of step for good and a new one is cheap.
    fn time_out(&self) -> Error {
        self.has_timed_out.store(true, Ordering::Relaxed);
        self.close();
        self.why_closed()
    }

    fn why_closed(&self) -> Error {
        match self.has_timed_out.load(Ordering::Relaxed) {
            true => Error::timed_out("iTerm2"),
            false => Error::unavailable("iTerm2", DROPPED),
        }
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

impl<'a> Turn<'a> {
    pub fn send(self, request: RowsRequest) -> Pending<'a> {
        self.connection.enqueue(|id| request.encode(id), Some(self.permit))
    }
}

impl Pending<'_> {
    pub async fn answer<T: Answer>(mut self) -> Result<T> {
        let why = match timeout(REQUEST_DEADLINE, &mut self.reply).await {
            Err(_) => return Err(self.connection.time_out()),
            Ok(Err(_)) => DROPPED,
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
        if let Some(unanswered) = locked(&self.connection.shared.unanswered).as_mut()
            && unanswered.get(&self.id).is_some_and(|request| request.turn.is_none())
        {
            unanswered.remove(&self.id);
        }
    }
}

impl Shared {
    fn close(&self) {
        self.turns.close();
        locked(&self.unanswered).take();
        self.feed.disconnect();
    }

    fn dispatch(&self, frame: Bytes) {
        let bytes = frame.len();
        match pb::Reply::decode(frame) {
            Ok(pb::Reply { body: Some(pb::reply::Body::Notification(notice)), .. }) => self.feed.notify(&notice),
            Ok(pb::Reply { id: Some(id), body }) => {
                self.replies.fetch_add(1, Ordering::Relaxed);
                if let Some(request) = locked(&self.unanswered).as_mut().and_then(|all| all.remove(&id)) {
                    let _ = request.caller.send(body);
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
