//! The iTerm2 back end. Protobuf types stay in here.

mod buffer;
mod cells;
mod connection;
mod feed;
mod handshake;
mod label_state;
mod labels;
mod layout;
mod marks;
mod pace;
mod prompts;
mod selection;
mod tail;
mod variables;
mod wire;

use std::sync::{Arc, Mutex};
use std::time::Duration;

use async_trait::async_trait;
use futures_util::{StreamExt, stream};
use serde_json::Value;
use tokio::time::Instant;

use self::connection::Connection;
use self::handshake::Handshake;
use self::marks::MarkReader;
use self::prompts::ShellFacts;
use self::wire::SessionId;
use crate::cache::Cache;
use crate::error::{Error, Result};
use crate::model::{Depth, Kind, Label, Layout, Marks, Pane, Profile, Selection};
use crate::sync::locked;
use crate::terminal::{Backend, REQUEST_DEADLINE, RawTail, Traits, Watch};
use crate::text::{Capture, Purpose, Reading, Span};

/// Variables that are booleans, which iTerm2 encodes as 0 and 1.
const BOOLEANS: &[&str] = &["showingAlternateScreen", "isLocalhost", "applicationKeypad", "isHotkeyWindow"];

/// How many panes one read of tails has requests out for. Their rows still come two at a time.
const PANES_AT_ONCE: usize = 8;

pub struct Iterm2 {
    link: tokio::sync::Mutex<Link>,
    consent: Mutex<Consent>,
    extents: Cache<String, buffer::Extent>,
    walks: marks::Walks,
    /// Locked for the whole of a label, so that one never takes another's half-done write for the person's own.
    originals: tokio::sync::Mutex<labels::Originals>,
}

/// The connection, or why the last attempt to make one failed.
struct Link {
    handshake: Handshake,
    connection: Option<Arc<Connection>>,
    failure: Option<(Instant, Error)>,
}

/// Whether macOS may be asking the person to let us control iTerm2.
#[derive(Clone, Copy)]
enum Consent {
    NotAsked,
    Asking,
    Answered(Instant),
}

/// Notes the answer when it is dropped.
struct Asking<'a>(&'a Mutex<Consent>);

impl Drop for Asking<'_> {
    fn drop(&mut self) {
        *locked(self.0) = Consent::Answered(Instant::now());
    }
}

impl Iterm2 {
    pub fn new() -> Self {
        Self {
            link: Link { handshake: Handshake::from_environment(), connection: None, failure: None }.into(),
            consent: Mutex::new(Consent::NotAsked),
            extents: Cache::default(),
            walks: Cache::default(),
            originals: labels::Originals::default().into(),
        }
    }

    async fn connection(&self) -> Result<Arc<Connection>> {
        let arrived = Instant::now();
        let mut link = self.link.lock().await;
        if let Some(connection) = link.connection.as_ref().filter(|connection| !connection.is_closed()) {
            return Ok(connection.clone());
        }
        // Calls that queued behind an attempt share its failure rather than each waiting out its own.
        if let Some((_, error)) = link.failure.as_ref().filter(|(failed, _)| *failed > arrived) {
            return Err(error.clone());
        }
        link.connection = None;
        let asking = || {
            *locked(&self.consent) = Consent::Asking;
            Asking(&self.consent)
        };
        match link.handshake.connect(asking).await {
            Ok((socket, version)) => Ok(link.connection.insert(Arc::new(Connection::new(socket, version))).clone()),
            Err(error) => Err(link.failure.insert((Instant::now(), error)).1.clone()),
        }
    }

    /// Runs an operation, and once more if a dropped connection cut it short. Every operation is safe to repeat.
    async fn run<T, Work>(&self, operation: impl Fn(Arc<Connection>) -> Work) -> Result<T>
    where
        Work: Future<Output = Result<T>>,
    {
        let connection = self.connection().await?;
        match operation(connection.clone()).await {
            Err(Error::Unavailable { .. }) if connection.is_closed() => {}
            outcome => return outcome,
        }
        operation(self.connection().await?).await
    }

    /// One pane of a read of tails. Its marks reuse the variables that came with its text.
    async fn read_tail(&self, id: &str, reading: Reading, commands: usize) -> Result<RawTail> {
        let session = SessionId::new(id)?;
        self.run(|connection| async move {
            let (capture, variables) =
                buffer::read(&connection, &self.extents, session, reading, &ShellFacts::VARIABLES).await?;
            let reader = MarkReader { connection: &connection, walks: &self.walks, session };
            Ok(RawTail { capture, marks: reader.read(commands, Some(ShellFacts::of(&variables))).await? })
        })
        .await
    }
}

/// The UUID in `text`, which may have the `w0t0p0:` prefix of `$ITERM_SESSION_ID`.
fn session_id(text: &str) -> Option<String> {
    let is_position =
        |prefix: &str| prefix.starts_with(['w', 'W']) && prefix.bytes().all(|b| b.is_ascii_alphanumeric());
    let id = text.split_once(':').filter(|(prefix, _)| is_position(prefix)).map_or(text, |(_, id)| id);
    let groups = id.split('-').map(|group| group.bytes().all(|byte| byte.is_ascii_hexdigit()).then_some(group.len()));
    groups.eq([8, 4, 4, 4, 12].map(Some)).then(|| id.to_ascii_uppercase())
}

