//! The operations that read once: `listing` and `facts` say what a pane is, and the others give its text.

pub mod facts;
pub mod listing;
pub mod screen;
pub mod scrollback;
pub mod search;
