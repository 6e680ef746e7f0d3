//! `setup`: making the plan, and carrying it out.

use std::path::Path;

use super::clients::{self, Client};
use super::dialogue::Dialogue;
use super::feedback::Hooks;
use super::flags::{Flag, Launch};
use super::journal::Journal;
use super::program::Program;
use super::restrictions::Restrictions;
use super::task::{Part, Task};
use super::{Options, PROGRAM, files, readers, startup};
use crate::cli::privacy::Privacy;
use crate::system::files::on_path;

/// A part that has a question of its own.
pub struct Offer {
    part: Part,
    /// As `--with` spells it.
    pub name: &'static str,
    question: &'static str,
    /// It widens what agents get, so `--yes` does not agree to it.
    widens: bool,
}

pub const OFFERS: [Offer; 3] = [
    Offer {
        part: Part::Readers,
        name: "readers",
        question: "Let agents read your panes without asking each time?",
        widens: true,
    },
    Offer {
        part: Part::Feedback,
        name: "feedback",
        question: "Tell agents, unasked, what runs in their project and what their edits break?",
        widens: true,
    },
    Offer { part: Part::History, name: "history", question: "Raise tmux's history limit?", widens: false },
];

pub fn run(dialogue: &mut Dialogue, options: &Options, server_flags: &[String]) -> Result<(), String> {
    let places = dialogue.places;
    let unchanged = |problem: String| format!("Nothing was changed. {problem}");
    let program = Program::locate(places, &Journal::load(places)?)?;
    let (path, clients) = (Path::new(&program.path), clients::installed(places, &program.path));
    let (privacy_flags, given): (Vec<_>, _) = Flag::split(server_flags).into_iter().partition(Flag::is_privacy);
    let restrictions = Restrictions::plan(dialogue, &clients, &privacy_flags, &options.forget).map_err(unchanged)?;
    let (inherited, privacy) = (inherited_flags(&clients), &restrictions.after);
    let launch = Launch { path: &program.path, given, inherited, forgotten: &options.forget, privacy };

    restrictions.show(dialogue);
    if program.copy.is_some() {
        let reason = "copy it here, since it now runs from a cache or a temporary directory".to_owned();
        dialogue.item(&format!("This program: {}", places.show(path)), &[reason]);
    }
    let mut tasks = run_step(plan(dialogue, options, &clients, &launch), |task| show(dialogue, options, task));
    if tasks.is_empty() && program.copy.is_none() && !restrictions.is_needed() {
        dialogue.say("Nothing to change.");
        say_what_is_in_the_way(dialogue, options, &clients, privacy);
        return Ok(());
    }
    if !dialogue.agrees()? {
        return Ok(());
    }
    for Offer { part, name, question, .. } in OFFERS {
        let is_open = tasks.iter().any(|task| task.part == part) && !options.with.iter().any(|with| with == name);
        if is_open && !dialogue.accepts(question) {
            tasks.retain(|task| task.part != part);
        }
    }

    let _turn = dialogue.take_turn();
    let mut journal = Journal::load(places)?;
    // These come first, since the entries are about to lose their own privacy flags.
    restrictions.store().map_err(unchanged)?;
    if let Some(contents) = &program.copy {
        let note = |journal: &mut Journal| drop(journal.copies.insert(path.into(), files::fingerprint(contents)));
        let copied = journal.write_ahead(note, path, contents, 0o755, None);
        copied.map_err(|problem| format!("No client was changed. {}: {problem}.", places.show(path)))?;
    }
    let done = run_step(tasks, |task| {
        task.perform(&mut journal).inspect_err(|problem| dialogue.left_alone(&task.file, problem))?;
        dialogue.say(format!("Changed {}", places.show(&task.file)));
        Ok(true)
    });
    say_what_is_in_the_way(dialogue, options, &clients::installed(places, &program.path), privacy);
    say_what_is_next(dialogue, &done, &program.path);
    Ok(())
}

/// The flags that say where the terminals and the audit log are, from the first entry that has any.
fn inherited_flags(clients: &[Client]) -> Vec<Flag> {
    let entries = clients.iter().flat_map(Client::entries_for_every_project);
    let can_be_shared = |flag: &Flag| flag.is_inherited() && !flag.has_variable();
    let mut flags = entries.map(|(_, entry)| Vec::from_iter(entry.flags().into_iter().filter(can_be_shared)));
    flags.find(|flags| !flags.is_empty()).unwrap_or_default()
}

