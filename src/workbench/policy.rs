//! What the operator lets an agent start.

use std::str::FromStr;

use crate::error::{Error, Result};

pub struct Policy {
    allowed: Vec<String>,
    /// The environment variables that `execute` may be given.
    variables: Vec<String>,
    launchers: Vec<Launcher>,
    pub typing: bool,
}

#[derive(Clone)]
pub struct Launcher {
    name: String,
    words: Vec<String>,
}

impl FromStr for Launcher {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let parts = text.split_once('=').filter(|(name, _)| !name.trim().is_empty());
        let (name, command) = parts.ok_or_else(|| Error::Refused("write it as NAME=COMMAND".into()))?;
        Ok(Self { name: name.trim().into(), words: split(command)? })
    }
}

impl Policy {
    pub fn new(allowed: &[String], variables: &[String], launchers: Vec<Launcher>, typing: bool) -> Self {
        let trimmed = |names: &[String]| {
            names.iter().map(|name| name.trim().to_owned()).filter(|name| !name.is_empty()).collect()
        };
        Self { allowed: trimmed(allowed), variables: trimmed(variables), launchers, typing }
    }

    /// The program and arguments of a command whose program is allowed, exactly as the operator spelled it.
    pub fn command(&self, command: &str) -> Result<Vec<String>> {
        let words = split(command)?;
        if self.allowed.contains(&words[0]) {
            return Ok(words);
        }
        let remedy = match words[0].rsplit_once('/') {
            Some((_, name)) if self.allowed.iter().any(|allowed| allowed == name) => format!("Call it as {name}"),
            _ => "The person can add it to --allowed-commands".into(),
        };
        let program = words[0].chars().take(200).collect::<String>();
        Err(Error::Refused(format!("{program:?} is not allowed. Allowed programs: {}. {remedy}.", self.programs())))
    }

    pub fn launcher(&self, name: &str) -> Result<Vec<String>> {
        let found = self.launchers.iter().rfind(|launcher| launcher.name == name);
        found.map(|launcher| launcher.words.clone()).ok_or_else(|| {
            let problem =
                format!("is unknown. Launchers: {}. The person can add one with --launcher.", self.launchers());
            Error::argument("launcher", problem)
        })
    }

    pub fn check_variable(&self, name: &str) -> Result<()> {
        if self.variables.iter().any(|allowed| allowed == name) {
            return Ok(());
        }
        let allowed = self.variables();
        let problem = format!(
            "{name:.100} is not allowed. Allowed variables: {allowed}. The person can add it to --allowed-env."
        );
        Err(Error::argument("env", problem))
    }

    pub fn variables(&self) -> String {
        listed(self.variables.iter())
    }

    pub fn programs(&self) -> String {
        listed(self.allowed.iter())
    }

    pub fn launchers(&self) -> String {
        listed(self.launchers.iter().map(|launcher| &launcher.name))
    }
}

fn listed<'a>(names: impl Iterator<Item = &'a String>) -> String {
    let names = Vec::from_iter(names.map(String::as_str));
    if names.is_empty() { "none".into() } else { names.join(", ") }
}

/// At least one word, by a POSIX shell's rules for quoting.
fn split(command: &str) -> Result<Vec<String>> {
    if let Some(syntax) = shell_syntax(command.trim()) {
        let problem = format!(
            "has an unquoted {syntax:?}, and shell operators and substitutions are not allowed: no shell runs it. \
             Run one program at a time, or quote the character to pass it as text."
        );
        return Err(Error::argument("command", problem));
    }
    match shell_words::split(command) {
        Ok(words) if words.is_empty() => Err(Error::argument("command", "is empty. Name a program to run.")),
        Ok(words) => Ok(words),
        Err(_) => Err(Error::argument("command", "has a quote that is never closed. Close or escape it.")),
    }
}

/// The first unquoted character that a shell would act on, and that would silently be text without one.
fn shell_syntax(command: &str) -> Option<char> {
    let (mut characters, mut quote) = (command.chars().peekable(), None);
    while let Some(character) = characters.next() {
        match (quote, character) {
            (Some(open), _) if character == open => quote = None,
            (None | Some('"'), '\\') => _ = characters.next(),
            (None, '\'' | '"') => quote = Some(character),
            (None, '|' | '&' | ';' | '<' | '>' | '(' | ')' | '`' | '\n') => return Some(character),
            (None, '$') if characters.peek().is_some_and(|next| !next.is_whitespace()) => return Some(character),
            _ => {}
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::testing::seeded(512))]

        #[test]
        fn quoted_words_come_back_whatever_they_hold(words in prop::collection::vec("[a |&;<>()`$'\"\\\\\n#]{0,8}", 1..4)) {
            prop_assert_eq!(split(&shell_words::join(&words)).unwrap(), words);
        }
    }
}
