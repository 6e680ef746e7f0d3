//! Reading arguments as clients really send them: numbers as strings, strings as numbers, "null" for nothing, and
//! keys in another case style.
//!
//! The tool's own schema says what each value must become, so its limits are the ones enforced. A string with a
//! `maxLength` is free text, and is taken as it is. Any other is an id or a keyword, and is trimmed.

use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use crate::error::{Error, Result};
use crate::text::budget;

const MOST_IGNORED: usize = 20;
const KEY_BYTES: usize = 64;
/// Gemini CLI adds this to every tool's schema, for its own scheduling, and passes it on.
const CLIENTS_OWN_KEY: &str = "wait_for_previous";

type Object = Map<String, Value>;

/// Arguments that fit a schema.
pub struct Arguments {
    pub values: Map<String, Value>,
    /// The keys that mean nothing to the tool.
    pub ignored: Vec<String>,
}

/// What becomes of a key that the schema does not have.
#[derive(Clone, Copy)]
enum Unknown<'a> {
    Ignore,
    /// With the name of the tool, or of the argument that holds the key.
    Refuse(&'a str),
}

impl Arguments {
    /// `pane_keys` are the other names of `session_id`. Each, with an `s`, is also one of `session_ids`.
    pub fn read(schema: &Object, given: Object, pane_keys: &[&str]) -> Result<Self> {
        Self::read_as(schema, given, pane_keys, Unknown::Ignore)
    }

    /// As `read`, but refuses a key that the schema does not have, in the name of `owner`.
    pub fn read_strictly(owner: &str, schema: &Object, given: Object, pane_keys: &[&str]) -> Result<Self> {
        Self::read_as(schema, given, pane_keys, Unknown::Refuse(owner))
    }

    fn read_as(schema: &Object, given: Object, pane_keys: &[&str], unknown: Unknown) -> Result<Self> {
        let no_properties = Map::new();
        let properties = schema.get("properties").and_then(Value::as_object).unwrap_or(&no_properties);
        let (exact, others): (Vec<_>, Vec<_>) = given.into_iter().partition(|(key, _)| properties.contains_key(key));
        let mut read = Self { values: Map::new(), ignored: Vec::new() };
        for (name, value) in exact {
            read.values.extend(coerce(&name, &properties[&name], value)?.map(|value| (name, value)));
        }

        let mut respelled = Map::new();
        for (key, value) in others {
            let name = meaning(&key, properties, pane_keys);
            let is_ignored = match unknown {
                Unknown::Ignore => name.is_none_or(|name| read.values.contains_key(name)),
                Unknown::Refuse(owner) if name.is_none() && key != CLIENTS_OWN_KEY => {
                    return Err(unknown_key(owner, &key, properties));
                }
                Unknown::Refuse(_) => false,
            };
            let Some(name) = name.filter(|_| !is_ignored) else {
                read.ignored.extend((read.ignored.len() < MOST_IGNORED).then(|| budget::cut(&key, KEY_BYTES).into()));
                continue;
            };
            let Some(value) = coerce(name, &properties[name], value)? else { continue };
            let earlier = respelled.insert(name.into(), value.clone()).or_else(|| read.values.get(name).cloned());
            if earlier.is_some_and(|earlier| earlier != value) {
                return Err(Error::argument(name, format!("is given twice, once as {key}. Give it once.")));
            }
        }
        read.values.extend(respelled);

        let mut required = schema.get("required").and_then(Value::as_array).into_iter().flatten();
        match required.find_map(|name| name.as_str().filter(|name| !read.values.contains_key(*name))) {
            Some(missing) => Err(Error::argument(missing, "is required.")),
            None => Ok(read),
        }
    }
}

fn unknown_key(owner: &str, key: &str, properties: &Map<String, Value>) -> Error {
    let (key, known) = (budget::cut(key, KEY_BYTES), Vec::from_iter(properties.keys().map(String::as_str)).join(", "));
    Error::argument(owner, format!("has the unknown key {key}, so nothing was done. It takes: {known}."))
}

/// The arguments as the type that `schema` was made from.
pub fn parse<T: DeserializeOwned>(schema: &Map<String, Value>, values: &Map<String, Value>) -> Result<T> {
    T::deserialize(values).map_err(|error| {
        // A keyword is left to the type, which may know synonyms, and serde's errors name no field.
        let unknown_keyword = values.iter().find_map(|(name, value)| {
            let property = &schema["properties"][name];
            let choices = property.get("items").unwrap_or(property).get("enum")?.as_array()?;
            let words = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
            let listed = Vec::from_iter(choices.iter().filter_map(Value::as_str)).join(", ");
            let problem = format!("must be one of {listed}.");
            words.iter().any(|word| !choices.contains(word)).then(|| Error::argument(name, problem))
        });
        unknown_keyword.unwrap_or_else(|| Error::argument("An argument", format!("cannot be read: {error}.")))
    })
}

