//! `doctor`: what works, what does not, and how to fix it.
//!
//! Each line starts with `ok`, `FAIL`, or `-` for what is missing but not needed. The exit status is 1 only if no
//! terminal can be reached.

use std::collections::BTreeMap;
use std::env::consts::{ARCH, OS};
use std::process::ExitCode;

use crate::cli::output;
use crate::cli::privacy::Privacy;
use crate::cli::setup::{self, AMPLE_HISTORY};
use crate::error::{Error, Result};
use crate::gate::{Gate, Handle};
use crate::model::Depth;
use crate::system::{process, rule_file};
use crate::text::{Frame, Numbering, Purpose, Span};

/// A history of fewer rows than this loses the start of a long build.
const LONG_BUILD_ROWS: u64 = 10_000;
/// How many panes a line names before it only counts the rest.
const MOST_NAMED: usize = 8;

pub async fn run(gate: &Gate, privacy: &Privacy) -> ExitCode {
    output::line(format!("mcp-server-iterm2 {} on {OS} {ARCH}", env!("CARGO_PKG_VERSION")));
    let doctor = Doctor { gate };
    let any_works = doctor.check_terminals().await;
    if any_works {
        doctor.check_all_panes().await;
    }
    doctor.check_process_tools().await;
    doctor.show_privacy(privacy);
    doctor.check_rule_file();
    for registration in setup::registrations(privacy) {
        match registration {
            Ok(finding) => doctor.say("ok", finding),
            Err(finding) => doctor.say("-", finding),
        }
    }
    if any_works { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

struct Doctor<'a> {
    gate: &'a Gate,
}

/// What is wrong with one terminal's panes, by their ids.
#[derive(Default)]
struct Findings<'a> {
    read: usize,
    unmarked: Vec<&'a str>,
    how_to_get_marks: &'static str,
    /// Those whose history limit is low, with the lowest.
    limited: Vec<&'a str>,
    lowest_limit: Option<u64>,
    /// Those that state no limit, but have dropped rows before holding many.
    overflowed: Vec<&'a str>,
}

