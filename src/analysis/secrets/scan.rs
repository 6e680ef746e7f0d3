//! One pass over the text for keywords, and the closer look that each of them calls for.

use std::ops::Range;
use std::sync::{LazyLock, OnceLock};

use aho_corasick::{AhoCorasick, AhoCorasickKind};
use regex::bytes::{Regex, RegexBuilder};

use super::names::{NAME_KEYWORDS, is_name_char};
use super::rules::{self, Cue, Rule};
use super::{
    Span, command_output, cut_token, encoded, failed_assertion, line_around, merge, named_value, nearby_value,
    private_key, shift, structured, touches_marker,
};

/// Everything that any rule takes for a secret, in no order and perhaps overlapping.
pub fn scan(text: &str) -> Vec<Span> {
    let mut scan = Scan { text, ..Scan::default() };
    let (searcher, triggers) = &*KEYWORDS;
    for hit in searcher.find_overlapping_iter(text) {
        let (trigger, keyword) = (triggers[hit.pattern()], hit.range());
        scan.enter_line(keyword.start);
        match trigger {
            Trigger::Name | Trigger::Command if touches_marker(text, &keyword) => {}
            Trigger::Rule(number, rule) if rule.is_cued(text, keyword.clone()) => {
                scan.try_rule(number, rule);
                scan.try_cut_token(rule, keyword);
            }
            Trigger::Name if keyword.start >= scan.names_read_to => scan.read_name(keyword.start),
            Trigger::Command if scan.is_first_try(COMMAND) => {
                command_output::find(text, scan.line.clone(), &mut scan.found);
                failed_assertion::find(text, scan.line.clone(), &mut scan.found);
                scan.found.extend(structured::netrc_password(text, scan.line.clone()));
            }
            Trigger::Value if keyword.start >= scan.values_read_to => {
                let secret = structured::value_field(text, scan.line.clone(), keyword.start);
                scan.values_read_to = secret.as_ref().map_or(0, |secret| secret.range.end);
                scan.found.extend(secret);
            }
            Trigger::Data if scan.is_first_try(DATA) => {
                encoded::kubernetes_data(text, scan.line.clone(), keyword.end.min(scan.line.end), &mut scan.found);
            }
            Trigger::Armour if scan.is_first_try(ARMOUR) => {
                private_key::find_body(text, scan.line.clone(), &mut scan.found);
            }
            _ => {}
        }
    }
    scan.line = 0..0;
    for dot in memchr::memchr_iter(b'.', text.as_bytes()).filter(|&dot| starts_two_dots(text.as_bytes(), dot)) {
        scan.enter_line(dot);
        for (number, rule) in rules::all().enumerate().filter(|(_, rule)| rule.cue == Cue::TwoDots) {
            scan.try_rule(number, rule);
        }
    }
    scan.finish()
}

/// Whether [`Cue::TwoDots`] starts at this dot.
fn starts_two_dots(text: &[u8], dot: usize) -> bool {
    let is_in_word = |byte: &u8| byte.is_ascii_alphanumeric() || b"_-".contains(byte);
    text.get(dot + 7) == Some(&b'.') && dot >= 24 && text[dot - 24..dot].iter().rev().all(is_in_word)
}

#[derive(Default)]
struct Scan<'a> {
    text: &'a str,
    /// The line of the latest keyword.
    line: Range<usize>,
    /// The numbers of the rules that have been tried on that line.
    tried: Vec<usize>,
    /// Keywords before this byte are part of a name or a value that has been read.
    names_read_to: usize,
    /// The same for fields called `value`.
    values_read_to: usize,
    found: Vec<Span>,
    /// What may be the starts of tokens. Each counts only if no whole token turns out to be there.
    cut_tokens: Vec<Span>,
    /// Where the rules with a prefix matched.
    whole_tokens: Vec<Span>,
}

/// The most lines that are joined into one command, which keeps the work linear.
const CONTINUED_LINES: usize = 12;

/// The numbers that stand for the searches across lines, after those of the rules.
const ARMOUR: usize = rules::COUNT;
const COMMAND: usize = ARMOUR + 1;
const DATA: usize = ARMOUR + 2;

