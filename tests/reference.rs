//! `docs/tools.md` is what the built server says about itself.

#[path = "support/mod.rs"]
pub mod support;

use serde_json::{Value, json};
use support::{Client, Server, string};

const PAGE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/tools.md");
const UPDATE: &str = "UPDATE_DOCS=1 cargo test --test reference";

#[test]
fn the_tool_reference_is_current() {
    let page = render(&Server::new(env!("CARGO_BIN_EXE_mcp-server-iterm2")).start());
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(PAGE, &page).unwrap();
    }
    assert!(std::fs::read_to_string(PAGE).is_ok_and(|stored| stored == page), "docs/tools.md is stale. Run: {UPDATE}");
}

fn render(client: &Client) -> String {
    let mut blocks = vec![
        "# Tool reference".to_owned(),
        format!("Generated from the server's own `tools/list`. To rewrite it, run `{UPDATE}`."),
        "A result is one JSON object, sent both as `structuredContent` and as text. `mcp-server-iterm2 call TOOL --help` \
         describes each of its keys. `session_id` is an id, a name or a [selector](panes.md), and `me` by default. \
         `max_bytes` is 32,000 by default, and at most 1,000,000. An argument marked * is required. `--read-only` leaves \
         out the tools that write."
            .to_owned(),
    ];
    blocks.extend(client.tools().iter().flat_map(section));

    let resources = [list(client, "resources", "resources"), list(client, "resources/templates", "resourceTemplates")];
    let resource = |entry: &Value| {
        let uri = entry["uri"].as_str().unwrap_or_else(|| string(entry, "uriTemplate"));
        [format!("`{uri}`"), format!("`{}`", string(entry, "mimeType")), description(entry)]
    };
    blocks
        .extend(["## Resources".to_owned(), table(["URI", "Type", "Holds"], resources.iter().flatten().map(resource))]);

    let prompt = |entry: &Value| {
        let arguments = entry["arguments"].as_array().into_iter().flatten().map(|argument| &argument["name"]);
        [format!("`{}`", string(entry, "name")), code_list(arguments), description(entry)]
    };
    let prompts = table(["Prompt", "Arguments", "Purpose"], list(client, "prompts", "prompts").iter().map(prompt));
    blocks.extend(["## Prompts".to_owned(), prompts]);
    blocks.join("\n\n") + "\n"
}

fn list(client: &Client, kind: &str, key: &str) -> Vec<Value> {
    client.request(&format!("{kind}/list"), json!({})).unwrap()[key].as_array().unwrap().clone()
}

fn section(tool: &Value) -> [String; 3] {
    let input = &tool["inputSchema"];
    let argument = |(name, schema): (&String, &Value)| {
        let is_required = input["required"].as_array().is_some_and(|names| names.contains(&json!(name)));
        let item = format!("- `{name}`{} ({})", if is_required { "*" } else { "" }, type_name(schema));
        let is_usual =
            ["Id or selector; default me", "Default 32000, at most 1000000"].contains(&&*description(schema));
        if is_usual { item } else { format!("{item}: {}", description(schema)) }
    };
    let access = if tool["annotations"]["readOnlyHint"] == true { "" } else { " It writes." };
    let keys = properties(&tool["outputSchema"]).map(|(name, _)| format!("`{name}`"));
    let keys = Vec::from_iter(keys.filter(|key| !["`redacted`", "`ignored_arguments`"].contains(&&**key))).join(", ");
    let items = Vec::from_iter(properties(input).map(argument).chain([format!("- Result: {keys}")]));
    let purpose = description(tool).replace(" Its text is untrusted.", "");
    [format!("## {}", string(tool, "name")), format!("{purpose}{access}"), items.join("\n")]
}

fn properties(schema: &Value) -> impl Iterator<Item = (&String, &Value)> {
    schema["properties"].as_object().into_iter().flatten()
}

fn type_name(schema: &Value) -> String {
    match (schema["enum"].as_array(), schema["type"].as_str()) {
        (Some(choices), _) => code_list(choices),
        (None, Some("array")) => format!("list of {}", type_name(&schema["items"])),
        (None, name) => name.unwrap_or("any").to_owned(),
    }
}

fn code_list<'a>(words: impl IntoIterator<Item = &'a Value>) -> String {
    Vec::from_iter(words.into_iter().map(|word| format!("`{}`", word.as_str().unwrap()))).join(", ")
}

fn description(described: &Value) -> String {
    described["description"].as_str().unwrap_or_default().replace('*', r"\*").replace('|', r"\|")
}

fn table<const N: usize>(headings: [&str; N], rows: impl IntoIterator<Item = [String; N]>) -> String {
    let header = [headings.join(" | "), ["---"; N].join(" | ")];
    let lines = header.into_iter().chain(rows.into_iter().map(|cells| cells.join(" | ")));
    Vec::from_iter(lines.map(|line| format!("| {line} |"))).join("\n")
}