impl Doctor<'_> {
    fn say(&self, verdict: &str, finding: String) {
        output::line(format!("{verdict:<5}{}", self.gate.redact_text(finding)));
    }

    /// Says whether any terminal can be reached.
    async fn check_terminals(&self) -> bool {
        let checks = self.gate.check().await;
        let any_works = checks.iter().any(|(_, version)| version.is_ok());
        for (name, version) in checks {
            match version {
                Ok(version) => self.say("ok", format!("{name}: connected, {version}")),
                Err(Error::Absent(_)) if any_works => self.say("-", format!("{name}: not running")),
                Err(error) => self.say("FAIL", error.to_string()),
            }
        }
        any_works
    }

    async fn check_all_panes(&self) {
        let listing = self.gate.list(Depth::Names).await;
        match &listing {
            Ok(listing) => self.say("ok", format!("panes in scope: {}", listing.panes.len())),
            Err(error) => self.say("FAIL", error.to_string()),
        }
        if let Err(error) = self.check_me().await {
            self.say("-", format!("me is unknown. {error}"));
        }
        if let Err(error) = self.check_guards().await {
            self.say("FAIL", error.to_string());
        }
        let panes = Vec::from_iter(listing.iter().flat_map(|listing| &listing.panes).map(|listed| &listed.handle));
        for (terminal, findings) in self.examine(&panes).await {
            self.report_marks(&terminal, &findings);
            self.report_histories(&terminal, &findings);
        }
    }

    async fn check_me(&self) -> Result<()> {
        let me = self.gate.resolve(None).await?;
        let (pane, method) = (me.info().await?, me.me_determined_by().await.unwrap_or("nothing"));
        self.say("ok", format!("me is {} on {}, determined by {method}", pane.id, me.terminal_name()));
        match me.marks(1).await? {
            Some(_) => self.say("ok", "this pane has shell marks".into()),
            None => self.say("-", "this pane has no shell marks".into()),
        }
        Ok(())
    }

    /// Says what each `--only` and `--hide` matches.
    async fn check_guards(&self) -> Result<()> {
        for guard in self.gate.report_guards().await? {
            let flag = guard.flag;
            if guard.matches.is_empty() {
                self.say("-", format!("{flag} matches no pane now"));
            } else {
                self.say("ok", format!("{flag} matches {}", guard.matches.join(", ")));
            }
            if !guard.unchecked.is_empty() {
                self.say("-", format!("{flag} also hides {}, which it cannot check", guard.unchecked.join(", ")));
            }
        }
        Ok(())
    }

    /// The findings for each terminal, by its name.
    async fn examine<'a>(&self, panes: &[&'a Handle<'_>]) -> BTreeMap<String, Findings<'a>> {
        let mut terminals = BTreeMap::<_, Findings>::new();
        for (pane, tail) in panes.iter().zip(self.gate.read_tails(panes, 0, 1).await) {
            let Ok(tail) = tail.inspect_err(|error| self.say("-", format!("{} was not read: {error}", pane.id())))
            else {
                continue;
            };
            let findings = terminals.entry(pane.terminal_name()).or_default();
            findings.read += 1;
            findings.how_to_get_marks = pane.traits().how_to_get_marks;
            if tail.marks.is_none() {
                findings.unmarked.push(pane.id());
            }
            let frame = tail.snapshot.frame;
            match frame.numbering {
                Numbering::Trimmed { history_limit: limit } if limit < LONG_BUILD_ROWS => {
                    findings.limited.push(pane.id());
                    findings.lowest_limit = Some(findings.lowest_limit.unwrap_or(limit).min(limit));
                }
                Numbering::Absolute if has_overflowed_early(pane, frame).await => findings.overflowed.push(pane.id()),
                _ => {}
            }
        }
        terminals
    }

    fn report_marks(&self, terminal: &str, Findings { read, unmarked, how_to_get_marks, .. }: &Findings) {
        let count = format!("{terminal}: {} of {read} panes have shell marks", read - unmarked.len());
        if unmarked.is_empty() {
            return self.say("ok", count);
        }
        self.say("-", format!("{count}, which give exit statuses. None in {}. {how_to_get_marks}", some_of(unmarked)));
    }

    fn report_histories(&self, terminal: &str, Findings { read, limited, overflowed, lowest_limit, .. }: &Findings) {
        let count = |panes: &[&str]| format!("{terminal}: {} of {read} panes ({})", panes.len(), some_of(panes));
        if let Some(rows) = lowest_limit {
            let remedy = format!(
                "Run `mcp-server-iterm2 setup --with history`, or put `set -g history-limit {AMPLE_HISTORY}` in tmux's \
                 configuration. Then load it and open new panes."
            );
            let fault = format!("have a history too short for a long build, down to {rows} rows");
            self.say("-", format!("{} {fault}. {remedy}", count(limited)));
        }
        if !overflowed.is_empty() {
            let remedy = "Unless you cleared them, raise Settings > Profiles > Terminal > Scrollback lines.";
            let fault = "have dropped rows, and hold a history too short for a long build";
            self.say("-", format!("{} {fault}. {remedy}", count(overflowed)));
        }
    }

    async fn check_process_tools(&self) {
        for (tool, time) in process::time_tools().await {
            match time {
                Ok(time) => self.say("ok", format!("{tool}: answers in {} ms", time.as_millis())),
                Err(error) if tool == "ps" => self.say("FAIL", format!("Panes' processes are unknown. {error}")),
                Err(error) => self.say("-", format!("Ports, and directories behind sudo, are unknown. {error}")),
            }
        }
    }

    fn show_privacy(&self, privacy: &Privacy) {
        let (settings, file) = (privacy.describe().join(", "), Privacy::path().unwrap_or_default());
        let finding = match (settings.is_empty(), file.exists()) {
            (true, _) => "nothing is stored. `setup` stores --hide, --only and --read-only".into(),
            (false, true) => format!("{} holds {settings}", file.display()),
            (false, false) => format!("an earlier `setup` was given {settings}. Run `setup` to store that"),
        };
        self.say("ok", format!("privacy: {finding}"));
    }

    fn check_rule_file(&self) {
        let warnings = rule_file::warnings();
        if let Some(path) = rule_file::path().filter(|path| warnings.is_empty() && path.exists()) {
            self.say("ok", format!("rules: {} has no mistakes", path.display()));
        }
        warnings.into_iter().for_each(|warning| self.say("FAIL", format!("rules: {warning}")));
    }
}

/// Whether rows are gone from a history that holds few, in a terminal that does not state its limit.
async fn has_overflowed_early(pane: &Handle<'_>, frame: Frame) -> bool {
    let top = pane.snapshot(Span::Rows { from: 0, count: 1 }, Purpose::Display).await;
    top.is_ok_and(|top| top.row_of(0) > 0 && frame.screen_top.saturating_sub(top.row_of(0)) < LONG_BUILD_ROWS)
}

fn some_of(ids: &[&str]) -> String {
    let named = ids[..ids.len().min(MOST_NAMED)].join(", ");
    if ids.len() > MOST_NAMED { format!("{named} and {} more", ids.len() - MOST_NAMED) } else { named }
}
