//! Who is calling. Several agents can share one process of ours, and each has its own `me`.

use std::hash::{Hash, Hasher};
use std::sync::{Arc, Mutex, Weak};

use crate::sync::locked;

tokio::task_local! {
    static CURRENT: Caller;
}

/// The calls of named callers. One is under way for as long as a `Caller` holds its tool's name.
static CALLS: Mutex<Vec<(Arc<str>, Weak<str>)>> = Mutex::new(Vec::new());

/// The conversation that a call comes from. The default stands for a client that does not tell its callers apart.
#[derive(Clone, Debug, Default)]
pub struct Caller {
    conversation: Option<Arc<str>>,
    /// The tool that it is calling now, which is no part of who it is.
    tool: Option<Arc<str>>,
}

impl PartialEq for Caller {
    fn eq(&self, other: &Self) -> bool {
        self.conversation == other.conversation
    }
}

impl Eq for Caller {}

impl Hash for Caller {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.conversation.hash(state);
    }
}

impl Caller {
    /// `conversation` is the client's id for it, such as Codex's `_meta.threadId`.
    pub fn new(conversation: Option<String>) -> Self {
        Self { conversation: conversation.filter(|id| !id.is_empty()).map(Arc::from), tool: None }
    }

    /// The same caller, during a call of `tool`. Its pane may show that name, which helps to find it.
    pub fn calling(self, tool: &str) -> Self {
        let (tool, mut calls) = (Arc::from(tool), locked(&CALLS));
        calls.retain(|(_, tool)| tool.strong_count() > 0);
        calls.extend(self.conversation.clone().map(|conversation| (conversation, Arc::downgrade(&tool))));
        Self { tool: Some(tool), ..self }
    }

    /// The same caller, in no call. A clone that is kept would keep its call under way.
    pub(in crate::gate) fn between_calls(&self) -> Self {
        Self { conversation: self.conversation.clone(), tool: None }
    }

    /// The other callers whose panes may show the same call as this one's, because they are making it too.
    pub(in crate::gate) fn concurrent_callers(&self) -> Vec<Self> {
        let is_same = |tool: &Weak<str>| tool.upgrade().is_some_and(|tool| self.tool().is_none_or(|own| own == &*tool));
        let calls = locked(&CALLS);
        let callers = calls.iter().filter(|(_, tool)| is_same(tool));
        let callers = callers.map(|(conversation, _)| Self { conversation: Some(conversation.clone()), tool: None });
        callers.filter(|caller| caller != self).collect()
    }

    pub(in crate::gate) fn is_named(&self) -> bool {
        self.conversation.is_some()
    }

    pub(in crate::gate) fn tool(&self) -> Option<&str> {
        self.tool.as_deref()
    }

    /// The caller of the innermost `scope`, or else the default. A spawned task does not inherit it.
    pub fn current() -> Self {
        CURRENT.try_with(Self::clone).unwrap_or_default()
    }

    /// Runs `work` on behalf of this caller.
    pub fn scope<Work: Future>(self, work: Work) -> impl Future<Output = Work::Output> {
        CURRENT.scope(self, work)
    }
}
