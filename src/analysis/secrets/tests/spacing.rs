//! No spacing or quoting around a known name lets its value through.

use proptest::prelude::*;
use proptest::sample::select;

use super::expand;
use crate::analysis::secrets::redact;

#[rustfmt::skip]
const NAMES: &[&str] = &[
    "password", "Password", "DB_PASS", "passphrase", "token", "accessToken", "Access Token", "API key", "api_key",
    "X-Api-Key", "PRIVATE-TOKEN", "client_secret", "Client Secret", "Secret Access Key", "aws_secret_access_key",
    "MAILGUN_KEY", "spring.datasource.password", "--api-key", "--token", "-password",
];

#[rustfmt::skip]
const QUOTES: &[(&str, &str)] = &[
    ("", ""), ("\"", "\""), ("'", "'"), ("`", "`"), ("\\\"", "\\\""), ("“", "”"), ("[\"", "\"]"), ("\"\"\"", "\"\"\""),
    ("(", ")"), ("**", "**"), ("\" ", " \""), ("$'", "'"),
];

const OPERATORS: &[&str] = &[":", "=", "=>", ":=", "==", "->", "|", "│", ",", " ", "\t", " is ", " ...... ", " \\\n"];
const BEFORE: &[&str] = &["", "  ", "$ tool ", "curl -H \"", "│ ", "10:02:11 INFO ", "{", "export "];
const AFTER: &[&str] = &["", " ", " \\", "\"", ",", " │", ");"];
const SPACING: &str = "( |  |\t|\u{a0}| {12})?";

/// Letters and digits, as a generator mixes them.
const GENERATED: &str = "([A-Za-z0-9]{2}[0-9][A-Za-z]){4,12}";

proptest! {
    #![proptest_config(crate::testing::seeded(4000))]

    #[test]
    fn a_generated_value_is_redacted_however_it_is_set_off_from_its_name(
        (before, after) in (select(BEFORE), select(AFTER)),
        (name, (name_opens, name_closes)) in (select(NAMES), select(QUOTES)),
        (left, operator, right) in (SPACING, select(OPERATORS), SPACING),
        (value, (opens, closes)) in (GENERATED, select(QUOTES)),
    ) {
        let text = format!("{before}{name_opens}{name}{name_closes}{left}{operator}{right}{opens}{value}{closes}{after}");
        let redacted = redact(&text);
        prop_assert!(!redacted.contains(&value[..8]) && !redacted.contains(&value[value.len() - 8..]), "{}", redacted);
        prop_assert_eq!(&redact(&redacted), &redacted);
    }
}

proptest! {
    #![proptest_config(crate::testing::seeded(500))]

    #[test]
    fn a_weak_password_is_redacted_however_it_is_spaced(
        form in select(&["password{}:{}V", "password{}= {}V", "PASSWORD{}={}V", "Authorization:{}Key {}V", "tool --password {}{}V", "Password  {}{}V", "curl -u {}me:V",
            "  --user {}me:V \\", "sshpass{} -p{}V ssh host", "Authorization{}:{}Basic {}V", "set -x TOKEN {}V", "password:\u{a0}{}V",
            "mysql -u root \\\n{}-pV", "docker login \\\n> -u me \\\n> {}-p {}V", "tool --password \\\n{}V"][..]),
        gaps in prop::collection::vec("[ \t]{0,3}", 3),
        (value, quote) in ("[a-z]{6,9}[0-9]{1,2}", select(&["", "\"", "'"][..])),
    ) {
        let quote = if form.starts_with(['P', 'A']) { "" } else { quote };
        let spaced = gaps.iter().fold(form.to_owned(), |form, gap| form.replacen("{}", gap, 1));
        let text = spaced.replace('V', &format!("{quote}{value}{quote}"));
        prop_assert!(!redact(&text).contains(&value), "{}", text);
    }

    #[test]
    fn any_authorization_scheme_is_followed_by_a_secret(
        name in select(&["Authorization", "proxy-authorization", "\"Authorization\"", "HTTP_AUTHORIZATION"][..]),
        operator in "[ \t]{0,2}(:|=|,|  )[ \t]{0,2}[\"']?",
        scheme in "[A-Za-z][A-Za-z0-9-]{1,14}[ \t]{1,3}(key=|id=\"7\", mac=\")?",
        value in GENERATED,
    ) {
        let text = format!("{name}{operator}{scheme}{value}\"");
        prop_assert!(!redact(&text).contains(&value), "{}", text);
    }
}

#[test]
fn a_name_that_is_also_part_of_paths_counts_before_a_generated_value() {
    for form in ["Server=db;uid=app;pwd=‹a24›;", "deploy /user:me /password:‹a24›"] {
        assert!(redact(&expand(form, 1)).contains("REDACTED"), "{form}");
    }
}

#[test]
fn ordinary_text_after_a_known_name_stays() {
    for line in [
        "const hasApiKey = !!process.env['API_KEY'];",
        "#define CKA_TOKEN  0x00000001UL",
        "if isinstance(private_key, ed25519.Ed25519PrivateKey):",
        "xmlExpMaxToken (xmlExpNodePtr expr);",
        "request_with_key(\"dGhlIHNhbXBsZSBub25jZQ==\");",
        "complete \"passphrase= password= version=\"",
        "return &hybridPrivateKey{mlkem768X25519, seed}",
        "Add signing key 0A1B2C3D4E5F60718293A4B5C6D7E8F90A1B2C3D",
        "TOKEN= npm start",
        "pwd=/home/dev/a1b2c3d4e5f6a7b8",
        "docker run --name mysql \\\n  -p3306:3306 \\\n  mysql",
        "docker login example.com && \\\n  mkdir -p build",
        "  -u 1000:1000 \\",
        "  -u app:web \\",
        "  --token  TOKEN   the token",
        "Authorization: required for this endpoint",
        "loaded secret:default/my-app",
        "pulled token:v1.2.3-alpine",
        "scope token:read-only",
        "src/token.rs:123456:5: error",
    ] {
        assert_eq!(redact(line), line);
    }
}

#[test]
fn few_random_values_pass_for_words_in_a_table() {
    for value in ["‹a24›", "‹u32›", "‹h32›", "‹b40›"] {
        let is_missed = |&seed: &u64| !redact(&expand(&format!("Access Token    {value}"), seed)).contains("REDACTED");
        let missed = (0..2000).filter(is_missed).count();
        println!("{value}: {missed} of 2000 missed");
        assert!(missed <= 20, "{value}: {missed}");
    }
}
