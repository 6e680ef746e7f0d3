//! The websocket: its handshake, its frames, and the faults that can be put in their way.

use std::collections::{HashMap, VecDeque};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::Shutdown;
use std::os::unix::net::{UnixListener, UnixStream};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, mpsc};
use std::thread::JoinHandle;

use prost::Message;
use tokio_tungstenite::tungstenite::handshake::derive_accept_key;

use super::super::lock;
use super::{Shared, wire};

/// The first byte of an unfragmented frame of each kind.
pub const TEXT: u8 = 0x81;
const BINARY: u8 = 0x82;
const CLOSE: u8 = 0x88;
const PING: u8 = 0x89;
const PONG: u8 = 0x8a;

/// More would keep iTerm2's main thread from drawing.
const MOST_READS_IN_FLIGHT: usize = 2;

struct Frame {
    kind: u8,
    payload: Vec<u8>,
    request: Option<wire::Request>,
}

pub struct Listener {
    path: String,
    stopping: Arc<AtomicBool>,
    thread: Option<JoinHandle<()>>,
}

/// An authorised client. Dropping this cuts the stream without a Close frame, as iTerm2 does.
pub struct Connection {
    /// The prompt modes, by notification type and session.
    pub subscriptions: HashMap<(i32, String), Vec<i32>>,
    /// Frames are written by a thread of their own, so that a slow reader holds up nothing.
    outbox: mpsc::Sender<Vec<u8>>,
    stream: UnixStream,
}

impl Listener {
    pub(super) fn bind(path: String, shared: Arc<Shared>) -> Self {
        std::fs::remove_file(&path).ok();
        let listener = UnixListener::bind(&path).expect("the socket binds");
        let stopping = Arc::new(AtomicBool::new(false));
        let stop = Arc::clone(&stopping);
        let thread = std::thread::spawn(move || {
            for stream in listener.incoming().flatten().take_while(|_| !stop.load(Ordering::SeqCst)) {
                let shared = Arc::clone(&shared);
                std::thread::spawn(move || serve(&stream, &shared));
            }
        });
        Self { path, stopping, thread: Some(thread) }
    }
}

impl Drop for Listener {
    /// The socket's file stays behind, as iTerm2's does.
    fn drop(&mut self) {
        self.stopping.store(true, Ordering::SeqCst);
        // A process that another thread is spawning holds a copy of the listener until it executes.
        while UnixStream::connect(&self.path).is_ok() {
            self.thread.take().map(JoinHandle::join);
        }
    }
}

impl Connection {
    pub fn send(&self, payload: &[u8]) {
        self.send_frame(BINARY, payload);
    }

    pub fn send_frame(&self, kind: u8, payload: &[u8]) {
        let mut frame = vec![kind];
        match payload.len() {
            length @ ..126 => frame.push(length as u8),
            length @ 126..65_536 => frame.extend([126].into_iter().chain((length as u16).to_be_bytes())),
            length => frame.extend([127].into_iter().chain((length as u64).to_be_bytes())),
        }
        frame.extend_from_slice(payload);
        self.send_bytes(frame);
    }

    pub fn send_bytes(&self, bytes: Vec<u8>) {
        self.outbox.send(bytes).ok();
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        self.stream.shutdown(Shutdown::Both).ok();
    }
}

fn serve(mut stream: &UnixStream, shared: &Shared) -> io::Result<()> {
    let mut reader = BufReader::new(stream);
    let head: Vec<_> = (&mut reader).lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let Some((request_line, headers)) = head.split_first() else { return Ok(()) };
    let headers = headers.iter().filter_map(|line| line.split_once(':'));
    let headers: HashMap<_, _> = headers.map(|(name, value)| (name.to_lowercase(), value.trim())).collect();
    shared.pass_gate();
    let status = judge(request_line, &headers, shared);
    let mut app = lock(&shared.app);
    app.handshakes.push(status);
    if status != 101 {
        return stream.write_all(format!("HTTP/1.1 {status} Refused\r\n\r\n").as_bytes());
    }

    let (accept, version) = (derive_accept_key(headers["sec-websocket-key"].as_bytes()), app.version.protocol());
    let response = format!(
        "HTTP/1.1 101 Switching Protocols\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n\
         Sec-WebSocket-Accept: {accept}\r\nSec-WebSocket-Protocol: api.iterm2.com\r\n\
         X-iTerm2-Protocol-Version: {version}\r\n\r\n"
    );
    stream.write_all(response.as_bytes())?;
    let (outbox, frames) = mpsc::channel::<Vec<u8>>();
    let mut writer = stream.try_clone()?;
    std::thread::spawn(move || frames.iter().try_for_each(|frame| writer.write_all(&frame)));
    let id = u64::from(app.next_serial());
    app.connections.insert(id, Connection { subscriptions: HashMap::new(), outbox, stream: stream.try_clone()? });
    drop(app);

    let mut arrived = VecDeque::new();
    while read_frames(&mut reader, &mut arrived).is_ok() {
        let reads = arrived.iter().filter(|frame| frame.request.as_ref().is_some_and(|r| r.get_buffer.is_some()));
        if reads.count() > MOST_READS_IN_FLIGHT {
            lock(&shared.app).violations.push("too many requests for rows were in flight".into());
        }
        let Frame { kind, payload, request } = arrived.pop_front().unwrap();
        match (kind, request) {
            (BINARY, Some(request)) => dispatch(id, &request, shared),
            (PING, _) => {
                lock(&shared.app).connections.get(&id).into_iter().for_each(|to| to.send_frame(PONG, &payload))
            }
            (CLOSE, _) => break,
            _ => lock(&shared.app)
                .violations
                .push(format!("iTerm2 would drop or abort on a frame that starts {kind:#x}")),
        }
    }
    lock(&shared.app).connections.remove(&id);
    Ok(())
}

