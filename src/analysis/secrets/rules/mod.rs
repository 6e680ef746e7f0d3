//! What a rule is. The rules are in `tokens` and `contexts`.

mod contexts;
mod tokens;

use std::ops::Range;

use super::values::looks_random;

pub const COUNT: usize = tokens::TOKENS.len() + contexts::CONTEXTS.len();

/// Every rule. Its place in this order is its number.
pub fn all() -> impl Iterator<Item = &'static Rule> {
    tokens::TOKENS.iter().chain(contexts::CONTEXTS)
}

/// Kinds that give way to a more exact one found at the same place.
pub const GENERIC_KINDS: &[&str] = &["secret", "password", "token", "authorization", "api_key"];

type Words = &'static [&'static str];

/// Recognises one sort of secret within a line.
pub struct Rule {
    /// Names the rule in the messages of tests.
    #[cfg(test)]
    pub id: &'static str,
    /// Text in the notation of `secrets::tests`. The secret is the part in `«»`, or else all of it.
    #[cfg(test)]
    pub examples: Words,
    /// What the marker calls the secret. Rules may share a kind.
    pub kind: &'static str,
    /// A space in one of these stands for a tab too.
    pub keywords: Words,
    pub cue: Cue,
    /// A regex with ASCII classes. The secret is the last group that matched, or else the whole match.
    pub pattern: &'static str,
    /// Is given the secret, and has the last word on whether it is one.
    pub confirm: fn(&str) -> bool,
    /// Is given the whole match, and says whether it is something else that looks the same.
    pub is_lookalike: fn(&str) -> bool,
}

/// What a line must hold for a rule's pattern to be compiled and tried on it.
#[derive(Clone, Copy, PartialEq)]
pub enum Cue {
    /// A keyword, in its own case and at the start of a word.
    Prefix,
    /// A keyword, in any case and anywhere.
    Keyword,
    /// Two dots with six characters between them, after a long word. For a shape that has no fixed text.
    TwoDots,
}

impl Rule {
    /// Whether a keyword found at these bytes is a cue, which spares compiling the `sk-` rules for `task-runner`.
    pub fn is_cued(&self, text: &str, keyword: Range<usize>) -> bool {
        let before = &text[..keyword.start];
        let starts_word = !before.ends_with(|c: char| c.is_ascii_alphanumeric())
            || ["\\n", "\\t", "%20", "%3D", "%3A", "%22"].iter().any(|escape| before.ends_with(escape));
        self.cue != Cue::Prefix || (starts_word && self.keywords.contains(&&text[keyword]))
    }

    const fn cued_by(self, cue: Cue) -> Self {
        Self { cue, ..self }
    }

    const fn unless(self, is_lookalike: fn(&str) -> bool) -> Self {
        Self { is_lookalike, ..self }
    }

    /// Only tests need the examples, so the program is built without them.
    const fn examples(self, _examples: Words) -> Self {
        Self {
            #[cfg(test)]
            examples: _examples,
            ..self
        }
    }
}

/// A secret that is known by what surrounds it.
const fn context(
    _id: &'static str,
    kind: &'static str,
    keywords: Words,
    pattern: &'static str,
    confirm: fn(&str) -> bool,
) -> Rule {
    Rule {
        #[cfg(test)]
        id: _id,
        #[cfg(test)]
        examples: &[],
        kind,
        keywords,
        cue: Cue::Keyword,
        pattern,
        confirm,
        is_lookalike: |_| false,
    }
}

/// A token that its issuer marks with a prefix.
const fn token(id: &'static str, kind: &'static str, prefixes: Words, pattern: &'static str) -> Rule {
    context(id, kind, prefixes, pattern, |_| true).cued_by(Cue::Prefix)
}

/// A token whose prefix also starts ordinary names, as in `sk-learn`.
const fn random_token(id: &'static str, kind: &'static str, prefixes: Words, pattern: &'static str) -> Rule {
    context(id, kind, prefixes, pattern, looks_random).cued_by(Cue::Prefix)
}
