//! Lists what went wrong, the likeliest cause first.

use std::collections::{HashMap, HashSet};

use super::output::{Line, Output, indentation};
use super::places::{Headings, Place};
use super::rule::Role;
use super::{MAX_MESSAGE_BYTES, Problem};
use crate::analysis::rules::LineRule;
use crate::text::budget;

/// How many more lines complete a test's name, and a message that ends in a colon.
const TEST_LINES: usize = 3;
const ANNOUNCED_LINES: usize = 2;
/// A message takes no more lines once it has this many after its first, or this many bytes.
const MOST_MORE_LINES: usize = 5;
const FULL_MESSAGE_BYTES: usize = 300;
/// An error's report ends after this many lines of other work. A test's may hold anything.
const OTHER_WORK_IN_A_REPORT: usize = 2;
/// How far below a line that `needs_cause` the error may be.
const CAUSE_WITHIN: usize = 12;
/// An error that is followed by more ordinary lines than this was probably survived, unless it names a place.
const LINES_AFTER_A_CAUSE: usize = 100;
/// How many of the last suspects are given.
const MOST_SUSPECTS: usize = 6;

/// The lines that tell of one problem.
struct Report {
    /// Those of its message, of which the first starts it.
    message: Vec<usize>,
    /// The error under a test's name, or else the first line.
    cause: usize,
    /// The frames below the cause.
    frames: Vec<usize>,
}

/// What makes two problems the same: the runner's label, the words, the file and the line.
type Identity<'a> = (&'a str, Vec<&'a str>, Option<&'a str>, Option<u32>);

/// One pass over an output, in which each line goes to one problem at most.
struct Collector<'o, 'a> {
    output: &'o Output<'a>,
    is_taken: Vec<bool>,
    headings: Headings<'a>,
    seen: HashSet<Identity<'a>>,
}

impl Output<'_> {
    /// Every distinct problem: failing tests, other errors, and then what was only logged. Those that the
    /// program survived come after these. Summaries, such as make's `Error 1`, are given only when no line says more.
    ///
    /// If the command `has_failed` and no error has a place or a test, lines that merely look like errors count too.
    pub fn problems(&self, has_failed: bool) -> Vec<Problem> {
        let is_taken = vec![false; self.lines.len()];
        let mut collector = Collector { output: self, is_taken, headings: Headings::default(), seen: HashSet::new() };
        let mut problems = collector.collect(|line| line.is(Role::Error) || line.is(Role::Log));
        let listed_tests = collector.collect(|line| line.is(Role::Summary) && line.capture("test").is_some());
        merge_tests(&mut problems, listed_tests);

        let successes = self.lines.iter().enumerate().filter(|(_, line)| line.is(Role::Success));
        let last_success: HashMap<_, _> = successes.map(|(index, line)| (line.label, index)).collect();
        let is_plain = |line: &Line| line.rule.is_none() && !line.text.is_empty() && indentation(line.text) == 0;
        let mut plain = (0..self.lines.len()).rev().filter(|&index| is_plain(&self.lines[index]));
        let recent = plain.nth(LINES_AFTER_A_CAUSE).unwrap_or(0);
        let is_past = |problem: &Problem| {
            let line = &self.lines[problem.index];
            let is_long_ago = problem.index < recent && line.capture("line").is_none();
            problem.test.is_none() && (is_long_ago || last_success.get(line.label) > Some(&problem.index))
        };
        let is_explained = problems.iter().any(|it| !is_past(it) && (it.line.is_some() || it.test.is_some()));
        if has_failed && !is_explained {
            let suspects = collector.collect(|line| line.is(Role::Suspect));
            let surplus = suspects.len().saturating_sub(MOST_SUSPECTS);
            problems.extend(suspects.into_iter().skip(surplus));
        }
        let is_cause = |it: &Problem| {
            !is_past(it) && (it.test.is_some() || it.line.is_some() || self.lines[it.index].is(Role::Error))
        };
        if !problems.iter().any(is_cause) {
            problems.extend(collector.collect(|line| line.is(Role::Summary)));
        }
        problems.sort_by_cached_key(|problem| {
            let rank = match (self.lines[problem.index].role(), problem.test.is_some()) {
                (Some(Role::Summary), false) => 6,
                _ if is_past(problem) => 5,
                (Some(Role::Error), true) => 0,
                (Some(Role::Error), false) => 1,
                (_, true) => 2,
                (Some(Role::Log), _) => 3,
                _ => 4,
            };
            (rank, problem.index)
        });
        problems
    }
}

