//! What a pane shows, and which parts of that are our labels rather than the person's own. No I/O.
//!
//! Each label leaves a receipt in a user variable of its pane, so that any run of this server can recognise it. A
//! receipt is only compared and never written to the profile, since a program in the pane can set it.

use serde_json::Value;

use super::variables::{TMUX_ROLE, Variables};
use super::wire::{Appearance, BADGE_TEMPLATE, LabelKey, ProfileKey, Setting, pb};
use crate::model::{STATUS_COLORS, UserVariable};

const BADGE_TEXT: &str = "user.badge";
const STATUS: &str = "user.agent_status";

/// A part of a pane's looks that is put back on its own, since the person may have changed one and not the others.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Part {
    BadgeText,
    BadgeTemplate,
    Title,
    Color(Appearance),
}

/// The variable that holds what we last wrote as one kind of label.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Receipt {
    Badge,
    Title,
    Color,
}

impl Part {
    pub fn receipt(self) -> Receipt {
        match self {
            Self::BadgeText | Self::BadgeTemplate => Receipt::Badge,
            Self::Title => Receipt::Title,
            Self::Color(_) => Receipt::Color,
        }
    }

    pub fn keys(self) -> Vec<LabelKey> {
        match self {
            Self::BadgeText => Vec::new(),
            Self::BadgeTemplate => vec![LabelKey::Badge],
            Self::Title => vec![LabelKey::Name, LabelKey::TitleComponents],
            Self::Color(appearance) => vec![LabelKey::TabColor(appearance), LabelKey::UseTabColor(appearance)],
        }
    }
}

impl Receipt {
    /// Its path in the pane itself, and in the pane that this one was split from, whose profile it copied.
    const fn paths(self) -> [&'static str; 2] {
        match self {
            Self::Badge => ["user.mcp_badge", "parentSession.user.mcp_badge"],
            Self::Title => ["user.mcp_title", "parentSession.user.mcp_title"],
            Self::Color => ["user.mcp_color", "parentSession.user.mcp_color"],
        }
    }

    pub fn variable(self) -> UserVariable {
        UserVariable::new(&self.paths()[0]["user.".len()..]).expect("a receipt has a plain name")
    }

    pub fn of_color([red, green, blue]: [u8; 3]) -> Value {
        format!("#{red:02x}{green:02x}{blue:02x}").into()
    }
}

pub struct LabelState {
    /// The session's own copy of its profile.
    pub profile: Vec<pb::Entry>,
    pub variables: Variables,
    /// The profile that the copy was made from. Empty until it has been fetched, and if it has been deleted.
    pub stored: Vec<pb::Entry>,
}

impl LabelState {
    pub fn variable_names() -> Vec<&'static str> {
        let receipts = [Receipt::Badge, Receipt::Title, Receipt::Color].into_iter().flat_map(Receipt::paths);
        receipts.chain([BADGE_TEXT, STATUS, TMUX_ROLE, "terminalIconName", "triggerName"]).collect()
    }

    pub fn setting(&self, key: LabelKey) -> Value {
        ProfileKey::Label(key).find(&self.profile).unwrap_or_default()
    }

    pub fn badge_text(&self) -> &Value {
        self.variables.get(BADGE_TEXT)
    }

    /// The title that a program or a trigger last gave the pane. It is in no profile.
    pub fn program_title(&self) -> Option<String> {
        self.variables.text("terminalIconName").or_else(|| self.variables.text("triggerName"))
    }

    pub fn is_tmux_pane(&self) -> bool {
        self.variables.get(TMUX_ROLE) == "client"
    }

    /// Names the stored profile behind the pane. Automatic profile switching changes it.
    pub fn stored_guid(&self) -> Option<Value> {
        ProfileKey::OriginalGuid.find(&self.profile).or_else(|| ProfileKey::Guid.find(&self.profile))
    }

    /// Whether the badge's template is the one that we write. Some people have it in their profile too.
    pub fn has_our_template(&self) -> bool {
        self.setting(LabelKey::Badge) == BADGE_TEMPLATE
    }

    /// Whether that template is there with no receipt. [`LabelState::is_ours`] then needs `stored` to tell whose it is.
    pub fn has_unexplained_template(&self) -> bool {
        self.has_our_template() && self.receipts(Receipt::Badge)[0].is_null()
    }

    pub fn is_ours(&self, part: Part) -> bool {
        let [receipt, parents] = self.receipts(part.receipt());
        match part {
            Part::BadgeText => {
                !self.badge_text().is_null() && (receipt == self.badge_text() || self.has_leftover_template())
            }
            Part::BadgeTemplate => (self.has_our_template() && !receipt.is_null()) || self.has_leftover_template(),
            Part::Title => {
                [receipt, parents].iter().any(|name| !name.is_null() && **name == self.setting(LabelKey::Name))
            }
            Part::Color(appearance) => self.color(appearance).is_some_and(|rgb| {
                // Once the first pane is cleared, only the template that was copied with a colour tells of it.
                let was_copied = self.has_leftover_template()
                    && self.badge_text().is_null()
                    && self.receipts(Receipt::Badge)[1].is_null();
                STATUS_COLORS.contains(&rgb) || [receipt, parents].contains(&&Receipt::of_color(rgb)) || was_copied
            }),
        }
    }

    /// The tab's colour, if it is a label of ours.
    pub fn labelled_color(&self) -> Option<[u8; 3]> {
        self.color(Appearance::Plain).filter(|_| self.is_ours(Part::Color(Appearance::Plain)))
    }

    fn receipts(&self, receipt: Receipt) -> [&Value; 2] {
        receipt.paths().map(|path| self.variables.get(path))
    }

    /// Whether our template came with no receipt: by a split, which copies no variable, or with a status.
    fn has_leftover_template(&self) -> bool {
        self.has_unexplained_template()
            && (self.badge_text().is_null() || !self.variables.get(STATUS).is_null())
            && ProfileKey::Label(LabelKey::Badge).find(&self.stored).is_none_or(|stored| stored != BADGE_TEMPLATE)
    }

    /// The tab's colour, if one is switched on.
    fn color(&self, appearance: Appearance) -> Option<[u8; 3]> {
        let color = self.setting(LabelKey::TabColor(appearance));
        let channel = |name: &str| Some((color[format!("{name} Component")].as_f64()? * 255.0).round() as u8);
        let rgb = [channel("Red")?, channel("Green")?, channel("Blue")?];
        super::variables::is_true(&self.setting(LabelKey::UseTabColor(appearance))).then_some(rgb)
    }
}

/// The settings that make a part look as it does in `profile`.
///
/// With `colors_fall_back`, an appearance with no colour of its own shows another's. Our write ends that for good, as
/// a key cannot be removed, so it gets a copy of the colour that it showed.
pub fn settings_in(profile: &[pb::Entry], part: Part, colors_fall_back: bool) -> Vec<Setting> {
    let has_color =
        |appearance: &Appearance| ProfileKey::Label(LabelKey::TabColor(*appearance)).find(profile).is_some();
    let source = match part {
        Part::Color(own @ (Appearance::Light | Appearance::Dark)) if colors_fall_back => {
            let order = [own, Appearance::Light, Appearance::Dark, Appearance::Plain];
            order.into_iter().find(has_color).map_or(part, Part::Color)
        }
        _ => part,
    };
    let settings = source.keys().into_iter().filter_map(|key| Setting::from_profile(key, profile));
    match part {
        Part::Color(appearance) => settings.map(|setting| setting.for_appearance(appearance)).collect(),
        _ => settings.collect(),
    }
}