#[async_trait]
impl Backend for Iterm2 {
    fn traits(&self) -> Traits {
        Traits {
            kind: Kind::Iterm2,
            pane_variable: "ITERM_SESSION_ID",
            is_multiplexer: false,
            exits_with_last_pane: false,
            has_long_ids: true,
            keeps_alternate_rows: true,
            reports_shell_directory: true,
            how_to_get_marks: "To get them, choose iTerm2 > Install Shell Integration.",
        }
    }

    fn name(&self) -> String {
        "iTerm2".into()
    }

    fn is_local(&self) -> bool {
        true
    }

    fn claim(&self, text: &str) -> Option<String> {
        session_id(text)
    }

    fn inherited_pane(&self) -> Option<String> {
        // tmux, and an editor that was started from a pane, hand that pane's id on to terminals of their own.
        let is_iterm2 = crate::system::env("TERM_PROGRAM").is_none_or(|program| program == "iTerm.app");
        let value =
            crate::system::env("ITERM_SESSION_ID").filter(|_| is_iterm2 && crate::system::env("TMUX").is_none())?;
        session_id(&value).or_else(|| value.rsplit(':').next().map(str::to_owned))
    }

    fn is_authorising(&self) -> bool {
        match *locked(&self.consent) {
            Consent::NotAsked => false,
            Consent::Asking => true,
            Consent::Answered(when) => when.elapsed() < REQUEST_DEADLINE,
        }
    }

    async fn version(&self) -> Result<String> {
        let (major, minor) = self.connection().await?.version;
        Ok(format!("API protocol {major}.{minor}"))
    }

    async fn layout(&self, depth: Depth) -> Result<Layout> {
        self.run(|connection| async move { layout::layout(&connection, depth).await }).await
    }

    async fn pane(&self, id: &str) -> Result<Pane> {
        self.run(|connection| async move { Ok(layout::describe(&connection, id, Depth::Facts).await?.pane) }).await
    }

    async fn capture(&self, id: &str, reading: Reading) -> Result<Capture> {
        let session = SessionId::new(id)?;
        self.run(
            |connection| async move { Ok(buffer::read(&connection, &self.extents, session, reading, &[]).await?.0) },
        )
        .await
    }

    async fn read_tails(&self, ids: &[&str], above: u64, commands: usize) -> Vec<Result<RawTail>> {
        let reading = Reading { span: Span::Tail(above), purpose: Purpose::Tracking };
        // A failure to connect, or a stall, is shared by the remaining panes rather than waited out for each.
        let mut outcomes = Vec::with_capacity(ids.len());
        let raw_tails = Vec::from_iter(ids.iter().map(|id| self.read_tail(id, reading, commands)));
        let mut raw_tails = stream::iter(raw_tails).buffered(PANES_AT_ONCE);
        while let Some(outcome) = raw_tails.next().await {
            match outcome {
                Err(error) if !matches!(error, Error::NotFound(_) | Error::Unavailable { .. }) => {
                    outcomes.resize_with(ids.len(), || Err(error.clone()));
                    break;
                }
                outcome => outcomes.push(outcome),
            }
        }
        outcomes
    }

    async fn output_delay(&self, id: &str) -> Result<Duration> {
        let session = SessionId::new(id)?;
        self.run(|connection| async move { layout::output_delay(&connection, session).await }).await
    }

    async fn selection(&self, id: &str) -> Result<Selection> {
        let session = SessionId::new(id)?;
        self.run(|connection| async move { selection::selection(&connection, session).await }).await
    }

    async fn variable(&self, id: &str, name: &str) -> Result<Value> {
        let session = SessionId::new(id)?;
        // A session reaches its window only through its tab.
        let path = &if name.starts_with("window.") { format!("tab.{name}") } else { name.to_owned() };
        let value = self.run(|connection| async move { variables::one(&connection, session, path).await }).await?;
        let is_boolean =
            !name.contains("user.") && name.rsplit('.').next().is_some_and(|last| BOOLEANS.contains(&last));
        Ok(if is_boolean && value.is_number() { variables::is_true(&value).into() } else { value })
    }

    async fn marks(&self, id: &str, count: usize) -> Result<Option<Marks>> {
        let session = SessionId::new(id)?;
        self.run(|connection| async move {
            MarkReader { connection: &connection, walks: &self.walks, session }.read(count, None).await
        })
        .await
    }

    async fn profiles(&self) -> Result<Vec<Profile>> {
        self.run(|connection| async move { labels::profiles(&connection).await }).await
    }

    async fn label(&self, id: &str, label: Label<'_>) -> Result<Option<String>> {
        let session = SessionId::new(id)?;
        self.run(|connection| async move {
            let originals = &*self.originals.lock().await;
            labels::Labeller { connection: &connection, originals, session }.apply(label).await
        })
        .await
    }

    async fn labelled_color(&self, id: &str) -> Result<Option<[u8; 3]>> {
        let session = SessionId::new(id)?;
        self.run(|connection| async move {
            let originals = &*self.originals.lock().await;
            labels::Labeller { connection: &connection, originals, session }.labelled_color().await
        })
        .await
    }

    async fn watch(&self, id: Option<&str>) -> Result<Box<dyn Watch>> {
        let session = id.map(SessionId::new).transpose()?;
        self.run(|connection| feed::join(connection, session)).await
    }
}