fn plan(dialogue: &Dialogue, options: &Options, clients: &[Client], launch: &Launch) -> Vec<Task> {
    if clients.is_empty() {
        let line = shell_words::quote(launch.path).into_owned();
        dialogue.item(&format!("{}. Another client can run:", clients::none_found()), &[line]);
    }
    let wanted = clients.iter().filter(|client| !options.skip.contains(&client.kind.part));
    let mut tasks = Vec::from_iter(wanted.clone().map(|client| client.registration(launch)));
    tasks.extend(startup::hooks(dialogue.places, launch.path));
    tasks.extend(wanted.clone().filter_map(readers::allow));
    tasks.extend(wanted.filter_map(Hooks::of).map(|hooks| hooks.task(launch)));
    tasks.extend(startup::history(dialogue.places));
    tasks.retain(|task| !options.skip.contains(&task.part));
    let is_unasked =
        |offer: &&Offer| offer.widens && options.yes && !options.with.iter().any(|with| with == offer.name);
    for Offer { part, name, question, .. } in OFFERS.iter().filter(is_unasked) {
        if tasks.iter().any(|task| task.part == *part && task.is_needed() == Ok(true)) {
            dialogue.say(format!("{question} --yes leaves that out. To agree, add --with {name}."));
        }
        tasks.retain(|task| task.part != *part);
    }
    tasks
}

/// Keeps the tasks for which `step` gives true. A client whose registration fails gets no optional part, since an
/// allowance without our entry could come to apply to another server of that name.
fn run_step(mut tasks: Vec<Task>, mut step: impl FnMut(&Task) -> Result<bool, String>) -> Vec<Task> {
    let mut failed = Vec::new();
    tasks.retain(|task| {
        let is_orphan = is_optional(task.part) && failed.contains(&task.owner);
        !is_orphan && step(task).inspect_err(|_| failed.push(task.owner)) == Ok(true)
    });
    tasks
}

/// Prints a task's part of the plan, and says whether it has anything to do.
fn show(dialogue: &mut Dialogue, options: &Options, task: &Task) -> Result<bool, String> {
    let heading = format!("{}: {}", task.owner, dialogue.places.show(&task.file));
    let is_open = |offer: &Offer| offer.part == task.part && !options.with.iter().any(|with| with == offer.name);
    let (needed, is_asked_about) = (task.is_needed(), !options.yes && OFFERS.iter().any(is_open));
    match &needed {
        Ok(true) if is_asked_about => dialogue.item(&format!("{heading} (optional, asked next)"), &task.description),
        Ok(true) => dialogue.item(&heading, &task.description),
        Ok(false) => dialogue.say(format!("{heading} is set up already")),
        Err(problem) => dialogue.left_alone(&task.file, problem),
    }
    needed
}

fn is_optional(part: Part) -> bool {
    OFFERS.iter().any(|offer| offer.part == part)
}

/// Names the entries that will not start this server. The person has switched them off, so that is theirs to change.
fn say_what_is_in_the_way(dialogue: &Dialogue, options: &Options, clients: &[Client], privacy: &Privacy) {
    let wanted =
        clients.iter().filter(|client| !options.skip.contains(&client.kind.part) && !client.entries.is_empty());
    let findings = wanted.flat_map(|client| client.findings(dialogue.places, *privacy != Privacy::default()));
    findings.filter_map(Result::err).for_each(|finding| dialogue.say(finding));
}

fn say_what_is_next(dialogue: &Dialogue, tasks: &[Task], path: &str) {
    dialogue.say("\nRestart your clients and open a new shell, so that they read these files.");
    if let Some(task) = tasks.iter().rfind(|task| task.part == Part::History) {
        let file = shell_words::quote(&task.file.to_string_lossy()).into_owned();
        dialogue.say(format!("If tmux is running, this lengthens the history of new panes: tmux source-file {file}"));
    }
    let is_on_path = on_path(PROGRAM).next().is_some_and(|found| found == Path::new(path));
    let command = shell_words::quote(if is_on_path { PROGRAM } else { path });
    dialogue.say(format!("To check: {command} doctor\nTo undo:  {command} setup --undo"));
}
