//! Finds secrets in base64: a Kubernetes secret's data, and anything that decodes to text with a secret in it.

use std::ops::Range;

use base64::Engine;
use base64::prelude::{BASE64_STANDARD, BASE64_STANDARD_NO_PAD};

use super::lines::{REACH, above, below, indent, range_in, unquoted};
use super::private_key::{self, looks_encoded};
use super::{Span, scan};

/// The ways in which a field called `data` ends.
pub const DATA_KEYWORDS: &[&str] = &["data:\n", "\"data\": {\n", "\"data\":{"];

/// The most entries of one secret that are looked at.
pub const MAX_ENTRIES: usize = 256;
/// Shorter base64 cannot hold both a secret and what shows it to be one.
const SHORTEST_SCANNED: usize = 20;

/// The text that `encoded` stands for, if it is base64 of printable text.
pub fn decoded_text(encoded: &str) -> Option<String> {
    let text = String::from_utf8(BASE64_STANDARD_NO_PAD.decode(encoded.trim_end_matches('=')).ok()?).ok()?;
    text.chars().all(|c| !c.is_control() || c.is_whitespace()).then_some(text)
}

/// Adds each run of base64 that holds a secret once it is decoded. What is encoded twice is not found.
pub fn find(text: &str, found: &mut Vec<Span>) {
    let is_outside = |byte: &u8| !(byte.is_ascii_alphanumeric() || matches!(byte, b'+' | b'/'));
    let (bytes, mut start) = (text.as_bytes(), 0);
    while let Some(shortest) = bytes.get(start..start + SHORTEST_SCANNED) {
        if let Some(gap) = shortest.iter().rposition(is_outside) {
            start += gap + 1;
            continue;
        }
        let range = start..bytes[start..].iter().position(is_outside).map_or(bytes.len(), |length| start + length);
        start = range.end;
        if let Some(decoded) = decoded_text(&text[range.clone()])
            && let Some(inner) = scan::scan(&decoded).first()
        {
            let padding = text[range.end..].bytes().take(2).take_while(|byte| *byte == b'=').count();
            let kind = if inner.kind == private_key::KIND { inner.kind } else { "secret" };
            found.push(Span { range: range.start..range.end + padding, kind });
        }
    }
}

/// Adds the values under the `data` field that ends at byte `at` of `line`, if the object is from Kubernetes.
/// `kubectl` prints `kind: Secret` only after them, so they are told from a ConfigMap's by being base64.
pub fn kubernetes_data(text: &str, line: Range<usize>, at: usize, found: &mut Vec<Span>) {
    let mut header = std::iter::once(line.clone()).chain(above(text, &line).take(REACH / 2));
    if text[line.start..at].ends_with("metadata:") || !header.any(|line| text[line].contains("apiVersion")) {
        return;
    }
    let depth = indent(&text[line.clone()]);
    let on_its_line = text[at..line.end].split('}').next().unwrap_or_default().split(',');
    let nested = below(text, &line).take(MAX_ENTRIES).map(|entry| &text[entry]).take_while(|it| indent(it) > depth);
    let values = on_its_line.chain(nested).filter_map(data_value);
    found.extend(values.map(|value| Span { range: range_in(text, value), kind: "secret" }));
}

/// The value of an entry such as `key: VALUE`, if it is base64 of anything but a certificate.
pub fn data_value(entry: &str) -> Option<&str> {
    let value = unquoted(entry.split_once(':')?.1);
    let is_base64 = (value.len() >= 8 || value.ends_with('=')) && BASE64_STANDARD.decode(value).is_ok();
    let is_secret = || match decoded_text(value) {
        Some(text) => !text.starts_with("-----BEGIN CERTIFICATE"),
        None => value.len() >= 20 && looks_encoded(value),
    };
    (is_base64 && is_secret()).then_some(value)
}
