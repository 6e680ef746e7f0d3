//! Checks redaction against labelled text, and its promises against generated text.
//!
//! In the corpus, `«kind text»` labels a secret. `‹a36›` stands for 36 random characters of an alphabet in
//! `generate`, and `‹begin RSA›` for a key's armour, so that no file holds anything that a scanner would report.

use std::sync::LazyLock;

use proptest::prelude::*;

use super::*;

mod context;
mod spacing;

const FIRST: &str = include_str!("../../../../tests/corpus/secrets.txt");
const SECOND: &str = include_str!("../../../../tests/corpus/secrets_second.txt");
const PRINTED: &str = include_str!("../../../../tests/corpus/secrets_printed.txt");
const ORDINARY_OUTPUT: &str = include_str!("../../../../tests/corpus/ordinary_output.txt");

fn generate(spec: &str, rng: &mut fastrand::Rng) -> String {
    let (verb, label) = spec.split_once(' ').unwrap_or((spec, ""));
    if matches!(verb, "begin" | "end") {
        let block = if label == "PGP" { " BLOCK" } else { "" };
        let opening = format!("{} {label}", verb.to_uppercase());
        return format!("-----{} {}{block}-----", opening.trim_end(), private_key::KEYWORD);
    }
    let alphabet: Vec<char> = match &spec[..1] {
        "a" => ('a'..='z').chain('A'..='Z').chain('0'..='9').collect(),
        "b" => ('a'..='z').chain('A'..='Z').chain('0'..='9').chain(['+', '/']).collect(),
        "u" => ('a'..='z').chain('A'..='Z').chain('0'..='9').chain(['-', '_']).collect(),
        "U" => ('A'..='Z').chain('2'..='7').collect(),
        "h" => ('a'..='f').chain('0'..='9').collect(),
        "d" => ('0'..='9').collect(),
        "w" => ('a'..='z').collect(),
        other => panic!("unknown alphabet {other}"),
    };
    (0..spec[1..].parse().unwrap()).map(|_| alphabet[rng.usize(..alphabet.len())]).collect()
}

fn expand(template: &str, seed: u64) -> String {
    let mut rng = fastrand::Rng::with_seed(seed);
    let expand_piece = |piece: &str| match piece.split_once('›') {
        Some((spec, rest)) => generate(spec, &mut rng) + rest,
        None => piece.to_owned(),
    };
    template.split('‹').map(expand_piece).collect()
}

/// A corpus file's text, and the secrets that it is labelled with.
fn load(template: &'static str, seed: u64) -> (String, Vec<Secret>) {
    let mut kinds = template.split('«').skip(1).map(|label| label.split_once(' ').unwrap().0);
    let (mut text, mut secrets) = (String::new(), Vec::new());
    for (line, labelled) in expand(template, seed).lines().enumerate() {
        let mut plain = String::new();
        for piece in labelled.split('«') {
            let Some((label, rest)) = piece.split_once('»') else {
                plain += piece;
                continue;
            };
            let secret = label.split_once(' ').unwrap().1;
            secrets.push(Secret { line, range: plain.len()..plain.len() + secret.len(), kind: kinds.next().unwrap() });
            plain.extend([secret, rest]);
        }
        text.extend([&plain, "\n"]);
    }
    (text, secrets)
}

/// The lines of `secrets_second.txt` whose secret is missed.
const KNOWN_MISSES: &[&str] = &[];

/// Its clean lines that are changed.
const KNOWN_FALSE_ALARMS: &[&str] = &["  \"forgotPassword\": \"Forgot your password?\",", "time to first token: 231ms"];

/// The lines with a secret that is left wholly or partly readable, and the clean lines that are changed.
/// Prints the scores.
fn misses_and_false_alarms(name: &str, template: &'static str) -> (Vec<&'static str>, Vec<&'static str>) {
    let (text, labelled) = load(template, 1);
    let found = find(&text);
    let lines: Vec<_> = template.lines().collect();
    let covers =
        |a: &Secret, b: &Secret| a.line == b.line && a.range.start <= b.range.start && b.range.end <= a.range.end;
    let missed = labelled.iter().filter(|label| !found.iter().any(|secret| covers(secret, label)));
    let misses: Vec<_> = missed.map(|label| lines[label.line]).collect();
    let clean: Vec<_> = (0..lines.len()).filter(|&line| labelled.iter().all(|label| label.line != line)).collect();
    let changed = clean.iter().filter(|&&line| found.iter().any(|secret| secret.line == line));
    let false_alarms: Vec<_> = changed.map(|&line| lines[line]).collect();
    let (secrets, redacted) = (labelled.len(), labelled.len() - misses.len());
    println!(
        "{name}: {redacted} of {secrets} secrets redacted, {} of {} clean lines changed",
        false_alarms.len(),
        clean.len()
    );
    (misses, false_alarms)
}

