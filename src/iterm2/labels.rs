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
    /// Some of it is the stored profile's, for want of a memory.
    from_stored_profile: bool,
}

pub struct Labeller<'a> {
    pub connection: &'a Connection,
    pub originals: &'a Originals,
    pub session: SessionId<'a>,
}

impl Labeller<'_> {
    pub async fn apply(&self, label: Label<'_>) -> Result<Option<String>> {
        if matches!(label, Label::Badge(_) | Label::TabColor(_) | Label::Clear) {
            self.adopt_leftovers(label).await?;
        }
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

    fn color_keys(&self) -> impl Iterator<Item = LabelKey> {
        self.appearances()
            .iter()
            .flat_map(|appearance| [LabelKey::TabColor(*appearance), LabelKey::UseTabColor(*appearance)])
    }

    /// What another run of this server left must not pass for the person's own, so the stored profile stands in.
    async fn adopt_leftovers(&self, label: Label<'_>) -> Result<()> {
        let remembered =
            locked(&self.originals.0).get(self.session.as_str()).map(|original| original.badge_variable.is_some());
        if remembered == Some(true) {
            return Ok(());
        }
        let names = ["user.badge", "user.agent_status"];
        let [badge, status] = variables::request(self.connection, self.session, names).values().await?;
        let own = self.profile(&[LabelKey::Badge]).await?;
        let knows_nothing = remembered.is_none() && matches!(label, Label::Clear);
        let has_status = !badge.is_null() && !status.is_null();
        let has_template =
            ProfileKey::Label(LabelKey::Badge).find(&own).is_some_and(|template| template == BADGE_TEMPLATE);
        let mut keys = Vec::from_iter(self.color_keys().filter(|_| has_status || knows_nothing));
        keys.extend((has_template || knows_nothing).then_some(LabelKey::Badge));
        keys.extend([LabelKey::Name, LabelKey::TitleComponents].into_iter().filter(|_| knows_nothing));
        if !keys.is_empty() {
            self.remember_settings(&self.stored_profile(&own, &keys).await?, keys.iter().copied());
            self.remember(|original| {
                (original.badge_variable, original.from_stored_profile) = (Some(Value::Null), true)
            });
        }
        Ok(())
    }

    async fn badge(&self, text: &str) -> Result<()> {
        let [earlier] = variables::request(self.connection, self.session, ["user.badge"]).values().await?;
        let profile = self.profile(&[LabelKey::Badge]).await?;
        let template = ProfileKey::Label(LabelKey::Badge).find(&profile).unwrap_or_default();
        self.remember(|original| _ = original.badge_variable.get_or_insert(earlier));
        self.set_variable(&UserVariable::badge(), &text.into()).await?;
        if !mentions_badge(template.as_str().unwrap_or_default()) {
            self.replace(&profile, &[Setting::badge_template()]).await?;
        }
        Ok(())
    }

    async fn title(&self, title: &str) -> Result<Option<&'static str>> {
        let names = [TMUX_ROLE, "autoName", "autoNameFormat"];
        let [role, shown, shown_template] = variables::request(self.connection, self.session, names).values().await?;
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
        // A title that a program set is in no profile. It comes from a variable, so it goes back as plain text.
        let profile_name = ProfileKey::Label(LabelKey::Name).find(&profile);
        if let Some(shown) =
            shown.as_str().filter(|_| role != "client" && profile_name.is_some_and(|name| name != shown_template))
        {
            self.remember(|original| _ = original.settings.entry(LabelKey::Name).or_insert(Setting::name(shown)));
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
        let original = locked(&self.originals.0).get(self.session.as_str()).cloned().unwrap_or_default();
        let note = original.from_stored_profile.then_some(match original.settings.contains_key(&LabelKey::Name) {
            true => {
                "This server has no memory of what the pane had before, so the stored profile's values were restored."
            }
            false => {
                "An earlier run had labelled this pane, so the stored profile's values replace its badge and status. \
                 The title was left as it is."
            }
        });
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
