//! Variables, some of which lead to other panes or hold a piece of this one's text.

use serde_json::Value;

use super::Handle;
use crate::error::{Error, Result};
use crate::model::Depth;

impl Handle<'_> {
    pub async fn variable(&self, name: &str) -> Result<Value> {
        let name = name.trim_start_matches("session.");
        if leads_to_another_pane(name) {
            return Err(Error::argument(
                "name",
                "is refused, since it passes through another pane. Pass that pane's session_id.",
            ));
        }
        // iTerm2 cuts its own copy of the selection short, which can leave half a secret.
        if name == "selection" {
            return Ok(self.selection().await?.0.into());
        }
        self.ensure_admitted().await?;
        let mut value = self.or_missing(self.terminal().variable(self.id(), name).await)?;
        self.gate.redaction.clean_named(name, &mut value);
        if let Value::Object(all) = &mut value {
            all.iter_mut().for_each(|(key, value)| self.gate.redaction.clean_named(key, value));
            let is_safe = |key: &str| !leads_to_another_pane(key) && !is_borrowed_title(key);
            all.retain(|key, _| is_safe(key) && self.gate.redact_text(key.clone()) == *key);
            if let Some(selection) = all.get_mut("selection") {
                *selection = self.selection().await?.0.into();
            }
        }
        if is_borrowed_title(name) && !value.is_null() && !self.title_source_is_in_scope(name).await? {
            return Ok(Value::Null);
        }
        Ok(value)
    }

    /// A tab shows the title of its selected pane, and a window that of its selected tab.
    async fn title_source_is_in_scope(&self, name: &str) -> Result<bool> {
        let inventory = self.gate.inventory(Depth::Names).await?;
        let own = inventory.position(self.id()).and_then(|index| inventory.entries[index].pane.place.as_ref());
        let Some(own) = own else { return Ok(false) };
        let of_window = name.split('.').any(|part| part == "window");
        let mut sources = inventory.entries.iter().filter(|entry| {
            entry.backend == self.backend
                && entry.pane.place.as_ref().is_some_and(|place| {
                    let shows = if of_window {
                        place.window_id == own.window_id && place.tab_is_selected
                    } else {
                        place.tab_id == own.tab_id
                    };
                    shows && place.pane_is_selected
                })
        });
        Ok(sources.all(|entry| entry.in_scope))
    }
}

/// The parts of a name that iTerm2 defines, as opposed to what follows `user.`.
fn built_in_parts(name: &str) -> impl Iterator<Item = &str> {
    name.split('.').take_while(|part| *part != "user")
}

fn leads_to_another_pane(name: &str) -> bool {
    built_in_parts(name).any(|part| part.starts_with("current") || part == "parentSession")
}

fn is_borrowed_title(name: &str) -> bool {
    let is_title = |part: &str| part.to_lowercase().contains("title") || part.to_lowercase().ends_with("name");
    (name.starts_with("tab.") || name.starts_with("window.")) && built_in_parts(name).any(is_title)
}
