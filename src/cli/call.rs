//! `call`: one tool, with its arguments and its result as JSON. Both programs have it.

use std::process::ExitCode;

use serde_json::Value;

use super::output;
use crate::operations::CallOptions;
use crate::tools::{Tool, Toolbox};

#[derive(clap::Args)]
#[command(disable_help_flag = true)]
pub struct Call {
    /// Such as list_sessions
    #[arg(required_unless_present = "help")]
    tool: Option<String>,
    /// The arguments, as a JSON object
    json: Option<String>,
    /// List the tool's arguments and result keys, or with no tool the tools
    #[arg(long, short)]
    help: bool,
}

impl Call {
    pub async fn run(self, toolbox: &Toolbox) -> Result<ExitCode, String> {
        match (self.tool, self.help) {
            (None, _) => output::text(&overview(&toolbox.tools)),
            (Some(name), true) => output::text(&help(toolbox.find(&name).map_err(|error| error.to_string())?)),
            (Some(name), false) => {
                let json = self.json.as_deref().filter(|json| !json.trim().is_empty()).unwrap_or("{}");
                let arguments: Option<_> = serde_json::from_str(json).map_err(|error| {
                    format!("The arguments must be a JSON object, such as '{{\"session_id\": \"sibling\"}}': {error}")
                })?;
                let options = CallOptions { is_patient: true, ..CallOptions::default() };
                let answer = toolbox.call(&name, arguments.unwrap_or_default(), options).await;
                output::line(answer.map_err(|failure| failure.message)?.json);
            }
        }
        Ok(ExitCode::SUCCESS)
    }
}

fn overview(tools: &[Tool]) -> String {
    let row = |tool: &Tool| format!("  {:22}{}\n", tool.name, tool.description.split(". ").next().unwrap_or_default());
    let usage = "Run one tool and print its JSON result\n\nUsage: call TOOL [JSON]\n       call TOOL --help";
    format!("{usage}\n\nTools:\n{}", String::from_iter(tools.iter().map(row)))
}

fn help(tool: &Tool) -> String {
    let [arguments, keys] = [(**tool.input_schema()).clone(), tool.output_schema()].map(|it| rows("", &it.into()));
    let arguments = if arguments.is_empty() { "  none\n" } else { &arguments };
    format!("{}\n\nUsage: call {} [JSON]\n\nArguments:\n{arguments}\nResult:\n{keys}", tool.description, tool.name)
}

/// A line for each key of an object's schema, at every depth.
fn rows(prefix: &str, object: &Value) -> String {
    let row = |(name, schema): (&String, &Value)| {
        let is_required = object["required"].as_array().is_some_and(|names| names.iter().any(|it| it == name));
        let kind = format!("{}{}", kind_of(schema), if is_required { ", required" } else { "" });
        let own = format!(
            "  {:24} {}",
            format!("{prefix}{name} ({kind})"),
            schema["description"].as_str().unwrap_or_default()
        );
        let below = rows(&format!("{prefix}{name}."), schema) + &rows(&format!("{prefix}{name}[]."), &schema["items"]);
        format!("{}\n{below}", own.trim_end())
    };
    object["properties"].as_object().into_iter().flatten().map(row).collect()
}

fn kind_of(schema: &Value) -> String {
    match (schema["enum"].as_array(), schema["type"].as_str()) {
        (Some(choices), _) => Vec::from_iter(choices.iter().filter_map(Value::as_str)).join("|"),
        (None, Some("array")) => format!("list of {}", kind_of(&schema["items"])),
        (None, name) => name.unwrap_or("may be null").into(),
    }
}
