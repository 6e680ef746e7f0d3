//! Validation against the flat subset of JSON Schema that the tools may use.

use serde_json::Value;

/// Checks `value` against `schema`, and says where they first disagree.
pub fn validate(schema: &Value, value: &Value) -> Result<(), String> {
    let Some(schema) = schema.as_object() else {
        return Err(format!("{schema} is not a schema"));
    };
    if let Some(kind) = schema.get("type").filter(|kind| !has_type(value, kind)) {
        return Err(format!("{value} is not of type {kind}"));
    }
    if schema.get("enum").and_then(Value::as_array).is_some_and(|choices| !choices.contains(value)) {
        return Err(format!("{value} is not one of {}", schema["enum"]));
    }
    if let (Some(items), Some(elements)) = (schema.get("items"), value.as_array()) {
        elements.iter().try_for_each(|element| validate(items, element))?;
    }
    let Some(object) = value.as_object() else { return Ok(()) };
    let mut required = schema.get("required").and_then(Value::as_array).into_iter().flatten().filter_map(Value::as_str);
    if let Some(key) = required.find(|key| !object.contains_key(*key)) {
        return Err(format!("`{key}` is missing"));
    }
    for (key, member) in object {
        match schema.get("properties").and_then(|properties| properties.get(key)) {
            Some(property) => validate(property, member).map_err(|mismatch| format!("{key}: {mismatch}"))?,
            // An object with no declared keys at all, such as a variable's value, may hold anything.
            None if schema.contains_key("properties") => {
                return Err(format!("`{key}` is not declared"));
            }
            None => {}
        }
    }
    Ok(())
}

fn has_type(value: &Value, kind: &Value) -> bool {
    match kind.as_str() {
        Some("object") => value.is_object(),
        Some("array") => value.is_array(),
        Some("string") => value.is_string(),
        Some("boolean") => value.is_boolean(),
        Some("integer") => value.is_i64() || value.is_u64(),
        Some("number") => value.is_number(),
        _ => false,
    }
}
