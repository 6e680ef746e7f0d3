//! The closed set of commands that the observer can send to tmux.
//!
//! Formats are `&'static str`, so caller text cannot be in one. It appears only as an option's value,
//! which tmux stores unexpanded, and reaches a title or a message by a reference to that option.

use std::fmt;
use std::time::Duration;

use crate::model::UserVariable;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct PaneNumber(pub u32);

impl PaneNumber {
    pub fn parse(text: &str) -> Option<Self> {
        let digits = text.strip_prefix('%').filter(|digits| digits.bytes().all(|byte| byte.is_ascii_digit()))?;
        digits.parse().ok().map(Self)
    }
}

impl fmt::Display for PaneNumber {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "%{}", self.0)
    }
}

/// The options that may be written.
#[derive(Clone, Copy, Debug)]
pub enum TmuxOption<'a> {
    User(PaneNumber, &'a UserVariable),
    /// The last title that any copy of this server set, to tell it from the person's own.
    Title(PaneNumber),
    /// The tab style that this pane asks for.
    PaneTabStyle(PaneNumber),
    SavedTitle(PaneNumber),
    SavedBadge(PaneNumber),
    SavedTabStyle(PaneNumber),
    SavedCurrentTabStyle(PaneNumber),
    TabStyle(PaneNumber),
    CurrentTabStyle(PaneNumber),
    /// The last tab style that any copy of this server set, to tell it from the person's own.
    OurTabStyle(PaneNumber),
    /// Holds a message for the moment that it takes to show it.
    Message,
}

pub const USER_PREFIX: &str = "@mcp_user_";

/// What a capture's text looks like.
#[derive(Clone, Copy, Debug, Default)]
pub struct Form {
    /// With the escape sequences for colours and attributes.
    pub styled: bool,
    /// The rows of a wrapped line as one.
    pub joined: bool,
    /// From the copy that copy mode shows. Needs 3.6.
    pub frozen: bool,
    /// With the spaces at the end of each row.
    pub spaced: bool,
    /// Without the cells that were never written. Needs 3.4.
    pub unpadded: bool,
    /// Each row after its flags: wrapped, prompt or output. Needs 3.7.
    pub flagged: bool,
}

impl Form {
    fn flags(self) -> String {
        let Self { styled, joined, frozen, spaced, unpadded, flagged } = self;
        let letters = [(styled, 'e'), (joined, 'J'), (frozen, 'M'), (spaced, 'N'), (unpadded, 'T'), (flagged, 'F')];
        "-p".chars().chain(letters.into_iter().filter_map(|(wanted, letter)| wanted.then_some(letter))).collect()
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Command<'a> {
    /// Prints one record. With an unknown pane it succeeds, and the fields are empty.
    Print(PaneNumber, &'a [&'static str]),
    /// Prints one record about the server, and the pane that a command with no target would act on.
    PrintGlobal(&'a [&'static str]),
    /// Holds up this client alone. It is `run-shell` with a delay and no command, so nothing is run.
    Pause(Duration),
    ListPanes(&'a [&'static str]),
    ListClients(&'a [&'static str]),
    /// Rows count from the top of the screen; `None` is the oldest row, or the last.
    Capture {
        pane: PaneNumber,
        start: Option<i64>,
        end: Option<i64>,
        form: Form,
    },
    /// The main screen, while a full-screen program covers it.
    CaptureCovered(PaneNumber),
    /// Prints the option's own value, and nothing if it only inherits one.
    Show(TmuxOption<'a>),
    ShowPaneOptions(PaneNumber),
    Set(TmuxOption<'a>, &'a str),
    Unset(TmuxOption<'a>),
    /// Does not select the pane.
    ApplyTitle(PaneNumber),
    /// With no client, on the one used last.
    ShowMessage {
        client: Option<&'a str>,
    },
}

impl Command<'_> {
    /// What it costs the server, as about so many captured rows. `None` if it writes or waits, or has no bound.
    pub fn rows_read(&self) -> Option<u64> {
        match *self {
            Self::Print(..) | Self::PrintGlobal(_) | Self::ListClients(_) => Some(5),
            Self::Show(_) | Self::ShowPaneOptions(_) => Some(5),
            Self::ListPanes(_) => Some(1000),
            Self::Capture { start, end, .. } => start.map(|start| start.abs_diff(end.unwrap_or(50))),
            Self::CaptureCovered(_) => Some(50),
            Self::Pause(_) | Self::Set(..) | Self::Unset(_) | Self::ApplyTitle(_) | Self::ShowMessage { .. } => None,
        }
    }

    /// The pane and the format of a command that only prints one record.
    pub fn message(&self, separator: &str) -> Option<(Option<PaneNumber>, String)> {
        match *self {
            Self::Print(pane, fields) => Some((Some(pane), record(fields, separator))),
            Self::PrintGlobal(fields) => Some((None, record(fields, separator))),
            _ => None,
        }
    }

    /// `separator` goes around each field of a record.
    pub fn words(&self, separator: &str) -> Vec<String> {
        let record = |fields: &[&str]| record(fields, separator);
        let bound = |row: Option<i64>| row.map_or("-".into(), |row| row.clamp(i32::MIN.into(), 32_767).to_string());
        let words = |words: &[&str]| words.iter().map(|word| (*word).to_owned()).collect::<Vec<_>>();
        let on =
            |pane: PaneNumber, head: &[&str], tail: &[&str]| words(&[head, &["-t", &pane.to_string()], tail].concat());
        let option = |head: &[&str], option: TmuxOption, value: &[&str]| {
            let (scope, pane, name) = match option {
                TmuxOption::User(pane, name) => ("-p", pane, format!("{USER_PREFIX}{}", name.as_str())),
                TmuxOption::Title(pane) => ("-p", pane, "@mcp_title".into()),
                TmuxOption::PaneTabStyle(pane) => ("-p", pane, "@mcp_pane_tab_style".into()),
                TmuxOption::SavedTitle(pane) => ("-p", pane, "@mcp_saved_title".into()),
                TmuxOption::SavedBadge(pane) => ("-p", pane, "@mcp_saved_badge".into()),
                TmuxOption::SavedTabStyle(pane) => ("-w", pane, "@mcp_saved_tab_style".into()),
                TmuxOption::SavedCurrentTabStyle(pane) => ("-w", pane, "@mcp_saved_current_tab_style".into()),
                TmuxOption::TabStyle(pane) => ("-w", pane, "window-status-style".into()),
                TmuxOption::CurrentTabStyle(pane) => ("-w", pane, "window-status-current-style".into()),
                TmuxOption::OurTabStyle(pane) => ("-w", pane, "@mcp_tab_style".into()),
                TmuxOption::Message => return words(&[head, &["-g", "--", "@mcp_message"], value].concat()),
            };
            on(pane, &[head, &[scope]].concat(), &[&["--", &name], value].concat())
        };
        match *self {
            Self::Print(pane, fields) => display_message(Some(pane), record(fields)),
            Self::PrintGlobal(fields) => display_message(None, record(fields)),
            Self::Pause(pause) => words(&["run-shell", "-d", &format!("{:.3}", pause.as_secs_f64())]),
            Self::ListPanes(fields) => words(&["list-panes", "-a", "-F", &record(fields)]),
            Self::ListClients(fields) => words(&["list-clients", "-F", &record(fields)]),
            Self::Capture { pane, start, end, form } => {
                on(pane, &["capture-pane", &form.flags()], &["-S", &bound(start), "-E", &bound(end)])
            }
            Self::CaptureCovered(pane) => on(pane, &["capture-pane", "-peJaq"], &[]),
            Self::Show(name) => option(&["show-options", "-qv"], name, &[]),
            Self::ShowPaneOptions(pane) => on(pane, &["show-options", "-p"], &[]),
            Self::Set(name, value) => option(&["set-option"], name, &[value]),
            Self::Unset(name) => option(&["set-option", "-u"], name, &[]),
            Self::ApplyTitle(pane) => on(pane, &["select-pane"], &["-T", "#{@mcp_title}"]),
            Self::ShowMessage { client } => {
                let target = client.map_or(Vec::new(), |client| vec!["-c", client]);
                words(&[&["display-message", "-d", "5000"], &target[..], &["#{@mcp_message}"]].concat())
            }
        }
    }
}

