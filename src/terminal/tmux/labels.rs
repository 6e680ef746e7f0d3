//! Labels as pane and window options, and putting back what the person had.
//!
//! What the person had is saved in options too, so that every copy of this server, and a later release, can restore
//! it. Printed text cannot set an option. A saved value is `=` and the text, or `-` if there was none.

use super::Tmux;
use super::command::TmuxOption::{
    CurrentTabStyle, Message, OurTabStyle, PaneTabStyle, SavedBadge, SavedCurrentTabStyle, SavedTabStyle, SavedTitle,
    TabStyle, Title, User,
};
use super::command::{Command, PaneNumber, TmuxOption};
use super::layout::title_text;
use crate::error::Result;
use crate::model::{Label, UserVariable};

const FIELDS: [&str; 5] = [
    "#{pane_id}",
    "#{pane_title}",
    "#{window-status-format}#{window-status-current-format}",
    "#{status-left}#{status-right}#{set-titles-string}#{?#{==:#{pane-border-status},off},,#{pane-border-format}}",
    "#{P:#{pane_id}:#{@mcp_pane_tab_style} }",
];

/// How a pane looks now.
struct LabelState {
    title: String,
    tab_formats: String,
    all_formats: String,
    /// The tab style that another pane of the window asks for.
    neighbours_style: Option<String>,
}

type Note = Option<&'static str>;

impl Tmux {
    pub(super) async fn apply(&self, pane: PaneNumber, label: Label<'_>) -> Result<Note> {
        match label {
            Label::Variable(name, text) => self.set_variable(pane, name, text).await,
            Label::Badge(text) => self.set_badge(pane, text).await,
            Label::Title(text) => self.set_title(pane, text).await,
            Label::TabColor(rgb) => self.set_tab_color(pane, rgb).await,
            Label::Clear => {
                self.clear_texts(pane).await?;
                self.clear_tab_color(pane).await
            }
            Label::ClearTabColor => self.clear_tab_color(pane).await,
        }
    }

    /// The colour that the pane asks of its tab.
    pub(super) async fn tab_color(&self, pane: PaneNumber) -> Result<Option<[u8; 3]>> {
        let (_, [style]) = self.look(pane, [PaneTabStyle(pane)]).await?;
        let number = style.and_then(|style| u32::from_str_radix(style.strip_prefix("bg=#")?.get(..6)?, 16).ok());
        Ok(number.map(u32::to_be_bytes).map(|[_, red, green, blue]| [red, green, blue]))
    }

