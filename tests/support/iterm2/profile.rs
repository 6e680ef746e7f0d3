//! Stored profiles, and each session's own copy of one.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::app::{App, Session};
use super::variables::expand;
use super::wire::{self, Pair};
use super::{DEFAULT_GUID, Version};

pub type Profile = BTreeMap<String, Value>;

const NOT_FOUND: i32 = 1;
const MALFORMED: i32 = 2;

pub fn stored() -> Vec<Profile> {
    let profile = |name: &str, guid: &str| {
        // With these components only the job shows, so a name that is merely set stays invisible.
        let keys = json!({"Name": name, "Guid": guid, "Badge Text": "", "Title Components": 2, "Use Tab Color": false});
        serde_json::from_value(keys).unwrap()
    };
    vec![profile("Default", DEFAULT_GUID), profile("Hotkey Window", "0F0F0F0F-0000-4000-8000-000000000002")]
}

impl App {
    pub fn list_profiles(&mut self, request: &wire::ListProfiles) -> wire::Profiles {
        self.require_keys(&request.keys);
        let wanted =
            |profile: &&Profile| request.guids.is_empty() || request.guids.iter().any(|guid| profile["Guid"] == *guid);
        let profiles = self.profiles.iter().filter(wanted);
        wire::Profiles {
            profiles: profiles.map(|profile| wire::Profile { properties: pick(profile, &request.keys) }).collect(),
        }
    }

    pub fn get_profile_property(&mut self, request: &wire::GetProfileProperty) -> wire::ProfileProperties {
        self.require_keys(&request.keys);
        match self.session(request.session()) {
            Some(session) => {
                wire::ProfileProperties { status: None, properties: pick(&session.profile, &request.keys) }
            }
            None => wire::ProfileProperties { status: Some(NOT_FOUND), properties: Vec::new() },
        }
    }

    fn require_keys(&mut self, keys: &[String]) {
        if keys.is_empty() {
            self.violations.push("a whole profile was asked for, and it can hold secrets".into());
        }
    }

    /// One bad assignment rejects them all.
    pub fn set_profile_property(&mut self, request: &wire::SetProfileProperty) -> Result<(), i32> {
        if request.stored_profiles.is_some() {
            self.violations.push("a stored profile was edited".into());
        }
        let legacy = [Pair { key: request.key.clone(), json: request.json.clone() }];
        let pairs = if request.key.is_some() && request.json.is_some() { &legacy[..] } else { &request.assignments };
        let mut assignments = Vec::new();
        for pair in pairs {
            let value = serde_json::from_str(pair.json()).map_err(|_| MALFORMED)?;
            if !self.is_legal(pair.key(), &value) {
                return Err(MALFORMED);
            }
            // Cocoa has one type for 0 and false.
            let is_switch = pair.key().starts_with("Use ") && value.is_u64();
            let value = if is_switch { json!(value != 0) } else { value };
            assignments.push((pair.key().to_owned(), value));
        }
        self.change_profile(request.session(), assignments).ok_or(NOT_FOUND)
    }

    /// Changes a session's own copy of its profile, and reloads it unless every value is as it was.
    pub fn change_profile(&mut self, id: &str, assignments: Vec<(String, Value)>) -> Option<()> {
        let stored_name = self.stored_profile(self.session(id)?)["Name"].clone();
        let session = self.session_mut(id)?;
        if assignments.iter().all(|(key, value)| session.profile.get(key) == Some(value)) {
            return Some(());
        }
        let (shown, profile) = (session.name_template().to_owned(), &mut session.profile);
        if !profile.contains_key("Original Guid") {
            let original = profile.insert("Guid".into(), json!(super::uuid())).unwrap();
            profile.insert("Original Guid".into(), original);
        }
        profile.extend(assignments);
        // A name that differs from the stored one is put on show. Otherwise, once a program has set a title, whatever
        // is on show stays.
        let keeps_title = profile["Name"] == stored_name && session.variables.contains_key("terminalIconName");
        session.program_title = keeps_title.then_some(shown);
        Some(())
    }

    /// The profile that a session's own copy was made from.
    pub fn stored_profile(&self, session: &Session) -> &Profile {
        let guid = session.profile.get("Original Guid").unwrap_or(&session.profile["Guid"]);
        self.profiles.iter().find(|profile| profile["Guid"] == *guid).expect("no stored profile is deleted")
    }

    /// The colour of a session's tab in dark mode, or null. From 3.7, a missing key falls back to the others.
    pub fn dark_tab_color(&self, session: &Session) -> Value {
        let suffixes: &[&str] = match self.version {
            Version::V3_4 => &[""],
            Version::V3_6 => &[" (Dark)"],
            Version::V3_7 => &[" (Dark)", " (Light)", ""],
        };
        let find = |key: &str| suffixes.iter().find_map(|suffix| session.profile.get(&format!("{key}{suffix}")));
        find("Tab Color").filter(|_| find("Use Tab Color") == Some(&json!(true))).cloned().unwrap_or_default()
    }

    fn is_legal(&mut self, key: &str, value: &Value) -> bool {
        let base = key.strip_suffix(" (Light)").or(key.strip_suffix(" (Dark)"));
        if base.is_some() && self.version == Version::V3_4 {
            return false;
        }
        match (base.unwrap_or(key), value) {
            ("Name" | "Badge Text", Value::String(template)) => {
                self.check_template(template);
                true
            }
            ("Name" | "Badge Text", _) => false,
            ("Title Components", _) => value.is_u64(),
            ("Use Tab Color", _) => value.is_boolean() || value.is_u64(),
            ("Tab Color", _) => {
                ["Red", "Green", "Blue"].iter().all(|part| value[format!("{part} Component")].is_number())
            }
            _ => {
                self.violations.push(format!("the profile key {key:?} was written"));
                false
            }
        }
    }

    fn check_template(&mut self, template: &str) {
        if self.own_templates.iter().any(|own| own == template) {
            return;
        }
        expand(template, |expression| {
            let is_identifier =
                |name: &str| name.chars().all(|character| character.is_alphanumeric() || character == '_');
            if !expression.strip_prefix("user.").is_some_and(is_identifier) {
                self.violations.push(format!("iTerm2 would evaluate {expression:?} in {template:?}"));
            }
            String::new()
        });
    }
}

/// A missing switch is reported as off. Other keys without a value are left out silently.
fn pick(profile: &Profile, keys: &[String]) -> Vec<Pair> {
    let encode = |value: &Value| value.as_bool().map_or_else(|| value.to_string(), |flag| u8::from(flag).to_string());
    let json = |key: &String| profile.get(key).map(encode).or(key.starts_with("Use ").then(|| "0".to_owned()));
    keys.iter().filter_map(|key| Some(Pair { key: Some(key.clone()), json: Some(json(key)?) })).collect()
}
