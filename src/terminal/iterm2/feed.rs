//! The change feed of one connection. Each subscription is made once, and is shared by all watches that need it.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use async_trait::async_trait;
use futures_util::future::try_join_all;
use tokio::sync::{Notify, OnceCell};
use tokio::time::Instant;

use super::connection::Connection;
use super::pace::{Pace, ReadScheduler};
use super::wire::pb::Topic;
use super::wire::{self, SessionId, pb};
use crate::analysis::programs::INTERRUPTED;
use crate::error::Result;
use crate::sync::locked;
use crate::terminal::{Change, Watch};

/// Shell integration reports the start and the end of an abandoned line within this time.
const AT_ONCE: Duration = Duration::from_millis(100);

/// What is watched: a session by its id, or with `None` the layout.
type Subject = Option<String>;

/// What names a subscription.
type Key = (Topic, Subject);

#[derive(Default)]
pub struct Feed {
    state: Mutex<State>,
    scheduler: ReadScheduler,
}

#[derive(Default)]
struct State {
    subscribers: HashMap<Subject, Subscribers>,
    subscriptions: HashMap<Key, Subscription>,
}

/// The watches of one subject.
struct Subscribers {
    inboxes: Vec<Arc<Inbox>>,
    /// When the shell last reported anything, or else when we began to listen.
    shell_silent_since: Instant,
    shell: Shell,
    /// The status of the newest command, if it has ended since we began to listen.
    exit_status: Option<i32>,
    /// When the screen last changed, if it has since we began to listen.
    updated: Option<Instant>,
}

#[derive(Default)]
struct Subscription {
    holders: usize,
    confirmed: Arc<OnceCell<()>>,
}

/// What one watch has yet to report.
#[derive(Default)]
struct Inbox {
    is_disconnected: AtomicBool,
    wake: Notify,
}

/// What a pane's shell is doing, by its notifications.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Shell {
    Unknown,
    AtPrompt,
    RunningSince(Instant),
}

impl Shell {
    /// Follows a notice, and gives the exit status in it if that is a command's own. Shell integration also sends one
    /// for an empty prompt and for an abandoned line.
    fn follow(&mut self, notice: &pb::PromptNotice) -> Option<i32> {
        let is_command = notice.command_start.as_ref().is_some_and(|start| !start.command().trim().is_empty());
        let before =
            std::mem::replace(self, if is_command { Self::RunningSince(Instant::now()) } else { Self::AtPrompt });
        let status = notice.command_end.as_ref()?.status();
        match before {
            Self::AtPrompt => None,
            Self::RunningSince(start) if status == INTERRUPTED && start.elapsed() < AT_ONCE => None,
            Self::RunningSince(_) | Self::Unknown => Some(status),
        }
    }
}

fn subscriptions_for(subject: &Subject) -> Vec<Key> {
    let own: &[Topic] = match subject {
        Some(_) => &[Topic::ScreenUpdate, Topic::Prompt],
        None => &[Topic::LayoutChange, Topic::FocusChange, Topic::NewSession],
    };
    own.iter().map(|topic| (*topic, subject.clone())).chain([(Topic::TerminateSession, None)]).collect()
}

impl Feed {
    pub fn notify(&self, notice: &pb::Notification) {
        let about_text = notice.screen_update.as_ref().map(|update| &update.session);
        let about_text = about_text.or(notice.prompt.as_ref().map(|prompt| &prompt.session));
        let closed = notice.terminate_session.as_ref().map(|closed| &closed.session);
        let mut state = locked(&self.state);
        for subject in closed.into_iter().chain([about_text.unwrap_or(&None)]) {
            let Some(subscribers) = state.subscribers.get_mut(subject) else { continue };
            if notice.screen_update.is_some() {
                subscribers.updated = Some(Instant::now());
            }
            if let Some(prompt) = &notice.prompt {
                let ended = subscribers.shell.follow(prompt);
                let earlier = subscribers.exit_status.filter(|_| subscribers.shell == Shell::AtPrompt);
                (subscribers.shell_silent_since, subscribers.exit_status) = (Instant::now(), ended.or(earlier));
            }
            subscribers.inboxes.iter().for_each(|inbox| inbox.wake.notify_one());
        }
    }

    pub fn disconnect(&self) {
        for inbox in locked(&self.state).subscribers.values().flat_map(|subscribers| &subscribers.inboxes) {
            inbox.is_disconnected.store(true, Relaxed);
            inbox.wake.notify_one();
        }
    }

    /// How long ago the session's screen changed. iTerm2 keeps no such time, so it is known only for a watched one.
    pub fn silent_for(&self, session: &str) -> Option<Duration> {
        Some(locked(&self.state).subscribers.get(&Some(session.into()))?.updated?.elapsed())
    }

    /// The status of the session's newest command, if it was announced. It outlasts a mark that has left the history.
    pub fn exit_status(&self, session: SessionId) -> Option<i32> {
        locked(&self.state).subscribers.get(&Some(session.as_str().into()))?.exit_status
    }

    /// Whether the session has been watched since `moment`, and its shell has reported nothing in that time.
    pub fn shell_was_silent_since(&self, session: SessionId, moment: Instant) -> bool {
        let state = locked(&self.state);
        state
            .subscribers
            .get(&Some(session.as_str().into()))
            .is_some_and(|subscribers| subscribers.shell_silent_since < moment)
    }
}

/// One watch. Dropping it ends the subscriptions that no other holds.
struct Member {
    connection: Arc<Connection>,
    subject: Subject,
    inbox: Arc<Inbox>,
    pace: Pace,
}