#[test]
fn corpus_scores() {
    assert_eq!(misses_and_false_alarms("secrets.txt", FIRST), (vec![], vec![]));
    assert_eq!(misses_and_false_alarms("secrets_printed.txt", PRINTED), (vec![], vec![]));
    assert_eq!(misses_and_false_alarms("ordinary_output.txt", ORDINARY_OUTPUT), (vec![], vec![]));
    assert_eq!(misses_and_false_alarms("secrets_second.txt", SECOND), (KNOWN_MISSES.into(), KNOWN_FALSE_ALARMS.into()));
}

#[test]
fn only_the_labelled_bytes_are_found_and_with_their_kind() {
    let mut wrong = std::collections::BTreeMap::new();
    for (template, seed) in (0..20).map(|seed| (FIRST, seed)).chain([(PRINTED, 1)]) {
        let (text, labelled) = load(template, seed);
        let found = find(&text);
        for (number, line) in text.lines().enumerate() {
            let on_line = |secrets: &[Secret]| secrets.iter().filter(|s| s.line == number).cloned().collect::<Vec<_>>();
            if on_line(&found) != on_line(&labelled) {
                wrong.insert(number, format!("{line}\n  gave {:?}", on_line(&found)));
            }
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.into_values().collect::<Vec<_>>().join("\n"));
}

#[test]
fn every_rule_has_its_own_id_and_finds_just_the_secret_in_its_examples() {
    for (number, rule) in rules::all().enumerate() {
        let id = rule.id;
        assert!(rules::all().take(number).all(|earlier| earlier.id != id), "{id} is used twice");
        assert!(!rule.examples.is_empty(), "{id} has no example");
        for example in rule.examples {
            let labelled = expand(example, 1);
            let line = labelled.replace(['«', '»'], "");
            let secret = labelled.split(['«', '»']).nth(1).unwrap_or(&line);
            let matched: Vec<_> = scan::matches(number, rule, &line).map(|range| &line[range]).collect();
            assert_eq!(matched, [secret], "{id}");
            assert_eq!(redact(&line), line.replace(secret, &format!("{MARKER_PREFIX}{}]", rule.kind)), "{id}");
        }
    }
}

#[test]
fn what_is_left_of_a_token_that_is_cut_short_is_redacted() {
    for token in
        ["ghp_‹a36›", "glpat-‹a20›", "sk-ant-api03-‹a95›", "AKIA‹U16›", "cfut_‹a48›", "dop_v1_‹h64›", "SG.‹a22›.‹a43›"]
    {
        let (shortest, token) = (token.find('‹').unwrap() + 8, expand(token, 1));
        for (end, mark) in (shortest..token.len()).flat_map(|end| ["", ">", "…", "│ Save? │"].map(|mark| (end, mark)))
        {
            let line = format!("using {}{mark}", &token[..end]);
            assert!(!redact(&line).contains(&token[shortest - 8..shortest]), "{line}");
        }
    }
}

#[test]
fn the_value_in_a_failed_assertion_about_a_secret_is_redacted_wherever_it_is_repeated() {
    let report = |name: &str, whole: &str, cut: &str| {
        format!(
            ">   assert settings.{name} == 'expected'\n           ^^^^^^\n\
             E   AssertionError: assert '{whole}' == 'expected'\nE     \nE     - expected\nE     + {whole}\n\n\
             >   assert order.id == 'x'\nE   AssertionError: assert 'order12345' == 'x'\n\
             FAILED test_a.py::test_a - AssertionError: assert '{cut}..."
        )
    };
    let marker = "[REDACTED:secret]";
    assert_eq!(redact(&report("password", "hunter2swordfish", "hunter2sw")), report("password", marker, marker));
    let harmless = report("region", "hunter2swordfish", "hunter2sw");
    assert_eq!(redact(&harmless), harmless);
}

#[test]
fn text_without_secrets_is_borrowed() {
    assert!(matches!(redact("let token = next_token();\n"), Cow::Borrowed(_)));
    assert!(matches!(redact(""), Cow::Borrowed("")));
}

#[test]
fn a_marker_cut_anywhere_is_not_a_secret() {
    let (text, _) = load(FIRST, 1);
    for line in redact(&text).lines() {
        let Some(start) = line.find(MARKER_PREFIX) else { continue };
        for end in start..=start + line[start..].find(']').unwrap() {
            for cut in [line[..end].to_owned(), format!("{}…", &line[..end])] {
                assert_eq!(redact(&cut), cut);
            }
        }
    }
}

#[test]
fn tokens_that_touch_leave_nothing_for_a_second_pass() {
    let text = expand("pul-‹h40›AKIA‹U16›", 1);
    assert_eq!(redact(&text), "[REDACTED:pulumi_token]");
}

#[test]
fn a_window_that_ends_inside_a_key_is_told_to_read_further() {
    for line in ["‹b64›", "+‹b70›", "  12\t‹b64›", "web-1 | ‹b22›==", "=‹b4›", "Proc-Type: 4,ENCRYPTED", ""]
    {
        assert!(may_be_key_body(&expand(line, 1)), "{line}");
    }
    for line in
        ["done", "1234", "$ ls", "commit ‹h40›", "test a::b ... FAILED", "/usr/local/share/doc/some/long/path/to/it"]
    {
        assert!(!may_be_key_body(&expand(line, 1)), "{line}");
    }
}

#[test]
fn a_secret_is_found_after_any_amount_of_repetitive_text() {
    let units =
        ["token", "token=$", "token=$a&", "key=\"", "://a:", "curl ", "eyJ", "sk-", "‹begin›", "‹end›\n", "pwd=a,b"];
    for unit in units.into_iter().chain([
        "A_TOKEN=1 ",
        "[REDACTED:",
        "token=a ",
        "mysql -p1 ",
        "token:",
        "token is ",
        "ghp_",
        "--token  ",
        "api key ",
        "value:",
        "{\"name\":\"TOKEN\",\"value\":",
        "$ echo $TOKEN \\\n",
        "apiVersion data:\n",
    ]) {
        let unit = expand(unit, 1);
        let text = format!("{}\nAPI_TOKEN=last", unit.repeat(64_000 / unit.len()));
        assert_eq!(find(&text).last().map(|secret| secret.line), Some(text.lines().count() - 1), "{unit}");
    }
}

/// Pieces of the corpus and of markers, cut anywhere and joined anyhow.
fn spliced_text() -> impl Strategy<Value = String> {
    static LINES: LazyLock<Vec<Vec<char>>> = LazyLock::new(|| {
        let text = load(FIRST, 1).0 + &load(PRINTED, 1).0;
        text.lines().chain(redact(&text).lines()).map(|line| line.chars().collect()).collect()
    });
    let glue = prop::sample::select(&["", "\n", "\n", "\n", " ", "=", "\"", "é", "[", "…", "\r"][..]);
    let piece =
        (0..LINES.len(), 1..5usize, 0..40usize, 0..400usize, glue).prop_map(|(first, count, skip, take, glue)| {
            let lines = LINES[first..].iter().take(count).flat_map(|line| line.iter().chain(&['\n']));
            lines.skip(skip.saturating_sub(20)).take(take).collect::<String>().trim_end().to_owned() + glue
        });
    prop::collection::vec(piece, 0..8).prop_map(|pieces| pieces.concat())
}

proptest! {
    #![proptest_config(crate::testing::seeded(256))]

    #[test]
    fn redaction_is_idempotent_and_keeps_the_line_count(text in spliced_text()) {
        let once = redact(&text);
        prop_assert_eq!(&redact(&once), &once);
        prop_assert_eq!(once.split('\n').count(), text.split('\n').count());
    }

    #[test]
    fn secrets_are_sorted_apart_and_on_character_boundaries(text in spliced_text()) {
        let lines: Vec<_> = text.split('\n').collect();
        let secrets = find(&text);
        prop_assert!(secrets.iter().all(|s| lines[s.line].get(s.range.clone()).is_some_and(|part| !part.is_empty())));
        prop_assert!(secrets.windows(2).all(|s| (s[0].line, s[0].range.end) <= (s[1].line, s[1].range.start)));
    }

    #[test]
    fn outside_keys_a_line_far_from_others_is_redacted_as_it_would_be_alone(text in spliced_text()) {
        let text = text.replace(private_key::KEYWORD, "").replace('\n', &"\n".repeat(lines::REACH + 1));
        let one_by_one: Vec<_> = text.split('\n').map(redact).collect();
        prop_assert_eq!(redact(&text), one_by_one.join("\n"));
    }
}
