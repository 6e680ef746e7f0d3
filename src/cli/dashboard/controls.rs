//! How another program adds keys of its own to the view. The observer adds none.

use async_trait::async_trait;

#[async_trait(?Send)]
pub trait Controls {
    fn offered(&self) -> Vec<Control>;

    /// Gives what to tell the person, of success or of failure.
    async fn carry_out(&self, order: Order) -> Result<String, String>;

    /// A line to show with a pane's preview. Each frame waits for it, so it must ask no terminal.
    async fn remark(&self, pane: &str) -> Option<String>;
}

#[derive(Clone)]
pub struct Control {
    pub key: char,
    /// What the key does, in a word or two.
    pub name: &'static str,
    /// It acts on the selected pane.
    pub needs_pane: bool,
    /// What the person is asked first, in turn.
    pub questions: Vec<String>,
}

/// A control that the person has used.
#[cfg_attr(not(feature = "workbench"), expect(dead_code))]
pub struct Order {
    pub key: char,
    /// The pane that was selected when the key was pressed, if the control needs one.
    pub pane: Option<String>,
    /// One for each question.
    pub answers: Vec<String>,
}
