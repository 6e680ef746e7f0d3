//! From a `session_id` to panes: `selector` parses it, `matching` tries it on each pane, and `resolve` gives the handles.
//! `project` says which panes are in a checkout.

pub mod matching;
pub mod project;
pub mod resolve;
pub mod selector;
