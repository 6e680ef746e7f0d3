//! Opening an authorised websocket to iTerm2, without ever launching it or raising its own dialog.

use std::fs::{File, TryLockError};
use std::io::ErrorKind;
use std::path::PathBuf;
use std::time::Duration;

use tokio::net::UnixStream;
use tokio::task::JoinHandle;
use tokio::time::Instant;
use tokio_tungstenite::tungstenite::client::ClientRequestBuilder;
use tokio_tungstenite::tungstenite::protocol::WebSocketConfig;
use tokio_tungstenite::{WebSocketStream, client_async_with_config, tungstenite};

use crate::error::{Error, Result};
use crate::system::deadline::timeout;
use crate::system::osascript::{self, Failure};
use crate::terminal::REQUEST_DEADLINE;

const APP_NAME: &str = "mcp-server-iterm2";
/// The first request for a cookie makes macOS ask the person.
const CONSENT_DEADLINE: Duration = Duration::from_secs(30);
/// The lock, below the home directory, that is held while any copy of this program has a request for a cookie pending.
const REQUEST_LOCK: &str = "Library/Caches/mcp-server-iterm2/automation.lock";
const LOCK_RETRY: Duration = Duration::from_millis(25);
/// AppleScript would give up a request after two minutes. This is about the longest that it accepts.
const APPLE_EVENT_SECONDS: u32 = 8_000_000;
/// How long we go by what AppleScript said about whether iTerm2 runs, while its socket stays closed.
const VERDICT_LIFETIME: Duration = Duration::from_secs(10);
/// iTerm2 sends each reply as a single frame.
const MAX_REPLY_BYTES: usize = 128 << 20;

pub type Socket = WebSocketStream<UnixStream>;
pub type ProtocolVersion = (u32, u32);

/// What authorises one connection. It is not `Debug`, so that it cannot be logged.
struct Credentials {
    cookie: String,
    key: Option<String>,
}

pub struct Handshake {
    socket_path: PathBuf,
    inherited: Option<Credentials>,
    had_consent: bool,
    /// The request for a cookie that an earlier call stopped waiting for.
    pending: Option<JoinHandle<std::result::Result<String, Failure>>>,
    verdict: Option<Verdict>,
}

/// Why the socket was closed when we last looked into it.
struct Verdict {
    reached: Instant,
    error: Error,
}

impl Handshake {
    pub fn from_environment() -> Self {
        let suite = crate::system::env("IT2_SUITE").unwrap_or_else(|| "iTerm2".into());
        let support = std::env::home_dir().unwrap_or_default().join("Library/Application Support");
        let inherited = crate::system::env("ITERM2_COOKIE")
            .and_then(|cookie| Credentials::new(cookie, crate::system::env("ITERM2_KEY")));
        let socket_path = support.join(suite).join("private/socket");
        Self { socket_path, inherited, had_consent: false, pending: None, verdict: None }
    }

    /// `asking` is called before a step at which the person may be asked for consent.
    pub async fn connect<Guard>(&mut self, asking: impl FnOnce() -> Guard) -> Result<(Socket, ProtocolVersion)> {
        // An inherited cookie is often spent. With none, this finds out whether cookie checks are off.
        let stream = self.open().await?;
        if let Some(connected) = upgrade(stream, self.inherited.take()).await? {
            return Ok(connected);
        }
        let credentials = {
            let _asking = (!self.had_consent).then(asking);
            let deadline = if self.had_consent { REQUEST_DEADLINE } else { CONSENT_DEADLINE };
            timeout(deadline, self.request_cookie()).await.map_err(|_| explain(&Failure::TimedOut))??
        };
        self.had_consent = true;
        upgrade(self.open().await?, Some(credentials)).await?.ok_or_else(|| {
            Error::unavailable("iTerm2", "it denied a fresh cookie. Run this server as the user who runs iTerm2")
        })
    }

