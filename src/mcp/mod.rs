//! The MCP server, in both protocol eras. MCP types stay in here.

mod batches;
mod calls;
mod resources;
mod stdio;
mod streams;
mod subscription;
mod tasks;

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures_util::future::join_all;
use rmcp::model::{self, ErrorData};
use rmcp::service::{RequestContext, SubscriptionContext};
use rmcp::{RoleServer, ServerHandler, ServiceExt};
use serde_json::json;
use tokio::sync::Notify;
use tokio::task::AbortHandle;
use tokio::time::{sleep, timeout};

use self::calls::caller;
use self::resources::Address;
use self::subscription::Subscription;
use self::tasks::Tasks;
use crate::gate::Caller;
use crate::operations::PaneRequest;
use crate::operations::schema;
use crate::sync::locked;
use crate::tools::arguments::Arguments;
use crate::tools::{Failure, PANE_KEYS, Toolbox};
use crate::tools::{Identity, Prompt};

/// Once stdin has closed, calls under way get this long to be answered.
const PARTING_TIME: Duration = Duration::from_millis(500);
const MAX_SUBSCRIPTIONS: usize = 256;
/// How long a client may keep the lists of tools, prompts and resources, which do not change while we run.
const LIST_TTL_MS: u64 = 300_000;

struct Server {
    identity: &'static Identity,
    toolbox: Arc<Toolbox>,
    subscriptions: Mutex<HashMap<String, AbortHandle>>,
    tasks: Tasks,
}

/// Serves until the client closes stdin, or stdout cannot be written.
pub async fn serve(identity: &'static Identity, toolbox: Arc<Toolbox>) -> std::io::Result<()> {
    let (closed, (failed, mut failure)) = (Arc::new(Notify::new()), tokio::sync::oneshot::channel());
    let transport = stdio::Stdio::open(closed.clone(), failed)?;
    let flushed = transport.flusher();
    let serving = async {
        let server = Server { identity, toolbox, subscriptions: Mutex::default(), tasks: Tasks::default() };
        let service = server.serve(transport).await.ok()?;
        service.waiting().await.ok()
    };
    let parted = async {
        closed.notified().await;
        sleep(PARTING_TIME).await;
    };
    tokio::select! {
        _ = serving => {}
        () = parted => {}
    }
    let _ = timeout(PARTING_TIME / 2, flushed).await;
    failure.try_recv().map_or(Ok(()), Err)
}

fn unreadable(Failure { message, is_missing_pane }: Failure) -> ErrorData {
    if is_missing_pane {
        ErrorData::resource_not_found(message, None)
    } else {
        ErrorData::internal_error(message, None)
    }
}

fn is_stateless(context: &Context) -> bool {
    context.meta.protocol_version().is_some()
}

impl Server {
    async fn address(&self, uri: &str) -> Result<Address, ErrorData> {
        let unknown = "Resource not found. Use terminal://sessions or terminal://sessions/{id}/screen.";
        let address = Address::parse(uri, self.identity.views).ok_or(ErrorData::resource_not_found(unknown, None))?;
        match resources::ambiguity(uri, self.toolbox.observer.gate()).await {
            Some(message) => Err(ErrorData::invalid_params(message, None)),
            None => Ok(address),
        }
    }

    fn implementation(&self) -> model::Implementation {
        model::Implementation::new(self.identity.name, env!("CARGO_PKG_VERSION"))
    }

    /// A result's `_meta`. With no handshake to say who we are, each result does.
    fn meta(&self, context: &Context) -> Option<model::MetaObject> {
        let named = || serde_json::from_value(json!({"io.modelcontextprotocol/serverInfo": self.implementation()}));
        is_stateless(context).then(named)?.ok()
    }
}

/// The answer to a request for a list. rmcp has a type for each, with no trait in common.
macro_rules! whole_list {
    ($result:ident, $items:expr, $server:expr, $context:expr) => {{
        let mut list = model::$result::with_all_items($items);
        (list.meta, list.ttl_ms) = ($server.meta(&$context), is_stateless(&$context).then_some(LIST_TTL_MS));
        Ok(list)
    }};
}

type Context = RequestContext<RoleServer>;
type Page = Option<model::PaginatedRequestParams>;

impl ServerHandler for Server {
    fn get_info(&self) -> model::ServerConfig {
        let capabilities = model::ServerCapabilities::builder().enable_prompts().enable_resources();
        model::ServerConfig::new(capabilities.enable_resources_subscribe().enable_tools().enable_tasks().build())
            .with_server_info(self.implementation())
            .with_instructions(self.identity.instructions)
    }

    async fn list_tools(&self, _: Page, context: Context) -> Result<model::ListToolsResult, ErrorData> {
        whole_list!(ListToolsResult, self.toolbox.tools.iter().map(calls::describe).collect(), self, context)
    }

    async fn call_tool(
        &self,
        request: model::CallToolRequestParams,
        context: Context,
    ) -> Result<model::CallToolResponse, ErrorData> {
        if tasks::is_needed(&self.toolbox, &request, &context) {
            let mut task = self.tasks.start(self.toolbox.clone(), request, &context)?;
            task.meta = self.meta(&context);
            return Ok(model::CallToolResponse::Task(task));
        }
        let is_known = self.toolbox.tools.iter().any(|tool| tool.name == request.name);
        let mut result = match calls::call(&self.toolbox, request, &context).await {
            Err(unknown) if !is_known => return Err(ErrorData::invalid_params(unknown.message, None)),
            outcome => calls::result_of(outcome),
        };
        result.meta = self.meta(&context);
        Ok(result.into())
    }

