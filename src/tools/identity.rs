//! What a program offers a client besides its tools.

/// What a program says about itself, apart from its tools.
pub struct Identity {
    pub name: &'static str,
    pub instructions: &'static str,
    pub prompts: &'static [Prompt],
    pub views: &'static [View],
}

/// A further resource, which is the result of a tool that takes no arguments.
pub struct View {
    pub uri: &'static str,
    pub name: &'static str,
    pub description: &'static str,
    pub tool: &'static str,
}

pub struct Prompt {
    pub name: &'static str,
    pub description: &'static str,
    /// If given, the prompt takes a `session_id`, which stands for `{session_id}` in the text.
    pub default_session: Option<&'static str>,
    pub text: &'static str,
}
