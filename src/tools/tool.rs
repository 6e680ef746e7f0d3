//! A tool: a name and a description, bound to an operation whose types give its schemas.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};

use super::arguments;
use crate::error::{Error, Result};
use crate::operations::Observer;
use crate::operations::schema;

/// Each request to a terminal has its own deadline. This one catches a call whose requests are each just in time.
const CALL_DEADLINE: Duration = Duration::from_millis(9500);

type Object = Map<String, Value>;
type Run = dyn Fn(Observer, &Object, &Object) -> Result<BoxFuture<'static, Result<Value>>> + Send + Sync;

/// What a tool may do. Clients are told, and the audit log and `--read-only` go by it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Access {
    pub read_only: bool,
    /// A second call with the same arguments changes nothing more.
    pub idempotent: bool,
    /// It can run, type, overwrite or end something.
    pub destructive: bool,
    /// It does nothing until an audit entry with its arguments has been written.
    pub audited_first: bool,
    /// It refuses an unknown argument, which may have said where or how to act.
    pub strict: bool,
}

impl Access {
    pub const READ: Self =
        Self { read_only: true, idempotent: true, destructive: false, audited_first: false, strict: false };
    /// Changes how a pane is labelled, and nothing in it.
    pub const LABEL: Self = Self { read_only: false, ..Self::READ };
    /// As `LABEL`, for a tool that can show the person a notification each time.
    pub const NOTIFY: Self = Self { idempotent: false, ..Self::LABEL };
}

pub struct Tool {
    pub name: &'static str,
    pub description: String,
    pub access: Access,
    /// A client that loads tools only when a model searches for them is asked to load this one from the start.
    pub is_always_loaded: bool,
    pub(super) deadline: Duration,
    /// Its `timeout_s` may be longer than a client waits for an answer.
    pub(super) can_wait_long: bool,
    pub(super) records_its_own_start: bool,
    pub(super) text_is_from_a_snapshot: bool,
    /// Schemas are made on first use, so that start-up and a single call pay for none that they do not need.
    make_schemas: [Box<dyn Fn() -> Object + Send + Sync>; 2],
    input_schema: OnceLock<Arc<Object>>,
    run: Box<Run>,
}

impl Tool {
    pub fn new<Request, Report, Work>(
        name: &'static str,
        access: Access,
        description: impl Into<String>,
        operation: impl Fn(Observer, Request) -> Work + Send + Sync + 'static,
    ) -> Self
    where
        Request: DeserializeOwned + JsonSchema + 'static,
        Report: Serialize + JsonSchema + 'static,
        Work: Future<Output = Result<Report>> + Send + 'static,
    {
        let run = move |observer, schema: &Object, values: &Object| {
            let work = operation(observer, arguments::parse(schema, values)?);
            Ok(work.map(|report| serde_json::to_value(report?).map_err(|_| Error::Internal("Json"))).boxed())
        };
        Self {
            name,
            description: description.into(),
            access,
            is_always_loaded: false,
            deadline: CALL_DEADLINE,
            can_wait_long: false,
            records_its_own_start: false,
            text_is_from_a_snapshot: false,
            make_schemas: [Box::new(schema::of_arguments::<Request>), Box::new(schema::of_result::<Report>)],
            input_schema: OnceLock::new(),
            run: Box::new(run),
        }
    }

    pub fn always_loaded(self) -> Self {
        Self { is_always_loaded: true, ..self }
    }

    /// For a tool that spends up to `time` waiting or working on purpose.
    pub fn lasting(self, time: Duration) -> Self {
        Self { deadline: self.deadline + time, ..self }
    }

    /// For a tool that waits up to `Observer::longest_wait`, as its `timeout_s` says.
    pub fn waiting_long(self) -> Self {
        Self { can_wait_long: true, ..self }
    }

    /// For a tool that may be given a password. It calls `CallLog::record_start` once it knows what to leave out.
    #[cfg(feature = "workbench")]
    pub fn recording_its_own_start(self) -> Self {
        Self { records_its_own_start: true, ..self }
    }

    /// The result's `text` is whole lines of a snapshot, which the gate has redacted, so it is not scanned twice.
    pub fn with_snapshot_text(self) -> Self {
        Self { text_is_from_a_snapshot: true, ..self }
    }

    pub fn input_schema(&self) -> &Arc<Object> {
        self.input_schema.get_or_init(|| Arc::new(self.make_schemas[0]()))
    }

    /// The result's schema, with the keys that the toolbox adds to every result.
    pub fn output_schema(&self) -> Object {
        let mut schema = self.make_schemas[1]();
        schema["properties"]["redacted"] = json!({"type": "integer", "description": "How many secrets were removed"});
        schema["properties"]["ignored_arguments"] =
            json!({"type": "array", "items": {"type": "string"}, "description": "Keys that this tool does not have"});
        schema
    }

    pub(super) async fn run(&self, observer: Observer, values: &Object) -> Result<Value> {
        (self.run)(observer, self.input_schema(), values)?.await
    }
}
