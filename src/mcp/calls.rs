//! Tool calls: with progress, and for one of several callers.

use std::sync::Arc;

use futures_util::future::{BoxFuture, OptionFuture, join};
use rmcp::model::{self, ContentBlock};
use tokio::sync::mpsc;

use super::Context;
use crate::error::Error;
use crate::gate::Caller;
use crate::operations::{CallOptions, Progress};
use crate::tools::{Answer, Failure, Tool, Toolbox};

pub fn describe(tool: &Tool) -> model::Tool {
    let access = tool.access;
    let mut hints = model::ToolAnnotations::new().read_only(access.read_only).open_world(access.destructive);
    if !access.read_only {
        hints = hints.destructive(access.destructive);
        hints.idempotent_hint = access.idempotent.then_some(true);
    }
    let mut described = model::Tool::new(tool.name, tool.description.clone(), tool.input_schema().clone())
        .with_raw_output_schema(Arc::new(tool.output_schema()))
        .with_annotations(hints);
    if tool.is_always_loaded {
        described.meta.get_or_insert_default().insert("anthropic/alwaysLoad".into(), true.into());
    }
    described
}

/// Codex serves all its conversations from one process of ours, and names the conversation in each request.
pub fn caller(context: &Context) -> Caller {
    Caller::new(context.meta.get("threadId").and_then(|id| id.as_str()).map(str::to_owned))
}

pub async fn call(
    toolbox: &Toolbox,
    request: model::CallToolRequestParams,
    context: &Context,
) -> Result<Answer, Failure> {
    let (progress, reports) = context.meta.get_progress_token().map(|token| progress_channel(token, context)).unzip();
    let options = CallOptions { caller: caller(context).calling(&request.name), progress, is_patient: false };
    let call = toolbox.call(&request.name, request.arguments.unwrap_or_default(), options);
    tokio::select! {
        (outcome, _) = join(call, OptionFuture::from(reports)) => outcome,
        () = context.ct.cancelled() => Err(toolbox.failure(Error::Refused("The call was cancelled.".into()))),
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

pub fn result_of(outcome: Result<Answer, Failure>) -> model::CallToolResult {
    match outcome {
        Ok(answer) => {
            let mut result = model::CallToolResult::success(vec![ContentBlock::text(answer.json)]);
            result.structured_content = Some(answer.value);
            result
        }
        Err(failure) => model::CallToolResult::error(vec![ContentBlock::text(failure.message)]),
    }
}