    /// Each request that waits for the Automation dialog blocks a thread of iTerm2's, even if its sender gives up, and
    /// enough of them hang it. So a request is never abandoned, and no second one is sent meanwhile. Safe to cancel.
    async fn request_cookie(&mut self) -> Result<Credentials> {
        // An answer that no call was waiting for may be out of date.
        let request = match self.pending.take().filter(|request| !request.is_finished()) {
            Some(request) => request,
            None => {
                let lock = lock_requests().await;
                // Addressing the app would start it, and what listens on the socket may be another copy.
                if !is_running().await? {
                    return Err(Error::NotRunning("iTerm2".into()));
                }
                let script = format!(
                    "tell {}\nwith timeout of {APPLE_EVENT_SECONDS} seconds\n\
                     request cookie and key for app named \"{APP_NAME}\"\nend timeout\nend tell",
                    application()
                );
                tokio::spawn(async move { osascript::run_to_its_end(&script, lock).await })
            }
        };
        let answer = self.pending.insert(request).await;
        self.pending = None;
        let answer = answer.map_err(|_| Error::Internal("Panic"))?.map_err(|failure| explain(&failure))?;
        let mut words = answer.split_whitespace().map(str::to_owned);
        let credentials = words.next().and_then(|cookie| Credentials::new(cookie, words.next()));
        credentials.ok_or_else(|| Error::unavailable("iTerm2", "it gave no cookie. Restart it, then call again"))
    }

    /// Connects to the socket. The socket is tried every time, but `osascript` is not run again for each failure.
    async fn open(&mut self) -> Result<UnixStream> {
        let verdict = self.verdict.take().filter(|verdict| verdict.reached.elapsed() < VERDICT_LIFETIME);
        let error = match UnixStream::connect(&self.socket_path).await {
            Ok(stream) => return Ok(stream),
            Err(error) => error,
        };
        if !matches!(error.kind(), ErrorKind::NotFound | ErrorKind::ConnectionRefused | ErrorKind::WouldBlock) {
            return Err(Error::unavailable("iTerm2", format!("cannot open {}: {error}", self.socket_path.display())));
        }
        let verdict = match verdict {
            Some(verdict) => verdict,
            None => match self.retry_if_running(error.kind()).await {
                Ok(stream) => return Ok(stream),
                Err(error) => Verdict { reached: Instant::now(), error },
            },
        };
        Err(self.verdict.insert(verdict).error.clone())
    }

    async fn retry_if_running(&self, failure: ErrorKind) -> Result<UnixStream> {
        if !is_running().await? {
            let never_used = failure == ErrorKind::NotFound;
            return Err(if never_used { Error::Absent("iTerm2".into()) } else { Error::NotRunning("iTerm2".into()) });
        }
        // iTerm2's backlog is five, so many servers starting at once are refused for a moment.
        for _ in 0..4 {
            tokio::time::sleep(Duration::from_millis(fastrand::u64(20..80))).await;
            if let Ok(stream) = UnixStream::connect(&self.socket_path).await {
                return Ok(stream);
            }
        }
        Err(Error::ApiDisabled)
    }
}

impl Credentials {
    fn new(cookie: String, key: Option<String>) -> Option<Self> {
        let fits_a_header = |text: &String| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_graphic());
        fits_a_header(&cookie).then(|| Self { cookie, key: key.filter(fits_a_header) })
    }
}

