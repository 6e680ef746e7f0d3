//! The only place that builds requests. What the schema leaves as a string is a closed type here.

use std::ops::Range;

use serde_json::Value;

use crate::error::{Error, Result};
use crate::model::{Point, UserVariable};

pub mod pb {
    include!(concat!(env!("OUT_DIR"), "/observer.rs"));
}

use pb::request::Body;

/// A request that one of the functions below made.
#[derive(Clone, Debug)]
pub struct Request(Body);

impl Request {
    pub fn encode(self, id: i64) -> Vec<u8> {
        prost::Message::encode_to_vec(&pb::Request { id: Some(id), body: Some(self.0) })
    }
}

/// The id of exactly one session. iTerm2 also takes `all` and `active` in its place.
#[derive(Clone, Copy, Debug)]
pub struct SessionId<'a>(&'a str);

impl<'a> SessionId<'a> {
    pub fn new(id: &'a str) -> Result<Self> {
        if matches!(id, "" | "all" | "active") { Err(Error::NotFound(id.into())) } else { Ok(Self(id)) }
    }

    pub fn as_str(self) -> &'a str {
        self.0
    }

    fn field(self) -> Option<String> {
        Some(self.0.into())
    }

    /// Status 1 means "no such session" in every reply that names one.
    pub fn check(self, status: Option<i32>) -> Result<()> {
        match status {
            None | Some(0) => Ok(()),
            Some(1) => Err(Error::NotFound(self.0.into())),
            Some(status) => Err(Error::unavailable("iTerm2", format!("it refused the request with status {status}"))),
        }
    }
}

/// The profile keys that may be written. Others can type, run commands or discard history.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum LabelKey {
    Badge,
    Name,
    TitleComponents,
    TabColor(Appearance),
    UseTabColor(Appearance),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Appearance {
    Plain,
    Light,
    Dark,
}

/// The profile keys that may be read. Others can hold secrets.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ProfileKey {
    Label(LabelKey),
    Guid,
    OriginalGuid,
}

impl ProfileKey {
    pub fn as_str(self) -> &'static str {
        use Appearance::{Dark, Light, Plain};
        match self {
            Self::Guid => "Guid",
            Self::OriginalGuid => "Original Guid",
            Self::Label(LabelKey::Badge) => "Badge Text",
            Self::Label(LabelKey::Name) => "Name",
            Self::Label(LabelKey::TitleComponents) => "Title Components",
            Self::Label(LabelKey::TabColor(Plain)) => "Tab Color",
            Self::Label(LabelKey::TabColor(Light)) => "Tab Color (Light)",
            Self::Label(LabelKey::TabColor(Dark)) => "Tab Color (Dark)",
            Self::Label(LabelKey::UseTabColor(Plain)) => "Use Tab Color",
            Self::Label(LabelKey::UseTabColor(Light)) => "Use Tab Color (Light)",
            Self::Label(LabelKey::UseTabColor(Dark)) => "Use Tab Color (Dark)",
        }
    }

    pub fn find(self, entries: &[pb::Entry]) -> Option<Value> {
        let entry = entries.iter().find(|entry| entry.name() == self.as_str())?;
        serde_json::from_str(entry.json()).ok().filter(|value: &Value| !value.is_null())
    }
}

pub fn layout() -> Request {
    Request(Body::Layout(pb::LayoutRequest {}))
}

pub fn focus() -> Request {
    Request(Body::Focus(pb::FocusRequest {}))
}

/// The most rows in one request. iTerm2 turns every reply into text on the thread that draws, for its Script Console.
pub const ROWS_PER_REQUEST: u64 = 500;

/// A request for rows, which only a [`Turn`](super::connection::Turn) can send.
pub struct RowsRequest(Request);

impl RowsRequest {
    pub fn encode(self, id: i64) -> Vec<u8> {
        self.0.encode(id)
    }
}

pub fn last_rows(session: SessionId, count: u64) -> RowsRequest {
    buffer(session, pb::RowRange { trailing: Some(count.min(ROWS_PER_REQUEST) as i32), region: None })
}

pub fn rows(session: SessionId, rows: Range<u64>) -> RowsRequest {
    let start_of = |row: u64| Some(pb::Cell { col: Some(0), row: Some(row as i64) });
    let (start, end) = (start_of(rows.start), start_of(rows.end.min(rows.start + ROWS_PER_REQUEST)));
    let region = pb::Region { cells: Some(pb::CellRange { start, end }), columns: None };
    buffer(session, pb::RowRange { trailing: None, region: Some(region) })
}

