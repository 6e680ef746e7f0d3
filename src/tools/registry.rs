//! Running a tool. Every call passes through `Toolbox::call`, whether from MCP, a resource or the command line.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use serde_json::{Map, Value};

use super::Tool;
use super::arguments::Arguments;
use super::audit::{AuditLog, CallLog, Entry};
use crate::error::{Error, Result};
use crate::operations::{CallOptions, LONGEST_REQUEST, Observer};
use crate::system::deadline::timeout;
use crate::text::budget;

/// The other names by which clients send `session_id`.
pub const PANE_KEYS: &[&str] = &["pane_id", "pane", "target"];

/// A result, and the same as JSON text.
pub struct Answer {
    pub value: Value,
    pub json: String,
}

/// Why a call failed.
#[derive(Debug)]
pub struct Failure {
    /// For the caller, redacted.
    pub message: String,
    pub is_missing_pane: bool,
}

pub struct Toolbox {
    pub observer: Observer,
    pub tools: Vec<Tool>,
    pane_keys: Vec<&'static str>,
    audit: Option<AuditLog>,
}

impl Toolbox {
    pub fn new(observer: Observer, tools: Vec<Tool>, pane_keys: &[&'static str], audit: Option<AuditLog>) -> Arc<Self> {
        Arc::new(Self { observer, tools, pane_keys: pane_keys.into(), audit })
    }

    pub async fn call(
        &self,
        name: &str,
        given: Map<String, Value>,
        options: CallOptions,
    ) -> std::result::Result<Answer, Failure> {
        self.call_logged(name, given, options, self.audit.as_ref()).await
    }

    /// A call with no arguments whose result goes to no client, and so is not audited.
    pub async fn peek(&self, name: &str) -> std::result::Result<Answer, Failure> {
        self.call_logged(name, Map::new(), CallOptions::default(), None).await
    }

    /// Enters in the audit log what a front end has done through the typed operations, rather than through a tool.
    pub fn record(&self, name: &'static str, fact: (&str, Value), outcome: &str) -> Result<()> {
        let observer = self.observer.for_call(CallOptions::default());
        observer.audit(fact.0, fact.1);
        Entry::open(self.audit.as_ref(), name, observer).close(outcome, 0)
    }

    /// Whether a call asks to wait for longer than a client waits for an answer.
    pub fn outlasts_a_request(&self, name: &str, given: &Map<String, Value>) -> bool {
        let tool = self.find(name).ok().filter(|tool| tool.can_wait_long);
        let arguments = tool.and_then(|tool| self.arguments(tool, given.clone()).ok());
        let seconds = arguments.and_then(|arguments| arguments.values.get("timeout_s")?.as_f64());
        seconds.is_some_and(|seconds| seconds > LONGEST_REQUEST.as_secs_f64())
    }

    pub fn failure(&self, error: Error) -> Failure {
        Failure {
            message: self.observer.gate().redact_text(error.to_string()),
            is_missing_pane: error.is_missing_pane(),
        }
    }

    pub fn find(&self, name: &str) -> Result<&Tool> {
        self.tools.iter().find(|tool| tool.name == name).ok_or_else(|| {
            let known = Vec::from_iter(self.tools.iter().map(|tool| tool.name)).join(", ");
            Error::Refused(format!("Unknown tool {}. This server offers: {known}.", budget::cut(name, 100)))
        })
    }

    fn arguments(&self, tool: &Tool, given: Map<String, Value>) -> Result<Arguments> {
        match tool.access.strict {
            true => Arguments::read_strictly(tool.name, tool.input_schema(), given, &self.pane_keys),
            false => Arguments::read(tool.input_schema(), given, &self.pane_keys),
        }
    }

    async fn call_logged(
        &self,
        name: &str,
        given: Map<String, Value>,
        options: CallOptions,
        log: Option<&AuditLog>,
    ) -> std::result::Result<Answer, Failure> {
        let (tool, caller, observer) = (self.find(name), options.caller.clone(), self.observer.for_call(options));
        let entry = Entry::open(log, tool.as_ref().map_or("unknown", |tool| tool.name), observer.clone());
        let is_reader = tool.as_ref().is_ok_and(|tool| tool.access.read_only);
        let outcome = match tool {
            Ok(tool) => caller.scope(self.run(tool, given, &observer, &entry)).await,
            Err(unknown) => Err(unknown),
        };
        let word = outcome.as_ref().map_or_else(Error::kind, |_| "ok");
        let answer = outcome.map_err(|error| self.failure(error));
        let bytes = answer.as_ref().map_or_else(|failure| failure.message.len(), |answer| answer.json.len());
        match entry.close(word, bytes) {
            // What was read is withheld unless the log shows it. What was done cannot be taken back, so it is told.
            Err(error) if is_reader => Err(self.failure(error)),
            _ => answer,
        }
    }

    async fn run(
        &self,
        tool: &Tool,
        given: Map<String, Value>,
        observer: &Observer,
        entry: &Entry<'_>,
    ) -> Result<Answer> {
        let work = async {
            let Arguments { values, ignored } = self.arguments(tool, given)?;
            let log = tool.access.audited_first.then(|| entry.for_operation(&values)).flatten();
            if let Some(log) = log.as_ref().filter(|_| !tool.records_its_own_start) {
                log.record_start(&Value::Null)?;
            }
            let mut result = CallLog::scope(log, tool.run(observer.clone(), &values)).await?;
            if !ignored.is_empty() {
                result["ignored_arguments"] = ignored.into();
            }
            self.redact_result(tool, result)
        };
        let mut work = std::pin::pin!(AssertUnwindSafe(work).catch_unwind());
        let deadline = tool.deadline + if tool.can_wait_long { observer.longest_wait() } else { Duration::ZERO };
        loop {
            match timeout(deadline, &mut work).await {
                Ok(outcome) => return outcome.unwrap_or(Err(Error::Internal("Panic"))),
                Err(_) if observer.gate().is_authorising() => {}
                Err(_) if tool.access.destructive => return Err(Error::timed_out("the terminal").after_acting()),
                Err(_) => return Err(Error::timed_out("the terminal")),
            }
        }
    }

    /// Redacts a result once more, in case an operation put in text that did not come through the gate.
    fn redact_result(&self, tool: &Tool, mut value: Value) -> Result<Answer> {
        let gate = self.observer.gate();
        let text = value.get_mut("text").filter(|_| tool.text_is_from_a_snapshot).map(Value::take);
        let mut redacted = gate.redact_result(&mut value);
        if let Some(text) = text {
            redacted += gate.masks_in(text.as_str().unwrap_or_default());
            value["text"] = text;
        }
        if redacted > 0 || tool.access.read_only {
            value["redacted"] = redacted.into();
        }
        Ok(Answer { json: value.to_string(), value })
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::gate::{Gate, Scope};
    use crate::tools::Access;

    async fn answer_of<Work>(run: fn() -> Work) -> std::result::Result<Value, String>
    where
        Work: Future<Output = Result<Map<String, Value>>> + Send + 'static,
    {
        let tools = vec![Tool::new("tool", Access::READ, "", move |_, _: Map<String, Value>| run())];
        let toolbox = Toolbox::new(Observer::new(Gate::new(Vec::new(), Scope::default(), true)), tools, &[], None);
        toolbox.peek("tool").await.map(|answer| answer.value).map_err(|failure| failure.message)
    }

    #[tokio::test]
    async fn a_panic_is_answered_without_its_message() {
        assert_eq!(answer_of(|| async { panic!("terminal text") }).await, Err("Internal error: Panic".into()));
    }

    #[tokio::test]
    async fn a_tool_that_forgets_redaction_is_redacted_all_the_same() {
        let leak = || async { Ok(Map::from_iter([("deep".into(), json!([{"text": "API_TOKEN=hunter22"}]))])) };
        let result = answer_of(leak).await.unwrap();
        let error = answer_of(|| async { Err(Error::Refused("API_TOKEN=hunter22".into())) }).await.unwrap_err();
        assert!(result["redacted"] == 1 && !result.to_string().contains("hunter22") && !error.contains("hunter22"));
    }
}
