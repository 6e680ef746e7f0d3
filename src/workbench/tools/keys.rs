//! Sending keys to a terminal.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use super::{Bench, Done, TerminalId, on};
use crate::error::{Error, Result};
use crate::observe::Observer;
use crate::toolbox::Tool;
use crate::workbench::typing::{Keystrokes, Typing};

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct KeysRequest {
    #[serde(flatten)]
    pub keystrokes: Keystrokes,
    pub session_id: TerminalId,
}

pub fn tool(bench: &Arc<Bench>) -> Tool {
    let description = "Type text or press keys in one of your terminals. Use it to answer a prompt, drive a REPL or \
                       interrupt with C-c. For a shell command, run_in_terminal also gives the result.";
    Tool::new("send_keys", super::RUNS, description, on(bench, Bench::send_keys))
}

impl Bench {
    pub async fn send_keys(self: Arc<Self>, observer: Observer, request: KeysRequest) -> Result<Done> {
        let typing = Typing::new(request.keystrokes)?;
        if typing.is_empty() {
            return Err(Error::argument("text", "is required, unless keys or enter is given."));
        }
        observer.audit("typed", json!(typing));
        let terminal = self.terminal(&observer, &request.session_id).await?;
        typing.send(&terminal).await?;
        Ok(Done::on(&terminal))
    }
}
