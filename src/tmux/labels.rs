//! Labels as pane and window options, and putting back what the person had.

use std::collections::HashMap;

use super::Tmux;
use super::command::TmuxOption::{CurrentTabStyle, Message, OurTabStyle, TabStyle, Title, User};
use super::command::{Command, PaneNumber, TmuxOption};
use super::layout::title_text;
use crate::error::Result;
use crate::locked;
use crate::model::{Label, UserVariable};

/// What was there before our first write. Keys include the server's process, since ids start afresh with it.
#[derive(Default)]
pub struct Originals {
    panes: HashMap<String, PaneOriginal>,
    tab_styles: HashMap<String, [Option<String>; 2]>,
}

#[derive(Clone, Default)]
struct PaneOriginal {
    title: Option<String>,
    badge: Option<Option<String>>,
    tab_color: bool,
}

const FIELDS: [&str; 8] = [
    "#{pane_id}",
    "#{pid} #{start_time}",
    "#{window_id}",
    "#{pane_title}",
    "#{host}",
    "#{@mcp_user_agent_status}",
    "#{window-status-format}#{window-status-current-format}",
    "#{status-left}#{status-right}#{set-titles-string}#{?#{==:#{pane-border-status},off},,#{pane-border-format}}",
];

impl Tmux {
    pub(super) async fn apply(&self, pane: PaneNumber, label: Label<'_>) -> Result<Option<&'static str>> {
        let (badge_name, status_name) = (UserVariable::badge(), UserVariable::agent_status());
        let variable = User(pane, if let Label::Variable(name, _) = label { name } else { &badge_name });
        let options = [variable, TabStyle(pane), CurrentTabStyle(pane), OurTabStyle(pane)];
        let reply =
            self.run_on(pane, [Command::Print(pane, &FIELDS)].into_iter().chain(options.map(Command::Show))).await?;
        let [_, server, window, title, host, status, tab_formats, other_formats] = self.record(&reply, 0)?;
        let [value, style, current_style, our_style] = [1, 2, 3, 4].map(|index| reply.option(index));
        let (pane_key, window_key) = (format!("{server} {pane}"), format!("{server} {window}"));
        let is_ours = |style: &Option<String>| our_style.is_some() && *style == our_style;
        let persons_styles = [style.clone(), current_style].map(|style| Some(style).filter(|s| !is_ours(s)).flatten());
        let remember = |change: &dyn Fn(&mut PaneOriginal)| {
            change(locked(&self.originals).panes.entry(pane_key.clone()).or_default());
        };

        // A badge and status that another run of this server left must not pass for the person's own.
        let is_leftover = !status.is_empty() && value.is_some();

        match label {
            Label::Variable(_, text) | Label::Badge(text) => {
                let is_badge = matches!(label, Label::Badge(_));
                if is_badge {
                    remember(&|original| _ = original.badge.get_or_insert(value.clone().filter(|_| !is_leftover)));
                }
                // Every write redraws the attached clients.
                if value.as_deref() != Some(text) {
                    self.run([Command::Set(variable, text)]).await?;
                }
                let shows = tab_formats.contains("@mcp_user_badge") || other_formats.contains("@mcp_user_badge");
                Ok((is_badge && !shows).then_some(
                    "tmux has no badge, so it is not visible. To show it, the person adds #{@mcp_user_badge} to \
                     status-right or pane-border-format.",
                ))
            }
            Label::Title(text) => {
                remember(&|original| _ = original.title.get_or_insert(title_text(title.clone(), &reply.version)));
                let reply = self
                    .run(set_title(pane, text).into_iter().chain([Command::Print(pane, &["#{pane_title}"])]))
                    .await?;
                let [stored] = self.record(&reply, 3)?;
                let formats = tab_formats + &other_formats;
                Ok(if title_text(stored, &reply.version) != text {
                    Some("tmux did not keep the title exactly as given.")
                } else {
                    (!formats.contains("pane_title") && !formats.contains("#T"))
                        .then_some("No status or border format shows #{pane_title}, so the title is not visible.")
                })
            }
            Label::TabColor([red, green, blue]) => {
                remember(&|original| original.tab_color = true);
                locked(&self.originals).tab_styles.entry(window_key).or_insert(persons_styles);
                let is_light = 299 * u32::from(red) + 587 * u32::from(green) + 114 * u32::from(blue) > 128_000;
                let wanted =
                    format!("bg=#{red:02x}{green:02x}{blue:02x},fg={}", if is_light { "#000000" } else { "#ffffff" });
                if style.as_ref() != Some(&wanted) {
                    self.run(options[1..].iter().map(|option| Command::Set(*option, &wanted))).await?;
                }
                Ok(tab_formats
                    .contains("bg=")
                    .then_some("The status line's theme sets its own colours, which may hide this one."))
            }
            Label::Clear => {
                let remembered = locked(&self.originals).panes.get(&pane_key).cloned();
                let is_foreign = remembered.as_ref().is_none_or(|original| original.badge.is_none() && is_leftover);
                let note = is_foreign.then_some(
                    "This server has no memory of what the pane had before, so tmux's defaults were restored.",
                );
                let mut original = remembered.unwrap_or(PaneOriginal { title: Some(host), ..PaneOriginal::default() });
                if is_foreign {
                    (original.badge, original.tab_color) = (Some(None), true);
                }
                let saved = locked(&self.originals).tab_styles.get(&window_key).cloned();
                let styles = saved.filter(|_| is_ours(&style)).unwrap_or(persons_styles);
                let mut commands = vec![Command::Unset(User(pane, &status_name))];
                commands.extend(original.badge.iter().map(|badge| restore(variable, badge)));
                commands.extend(original.title.iter().flat_map(|title| set_title(pane, title)));
                if original.tab_color {
                    commands.extend([
                        restore(options[1], &styles[0]),
                        restore(options[2], &styles[1]),
                        Command::Unset(options[3]),
                    ]);
                }
                self.run(commands).await?;
                if original.tab_color {
                    locked(&self.originals).tab_styles.remove(&window_key);
                }
                // The empty record says that the pane is as the person had it, so a second clear changes nothing.
                remember(&|original| *original = PaneOriginal::default());
                Ok(note)
            }
        }
    }

    /// Shows a message on the status line of each attached terminal, and says whether there is one.
    pub(super) async fn show_message(&self, message: &str) -> Result<bool> {
        let reply = self.run([Command::ListClients(&["#{client_name}", "#{client_control_mode}"])]).await?;
        let mut clients: Vec<[String; 2]> = reply.records(0).ok_or_else(|| self.malformed())?;
        clients.retain(|[_, control]| control != "1");
        if clients.is_empty() {
            return Ok(false);
        }
        // Drawing the message reads `#[…]` as a style, and `##` as one `#`.
        let text = message.replace(char::is_control, " ").replace('#', "##");
        let mut shows = Vec::from_iter(clients.iter().map(|[client, _]| Command::ShowMessage { client: Some(client) }));
        // In 3.2 the flag that names a client takes no argument.
        if !reply.version.at_least(3, 3) {
            shows = vec![Command::ShowMessage { client: None }];
        }
        self.run([Command::Set(Message, &text)].into_iter().chain(shows).chain([Command::Unset(Message)])).await?;
        Ok(true)
    }
}

fn set_title(pane: PaneNumber, title: &str) -> [Command<'_>; 3] {
    [Command::Set(Title(pane), title), Command::ApplyTitle(pane), Command::Unset(Title(pane))]
}

fn restore<'a>(option: TmuxOption<'a>, value: &'a Option<String>) -> Command<'a> {
    value.as_ref().map_or(Command::Unset(option), |value| Command::Set(option, value))
}