/// The property that a key stands for.
fn meaning<'a>(key: &str, properties: &'a Map<String, Value>, pane_keys: &[&str]) -> Option<&'a str> {
    let find = |wanted: &str| properties.keys().find(|name| is_same_word(name, wanted)).map(String::as_str);
    let is_pane_key = |key: &str| pane_keys.iter().any(|pane_key| is_same_word(pane_key, key));
    find(key)
        .or_else(|| find("session_id").filter(|_| is_pane_key(key)))
        .or_else(|| find("session_ids").filter(|_| key.strip_suffix(['s', 'S']).is_some_and(is_pane_key)))
}

/// Whether two names differ only in case style, as `maxBytes` and `max-bytes` do.
fn is_same_word(one: &str, other: &str) -> bool {
    fn letters(name: &str) -> impl Iterator<Item = char> {
        name.chars().filter(|letter| !matches!(letter, '_' | '-' | ' ')).map(|letter| letter.to_ascii_lowercase())
    }
    letters(one).eq(letters(other))
}

/// The value in the form that `schema` asks for, or `None` if it stands for nothing.
fn coerce(name: &str, schema: &Value, value: Value) -> Result<Option<Value>> {
    let limit = schema["maxLength"].as_u64();
    let is_blank = matches!(value.as_str().map(str::trim), Some("" | "null"));
    if value.is_null() || (is_blank && limit.is_none()) {
        return Ok(None);
    }
    let coerced = match (schema["type"].as_str(), limit) {
        (Some("string"), Some(limit)) => text(value, limit),
        (Some("string"), None) => word(value, schema),
        (Some("integer"), _) => integer(&value, schema),
        (Some("number"), _) => number(&value).ok_or("must be a number.".into()).and_then(|n| within(n, schema)),
        (Some("boolean"), _) => flag(&value),
        (Some("array"), _) => return list(name, schema, value).map(Some),
        (Some("object"), _) => return object(name, schema, value).map(Some),
        _ => Ok(value),
    };
    coerced.map(Some).map_err(|problem| Error::argument(name, problem))
}

/// A value, or the rest of a sentence that starts with the argument's name.
type Coerced = std::result::Result<Value, String>;

fn text(value: Value, limit: u64) -> Coerced {
    let text = match value {
        Value::String(text) => text,
        Value::Number(_) | Value::Bool(_) => value.to_string(),
        _ => return Err("must be a string.".into()),
    };
    let length = text.chars().count() as u64;
    if length > limit {
        return Err(format!("of {length} characters exceeds limit of {limit}. Shorten it."));
    }
    // tmux and a process's arguments would both cut the text there.
    if text.contains('\0') {
        return Err("must not contain control characters such as NUL.".into());
    }
    Ok(text.into())
}

fn word(value: Value, schema: &Value) -> Coerced {
    let word = match value {
        Value::String(text) => text.trim().to_owned(),
        Value::Number(number) => number.to_string(),
        _ => return Err("must be a string.".into()),
    };
    let mut choices = schema["enum"].as_array().into_iter().flatten().filter_map(Value::as_str);
    Ok(choices.find(|choice| is_same_word(choice, &word)).unwrap_or(&word).into())
}

fn number(value: &Value) -> Option<f64> {
    value.as_f64().or_else(|| value.as_str()?.trim().parse().ok()).filter(|number| number.is_finite())
}

fn integer(value: &Value, schema: &Value) -> Coerced {
    let number = number(value).filter(|number| number.fract() == 0.0).ok_or("must be an integer.")?;
    within(number, schema).map(|_| (number as i64).into())
}

fn within(number: f64, schema: &Value) -> Coerced {
    let allowed = match (schema["minimum"].as_f64(), schema["maximum"].as_f64()) {
        (Some(least), Some(most)) if !(least..=most).contains(&number) => format!("{least} to {most}"),
        (Some(least), None) if number < least => format!("{least} or more"),
        (None, Some(most)) if number > most => format!("{most} or less"),
        _ => return Ok(number.into()),
    };
    Err(format!("= {number} is out of range. Use {allowed}."))
}

fn flag(value: &Value) -> Coerced {
    match value.as_str().map_or_else(|| value.to_string(), str::to_lowercase).trim() {
        "false" | "0" => Ok(false.into()),
        "true" | "1" => Ok(true.into()),
        _ => Err("must be true or false.".into()),
    }
}

/// An object comes as it is, or as JSON in a string. If its schema names its keys, it may have no others.
fn object(name: &str, schema: &Value, value: Value) -> Result<Value> {
    let parsed = value.as_str().and_then(|json| serde_json::from_str(json).ok()).map(Value::Object);
    match (parsed.unwrap_or(value), schema.as_object().filter(|schema| schema.contains_key("properties"))) {
        (Value::Object(keys), Some(schema)) => Ok(Arguments::read_strictly(name, schema, keys, &[])?.values.into()),
        (value, _) => Ok(value),
    }
}

