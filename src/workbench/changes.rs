//! Sleeping until a pane changes, on the feed that all waits share.

pub use crate::gate::Changes;
