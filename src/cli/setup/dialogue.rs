//! Showing the plan to the person, and asking about it.

use std::fs::File;
use std::io::{IsTerminal, stdin, stdout};
use std::path::Path;
use std::process::ExitCode;

use super::Options;
use super::places::Places;
use crate::cli::output;

pub struct Dialogue<'a> {
    pub places: &'a Places,
    options: &'a Options,
    has_failed: bool,
}

impl<'a> Dialogue<'a> {
    pub fn new(places: &'a Places, options: &'a Options) -> Self {
        Self { places, options, has_failed: false }
    }

    pub fn say(&self, line: impl AsRef<str>) {
        output::line(line.as_ref());
    }

    /// Prints a heading with its lines below it.
    pub fn item(&self, heading: &str, lines: &[String]) {
        self.say(heading);
        lines.iter().for_each(|line| self.say(format!("    {line}")));
    }

    /// Names a file that could not be changed, and makes the exit status 1.
    pub fn left_alone(&mut self, file: &Path, problem: &str) {
        self.has_failed = true;
        self.say(format!("Left {} alone: {problem}. Mend that, and run this again.", self.places.show(file)));
    }

    /// Whether the plan is to be carried out.
    pub fn agrees(&self) -> Result<bool, String> {
        self.say("");
        if self.options.dry_run {
            self.say("Nothing was changed, because of --dry-run.");
            return Ok(false);
        }
        let can_ask = stdin().is_terminal() && stdout().is_terminal();
        if !self.options.yes && !can_ask {
            return Err("Nothing was changed, because there is no terminal to ask on. Add --yes to agree.".into());
        }
        let agrees = self.accepts("Make these changes?");
        if !agrees {
            self.say("Nothing was changed.");
        }
        Ok(agrees)
    }

    /// Asks until the answer is yes or no. An empty line and the end of input are no.
    pub fn accepts(&self, question: &str) -> bool {
        if self.options.yes {
            return true;
        }
        loop {
            output::text(&format!("{question} [y/N] "));
            match stdin().lines().next().and_then(Result::ok).unwrap_or_default().trim().to_lowercase().as_str() {
                "y" | "yes" => return true,
                "" | "n" | "no" => return false,
                _ => {}
            }
        }
    }

    /// Waits for any other `setup` to finish, where the file system has locks. Dropping the result ends the turn.
    pub fn take_turn(&self) -> Option<File> {
        File::open(&self.places.home).ok().filter(|home| home.lock().is_ok())
    }

    pub fn has_failed(&self) -> bool {
        self.has_failed
    }

    pub fn status(&self) -> ExitCode {
        if self.has_failed { ExitCode::FAILURE } else { ExitCode::SUCCESS }
    }
}
