//! `setup`: making the plan, and carrying it out.

use std::path::Path;

use super::clients::{self, Launch};
use super::dialogue::Dialogue;
use super::journal::Journal;
use super::places::on_path;
use super::program::Program;
use super::task::{Part, Task};
use super::{PROGRAM, files, startup};

/// The parts that get a question of their own.
const OFFERS: [(Part, &str); 2] = [
    (Part::Readers, "Let agents read your panes without asking each time?"),
    (Part::History, "Raise tmux's history limit?"),
];

pub fn run(dialogue: &mut Dialogue, skipped: &[Part], flags: &[String]) -> Result<(), String> {
    let places = dialogue.places;
    let program = Program::locate(places, &Journal::load(places)?)?;
    let path = Path::new(&program.path);
    if program.copy.is_some() {
        let reason = "copy it here, since it now runs from a cache or a temporary directory".to_owned();
        dialogue.item(&format!("This program: {}", places.show(path)), &[reason]);
    }
    let first_flags = if flags.is_empty() { &clients::flags_in_use(places, &program.path) } else { flags };
    let mut tasks = plan(dialogue, skipped, &Launch { path: &program.path, flags, first_flags });
    tasks.retain(|task| show(dialogue, task));
    if tasks.is_empty() && program.copy.is_none() {
        dialogue.say("Nothing to change.");
        return Ok(());
    }
    if !dialogue.agrees()? {
        return Ok(());
    }
    for (part, question) in OFFERS {
        if tasks.iter().any(|task| task.part == part) && !dialogue.accepts(question) {
            tasks.retain(|task| task.part != part);
        }
    }

    let _turn = dialogue.take_turn();
    let mut journal = Journal::load(places)?;
    if let Some(contents) = &program.copy {
        let note = |journal: &mut Journal| drop(journal.copies.insert(path.into(), files::fingerprint(contents)));
        let copied = journal.write_ahead(note, path, contents, 0o755);
        copied.map_err(|problem| format!("Nothing was changed. {}: {problem}.", places.show(path)))?;
    }
    for task in &tasks {
        match task.perform(&mut journal) {
            Ok(()) => dialogue.say(format!("Changed {}", places.show(&task.file))),
            Err(problem) => dialogue.left_alone(&task.file, &problem),
        }
    }
    say_what_is_next(dialogue, &tasks, &program.path);
    Ok(())
}

fn plan(dialogue: &Dialogue, skipped: &[Part], launch: &Launch) -> Vec<Task> {
    let tools = crate::tools::catalog::all();
    let readers = Vec::from_iter(tools.iter().filter(|tool| tool.access.read_only).map(|tool| tool.name));
    let clients = clients::installed(dialogue.places);
    if clients.is_empty() {
        dialogue.say("Claude Code, Claude Desktop, Codex and Gemini CLI were not found. Another client can run:");
        dialogue.say(format!("    {}", shell_words::quote(launch.path)));
    }
    let wanted = clients.iter().filter(|client| !skipped.contains(&client.part));
    let mut tasks = Vec::from_iter(wanted.flat_map(|client| client.tasks(launch, &readers)));
    tasks.extend(startup::hooks(dialogue.places, launch.path));
    tasks.extend(startup::history(dialogue.places));
    tasks.retain(|task| !skipped.contains(&task.part));
    tasks.sort_by_key(|task| is_optional(task.part));
    tasks
}

/// Prints a task's part of the plan, and says whether it has anything to do.
fn show(dialogue: &mut Dialogue, task: &Task) -> bool {
    let heading = format!("{}: {}", task.owner, dialogue.places.show(&task.file));
    let needed = task.is_needed();
    match &needed {
        Ok(true) if is_optional(task.part) => dialogue.item(&format!("{heading} (optional)"), &task.description),
        Ok(true) => dialogue.item(&heading, &task.description),
        Ok(false) => dialogue.say(format!("{heading} is set up already")),
        Err(problem) => dialogue.left_alone(&task.file, problem),
    }
    needed == Ok(true)
}

fn is_optional(part: Part) -> bool {
    OFFERS.iter().any(|(offer, _)| *offer == part)
}

fn say_what_is_next(dialogue: &Dialogue, tasks: &[Task], path: &str) {
    dialogue.say("\nRestart your clients and open a new shell, so that they read these files.");
    if let Some(task) = tasks.iter().find(|task| task.part == Part::History) {
        let file = shell_words::quote(&task.file.to_string_lossy()).into_owned();
        dialogue.say(format!("If tmux is running, this lengthens the history of new panes: tmux source-file {file}"));
    }
    let is_on_path = on_path(PROGRAM).first().is_some_and(|found| found == Path::new(path));
    let command = shell_words::quote(if is_on_path { PROGRAM } else { path });
    dialogue.say(format!("To check: {command} doctor\nTo undo:  {command} setup --undo"));
}
