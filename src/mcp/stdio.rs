//! JSON-RPC over stdin and stdout.
//!
//! rmcp's own transport drops a malformed line without a word, and takes no batches. This one answers both.

use std::sync::Arc;

use rmcp::RoleServer;
use rmcp::model::{ClientNotification, ClientRequest, JsonRpcMessage};
use rmcp::service::{RxJsonRpcMessage, TxJsonRpcMessage};
use rmcp::transport::Transport;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::sync::{Notify, mpsc, oneshot};

use super::batches::Batches;
use super::{streams, tasks};

const MAX_MESSAGE_BYTES: u64 = 4 << 20;
const DISCARD_BYTES: u64 = 64 << 10;
const QUEUE: usize = 64;

pub struct Stdio {
    incoming: mpsc::Receiver<RxJsonRpcMessage<RoleServer>>,
    outgoing: mpsc::Sender<Output>,
}

enum Output {
    /// `answers` is the id of the request, for a response.
    Message { answers: Option<Value>, json: Vec<u8> },
    /// A batch has come, with requests of these ids.
    Batch { awaited: Vec<Value>, refusals: Vec<Vec<u8>> },
    /// The request with this id may never be answered.
    Cancelled(Value),
    /// Answered once all earlier lines are written.
    Flush(oneshot::Sender<()>),
}

impl Stdio {
    /// `closed` is notified when the client has closed either stream. `failed` gets the error of a write.
    pub fn open(closed: Arc<Notify>, failed: oneshot::Sender<std::io::Error>) -> std::io::Result<Self> {
        let (stdin, stdout) = (BufReader::new(streams::stdin()?), streams::stdout()?);
        let (received, incoming) = mpsc::channel(QUEUE);
        let (outgoing, to_write) = mpsc::channel(QUEUE);
        let mut reader = Reader { received, outgoing: outgoing.clone(), has_handshake: false };
        let reader_closed = closed.clone();
        tokio::spawn(async move {
            reader.read(stdin).await;
            reader_closed.notify_one();
        });
        tokio::spawn(async move {
            if let Err(error) = write(stdout, to_write).await {
                let _ = failed.send(error);
                closed.notify_one();
            }
        });
        Ok(Self { incoming, outgoing })
    }

    /// Resolves, when awaited, once everything sent until then is written.
    pub fn flusher(&self) -> impl Future<Output = ()> + use<> {
        let outgoing = self.outgoing.clone();
        async move { flush(&outgoing).await }
    }
}

/// The reading side of the transport.
struct Reader {
    received: mpsc::Sender<RxJsonRpcMessage<RoleServer>>,
    outgoing: mpsc::Sender<Output>,
    /// The client has sent `initialize`, so it speaks a version in which an unknown id is null rather than left out.
    has_handshake: bool,
}

impl Reader {
    async fn read(&mut self, mut stdin: BufReader<streams::Input>) -> Option<()> {
        let mut oversize = false;
        loop {
            let mut line = Vec::new();
            let limit = if oversize { DISCARD_BYTES } else { MAX_MESSAGE_BYTES + 1 };
            let read = (&mut stdin).take(limit).read_until(b'\n', &mut line).await.ok().filter(|read| *read > 0)?;
            // What follows the first part of an oversize message is thrown away.
            if std::mem::replace(&mut oversize, read as u64 == limit && !line.ends_with(b"\n")) {
                continue;
            }
            let text = line.strip_prefix("\u{FEFF}".as_bytes()).unwrap_or(&line).trim_ascii();
            let refusal = match serde_json::from_slice(text) {
                _ if oversize => self.refusal(leading_id(text), -32600, "The message exceeds limit of 4 MiB."),
                _ if text.is_empty() => continue,
                Err(_) => self.refusal(leading_id(text), -32700, "Not valid JSON."),
                Ok(Value::Array(batch)) if !batch.is_empty() => {
                    self.pass_batch(batch).await?;
                    continue;
                }
                Ok(json) => match self.parse(json) {
                    Ok(message) => {
                        self.pass(message).await?;
                        continue;
                    }
                    Err(refusal) => refusal,
                },
            };
            self.outgoing.send(Output::Message { answers: None, json: refusal }).await.ok()?;
        }
    }

