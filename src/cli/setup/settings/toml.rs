//! Editing TOML with `toml_edit`.

use serde_json::Value;
use toml_edit::{Array, DocumentMut, Item, RawString, Table, TableLike};

use super::Operation;

pub fn decode(contents: &[u8]) -> Result<String, String> {
    String::from_utf8(contents.into()).map_err(|_| "it is not UTF-8".into())
}

/// An error gives the line's number and not its text, which may hold a key.
pub fn read(text: &str) -> Result<Value, String> {
    toml::from_str(text).map_err(|error| {
        let line = 1 + text.bytes().take(error.span().unwrap_or_default().start).filter(|byte| *byte == b'\n').count();
        format!("it does not parse as TOML: {} on line {line}", error.message())
    })
}

/// The edited text, or `None` if something on the way has another type.
pub fn change(text: &str, parents: &[String], name: &str, operation: Operation) -> Option<String> {
    let mut document: DocumentMut = text.parse().ok()?;
    let ending = document.trailing().as_str()?.to_owned();
    let mut is_inline = false;
    let mut table: &mut dyn TableLike = document.as_table_mut();
    for parent in parents {
        let item = table.entry(parent).or_insert_with(headless_table);
        is_inline = item.is_inline_table();
        table = item.as_table_like_mut()?;
    }
    match (operation, table.get_mut(name)) {
        (Operation::Set(value), Some(Item::Value(old))) => {
            let mut new = inline(value)?;
            if let Some((old, new)) = old.as_array().zip(new.as_array_mut()) {
                keep_comments(old, new);
            }
            *new.decor_mut() = old.decor().clone();
            *old = new;
        }
        (Operation::Set(value), _) => match inline(value)? {
            toml_edit::Value::InlineTable(keys) if !is_inline => {
                drop(table.insert(name, Item::Table(keys.into_table())))
            }
            value => drop(table.insert(name, Item::Value(value))),
        },
        (Operation::Remove, _) => {
            // The library takes the comments above a table for part of it, but they are the person's.
            let removed = table.remove(name)?;
            let above = removed.as_table().and_then(|table| table.decor().prefix()?.as_str()).unwrap_or_default();
            if above.contains('#') {
                document.set_trailing(format!("{}\n{ending}", above.trim_end()));
            }
        }
        (Operation::Push(item), list) => list?.as_array_mut()?.push(inline(item)?),
        (Operation::Pull(item), list) => list?.as_array_mut()?.retain(|listed| listed.as_str() != item.as_str()),
    }
    let edited = document.to_string();
    // The library puts a new last table above the comments that end the file, which belong to the table before.
    if !ending.is_empty()
        && let Some(body) = text.strip_suffix(&ending)
        && let Some(added) = edited.strip_prefix(body).and_then(|rest| rest.strip_suffix(&ending))
        && added.trim_start().starts_with('[')
    {
        return Some(format!("{}\n\n{}", text.strip_suffix('\n').unwrap_or(text), added.trim_start()));
    }
    Some(edited)
}

/// Gives a list the comments of the one that it replaces, each before the next item that stays, or else at the end.
fn keep_comments(old: &Array, new: &mut Array) {
    let comment = |space: Option<&RawString>| {
        space.and_then(RawString::as_str).filter(|text| text.contains('#')).unwrap_or_default().to_owned()
    };
    let (mut pending, mut next) = (String::new(), 0);
    for item in old {
        pending += &comment(item.decor().prefix());
        if let Some(same) = new.get_mut(next).filter(|same| same.as_str() == item.as_str()) {
            if !pending.is_empty() {
                same.decor_mut().set_prefix(std::mem::take(&mut pending));
            }
            next += 1;
        }
        pending += &comment(item.decor().suffix());
    }
    new.set_trailing(pending + &comment(Some(old.trailing())));
}

/// A table that gets no `[header]` until it has values of its own.
fn headless_table() -> Item {
    let mut table = Table::new();
    table.set_implicit(true);
    Item::Table(table)
}

fn inline(value: &Value) -> Option<toml_edit::Value> {
    Some(match value {
        Value::Null => return None,
        Value::Bool(flag) => (*flag).into(),
        Value::Number(number) => number.to_string().parse().ok()?,
        Value::String(text) => text.into(),
        Value::Array(items) => toml_edit::Value::Array(items.iter().map(inline).collect::<Option<_>>()?),
        Value::Object(keys) => {
            let pairs = keys.iter().map(|(key, item)| Some((key, inline(item)?)));
            toml_edit::Value::InlineTable(pairs.collect::<Option<_>>()?)
        }
    })
}
