//! Reading a tool call, which nearly every message is. rmcp would first try a dozen other kinds of request.

use rmcp::RoleServer;
use rmcp::model::{self, CallToolRequest, JsonRpcMessage};
use rmcp::service::RxJsonRpcMessage;
use serde::Deserialize;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ToolCall {
    #[serde(rename = "jsonrpc")]
    _version: model::JsonRpcVersion2_0,
    #[serde(rename = "method")]
    _method: model::CallToolRequestMethod,
    id: model::RequestId,
    params: Params,
}

#[derive(Deserialize)]
struct Params {
    /// rmcp looks for it among a request's extensions.
    #[serde(rename = "_meta")]
    meta: Option<model::RequestMetaObject>,
    #[serde(flatten)]
    rest: model::CallToolRequestParams,
}

/// `None` if `text` is anything but a well-formed call.
pub fn read(text: &[u8]) -> Option<RxJsonRpcMessage<RoleServer>> {
    // serde would also fill a struct from an array, which is a batch.
    let ToolCall { id, params, .. } = text.starts_with(b"{").then(|| serde_json::from_slice(text))?.ok()?;
    let mut call = CallToolRequest::new(params.rest);
    if let Some(meta) = params.meta {
        call.extensions.insert(meta);
    }
    Some(JsonRpcMessage::request(call.into(), id))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::sample::select;
    use serde_json::{Value, json};

    use super::*;

    fn call() -> Value {
        let params = json!({"name": "tool", "arguments": {"n": 1.5}, "_meta": {"progressToken": 7, "threadId": "a"}});
        json!({"jsonrpc": "2.0", "method": "tools/call", "id": 1, "params": params})
    }

    #[test]
    fn a_call_is_read_whole_and_its_values_in_an_array_are_no_call() {
        let read = |json: &Value| read(json.to_string().as_bytes()).map(|message| json!(message));
        assert_eq!(read(&call()), Some(call()));
        assert_eq!(read(&call().as_object().unwrap().values().cloned().collect()), None);
    }

    proptest! {
        #![proptest_config(crate::seeded(512))]

        #[test]
        fn whatever_is_read_here_rmcp_reads_alike(
            in_params: bool,
            key in select(&["jsonrpc", "method", "id", "params", "result", "error", "name", "arguments", "_meta", "x"]),
            value in prop::option::of(select(vec![
                json!(null), json!(2), json!(0.5), json!("ping"), json!({}), json!({"name": "a"}), json!([null, "a"]),
            ])),
        ) {
            let mut json = call();
            let fields = if in_params { &mut json["params"] } else { &mut json }.as_object_mut().unwrap();
            fields.remove(key);
            fields.extend(value.map(|value| (key.to_owned(), value)));
            if let Some(ours) = read(json.to_string().as_bytes()) {
                let theirs = RxJsonRpcMessage::<RoleServer>::deserialize(&json).ok();
                prop_assert_eq!(json!(ours), json!(theirs));
            }
        }
    }
}
