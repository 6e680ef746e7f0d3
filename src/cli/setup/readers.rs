//! Whether a client asks the person before a tool that only reads. It does, until the part `readers` is agreed to.

use serde_json::Value;

use super::PROGRAM;
use super::clients::Client;
use super::edit::Edit;
use super::settings::{Format, key_of};
use super::task::{Part, Task};

const CODEX_APPROVAL: &str = "default_tools_approval_mode";

/// Makes a client ask that otherwise would not. A choice that is in its settings already stays.
pub fn ask_first(client: &Client, server: &str) -> Option<Edit> {
    let (key, value) = match client.kind.part {
        Part::Codex => (key_of(&[client.kind.table, server, CODEX_APPROVAL]), "prompt"),
        Part::Opencode if !has_opencode_rule(client, server) => (key_of(&["permission", &tool_id(server, "*")]), "ask"),
        _ => return None,
    };
    client.get(&key).is_null().then(|| Edit::Set { format: client.kind.syntax.format(), key, value: value.into() })
}

/// Whether a rule of the person's covers all our tools. The last rule wins in opencode, so ours would override it.
fn has_opencode_rule(client: &Client, server: &str) -> bool {
    let covers = |pattern: &String| pattern.starts_with(server) || server.starts_with(pattern.trim_end_matches('*'));
    match client.get(&key_of(&["permission"])) {
        Value::Object(rules) => rules.keys().any(covers),
        for_all_tools => !for_all_tools.is_null(),
    }
}

/// Allows the tools that only read, if this client has a setting for that.
pub fn allow(client: &Client) -> Option<Task> {
    let tools = crate::tools::catalog::all();
    let readers = Vec::from_iter(tools.iter().filter(|tool| tool.access.read_only).map(|tool| tool.name));
    let (server, format) = (client.server_name().ok()?, client.kind.syntax.format());
    let (file, edits) = match client.kind.part {
        Part::ClaudeCode => {
            let items =
                readers.iter().map(|tool| format!("mcp__{}", tool_id(server, &format!("_{tool}"))).into()).collect();
            let key = key_of(&["permissions", "allow"]);
            (client.directory.join("settings.json"), vec![Edit::Include { format: Format::Json, key, items }])
        }
        Part::Gemini => {
            // The lowest priority lets any rule of the person's own win.
            let (server, tools) = (toml_edit::Value::from(server), toml_edit::Array::from_iter(readers.clone()));
            let lines =
                format!("[[rule]]\nmcpName = {server}\ntoolName = {tools}\ndecision = \"allow\"\npriority = 0\n");
            (client.directory.join(format!("policies/{PROGRAM}.toml")), vec![Edit::Block { lines }])
        }
        Part::Codex => {
            // In this mode Codex asks only for tools that are not marked as read-only.
            let key = key_of(&[client.kind.table, server, CODEX_APPROVAL]);
            (client.get(&key).is_null() || client.get(&key) == "prompt").then_some(())?;
            (client.file.clone(), vec![Edit::Set { format, key, value: "auto".into() }])
        }
        Part::Opencode => {
            let rule = client.get(&key_of(&["permission", &tool_id(server, "*")]));
            (rule == "ask" || !has_opencode_rule(client, server)).then_some(())?;
            let keys = readers.iter().map(|tool| key_of(&["permission", &tool_id(server, tool)]));
            let unset = keys.filter(|key| client.get(key).is_null());
            (client.file.clone(), unset.map(|key| Edit::Set { format, key, value: "allow".into() }).collect())
        }
        _ => return None,
    };
    let description = vec![format!("allow the {} tools that only read: {}", readers.len(), readers.join(", "))];
    Some(Task { part: Part::Readers, owner: client.kind.name, file, description, edits: Ok(edits) })
}

/// A tool's name with its server's before it, as Claude Code and opencode spell that.
fn tool_id(server: &str, tool: &str) -> String {
    format!("{}_{tool}", server.replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "_"))
}