    async fn get_task(
        &self,
        request: model::GetTaskParams,
        context: Context,
    ) -> Result<model::GetTaskResult, ErrorData> {
        let mut result = model::GetTaskResult::new(self.tasks.get(&self.toolbox, &request.task_id).await?);
        result.meta = self.meta(&context);
        Ok(result)
    }

    async fn update_task(&self, request: model::UpdateTaskParams, _: Context) -> Result<(), ErrorData> {
        self.tasks.manager(&request.task_id).update_task(&request.task_id, request.input_responses)
    }

    async fn cancel_task(&self, request: model::CancelTaskParams, _: Context) -> Result<(), ErrorData> {
        self.tasks.manager(&request.task_id).cancel_task(&request.task_id)
    }

    async fn list_prompts(&self, _: Page, context: Context) -> Result<model::ListPromptsResult, ErrorData> {
        let describe = |prompt: &Prompt| {
            let argument = |default| {
                let description = format!("Pane id or selector; by default {default}");
                vec![model::PromptArgument::new("session_id").with_description(description).with_required(false)]
            };
            model::Prompt::new(prompt.name, Some(prompt.description), prompt.default_session.map(argument))
        };
        whole_list!(ListPromptsResult, self.identity.prompts.iter().map(describe).collect(), self, context)
    }

    async fn get_prompt(
        &self,
        request: model::GetPromptRequestParams,
        context: Context,
    ) -> Result<model::GetPromptResponse, ErrorData> {
        let prompt = self.identity.prompts.iter().find(|prompt| prompt.name == request.name);
        let prompt = prompt.ok_or_else(|| ErrorData::invalid_params("Unknown prompt. See prompts/list.", None))?;
        let given = request.arguments.unwrap_or_default();
        let session = Arguments::read(&schema::of_arguments::<PaneRequest>(), given, PANE_KEYS)
            .map_err(|error| ErrorData::invalid_params(error.to_string(), None))?;
        let session = session.values.get("session_id").cloned().unwrap_or_else(|| prompt.default_session.into());
        let message = model::PromptMessage::new_text(
            model::Role::User,
            prompt.text.replace("{session_id}", &session.to_string()),
        );
        let mut result = model::GetPromptResult::new(vec![message]).with_description(prompt.description);
        result.meta = self.meta(&context);
        Ok(result.into())
    }

    async fn list_resources(&self, _: Page, context: Context) -> Result<model::ListResourcesResult, ErrorData> {
        whole_list!(ListResourcesResult, resources::list(self.identity.views), self, context)
    }

    async fn list_resource_templates(
        &self,
        _: Page,
        context: Context,
    ) -> Result<model::ListResourceTemplatesResult, ErrorData> {
        whole_list!(ListResourceTemplatesResult, resources::templates(), self, context)
    }

    async fn read_resource(
        &self,
        request: model::ReadResourceRequestParams,
        context: Context,
    ) -> Result<model::ReadResourceResponse, ErrorData> {
        let address = self.address(&request.uri).await?;
        let contents = address.read(&self.toolbox, &request.uri, caller(&context)).await.map_err(unreadable)?;
        let mut result = model::ReadResourceResult::new(vec![contents]);
        result.meta = self.meta(&context);
        Ok(result.into())
    }

    async fn subscribe(&self, request: model::SubscribeRequestParams, context: Context) -> Result<(), ErrorData> {
        if locked(&self.subscriptions).len() >= MAX_SUBSCRIPTIONS {
            let message =
                format!("One more subscription exceeds limit of {MAX_SUBSCRIPTIONS}. Unsubscribe from another.");
            return Err(ErrorData::invalid_request(message, None));
        }
        let opening = Subscription::open(self.toolbox.clone(), self.address(&request.uri).await?, caller(&context));
        // Boxed, since rmcp gives every request the room that the largest needs, and copies that several times.
        let mut subscription = Box::pin(opening).await.map_err(unreadable)?;
        let update = model::ResourceUpdatedNotificationParam::new(&request.uri);
        let task = tokio::spawn(async move {
            loop {
                subscription.changed().await;
                let _ = context.peer.notify_resource_updated(update.clone()).await;
            }
        });
        locked(&self.subscriptions).insert(request.uri, task.abort_handle()).inspect(AbortHandle::abort);
        Ok(())
    }

    async fn unsubscribe(&self, request: model::UnsubscribeRequestParams, _: Context) -> Result<(), ErrorData> {
        locked(&self.subscriptions).remove(&request.uri).inspect(AbortHandle::abort);
        Ok(())
    }

    fn accepted_subscription_filter(&self, requested: &model::SubscriptionFilter) -> Option<model::SubscriptionFilter> {
        let known = requested
            .resource_subscriptions
            .iter()
            .flatten()
            .filter(|uri| Address::parse(uri, self.identity.views).is_some());
        let mut accepted = model::SubscriptionFilter::new();
        accepted.resource_subscriptions = Some(known.take(MAX_SUBSCRIPTIONS).cloned().collect());
        Some(accepted)
    }

    async fn listen(&self, context: SubscriptionContext) -> Result<(), ErrorData> {
        let follow = async |uri: &String| {
            let mut subscription =
                Subscription::unread(self.toolbox.clone(), self.address(uri).await.ok()?, Caller::default()).await;
            // The client was told that it is subscribed before we could look, so it may have missed a change.
            loop {
                subscription.changed().await;
                context.sink().notify_resource_updated(uri).await.ok()?;
            }
        };
        let following: Vec<_> = context.accepted().resource_subscriptions.iter().flatten().map(follow).collect();
        let following = async {
            let _: Vec<Option<()>> = join_all(following).await;
            std::future::pending().await
        };
        tokio::select! {
            () = following => {}
            () = context.cancelled() => {}
        }
        Ok(())
    }
}