pub async fn join(connection: Arc<Connection>, session: Option<SessionId<'_>>) -> Result<Box<dyn Watch>> {
    const ALREADY_SUBSCRIBED: i32 = 4;
    let (subject, inbox) = (session.map(|id| id.as_str().to_owned()), Arc::new(Inbox::default()));
    let held = locked(&connection.feed().state).admit(&subject, &inbox);
    // Made before the first await, so that a cancelled call unsubscribes too.
    let member = Member { connection: connection.clone(), subject, inbox, pace: Pace::default() };
    let subscribe = async |topic: Topic, session: Option<SessionId<'_>>| {
        let reply: pb::StatusReply = connection.send(wire::subscription(topic, session, true)).answer().await?;
        session.map_or(Ok(()), |session| session.check(reply.status.filter(|status| *status != ALREADY_SUBSCRIBED)))
    };
    let mut confirmations = Vec::new();
    for ((topic, subject), confirmed) in &held {
        let (subscribe, session) = (&subscribe, subject.as_ref().and(session));
        confirmations.push(confirmed.get_or_try_init(move || subscribe(*topic, session)));
    }
    try_join_all(confirmations).await?;
    Ok(Box::new(member))
}

impl State {
    /// Adds a watch, and gives each subscription that it holds with the cell that says whether iTerm2 has accepted it.
    fn admit(&mut self, subject: &Subject, inbox: &Arc<Inbox>) -> Vec<(Key, Arc<OnceCell<()>>)> {
        let nobody_yet = || Subscribers {
            inboxes: Vec::new(),
            shell_silent_since: Instant::now(),
            shell: Shell::Unknown,
            exit_status: None,
            updated: None,
        };
        self.subscribers.entry(subject.clone()).or_insert_with(nobody_yet).inboxes.push(inbox.clone());
        let hold = |key: Key| {
            let subscription = self.subscriptions.entry(key.clone()).or_default();
            subscription.holders += 1;
            (key, subscription.confirmed.clone())
        };
        subscriptions_for(subject).into_iter().map(hold).collect()
    }
}

#[async_trait]
impl Watch for Member {
    async fn changed(&mut self) -> Change {
        self.pace.next(&self.inbox.wake, &self.connection.feed().scheduler).await;
        if self.inbox.is_disconnected.load(Relaxed) { Change::Disconnected } else { Change::Seen }
    }
}

impl Drop for Member {
    fn drop(&mut self) {
        let mut state = locked(&self.connection.feed().state);
        if let Some(subscribers) = state.subscribers.get_mut(&self.subject) {
            subscribers.inboxes.retain(|inbox| !Arc::ptr_eq(inbox, &self.inbox));
            if subscribers.inboxes.is_empty() {
                state.subscribers.remove(&self.subject);
            }
        }
        for key in subscriptions_for(&self.subject) {
            let Some(subscription) = state.subscriptions.get_mut(&key) else { continue };
            subscription.holders -= 1;
            if subscription.holders == 0 {
                state.subscriptions.remove(&key);
                let (topic, subject) = key;
                let session = subject.as_deref().and_then(|id| SessionId::new(id).ok());
                self.connection.send(wire::subscription(topic, session, false));
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;
    use tokio::time::advance;

    use super::*;

    #[tokio::test(start_paused = true)]
    async fn only_a_commands_own_status_is_announced() {
        let announced = async |command: &str, seconds, status| {
            let (mut shell, notice) = (Shell::Unknown, pb::PromptNotice::default());
            let command_start = Some(pb::CommandStart { command: Some(command.into()) });
            shell.follow(&pb::PromptNotice { command_start, ..notice.clone() });
            advance(Duration::from_secs(seconds)).await;
            shell.follow(&pb::PromptNotice { command_end: Some(pb::CommandEnd { status: Some(status) }), ..notice })
        };
        assert_eq!([announced("false", 0, 1).await, announced("serve", 5, 130).await], [Some(1), Some(130)]);
        assert_eq!([announced("", 0, 2).await, announced("git pus", 0, 130).await], [None, None]);
    }

    #[tokio::test(start_paused = true)]
    async fn silence_is_known_only_from_a_change_that_was_seen() {
        let feed = Feed::default();
        locked(&feed.state).admit(&Some("a".into()), &Arc::default());
        assert_eq!(feed.silent_for("a"), None);
        for session in ["a", "b"] {
            let screen_update = Some(pb::SessionNotice { session: Some(session.into()) });
            feed.notify(&pb::Notification { screen_update, ..Default::default() });
        }
        advance(Duration::from_secs(3)).await;
        assert_eq!([feed.silent_for("a"), feed.silent_for("b")], [Some(Duration::from_secs(3)), None]);
    }

    #[test]
    fn a_closed_session_wakes_its_own_watch_and_the_layouts() {
        let feed = Feed::default();
        let inboxes = [Some("a".into()), Some("b".into()), None].map(|subject| {
            let inbox = Arc::default();
            locked(&feed.state).admit(&subject, &inbox);
            inbox
        });
        let woken = |notice| {
            feed.notify(&notice);
            inboxes.each_ref().map(|inbox| inbox.wake.notified().now_or_never().is_some())
        };
        let (a, nothing) = (|| Some(pb::SessionNotice { session: Some("a".into()) }), pb::Notification::default);
        assert_eq!(woken(pb::Notification { screen_update: a(), ..nothing() }), [true, false, false]);
        assert_eq!(woken(pb::Notification { terminate_session: a(), ..nothing() }), [true, false, true]);
        assert_eq!(woken(pb::Notification { new_session: a(), ..nothing() }), [false, false, true]);
    }
}
