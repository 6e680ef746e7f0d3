//! Badge, title, tab colour and user variables, and putting back what the person had.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Mutex;

use serde_json::Value;

use super::connection::Connection;
use super::handshake::ProtocolVersion;
use super::label_state::{self, LabelState, Part, Receipt};
use super::variables;
use super::wire::{self, Appearance, LabelKey, ProfileKey, SessionId, Setting, pb};
use crate::error::{Error, Result};
use crate::model::{Label, Profile, UserVariable};
use crate::sync::locked;

/// Bits of the profile's "Title Components".
const SHOWS_NAME: u64 = 1;
const CUSTOM_TITLE: u64 = 16;
const INCLUDES_NAME: u64 = SHOWS_NAME | 64 | 2048;

/// The first protocol with keys for light and dark colours. iTerm2 3.4 rejects a whole request that names them.
const SEPARATE_COLORS: ProtocolVersion = (1, 10);
/// The first protocol of iTerm2 3.7, in which an appearance with no tab colour shows another's.
const COLORS_FALL_BACK: ProtocolVersion = (1, 12);

/// What the person had in each session before we labelled it. It is no cache: a forgotten title could not be put back.
pub type Originals = Mutex<HashMap<String, BTreeMap<Part, Original>>>;

#[derive(Clone)]
pub struct Original {
    /// The stored profile that the pane used then.
    stored_guid: Option<Value>,
    settings: Vec<Setting>,
    badge_text: Value,
}

pub struct Labeller<'a> {
    pub connection: &'a Connection,
    pub originals: &'a Originals,
    pub session: SessionId<'a>,
}

/// Tells the caller why the person may not see what was asked for.
type Note = Option<&'static str>;

