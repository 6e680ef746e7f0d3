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
        "A result is one JSON object, sent both as `structuredContent` and as text. A key of type \"any\" may be null, \
         and `redacted` counts the secrets that were removed. `--read-only` leaves out the tools that write."
            .to_owned(),
        table(["Tool", "Access", "Purpose"], client.tools().iter().map(summary)),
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

fn summary(tool: &Value) -> [String; 3] {
    let (name, description) = (string(tool, "name"), description(tool));
    let access = if tool["annotations"]["readOnlyHint"] == true { "reads" } else { "writes" };
    let first_sentence = description.split(". ").next().unwrap_or_default();
    [format!("[`{name}`](#{name})"), access.to_owned(), first_sentence.to_owned()]
}

fn section(tool: &Value) -> [String; 4] {
    let input = &tool["inputSchema"];
    let arguments = Vec::from_iter(properties(input).map(|(name, schema)| {
        let is_required = input["required"].as_array().is_some_and(|names| names.contains(&json!(name)));
        [format!("`{name}`"), type_name(schema), if is_required { "yes" } else { "" }.to_owned(), description(schema)]
    }));
    [
        format!("## {}", string(tool, "name")),
        description(tool),
        if arguments.is_empty() {
            "No arguments.".to_owned()
        } else {
            table(["Argument", "Type", "Required", "Meaning"], arguments)
        },
        table(["Result key", "Type", "Meaning"], result_keys("", &tool["outputSchema"])),
    ]
}

/// Every key at every depth, by its path.
fn result_keys(prefix: &str, object: &Value) -> Vec<[String; 3]> {
    let mut rows = Vec::new();
    for (name, schema) in properties(object) {
        rows.push([format!("`{prefix}{name}`"), type_name(schema), description(schema)]);
        rows.extend(result_keys(&format!("{prefix}{name}."), schema));
        rows.extend(result_keys(&format!("{prefix}{name}[]."), &schema["items"]));
    }
    rows
}

fn properties(schema: &Value) -> impl Iterator<Item = (&String, &Value)> {
    schema["properties"].as_object().into_iter().flatten()
}

fn type_name(schema: &Value) -> String {
    match (schema["enum"].as_array(), schema["type"].as_str()) {
        (Some(choices), _) => code_list(choices),
        (None, Some("array")) => format!("array of {}s", type_name(&schema["items"])),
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