/// Adds the tests that a runner only lists. One that has a report too gets the list's line and name, which are fuller.
fn merge_tests(problems: &mut Vec<Problem>, listed: Vec<Problem>) {
    let short_name = |problem: &Problem| {
        let name = problem.test.as_deref()?;
        let name = name.rsplit(['›', '>']).next().unwrap_or(name).trim();
        Some(name.rsplit([':', '.', ' ']).find(|part| !part.is_empty())?.trim_end_matches([']', ')', '(']).to_owned())
    };
    let mut reported: HashMap<String, Vec<usize>> = HashMap::new();
    for (place, problem) in problems.iter().enumerate().rev() {
        if let Some(name) = short_name(problem) {
            reported.entry(name).or_default().push(place);
        }
    }
    for entry in listed {
        let Some(places) = short_name(&entry).and_then(|name| reported.get_mut(&name)) else {
            problems.push(entry);
            continue;
        };
        let Some(problem) = places.pop().map(|place| &mut problems[place]) else { continue };
        // A banner such as `____ name ____` says nothing but the name.
        if problem.message.starts_with(['_', '-']) {
            let rest = problem.message.find('\n').map_or("", |end| &problem.message[end..]);
            (problem.message, problem.test) = (format!("{}{rest}", entry.message), entry.test);
        }
    }
}

