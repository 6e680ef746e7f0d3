//! `setup --undo`: taking back what the journal lists, newest first.

use std::path::Path;

use super::dialogue::Dialogue;
use super::edit::{self, Change};
use super::files::{self, Revision};
use super::journal::Journal;
use crate::cli::feedback;
use crate::cli::privacy::Privacy;

pub fn run(dialogue: &mut Dialogue) -> Result<(), String> {
    let places = dialogue.places;
    let journal = Journal::load(places)?;
    // They may guard a server that `setup` did not register, such as a bundle.
    if let Some(kept) = Privacy::load().ok().flatten().map(|kept| kept.describe()).filter(|kept| !kept.is_empty()) {
        let file = places.show(&Privacy::path().unwrap_or_default());
        dialogue.item(&format!("Your privacy settings stay. To drop them, delete {file}."), &kept);
    }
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
    feedback::forget_all();
    journal.save()
}

fn revert(dialogue: &Dialogue, file: &Path, changes: &[Change]) -> Result<(), String> {
    let shown = dialogue.places.show(file);
    files::retry(|| {
        let (found, revision) = files::read_whole(file, |found| {
            found.map(|found| Ok((found.to_vec(), edit::revert(changes, found)?))).transpose()
        })?;
        let Some((found, reverted)) = found else { return Ok(Some(())) };
        match reverted.contents {
            Some(left) if left == found => {}
            Some(left) if files::write(file, &left, files::PRIVATE, Some(revision))? => {
                dialogue.say(format!("Restored {shown}"));
            }
            None if revision == Revision::of(file) => {
                files::remove(file)?;
                dialogue.say(format!("Removed {shown}"));
            }
            _ => return Ok(None),
        }
        reverted
            .kept
            .iter()
            .for_each(|key| dialogue.say(format!("Kept {key} in {shown}, which has been changed since.")));
        Ok(Some(()))
    })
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
