//! Closing terminals, once the caller has confirmed it.

use std::sync::Arc;

use serde_json::{Value, json};

use super::{Bench, PANE, SCOPES, on};
use crate::error::Result;
use crate::toolbox::Tool;
use crate::toolbox::args::Call;
use crate::toolbox::args::require;
use crate::toolbox::schema::Type::{Boolean, Choice, List, Object, Text};
use crate::toolbox::schema::{Field, key, nullable, optional, required};
use crate::workbench::host::or_empty;
use crate::workbench::terminal::Facts;

const ENDING: &[Field] = &[PANE, nullable("name", "From open_terminal"), nullable("job", "Null if it has ended")];
const FIELDS: (&[Field], &[Field]) = (
    &[
        required("session_id", Text, "Pane id or selector"),
        optional("scope", Choice(SCOPES), "Default pane"),
        optional("confirm", Boolean, "Without true, nothing is closed"),
    ],
    &[
        PANE,
        key("closed", Boolean),
        optional("panes", List(&Object(ENDING)), "What ended, or would"),
        key("note", Text),
    ],
);

pub fn tool(bench: &Arc<Bench>) -> Tool {
    let description = "Close a pane, or its window or session, and hang up on what runs there. Use it when you are done \
                       with a terminal. Without confirm=true it only says what would end.";
    Tool::untyped("close_terminal", super::RUNS, description, FIELDS, on(bench, close))
}

async fn close(bench: Arc<Bench>, call: Call) -> Result<Value> {
    require("session_id", call.args.word("session_id")?)?;
    let (scope, confirmed) = (call.args.choice("scope", SCOPES)?.unwrap_or("pane"), call.args.flag("confirm")?);
    let terminal = bench.terminal(&call).await?;
    let describe = |pane: Facts| {
        let id = terminal.host.tmux.public_id(&pane.pane);
        json!({"session_id": id, "name": pane.name, "job": (!pane.dead).then_some(pane.job)})
    };
    let panes = Vec::from_iter(terminal.group(scope).await?.into_iter().map(describe));
    let mut result = json!({"session_id": terminal.id(), "closed": confirmed, "panes": panes});
    if confirmed {
        call.audit("closed", scope);
        // The server exits with its last terminal, and may not get to answer.
        or_empty(terminal.host.run(vec![terminal.command(&format!("kill-{scope}"), &[])]).await.map(drop))?;
    } else {
        result["note"] = "Nothing was closed. Call again with confirm=true to end these.".into();
    }
    Ok(result)
}