impl<'a> Collector<'_, 'a> {
    /// The problems that start on the lines which `starts_one` picks.
    fn collect(&mut self, starts_one: impl Fn(&Line) -> bool) -> Vec<Problem> {
        let lines = self.output.lines.iter().enumerate();
        lines.filter(|(_, line)| starts_one(line)).filter_map(|(index, _)| self.problem_at(index)).collect()
    }

    /// `None` if the line is part of an earlier problem, or repeats one.
    fn problem_at(&mut self, index: usize) -> Option<Problem> {
        if std::mem::replace(&mut self.is_taken[index], true) {
            return None;
        }
        let output = self.output;
        let test = output.lines[index].capture("test").map(str::trim);
        let mut report = self.report(index, test.is_some());
        if report.cause == index && needs_cause(&output.lines[index]) {
            return None;
        }
        let place = self.place(&mut report, test.is_some());
        let said = report.message.iter().map(|&part| output.lines[part].text.trim()).collect();
        if !self.seen.insert((output.lines[index].label, said, place.file, place.line)) {
            return None;
        }
        let cut = |text: &str| budget::cut(text, MAX_MESSAGE_BYTES).into_owned();
        let mut message = cut(output.raw[index].trim());
        let parts = report.message.iter().map(|&part| output.lines[part].text.trim());
        // A line that only repeats the start of the first, such as a bare `npm error`, is a blank one.
        for part in parts.filter(|part| !output.lines[index].text.trim().starts_with(part)).take(MOST_MORE_LINES) {
            if message.len() < FULL_MESSAGE_BYTES {
                message = format!("{message}\n{}", cut(part));
            }
        }
        Some(Problem { index, message, file: place.file.map(cut), line: place.line, test: test.map(cut) })
    }

    /// Reads down from a problem's first line to the end of its report.
    fn report(&mut self, start: usize, is_test: bool) -> Report {
        let (output, first) = (self.output, &self.output.lines[start]);
        let mut report = Report { message: vec![start], cause: start, frames: Vec::new() };
        let awaits_cause = is_test && first.is(Role::Error) && first.capture("line").is_none();
        let mut wanted = message_lines(first, if awaits_cause { TEST_LINES } else { 0 });
        let (mut previous, mut other_work) = (start, 0);
        for (index, line) in output.below(start) {
            let cause = &output.lines[report.cause];
            let is_adjacent = std::mem::replace(&mut previous, index) == report.message[report.message.len() - 1];
            let is_in_test = awaits_cause && line.is(Role::Error) && line.capture("test").is_none();
            let is_announced = index == start + 1
                && line.is(Role::Error)
                && !line.has_rule_of(first)
                && first.rule.is_some_and(|rule| rule.message_lines > Some(0));
            let is_continuation = index == report.cause + 1
                && indentation(line.text) > indentation(cause.text)
                && cause.capture("line").is_none();
            if report.cause == start && needs_cause(first) && index - start > CAUSE_WITHIN {
                break;
            } else if is_adjacent && cause.rule.is_some_and(|rule| rule.joins && rule.matches(line.text)) {
                report.message.push(index);
            } else if report.cause == start && (is_in_test || is_announced) {
                report = Report { message: vec![start, index], cause: index, ..report };
                wanted = message_lines(line, 0);
            } else if is_in_test && (line.has_rule_of(cause) || indentation(line.text) > indentation(first.text)) {
                wanted = 0;
            } else if line.is_boundary() || line.is(Role::Suspect) && first.is(Role::Suspect) {
                break;
            } else if line.is(Role::Frame) || line.is(Role::FrameAbove) {
                report.frames.extend(line.is(Role::Frame).then_some(index));
                wanted = if report.message.len() > 1 { 0 } else { wanted };
            } else if line.is(Role::Detail) {
                report.message.push(index);
                report.frames.push(index);
                wanted = wanted.saturating_sub(1).max(message_lines(line, 0));
            } else if (wanted > 0 || is_continuation) && is_prose(line.text) {
                report.message.push(index);
                wanted = wanted.saturating_sub(1);
            } else {
                other_work += usize::from(!awaits_cause && output.is_other_work(line));
                if other_work > OTHER_WORK_IN_A_REPORT {
                    break;
                }
                continue;
            }
            self.is_taken[index] = true;
        }
        report
    }

    fn place(&mut self, report: &mut Report, is_test: bool) -> Place<'a> {
        let (output, start) = (self.output, report.message[0]);
        let own = Place::on(&output.lines[start]);
        if own.file.is_none() && own.line.is_some() {
            return Place { file: self.headings.file_above(output, start), ..own };
        }
        let mut other_work = 0;
        let report_above = output.above(report.cause).take_while(|(_, line)| {
            other_work += usize::from(report.cause == start && output.is_other_work(line));
            !line.is_boundary() && other_work <= OTHER_WORK_IN_A_REPORT
        });
        // `go test -v` prints what a test logged before it says that the test failed.
        let is_lone_test = is_test && report.message.len() == 1;
        let gives_place = |(index, line): &(usize, &Line)| {
            line.is(Role::FrameAbove) || is_lone_test && line.is(Role::Detail) && !self.is_taken[*index]
        };
        let above = Vec::from_iter(report_above.filter(gives_place).map(|(index, _)| index));
        report.message.extend(above.iter().rev().filter(|&&index| output.lines[index].is(Role::Detail)));
        let near = [start, report.cause].into_iter().chain(report.frames.iter().copied()).chain(above);
        let only_file = || near.clone().map(|index| Place::on(&output.lines[index])).find(|it| it.file.is_some());
        output.best_place(near.clone()).or_else(only_file).unwrap_or_default()
    }
}

fn needs_cause(line: &Line) -> bool {
    line.rule.is_some_and(|rule| rule.needs_cause)
}

/// How many of the lines after this one complete it.
fn message_lines(line: &Line, otherwise: usize) -> usize {
    let announced = if line.text.ends_with(':') { ANNOUNCED_LINES } else { 0 };
    line.rule.and_then(|rule| rule.message_lines).unwrap_or(announced.max(otherwise))
}

/// Whether a line has words, and is neither a banner nor quoted source such as `12 | x = 1`.
fn is_prose(text: &str) -> bool {
    let after_number = text.trim_start_matches(|first: char| first.is_ascii_digit() || " \t>".contains(first));
    text.contains(char::is_alphanumeric) && !after_number.starts_with(['|', '│', '=', '_'])
}
