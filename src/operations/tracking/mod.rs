//! What panes are doing, and how that changes.
//!
//! `state` judges one look. The `monitor` keeps looking, and `transition` decides what counts as a change. `activity`
//! reports changes to an agent. `summary`, `tracker` and `overview` are what `status` and `watch` show the person.

pub mod activity;
pub mod monitor;
pub mod overview;
pub mod state;
pub mod summary;
pub mod tracker;
pub mod transition;
