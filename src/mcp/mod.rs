//! The MCP server, in both protocol eras. MCP types stay in here.

mod resources;
mod stdio;
mod streams;

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures_util::future::join_all;
use rmcp::model::{self, ContentBlock, ErrorData};
use rmcp::service::{RequestContext, SubscriptionContext};
use rmcp::{RoleServer, ServerHandler, ServiceExt};
use serde_json::Value;
use tokio::sync::{Notify, mpsc};
use tokio::task::AbortHandle;
use tokio::time::{sleep, timeout};

use self::resources::{Address, Subscription};
use crate::locked;
use crate::toolbox::args::Args;
use crate::toolbox::{Access, Progress, Tool, Toolbox};

/// Once stdin has closed, calls under way get this long to be answered.
const PARTING_TIME: Duration = Duration::from_millis(500);
const MAX_SUBSCRIPTIONS: usize = 256;

/// What a program says about itself, apart from its tools.
pub struct Identity {
    pub name: &'static str,
    pub instructions: &'static str,
    pub prompts: &'static [Prompt],
    pub views: &'static [View],
}

/// A further resource, which is the result of a tool that takes no arguments.
pub struct View {
    pub uri: &'static str,
    pub name: &'static str,
    pub description: &'static str,
    pub tool: &'static str,
}

pub struct Prompt {
    pub name: &'static str,
    pub description: &'static str,
    /// If given, the prompt takes a `session_id`, which stands for `{session_id}` in the text.
    pub default_session: Option<&'static str>,
    pub text: &'static str,
}

struct Server {
    identity: &'static Identity,
    toolbox: Arc<Toolbox>,
    subscriptions: Mutex<HashMap<String, AbortHandle>>,
}

