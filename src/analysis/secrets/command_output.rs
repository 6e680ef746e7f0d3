//! Finds what a command that fetches a secret prints, which is a bare value with no name on its line.

use std::cell::LazyCell;
use std::ops::Range;
use std::sync::LazyLock;

use regex::bytes::{Regex, RegexBuilder};

use super::encoded::data_value;
use super::lines::{REACH, above, below, is_generated_word, labelled_value, may_be_password, range_in, unquoted};
use super::names::{Meaning, ends_with_secret_word, is_name_char, meaning};
use super::values::is_uuid;
use super::{MARKER_PREFIX, Span};
use crate::analysis::programs::is_prompt_sign;

/// A prompt's sign is looked for only this far into a line.
const MAX_PROMPT_BYTES: usize = 240;
/// The lines that are taken for output where no prompt shows that the command was typed.
const REACH_WITHOUT_PROMPT: usize = 3;

/// Each command in `FETCHES` holds one of these, or one of `names::NAME_KEYWORDS`.
pub const KEYWORDS: &[&str] =
    &["op read", "op item", "op signin", "vault ", "bw ", "ssm ", "sops ", "gpg ", "age -", "rand "];

/// Commands whose output is a secret, whatever it is called.
const FETCHES: &[&str] = &[
    r"security\s+find-(?:generic|internet)-password\s.*-\w*w",
    r"(?:pass|gopass|passage|lpass|keepassxc-cli)\s+(?:show\s|generate\s|[\w.@-]+/)",
    r"op\s+(?:read|signin|item\s+get\s.*--(?:fields?|reveal|otp))",
    r"r?bw\s+(?:get\s+(?:password|notes|totp)|unlock|generate)",
    r"(?:secret-tool\s+lookup|keyring\s+get|doppler\s+secrets\s+get|infisical\s+secrets\s+get)",
    r"(?:gh|glab|heroku|fly|flyctl)\s+auth[\s:]+token",
    r"gcloud\s.*(?:print-\w+-token|secrets\s+versions\s+access)",
    r"az\s.*(?:get-access-token|keyvault\s+secret\s+show|keys\s+list|credential\s+show)",
    r"aws\s.*(?:get-login-password|get-secret-value|get-authorization-token|get-parameter.*--with-decryption)",
    r"(?:vault|bao)\s+(?:kv\s+get|read|print\s+token|token\s+create)",
    r"(?:kubectl|oc|k)\s.*(?:secrets?[\s/].*\.data|create\s+token)",
];

/// Commands that decrypt or generate, and so often print a secret.
const MAY_FETCH: &str = r"(?:sops|gpg|age)\s(?:.*\s)?(?:-d|--decrypt)\s|openssl\s+rand\s|pass\s+[\w.@-]+$";

/// Commands that print the value of what they are given.
const PRINTS: &str = r"(?:echo|printf|printenv|cat|bat|head|tail|jq|yq|output|config[\s:]get|configure\s+get)\s";

/// Commands that print ids, hashes and file names, which also look generated.
const PRINTS_IDS: &str = concat!(
    r"(?:git\s+(?:log|rev-|hash-object|ls-|branch|diff|show|commit|checkout|switch)|(?:ls|find|fd|tree|mktemp|uuidgen)\s",
    r"|(?:docker|podman)\s+(?:run\s(?:.*\s)?(?:-[it]*d|--detach)|create|(?:secret|config|volume)\s+create|ps|images)",
    r"|(?:sha\d*|md5)sum|wg\s+pubkey)|(?:--query|-r)[\s='\x22]+\S*(?:Id|ARN|Arn|\bid|[nN]ame)\b|\S+\.pub\b",
);

/// How much speaks for a secret in a command's output.
#[derive(Clone, Copy, PartialEq)]
enum Evidence {
    /// The command mentions one, so a word that looks generated is taken for it.
    Mentions,
    /// The command prints one, so its first line is taken for it even if it is weak.
    Prints,
}

