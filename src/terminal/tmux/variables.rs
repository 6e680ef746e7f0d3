//! iTerm2's variable names, as far as tmux has the same facts. A name is looked up, never used as a format.

use serde_json::{Map, Value};

use super::Tmux;
use super::command::{Command, PaneNumber, TmuxOption, USER_PREFIX};
use super::layout::{name_text, title_text};
use crate::error::{Error, Result};
use crate::model::UserVariable;

#[derive(Clone, Copy)]
enum Type {
    Text,
    Title,
    Name,
    Number,
    Boolean,
    Id,
}

const VARIABLES: [(&str, &str, Type); 22] = [
    ("id", "#{pane_id}", Type::Id),
    ("name", "#{pane_title}", Type::Title),
    ("autoName", "#{pane_title}", Type::Title),
    ("presentationName", "#{pane_title}", Type::Title),
    ("path", "#{pane_current_path}", Type::Text),
    ("tty", "#{pane_tty}", Type::Text),
    ("jobName", "#{pane_current_command}", Type::Text),
    ("pid", "#{pane_pid}", Type::Number),
    ("columns", "#{pane_width}", Type::Number),
    ("rows", "#{pane_height}", Type::Number),
    ("hostname", "#{host}", Type::Text),
    ("badge", "#{@mcp_user_badge}", Type::Text),
    ("showingAlternateScreen", "#{alternate_on}", Type::Boolean),
    ("tmuxPaneTitle", "#{pane_title}", Type::Title),
    ("tmuxWindowPaneIndex", "#{pane_index}", Type::Number),
    ("tab.id", "#{window_id}", Type::Id),
    ("tab.title", "#{window_name}", Type::Name),
    ("tab.tmuxWindowName", "#{window_name}", Type::Name),
    ("tab.number", "#{window_index}", Type::Number),
    ("window.id", "#{session_id}", Type::Id),
    ("window.title", "#{session_name}", Type::Name),
    ("window.name", "#{session_name}", Type::Name),
];

impl Tmux {
    pub(super) async fn read_variable(&self, pane: PaneNumber, name: &str) -> Result<Value> {
        if let Some(name) = name.strip_prefix("user.") {
            let names = Vec::from_iter(UserVariable::new(name));
            return Ok(self.user_variables(pane, &names).await?.pop().flatten().into());
        }
        let formats = VARIABLES.map(|(_, format, _)| format);
        let reply = self.run_on(pane, [Command::Print(pane, &formats), Command::ShowPaneOptions(pane)]).await?;
        let texts: [String; VARIABLES.len()] = self.record(&reply, 0)?;
        let mut values = VARIABLES.into_iter().zip(texts).map(|((name, _, kind), text)| {
            let value: Value = match kind {
                _ if text.is_empty() => Value::Null,
                Type::Text => text.into(),
                Type::Title => title_text(text, &reply.version).into(),
                Type::Name => name_text(&text).into(),
                Type::Number => text.parse::<u64>().ok().into(),
                Type::Boolean => (text == "1").into(),
                Type::Id => self.id(text).into(),
            };
            (name.to_owned(), value)
        });
        if name != "*" {
            let name = name.strip_prefix("tab.").filter(|rest| rest.starts_with("window.")).unwrap_or(name);
            // As on iTerm2, an unknown name is null. One that is no name at all is a mistake worth pointing out.
            if !name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._".contains(&byte)) {
                let known = VARIABLES.map(|(name, ..)| name).join(", ");
                return Err(Error::argument(
                    "name",
                    format!("is never a tmux format. Use user.NAME or one of: {known}."),
                ));
            }
            return Ok(values.find(|(known, _)| known == name).map_or(Value::Null, |(_, value)| value));
        }
        let mut all: Map<String, Value> =
            values.filter(|(name, value)| !name.contains('.') && !value.is_null()).collect();
        let option_name = |line: &str| UserVariable::new(line.split(' ').next()?.strip_prefix(USER_PREFIX)?);
        let names: Vec<UserVariable> = reply.output(1).lines().filter_map(option_name).collect();
        let user_values = self.user_variables(pane, &names).await?;
        all.extend(
            names.iter().zip(user_values).map(|(name, value)| (format!("user.{}", name.as_str()), value.into())),
        );
        Ok(all.into())
    }

    async fn user_variables(&self, pane: PaneNumber, names: &[UserVariable]) -> Result<Vec<Option<String>>> {
        let shows = names.iter().map(|name| Command::Show(TmuxOption::User(pane, name)));
        let reply = self.run_on(pane, [Command::Print(pane, &["#{pane_id}"])].into_iter().chain(shows)).await?;
        Ok((1..=names.len()).map(|index| reply.option(index)).collect())
    }
}
