//! Tool calls that outlast a request, as MCP's tasks extension has them.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use rmcp::model::{self, ContentBlock, DetailedTask, ErrorData, ProtocolVersion, TaskPayload};
use rmcp::task_manager::{TaskExit, TaskManager, TaskOptions};
use serde_json::{Map, Value, json};
use tokio::time::Instant;

use super::{Context, calls};
use crate::operations::{CallOptions, LONGEST_WAIT};
use crate::sync::locked;
use crate::tools::Toolbox;

/// Counts finished tasks too, of which the oldest makes room for a new one.
const MOST_TASKS: usize = 256;
/// How long after its start a task is kept: the longest wait, and time to fetch the result.
const LIFETIME: Duration = LONGEST_WAIT.saturating_add(Duration::from_secs(600));
const POLL_INTERVAL_MS: u64 = 500;

/// The tasks, oldest first.
#[derive(Default)]
pub struct Tasks(Mutex<VecDeque<Task>>);

struct Task {
    id: String,
    started: Instant,
    /// Holds this task alone, since a manager cannot be made to drop one of several.
    manager: TaskManager,
}

/// Whether a call waits for longer than a request may, and comes from a client that takes tasks.
pub fn is_needed(toolbox: &Toolbox, request: &model::CallToolRequestParams, context: &Context) -> bool {
    // Earlier versions of the protocol forbid the extension, whatever the client declares.
    context.protocol_version().is_some_and(|version| version.as_str() >= ProtocolVersion::V_2026_07_28.as_str())
        && context.client_capabilities().is_some_and(|capabilities| capabilities.supports_tasks())
        && request.arguments.as_ref().is_some_and(|arguments| toolbox.outlasts_a_request(&request.name, arguments))
}

/// The error for a request that listens for tasks without declaring the extension. rmcp drops `taskIds` unread.
pub fn refusal_to_listen(request: &Value) -> Option<ErrorData> {
    let (params, needed) = (&request["params"], model::ClientCapabilities::builder().enable_tasks().build());
    let declared = params["_meta"]["io.modelcontextprotocol/clientCapabilities"].clone();
    let takes_tasks = serde_json::from_value(declared).is_ok_and(|it: model::ClientCapabilities| it.supports_tasks());
    let asks_for_tasks = request["method"] == "subscriptions/listen" && params["notifications"]["taskIds"].is_array();
    (asks_for_tasks && !takes_tasks).then(|| ErrorData::missing_required_client_capability(needed))
}

impl Tasks {
    pub fn start(
        &self,
        toolbox: Arc<Toolbox>,
        request: model::CallToolRequestParams,
        context: &Context,
    ) -> Result<model::CreateTaskResult, ErrorData> {
        let mut tasks = locked(&self.0);
        if tasks.len() >= MOST_TASKS {
            let finished = tasks.iter().position(|task| task.manager.running_task_count() == 0);
            let message = format!("One more task exceeds limit of {MOST_TASKS}. Cancel another.");
            tasks.remove(finished.ok_or_else(|| ErrorData::invalid_request(message, None))?);
        }
        let settings = TaskOptions::new().with_ttl_ms(LIFETIME.as_millis() as u64).with_status_message("Waiting");
        let caller = calls::caller(context).calling(&request.name);
        let options = CallOptions { caller, progress: None, is_patient: true };
        let manager = TaskManager::new();
        let task = manager.spawn(settings.with_poll_interval_ms(POLL_INTERVAL_MS), |task| {
            Box::pin(async move {
                tokio::select! {
                    outcome = toolbox.call(&request.name, request.arguments.unwrap_or_default(), options) => {
                        Ok(calls::result_of(outcome))
                    }
                    () = task.cancelled() => Err(TaskExit::Cancelled),
                }
            })
        });
        tasks.push_back(Task { id: task.task_id.clone(), started: Instant::now(), manager });
        Ok(model::CreateTaskResult::new(task))
    }

    /// The manager that holds a task. For an unknown task it is an empty one, which gives rmcp's error.
    pub fn manager(&self, id: &str) -> TaskManager {
        let mut tasks = locked(&self.0);
        tasks.retain(|task| task.started.elapsed() < LIFETIME);
        tasks.iter().find(|task| task.id == id).map(|task| task.manager.clone()).unwrap_or_default()
    }

    /// A task's state. Its result is withheld if a pane that it tells of has been hidden since it finished.
    pub async fn get(&self, toolbox: &Toolbox, id: &str) -> Result<DetailedTask, ErrorData> {
        let mut task = self.manager(id).get_task(id)?;
        let TaskPayload::Completed { result } = &mut task.payload else { return Ok(task) };
        let panes = result.get("structuredContent").map(session_ids).unwrap_or_default();
        if let Err(error) = toolbox.observer.gate().check_none_is_hidden(&panes).await {
            let failure = toolbox.failure(error);
            if !failure.is_missing_pane {
                return Err(ErrorData::internal_error(failure.message, None));
            }
            let refusal = json!(model::CallToolResult::error(vec![ContentBlock::text(failure.message)]));
            *result = refusal.as_object().cloned().unwrap_or_else(Map::new);
        }
        Ok(task)
    }
}

/// The value of each `session_id` in a result, at any depth.
fn session_ids(value: &Value) -> Vec<&str> {
    match value {
        Value::Array(items) => items.iter().flat_map(session_ids).collect(),
        Value::Object(fields) => {
            value["session_id"].as_str().into_iter().chain(fields.values().flat_map(session_ids)).collect()
        }
        _ => Vec::new(),
    }
}
