//! Finds values that JSON, YAML, XML or `.netrc` put apart from their names.

use std::ops::Range;
use std::sync::LazyLock;

use regex::bytes::{Regex, RegexBuilder};

use super::lines::{
    REACH, above, below, indent, is_generated_word, labelled_value, may_be_password, range_in, unquoted,
};
use super::names::{Meaning, meaning};
use super::values::{is_code, is_from_source, is_literal};
use super::{Span, named_value, shift};

/// The ways in which a field called `value` ends.
pub const VALUE_KEYWORDS: &[&str] = &["value:", "value\":", "value\" :", "value':", "value\\\":", "value=", "value ="];

/// What may precede `value` in such a field's name.
const VALUE_PREFIXES: &[&str] = &["", "Parameter", "Output", "Option", "Secret", "secret", "string"];

/// On one line, the fields beside a value are looked for within this many bytes, which keeps the work linear.
const OBJECT_BYTES: usize = 256;

/// The secret in the `value` field that starts at byte `at`, if another field of its object, or the object's key,
/// says that it is one.
pub fn value_field(text: &str, line: Range<usize>, at: usize) -> Option<Span> {
    let (content, at) = (&text[line.clone()], at - line.start);
    let before = &content[content.ceil_char_boundary(at.saturating_sub(OBJECT_BYTES))..at];
    let prefix = before.rsplit(|c: char| !c.is_ascii_alphanumeric()).next()?;
    if !VALUE_PREFIXES.contains(&prefix) {
        return None;
    }
    let after = &content[at..content.floor_char_boundary(at + OBJECT_BYTES)];
    let mut fields = vec![before.rsplit(['{', '}', '<']).next()?, after.split(['{', '}', '>']).next()?];
    let mut key = before.rsplit_once('{').filter(|(_, inside)| !inside.contains('}')).map(|(key, _)| key);
    if is_value_line(&content[..content.floor_char_boundary(OBJECT_BYTES)]) && at < OBJECT_BYTES {
        key = add_siblings(text, &line, &mut fields);
    }
    let name = fields.into_iter().find_map(name_in).or_else(|| key.and_then(last_key))?;
    let secret = named_value::read_as(content, at..at + "value".len(), name).secret?;
    Some(Span { range: shift(secret.range, line.start), ..secret })
}

/// Whether a line starts with a field such as `value:` or `"ParameterValue":`.
pub fn is_value_line(line: &str) -> bool {
    let key = line.split([':', '=']).next().unwrap_or(line).trim_matches(|c: char| !c.is_alphanumeric());
    !key.contains([' ', '{']) && (key.ends_with("value") || key.ends_with("Value"))
}

/// Adds the other lines of the object that `line` is in, and gives the line that opens it.
fn add_siblings<'a>(text: &'a str, line: &Range<usize>, fields: &mut Vec<&'a str>) -> Option<&'a str> {
    let depth = indent(&text[line.clone()]);
    let starts_item = |line: &str| line.trim_start().starts_with("- ");
    let bounded =
        |line: Range<usize>| &text[line.start..text.floor_char_boundary(line.end.min(line.start + OBJECT_BYTES))];
    // AWS sometimes prints the name after the value.
    let next = below(text, line).next().map(bounded);
    fields.extend(next.filter(|next| indent(next) == depth && !starts_item(next) && depth > 0));
    let mut is_open = !starts_item(&text[line.clone()]);
    for earlier in above(text, line).take(REACH).map(bounded) {
        if !is_open || earlier.is_empty() {
            break;
        } else if indent(earlier) < depth {
            return Some(earlier);
        } else if indent(earlier) == depth {
            is_open = !starts_item(earlier) && !is_value_line(earlier);
            fields.extend((!is_value_line(earlier)).then_some(earlier));
        }
    }
    None
}

/// The secret's name that these fields give to the value beside them.
fn name_in(fields: &str) -> Option<&str> {
    static FIELD: LazyLock<Regex> = LazyLock::new(|| {
        let pattern = r#"(?i)(name|key|label|\bid|type|sensitive)\\?["']?\s*[:=]\s*\\?["']?([\w./:-]+)"#;
        RegexBuilder::new(pattern).unicode(false).build().expect("a valid built-in pattern")
    });
    FIELD.captures_iter(fields.as_bytes()).find_map(|field| {
        let (key, value) = (fields[field.get(1)?.range()].to_ascii_lowercase(), &fields[field.get(2)?.range()]);
        match (key.as_str(), value) {
            // Terraform, AWS's parameter store, 1Password and Azure's key vault.
            ("sensitive", "true") | ("type", "SecureString" | "CONCEALED") => Some("SECRET"),
            ("id", _) if value.contains("/secrets/") => Some("SECRET"),
            ("sensitive" | "type", _) => None,
            _ => value.rsplit(['/', ':']).next().filter(|name| meaning(name).is_some()),
        }
    })
}

