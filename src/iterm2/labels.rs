//! Badge, title, tab colour and user variables, and putting back what the person had.

use std::collections::{BTreeMap, HashMap};
use std::sync::Mutex;

use serde_json::Value;

use super::connection::Connection;
use super::variables::{self, TMUX_ROLE};
use super::wire::{self, Appearance, BADGE_TEMPLATE, LabelKey, ProfileKey, SessionId, Setting, pb};
use crate::error::{Error, Result};
use crate::locked;
use crate::model::{Label, Profile, UserVariable};

/// Bits of the profile's "Title Components".
const SHOWS_NAME: u64 = 1;
const CUSTOM_TITLE: u64 = 16;
const INCLUDES_NAME: u64 = SHOWS_NAME | 64 | 2048;

/// What each session had before our first write to it.
#[derive(Default)]
pub struct Originals(Mutex<HashMap<String, Original>>);

#[derive(Clone, Default)]
struct Original {
    settings: BTreeMap<LabelKey, Setting>,
    badge_variable: Option<Value>,
}

pub struct Labeller<'a> {
    pub connection: &'a Connection,
    pub originals: &'a Originals,
    pub session: SessionId<'a>,
}

impl Labeller<'_> {
    pub async fn apply(&self, label: Label<'_>) -> Result<Option<String>> {
        let note = match label {
            Label::Badge(text) => self.badge(text).await.map(|()| None),
            Label::Title(title) => self.title(title).await,
            Label::TabColor(rgb) => {
                let settings: Vec<_> = self.appearances().iter().flat_map(|a| Setting::tab_color(*a, rgb)).collect();
                let keys: Vec<_> = settings.iter().map(Setting::key).collect();
                self.replace(&self.profile(&keys).await?, &settings).await.map(|()| None)
            }
            Label::Variable(name, value) => self.set_variable(name, &value.into()).await.map(|()| None),
            Label::Clear => self.clear().await,
        };
        Ok(note?.map(str::to_owned))
    }

    /// iTerm2 3.4 rejects a whole request that names the light and dark keys.
    fn appearances(&self) -> &'static [Appearance] {
        let all = &[Appearance::Plain, Appearance::Light, Appearance::Dark];
        if self.connection.version >= (1, 10) { all } else { &all[..1] }
    }

    async fn badge(&self, text: &str) -> Result<()> {
        let [earlier] = variables::request(self.connection, self.session, ["user.badge"]).values().await?;
        let mut profile = self.profile(&[LabelKey::Badge]).await?;
        let template = ProfileKey::Label(LabelKey::Badge).find(&profile).unwrap_or_default();
        let left_by_us = template == BADGE_TEMPLATE;
        let earlier = if left_by_us { Value::Null } else { earlier };
        self.remember(|original| _ = original.badge_variable.get_or_insert(earlier));
        self.set_variable(&UserVariable::badge(), &text.into()).await?;
        if left_by_us {
            // Another run of this server put it there, so the person's own is in the stored profile.
            profile = self.stored_profile(&profile, &[LabelKey::Badge]).await?;
            self.remember_settings(&profile, [LabelKey::Badge]);
        } else if !mentions_badge(template.as_str().unwrap_or_default()) {
            self.replace(&profile, &[Setting::badge_template()]).await?;
        }
        Ok(())
    }

    async fn title(&self, title: &str) -> Result<Option<&'static str>> {
        let [role] = variables::request(self.connection, self.session, [TMUX_ROLE]).values().await?;
        // iTerm2 may later paste such a name into a tmux command without escaping it.
        if role == "client" && title.contains(['"', '#', '$']) {
            return Err(Error::argument("title", "must not contain \", # or $ in a tmux integration pane."));
        }
        let profile = self.profile(&[LabelKey::Name, LabelKey::TitleComponents]).await?;
        let components = Setting::from_profile(LabelKey::TitleComponents, &profile);
        let components = components.and_then(|setting| setting.value().as_u64()).unwrap_or_default();
        let mut settings = vec![Setting::name(title)];
        if components & (INCLUDES_NAME | CUSTOM_TITLE) == 0 {
            settings.push(Setting::title_components(components | SHOWS_NAME));
        }
        // Writing the name that the profile already has does nothing, even if a program has changed the title.
        if Setting::from_profile(LabelKey::Name, &profile).as_ref() == settings.first() {
            self.write(&[Setting::name(&format!("{title} "))]).await?;
        }
        self.replace(&profile, &settings).await?;
        Ok(if role == "client" {
            Some("This pane shows its tmux pane title instead. Set the title on its tmux pane id.")
        } else {
            (components & CUSTOM_TITLE != 0).then_some("The profile uses a custom title, which may not show the name.")
        })
    }

    async fn clear(&self) -> Result<Option<&'static str>> {
        let remembered = locked(&self.originals.0).get(self.session.as_str()).cloned();
        let note = remembered.is_none().then_some(
            "This server has no memory of what the pane had before, so the stored profile's values were restored.",
        );
        let original = match remembered {
            Some(original) => original,
            None => {
                let colors =
                    self.appearances().iter().flat_map(|a| [LabelKey::TabColor(*a), LabelKey::UseTabColor(*a)]);
                let keys = Vec::from_iter(colors.chain([LabelKey::Badge, LabelKey::Name, LabelKey::TitleComponents]));
                let stored = self.stored_profile(&self.profile(&[]).await?, &keys).await?;
                let settings = keys.into_iter().filter_map(|key| Some((key, Setting::from_profile(key, &stored)?)));
                Original { settings: settings.collect(), badge_variable: Some(Value::Null) }
            }
        };
        if !original.settings.is_empty() {
            self.write(&original.settings.into_values().collect::<Vec<_>>()).await?;
        }
        if let Some(value) = &original.badge_variable {
            self.set_variable(&UserVariable::badge(), value).await?;
        }
        self.set_variable(&UserVariable::agent_status(), &Value::Null).await?;
        // The empty record says that the pane is as the person had it, so a second clear changes nothing.
        self.remember(|original| *original = Original::default());
        Ok(note)
    }

    async fn replace(&self, profile: &[pb::Entry], settings: &[Setting]) -> Result<()> {
        self.remember_settings(profile, settings.iter().map(Setting::key));
        self.write(settings).await
    }

    fn remember_settings(&self, profile: &[pb::Entry], keys: impl IntoIterator<Item = LabelKey>) {
        self.remember(|original| {
            let first_color = !original.settings.contains_key(&LabelKey::UseTabColor(Appearance::Plain));
            // A profile may have had no colour to remember, and our own must not take its place later.
            let keys = keys.into_iter().filter(|key| first_color || !matches!(key, LabelKey::TabColor(_)));
            for setting in keys.filter_map(|key| Setting::from_profile(key, profile)) {
                original.settings.entry(setting.key()).or_insert(setting);
            }
        });
    }

    fn remember(&self, change: impl FnOnce(&mut Original)) {
        change(locked(&self.originals.0).entry(self.session.as_str().into()).or_default());
    }

    async fn write(&self, settings: &[Setting]) -> Result<()> {
        let reply: pb::StatusReply = self.connection.send(&wire::set_profile(self.session, settings)).answer().await?;
        self.session.check(reply.status)
    }

    async fn set_variable(&self, name: &UserVariable, value: &Value) -> Result<()> {
        let request = wire::set_variable(self.session, name, value);
        self.session.check(self.connection.send(&request).answer::<pb::VariableReply>().await?.status)
    }

    async fn profile(&self, keys: &[LabelKey]) -> Result<Vec<pb::Entry>> {
        let keys = Vec::from_iter(keys.iter().copied().map(ProfileKey::Label).chain([ProfileKey::OriginalGuid]));
        let reply: pb::ProfileReply = self.connection.send(&wire::profile(self.session, &keys)).answer().await?;
        self.session.check(reply.status)?;
        Ok(reply.entries)
    }

    /// The profile that a session's own copy was made from. Empty if it has been deleted.
    async fn stored_profile(&self, own: &[pb::Entry], keys: &[LabelKey]) -> Result<Vec<pb::Entry>> {
        let guids = [ProfileKey::Guid, ProfileKey::OriginalGuid].map(|key| key.find(own));
        let mut stored = stored_profiles(self.connection, keys).await?;
        let has = |guid: &Option<Value>| stored.iter().position(|entries| ProfileKey::Guid.find(entries) == *guid);
        Ok(guids.iter().find_map(has).map(|index| stored.swap_remove(index)).unwrap_or_default())
    }
}

fn mentions_badge(template: &str) -> bool {
    let is_name = |character: char| character.is_alphanumeric() || character == '_';
    template.split("user.badge").skip(1).any(|after| !after.starts_with(is_name)) && template.contains(r"\(")
}

async fn stored_profiles(connection: &Connection, keys: &[LabelKey]) -> Result<Vec<Vec<pb::Entry>>> {
    let keys = Vec::from_iter(keys.iter().copied().map(ProfileKey::Label));
    let reply: pb::StoredProfilesReply = connection.send(&wire::stored_profiles(&keys)).answer().await?;
    Ok(reply.profiles.into_iter().map(|profile| profile.entries).collect())
}

pub async fn profiles(connection: &Connection) -> Result<Vec<Profile>> {
    let profile = |entries: Vec<pb::Entry>| {
        let text = |key: ProfileKey| key.find(&entries).and_then(variables::text).unwrap_or_default();
        Profile { name: text(ProfileKey::Label(LabelKey::Name)), guid: text(ProfileKey::Guid) }
    };
    Ok(stored_profiles(connection, &[LabelKey::Name]).await?.into_iter().map(profile).collect())
}