fn record(fields: &[&str], separator: &str) -> String {
    format!("{separator}{}{separator}", fields.join(separator))
}

/// The words of the command that prints a format.
pub fn display_message(pane: Option<PaneNumber>, format: String) -> Vec<String> {
    // tmux 3.2 crashes if it is asked for this time about a pane that is gone.
    let format = format.replace("#{window_activity}", "#{?pane_id,#{window_activity},}");
    let target = pane.into_iter().flat_map(|pane| ["-t".into(), pane.to_string()]);
    ["display-message".into(), "-p".into()].into_iter().chain(target).chain([format]).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_these_commands_can_be_sent() {
        let (pane, variable) = (PaneNumber(1), UserVariable::badge());
        let after = |command: &Command| match command {
            // A new variant fails to compile here until it is added to the chain, and so to the list.
            Command::Print(..) => Some(Command::PrintGlobal(&["F"])),
            Command::PrintGlobal(_) => Some(Command::Pause(Duration::from_millis(30))),
            Command::Pause(_) => Some(Command::ListPanes(&["F"])),
            Command::ListPanes(_) => Some(Command::ListClients(&["F"])),
            Command::ListClients(_) => Some(Command::Capture {
                pane,
                start: Some(-5),
                end: None,
                form: Form { styled: true, joined: true, ..Form::default() },
            }),
            Command::Capture { .. } => Some(Command::CaptureCovered(pane)),
            Command::CaptureCovered(_) => Some(Command::Show(TmuxOption::TabStyle(pane))),
            Command::Show(_) => Some(Command::ShowPaneOptions(pane)),
            Command::ShowPaneOptions(_) => Some(Command::Set(TmuxOption::User(pane, &variable), "TEXT")),
            Command::Set(..) => Some(Command::Unset(TmuxOption::Message)),
            Command::Unset(_) => Some(Command::ApplyTitle(pane)),
            Command::ApplyTitle(_) => Some(Command::ShowMessage { client: Some("TTY") }),
            Command::ShowMessage { .. } => None,
        };
        let all = std::iter::successors(Some(Command::Print(pane, &["F"])), after);
        assert_eq!(
            all.map(|command| command.words("|").join(" ")).collect::<Vec<_>>(),
            [
                "display-message -p -t %1 |F|",
                "display-message -p |F|",
                "run-shell -d 0.030",
                "list-panes -a -F |F|",
                "list-clients -F |F|",
                "capture-pane -peJ -t %1 -S -5 -E -",
                "capture-pane -peJaq -t %1",
                "show-options -qv -w -t %1 -- window-status-style",
                "show-options -p -t %1",
                "set-option -p -t %1 -- @mcp_user_badge TEXT",
                "set-option -u -g -- @mcp_message",
                "select-pane -t %1 -T #{@mcp_title}",
                "display-message -d 5000 -c TTY #{@mcp_message}",
            ]
        );
    }
}
