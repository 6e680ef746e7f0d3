//! Who is calling. Several agents can share one process of ours, and each has its own `me`.

use std::sync::Arc;

tokio::task_local! {
    static CURRENT: Caller;
}

/// The conversation that a call comes from. The default stands for a client that does not tell its callers apart.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Caller(Option<Arc<str>>);

impl Caller {
    /// `conversation` is the client's id for it, such as Codex's `_meta.threadId`.
    pub fn new(conversation: Option<String>) -> Self {
        Self(conversation.filter(|id| !id.is_empty()).map(Arc::from))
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
