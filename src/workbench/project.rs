//! Which terminals are this project's. All workbenches of an account share one server, and choose the same names.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Mutex;

use super::terminal::Facts;
use crate::sync::locked;
use crate::system::checkout::root_of;

/// This workbench's project, as it is known on one server.
pub struct Project {
    /// The project of our working directory. Each terminal that we open is marked with it.
    pub root: String,
    is_local: bool,
    /// The panes that this process has opened or been given by `open_terminal`, each with its server's pid.
    adopted: Mutex<HashMap<String, String>>,
}

impl Project {
    pub fn new(is_local: bool) -> Self {
        let root = root_of(&std::env::current_dir().unwrap_or_else(|_| "/".into())).to_string_lossy().into();
        Self { root, is_local, adopted: Mutex::default() }
    }

    pub fn adopt(&self, pane: &Facts) {
        locked(&self.adopted).insert(pane.pane.clone(), pane.server().into());
    }

    pub fn has_adopted(&self, pane: &Facts) -> bool {
        locked(&self.adopted).get(&pane.pane).is_some_and(|server| server == pane.server())
    }

    /// Whether the pane's id was that of a terminal of ours, on a server that has since ended.
    pub fn has_lost_id_to(&self, pane: &Facts) -> bool {
        locked(&self.adopted).get(&pane.pane).is_some_and(|server| server != pane.server())
    }

    /// False for a terminal that another project's workbench opened, outside this project.
    pub fn owns(&self, pane: &Facts) -> bool {
        let is_here = |directory: &String| self.is_local && root_of(Path::new(directory)) == Path::new(&self.root);
        self.has_adopted(pane)
            || pane.project.as_ref().is_none_or(|root| *root == self.root)
            || pane.opened_in.as_ref().is_some_and(is_here)
    }

    /// The panes that `name` means here: those adopted under it if there are any, or else all that we own.
    pub fn named<'a>(&self, panes: &'a [Facts], name: &str) -> Vec<&'a Facts> {
        let named = panes.iter().filter(|pane| !pane.hidden && pane.name.as_deref() == Some(name) && self.owns(pane));
        let (adopted, others): (Vec<_>, _) = named.partition(|pane| self.has_adopted(pane));
        if adopted.is_empty() { others } else { adopted }
    }
}