fn dispatch(connection: u64, request: &wire::Request, shared: &Shared) {
    shared.pass_gate();
    if let Some(hook) = lock(&shared.hook).as_mut() {
        hook(request);
    }
    let mut app = lock(&shared.app);
    if app.connections.contains_key(&connection) {
        let reply = app.answer(connection, request);
        app.connections[&connection].send(&reply.encode_to_vec());
    }
}

/// The status with which iTerm2 answers a handshake.
fn judge(request_line: &str, headers: &HashMap<String, &str>, shared: &Shared) -> u16 {
    let header = |name: &str| headers.get(name).copied();
    let absent_or = |name, expected| header(name).is_none_or(|value| value.eq_ignore_ascii_case(expected));
    let origin = header("origin").and_then(|url| url.split_once("://")?.1.split(['/', ':']).next());
    let host = header("host").map(|host| host.rsplit_once(':').map_or(host, |(name, _)| name));
    let well_formed = request_line == "GET / HTTP/1.1"
        && header("content-length").is_none()
        && absent_or("upgrade", "websocket")
        && absent_or("connection", "upgrade")
        && absent_or("sec-websocket-protocol", "api.iterm2.com")
        && header("sec-websocket-key").is_some_and(|key| !key.is_empty())
        && origin == Some("localhost")
        && matches!(host, Some("localhost" | "127.0.0.1" | "[::1]"))
        && header("sec-websocket-version").and_then(|version| version.parse().ok()) >= Some(13);
    if !well_formed {
        return 400;
    }
    // The cookie is spent even if a later check fails.
    let has_cookie = header("x-iterm2-cookie").is_some_and(|cookie| shared.osascript.spend(cookie));
    let faults = lock(&shared.faults).clone();
    match header("x-iterm2-library-version").unwrap_or_default().split(' ').collect::<Vec<_>>()[..] {
        ["python", version] if version.parse().unwrap_or(0.0) < 0.24 => return 406,
        [_, _] => {}
        _ => return 400,
    }
    if let Some(status) = faults.refusal {
        return status;
    }
    if has_cookie || faults.no_cookie_needed {
        return 101;
    }
    if header("x-iterm2-disable-auth-ui").is_none() {
        lock(&shared.app).violations.push("a handshake would have raised iTerm2's permission dialog".into());
    }
    401
}

/// Waits until `arrived` holds a frame, and adds all that came with it.
fn read_frames(reader: &mut BufReader<&UnixStream>, arrived: &mut VecDeque<Frame>) -> io::Result<()> {
    while arrived.is_empty() || !reader.buffer().is_empty() {
        arrived.push_back(read_frame(reader)?);
    }
    Ok(())
}

fn read_frame(reader: &mut impl Read) -> io::Result<Frame> {
    fn take<const N: usize>(reader: &mut impl Read) -> io::Result<[u8; N]> {
        let mut bytes = [0; N];
        reader.read_exact(&mut bytes).map(|()| bytes)
    }
    let [kind, size] = take(reader)?;
    let length = match size & 0x7f {
        126 => u16::from_be_bytes(take(reader)?).into(),
        127 => u64::from_be_bytes(take(reader)?) as usize,
        length => length.into(),
    };
    let mask: [u8; 4] = if size & 0x80 == 0 { [0; 4] } else { take(reader)? };
    let mut payload = vec![0; length];
    reader.read_exact(&mut payload)?;
    payload.iter_mut().zip(mask.iter().cycle()).for_each(|(byte, mask)| *byte ^= mask);
    Ok(Frame { kind, request: wire::Request::decode(payload.as_slice()).ok(), payload })
}
