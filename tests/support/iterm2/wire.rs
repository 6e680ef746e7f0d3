//! The messages of iTerm2's API that an observer needs.
//!
//! They are written apart from the server's schema, so that a wrong field number in either shows up as a failure.
//! A oneof is spelled as optional fields and an enum as `int32`, which is the same on the wire.

macro_rules! messages {
    ($($name:ident { $($tag:tt $label:ident $kind:ident $field:ident: $type:ty,)* })*) => {$(
        #[derive(Clone, PartialEq, prost::Message)]
        pub struct $name {
            $(#[prost($kind, $label, tag = $tag)] pub $field: $type,)*
        }
    )*};
}

messages! {
    Request {
        1 optional int64 id: Option<i64>,
        100 optional message get_buffer: Option<GetBuffer>,
        101 optional message get_prompt: Option<GetPrompt>,
        103 optional message notification: Option<Subscribe>,
        105 optional message set_profile_property: Option<SetProfileProperty>,
        106 optional message list_sessions: Option<Empty>,
        110 optional message get_profile_property: Option<GetProfileProperty>,
        112 optional message get_property: Option<GetProperty>,
        115 optional message variable: Option<Variable>,
        117 optional message focus: Option<Empty>,
        118 optional message list_profiles: Option<ListProfiles>,
        128 optional message selection: Option<SelectionRequest>,
        133 optional message list_prompts: Option<ListPrompts>,
    }
    Reply {
        1 optional int64 id: Option<i64>,
        2 optional string error: Option<String>,
        100 optional message get_buffer: Option<Buffer>,
        101 optional message get_prompt: Option<Prompt>,
        103 optional message subscribe: Option<Status>,
        105 optional message set_profile_property: Option<Status>,
        106 optional message list_sessions: Option<Layout>,
        110 optional message get_profile_property: Option<ProfileProperties>,
        112 optional message get_property: Option<Strings>,
        115 optional message variable: Option<Strings>,
        117 optional message focus: Option<Focus>,
        118 optional message list_profiles: Option<Profiles>,
        128 optional message selection: Option<SelectionReply>,
        133 optional message list_prompts: Option<Strings>,
        1000 optional message notification: Option<Notification>,
    }
    Empty {}
    Status { 1 optional int32 status: Option<i32>, }
    Strings { 1 optional int32 status: Option<i32>, 2 repeated string values: Vec<String>, }
    Text { 1 optional string text: Option<String>, }
    Pair { 1 optional string key: Option<String>, 2 optional string json: Option<String>, }

    Coord { 1 optional int32 x: Option<i32>, 2 optional int64 y: Option<i64>, }
    CoordRange { 1 optional message start: Option<Coord>, 2 optional message end: Option<Coord>, }
    Columns { 1 optional int64 location: Option<i64>, 2 optional int64 length: Option<i64>, }
    WindowedRange { 1 optional message range: Option<CoordRange>, 2 optional message columns: Option<Columns>, }
    Size { 1 optional int32 width: Option<i32>, 2 optional int32 height: Option<i32>, }

    Layout { 1 repeated message windows: Vec<Window>, 2 repeated message buried: Vec<Summary>, }
    Window {
        1 repeated message tabs: Vec<Tab>,
        2 optional string id: Option<String>,
        4 optional int32 number: Option<i32>,
    }
    Tab {
        2 optional string id: Option<String>,
        3 optional message root: Option<Node>,
        4 optional string tmux_window_id: Option<String>,
        5 optional string tmux_connection_id: Option<String>,
        6 repeated message minimized: Vec<Summary>,
        12 repeated message floating: Vec<Link>,
    }
    Node { 1 optional bool vertical: Option<bool>, 2 repeated message links: Vec<Link>, }
    Link { 1 optional message session: Option<Summary>, 2 optional message node: Option<Node>, }
    Summary {
        1 optional string id: Option<String>,
        3 optional message grid_size: Option<Size>,
        4 optional string title: Option<String>,
    }
    Focus { 1 repeated message changes: Vec<FocusChange>, }
    FocusChange {
        1 optional bool application_active: Option<bool>,
        2 optional message window: Option<WindowFocus>,
        3 optional string selected_tab: Option<String>,
        4 optional string session: Option<String>,
    }
    WindowFocus { 1 optional int32 status: Option<i32>, 2 optional string id: Option<String>, }

    GetBuffer { 1 optional string session: Option<String>, 2 optional message lines: Option<LineRange>, }
    LineRange {
        1 optional bool screen_only: Option<bool>,
        2 optional int32 trailing: Option<i32>,
        3 optional message windowed: Option<WindowedRange>,
    }
    Buffer {
        1 optional int32 status: Option<i32>,
        3 repeated message rows: Vec<Row>,
        4 optional message cursor: Option<Coord>,
        6 optional message range: Option<WindowedRange>,
    }
    Row {
        1 optional string text: Option<String>,
        2 repeated message cells: Vec<CellRun>,
        3 optional int32 continuation: Option<i32>,
        4 repeated message styles: Vec<StyleRun>,
    }
    CellRun { 1 optional int32 units: Option<i32>, 2 optional int32 repeats: Option<i32>, }
    StyleRun {
        1 optional uint32 foreground: Option<u32>,
        2 optional int32 default_foreground: Option<i32>,
        3 optional message rgb_foreground: Option<Rgb>,
        5 optional uint32 background: Option<u32>,
        6 optional int32 default_background: Option<i32>,
        7 optional message rgb_background: Option<Rgb>,
        9 optional bool bold: Option<bool>,
        10 optional bool faint: Option<bool>,
        15 optional bool invisible: Option<bool>,
        16 optional bool inverse: Option<bool>,
        22 optional uint32 repeats: Option<u32>,
    }
    Rgb {
        1 optional uint32 red: Option<u32>,
        2 optional uint32 green: Option<u32>,
        3 optional uint32 blue: Option<u32>,
    }

    GetProperty { 2 optional string name: Option<String>, 3 optional string session: Option<String>, }
    Variable {
        1 optional string session: Option<String>,
        2 repeated message set: Vec<Pair>,
        3 repeated string get: Vec<String>,
        4 optional string tab: Option<String>,
        5 optional bool app: Option<bool>,
        6 optional string window: Option<String>,
    }
    GetProfileProperty { 1 optional string session: Option<String>, 2 repeated string keys: Vec<String>, }
    ProfileProperties { 1 optional int32 status: Option<i32>, 3 repeated message properties: Vec<Pair>, }
    SetProfileProperty {
        1 optional string session: Option<String>,
        2 optional message stored_profiles: Option<Empty>,
        3 optional string key: Option<String>,
        4 optional string json: Option<String>,
        5 repeated message assignments: Vec<Pair>,
    }
    ListProfiles { 1 repeated string keys: Vec<String>, 2 repeated string guids: Vec<String>, }
    Profiles { 1 repeated message profiles: Vec<Profile>, }
    Profile { 1 repeated message properties: Vec<Pair>, }

    SelectionRequest { 1 optional message get: Option<Text>, 2 optional message set: Option<Empty>, }
    SelectionReply { 1 optional int32 status: Option<i32>, 2 optional message get: Option<SelectionBody>, }
    SelectionBody { 2 optional message selection: Option<Selection>, }
    Selection { 1 repeated message pieces: Vec<Piece>, }
    Piece {
        1 optional message range: Option<WindowedRange>,
        2 optional int32 mode: Option<i32>,
        3 optional bool connected: Option<bool>,
    }

    GetPrompt { 1 optional string session: Option<String>, 2 optional string id: Option<String>, }
    Prompt {
        1 optional int32 status: Option<i32>,
        2 optional message prompt_range: Option<CoordRange>,
        3 optional message command_range: Option<CoordRange>,
        4 optional message output_range: Option<CoordRange>,
        5 optional string directory: Option<String>,
        6 optional string command: Option<String>,
        7 optional int32 state: Option<i32>,
        9 optional uint32 exit_status: Option<u32>,
        10 optional string id: Option<String>,
    }
    ListPrompts {
        1 optional string session: Option<String>,
        2 optional string first: Option<String>,
        3 optional string last: Option<String>,
    }

    Subscribe {
        1 optional string session: Option<String>,
        2 optional bool subscribe: Option<bool>,
        3 optional int32 kind: Option<i32>,
        9 optional message prompt_modes: Option<PromptModes>,
    }
    PromptModes { 1 repeated int32 modes: Vec<i32>, }
    Notification {
        2 optional message screen_update: Option<Text>,
        3 optional message prompt: Option<PromptNotification>,
        6 optional message new_session: Option<Text>,
        7 optional message terminate_session: Option<Text>,
        8 optional message layout: Option<LayoutNotification>,
    }
    LayoutNotification { 1 optional message layout: Option<Layout>, }
    PromptNotification {
        1 optional string session: Option<String>,
        2 optional message prompt: Option<Empty>,
        3 optional message command_start: Option<Text>,
        4 optional message command_end: Option<Status>,
        5 optional string id: Option<String>,
    }
}

/// A cell as `(absolute row, column)`, which sorts in reading order.
pub type Position = (i64, usize);

impl From<Position> for Coord {
    fn from((row, column): Position) -> Self {
        Self { x: Some(column as i32), y: Some(row) }
    }
}

impl CoordRange {
    pub fn between(start: Position, end: Position) -> Self {
        Self { start: Some(start.into()), end: Some(end.into()) }
    }
}

impl WindowedRange {
    pub fn between(start: Position, end: Position) -> Self {
        let columns = Columns { location: Some(0), length: Some(0) };
        Self { range: Some(CoordRange::between(start, end)), columns: Some(columns) }
    }
}

impl Text {
    pub fn some(text: &str) -> Option<Self> {
        Some(Self { text: Some(text.to_owned()) })
    }
}

impl Request {
    /// The request's name in iTerm2's schema, or `None` if an observer has no business sending it.
    pub fn kind(&self) -> Option<&'static str> {
        let kinds = [
            ("get_buffer", self.get_buffer.is_some()),
            ("get_prompt", self.get_prompt.is_some()),
            ("notification", self.notification.is_some()),
            ("set_profile_property", self.set_profile_property.is_some()),
            ("list_sessions", self.list_sessions.is_some()),
            ("get_profile_property", self.get_profile_property.is_some()),
            ("get_property", self.get_property.is_some()),
            ("variable", self.variable.is_some()),
            ("focus", self.focus.is_some()),
            ("list_profiles", self.list_profiles.is_some()),
            ("selection", self.selection.is_some()),
            ("list_prompts", self.list_prompts.is_some()),
        ];
        kinds.into_iter().find_map(|(name, present)| present.then_some(name))
    }
}
