//! Tells a secret value from code, a word, a path or a placeholder.

use super::private_key::looks_encoded;

/// Types, states and filler that follow a secret's name in code, help and messages.
#[rustfmt::skip]
const ORDINARY_WORDS: &[&str] = &[
    "true", "false", "yes", "no", "on", "off", "null", "nil", "none", "undefined", "string", "str", "bytes", "int",
    "bool", "boolean", "number", "any", "text", "value", "required", "optional", "missing", "invalid", "expired",
    "empty", "unset", "hidden", "redacted", "masked", "ok", "read", "write", "token", "header", "await", "new",
];

pub fn is_ordinary_word(value: &str) -> bool {
    ORDINARY_WORDS.iter().any(|word| word.eq_ignore_ascii_case(value))
}

/// Whether `value` is the thing itself, and not a variable, a template or a mask that stands for it.
pub fn is_literal(value: &str) -> bool {
    let is_variable = value.strip_prefix('$').is_some_and(|rest| {
        let name = rest.split(['/', ':', '.', ' ']).next().unwrap_or(rest);
        rest.starts_with(['{', '('])
            || name.bytes().all(|byte| matches!(byte, b'A'..=b'Z' | b'0'..=b'9' | b'_'))
            || name.bytes().all(|byte| byte.is_ascii_alphabetic() || byte == b'_')
    });
    let is_template = ["{{", "#{", "%(", "`"].iter().any(|opening| value.starts_with(opening))
        || [('<', '>'), ('{', '}'), ('%', '%')].iter().any(|&(a, z)| value.starts_with(a) && value.ends_with(z))
        || matches!(value, "%s" | "%v" | "%q");
    // JSON inside a JSON string has braces too.
    let is_template = is_template && !value.starts_with("{\\\"");
    let is_mask = value.len() <= 3 && !value.contains(char::is_alphanumeric)
        || value.trim_matches(['*', '•', '.', '-', '#', ' ']).is_empty()
        || value.ends_with("****")
        || matches!(value, "[REDACTED]" | "[FILTERED]" | "[MASKED]" | "[redacted]" | "[hidden]");
    !(is_variable || is_template || is_mask)
}

pub fn is_more_than_a_word(value: &str) -> bool {
    is_literal(value) && !is_identifier(value)
}

/// Whether `value` changes between digits, capitals and small letters more often than names and words do.
pub fn looks_random(value: &str) -> bool {
    let changes = value.as_bytes().windows(2).filter(|pair| {
        let digit_meets_letter =
            pair.iter().all(u8::is_ascii_alphanumeric) && pair[0].is_ascii_digit() != pair[1].is_ascii_digit();
        digit_meets_letter || (pair[0].is_ascii_lowercase() && pair[1].is_ascii_uppercase())
    });
    let has_digit = value.bytes().any(|byte| byte.is_ascii_digit());
    value.len() >= 12 && changes.count() * if has_digit { 7 } else { 5 } >= value.len()
}

/// A stricter [`looks_random`], for where little else speaks for a secret. `Ed25519KeyPair` and dates do not pass.
pub fn looks_generated(value: &str) -> bool {
    let letters = value.bytes().filter(u8::is_ascii_alphabetic).count();
    looks_random(value) && letters >= 3 && longest_run(value).len() >= 8 && !is_mostly_words(value)
}

pub fn mixes_letters_and_digits(value: &str) -> bool {
    value.bytes().any(|byte| byte.is_ascii_digit()) && value.bytes().any(|byte| byte.is_ascii_lowercase())
}

/// Whether `value` mixes letters and digits as a person's password does, and a type or a file's name does not.
pub fn may_be_chosen_password(value: &str) -> bool {
    value.len() >= 7 && mixes_letters_and_digits(value) && !value.contains(['.', '/', ':', ']'])
}

/// Words that make a sentence, a message or code of what would otherwise pass for a passphrase.
#[rustfmt::skip]
const SENTENCE_WORDS: &[&str] = &[
    "the", "a", "an", "to", "of", "for", "in", "if", "or", "as", "by", "with", "from", "not", "be", "is", "are", "was",
    "has", "must", "should", "can", "cannot", "your", "too", "error", "failed", "denied", "found", "incorrect", "wrong",
    "changed", "updated", "successfully", "password", "passphrase", "used", "authentication", "please", "unknown",
];

/// Whether `value` is several words that do not read as a sentence. Two are enough only if one has a digit.
pub fn is_passphrase(value: &str) -> bool {
    let is_part = |word: &str| {
        word.starts_with(char::is_alphanumeric)
            && word.chars().all(|c| c.is_alphanumeric() || "!@&*-".contains(c))
            && !is_ordinary_word(word)
            && !SENTENCE_WORDS.iter().any(|known| known.eq_ignore_ascii_case(word))
    };
    let count = value.split(' ').count();
    // A number first makes a count, as in `2 unresolved calls`.
    let is_count = value.split(' ').next().is_some_and(|first| first.parse::<u64>().is_ok());
    !is_count
        && value.split(' ').all(is_part)
        && (count > 2 || count == 2 && value.split(' ').any(mixes_letters_and_digits))
}

