//! Parses the text of a rule file, and keeps what it can of one that has mistakes.

use serde::Deserialize;
use toml::Spanned;

use crate::analysis::problems::ErrorRule;
use crate::analysis::rounds::RoundRule;
use crate::analysis::state::{Agent, Rule};

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct RuleFile {
    /// The ids of rules to switch off.
    pub disable: Vec<Spanned<String>>,
    #[serde(rename = "agent")]
    pub agents: Vec<Agent>,
    #[serde(rename = "rule")]
    pub rules: Vec<Rule>,
    #[serde(rename = "error")]
    pub errors: Vec<ErrorRule>,
    #[serde(rename = "round")]
    pub rounds: Vec<RoundRule>,
}

/// The names of the tables above.
const TABLES: [&str; 4] = ["rule", "agent", "error", "round"];

/// Something wrong in a person's file.
#[derive(Debug)]
pub struct Mistake {
    /// Where in the text it is, in bytes.
    pub offset: usize,
    pub message: String,
}

impl Mistake {
    pub fn at<T>(value: &Spanned<T>, message: String) -> Self {
        Mistake { offset: value.span().start, message }
    }

    /// Its line in `text`, counted from 1.
    pub fn line(&self, text: &str) -> usize {
        text.bytes().take(self.offset).filter(|&byte| byte == b'\n').count() + 1
    }
}

/// How many tables with mistakes are left out before the whole file is given up.
const MOST_BROKEN_TABLES: usize = 50;

impl RuleFile {
    /// Parses a file that is compiled in.
    pub fn built_in(text: &str) -> RuleFile {
        toml::from_str(text).expect("tests parse every built-in file")
    }

    /// Parses `text`, leaving out each table that has a mistake.
    pub fn parse(text: &str, mistakes: &mut Vec<Mistake>) -> RuleFile {
        let mut text = text.to_owned();
        for _ in 0..MOST_BROKEN_TABLES {
            let error = match toml::from_str(&text) {
                Ok(file) => return file,
                Err(error) => error,
            };
            // An unclosed string or list is reported where the parser gave up, so each table is tried alone first.
            let Some((table, error)) = tables(&text).into_iter().find_map(|table| {
                let error = toml::from_str::<RuleFile>(&text[table.clone()]).err()?;
                Some((table, error))
            }) else {
                mistakes.push(describe(&error, 0, &text));
                break;
            };
            mistakes.push(describe(&error, table.start, &text[table.clone()]));
            // Blanking keeps the offsets of everything else.
            let blank: String =
                text[table.clone()].bytes().map(|byte| if byte == b'\n' { '\n' } else { ' ' }).collect();
            text.replace_range(table, &blank);
        }
        RuleFile::default()
    }
}

/// Splits a file before each line that starts a table, or was meant to.
fn tables(text: &str) -> Vec<std::ops::Range<usize>> {
    let mut starts = vec![0];
    let mut offset = 0;
    let mut in_text = false;
    for line in text.split_inclusive('\n') {
        let header = line.trim_start().strip_prefix('[').map(|rest| rest.trim_start_matches(['[', ' ']));
        let is_misspelt = line.trim().starts_with("[[") && line.trim().ends_with("]]") && !line.contains(':');
        let is_header = header.is_some_and(|name| TABLES.iter().any(|table| name.starts_with(table)));
        // An example of several lines may hold one such as `[error] no`.
        if is_misspelt || is_header && !in_text {
            starts.push(offset);
        }
        in_text =
            (in_text && !is_misspelt) != ((line.matches("'''").count() + line.matches("\"\"\"").count()) % 2 == 1);
        offset += line.len();
    }
    starts.iter().zip(starts.iter().skip(1).chain([&text.len()])).map(|(&start, &end)| start..end).collect()
}

/// A parser's error in `table`, which starts at `start`, with a remedy for the usual slips.
fn describe(error: &toml::de::Error, start: usize, table: &str) -> Mistake {
    let within = error.span().map_or(0, |span| span.start).min(table.trim_end().len());
    let line = table.get(..within).map_or(0, |before| before.rfind('\n').map_or(0, |newline| newline + 1));
    let line = table[line..].lines().next().unwrap_or_default().trim();
    let headers = TABLES.map(|table| format!("[[{table}]]"));
    let write_a_header = format!("; write {}", headers.join(" or "));
    let remedy = match line {
        _ if line.starts_with('[') && !headers.iter().any(|header| header == line) => &write_a_header,
        _ if line.starts_with("disable") && start > 0 => "; put disable above the first table",
        _ if line.contains('"') && line.contains('\\') => "; put a pattern in single quotes",
        _ => "",
    };
    Mistake { offset: start + within, message: format!("{}{remedy}", error.message().trim_end()) }
}
