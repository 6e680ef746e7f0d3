//! Tools: names and descriptions bound to operations, and what every call passes through.
//!
//! `catalog` lists the observer's tools, and `tool` defines one. `registry` runs a call: it reads the `arguments`,
//! applies the deadline, redacts the result and writes the `audit` log.

pub mod arguments;
pub mod audit;
pub mod catalog;
mod identity;
mod registry;
mod tool;

pub use self::identity::{Identity, Prompt, View};
pub use self::registry::{Answer, Failure, PANE_KEYS, Toolbox};
pub use self::tool::{Access, Tool};