/// A list comes as it is, as JSON in a string, or as its only item. Keywords also come between commas.
fn list(name: &str, schema: &Value, value: Value) -> Result<Value> {
    let items = match value {
        Value::Array(items) => items,
        Value::String(text) => serde_json::from_str(&text).unwrap_or_else(|_| match schema["items"].get("enum") {
            Some(_) => text.split(',').map(Value::from).collect(),
            None => vec![text.into()],
        }),
        item => vec![item],
    };
    if let Some(limit) = schema["maxItems"].as_u64().filter(|limit| items.len() as u64 > *limit) {
        return Err(Error::argument(name, format!("of {} items exceeds limit of {limit}. Send fewer.", items.len())));
    }
    let item = |item| coerce(name, &schema["items"], item)?.ok_or_else(|| Error::argument(name, "has an empty item."));
    items.into_iter().map(item).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use schemars::JsonSchema;
    use serde::Deserialize;
    use serde_json::json;

    use super::*;
    use crate::operations::schema;

    #[derive(Debug, Default, PartialEq, Deserialize, JsonSchema)]
    #[serde(default)]
    struct Sample {
        session_id: Option<String>,
        #[schemars(length(max = 4))]
        title: Option<String>,
        #[schemars(range(min = 1, max = 9))]
        max_count: Option<u8>,
        enabled: Option<bool>,
        until: Vec<Word>,
    }

    #[derive(Debug, PartialEq, Deserialize, JsonSchema)]
    #[serde(rename_all = "snake_case")]
    enum Word {
        Idle,
        /// A documented variant, which schemars writes differently.
        NeedsInput,
    }

    fn read(given: Value) -> std::result::Result<(Sample, Vec<String>), String> {
        read_as(given, Unknown::Ignore)
    }

    fn read_as(given: Value, unknown: Unknown) -> std::result::Result<(Sample, Vec<String>), String> {
        let schema = schema::of_arguments::<Sample>();
        let read = Arguments::read_as(&schema, given.as_object().unwrap().clone(), &["pane_id", "pane"], unknown);
        read.and_then(|read| Ok((parse(&schema, &read.values)?, read.ignored))).map_err(|error| error.to_string())
    }

    #[test]
    fn other_spellings_are_understood_and_unknown_keys_are_listed() {
        let given = json!({
            "session_id": "null", "paneId": " %3", "title": " ", "MaxCount": "2.0", "enabled": "null",
            "until": "Idle, needs-input", "colour": 1,
        });
        let expected = Sample {
            session_id: Some("%3".into()),
            title: Some(" ".into()),
            max_count: Some(2),
            enabled: None,
            until: vec![Word::Idle, Word::NeedsInput],
        };
        assert_eq!(read(given), Ok((expected, vec!["colour".into()])));
    }

    #[test]
    fn the_exact_key_outranks_another_spelling_and_two_others_must_agree() {
        let (sample, ignored) = read(json!({"pane": "%1", "session_id": "%2"})).unwrap();
        assert_eq!((sample.session_id.as_deref(), ignored), (Some("%2"), vec!["pane".into()]));
        assert!(read(json!({"pane": "%1", "pane_id": "%2"})).unwrap_err().starts_with("session_id is given twice"));
    }

    #[test]
    fn a_strict_tool_refuses_an_unknown_key_and_two_spellings_that_differ() {
        let read = |given| read_as(given, Unknown::Refuse("tool"));
        assert_eq!(
            read(json!({"colour": 1})).unwrap_err(),
            "tool has the unknown key colour, so nothing was done. It takes: session_id, title, max_count, enabled, until."
        );
        assert!(read(json!({"pane": "%1", "session_id": "%2"})).unwrap_err().starts_with("session_id is given twice"));
        let (sample, _) = read(json!({"pane": "%1", "session_id": "%1", "wait_for_previous": true})).unwrap();
        assert_eq!(sample.session_id.as_deref(), Some("%1"));
    }

    #[test]
    fn each_error_names_its_argument() {
        for (given, message) in [
            (json!({"max_count": 10}), "max_count = 10 is out of range. Use 1 to 9."),
            (json!({"title": "12345"}), "title of 5 characters exceeds limit of 4. Shorten it."),
            (json!({"until": ["idle", "bored"]}), "until must be one of idle, needs_input."),
            (json!({"enabled": "perhaps"}), "enabled must be true or false."),
        ] {
            assert_eq!(read(given).unwrap_err(), message);
        }
    }

    proptest! {
        #![proptest_config(crate::testing::seeded(512))]

        #[test]
        fn any_value_is_read_or_refused_by_name(
            key in prop::sample::select(&["session_id", "title", "max_count", "enabled", "until"][..]),
            json in r#"null|true|-?[0-9]{1,21}(\.5|e30)?|"[ -!#-\[]{0,6}"|\[(null|1|"idle"|\[\]|\{\})?\]|\{\}"#,
        ) {
            let Ok(value) = serde_json::from_str::<Value>(&json) else { return Ok(()) };
            if let Err(message) = read(json!({key: value})) {
                prop_assert!(message.starts_with(key), "{message}");
            }
        }
    }
}
