//! Judges a pane that holds no agent: a shell, a build, a program that asks something.

use super::program::Program;
use super::rule_set::StateRules;
use super::rules::{PROMPT, Place, Rule};
use super::screen::Screen;
use super::view::View;
use super::{LastCommand, Question, State, Verdict};
use crate::analysis::programs::{is_failure, is_interruption, is_prompt_sign};
use crate::model::Holder;

/// Goes from the most direct evidence to the least: a question on screen, what an agent reported, how the last command
/// ended, the look of the screen, and last the job.
pub fn judge(rulebook: &StateRules, screen: &Screen) -> Verdict {
    let view = View::plain(screen);
    let first_that_holds = |is_tried: &dyn Fn(&Rule) -> bool| {
        // What is above a shell's prompt is over.
        let can_hold =
            |rule: &Rule| !screen.at_shell_prompt || rule.place == Place::Processes && !shell_has_terminal(screen);
        let mut rules = rulebook.rules_of(PROMPT).filter(|rule| is_tried(rule) && can_hold(rule));
        rules.find_map(|rule| view.find(rule)).map(|found| view.verdict(&found))
    };
    // A prompt of an unfamiliar shape raises no doubt where the shell is known to have the terminal.
    let is_at_own_prompt =
        shell_has_terminal(screen) && !screen.cursor_text().ends_with(':') && screen.cursor.is_some();
    // A sign of work comes before the questions that it would otherwise be taken for.
    let is_direct = |rule: &Rule| match rule.state {
        State::Running => !screen.has_finished_command(),
        state => rule.is_own || state == State::NeedsInput,
    };
    first_that_holds(&is_direct)
        .or_else(|| {
            reported_status(screen)
                .filter(|reported| still_holds(reported, screen))
                .map(|reported| doubted(reported, screen))
        })
        .or_else(|| screen.seen.last_command.filter(|_| screen.has_finished_command()).and_then(ending))
        .or_else(|| first_that_holds(&|rule| !is_direct(rule) && !is_at_own_prompt))
        .unwrap_or_else(|| foreground_job(screen))
}

/// A pane whose program has ended has failed, unless it is known to have succeeded or been interrupted.
pub fn dead_pane(last_command: Option<LastCommand>) -> Verdict {
    let (state, how) = match last_command.filter(|last| !matches!(last, LastCommand::Ended)).and_then(ending) {
        Some(verdict) => (verdict.state, verdict.evidence),
        None => (State::Failed, "its status is unknown".into()),
    };
    Verdict::new("pane.dead", state, format!("the pane's program has ended: {how}"))
}

/// What an agent said of itself with `set_status`.
pub fn reported_status(screen: &Screen) -> Option<Verdict> {
    let status = screen.seen.agent_status?;
    let state = match status {
        "working" => State::Running,
        "waiting" => State::NeedsInput,
        "failed" => State::Failed,
        "done" => State::Idle,
        _ => return None,
    };
    let mut verdict = Verdict::new("pane.reported-status", state, format!("agent_status is {status}"));
    if state == State::NeedsInput {
        verdict.question = Some(Question { text: "The agent says that it is waiting.".into(), options: Vec::new() });
    }
    Some(verdict)
}

/// Whether a reported status outlasts what the pane shows. "working" and "done" end when the shell is back.
fn still_holds(reported: &Verdict, screen: &Screen) -> bool {
    let is_back_in_shell = screen.at_shell_prompt || screen.has_finished_command();
    !(is_back_in_shell && matches!(reported.state, State::Running | State::Idle))
}

/// Doubts "done" while a command runs: that is either an agent that we do not know, or was started since.
fn doubted(reported: Verdict, screen: &Screen) -> Verdict {
    if reported.state == State::Idle && screen.program == Some(Program::Batch) {
        let evidence = "agent_status is done, but a command is in the foreground";
        return Verdict::new("pane.signs-disagree", State::Unknown, evidence);
    }
    reported
}

/// The state in which a command's end leaves a pane. `None` while it runs.
fn ending(command: LastCommand) -> Option<Verdict> {
    let (state, evidence) = match command {
        LastCommand::Running => return None,
        LastCommand::Ended => (State::Idle, "ended; its status is unknown".into()),
        LastCommand::AnsweredNo => (State::Idle, "answered no, with status 1".into()),
        LastCommand::Stopped => (State::Idle, "was stopped, and has not finished".into()),
        LastCommand::Exited(0) => (State::Idle, "exited with status 0".into()),
        LastCommand::Exited(status) if !is_failure(status) => {
            (State::Idle, format!("was interrupted or suspended (status {status})"))
        }
        LastCommand::Exited(status) => (State::Failed, format!("exited with status {status}")),
        LastCommand::Killed(signal) if is_interruption(signal) => {
            (State::Idle, format!("was interrupted (signal {signal})"))
        }
        LastCommand::Killed(signal) => (State::Failed, format!("was killed by signal {signal}")),
        LastCommand::SaidToFail(line) => (State::Failed, format!("is inferred to have failed, from: {}", line.trim())),
    };
    Some(Verdict::new("pane.last-command", state, format!("the last command {evidence}")))
}

/// Whether the process table shows an interactive shell in the foreground, and no command is known to run in it.
fn shell_has_terminal(screen: &Screen) -> bool {
    screen.seen.foreground.is_some_and(|job| job.holder == Holder::Shell)
        && !matches!(screen.seen.last_command, Some(LastCommand::Running))
}

fn foreground_job(screen: &Screen) -> Verdict {
    let job = screen.seen.job.unwrap_or("a command");
    let marked_running = matches!(screen.seen.last_command, Some(LastCommand::Running));
    let runs_a_script = screen.seen.foreground.is_some_and(|job| job.holder == Holder::Program);
    let prompt = |state| Verdict::new("pane.shell-prompt", state, format!("shell prompt: {}", screen.cursor_text()));
    let by_job = |state, evidence: &str| Verdict::new("pane.job", state, evidence);
    match screen.program {
        // Output can look like a prompt, and a command just entered still has its prompt on the cursor's line.
        Some(Program::Batch) if screen.at_shell_prompt => prompt(State::Unknown),
        _ if screen.at_shell_prompt && marked_running && !screen.cursor_text().ends_with(is_prompt_sign) => {
            prompt(State::Unknown)
        }
        Some(Program::Shell | Program::Remote | Program::Runtime) | None if screen.at_shell_prompt => {
            prompt(State::Idle)
        }
        _ if shell_has_terminal(screen) && !screen.cursor_text().is_empty() => prompt(State::Idle),
        // A pager shows its prompt only when it waits for a key, and not while it waits for more text.
        Some(Program::Pager) if screen.cursor_text().is_empty() => {
            by_job(State::Running, "a pager waits for more text")
        }
        Some(Program::Pager) if screen.seen.alternate_screen => {
            let question = Some(Question { text: "A pager is open.".into(), options: Vec::new() });
            Verdict { question, ..by_job(State::NeedsInput, &format!("pager: {job} is open")) }
        }
        Some(Program::Editor | Program::Pager | Program::Remote | Program::Interactive) => {
            by_job(State::Unknown, &format!("{job} is interactive, and shows no question"))
        }
        _ if screen.seen.alternate_screen => by_job(State::Unknown, "a full-screen program shows no question"),
        Some(Program::Shell) | None if marked_running => by_job(State::Running, "the last command has not ended"),
        Some(Program::Shell) | None if !runs_a_script => {
            by_job(State::Unknown, "no shell marks, and no prompt or question")
        }
        _ => by_job(State::Running, &format!("{job} is in the foreground")),
    }
}