/// The longest run of ASCII letters and digits in `value`.
pub fn longest_run(value: &str) -> &str {
    value.split(|c: char| !c.is_ascii_alphanumeric()).max_by_key(|run| run.len()).unwrap_or(value)
}

/// Whether `value` is a constant or a name from a program, such as `0x00000040UL`, `xmlExpNodePtr` or
/// `Ed25519PublicKey`, which can look generated.
pub fn is_from_source(value: &str) -> bool {
    let digits = value.strip_prefix("0x").map(|number| number.trim_end_matches(['U', 'L', 'u', 'l']));
    let is_constant = digits.is_some_and(|digits| u64::from_str_radix(digits, 16).is_ok());
    let is_word = |hump: &[u8]| hump.len() >= 3 && hump[1..].iter().all(u8::is_ascii_lowercase);
    let is_camel_case = value.as_bytes().chunk_by(|_, next| !next.is_ascii_uppercase()).all(is_word);
    let is_about_secrets = ["Key", "Pass", "Auth", "Token", "Secret"].iter().any(|word| value.contains(word));
    is_constant || is_camel_case || is_about_secrets && value.len() <= LONGEST_NAME
}

/// A longer value is no name, whatever words it happens to hold.
const LONGEST_NAME: usize = 48;

/// Whether most letters and digits of `value` are in pieces that could be English words.
pub fn is_mostly_words(value: &str) -> bool {
    let is_word = |piece: &&[u8]| {
        let count = |letters: &[u8]| piece.iter().filter(|byte| letters.contains(&byte.to_ascii_lowercase())).count();
        let vowels = count(b"aeiou") + count(b"y").min(1);
        piece.len() >= 3 && vowels * 6 >= piece.len() && count(b"jqz") == 0 && count(b"vwxy") <= 2
    };
    let same_piece = |a: &u8, b: &u8| {
        a.is_ascii_alphabetic() && b.is_ascii_alphabetic() && !(a.is_ascii_lowercase() && b.is_ascii_uppercase())
    };
    // A word is all capitals, or has none after its first letter.
    let has_word_case =
        |piece: &&[u8]| piece[1..].iter().all(u8::is_ascii_lowercase) || piece.iter().all(u8::is_ascii_uppercase);
    let in_words: usize =
        value.as_bytes().chunk_by(same_piece).filter(is_word).filter(has_word_case).map(<[u8]>::len).sum();
    in_words * 5 >= value.bytes().filter(u8::is_ascii_alphanumeric).count() * 3
}

pub fn is_identifier(value: &str) -> bool {
    value.chars().all(|c| c.is_alphabetic() || matches!(c, '_' | '.' | '?' | ':'))
}

/// Whether `value` is a call, an index, a generic type, a path in a module, a reference or a field, perhaps negated.
/// `after` is the rest of the line.
pub fn is_code(value: &str, after: &str) -> bool {
    let value = value.strip_prefix('!').filter(|negated| !negated.starts_with('!')).unwrap_or(value);
    let target = value.trim_start_matches(['&', '*', '!']);
    let suffix = target.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || matches!(c, '_' | '.' | '!'));
    let name = &target[..target.len() - suffix.len()];
    if !name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_') || name.split(['.', '_']).any(looks_random) {
        return false;
    }
    if suffix.is_empty() {
        let is_reference = target.len() < value.len() && is_identifier(name);
        return is_reference || name.contains('.') && after.starts_with([',', ')', ';']);
    }
    // A generated password may hold brackets too, but they seldom close as code's do.
    let closes_like_code = match suffix.rfind([')', ']', '>']) {
        Some(at) => !suffix[at + 1..].starts_with(|c| !matches!(c, '.' | '?' | ':' | '(' | '[')),
        None => suffix.len() == 1 || after.starts_with(',') || after.chars().take(200).any(|c| ")]>{".contains(c)),
    };
    suffix.starts_with("::") || suffix.starts_with(['(', '[', '<']) && closes_like_code
}

/// Whether `value` is a file's path, and not base64 or a password that starts with a slash.
pub fn is_path(value: &str) -> bool {
    let is_base64 =
        value.len() >= 20 && !value.contains(['.', '_', '-']) && looks_encoded(value) && looks_random(value);
    // A path's first directory is a word.
    let is_password = value.strip_prefix('/').and_then(|rest| rest.split('/').next()).is_some_and(|first| {
        first.contains(|c: char| c.is_ascii_digit()) && first.contains(char::is_uppercase) && !value.contains('.')
    });
    ["/", "~/", "./", "../"].iter().any(|start| value.starts_with(start)) && !is_base64 && !is_password
}

/// Whether `value` is a version, as in `"jsonwebtoken": "^9.0.2"`.
pub fn is_version(value: &str) -> bool {
    let number = value.trim_start_matches(['^', '~', '>', '=', 'v']);
    number.contains('.') && number.bytes().all(|byte| byte.is_ascii_digit() || byte == b'.')
}

pub fn is_uuid(value: &str) -> bool {
    value.split('-').map(str::len).eq([8, 4, 4, 4, 12])
}