/// `None` if iTerm2 wants a cookie, or another one.
async fn upgrade(stream: UnixStream, credentials: Option<Credentials>) -> Result<Option<(Socket, ProtocolVersion)>> {
    let mut request = ClientRequestBuilder::new(tungstenite::http::Uri::from_static("ws://localhost/"))
        .with_sub_protocol("api.iterm2.com")
        .with_header("Origin", "ws://localhost/")
        .with_header("x-iterm2-library-version", "rust 1.0")
        .with_header("x-iterm2-advisory-name", APP_NAME)
        .with_header("x-iterm2-disable-auth-ui", "true");
    if let Some(Credentials { cookie, key }) = credentials {
        request = request.with_header("x-iterm2-cookie", cookie);
        request = key.into_iter().fold(request, |request, key| request.with_header("x-iterm2-key", key));
    }
    // The library zeroes its whole read buffer each time that it looks for data, so that is kept small.
    let config = WebSocketConfig::default()
        .read_buffer_size(8 << 10)
        .max_frame_size(Some(MAX_REPLY_BYTES))
        .max_message_size(Some(MAX_REPLY_BYTES));
    let why = match timeout(REQUEST_DEADLINE, client_async_with_config(request, stream, Some(config))).await {
        Err(_) => return Err(Error::timed_out("iTerm2")),
        Ok(Ok((socket, response))) => {
            let header = response.headers().get("x-iterm2-protocol-version").and_then(|value| value.to_str().ok());
            let version = header.and_then(|text| text.split_once('.'));
            let version = version.and_then(|(major, minor)| major.parse().ok().zip(minor.parse().ok()));
            return Ok(Some((socket, version.unwrap_or_default())));
        }
        Ok(Err(tungstenite::Error::Http(response))) if response.status() == 401 => return Ok(None),
        Ok(Err(tungstenite::Error::Http(response))) => {
            format!(
                "it refused the handshake with {}. The newest entry in its Script Console gives the reason",
                response.status()
            )
        }
        Ok(Err(_)) => "the connection broke during the handshake. Call again".into(),
    };
    Err(Error::unavailable("iTerm2", why))
}

/// Names the app in AppleScript: by its path if one is given, else by its id, since its bundle is not called iTerm2.
fn application() -> String {
    let Some(name) = crate::system::env("IT2_APP_PATH") else {
        return r#"application id "com.googlecode.iterm2""#.into();
    };
    format!("application \"{}\"", name.replace('\\', r"\\").replace('"', "\\\"").replace('\n', r"\n"))
}

/// Asks whether iTerm2 runs, in a script of its own, since merely compiling a `tell` can start the app.
async fn is_running() -> Result<bool> {
    match osascript::run(&[&format!("{} is running", application())], &[], REQUEST_DEADLINE).await {
        Ok(answer) => Ok(answer == "true"),
        Err(Failure::Missing | Failure::Script(Some(-1728 | -600))) => Ok(false),
        Err(failure) => Err(explain(&failure)),
    }
}

/// Waits until no copy of this program has a request pending. `None` if no lock can be made, as in a client's sandbox.
async fn lock_requests() -> Option<File> {
    let path = std::env::home_dir()?.join(REQUEST_LOCK);
    std::fs::create_dir_all(path.parent()?).ok()?;
    let file = File::options().read(true).append(true).create(true).open(path).ok()?;
    while matches!(file.try_lock(), Err(TryLockError::WouldBlock)) {
        tokio::time::sleep(LOCK_RETRY).await;
    }
    Some(file)
}

fn explain(failure: &Failure) -> Error {
    match failure {
        Failure::Script(Some(1)) => Error::ApiDisabled,
        Failure::Script(Some(-1743 | 2)) => Error::Denied,
        Failure::Script(Some(-600 | -609)) => Error::NotRunning("iTerm2".into()),
        Failure::Script(Some(-2740 | -2741 | -1728)) => {
            Error::unavailable("iTerm2", "AppleScript cannot find it, or it is too old. Install version 3.4 or later")
        }
        Failure::TimedOut | Failure::Script(Some(-1712)) => Error::TimedOut {
            what: "Authorisation with iTerm2".into(),
            remedy: "Answer the macOS Automation dialog if one is showing, then call again.",
        },
        other => Error::unavailable("iTerm2", format!("{}. Run `mcp-server-iterm2 doctor`", other.describe())),
    }
}