/// The key at the end of `text`, as in `"db_password": {`, if it is a secret's name.
fn last_key(text: &str) -> Option<&str> {
    let key = text.trim_end_matches([' ', '{']).strip_suffix([':', '='])?.trim_end_matches([' ', '"', '\'']);
    key.rsplit([' ', '"', '\'']).next().filter(|name| matches!(meaning(name), Some(Meaning::Secret(_))))
}

/// Adds the values below a name that ends its line: in a YAML block, a list or an object, or a value that is set off.
pub fn values_below(text: &str, line: Range<usize>, name: Range<usize>, found: &mut Vec<Span>) {
    let Some(opening) = text[name.end..line.end].trim_start_matches(['"', '\'', ' ']).strip_prefix([':', '=']) else {
        return;
    };
    let is_block = match opening.trim_start() {
        "|" | "|-" | "|+" | ">" | ">-" => true,
        "" | "[" | "{" => false,
        _ => return,
    };
    // In code, `if password:` is no key.
    let is_key = !text[line.start..name.start].contains(char::is_alphabetic);
    let name = &text[name];
    let Some(Meaning::Secret(kind)) = meaning(name.strip_suffix(['s', 'S']).unwrap_or(name)) else { return };
    let depth = indent(&text[line.clone()]);
    for item in below(text, &line).take(REACH).map(|item| &text[item]).skip_while(|item| item.is_empty()) {
        let value = unquoted(item);
        let is_chosen = is_block && indent(item) > depth || item.trim_start().starts_with('"') && kind == "password";
        let is_secret =
            is_generated_word(value) && !is_from_code(value) || is_key && is_chosen && may_be_password(value);
        let is_nested = indent(item) > depth;
        match is_secret.then_some(value).or_else(|| labelled_value(item).filter(|it| is_nested && !is_from_code(it))) {
            Some(secret) => found.push(Span { range: range_in(text, secret), kind }),
            None if is_nested => {}
            None => break,
        }
    }
}

/// The text of the XML element below a `<name>` or a property list's `<key>` that holds a secret's name.
pub fn element_below(text: &str, line: Range<usize>, name: Range<usize>) -> Option<Span> {
    matches!(&text[name.end..line.end], "</name>" | "</key>").then_some(())?;
    let Meaning::Secret(kind) = meaning(&text[name])? else { return None };
    let element = text[below(text, &line).next()?].trim_start();
    let value = element.strip_prefix("<value>").or(element.strip_prefix("<string>"))?.split("</").next()?;
    is_literal(value).then(|| Span { range: range_in(text, value), kind })
}

fn is_from_code(value: &str) -> bool {
    // A lock file gives a checksum under each package, and one may be called `jsonwebtoken`.
    let is_checksum = ["sha1-", "sha256-", "sha384-", "sha512-"].iter().any(|start| value.starts_with(start));
    is_checksum || is_from_source(value) || is_code(value, "")
}

/// The value of a line that is `password VALUE`.
pub fn netrc_value(line: &str) -> Option<&str> {
    let value = line.trim().strip_prefix("password")?.strip_prefix([' ', '\t'])?.trim_start();
    Some(unquoted(value)).filter(|bare| !bare.is_empty() && (bare.len() < value.len() || !bare.contains(' ')))
}

/// The password on `line`, if that follows a `.netrc`'s `machine` or `login`.
pub fn netrc_password(text: &str, line: Range<usize>) -> Option<Span> {
    let value = netrc_value(&text[line.clone()]).filter(|value| is_literal(value))?;
    let previous = Vec::from_iter(text[above(text, &line).next()?].split_whitespace().take(5));
    matches!(previous[..], ["machine" | "login" | "account", _] | ["machine", _, "login", _] | ["default", "login", _])
        .then(|| Span { range: range_in(text, value), kind: "password" })
}
