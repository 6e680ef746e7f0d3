//! Arguments and result keys, declared once and written out as flat JSON Schema.
//!
//! Real clients reject `$ref`, `anyOf`, `format`, type arrays and bare `true`, so none can be expressed here.

use serde_json::{Map, Value, json};

#[derive(Clone, Copy)]
pub enum Type {
    Text,
    Integer,
    Number,
    Boolean,
    /// Anything, or something that can be null. It has no `type`, so it needs a description.
    Any,
    Choice(&'static [&'static str]),
    List(&'static Type),
    Object(&'static [Field]),
}

#[derive(Clone, Copy)]
pub struct Field {
    name: &'static str,
    kind: Type,
    about: &'static str,
    required: bool,
}

pub const fn required(name: &'static str, kind: Type, about: &'static str) -> Field {
    Field { name, kind, about, required: true }
}

pub const fn optional(name: &'static str, kind: Type, about: &'static str) -> Field {
    Field { name, kind, about, required: false }
}

/// A result key whose name says enough.
pub const fn key(name: &'static str, kind: Type) -> Field {
    optional(name, kind, "")
}

/// A result key that can be null.
pub const fn nullable(name: &'static str, about: &'static str) -> Field {
    optional(name, Type::Any, about)
}

pub fn object<'a>(fields: impl IntoIterator<Item = &'a Field>) -> Map<String, Value> {
    let (mut properties, mut required) = (Map::new(), Vec::new());
    for field in fields {
        let mut schema = of(field.kind);
        if !field.about.is_empty() {
            schema["description"] = field.about.into();
        }
        properties.insert(field.name.into(), schema);
        required.extend(field.required.then_some(field.name));
    }
    let mut schema = Map::from_iter([("type".into(), "object".into()), ("properties".into(), properties.into())]);
    if !required.is_empty() {
        schema.insert("required".into(), required.into());
    }
    schema
}

fn of(kind: Type) -> Value {
    match kind {
        Type::Text => json!({"type": "string"}),
        Type::Integer => json!({"type": "integer"}),
        Type::Number => json!({"type": "number"}),
        Type::Boolean => json!({"type": "boolean"}),
        Type::Any => json!({}),
        Type::Choice(words) => json!({"type": "string", "enum": words}),
        Type::List(item) => json!({"type": "array", "items": of(*item)}),
        Type::Object(fields) => object(fields).into(),
    }
}
