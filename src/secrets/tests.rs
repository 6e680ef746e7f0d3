//! Checks redaction against labelled text, and its promises against generated text.
//!
//! In the corpus, `«kind text»` labels a secret. `‹a36›` stands for 36 random characters of an alphabet in
//! `generate`, and `‹begin RSA›` for a key's armour, so that no file holds anything that a scanner would report.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

const FIRST: &str = include_str!("../../tests/corpus/secrets.txt");
const SECOND: &str = include_str!("../../tests/corpus/secrets_second.txt");
const ORDINARY_OUTPUT: &str = include_str!("../../tests/corpus/ordinary_output.txt");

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

/// Prints and returns how many secrets were left wholly or partly readable, and how many clean lines were changed.
fn misses_and_false_alarms(name: &str, template: &'static str) -> (usize, usize) {
    let (text, labelled) = load(template, 1);
    let found = find(&text);
    let lines: Vec<_> = template.lines().collect();
    let covers =
        |a: &Secret, b: &Secret| a.line == b.line && a.range.start <= b.range.start && b.range.end <= a.range.end;
    let missed = labelled.iter().filter(|label| !found.iter().any(|secret| covers(secret, label)));
    let misses = missed.inspect(|label| println!("  missed: {}", lines[label.line])).count();
    let clean: Vec<_> = (0..lines.len()).filter(|&line| labelled.iter().all(|label| label.line != line)).collect();
    let changed = clean.iter().filter(|&&line| found.iter().any(|secret| secret.line == line));
    let false_alarms = changed.inspect(|&&line| println!("  false alarm: {}", lines[line])).count();
    let (secrets, clean) = (labelled.len(), clean.len());
    println!(
        "{name}: {} of {secrets} secrets redacted, {false_alarms} of {clean} clean lines changed",
        secrets - misses
    );
    (misses, false_alarms)
}

#[test]
fn corpus_scores() {
    assert_eq!(misses_and_false_alarms("secrets.txt", FIRST), (0, 0));
    assert_eq!(misses_and_false_alarms("ordinary_output.txt", ORDINARY_OUTPUT), (0, 0));
    assert_eq!(misses_and_false_alarms("secrets_second.txt", SECOND), (8, 2));
}

#[test]
fn only_the_labelled_bytes_are_found_and_with_their_kind() {
    let mut wrong = std::collections::BTreeMap::new();
    for seed in 0..20 {
        let (text, labelled) = load(FIRST, seed);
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
fn every_rule_has_an_example() {
    let (text, _) = load(FIRST, 1);
    for (index, rule) in RULES.iter().enumerate() {
        let mut found = Vec::new();
        for (newline, _) in text.match_indices('\n') {
            apply_rule(index, &text, line_around(&text, newline), &mut found);
        }
        assert!(!found.is_empty(), "{}", rule.pattern);
    }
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
    for unit in units.into_iter().chain(["A_TOKEN=1 ", "[REDACTED:", "token=a ", "mysql -p1 "]) {
        let unit = expand(unit, 1);
        let text = format!("{}\nAPI_TOKEN=last", unit.repeat(64_000 / unit.len()));
        assert_eq!(find(&text).last().map(|secret| secret.line), Some(text.lines().count() - 1), "{unit}");
    }
}

/// Pieces of the corpus and of markers, cut anywhere and joined anyhow.
fn spliced_text() -> impl Strategy<Value = String> {
    static LINES: LazyLock<Vec<Vec<char>>> = LazyLock::new(|| {
        let (text, _) = load(FIRST, 1);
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
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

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
    fn outside_keys_a_line_is_redacted_as_it_would_be_alone(text in spliced_text()) {
        let text = text.replace(private_key::KEYWORD, "");
        let one_by_one: Vec<_> = text.split('\n').map(redact).collect();
        prop_assert_eq!(redact(&text), one_by_one.join("\n"));
    }
}
