//! Running a tool. Every call passes through `Toolbox::call`, whether from MCP, a resource or the command line.

pub mod args;
pub mod schema;

use std::panic::AssertUnwindSafe;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use serde_json::{Map, Value};
use tokio::sync::mpsc;
use tokio::time::timeout;

use self::args::Args;
use self::schema::{Field, Type};
use crate::audit::AuditLog;
use crate::cursor::Cursors;
use crate::error::{Error, Result};
use crate::gate::{Gate, Handle};
use crate::locked;

/// Each request has its own deadline. This one catches a call whose requests are each just in time.
const CALL_DEADLINE: Duration = Duration::from_millis(9500);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    Read,
    /// Changes how a pane is labelled, and nothing in it.
    Label,
    /// Changes the workbench's terminals, and loses nothing.
    #[cfg(feature = "workbench")]
    Arrange,
    /// Runs, types, overwrites or ends something.
    #[cfg(feature = "workbench")]
    Destructive,
}

pub struct Tool {
    pub name: &'static str,
    pub description: String,
    pub access: Access,
    arguments: &'static [Field],
    result: &'static [Field],
    deadline: Duration,
    text_is_from_a_snapshot: bool,
    run: Box<dyn Fn(Call) -> BoxFuture<'static, Result<Value>> + Send + Sync>,
}

impl Tool {
    pub fn new<Work>(
        name: &'static str,
        access: Access,
        description: impl Into<String>,
        (arguments, result): (&'static [Field], &'static [Field]),
        run: impl Fn(Call) -> Work + Send + Sync + 'static,
    ) -> Self
    where
        Work: Future<Output = Result<Value>> + Send + 'static,
    {
        let run = Box::new(move |call| run(call).boxed());
        Self {
            name,
            description: description.into(),
            access,
            arguments,
            result,
            deadline: CALL_DEADLINE,
            text_is_from_a_snapshot: false,
            run,
        }
    }

    /// For a tool that spends up to `time` waiting or working on purpose.
    pub fn lasting(self, time: Duration) -> Self {
        Self { deadline: self.deadline + time, ..self }
    }

    /// The result's `text` is whole lines of a snapshot, which the gate has redacted, so it is not scanned twice.
    pub fn with_snapshot_text(self) -> Self {
        Self { text_is_from_a_snapshot: true, ..self }
    }

    pub fn input_schema(&self) -> Map<String, Value> {
        schema::object(self.arguments)
    }

    pub fn output_schema(&self) -> Map<String, Value> {
        schema::object(self.result.iter().chain([&schema::key("redacted", Type::Integer)]))
    }
}

/// How far a call has come, for clients that asked to be told.
pub struct Progress {
    pub done: f64,
    pub total: Option<f64>,
    pub message: String,
}

/// What a tool has to work with.
pub struct Call {
    pub args: Args,
    toolbox: Arc<Toolbox>,
    progress: Option<mpsc::Sender<Progress>>,
    audit_facts: Arc<Mutex<Map<String, Value>>>,
}

impl Call {
    pub fn gate(&self) -> &Gate {
        &self.toolbox.gate
    }

    pub fn cursors(&self) -> &Cursors {
        &self.toolbox.cursors
    }

    /// The pane that the `session_id` argument means.
    pub async fn pane(&self) -> Result<Handle<'_>> {
        let pane = self.gate().resolve(self.args.word("session_id")?.as_deref()).await?;
        locked(&self.audit_facts).insert("pane".into(), pane.id().into());
        Ok(pane)
    }

    /// Adds a fact to this call's audit entry, redacted.
    #[cfg(feature = "workbench")]
    pub fn audit(&self, key: &str, fact: impl Into<Value>) {
        let mut fact = fact.into();
        self.gate().release(&mut fact);
        locked(&self.audit_facts).insert(key.into(), fact);
    }

    /// For work that goes on after the call.
    #[cfg(feature = "workbench")]
    pub fn shared_gate(&self) -> Arc<Gate> {
        self.toolbox.gate.clone()
    }

    /// A report is dropped if the client is not keeping up.
    pub fn report(&self, progress: Progress) {
        if let Some(sender) = &self.progress {
            let _ = sender.try_send(Progress { message: self.gate().release_text(progress.message), ..progress });
        }
    }
}

/// A result, and the same as JSON text.
pub struct Answer {
    pub value: Value,
    pub json: String,
}

pub struct Toolbox {
    pub gate: Arc<Gate>,
    pub tools: Vec<Tool>,
    cursors: Cursors,
    audit: Option<AuditLog>,
}

/// Writes the audit entry when dropped, so that a cancelled call has one too.
struct AuditEntry<'a> {
    log: Option<&'a AuditLog>,
    tool: &'static str,
    facts: Arc<Mutex<Map<String, Value>>>,
    outcome: &'static str,
    bytes: usize,
}