/// Serves until the client closes stdin.
pub async fn serve(identity: &'static Identity, toolbox: Arc<Toolbox>) {
    let closed = Arc::new(Notify::new());
    let transport = match stdio::Stdio::open(closed.clone()) {
        Ok(transport) => transport,
        Err(error) => return tracing::error!("cannot use stdin and stdout: {error}"),
    };
    let flushed = transport.flusher();
    let serving = async {
        let service = Server { identity, toolbox, subscriptions: Mutex::default() }.serve(transport).await.ok()?;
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
}

fn describe(tool: &Tool) -> model::Tool {
    let annotations = model::ToolAnnotations::new().read_only(tool.access == Access::Read).open_world(false);
    let annotations = match tool.access {
        Access::Read => annotations,
        Access::Label => annotations.destructive(false),
        #[cfg(feature = "workbench")]
        Access::Arrange => annotations.destructive(false),
        #[cfg(feature = "workbench")]
        Access::Destructive => annotations.destructive(true).open_world(true),
    };
    model::Tool::new(tool.name, tool.description.clone(), tool.input_schema())
        .with_raw_output_schema(Arc::new(tool.output_schema()))
        .with_annotations(annotations)
}

fn address(uri: &str, identity: &Identity) -> Result<Address, ErrorData> {
    let unknown = "Resource not found. Use terminal://sessions or terminal://sessions/{id}/screen.";
    Address::parse(uri, identity.views).ok_or_else(|| ErrorData::resource_not_found(unknown, None))
}

fn unreadable(message: String) -> ErrorData {
    ErrorData::resource_not_found(message, None)
}

type Context = RequestContext<RoleServer>;
type Page = Option<model::PaginatedRequestParams>;

impl ServerHandler for Server {
    fn get_info(&self) -> model::ServerConfig {
        let capabilities = model::ServerCapabilities::builder().enable_prompts().enable_resources();
        model::ServerConfig::new(capabilities.enable_resources_subscribe().enable_tools().build())
            .with_server_info(model::Implementation::new(self.identity.name, env!("CARGO_PKG_VERSION")))
            .with_instructions(self.identity.instructions)
    }

    async fn list_tools(&self, _: Page, _: Context) -> Result<model::ListToolsResult, ErrorData> {
        Ok(model::ListToolsResult::with_all_items(self.toolbox.tools.iter().map(describe).collect()))
    }

    async fn call_tool(
        &self,
        request: model::CallToolRequestParams,
        context: Context,
    ) -> Result<model::CallToolResponse, ErrorData> {
        let token = context.meta.get_progress_token();
        let (reporter, mut reports) = mpsc::channel::<Progress>(64);
        let args = Args(request.arguments.unwrap_or_default());
        let call = self.toolbox.call(&request.name, args, token.is_some().then_some(reporter));
        // It ends when the call does, having sent every report ahead of the result.
        let forward = async {
            while let Some(token) = token.clone()
                && let Some(Progress { done, total, message }) = reports.recv().await
            {
                let mut progress = model::ProgressNotificationParam::new(token, done).with_message(message);
                progress.total = total;
                let _ = context.peer.notify_progress(progress).await;
            }
        };
        let outcome = tokio::select! {
            (outcome, ()) = async { tokio::join!(call, forward) } => outcome,
            () = context.ct.cancelled() => Err("The call was cancelled.".into()),
        };
        Ok(match outcome {
            Ok(answer) => {
                let mut result = model::CallToolResult::success(vec![ContentBlock::text(answer.json)]);
                result.structured_content = Some(answer.value);
                result.into()
            }
            Err(message) => model::CallToolResult::error(vec![ContentBlock::text(message)]).into(),
        })
    }

    async fn list_prompts(&self, _: Page, _: Context) -> Result<model::ListPromptsResult, ErrorData> {
        let describe = |prompt: &Prompt| {
            let argument = |default| {
                let description = format!("Pane id or selector; by default {default}");
                vec![model::PromptArgument::new("session_id").with_description(description).with_required(false)]
            };
            model::Prompt::new(prompt.name, Some(prompt.description), prompt.default_session.map(argument))
        };
        Ok(model::ListPromptsResult::with_all_items(self.identity.prompts.iter().map(describe).collect()))
    }

    async fn get_prompt(
        &self,
        request: model::GetPromptRequestParams,
        _: Context,
    ) -> Result<model::GetPromptResponse, ErrorData> {
        let prompt = self.identity.prompts.iter().find(|prompt| prompt.name == request.name);
        let prompt = prompt.ok_or_else(|| ErrorData::invalid_params("Unknown prompt. See prompts/list.", None))?;
        let session = Args(request.arguments.unwrap_or_default()).word("session_id");
        let session = session.map_err(|error| ErrorData::invalid_params(error.to_string(), None))?;
        let session = Value::from(session.as_deref().or(prompt.default_session));
        let message = model::PromptMessage::new_text(
            model::Role::User,
            prompt.text.replace("{session_id}", &session.to_string()),
        );
        Ok(model::GetPromptResult::new(vec![message]).with_description(prompt.description).into())
    }

    async fn list_resources(&self, _: Page, _: Context) -> Result<model::ListResourcesResult, ErrorData> {
        Ok(model::ListResourcesResult::with_all_items(resources::list(self.identity.views)))
    }

    async fn list_resource_templates(
        &self,
        _: Page,
        _: Context,
    ) -> Result<model::ListResourceTemplatesResult, ErrorData> {
        Ok(model::ListResourceTemplatesResult::with_all_items(resources::templates()))
    }

    async fn read_resource(
        &self,
        request: model::ReadResourceRequestParams,
        _: Context,
    ) -> Result<model::ReadResourceResponse, ErrorData> {
        let contents =
            address(&request.uri, self.identity)?.read(&self.toolbox, &request.uri).await.map_err(unreadable)?;
        Ok(model::ReadResourceResult::new(vec![contents]).into())
    }

    async fn subscribe(&self, request: model::SubscribeRequestParams, context: Context) -> Result<(), ErrorData> {
        if locked(&self.subscriptions).len() >= MAX_SUBSCRIPTIONS {
            let message =
                format!("One more subscription exceeds limit of {MAX_SUBSCRIPTIONS}. Unsubscribe from another.");
            return Err(ErrorData::invalid_request(message, None));
        }
        let mut subscription = Subscription::open(self.toolbox.clone(), address(&request.uri, self.identity)?)
            .await
            .map_err(unreadable)?;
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
                Subscription::unread(self.toolbox.clone(), Address::parse(uri, self.identity.views)?).await;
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
