//! How a command ended, as far as its line, its status and what the shell printed after it can say.

use std::ops::{Range, RangeInclusive};
use std::sync::LazyLock;

use regex::Regex;

use super::lines_before;
use super::prompt::compile;
use crate::analysis::programs::file_name;
use crate::text::Snapshot;

/// What zsh (`%`, or `#` for root) and fish put after output that has no newline at its end.
const MISSING_NEWLINE_SIGNS: [char; 4] = ['%', '#', '⏎', '¶'];
/// Programs whose status 1 means "no" or "they differ". Their errors have higher statuses.
const QUESTIONS: &[&str] = &["grep", "egrep", "fgrep", "zgrep", "rg", "pgrep", "diff", "cmp", "test", "[", "[["];
/// Words that may come before a program, and leave its status as it is.
const PREFIXES: &[&str] = &["sudo", "command", "builtin", "env", "time", "noglob"];
/// The statuses of a job that SIGSTOP, SIGTSTP, SIGTTIN or SIGTTOU has stopped, on macOS or on Linux.
const STOPPED: RangeInclusive<i32> = 145..=150;
/// How many lines at the end of the output may be the shell's notice that a job has stopped.
const NOTICE_LINES: usize = 3;

/// The parts of a command line inside which `;`, `&&` and `|` separate nothing.
static ENCLOSED: LazyLock<Regex> =
    LazyLock::new(|| compile(r#"(?s)'[^']*'|"(?:[^"\\]|\\.)*"|\\.|\$\([^()]*\)|(\[\[) .*? \]\]"#));
/// How bash, zsh and fish start a notice about a job, in any language.
static JOB_NOTICE: LazyLock<Regex> = LazyLock::new(|| compile(r"^(?:\^Z)?(?:\[\d+\] *\+ |zsh: |fish: )"));
static SAYS_STOPPED: LazyLock<Regex> = LazyLock::new(|| compile(r" (?:Stopped|suspended|has stopped)\b"));

/// Whether a status is the 1 by which a program such as `grep`, `diff` or `test` answers no.
pub fn answers_no(command: Option<&str>, status: i32) -> bool {
    let Some(command) = command.filter(|_| status == 1) else { return false };
    let bare = ENCLOSED.replace_all(command, "$1 ");
    let last_list = bare.rsplit([';', '\n']).find(|list| !list.trim().is_empty()).unwrap_or_default();
    // Any part of `a && b` may have given the status, and of a pipeline or `a || b` only the last.
    last_list.split("&&").all(|part| is_a_question(part.rsplit('|').next().unwrap_or(part)))
}

fn is_a_question(simple_command: &str) -> bool {
    let is_prefix = |word: &&str| word.contains('=') || PREFIXES.contains(word);
    let mut words = simple_command.split_whitespace().skip_while(is_prefix);
    match words.next().map(file_name) {
        Some("git") => matches!(words.find(|word| !word.starts_with('-')), Some("grep" | "diff")),
        program => program.is_some_and(|program| QUESTIONS.contains(&program)),
    }
}

/// Whether a command's output ends with the shell's notice that it was stopped, as by Ctrl-Z.
pub fn was_stopped(command: Option<&str>, status: Option<i32>, output: &str) -> bool {
    let last_lines = || output.trim_end().lines().rev().take(NOTICE_LINES);
    let Some(notice) = last_lines().find(|line| JOB_NOTICE.is_match(line)) else { return false };
    // A full-screen program shows no `^Z`, and `jobs` prints the same notice about other commands.
    let program = command.and_then(|command| command.split_whitespace().next());
    let is_about_it = program.is_some_and(|program| program == "fg" || notice.contains(program));
    status.is_some_and(|status| STOPPED.contains(&status))
        || last_lines().any(|line| line.starts_with("^Z") || line.trim_end().ends_with("^Z"))
        || is_about_it && SAYS_STOPPED.is_match(notice)
}

/// Whether a command line may continue or end a stopped job.
pub fn may_resume_a_job(command: &str) -> bool {
    let mut programs = command.split([';', '&', '|', '\n']).filter_map(|simple| simple.split_whitespace().next());
    programs.any(|program| program.starts_with('%') || ["fg", "bg", "kill", "pkill", "killall"].contains(&program))
}

/// Where a finished command's output ends, without the shell's sign for a missing newline.
pub fn end_without_sign(snapshot: &Snapshot, output: &Range<usize>) -> usize {
    let start_of_sign = || {
        let mut lines = lines_before(snapshot, output.start)..lines_before(snapshot, output.end);
        let line = lines.rfind(|line| !snapshot.line(*line).is_empty())?;
        let (text, end) = (snapshot.line(line), snapshot.offset_of(line + 1) - 1);
        let before = text.strip_suffix(MISSING_NEWLINE_SIGNS)?;
        let start = end.checked_sub(text.len() - before.len()).filter(|_| end <= output.end)?;
        // Its style tells it from the `%` of `100%`. fish may give it a mere colour, but its sign is rarer.
        let style = snapshot.style_at(start);
        let stands_out = (style.reversed || style.dim) && start > 0 && snapshot.style_at(start - 1) != style;
        let is_sign = stands_out || text.ends_with('⏎') && !before.ends_with(' ');
        (is_sign && start >= output.start).then_some(start)
    };
    start_of_sign().unwrap_or(output.end)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn status_1_is_an_answer_only_if_nothing_else_can_have_given_it() {
        for command in [
            "grep -r 'a|b; c && d' .",
            "LC_ALL=C sudo /usr/bin/diff a b 2>&1",
            "ps ax | rg vite",
            "make; test -f out;",
            "[[ -f a && -f b ]]",
            "[ -f a ] && grep \"$(cat b | head -1)\" a",
            "git --no-pager diff --exit-code",
        ] {
            assert!(answers_no(Some(command), 1) && !answers_no(Some(command), 2), "{command}");
        }
        for command in ["make && grep a b", "grep a b && make", "grep a b | sort", "test -f a || make", "npm test", ""]
        {
            assert!(!answers_no(Some(command), 1), "{command}");
        }
    }

    #[test]
    fn a_stop_is_told_by_the_shells_notice_about_that_command() {
        for (command, status, output) in [
            ("sleep 9", None, "^Z\n[1]+  Angehalten  sleep 9"),
            ("v a.c", Some(148), "\n[1]+  Angehalten  vim a.c"),
            ("vim a.c", None, "zsh: suspended  vim a.c"),
            ("sleep 9", None, "^Zfish: Job 1, 'sleep 9' has stopped"),
        ] {
            assert!(was_stopped(Some(command), status, output), "{output}");
        }
        for (command, status, output) in
            [("jobs", Some(0), "[1]+  Stopped  vim"), ("./a", Some(148), "bad"), ("./a", None, "zsh: killed  ./a")]
        {
            assert!(!was_stopped(Some(command), status, output), "{output}");
        }
    }
}