    async fn look<const N: usize>(
        &self,
        pane: PaneNumber,
        options: [TmuxOption<'_>; N],
    ) -> Result<(LabelState, [Option<String>; N])> {
        let reply =
            self.run_on(pane, [Command::Print(pane, &FIELDS)].into_iter().chain(options.map(Command::Show))).await?;
        let [id, title, tab_formats, other_formats, styles] = self.record(&reply, 0)?;
        let mut styles = styles.split(' ').filter_map(|entry| entry.split_once(':'));
        let label_state = LabelState {
            title: title_text(title, &reply.version),
            all_formats: other_formats + &tab_formats,
            tab_formats,
            neighbours_style: styles.find(|(pane, style)| *pane != id && !style.is_empty()).map(|pair| pair.1.into()),
        };
        Ok((label_state, std::array::from_fn(|index| reply.option(index + 1))))
    }

    async fn set_variable(&self, pane: PaneNumber, name: &UserVariable, text: &str) -> Result<Note> {
        let (_, [value]) = self.look(pane, [User(pane, name)]).await?;
        // Every write redraws the attached clients.
        if value.as_deref() != Some(text) {
            self.run([Command::Set(User(pane, name), text)]).await?;
        }
        Ok(None)
    }

    async fn set_badge(&self, pane: PaneNumber, text: &str) -> Result<Note> {
        let name = UserVariable::badge();
        let (label_state, [badge, saved]) = self.look(pane, [User(pane, &name), SavedBadge(pane)]).await?;
        if badge.as_deref() != Some(text) {
            let saved = saved.unwrap_or_else(|| to_saved(badge));
            self.run([Command::Set(SavedBadge(pane), &saved), Command::Set(User(pane, &name), text)]).await?;
        }
        Ok((!label_state.all_formats.contains("@mcp_user_badge")).then_some(
            "tmux has no badge, so it is not visible. To show it, the person adds #{@mcp_user_badge} to status-right \
             or pane-border-format.",
        ))
    }

    async fn set_title(&self, pane: PaneNumber, text: &str) -> Result<Note> {
        let (label_state, [ours, saved]) = self.look(pane, [Title(pane), SavedTitle(pane)]).await?;
        let saved = saved
            .filter(|_| ours.as_ref() == Some(&label_state.title))
            .unwrap_or_else(|| to_saved(Some(label_state.title)));
        let commands = [
            Command::Set(SavedTitle(pane), &saved),
            Command::Set(Title(pane), text),
            Command::ApplyTitle(pane),
            Command::Print(pane, &["#{pane_title}"]),
        ];
        let reply = self.run(commands).await?;
        let [stored] = self.record(&reply, 3)?;
        let shown = title_text(stored, &reply.version);
        if shown != text {
            self.run([Command::Set(Title(pane), &shown)]).await?;
            return Ok(Some("tmux did not keep the title exactly as given."));
        }
        Ok((!label_state.all_formats.contains("pane_title") && !label_state.all_formats.contains("#T"))
            .then_some("No status or border format shows #{pane_title}, so the title is not visible."))
    }

    async fn set_tab_color(&self, pane: PaneNumber, [red, green, blue]: [u8; 3]) -> Result<Note> {
        let is_light = 299 * u32::from(red) + 587 * u32::from(green) + 114 * u32::from(blue) > 128_000;
        let wanted = format!("bg=#{red:02x}{green:02x}{blue:02x},fg={}", if is_light { "#000000" } else { "#ffffff" });
        let options = [TabStyle(pane), CurrentTabStyle(pane), OurTabStyle(pane), PaneTabStyle(pane)];
        let (label_state, values) = self.look(pane, options).await?;
        if values.iter().any(|value| value.as_ref() != Some(&wanted)) {
            let [style, current_style, ours, _] = values;
            let persons = [(SavedTabStyle(pane), style), (SavedCurrentTabStyle(pane), current_style)];
            let persons = persons.into_iter().filter(|(_, style)| ours.is_none() || *style != ours);
            let saved = Vec::from_iter(persons.map(|(option, style)| (option, to_saved(style))));
            let saves = saved.iter().map(|(option, style)| Command::Set(*option, style));
            self.run(saves.chain(options.map(|option| Command::Set(option, &wanted)))).await?;
        }
        Ok(label_state
            .tab_formats
            .contains("bg=")
            .then_some("The status line's theme sets its own colours, which may hide this one."))
    }

    /// A title that has been changed since we set it is the person's, and stays.
    async fn clear_texts(&self, pane: PaneNumber) -> Result<()> {
        let (badge, status, origin) =
            (UserVariable::badge(), UserVariable::agent_status(), UserVariable::status_origin());
        let ours = [Title(pane), SavedTitle(pane), SavedBadge(pane)];
        let (label_state, [our_title, saved_title, saved_badge]) = self.look(pane, ours).await?;
        let mut commands = Vec::from_iter(saved_badge.as_deref().map(|saved| restore(User(pane, &badge), saved)));
        if let Some(saved) = saved_title.as_deref().filter(|_| our_title.as_ref() == Some(&label_state.title)) {
            commands.extend([restore(Title(pane), saved), Command::ApplyTitle(pane)]);
        }
        commands.extend(ours.into_iter().chain([User(pane, &status), User(pane, &origin)]).map(Command::Unset));
        self.run(commands).await.map(drop)
    }

    /// A style that has been changed since we set it is the person's, and stays.
    async fn clear_tab_color(&self, pane: PaneNumber) -> Result<Note> {
        let of_window = [OurTabStyle(pane), SavedTabStyle(pane), SavedCurrentTabStyle(pane)];
        let shown = [TabStyle(pane), CurrentTabStyle(pane)];
        let options = [of_window[0], of_window[1], of_window[2], shown[0], shown[1]];
        let (label_state, [our_style, saved_style, saved_current, style, current]) = self.look(pane, options).await?;
        let mut commands = Vec::new();
        for (option, style, saved) in [(shown[0], &style, &saved_style), (shown[1], &current, &saved_current)] {
            if our_style.is_some() && *style == our_style {
                commands.push(match &label_state.neighbours_style {
                    Some(neighbours) => Command::Set(option, neighbours),
                    None => restore(option, saved.as_deref().unwrap_or_default()),
                });
            }
        }
        match &label_state.neighbours_style {
            Some(neighbours) => commands.push(Command::Set(OurTabStyle(pane), neighbours)),
            None => commands.extend(of_window.map(Command::Unset)),
        }
        self.run(commands.into_iter().chain([Command::Unset(PaneTabStyle(pane))])).await?;
        Ok(None)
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

fn to_saved(value: Option<String>) -> String {
    value.map_or("-".into(), |value| format!("={value}"))
}

fn restore<'a>(option: TmuxOption<'a>, saved: &'a str) -> Command<'a> {
    saved.strip_prefix('=').map_or(Command::Unset(option), |value| Command::Set(option, value))
}
