//! `setup --undo`: taking back what the journal lists, newest first.

use std::path::Path;

use super::dialogue::Dialogue;
use super::edit::Change;
use super::files;
use super::journal::Journal;

pub fn run(dialogue: &mut Dialogue) -> Result<(), String> {
    let places = dialogue.places;
    let journal = Journal::load(places)?;
    if journal.is_empty() {
        dialogue.say("Nothing to undo.");
        return Ok(());
    }
    for (file, changes) in &journal.changes {
        dialogue.item(&places.show(file), &Vec::from_iter(changes.iter().rev().map(Change::describe_revert)));
    }
    for copy in journal.copies.keys() {
        dialogue.item(&places.show(copy), &["remove this copy of the program".into()]);
    }
    if !dialogue.agrees()? {
        return Ok(());
    }

    let _turn = dialogue.take_turn();
    let mut journal = Journal::load(places)?;
    journal.changes.retain(|file, changes| {
        revert(dialogue, file, changes).inspect_err(|problem| dialogue.left_alone(file, problem)).is_err()
    });
    // A file that was left alone still names the copy, and the next attempt needs it.
    if !dialogue.has_failed() {
        journal.copies.retain(|copy, fingerprint| {
            remove_copy(dialogue, copy, fingerprint).inspect_err(|problem| dialogue.left_alone(copy, problem)).is_err()
        });
    }
    journal.save()
}

fn revert(dialogue: &Dialogue, file: &Path, changes: &[Change]) -> Result<(), String> {
    let (shown, found) = (dialogue.places.show(file), files::read(file)?);
    let mut contents = found.clone();
    for change in changes.iter().rev() {
        let Some(current) = &contents else { break };
        let reverted = change.revert(current)?;
        if let Some(key) = reverted.kept {
            dialogue.say(format!("Kept {key} in {shown}, which has been changed since."));
        }
        contents = reverted.contents;
    }
    match contents {
        unchanged if unchanged == found => Ok(()),
        Some(left) => files::write(file, &left, files::PRIVATE).map(|()| dialogue.say(format!("Restored {shown}"))),
        None => files::remove(file).map(|()| dialogue.say(format!("Removed {shown}"))),
    }
}

fn remove_copy(dialogue: &Dialogue, copy: &Path, fingerprint: &str) -> Result<(), String> {
    let shown = dialogue.places.show(copy);
    match files::read(copy)? {
        Some(contents) if files::fingerprint(&contents) == fingerprint && !copy.is_symlink() => {
            files::remove(copy)?;
            dialogue.say(format!("Removed {shown}"));
        }
        Some(_) => dialogue.say(format!("Kept {shown}, which has been replaced since.")),
        None => {}
    }
    Ok(())
}