impl Scan<'_> {
    fn enter_line(&mut self, at: usize) {
        if at >= self.line.end {
            self.line = line_around(self.text, at);
            self.tried.clear();
        }
    }

    fn is_first_try(&mut self, number: usize) -> bool {
        let is_first = !self.tried.contains(&number);
        self.tried.extend(is_first.then_some(number));
        is_first
    }

    fn try_rule(&mut self, number: usize, rule: &Rule) {
        if self.is_first_try(number) {
            let (start, line) = (self.line.start, &self.text[self.line.clone()]);
            let list = if rule.cue == Cue::Prefix { &mut self.whole_tokens } else { &mut self.found };
            list.extend(matches(number, rule, line).map(|range| Span { range: shift(range, start), kind: rule.kind }));
            if rule.cue == Cue::Keyword && line.ends_with('\\') {
                self.try_continued(number, rule);
            }
        }
    }

    /// Tries a rule on the whole of a command that backslashes continue, for secrets on its later lines.
    fn try_continued(&mut self, number: usize, rule: &Rule) {
        let (text, Range { start, end: first_end }) = (self.text, self.line.clone());
        let next_end =
            |&end: &usize| (end < text.len() && text[..end].ends_with('\\')).then(|| line_around(text, end + 1).end);
        let end = std::iter::successors(Some(first_end), next_end).take(CONTINUED_LINES).last().unwrap_or(first_end);
        // Of the same length, so that places in it are places in the text.
        let joined = text[start..end].replace("\\\n> ", "    ").replace("\\\n", "  ");
        let later = matches(number, rule, &joined).map(|range| shift(range, start)).filter(|it| it.start > first_end);
        let on_one_line = later.map(|range| range.start..range.end.min(line_around(text, range.start).end));
        self.found.extend(on_one_line.filter(|range| !range.is_empty()).map(|range| Span { range, kind: rule.kind }));
    }

    fn try_cut_token(&mut self, rule: &Rule, prefix: Range<usize>) {
        if rule.cue == Cue::Prefix {
            let range = cut_token::find(&self.text[..self.line.end], prefix);
            self.cut_tokens.extend(range.map(|range| Span { range, kind: rule.kind }));
        }
    }

    fn finish(mut self) -> Vec<Span> {
        let whole = merge(self.whole_tokens);
        self.cut_tokens.retain(|cut| {
            let next = whole.partition_point(|token| token.range.end <= cut.range.start);
            whole.get(next).is_none_or(|token| cut.range.start < token.range.start)
        });
        // Of two prefixes at one place, such as `sk-` and `sk-ant-`, the longer is seen later and should name the kind.
        self.cut_tokens.reverse();
        [whole, self.found, self.cut_tokens].concat()
    }

    /// Reads the name that holds the byte `at`, and its value.
    fn read_name(&mut self, at: usize) {
        let (text, line) = (self.text, self.line.clone());
        let name = text[..at].trim_end_matches(is_name_char).len()
            ..text.len() - text[at..].trim_start_matches(is_name_char).len();
        let reading = named_value::read(&text[line.clone()], name.start - line.start..name.end - line.start);
        let assigned = reading.secret.map(|span| Span { range: shift(span.range, line.start), ..span });
        let is_new = |nearby: &Span| assigned.as_ref().is_none_or(|span| !span.range.contains(&nearby.range.start));
        structured::values_below(text, line.clone(), name.clone(), &mut self.found);
        self.found.extend(structured::element_below(text, line.clone(), name.clone()));
        let nearby = nearby_value::find(text, name).filter(is_new);
        let nearby_end = nearby.as_ref().map_or(0, |span| span.range.end.min(line.end));
        self.names_read_to = nearby_end.max(line.start + reading.resume_at);
        self.found.extend(assigned.into_iter().chain(nearby));
    }
}

/// The bytes of `line` that the rule with this number takes for secrets. Compiles its pattern on first use.
pub fn matches(number: usize, rule: &Rule, line: &str) -> impl Iterator<Item = Range<usize>> {
    static COMPILED: [OnceLock<Regex>; rules::COUNT] = [const { OnceLock::new() }; rules::COUNT];
    let regex = COMPILED[number]
        .get_or_init(|| RegexBuilder::new(rule.pattern).unicode(false).build().expect("tests compile every rule"));
    regex.captures_iter(line.as_bytes()).filter_map(move |captures| {
        let (whole, secret) = (captures.get(0)?.range(), captures.iter().flatten().last()?.range());
        let is_secret =
            line.get(secret.clone()).is_some_and(rule.confirm) && !line.get(whole).is_some_and(rule.is_lookalike);
        is_secret.then_some(secret)
    })
}

/// What to do on seeing a keyword.
#[derive(Clone, Copy)]
enum Trigger {
    /// Try the rule, which has this number, on the line.
    Rule(usize, &'static Rule),
    /// See whether the keyword is part of a name that is given a value.
    Name,
    /// See whether the line opens or closes a private key.
    Armour,
    /// See whether the line is a command that prints a secret, or a `.netrc`'s password.
    Command,
    /// See whether the field belongs to a secret's name.
    Value,
    /// See whether the field holds a Kubernetes secret.
    Data,
}

/// The searcher for all keywords, and the trigger of each.
static KEYWORDS: LazyLock<(AhoCorasick, Vec<Trigger>)> = LazyLock::new(|| {
    let lists = rules::all().enumerate().map(|(number, rule)| (rule.keywords, Trigger::Rule(number, rule))).chain([
        (NAME_KEYWORDS, Trigger::Name),
        (NAME_KEYWORDS, Trigger::Command),
        (command_output::KEYWORDS, Trigger::Command),
        (structured::VALUE_KEYWORDS, Trigger::Value),
        (encoded::DATA_KEYWORDS, Trigger::Data),
        (&[private_key::KEYWORD], Trigger::Armour),
    ]);
    let with_tab = |keyword: &str| keyword.contains(' ').then(|| keyword.replace(' ', "\t"));
    let (keywords, triggers): (Vec<String>, _) = lists
        .flat_map(|(list, trigger)| list.iter().map(move |&keyword| (keyword, trigger)))
        .flat_map(|(keyword, trigger)| {
            with_tab(keyword).into_iter().chain([keyword.into()]).map(move |it| (it, trigger))
        })
        .unzip();
    let searcher = AhoCorasick::builder().ascii_case_insensitive(true).kind(Some(AhoCorasickKind::DFA)).build(keywords);
    (searcher.expect("the keywords are few and short"), triggers)
});