    /// The message, or `None` for a notification that cannot be read, since those are never answered.
    fn parse(&self, mut json: Value) -> Result<Option<RxJsonRpcMessage<RoleServer>>, Vec<u8>> {
        if let Some(Value::Object(params)) = json.get_mut("params") {
            params.retain(|key, value| !(key == "arguments" && value.is_null()));
        }
        if let Some(error) = tasks::refusal_to_listen(&json) {
            return Err(json!({"jsonrpc": "2.0", "id": json["id"], "error": error}).to_string().into_bytes());
        }
        match RxJsonRpcMessage::<RoleServer>::deserialize(&json) {
            Ok(message) => Ok(Some(message)),
            Err(_) if json.get("method").is_some() && json.get("id").is_none() => Ok(None),
            Err(_) => Err(self.refusal(json["id"].clone(), -32600, "Not a valid JSON-RPC 2.0 request.")),
        }
    }

    async fn pass(&mut self, message: Option<RxJsonRpcMessage<RoleServer>>) -> Option<()> {
        let Some(message) = message else { return Some(()) };
        match &message {
            JsonRpcMessage::Request(request) => {
                self.has_handshake |= matches!(request.request, ClientRequest::InitializeRequest(_));
            }
            JsonRpcMessage::Notification(message) => {
                if let ClientNotification::CancelledNotification(cancelled) = &message.notification {
                    self.outgoing.send(Output::Cancelled(json!(cancelled.params.request_id))).await.ok()?;
                }
            }
            _ => {}
        }
        self.received.send(message).await.ok()
    }

    async fn pass_batch(&mut self, batch: Vec<Value>) -> Option<()> {
        let (mut messages, mut awaited, mut refusals) = (Vec::new(), Vec::new(), Vec::new());
        for json in batch {
            match self.parse(json) {
                Ok(message) => {
                    if let Some(JsonRpcMessage::Request(request)) = &message {
                        awaited.push(json!(request.id));
                    }
                    messages.push(message);
                }
                Err(refusal) => refusals.push(refusal),
            }
        }
        self.outgoing.send(Output::Batch { awaited, refusals }).await.ok()?;
        for message in messages {
            self.pass(message).await?;
        }
        Some(())
    }

    fn refusal(&self, id: Value, code: i32, message: &str) -> Vec<u8> {
        let mut refusal = json!({"jsonrpc": "2.0", "error": {"code": code, "message": message}});
        if self.has_handshake || !id.is_null() {
            refusal["id"] = id;
        }
        refusal.to_string().into_bytes()
    }
}

/// The id of a request that cannot be parsed whole, if it comes before the parameters, so that its caller is answered.
fn leading_id(text: &[u8]) -> Value {
    let head = &text[..memchr::memmem::find(text, br#""params""#).unwrap_or(0)];
    let closed = [head.trim_ascii_end().strip_suffix(b",").unwrap_or_default(), b"}"].concat();
    serde_json::from_slice::<Value>(&closed).map_or(Value::Null, |json| json["id"].clone())
}

async fn write(mut stdout: streams::Output, mut outputs: mpsc::Receiver<Output>) -> std::io::Result<()> {
    let mut batches = Batches::default();
    while let Some(output) = outputs.recv().await {
        let ready = match output {
            Output::Message { answers: None, json } => Some(json),
            Output::Message { answers: Some(id), json } => batches.settle(&id, Some(json)),
            Output::Batch { awaited, refusals } => batches.open(awaited, refusals),
            Output::Cancelled(id) => batches.settle(&id, None),
            Output::Flush(done) => {
                let _ = done.send(());
                None
            }
        };
        if let Some(mut line) = ready {
            line.push(b'\n');
            stdout.write_all(&line).await?;
        }
    }
    Ok(())
}

impl Transport<RoleServer> for Stdio {
    type Error = std::io::Error;

    fn send(
        &mut self,
        message: TxJsonRpcMessage<RoleServer>,
    ) -> impl Future<Output = std::io::Result<()>> + Send + 'static {
        let outgoing = self.outgoing.clone();
        async move {
            let answers = match &message {
                JsonRpcMessage::Response(response) => Some(json!(response.id)),
                JsonRpcMessage::Error(error) => Some(json!(error.id)),
                _ => None,
            };
            let json = serde_json::to_vec(&message)?;
            outgoing.send(Output::Message { answers, json }).await.map_err(|_| std::io::ErrorKind::BrokenPipe.into())
        }
    }

    async fn receive(&mut self) -> Option<RxJsonRpcMessage<RoleServer>> {
        self.incoming.recv().await
    }

    async fn close(&mut self) -> std::io::Result<()> {
        flush(&self.outgoing).await;
        Ok(())
    }
}

async fn flush(outgoing: &mpsc::Sender<Output>) {
    let (done, flushed) = oneshot::channel();
    if outgoing.send(Output::Flush(done)).await.is_ok() {
        let _ = flushed.await;
    }
}
