//! What the person has selected, filtered and typed, and what each key does to that.

use ratatui::crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use tokio::time::Instant;

use super::controls::{Control, Order};
use super::theme;
use crate::cli::words;
use crate::operations::{Overview, PaneSummary};

/// What a key asks for beyond the view itself.
pub enum Request {
    Quit,
    Redraw,
    MarkSeen(Vec<String>),
    Order(Order),
}

/// Where typed text goes.
pub enum Entry {
    Filter,
    /// The answer to a control's next question. `about` names the pane.
    Answer {
        control: Control,
        order: Order,
        about: Option<String>,
        text: String,
    },
}

#[derive(Default)]
pub struct View {
    /// `None` until the first look.
    pub overview: Option<Overview>,
    /// The indices of the summaries that pass the filter.
    passing: Vec<usize>,
    /// The pane that the person moved to. Until they move, the selection stays on whichever is most urgent.
    chosen: Option<String>,
    /// The selection, and the first summary on screen, as places among those that pass.
    pub cursor: usize,
    pub top: usize,
    /// How many summaries the last frame showed.
    pub page: usize,
    pub filter: String,
    pub entry: Option<Entry>,
    pub hides_preview: bool,
    pub controls: Vec<Control>,
    pub remark: Option<String>,
    /// How something turned out, and when.
    pub message: Option<(Result<String, String>, Instant)>,
}

impl View {
    pub fn new(controls: Vec<Control>) -> Self {
        Self { controls, ..Self::default() }
    }

    pub fn show(&mut self, overview: Option<Overview>) {
        self.overview = overview;
        self.apply_filter();
    }

    pub fn tell(&mut self, outcome: Result<String, String>) {
        self.message = Some((outcome, Instant::now()));
    }

    pub fn all_summaries(&self) -> &[PaneSummary] {
        self.overview.as_ref().map_or(&[], |overview| &overview.summaries)
    }

    pub fn summaries(&self) -> impl ExactSizeIterator<Item = &PaneSummary> + Clone {
        self.passing.iter().map(|&index| &self.all_summaries()[index])
    }

    pub fn selected(&self) -> Option<&PaneSummary> {
        self.all_summaries().get(*self.passing.get(self.cursor)?)
    }

    fn apply_filter(&mut self) {
        let filter = self.filter.to_lowercase();
        let passes = |summary: &PaneSummary| filter.is_empty() || has_words(summary, &filter);
        self.passing = (0..self.all_summaries().len()).filter(|&index| passes(&self.all_summaries()[index])).collect();
        let place = self.summaries().position(|summary| Some(&summary.id) == self.chosen.as_ref());
        let nearest = if self.chosen.is_some() { self.cursor.min(self.passing.len().saturating_sub(1)) } else { 0 };
        self.cursor = place.unwrap_or(nearest);
    }

    fn move_by(&mut self, steps: isize) {
        self.cursor = self.cursor.saturating_add_signed(steps).min(self.passing.len().saturating_sub(1));
        self.chosen = self.selected().map(|summary| summary.id.clone());
    }

    pub fn press(&mut self, key: KeyEvent) -> Option<Request> {
        self.message = None;
        let has_control = key.modifiers.contains(KeyModifiers::CONTROL);
        match key.code {
            KeyCode::Char('c') if has_control && self.entry.is_some() => self.cancel(),
            KeyCode::Char('c') if has_control => return Some(Request::Quit),
            KeyCode::Char('l') if has_control => return Some(Request::Redraw),
            KeyCode::Char('u') if has_control => self.edit(String::clear),
            KeyCode::Char('h') if has_control => self.edit(|text| _ = text.pop()),
            KeyCode::Char(_) if has_control => {}
            KeyCode::Esc => self.cancel(),
            KeyCode::Up => self.move_by(-1),
            KeyCode::Down => self.move_by(1),
            KeyCode::PageUp => self.move_by(-self.page.cast_signed()),
            KeyCode::PageDown => self.move_by(self.page.cast_signed()),
            KeyCode::Backspace => self.edit(|text| _ = text.pop()),
            KeyCode::Enter if self.entry.is_some() => return self.confirm(),
            KeyCode::Char(character) if self.entry.is_some() => self.edit(|text| text.push(character)),
            KeyCode::Char('q') => return Some(Request::Quit),
            KeyCode::Char('k') => self.move_by(-1),
            KeyCode::Char('j') => self.move_by(1),
            KeyCode::Home | KeyCode::Char('g') => (self.chosen, self.cursor) = (None, 0),
            KeyCode::End | KeyCode::Char('G') => self.move_by(isize::MAX),
            KeyCode::Char('/') => self.entry = Some(Entry::Filter),
            KeyCode::Char('p') => self.hides_preview ^= true,
            KeyCode::Enter | KeyCode::Char(' ') => return Some(Request::MarkSeen(vec![self.selected()?.id.clone()])),
            KeyCode::Char('a') => {
                return Some(Request::MarkSeen(self.summaries().map(|summary| summary.id.clone()).collect()));
            }
            KeyCode::Char(key) => return self.begin(self.controls.iter().find(|control| control.key == key)?.clone()),
            _ => {}
        }
        None
    }

    /// Pasted text is never taken for keys.
    pub fn paste(&mut self, pasted: &str) -> Option<Request> {
        self.edit(|text| text.push_str(&pasted.replace("\r\n", "\n").replace('\r', "\n")));
        None
    }

    fn edit(&mut self, change: impl FnOnce(&mut String)) {
        match &mut self.entry {
            Some(Entry::Answer { text, .. }) => change(text),
            Some(Entry::Filter) => {
                change(&mut self.filter);
                self.chosen = None;
                self.apply_filter();
            }
            None => {}
        }
    }

    fn cancel(&mut self) {
        if !matches!(self.entry.take(), Some(Entry::Answer { .. })) {
            self.filter.clear();
            self.apply_filter();
        }
    }

    fn begin(&mut self, control: Control) -> Option<Request> {
        let summary = if control.needs_pane { Some(self.selected()?) } else { None };
        let (pane, about) = summary.map(|summary| (summary.id.clone(), summary.name.clone())).unzip();
        self.chosen = pane.clone().or(self.chosen.take());
        self.ask(Order { key: control.key, pane, answers: Vec::new() }, control, about)
    }

    fn confirm(&mut self) -> Option<Request> {
        let Entry::Answer { control, mut order, about, text } = self.entry.take()? else { return None };
        order.answers.push(text);
        self.ask(order, control, about)
    }

    /// Goes on to the next question, or gives the order if there is none.
    fn ask(&mut self, order: Order, control: Control, about: Option<String>) -> Option<Request> {
        if order.answers.len() == control.questions.len() {
            return Some(Request::Order(order));
        }
        self.entry = Some(Entry::Answer { control, order, about, text: String::new() });
        None
    }
}

/// Whether each word of a filter in lower case is somewhere in what a summary says.
fn has_words(summary: &PaneSummary, filter: &str) -> bool {
    let directory = summary.directory.as_deref().map(words::path);
    let known = [&summary.title, &summary.command, &summary.verdict.agent, &summary.directory, &directory]
        .into_iter()
        .flatten();
    let texts = known.chain([&summary.name, &summary.id, &summary.position, &summary.detail]).map(String::as_str);
    let said = Vec::from_iter(texts.chain([theme::look(summary.attention).word])).join("\n").to_lowercase();
    filter.split_whitespace().all(|word| said.contains(word))
}
