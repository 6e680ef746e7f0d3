//! JSON Schemas from the types that arguments are read into and results are written from.
//!
//! Real clients reject `$ref`, `anyOf`, `format`, type arrays and bare `true`, so only a flat subset is kept.

use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, Schema};
use serde_json::{Map, Value};

const LIMITS: [&str; 4] = ["minimum", "maximum", "maxLength", "maxItems"];

pub fn of_arguments<T: JsonSchema>() -> Map<String, Value> {
    root::<T>(SchemaSettings::default().for_deserialize(), &LIMITS)
}

/// Only the outermost keys are listed as required, to keep the list of tools small.
pub fn of_result<T: JsonSchema>() -> Map<String, Value> {
    let mut schema = root::<T>(SchemaSettings::default().for_serialize(), &[]);
    drop_inner_required(&mut schema["properties"]);
    schema
}

fn drop_inner_required(schema: &mut Value) {
    let Value::Object(schema) = schema else { return };
    schema.retain(|key, value| !(key == "required" && value.is_array()));
    schema.values_mut().for_each(drop_inner_required);
}

fn root<T: JsonSchema>(settings: SchemaSettings, limits: &[&str]) -> Map<String, Value> {
    let generator = settings.with(|settings| settings.inline_subschemas = true).into_generator();
    let mut flat = flatten(generator.into_root_schema_for::<T>().to_value(), limits);
    flat.shift_remove("description");
    flat.entry("properties").or_insert_with(|| Map::new().into());
    flat
}

/// Takes the type from each key that is always there and may be null, since no single type fits it.
///
/// A struct that is flattened as an `Option` names this as its `transform`, as its keys are then no longer required.
pub fn untype_nullable_keys(object: &mut Schema) {
    object.as_object_mut().into_iter().for_each(untype_nullable);
}

fn untype_nullable(object: &mut Map<String, Value>) {
    let required = object.get("required").and_then(Value::as_array).cloned().unwrap_or_default();
    for name in required.iter().filter_map(Value::as_str) {
        let Some(Value::Object(property)) = object.get_mut("properties").and_then(|all| all.get_mut(name)) else {
            continue;
        };
        if property.get("type").is_some_and(Value::is_array) || property.contains_key("anyOf") {
            property.retain(|key, _| key == "description");
        }
    }
}

fn flatten(schema: Value, limits: &[&str]) -> Map<String, Value> {
    let Value::Object(mut schema) = schema else { return Map::new() };
    untype_nullable(&mut schema);
    let mut flat = Map::new();
    for (key, value) in schema {
        let kept = match (key.as_str(), value) {
            // An optional value: the first choice is the value itself, and the other is null.
            ("anyOf", Value::Array(choices)) => {
                for (key, value) in choices.into_iter().take(1).flat_map(|choice| flatten(choice, limits)) {
                    flat.entry(key).or_insert(value);
                }
                continue;
            }
            // An enum with documented variants, each a `const` or an `enum` of its own.
            ("oneOf", Value::Array(variants)) => {
                let words = variants.iter().flat_map(|variant| {
                    variant.get("const").into_iter().chain(variant["enum"].as_array().into_iter().flatten())
                });
                flat.insert("type".into(), "string".into());
                flat.insert("enum".into(), words.cloned().collect());
                continue;
            }
            ("type", Value::Array(types)) => types.into_iter().find(|name| name != "null").unwrap_or_default(),
            ("enum", Value::Array(words)) => words.into_iter().filter(Value::is_string).collect(),
            ("properties", Value::Object(properties)) => {
                properties.into_iter().map(|(name, property)| (name, flatten(property, limits))).collect()
            }
            ("items", items) => {
                let mut items = flatten(items, limits);
                // What a list holds is said on the list.
                items.retain(|key, _| key != "description");
                items.into()
            }
            ("description", Value::String(text)) if !text.is_empty() => {
                text.trim_end_matches('.').replace('\n', " ").into()
            }
            ("type" | "required", value) => value,
            (limit, value) if limits.contains(&limit) => value,
            _ => continue,
        };
        flat.insert(key, kept);
    }
    flat
}
