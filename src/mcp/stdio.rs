//! JSON-RPC over stdin and stdout.
//!
//! rmcp's own transport drops a malformed line without a word. This one answers it, and goes on.

use std::sync::Arc;

use rmcp::RoleServer;
use rmcp::service::{RxJsonRpcMessage, TxJsonRpcMessage};
use rmcp::transport::Transport;
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::sync::{Notify, mpsc, oneshot};

use super::streams;

const MAX_MESSAGE_BYTES: u64 = 4 << 20;
const DISCARD_BYTES: u64 = 64 << 10;
const QUEUE: usize = 64;

pub struct Stdio {
    incoming: mpsc::Receiver<RxJsonRpcMessage<RoleServer>>,
    outgoing: mpsc::Sender<Output>,
}

enum Output {
    Line(Vec<u8>),
    /// Answered once all earlier lines are written.
    Flush(oneshot::Sender<()>),
}

impl Stdio {
    /// `closed` is notified when the client has closed either stream.
    pub fn open(closed: Arc<Notify>) -> std::io::Result<Self> {
        let (stdin, stdout) = (BufReader::new(streams::stdin()?), streams::stdout()?);
        let (received, incoming) = mpsc::channel(QUEUE);
        let (outgoing, to_write) = mpsc::channel(QUEUE);
        let (refusals, reader_closed) = (outgoing.clone(), closed.clone());
        tokio::spawn(async move {
            read(stdin, received, refusals).await;
            reader_closed.notify_one();
        });
        tokio::spawn(async move {
            if write(stdout, to_write).await.is_err() {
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

async fn read(
    mut stdin: BufReader<streams::Input>,
    received: mpsc::Sender<RxJsonRpcMessage<RoleServer>>,
    refusals: mpsc::Sender<Output>,
) -> Option<()> {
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
        let (id, code, message) = if oversize {
            (leading_id(text), -32600, "The message exceeds limit of 4 MiB.")
        } else if text.is_empty() {
            continue;
        } else if let Ok(message) = serde_json::from_slice(text) {
            received.send(message).await.ok()?;
            continue;
        } else {
            match serde_json::from_slice::<Value>(text) {
                // A notification is never answered.
                Ok(json) if json.get("method").is_some() && json.get("id").is_none() => continue,
                Ok(json) => (json["id"].clone(), -32600, "Not a valid JSON-RPC 2.0 request."),
                Err(_) => (leading_id(text), -32700, "Not valid JSON."),
            }
        };
        let refusal = json!({"jsonrpc": "2.0", "id": id, "error": {"code": code, "message": message}});
        refusals.send(Output::Line(format!("{refusal}\n").into_bytes())).await.ok()?;
    }
}

/// The id of a request that cannot be parsed whole, if it comes before the parameters, so that its caller is answered.
fn leading_id(text: &[u8]) -> Value {
    let head = &text[..memchr::memmem::find(text, br#""params""#).unwrap_or(0)];
    let closed = [head.trim_ascii_end().strip_suffix(b",").unwrap_or_default(), b"}"].concat();
    serde_json::from_slice::<Value>(&closed).map_or(Value::Null, |json| json["id"].clone())
}

async fn write(mut stdout: streams::Output, mut outputs: mpsc::Receiver<Output>) -> std::io::Result<()> {
    while let Some(output) = outputs.recv().await {
        match output {
            Output::Line(line) => stdout.write_all(&line).await?,
            Output::Flush(done) => _ = done.send(()),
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
            let mut line = Vec::with_capacity(8 << 10);
            serde_json::to_writer(&mut line, &message)?;
            line.push(b'\n');
            outgoing.send(Output::Line(line)).await.map_err(|_| std::io::ErrorKind::BrokenPipe.into())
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
