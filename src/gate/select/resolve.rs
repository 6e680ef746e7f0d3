//! From a `session_id` argument to the panes that it means.

use super::matching::Matcher;
use super::selector::{Rule, Selector};
use crate::error::{Error, Result};
use crate::gate::inventory::PaneInventory;
use crate::gate::{Gate, Handle};
use crate::model::{Depth, Pane};
use crate::system::process::Freshness;
use crate::text::budget;

/// How many of an ambiguous selector's matches the error describes, and the most bytes for each fact.
const MAX_DESCRIBED: usize = 20;
const FACT_BYTES: usize = 120;

impl Gate {
    /// The one pane that a `session_id` argument means.
    pub async fn resolve(&self, session_id: Option<&str>) -> Result<Handle<'_>> {
        let selector: Selector = session_id.unwrap_or("me").parse()?;
        if let Some(handle) = self.without_inventory(&selector).await? {
            return Ok(handle);
        }
        let inventory = self.inventory_for(std::slice::from_ref(&selector)).await?;
        let found = self.meant_by(&selector, &inventory)?;
        if let [index] = found[..] {
            return Ok(self.handle(&inventory, index));
        }
        let fuller = if inventory.depth < Some(Depth::Jobs) { self.inventory(Depth::Jobs).await.ok() } else { None };
        let panes = found.iter().map(|&index| {
            let pane = &inventory.entries[index].pane;
            fuller.iter().flat_map(PaneInventory::shown_panes).find(|fuller| fuller.id == pane.id).unwrap_or(pane)
        });
        Err(Error::Ambiguous { selector: selector.text, matches: describe(panes.collect()) })
    }

    /// For each selector, every pane that it matches in display order, all from one inventory. Only `others` may match none.
    pub async fn resolve_all(&self, selectors: &[&str]) -> Result<Vec<Vec<Handle<'_>>>> {
        let selectors = selectors.iter().map(|text| text.parse()).collect::<Result<Vec<Selector>>>()?;
        if let [only] = &selectors[..]
            && let Some(handle) = self.without_inventory(only).await?
        {
            return Ok(vec![vec![handle]]);
        }
        let inventory = self.inventory_for(&selectors).await?;
        let handles = |selector: &Selector| match self.meant_by(selector, &inventory) {
            Err(Error::NotFound(_)) if selector.rule == Rule::Others => Ok(Vec::new()),
            found => Ok(found?.into_iter().map(|index| self.handle(&inventory, index)).collect()),
        };
        selectors.iter().map(handles).collect()
    }

    /// The handle for `me` or a whole id, which checks its own scope when it is first used.
    async fn without_inventory(&self, selector: &Selector) -> Result<Option<Handle<'_>>> {
        let (claimed, missing) = match selector.rule {
            Rule::Me => {
                let me = self.find_me(None).await?;
                (Some(self.claim(&me.id).ok_or_else(|| me.missing.clone())?), me.missing)
            }
            Rule::Word => (self.claim(&selector.text), Error::NotFound(selector.text.clone())),
            _ => return Ok(None),
        };
        Ok(claimed.map(|(backend, id)| Handle::new(self, backend, id, missing)))
    }

    async fn inventory_for(&self, selectors: &[Selector]) -> Result<PaneInventory> {
        let depth = selectors.iter().map(Selector::depth).max().unwrap_or(Depth::Names);
        let mut inventory = self.inventory_with(depth, Freshness::Now).await?;
        if depth >= Depth::Ports
            && let Some(failure) = self.processes.failure().await.or(self.processes.ports.failure().await)
        {
            return Err(failure);
        }
        if selectors.iter().any(Selector::depends_on_me) {
            self.locate_me(&mut inventory).await;
        }
        if selectors.iter().any(Selector::is_project) {
            self.add_job_directories(&mut inventory).await;
        }
        Ok(inventory)
    }

    /// The entries in scope that a selector means, of which there is at least one.
    fn meant_by(&self, selector: &Selector, inventory: &PaneInventory) -> Result<Vec<usize>> {
        // A caller that is in no pane has every pane for `others`.
        let needs_me = match &selector.rule {
            Rule::Others => inventory.me_is_in_doubt,
            Rule::Project(directory) => self.project_root(directory.as_deref(), inventory).map(|_| false)?,
            _ => selector.depends_on_me(),
        };
        if let Some(error) = inventory.why_no_me.as_ref().filter(|_| needs_me) {
            return Err(error.clone());
        }
        // A twin's id means that twin, which has cursors of its own.
        let by_id = self.claim(&selector.text).and_then(|(_, id)| inventory.position(&id));
        let is_with_an_id = |pane: &Pane| {
            pane.own_name.is_none() && pane.name.rsplit_once(" (").is_some_and(|(name, _)| name == selector.text)
        };
        // A pane's name comes before its tab's, which may be the same and hold others.
        let found = [
            Vec::from_iter(by_id.filter(|&index| inventory.entries[index].in_scope)),
            Vec::from_iter(inventory.shown().filter(|&index| inventory.entries[index].pane.name == selector.text)),
            Matcher::new(self, inventory, selector).meant(inventory.shown()),
            Vec::from_iter(
                inventory
                    .shown()
                    .filter(|&index| selector.rule == Rule::Word && is_with_an_id(&inventory.entries[index].pane)),
            ),
        ];
        let found = found.into_iter().find(|found| !found.is_empty()).unwrap_or_default();
        match inventory.failures.first() {
            _ if !found.is_empty() => Ok(found),
            Some((_, failure)) if selector.rule == Rule::Word => Err(Error::Refused(format!(
                "session_id {selector} not found among the panes that could be listed. {failure}"
            ))),
            _ => Err(Error::NotFound(selector.text.clone())),
        }
    }
}

/// Names redacted panes for a caller that must choose between them.
pub(in crate::gate) fn describe(panes: Vec<&Pane>) -> String {
    let describe = |pane: &&Pane| {
        let command = pane.foreground.as_ref().and_then(|job| job.command.as_ref());
        let facts = [
            ("tab", pane.place.as_ref().map(|place| place.tab_name.as_ref().unwrap_or(&place.tab_id))),
            ("running", command.or(pane.job.as_ref())),
            ("in", pane.working_directory.as_ref()),
        ];
        let known =
            facts.into_iter().filter_map(|(what, fact)| Some(format!(", {what} {}", budget::cut(fact?, FACT_BYTES))));
        format!("{} ({}){}", pane.id, budget::cut(&pane.name, FACT_BYTES), String::from_iter(known))
    };
    let rest = panes.len().saturating_sub(MAX_DESCRIBED);
    let rest = (rest > 0).then(|| format!("and {rest} more, which list_sessions shows"));
    Vec::from_iter(panes.iter().take(MAX_DESCRIBED).map(describe).chain(rest)).join("; ")
}
