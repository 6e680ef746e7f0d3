//! Editing JSON through its concrete syntax tree.

use std::sync::LazyLock;

use jsonc_parser::cst::{CstArray, CstInputValue, CstNode, CstObject, CstObjectProp, CstRootNode};
use jsonc_parser::{CollectOptions, ParseOptions};
use regex::bytes::{Captures, Regex};
use serde_json::{Value, json};

use super::{Operation, Syntax};

/// The first of 256 private-use characters, each of which stands for a byte while a file is in memory.
const FIRST_PLACEHOLDER: u32 = 0x10_FF00;
const PLACEHOLDER: &str = r"[\u{10FF00}-\u{10FFFF}]";

/// Makes text of any file that JavaScript reads. Bytes that are not UTF-8 become placeholders, and so does the
/// backslash of half an emoji (`\ud83d`), which no Rust string can hold. `encode` gives the same bytes back.
pub fn decode(contents: &[u8]) -> String {
    static SPECIAL: LazyLock<Regex> = LazyLock::new(|| {
        let (high, low) = (r"u[dD][89abAB][0-9a-fA-F]{2}", r"u[dD][c-fC-F][0-9a-fA-F]{2}");
        Regex::new(&format!(r"\\\\|\\{high}\\{low}|(\\)(?:{high}|{low})|({PLACEHOLDER})")).expect("a valid pattern")
    });
    let placeholders = |bytes: &[u8]| {
        String::from_iter(bytes.iter().filter_map(|byte| char::from_u32(FIRST_PLACEHOLDER + u32::from(*byte))))
    };
    let masked = SPECIAL.replace_all(contents, |found: &Captures| {
        let (special, rest) = found[0].split_at(found.get(1).or(found.get(2)).map_or(0, |part| part.len()));
        [placeholders(special).as_bytes(), rest].concat()
    });
    masked.utf8_chunks().map(|chunk| chunk.valid().to_owned() + &placeholders(chunk.invalid())).collect()
}

pub fn encode(text: &str) -> Vec<u8> {
    static PLACEHOLDERS: LazyLock<Regex> = LazyLock::new(|| Regex::new(PLACEHOLDER).expect("a valid pattern"));
    let byte = |found: &Captures| Vec::from_iter(String::from_utf8_lossy(&found[0]).chars().map(|last| last as u8));
    PLACEHOLDERS.replace_all(text.as_bytes(), byte).into_owned()
}

fn options(syntax: Syntax) -> ParseOptions {
    ParseOptions {
        allow_comments: syntax != Syntax::Json,
        allow_trailing_commas: syntax == Syntax::Jsonc,
        allow_loose_object_property_names: false,
        allow_missing_commas: false,
        allow_single_quoted_strings: false,
        allow_hexadecimal_numbers: false,
        allow_unary_plus_numbers: false,
        allow_bare_decimal_point_numbers: false,
        allow_non_finite_numbers: false,
        allow_extended_string_escapes: false,
    }
}

fn unparsable(problem: impl std::fmt::Display) -> String {
    format!("it does not parse as JSON: {problem}")
}

pub fn read(text: &str, syntax: Syntax) -> Result<Value, String> {
    let parsed = jsonc_parser::parse_to_ast(text, &CollectOptions::default(), &options(syntax)).map_err(unparsable)?;
    let value = parsed.value.map_or_else(|| json!({}), Value::from);
    if value.is_object() { Ok(value) } else { Err(unparsable("it is not an object")) }
}

pub fn parse(text: &str) -> Result<CstRootNode, String> {
    CstRootNode::parse(text, &options(Syntax::Jsonc)).map_err(unparsable)
}

pub fn find(root: &CstRootNode, key: &[String]) -> Option<CstNode> {
    key.iter().try_fold(root.value()?, |parent, name| property(&parent.as_object()?, name)?.value())
}

/// JSON allows a key twice, and clients read the last.
fn property(object: &CstObject, name: &str) -> Option<CstObjectProp> {
    object.properties().into_iter().rfind(|property| property.decoded_name().as_deref() == Some(name))
}

/// `None` if something on the way has another type.
pub fn change(root: &mut CstRootNode, parents: &[String], name: &str, operation: Operation) -> Option<()> {
    let child = |object: CstObject, name: &String| match property(&object, name) {
        Some(found) if found.value()?.as_null_keyword().is_some() => Some(found.object_value_or_set()),
        Some(found) => found.object_value(),
        None => object.object_value_or_create(name),
    };
    let object = parents.iter().try_fold(root.object_value_or_create()?, child)?;
    match (operation, property(&object, name)) {
        (Operation::Set(value), Some(property)) => match property.array_value().zip(value.as_array()) {
            Some((list, items)) if list.children().iter().any(CstNode::is_comment) => {
                // The library cannot insert a comment, but it writes a number's text as it is.
                property.set_value(CstInputValue::Number(with_comments_of(&list, items)));
                *root = parse(&root.to_string()).ok()?;
            }
            _ => property.set_value(input(value)),
        },
        (Operation::Set(value), None) => drop(object.append(name, input(value))),
        (Operation::Remove, property) => property?.remove(),
        (Operation::Push(item), property) => {
            let list = property?.array_value()?;
            if list.elements().is_empty() {
                list.ensure_multiline();
            }
            list.append(input(item));
        }
        (Operation::Pull(item), property) => {
            let mut elements = property?.array_value()?.elements().into_iter();
            elements.rfind(|element| element.to_serde_value().is_some_and(|value| value == *item))?.remove();
        }
    }
    Some(())
}

/// The text of a list of `items`, with the comments of `old` where they were. Items that stay keep their places.
fn with_comments_of(old: &CstArray, mut items: &[Value]) -> String {
    let mut text = String::from("[");
    for node in old.children() {
        if node.is_trivia() {
            text += &node.to_string();
        } else if let Some((next, rest)) = items.split_first()
            && node.to_serde_value().as_ref() == Some(next)
        {
            text += &format!("{node}{}", if rest.is_empty() { "" } else { "," });
            items = rest;
        }
    }
    format!("{text}{}]", Vec::from_iter(items.iter().map(Value::to_string)).join(", "))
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

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::testing::seeded(256))]

        #[test]
        fn any_string_that_javascript_reads_is_read_and_written_back(
            inside in prop::string::bytes_regex(r"(\\ud83d|\\uDE00|\\\\|\\n|ud83d|é|\u{10FF5C}|(?-u:[\x80-\xff])){0,6}").unwrap()
        ) {
            let contents = [&b"{\"a\": \""[..], &inside, b"\"}"].concat();
            prop_assert_eq!(encode(&parse(&decode(&contents)).unwrap().to_string()), contents);
        }
    }
}
