//! Closing terminals, once the caller has confirmed it.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Bench, TerminalId, on};
use crate::error::Result;
use crate::operations::Observer;
use crate::tools::Tool;
use crate::workbench::host::or_empty;
use crate::workbench::keyword;
use crate::workbench::terminal::{Extent, Facts, await_new_sizes};

#[derive(Deserialize, JsonSchema)]
struct CloseRequest {
    /// Pane id, name or selector
    session_id: String,
    /// Default pane
    #[serde(default)]
    scope: Extent,
    /// Without true, nothing is closed
    #[serde(default)]
    confirm: bool,
}

#[derive(Serialize, JsonSchema)]
struct Closing {
    session_id: String,
    closed: bool,
    /// What ended, or would
    panes: Vec<Ending>,
    #[serde(skip_serializing_if = "Option::is_none")]
    note: Option<&'static str>,
}

#[derive(Serialize, JsonSchema)]
struct Ending {
    session_id: String,
    /// From open_terminal
    name: Option<String>,
    /// Null if it has ended
    job: Option<String>,
}

pub fn tool(bench: &Arc<Bench>) -> Tool {
    let description = "Close a pane, or its window or session, and hang up on what runs there. Use it when you are done \
                       with a terminal. Without confirm=true it only says what would end.";
    Tool::new("close_terminal", super::RUNS, description, on(bench, Bench::close))
}

impl Bench {
    async fn close(self: Arc<Self>, observer: Observer, request: CloseRequest) -> Result<Closing> {
        let CloseRequest { session_id, scope, confirm } = request;
        let terminal = self.terminal(&observer, &TerminalId(Some(session_id))).await?;
        let ending = |pane: Facts| Ending {
            session_id: terminal.host.tmux.public_id(&pane.pane),
            name: pane.name,
            job: (!pane.dead).then_some(pane.job),
        };
        let panes = terminal.group(scope).await?.into_iter().map(ending).collect();
        if confirm {
            observer.audit("closed", keyword(scope));
            let kill = terminal.command(&format!("kill-{}", keyword(scope)), &[]);
            // The server exits with its last terminal, and may not get to answer.
            or_empty(terminal.host.run(vec![kill]).await.map(drop))?;
            if scope == Extent::Pane {
                await_new_sizes().await;
            }
        }
        let note = (!confirm).then_some("Nothing was closed. Call again with confirm=true to end these.");
        Ok(Closing { session_id: terminal.id(), closed: confirm, panes, note })
    }
}
