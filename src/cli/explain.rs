//! `explain`: which rules gave a pane its state and its problems, and from what facts.

use std::process::ExitCode;

use crate::analysis::commands::Located;
use crate::analysis::problems::{self, ErrorRule, Output};
use crate::analysis::rules::LineRule;
use crate::analysis::state::Verdict;
use crate::error::{Error, Result};
use crate::model::{Holder, Job, Pane};
use crate::operations::{Observer, SessionId};
use crate::system::rule_file;
use crate::text::Snapshot;
use crate::tools::Toolbox;

const MOST_PROBLEMS: usize = 5;

/// A label, and the text beside it.
type Row = (&'static str, String);

pub async fn run(toolbox: &Toolbox, session_id: String) -> std::result::Result<ExitCode, String> {
    let gate = toolbox.observer.gate();
    let seen = look(&toolbox.observer, session_id).await;
    let pane = seen.as_ref().ok().map(|(pane, _)| pane.id.clone());
    let recorded = toolbox.record("explain", ("pane", pane.into()), seen.as_ref().map_or_else(Error::kind, |_| "ok"));
    let (pane, reasons) = recorded.and(seen).map_err(|error| gate.redact_text(error.to_string()))?;
    let mut rows = vec![("pane", pane.id.clone())];
    rows.extend(reasons.into_iter().chain(facts(&pane)).chain(own_rules()));
    let report = String::from_iter(rows.into_iter().map(|(label, text)| render(label, &gate.redact_text(text))));
    super::output::text(&report);
    Ok(ExitCode::SUCCESS)
}

/// Judges a pane just as a listing does.
async fn look(observer: &Observer, session_id: String) -> Result<(Pane, Vec<Row>)> {
    let handle = observer.pane(&SessionId(Some(session_id))).await?;
    let (pane, tail, assessment) = observer.examine(&handle).await?;
    let tail = tail?;
    let mut rows = decision(&assessment.verdict);
    if let Some(round) = &assessment.round {
        let rule = round.rule.as_ref().map(|rule| format!(", by {rule}")).unwrap_or_default();
        rows.push(("health", format!("{}{rule}: {}", name_of(round.health), round.evidence)));
    }
    let first_line = assessment.round.as_ref().map_or(0, |round| round.first_line);
    rows.extend(assessment.newest_command.iter().flat_map(|command| errors(command, &tail.snapshot, first_line)));
    Ok((pane, rows))
}

/// The rules behind a command's failure and its first problems from line `from` on.
fn errors(command: &Located, snapshot: &Snapshot, from: usize) -> Vec<Row> {
    let (rules, first) = (rule_file::rules(), command.first_line(snapshot).max(from));
    let lines = Vec::from_iter(command.lines(snapshot).into_iter().skip(first - command.first_line(snapshot)));
    let red_in = |index| snapshot.red_text(first + index);
    let describe = |rule: &ErrorRule, index: usize| {
        format!("{}{}: {}", rule.id(), if rule.is_own { " (yours)" } else { "" }, lines[index].trim())
    };
    let failure = problems::failure_of(&rules.errors, command.text.as_deref(), &lines, red_in);
    let failure = failure.filter(|_| command.failure.is_some()).map(|it| ("failure", describe(it.rule, it.index)));
    let output = Output::in_colour(&rules.errors, &lines, red_in);
    let problems = output.problems(command.has_failed()).into_iter().take(MOST_PROBLEMS);
    let problems = problems.filter_map(|it| Some(("problem", describe(output.rule_at(it.index)?, it.index))));
    failure.into_iter().chain(problems).collect()
}

fn decision(Verdict { state, evidence, agent, question, reasons, .. }: &Verdict) -> Vec<Row> {
    let is_own = |id: &str| reasons.signs.iter().any(|sign| sign.rule == id && sign.is_own);
    let rule = |id: &str| format!("{id}{}", if is_own(id) { " (yours)" } else { "" });
    let agent = match (agent.as_deref(), reasons.agent_known_by) {
        (name, Some(known_by)) => format!("{}, known by {known_by}", name.unwrap_or("one with no name")),
        (_, None) => "none".into(),
    };
    let mut rows = vec![("state", name_of(*state)), ("evidence", evidence.clone())];
    rows.extend([("rule", rule(&reasons.rule)), ("agent", agent)]);
    if let Some(question) = question {
        rows.push(("question", question.text.clone()));
        rows.extend(question.options.iter().map(|option| ("option", option.clone())));
    }
    let signs = reasons.signs.iter();
    rows.extend(
        signs.map(|sign| ("holds", format!("{}, for {}: {}", rule(&sign.rule), name_of(sign.state), sign.evidence))),
    );
    rows
}

/// What the rules were given, besides the screen.
fn facts(pane: &Pane) -> Vec<Row> {
    let processes = match &pane.foreground {
        None => "out of reach".into(),
        Some(Job { holder: Holder::Program, names, .. }) => names.join(" "),
        Some(Job { holder: Holder::Shell, names, .. }) => format!("{} (an interactive shell)", names.join(" ")),
        Some(Job { holder: Holder::RemoteShell, names, .. }) => {
            format!("{} (leads to another terminal)", names.join(" "))
        }
    };
    let facts = [
        ("title", Some(pane.title.trim().into())),
        ("job", pane.job.clone()),
        ("processes", Some(processes)),
        ("screen", Some(if pane.alternate_screen { "alternate" } else { "main" }.into())),
        ("silent", pane.silent_for.map(|silence| format!("{} s", silence.as_secs()))),
        ("status", pane.agent_status.clone()),
    ];
    facts.into_iter().filter_map(|(label, fact)| Some((label, fact?))).collect()
}

/// Where the person's rules are. Their mistakes have gone to stderr by now.
fn own_rules() -> Option<Row> {
    let path = rule_file::path()?;
    let remark = match rule_file::warnings().len() {
        0 if path.exists() => String::new(),
        0 => " (create it to add or replace rules)".into(),
        mistakes => format!(" (mistakes: {mistakes})"),
    };
    Some(("own rules", format!("{}{remark}", path.display())))
}

/// A state or a health as the tools name it.
pub(super) fn name_of(state: impl serde::Serialize) -> String {
    serde_json::json!(state).as_str().unwrap_or_default().into()
}

/// Lines up a row's text, and drops control characters so that a pane cannot drive the person's terminal.
fn render(label: &str, text: &str) -> String {
    let lines = Vec::from_iter(text.lines().map(|line| line.replace(char::is_control, "")));
    format!("{label:<10}{}\n", lines.join(&format!("\n{:10}", "")))
}