/// Adds the secrets below `line`, if that is a command which fetches one.
pub fn find(text: &str, line: Range<usize>, found: &mut Vec<Span>) {
    let mut lines = below(text, &line).take(REACH - 1).peekable();
    let mut end = line.end;
    while let Some(more) = lines.next_if(|_| text[..end].ends_with(" \\")) {
        end = more.end;
    }
    let previous = above(text, &line).next().map_or("", |previous| &text[previous]);
    let prompt = prompt_word(&text[line.clone()]);
    let is_typed = prompt.is_some() || previous.ends_with(" \\");
    // Most lines with a keyword have no bare value below them, and are never matched against the patterns.
    let evidence = LazyCell::new(|| evidence(&text[line.start..end].replace('\n', " "), is_typed));
    let mut is_first = true;
    let reach = if is_typed { REACH } else { REACH_WITHOUT_PROMPT };
    for output in lines.take(reach).map(|output| &text[output]) {
        // Output that lacks its newline shares a line with the next prompt.
        let first_word = output.split_whitespace().next().unwrap_or(output);
        let before_prompt = prompt.and_then(|prompt| first_word.strip_suffix(prompt));
        let is_last = before_prompt.is_some() || output.trim().contains(' ') && prompt_end(output).is_some();
        let is_glued = is_first && (is_last || !output.starts_with(' ')) && is_generated_word(first_word);
        let value = unquoted(before_prompt.unwrap_or(if is_glued { first_word } else { output }));
        let prints = || *evidence == Some(Evidence::Prints);
        let secret = if is_generated_word(value) && !is_uuid(value) {
            evidence.map(|_| value)
        } else if is_first && may_be_password(value) {
            prints().then_some(value)
        } else {
            labelled_value(value).filter(|_| !is_last && prints())
        };
        found.extend(secret.map(|secret| Span { range: range_in(text, secret), kind: "secret" }));
        // The data of a Kubernetes secret, as one line of JSON.
        if is_first && value.starts_with("{\"") && prints() {
            let entries = value.split([',', '}']).filter_map(data_value);
            found.extend(entries.map(|secret| Span { range: range_in(text, secret), kind: "secret" }));
        }
        if is_last {
            break;
        }
        is_first &= is_notice(output);
    }
}

/// Whether a program may print this line before the secret, as when it asks to unlock a store.
fn is_notice(line: &str) -> bool {
    line.is_empty()
        || line.ends_with(':')
        || ["Enter ", "WARNING", "Warning", "? ", "gpg: ", "[sudo]"].iter().any(|start| line.starts_with(start))
}

fn evidence(command: &str, is_typed: bool) -> Option<Evidence> {
    fn compile(commands: &str) -> Regex {
        let pattern = format!(r"(?:^|[^\w.-])(?:{commands})");
        RegexBuilder::new(&pattern).unicode(false).build().expect("a valid built-in pattern")
    }
    static PATTERNS: LazyLock<[Regex; 4]> =
        LazyLock::new(|| [&FETCHES.join("|"), MAY_FETCH, PRINTS, PRINTS_IDS].map(compile));
    let [fetches, may_fetch, prints, prints_ids] =
        PATTERNS.each_ref().map(|it| |text: &str| it.is_match(text.as_bytes()));
    let (mut prints_secret, mut mentions) = (fetches(command), may_fetch(command));
    for program in command[prompt_end(command).unwrap_or(0)..].split(['|', ';', '&']) {
        // A flag or an assignment gives a secret to the program, and does not ask for one.
        let arguments = program.split_whitespace().filter(|word| !word.starts_with('-') && !word.contains('='));
        let named = Vec::from_iter(arguments.filter(|word| !word.contains(MARKER_PREFIX)).filter_map(named_by));
        prints_secret |= named.contains(&Evidence::Prints) && prints(program);
        mentions |= prints_secret || !named.is_empty() && (is_typed || prints(program));
    }
    (mentions && !prints_ids(command)).then_some(if prints_secret && is_typed {
        Evidence::Prints
    } else {
        Evidence::Mentions
    })
}

/// What an argument such as `$API_TOKEN`, `token.txt` or `/run/secrets/db` says of its content.
fn named_by(argument: &str) -> Option<Evidence> {
    let last = argument.rsplit(|c| !is_name_char(c)).find(|part| !part.is_empty())?;
    let name = [".txt", ".gpg", ".sh"].iter().find_map(|extension| last.strip_suffix(extension)).unwrap_or(last);
    match meaning(name) {
        Some(Meaning::Secret(_)) => Some(Evidence::Prints),
        _ if argument.contains("/run/secrets/") && !name.contains('.') && name != "namespace" => Some(Evidence::Prints),
        Some(Meaning::Hint) if ends_with_secret_word(name) || argument.contains(['$', '/']) => Some(Evidence::Mentions),
        _ => argument.contains("secrets/").then_some(Evidence::Mentions),
    }
}

/// Where the first word that ends with a prompt's sign ends. Themes draw theirs from Unicode's private use area.
fn prompt_end(line: &str) -> Option<usize> {
    let is_sign = |c: char| is_prompt_sign(c) || ('\u{e000}'..='\u{f8ff}').contains(&c) || "╰└─".contains(c);
    let words = line[..line.floor_char_boundary(MAX_PROMPT_BYTES)].split_whitespace();
    let ends_prompt = |word: &&str| word.ends_with(is_sign) && !matches!(*word, "->" | "=>");
    words.into_iter().find(ends_prompt).map(|word| range_in(line, word).end)
}

/// The first word of the prompt on `line`, by which the next prompt is known. A comment starts as root's prompt does.
fn prompt_word(line: &str) -> Option<&str> {
    line[..prompt_end(line)?].split_whitespace().next().filter(|word| !word.bytes().all(|byte| byte == b'#'))
}
