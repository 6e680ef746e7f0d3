//! Which names are those of secrets.

/// A name is looked up in the tables below only if it holds one of these.
#[rustfmt::skip]
pub const NAME_KEYWORDS: &[&str] = &[
    "pass", "pwd", "_pw", "psk", "secret", "token", "key", "credential", "auth", "_pat", "_cookie", "_salt", "sig=",
    "signature", "bw_session", "op_session", "mnemonic",
];

/// A name that ends so, whatever its case and punctuation, names a secret of this kind.
#[rustfmt::skip]
const SECRET_ENDINGS: &[(&str, &str)] = &[
    ("password", "password"), ("passwd", "password"), ("passphrase", "password"), ("requirepass", "password"),
    ("sshpass", "password"), ("storepass", "password"), ("token", "token"), ("apikey", "api_key"),
    ("secret", "secret"), ("secretkey", "secret"), ("secretkeybase", "secret"), ("accesskey", "secret"),
    ("privatekey", "secret"), ("signingkey", "secret"), ("encryptionkey", "secret"), ("masterkey", "secret"),
    ("accountkey", "secret"), ("authkey", "secret"), ("licensekey", "secret"), ("presharedkey", "secret"),
    ("clientkeydata", "secret"), ("psk", "password"), ("secretstring", "secret"), ("bwsession", "token"),
];

/// These mean a password only as the last of several words: `DB_PASS`, but not `PASS`, `bypass` or `PWD`.
const PASSWORD_ABBREVIATIONS: &[&str] = &["pass", "pwd", "pw"];

/// Last words that say which of several secrets a name is for, as in `DB_PASSWORD_PROD`. So do numbers.
#[rustfmt::skip]
const QUALIFIERS: &[&str] = &[
    "prod", "production", "dev", "development", "staging", "stage", "qa", "uat", "live", "sandbox", "local", "old",
    "new", "backup", "admin", "ro", "rw", "readonly", "b64", "base64", "plain", "plaintext", "confirmation",
];

/// A name with one of these words names a secret only if the value looks random.
#[rustfmt::skip]
const SECRET_WORDS: &[&str] = &[
    "password", "pass", "pwd", "secret", "secrets", "token", "key", "apikey", "credential", "credentials", "auth",
    "pat", "cookie", "sig", "signature", "salt",
];

/// A name with one of these words is about a secret, or is another sort of key.
#[rustfmt::skip]
const HARMLESS_WORDS: &[&str] = &[
    "id", "ids", "url", "uri", "endpoint", "host", "domain", "file", "path", "dir", "sock", "name", "type", "arn",
    "hash", "sha", "sha256", "digest", "fingerprint", "version", "public", "pub", "publishable", "cache", "gpg",
    "primary", "foreign", "sort", "partition", "idempotency", "object", "s3", "algorithm", "method", "user",
    "socket", "hasher", "encoder", "encoding", "policy", "etag",
];

/// A token that follows one of these words belongs to a parser, a language model or a pager of results.
const HARMLESS_TOKENS: &[&str] =
    &["next", "page", "continuation", "eos", "bos", "pad", "unk", "sep", "cls", "mask", "per", "cancellation"];

/// Commands that take a name and its value with only spaces between.
pub const SETTING_COMMANDS: &[&str] = &["set", "set -x", "set -gx", "set -Ux", "setenv", "ENV"];

/// What a name tells of its value.
#[derive(Clone, Copy)]
pub enum Meaning {
    /// The name says that its value is a secret of this kind.
    Secret(&'static str),
    /// The name only suggests it.
    Hint,
}

/// What `name` tells of its value, if anything. Its words may be joined in any way, also by spaces.
pub fn meaning(name: &str) -> Option<Meaning> {
    let mut words = words(name);
    let is_in = |list: &[&str], word: &str| list.iter().any(|entry| entry.eq_ignore_ascii_case(word));
    // In small letters, `token_new` and `pass_2` are more often a program's own names.
    let is_variable = !name.contains(char::is_lowercase);
    let is_qualifier = |word: &str| is_in(QUALIFIERS, word) || word.bytes().all(|byte| byte.is_ascii_digit());
    if is_variable || name.contains("assword") {
        while words.len() > 1 && words.pop_if(|word| is_qualifier(word)).is_some() {}
    }
    if name.starts_with("OP_SESSION_") || is_variable && name.ends_with("MNEMONIC") {
        return Some(Meaning::Secret("secret"));
    }
    let (last, earlier) = words.split_last()?;
    let joined = words.concat().to_ascii_lowercase();
    let previous = earlier.last().copied().unwrap_or_default();
    if let Some(&(_, kind)) = SECRET_ENDINGS.iter().find(|(ending, _)| joined.ends_with(ending)) {
        let is_other = kind == "token" && is_in(HARMLESS_TOKENS, previous) || words[0].eq_ignore_ascii_case("no");
        (!is_other).then_some(Meaning::Secret(kind))
    } else if is_in(PASSWORD_ABBREVIATIONS, last) && (!earlier.is_empty() || name == "Pwd") {
        Some(Meaning::Secret("password"))
    } else {
        let is_hint = words.iter().any(|word| is_in(SECRET_WORDS, word))
            && !is_harmless(name)
            && !matches!(joined.as_str(), "key" | "pwd");
        is_hint.then_some(Meaning::Hint)
    }
}

/// Whether `name` is that of something public, such as an id or a path.
pub fn is_harmless(name: &str) -> bool {
    words(name).iter().any(|word| HARMLESS_WORDS.iter().any(|harmless| harmless.eq_ignore_ascii_case(word)))
}

/// Splits at punctuation and at the humps of camel case.
fn words(name: &str) -> Vec<&str> {
    let mut words = Vec::new();
    for part in name.split(['_', '-', '.', ' ']).filter(|part| !part.is_empty()) {
        let mut start = 0;
        for (index, pair) in part.as_bytes().windows(2).enumerate() {
            if pair[0].is_ascii_lowercase() && pair[1].is_ascii_uppercase() {
                words.push(&part[start..=index]);
                start = index + 1;
            }
        }
        words.push(&part[start..]);
    }
    words
}

/// Whether `name` has several words and the last is a secret's, as in `MAILGUN_KEY` but not `auth` or `key_size`.
pub fn ends_with_secret_word(name: &str) -> bool {
    matches!(words(name).as_slice(), [_, .., last] if SECRET_WORDS.iter().any(|word| word.eq_ignore_ascii_case(last)))
}

pub fn is_name_char(character: char) -> bool {
    character.is_ascii_alphanumeric() || matches!(character, '_' | '-' | '.')
}
