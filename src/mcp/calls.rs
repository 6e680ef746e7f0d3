//! Tool calls: with progress, for one of several callers, and as a task if they are to outlast a request.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::{BoxFuture, OptionFuture, join};
use rmcp::model::{self, ContentBlock, ErrorData};
use rmcp::task_manager::{TaskExit, TaskManager, TaskOptions};
use tokio::sync::mpsc;

use super::Context;
use crate::gate::Caller;
use crate::operations::{CallOptions, LONGEST_WAIT, Progress};
use crate::tools::{Answer, Failure, Tool, Toolbox};

const MOST_TASKS: usize = 256;
/// How long a task's result is kept after the longest wait would have ended.
const RESULT_LIFETIME: Duration = Duration::from_secs(600);
const TASK_POLL_INTERVAL_MS: u64 = 500;

pub fn describe(tool: &Tool) -> model::Tool {
    let access = tool.access;
    let mut hints = model::ToolAnnotations::new().read_only(access.read_only).open_world(access.destructive);
    if !access.read_only {
        hints = hints.destructive(access.destructive);
        hints.idempotent_hint = access.idempotent.then_some(true);
    }
    model::Tool::new(tool.name, tool.description.clone(), tool.input_schema().clone())
        .with_raw_output_schema(Arc::new(tool.output_schema()))
        .with_annotations(hints)
}

/// Codex serves all its conversations from one process of ours, and names the conversation in each request.
pub fn caller(context: &Context) -> Caller {
    Caller::new(context.meta.get("threadId").and_then(|id| id.as_str()).map(str::to_owned))
}

pub async fn call(
    toolbox: &Toolbox,
    request: model::CallToolRequestParams,
    context: &Context,
) -> model::CallToolResult {
    let (progress, reports) = context.meta.get_progress_token().map(|token| progress_channel(token, context)).unzip();
    let options = CallOptions { caller: caller(context).calling(&request.name), progress, is_patient: false };
    let call = toolbox.call(&request.name, request.arguments.unwrap_or_default(), options);
    tokio::select! {
        (outcome, _) = join(call, OptionFuture::from(reports)) => result_of(outcome),
        () = context.ct.cancelled() => model::CallToolResult::error(vec![ContentBlock::text("The call was cancelled.")]),
    }
}

/// Where a call sends its reports, and the work of passing them on, which ends once the call has and all are sent.
fn progress_channel(token: model::ProgressToken, context: &Context) -> (mpsc::Sender<Progress>, BoxFuture<'_, ()>) {
    let (reporter, mut reports) = mpsc::channel(64);
    let forward = async move {
        while let Some(Progress { done, total, message }) = reports.recv().await {
            let mut progress = model::ProgressNotificationParam::new(token.clone(), done).with_message(message);
            progress.total = total;
            let _ = context.peer.notify_progress(progress).await;
        }
    };
    (reporter, Box::pin(forward))
}

/// Whether a call waits for longer than a request may, and comes from a client that takes tasks.
pub fn needs_task(toolbox: &Toolbox, request: &model::CallToolRequestParams, context: &Context) -> bool {
    request.arguments.as_ref().is_some_and(|arguments| toolbox.outlasts_a_request(&request.name, arguments))
        && context.client_capabilities().is_some_and(|capabilities| capabilities.supports_tasks())
}

pub fn start_task(
    tasks: &TaskManager,
    toolbox: Arc<Toolbox>,
    request: model::CallToolRequestParams,
    context: &Context,
) -> Result<model::CreateTaskResult, ErrorData> {
    if tasks.running_task_count() >= MOST_TASKS {
        let message = format!("One more task exceeds limit of {MOST_TASKS}. Cancel another.");
        return Err(ErrorData::invalid_request(message, None));
    }
    let lifetime = (LONGEST_WAIT + RESULT_LIFETIME).as_millis() as u64;
    let settings = TaskOptions::new().with_ttl_ms(lifetime).with_poll_interval_ms(TASK_POLL_INTERVAL_MS);
    let options = CallOptions { caller: caller(context).calling(&request.name), progress: None, is_patient: true };
    let task = tasks.spawn(settings.with_status_message("Waiting"), |task| {
        Box::pin(async move {
            tokio::select! {
                outcome = toolbox.call(&request.name, request.arguments.unwrap_or_default(), options) => {
                    Ok(result_of(outcome))
                }
                () = task.cancelled() => Err(TaskExit::Cancelled),
            }
        })
    });
    Ok(model::CreateTaskResult::new(task))
}

fn result_of(outcome: Result<Answer, Failure>) -> model::CallToolResult {
    match outcome {
        Ok(answer) => {
            let mut result = model::CallToolResult::success(vec![ContentBlock::text(answer.json)]);
            result.structured_content = Some(answer.value);
            result
        }
        Err(failure) => model::CallToolResult::error(vec![ContentBlock::text(failure.message)]),
    }
}