impl Drop for AuditEntry<'_> {
    fn drop(&mut self) {
        let Some(log) = self.log else { return };
        let fixed: [(&str, Value); 4] = [
            ("tool", self.tool.into()),
            ("pane", Value::Null),
            ("outcome", self.outcome.into()),
            ("bytes", self.bytes.into()),
        ];
        let fixed = fixed.map(|(key, value)| (key.to_owned(), value));
        log.record(fixed.into_iter().chain(std::mem::take(&mut *locked(&self.facts))).collect());
    }
}

impl Toolbox {
    pub fn new(gate: Gate, tools: Vec<Tool>, audit: Option<AuditLog>) -> Arc<Self> {
        Arc::new(Self { gate: Arc::new(gate), tools, cursors: Cursors::default(), audit })
    }

    /// On failure, gives the message for the caller.
    pub async fn call(
        self: &Arc<Self>,
        name: &str,
        args: Args,
        progress: Option<mpsc::Sender<Progress>>,
    ) -> std::result::Result<Answer, String> {
        self.call_logged(name, args, progress, self.audit.as_ref()).await
    }

    /// A call whose result goes to no client, and so is not audited.
    pub async fn peek(self: &Arc<Self>, name: &str, args: Args) -> std::result::Result<Answer, String> {
        self.call_logged(name, args, None, None).await
    }

    async fn call_logged(
        self: &Arc<Self>,
        name: &str,
        args: Args,
        progress: Option<mpsc::Sender<Progress>>,
        log: Option<&AuditLog>,
    ) -> std::result::Result<Answer, String> {
        let tool = self.tools.iter().find(|tool| tool.name == name);
        let logged_name = tool.map_or("unknown", |tool| tool.name);
        let mut entry = AuditEntry { log, tool: logged_name, facts: Arc::default(), outcome: "cancelled", bytes: 0 };
        let outcome = match tool {
            Some(tool) => {
                self.run(tool, Call { args, toolbox: self.clone(), progress, audit_facts: entry.facts.clone() }).await
            }
            None => {
                let (name, known) =
                    (crate::text::budget::cut(name, 100), Vec::from_iter(self.tools.iter().map(|tool| tool.name)));
                Err(Error::Refused(format!("Unknown tool {name}. This server offers: {}.", known.join(", "))))
            }
        };
        entry.outcome = outcome.as_ref().map_or_else(Error::kind, |_| "ok");
        let answer = outcome.map_err(|error| self.gate.release_text(error.to_string()));
        entry.bytes = answer.as_ref().map_or_else(String::len, |answer| answer.json.len());
        answer
    }

    async fn run(&self, tool: &Tool, call: Call) -> Result<Answer> {
        let work = async {
            let mut value = (tool.run)(call).await?;
            let text = value.get_mut("text").filter(|_| tool.text_is_from_a_snapshot).map(Value::take);
            let mut redacted = self.gate.release(&mut value);
            let text_bytes = text.as_ref().and_then(Value::as_str).map_or(0, str::len);
            if let Some(text) = text {
                redacted += self.gate.masks_in(text.as_str().unwrap_or_default());
                value["text"] = text;
            }
            if redacted > 0 || tool.access == Access::Read {
                value["redacted"] = redacted.into();
            }
            let mut json = Vec::with_capacity(text_bytes + text_bytes / 16 + 512);
            let written = serde_json::to_writer(&mut json, &value).ok().and_then(|()| String::from_utf8(json).ok());
            Ok(Answer { json: written.ok_or(Error::Internal("Json"))?, value })
        };
        let mut work = std::pin::pin!(AssertUnwindSafe(work).catch_unwind());
        loop {
            match timeout(tool.deadline, &mut work).await {
                Ok(outcome) => return outcome.unwrap_or(Err(Error::Internal("Panic"))),
                Err(_) if self.gate.is_authorising() => {}
                Err(_) => return Err(Error::timed_out("the terminal")),
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::gate::Scope;

    async fn answer_of<Work>(run: fn(Call) -> Work) -> std::result::Result<Value, String>
    where
        Work: Future<Output = Result<Value>> + Send + 'static,
    {
        let tools = vec![Tool::new("tool", Access::Read, "", (&[], &[]), run)];
        let toolbox = Toolbox::new(Gate::new(Vec::new(), Scope::default(), true), tools, None);
        toolbox.call("tool", Args::default(), None).await.map(|answer| answer.value)
    }

    #[tokio::test]
    async fn a_panic_is_answered_without_its_message() {
        assert_eq!(answer_of(|_| async { panic!("terminal text") }).await, Err("Internal error: Panic".into()));
    }

    #[tokio::test]
    async fn a_tool_that_forgets_redaction_is_redacted_all_the_same() {
        let result = answer_of(|_| async { Ok(json!({"deep": [{"text": "API_TOKEN=hunter22"}]})) }).await.unwrap();
        let error = answer_of(|_| async { Err(Error::Refused("API_TOKEN=hunter22".into())) }).await.unwrap_err();
        assert!(result["redacted"] == 1 && !result.to_string().contains("hunter22") && !error.contains("hunter22"));
    }
}