fn buffer(session: SessionId, rows: pb::RowRange) -> RowsRequest {
    let request = pb::BufferRequest { session: session.field(), rows: Some(rows), include_styles: Some(true) };
    RowsRequest(Request(Body::Buffer(request)))
}

pub fn row_counts(session: SessionId) -> Request {
    Request(Body::Property(pb::PropertyRequest { name: Some("number_of_lines".into()), session: session.field() }))
}

pub fn selection(session: SessionId) -> Request {
    Request(Body::Selection(pb::SelectionRequest { get: Some(pb::SelectionQuery { session: session.field() }) }))
}

pub fn variables(session: SessionId, names: &[&str]) -> Request {
    let get = names.iter().map(|name| (*name).to_owned()).collect();
    Request(Body::Variable(pb::VariableRequest { session: session.field(), set: Vec::new(), get }))
}

/// A null value unsets its variable.
pub fn set_variables(session: SessionId, variables: &[(UserVariable, Value)]) -> Request {
    let entry = |(name, value): &(UserVariable, Value)| pb::Entry {
        name: Some(format!("user.{}", name.as_str())),
        json: Some(value.to_string()),
    };
    let set = variables.iter().map(entry).collect();
    Request(Body::Variable(pb::VariableRequest { session: session.field(), set, get: Vec::new() }))
}

/// Always names the `Guid`, since a request with no keys returns the whole profile.
fn key_names(keys: &[ProfileKey]) -> Vec<String> {
    [ProfileKey::Guid].iter().chain(keys).map(|key| key.as_str().to_owned()).collect()
}

pub fn profile(session: SessionId, keys: &[ProfileKey]) -> Request {
    Request(Body::Profile(pb::ProfileRequest { session: session.field(), keys: key_names(keys) }))
}

pub fn stored_profiles(keys: &[ProfileKey]) -> Request {
    Request(Body::StoredProfiles(pb::StoredProfilesRequest { keys: key_names(keys) }))
}

/// A value for a profile key. Names and badges are templates, which can call functions that type.
#[derive(Clone, Debug, PartialEq)]
pub struct Setting {
    key: LabelKey,
    value: Value,
}

/// Shows `user.badge`, whose value iTerm2 never evaluates.
pub const BADGE_TEMPLATE: &str = r"\(user.badge)";

impl Setting {
    /// Backslashes are doubled, so that `\(` opens no expression.
    pub fn name(text: &str) -> Self {
        Self { key: LabelKey::Name, value: text.replace('\\', r"\\").into() }
    }

    pub fn badge_template() -> Self {
        Self { key: LabelKey::Badge, value: BADGE_TEMPLATE.into() }
    }

    pub fn title_components(mask: u64) -> Self {
        Self { key: LabelKey::TitleComponents, value: mask.into() }
    }

    pub fn tab_color(appearance: Appearance, rgb: [u8; 3]) -> [Self; 2] {
        let [red, green, blue] = rgb.map(|channel| f64::from(channel) / 255.0);
        let value = serde_json::json!({
            "Red Component": red, "Green Component": green, "Blue Component": blue,
            "Alpha Component": 1.0, "Color Space": "sRGB",
        });
        [
            Self { key: LabelKey::TabColor(appearance), value },
            Self { key: LabelKey::UseTabColor(appearance), value: true.into() },
        ]
    }

    /// What a profile holds for `key`, or else what iTerm2 does without it. A key cannot be removed again.
    pub fn from_profile(key: LabelKey, entries: &[pb::Entry]) -> Option<Self> {
        let value = match (ProfileKey::Label(key).find(entries), key) {
            (Some(value), _) => value,
            (None, LabelKey::Badge) => "".into(),
            (None, LabelKey::TitleComponents) => 2.into(),
            (None, LabelKey::UseTabColor(_)) => false.into(),
            (None, LabelKey::Name | LabelKey::TabColor(_)) => return None,
        };
        Some(Self { key, value })
    }

    /// The same colour or switch for another appearance. Any other setting stays as it is.
    pub fn for_appearance(self, appearance: Appearance) -> Self {
        let key = match self.key {
            LabelKey::TabColor(_) => LabelKey::TabColor(appearance),
            LabelKey::UseTabColor(_) => LabelKey::UseTabColor(appearance),
            other => other,
        };
        Self { key, ..self }
    }

    pub fn key(&self) -> LabelKey {
        self.key
    }

    pub fn value(&self) -> &Value {
        &self.value
    }
}

pub fn set_profile(session: SessionId, settings: &[Setting]) -> Request {
    let entry = |setting: &Setting| pb::Entry {
        name: Some(ProfileKey::Label(setting.key).as_str().into()),
        json: Some(setting.value.to_string()),
    };
    let entries = settings.iter().map(entry).collect();
    Request(Body::SetProfile(pb::SetProfileRequest { session: session.field(), entries }))
}

