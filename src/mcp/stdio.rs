//! JSON-RPC over stdin and stdout.
//!
//! rmcp's own transport drops a malformed line without a word, and a blocked read of stdin would hold
//! up its exit. Here each stream has a plain thread, which the process does not wait for.

use std::io::{BufRead, Read, Write};
use std::sync::Arc;

use rmcp::RoleServer;
use rmcp::service::{RxJsonRpcMessage, TxJsonRpcMessage};
use rmcp::transport::Transport;
use serde_json::{Value, json};
use tokio::sync::{Notify, mpsc, oneshot};

const MAX_MESSAGE_BYTES: u64 = 4 << 20;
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
    pub fn open(closed: Arc<Notify>) -> Self {
        let (received, incoming) = mpsc::channel(QUEUE);
        let (outgoing, to_write) = mpsc::channel(QUEUE);
        let (refusals, reader_closed) = (outgoing.clone(), closed.clone());
        std::thread::spawn(move || {
            read(&received, &refusals);
            reader_closed.notify_one();
        });
        std::thread::spawn(move || {
            if write(to_write).is_err() {
                closed.notify_one();
            }
        });
        Self { incoming, outgoing }
    }
}

fn read(received: &mpsc::Sender<RxJsonRpcMessage<RoleServer>>, refusals: &mpsc::Sender<Output>) -> Option<()> {
    let mut stdin = std::io::stdin().lock();
    loop {
        let mut line = Vec::new();
        (&mut stdin).take(MAX_MESSAGE_BYTES + 1).read_until(b'\n', &mut line).ok().filter(|read| *read > 0)?;
        let oversize = line.len() as u64 > MAX_MESSAGE_BYTES && !line.ends_with(b"\n");
        let text = line.strip_prefix("\u{FEFF}".as_bytes()).unwrap_or(&line).trim_ascii();
        let (id, code, message) = if oversize {
            (leading_id(text), -32600, "The message exceeds limit of 4 MiB.")
        } else if text.is_empty() {
            continue;
        } else if let Ok(message) = serde_json::from_slice(text) {
            received.blocking_send(message).ok()?;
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
        refusals.blocking_send(Output::Line(format!("{refusal}\n").into_bytes())).ok()?;
        if oversize {
            stdin.skip_until(b'\n').ok()?;
        }
    }
}

/// The id of a request that cannot be parsed whole, if it comes before the parameters, so that its caller is answered.
fn leading_id(text: &[u8]) -> Value {
    let head = &text[..memchr::memmem::find(text, br#""params""#).unwrap_or(0)];
    let closed = [head.trim_ascii_end().strip_suffix(b",").unwrap_or_default(), b"}"].concat();
    serde_json::from_slice::<Value>(&closed).map_or(Value::Null, |json| json["id"].clone())
}

fn write(mut outputs: mpsc::Receiver<Output>) -> std::io::Result<()> {
    // `Stdout` would scan each line for newlines and copy it.
    let mut stdout = std::fs::File::from(std::os::fd::AsFd::as_fd(&std::io::stdout()).try_clone_to_owned()?);
    while let Some(output) = outputs.blocking_recv() {
        match output {
            Output::Line(line) => stdout.write_all(&line)?,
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

impl Stdio {
    /// Resolves, when awaited, once everything sent until then is written.
    pub fn flusher(&self) -> impl Future<Output = ()> + use<> {
        let outgoing = self.outgoing.clone();
        async move { flush(&outgoing).await }
    }
}

async fn flush(outgoing: &mpsc::Sender<Output>) {
    let (done, flushed) = oneshot::channel();
    if outgoing.send(Output::Flush(done)).await.is_ok() {
        let _ = flushed.await;
    }
}
