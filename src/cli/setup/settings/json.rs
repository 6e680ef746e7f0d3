//! Editing JSON through its concrete syntax tree.

use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstInputValue, CstRootNode};
use serde_json::{Value, json};

use super::Operation;

/// JSON with comments, which Gemini CLI reads. No client reads the parser's other extensions.
const SYNTAX: ParseOptions = ParseOptions {
    allow_comments: true,
    allow_loose_object_property_names: false,
    allow_trailing_commas: false,
    allow_missing_commas: false,
    allow_single_quoted_strings: false,
    allow_hexadecimal_numbers: false,
    allow_unary_plus_numbers: false,
    allow_bare_decimal_point_numbers: false,
    allow_non_finite_numbers: false,
    allow_extended_string_escapes: false,
};

pub fn read(text: &str) -> Result<Value, String> {
    let root = CstRootNode::parse(text, &SYNTAX).map_err(|error| error.to_string())?;
    let value = root.to_serde_value().unwrap_or_else(|| json!({}));
    if value.is_object() { Ok(value) } else { Err("it is not an object".into()) }
}

/// The edited text, or `None` if something on the way has another type.
pub fn change(text: &str, parents: &[String], name: &str, operation: Operation) -> Option<String> {
    let root = CstRootNode::parse(text, &SYNTAX).ok()?;
    let top = root.object_value_or_create()?;
    let object = parents.iter().try_fold(top, |object, parent| object.object_value_or_create(parent))?;
    match (operation, object.get(name)) {
        (Operation::Set(value), Some(property)) => property.set_value(input(value)),
        (Operation::Set(value), None) => drop(object.append(name, input(value))),
        (Operation::Remove, property) => property?.remove(),
        (Operation::Push(item), property) => {
            let list = property?.array_value()?;
            if list.elements().is_empty() {
                list.ensure_multiline();
            }
            list.append(item.into());
        }
        (Operation::Pull(item), property) => {
            let mut elements = property?.array_value()?.elements().into_iter();
            elements.rfind(|element| element.to_serde_value().is_some_and(|value| value == item))?.remove();
        }
    }
    Some(root.to_string())
}

fn input(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(flag) => CstInputValue::Bool(*flag),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => CstInputValue::String(text.clone()),
        Value::Array(items) => CstInputValue::Array(items.iter().map(input).collect()),
        Value::Object(keys) => {
            CstInputValue::Object(keys.iter().map(|(key, item)| (key.clone(), input(item))).collect())
        }
    }
}