impl Labeller<'_> {
    pub async fn apply(&self, label: Label<'_>) -> Result<Option<String>> {
        let note = match label {
            Label::Badge(text) => self.badge(text).await,
            Label::Title(title) => self.title(title).await,
            Label::TabColor(rgb) => self.color(rgb).await,
            Label::Variable(name, value) => self.write(&[], &[(name.clone(), value.into())]).await.map(|()| None),
            Label::Clear => {
                let status = [UserVariable::agent_status(), UserVariable::status_origin()];
                self.clear(|_| true, status.map(|name| (name, Value::Null)).into()).await
            }
            Label::ClearTabColor => self.clear(|part| matches!(part, Part::Color(_)), Vec::new()).await,
        };
        Ok(note?.map(str::to_owned))
    }

    async fn badge(&self, text: &str) -> Result<Note> {
        let label_state = self.label_state().await?;
        self.remember(&label_state, [Part::BadgeText, Part::BadgeTemplate]);
        let is_shown = label_state.setting(LabelKey::Badge).as_str().is_some_and(mentions_badge);
        let settings = Vec::from_iter((!is_shown).then(Setting::badge_template));
        let variables = [UserVariable::badge(), Receipt::Badge.variable()].map(|name| (name, text.into()));
        self.write(&settings, &variables).await.map(|()| None)
    }

    async fn title(&self, title: &str) -> Result<Note> {
        let label_state = self.label_state().await?;
        // iTerm2 may later paste such a name into a tmux command without escaping it.
        if label_state.is_tmux_pane() && title.contains(['"', '#', '$']) {
            return Err(Error::argument("title", "must not contain \", # or $ in a tmux integration pane."));
        }
        self.remember(&label_state, [Part::Title]);
        let components = Setting::from_profile(LabelKey::TitleComponents, &label_state.profile);
        let components = components.and_then(|setting| setting.value().as_u64()).unwrap_or_default();
        let name = Setting::name(title);
        let receipt = (Receipt::Title.variable(), name.value().clone());
        // Writing the name that the profile already has does nothing, even if a program has changed the title.
        if label_state.setting(LabelKey::Name) == *name.value() {
            self.write(&[Setting::name(&format!("{title} "))], &[]).await?;
        }
        let mut settings = vec![name];
        if components & (INCLUDES_NAME | CUSTOM_TITLE) == 0 {
            settings.push(Setting::title_components(components | SHOWS_NAME));
        }
        self.write(&settings, &[receipt]).await?;
        Ok(if label_state.is_tmux_pane() {
            Some("This pane shows its tmux pane title instead. Set the title on its tmux pane id.")
        } else {
            (components & CUSTOM_TITLE != 0).then_some("The profile uses a custom title, which may not show the name.")
        })
    }

    async fn color(&self, rgb: [u8; 3]) -> Result<Note> {
        let focus = self.connection.send(wire::focus());
        let (label_state, appearances) = (self.label_state().await?, self.appearances().iter().copied());
        let is_active = focus.answer::<pb::FocusReply>().await?.selects_session(self.session.as_str());
        self.remember(&label_state, appearances.clone().map(Part::Color));
        let settings = Vec::from_iter(appearances.flat_map(|appearance| Setting::tab_color(appearance, rgb)));
        self.write(&settings, &[(Receipt::Color.variable(), Receipt::of_color(rgb))]).await?;
        Ok((!is_active).then_some("A tab shows its active pane's colour, so this one shows only while it is active."))
    }

    pub async fn labelled_color(&self) -> Result<Option<[u8; 3]>> {
        Ok(self.label_state().await?.labelled_color())
    }

    /// Puts back each wanted part that still shows a label of ours, and sets `variables` along with them.
    async fn clear(&self, is_wanted: fn(Part) -> bool, mut variables: Vec<(UserVariable, Value)>) -> Result<Note> {
        let mut label_state = self.label_state().await?;
        let mut originals = locked(self.originals).get(self.session.as_str()).cloned().unwrap_or_default();
        let (mut settings, mut receipts, mut note) = (Vec::new(), BTreeSet::new(), None);
        let ours = Vec::from_iter(self.parts().filter(|part| is_wanted(*part) && label_state.is_ours(*part)));
        for part in ours {
            let belongs_here =
                |original: &Original| part == Part::BadgeText || original.stored_guid == label_state.stored_guid();
            let original = match originals.remove(&part).filter(belongs_here) {
                Some(original) => original,
                None => {
                    note = Some(
                        "Another run labelled this pane, or the pane that it was split from, so the stored profile's \
                         values replace those labels.",
                    );
                    self.fetch_stored(&mut label_state).await?;
                    Original {
                        stored_guid: None,
                        settings: self.settings_in(&label_state.stored, part),
                        badge_text: Value::Null,
                    }
                }
            };
            match part {
                Part::BadgeText => variables.push((UserVariable::badge(), original.badge_text)),
                Part::Title => settings.extend(self.uncover_program_title(&label_state, original.settings).await?),
                Part::BadgeTemplate | Part::Color(_) => settings.extend(original.settings),
            }
            receipts.insert(part.receipt());
        }
        variables.extend(receipts.into_iter().map(|receipt| (receipt.variable(), Value::Null)));
        self.write(&settings, &variables).await?;
        locked(self.originals).insert(self.session.as_str().into(), originals);
        Ok(note)
    }

    /// Shows the title that a program gave the pane, if any, and returns those of the `original` settings that may
    /// follow. When the name goes back to the stored profile's, iTerm2 keeps whatever title is on show.
    async fn uncover_program_title(
        &self,
        label_state: &LabelState,
        mut original: Vec<Setting>,
    ) -> Result<Vec<Setting>> {
        let Some(title) = label_state.program_title().filter(|_| !label_state.is_tmux_pane()) else {
            return Ok(original);
        };
        // The profile's own name would not be shown, so a title that equals it is padded.
        let padding = if original.contains(&Setting::name(&title)) { " " } else { "" };
        self.write(&[Setting::name(&format!("{title}{padding}"))], &[]).await?;
        // The name stays switched on, as iTerm2 itself switches it on for a program's title.
        original.retain(|setting| setting.key() != LabelKey::TitleComponents);
        Ok(original)
    }

    /// Notes how the parts look, unless that is a label of ours.
    fn remember(&self, label_state: &LabelState, parts: impl IntoIterator<Item = Part>) {
        let mut all = locked(self.originals);
        let originals = all.entry(self.session.as_str().into()).or_default();
        for part in parts.into_iter().filter(|part| !label_state.is_ours(*part)) {
            let (settings, badge_text) =
                (self.settings_in(&label_state.profile, part), label_state.badge_text().clone());
            originals.insert(part, Original { stored_guid: label_state.stored_guid(), settings, badge_text });
        }
    }

    fn settings_in(&self, profile: &[pb::Entry], part: Part) -> Vec<Setting> {
        label_state::settings_in(profile, part, self.connection.version >= COLORS_FALL_BACK)
    }

    fn appearances(&self) -> &'static [Appearance] {
        let all = &[Appearance::Plain, Appearance::Light, Appearance::Dark];
        if self.connection.version >= SEPARATE_COLORS { all } else { &all[..1] }
    }

    fn parts(&self) -> impl Iterator<Item = Part> {
        let colors = self.appearances().iter().copied().map(Part::Color);
        [Part::BadgeText, Part::BadgeTemplate, Part::Title].into_iter().chain(colors)
    }

    fn keys(&self) -> Vec<ProfileKey> {
        self.parts().flat_map(Part::keys).map(ProfileKey::Label).chain([ProfileKey::OriginalGuid]).collect()
    }

    async fn label_state(&self) -> Result<LabelState> {
        let profile = self.connection.send(wire::profile(self.session, &self.keys()));
        let variables = variables::by_name(self.connection, self.session, &LabelState::variable_names()).await?;
        let profile: pb::ProfileReply = profile.answer().await?;
        self.session.check(profile.status)?;
        let mut label_state = LabelState { profile: profile.entries, variables, stored: Vec::new() };
        if label_state.has_unexplained_template() {
            self.fetch_stored(&mut label_state).await?;
        }
        Ok(label_state)
    }

    /// Fills in `label_state.stored`, unless that has been done.
    async fn fetch_stored(&self, label_state: &mut LabelState) -> Result<()> {
        if label_state.stored.is_empty() {
            let guids = [ProfileKey::Guid, ProfileKey::OriginalGuid].map(|key| key.find(&label_state.profile));
            let mut stored = stored_profiles(self.connection, &self.keys()).await?;
            let has = |guid: &Option<Value>| stored.iter().position(|entries| ProfileKey::Guid.find(entries) == *guid);
            label_state.stored = guids.iter().find_map(has).map(|index| stored.swap_remove(index)).unwrap_or_default();
        }
        Ok(())
    }

    /// Sends the requests together, so that a label and its receipt are not parted by a dropped connection.
    async fn write(&self, settings: &[Setting], variables: &[(UserVariable, Value)]) -> Result<()> {
        let send = |request| self.connection.send(request);
        let variables = (!variables.is_empty()).then(|| send(wire::set_variables(self.session, variables)));
        let settings = (!settings.is_empty()).then(|| send(wire::set_profile(self.session, settings)));
        if let Some(reply) = variables {
            self.session.check(reply.answer::<pb::VariableReply>().await?.status)?;
        }
        if let Some(reply) = settings {
            self.session.check(reply.answer::<pb::StatusReply>().await?.status)?;
        }
        Ok(())
    }
}

fn mentions_badge(template: &str) -> bool {
    let is_name = |character: char| character.is_alphanumeric() || character == '_';
    template.split("user.badge").skip(1).any(|after| !after.starts_with(is_name)) && template.contains(r"\(")
}

async fn stored_profiles(connection: &Connection, keys: &[ProfileKey]) -> Result<Vec<Vec<pb::Entry>>> {
    let reply: pb::StoredProfilesReply = connection.send(wire::stored_profiles(keys)).answer().await?;
    Ok(reply.profiles.into_iter().map(|profile| profile.entries).collect())
}

pub async fn profiles(connection: &Connection) -> Result<Vec<Profile>> {
    const NAME: ProfileKey = ProfileKey::Label(LabelKey::Name);
    let profile = |entries: Vec<pb::Entry>| {
        let text = |key: ProfileKey| key.find(&entries).and_then(variables::text).unwrap_or_default();
        Profile { name: text(NAME), guid: text(ProfileKey::Guid) }
    };
    Ok(stored_profiles(connection, &[NAME]).await?.into_iter().map(profile).collect())
}