pub fn prompt_ids(session: SessionId) -> Request {
    Request(Body::PromptIds(pb::PromptIdsRequest { session: session.field() }))
}

/// With no id, the newest prompt.
pub fn prompt(session: SessionId, id: Option<&str>) -> Request {
    Request(Body::Prompt(pb::PromptRequest { session: session.field(), id: id.map(str::to_owned) }))
}

pub fn subscription(topic: pb::Topic, session: Option<SessionId>, subscribe: bool) -> Request {
    // A second subscription keeps the arguments of the first, so ask for every prompt event at once.
    let events = [pb::PromptEvent::Prompt, pb::PromptEvent::CommandStart, pb::PromptEvent::CommandEnd];
    let prompt = (topic == pb::Topic::Prompt).then(|| pb::PromptEvents { events: events.map(i32::from).into() });
    let session = session.and_then(SessionId::field);
    Request(Body::Subscribe(pb::SubscribeRequest { session, subscribe, topic: topic.into(), prompt }))
}

/// A reply's body, as the type that the request calls for.
pub trait Answer: Sized {
    fn from_body(body: pb::reply::Body) -> Option<Self>;
}

macro_rules! answers {
    ($($type:ident: $($variant:ident)|+),+ $(,)?) => {$(
        impl Answer for pb::$type {
            fn from_body(body: pb::reply::Body) -> Option<Self> {
                match body {
                    $(pb::reply::Body::$variant(reply))|+ => Some(reply),
                    _ => None,
                }
            }
        }
    )+};
}

answers! {
    BufferReply: Buffer, PromptReply: Prompt, StatusReply: Subscribe | SetProfile, LayoutReply: Layout,
    ProfileReply: Profile, PropertyReply: Property, VariableReply: Variable, FocusReply: Focus,
    StoredProfilesReply: StoredProfiles, SelectionReply: Selection, PromptIdsReply: PromptIds,
}

impl pb::Cell {
    /// Out-of-range coordinates are clamped, so that later arithmetic cannot overflow.
    pub fn point(&self) -> Point {
        Point { row: self.row().clamp(0, 1 << 41) as u64, col: self.col().max(0) as u32 }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    /// Every field that can be reached from a request, as a path of field numbers.
    fn encodable_fields() -> Vec<String> {
        let proto = concat!(env!("CARGO_MANIFEST_DIR"), "/proto");
        let file = protox::compile(["observer.proto"], [proto]).unwrap().file.remove(0);
        let (mut open, mut leaves) = (vec![(String::new(), "Request".to_owned())], Vec::new());
        while let Some((path, name)) = open.pop() {
            let Some(message) = file.message_type.iter().find(|m| m.name() == name && !m.field.is_empty()) else {
                leaves.push(path[1..].to_owned());
                continue;
            };
            for field in message.field.iter().rev() {
                open.push((format!("{path}.{}", field.number()), field.type_name().replace(".observer.", "")));
            }
        }
        leaves
    }

    #[test]
    fn only_these_request_fields_can_be_encoded() {
        let allowed = "1 100.1 100.2.2 100.2.3.1.1.1 100.2.3.1.1.2 100.2.3.1.2.1 100.2.3.1.2.2 100.2.3.2.1 \
                       100.2.3.2.2 100.3 101.1 101.2 103.1 103.2 103.3 103.9.1 105.1 105.5.1 105.5.2 106 110.1 110.2 \
                       112.2 112.3 115.1 115.2.1 115.2.2 115.3 117 118.1 128.1.1 133.1";
        assert_eq!(encodable_fields().join(" "), allowed);
    }

    #[test]
    fn no_topic_sees_keys_or_registers_a_function() {
        let topics: Vec<i32> = (0..100).filter(|number| pb::Topic::try_from(*number).is_ok()).collect();
        assert_eq!(topics, [2, 3, 6, 7, 8, 9]);
    }

    #[test]
    fn a_session_id_never_means_several_sessions() {
        assert!(["all", "active", ""].iter().all(|id| SessionId::new(id).is_err()));
    }

    proptest! {
        #![proptest_config(crate::testing::seeded(512))]

        #[test]
        fn a_name_evaluates_to_itself(text in r#"[\\()"a-c😀]{0,20}"#) {
            let setting = Setting::name(&text);
            let (mut template, mut shown) = (setting.value.as_str().unwrap().chars(), String::new());
            while let Some(character) = template.next() {
                prop_assert!(character != '\\' || template.next() == Some('\\'));
                shown.push(character);
            }
            prop_assert_eq!(shown, text);
        }
    }
}
