//! Commands as one line of tmux script, which runs with no output in between, and the reply to it.
//!
//! Pane text arrives unescaped, so sections and fields are framed by a marker that it cannot guess.

use std::fmt::Write;
use std::ops::Range;
use std::time::Duration;

use super::command::{Command, PaneNumber, display_message};
use super::record::Record;

pub struct Batch {
    marker: String,
    script: String,
    commands: usize,
    rows_read: Option<u64>,
}

/// A batch's script while it is written.
///
/// Records and section markers that follow each other are printed by one `display-message`, since each command costs
/// tmux a walk over all its panes.
pub(super) struct Writer {
    batch: Batch,
    /// The format that has yet to be written.
    message: String,
    /// What its records are about, if it has any: a pane, or with `None` the server.
    subject: Option<Option<PaneNumber>>,
}

impl Writer {
    pub fn new() -> Self {
        let marker: String = std::iter::repeat_with(fastrand::alphanumeric).take(12).collect();
        let script = format!("display-message -p \"V{marker}#{{version}}V{marker}\"");
        let (message, batch) = (format!("S{marker}"), Batch { marker, script, commands: 0, rows_read: None });
        Self { batch, message, subject: None }
    }

    /// The text that goes around each field of a record.
    pub fn separator(&self) -> String {
        self.batch.separator()
    }

    fn record(&mut self, pane: Option<PaneNumber>, format: &str) {
        if self.subject.is_some_and(|subject| subject != pane) {
            self.print_message();
        }
        self.subject = Some(pane);
        self.message.push_str(format);
        self.end_section();
    }

    pub fn command(&mut self, words: &[String]) {
        self.print_message();
        self.push(words);
        self.end_section();
    }

    fn end_section(&mut self) {
        let _ = write!(self.message, "S{}", self.batch.marker);
        self.batch.commands += 1;
    }

    fn print_message(&mut self) {
        let words = display_message(self.subject.take().flatten(), std::mem::take(&mut self.message));
        self.push(&words);
    }

    fn push(&mut self, words: &[String]) {
        self.batch.script.push_str(" ;");
        for word in words {
            self.batch.script.push(' ');
            quote(word, &mut self.batch.script);
        }
    }

    pub fn finish(mut self) -> Batch {
        self.print_message();
        self.batch
    }
}

impl Batch {
    pub fn new<'a>(commands: impl IntoIterator<Item = Command<'a>>) -> Self {
        let (mut writer, mut rows_read) = (Writer::new(), Some(0u64));
        let separator = writer.separator();
        for command in commands {
            match command.message(&separator) {
                Some((pane, format)) => writer.record(pane, &format),
                None => writer.command(&command.words(&separator)),
            }
            rows_read = rows_read.zip(command.rows_read()).map(|(sum, rows)| sum.saturating_add(rows));
        }
        Self { rows_read, ..writer.finish() }
    }

    /// Makes tmux wait before it runs the batch.
    pub fn after(mut self, pause: Duration) -> Self {
        if !pause.is_zero() {
            self.script.insert_str(0, &(Command::Pause(pause).words("").join(" ") + "\n"));
        }
        self
    }

    /// About how many rows it reads. `None` unless it is safe to run twice.
    pub fn rows_read(&self) -> Option<u64> {
        self.rows_read
    }

    fn separator(&self) -> String {
        format!("F{}", self.marker)
    }

    /// The text to send. An error drops the rest of its line, so the marker that ends the reply has a line to itself.
    pub fn script(&self) -> String {
        format!("{}\ndisplay-message -p {}", self.script, self.end())
    }

    /// The line that ends the reply.
    pub fn end(&self) -> String {
        format!("E{}\n", self.marker)
    }

    /// `None` if `output` does not come from a tmux that ran this batch.
    pub fn reply(&self, output: Vec<u8>) -> Option<Reply> {
        let text = String::from_utf8(output).unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into());
        let version = text.split(&format!("V{}", self.marker)).nth(1)?.to_owned();
        let boundary = format!("S{}", self.marker);
        let starts: Vec<usize> = memchr::memmem::find_iter(text.as_bytes(), &boundary).collect();
        let past =
            |start: usize| start + boundary.len() + usize::from(text[start + boundary.len()..].starts_with('\n'));
        let sections: Vec<_> = starts.windows(2).map(|pair| past(pair[0])..pair[1]).collect();
        let after_version = text[..starts.first().copied().unwrap_or(0)].rsplit(&format!("V{}", self.marker)).next()?;
        let hook_lines = after_version.lines().count().saturating_sub(1);
        let complete = sections.len() == self.commands;
        Some(Reply {
            version: Version::new(version),
            complete,
            hook_lines,
            complaint: String::new(),
            separator: self.separator(),
            text,
            sections,
        })
    }
}

/// Appends a word in quotes. Octal escapes leave nothing for tmux's parser to act on: no `;`, `$`, `~`,
/// quote or newline.
fn quote(word: &str, script: &mut String) {
    script.push('"');
    for byte in word.bytes() {
        if byte.is_ascii_alphanumeric() || b" -_".contains(&byte) {
            script.push(byte.into());
        } else {
            let _ = write!(script, "\\{byte:03o}");
        }
    }
    script.push('"');
}

pub struct Reply {
    pub version: Version,
    /// Every command succeeded.
    pub complete: bool,
    /// The lines that the person's hook on `display-message` prints at the start of a capture's section.
    pub hook_lines: usize,
    /// What tmux said if one did not.
    pub complaint: String,
    separator: String,
    text: String,
    sections: Vec<Range<usize>>,
}

impl Reply {
    /// What the command at `index` printed. Empty if it did not run.
    pub fn output(&self, index: usize) -> &str {
        self.sections.get(index).map_or("", |section| &self.text[section.clone()])
    }

    /// The records that a command printed, or `None` if one of them does not have `N` fields.
    pub fn records<const N: usize>(&self, index: usize) -> Option<Vec<[String; N]>> {
        self.split(index, N, |fields| std::array::from_fn(|at| self.version.unescape(fields[at])))
    }

    /// The records of a command that asked for `R::FORMATS`, or `None` if one is malformed.
    pub fn all<R: Record>(&self, index: usize) -> Option<Vec<R>> {
        let unescape = |field: &&str| self.version.unescape(field);
        self.split(index, R::FORMATS.len(), |fields| R::from_fields(fields.iter().map(unescape)))
    }

    /// The same for a command that prints one record.
    pub fn one<R: Record>(&self, index: usize) -> Option<R> {
        self.all(index)?.pop()
    }

    fn split<T>(&self, index: usize, width: usize, build: impl Fn(&[&str]) -> T) -> Option<Vec<T>> {
        // What lies between records is a newline, and anything that the person's hooks print.
        let output = self.output(index);
        let starts =
            Vec::from_iter(memchr::memmem::find_iter(output.as_bytes(), &self.separator).chain([output.len()]));
        let pieces = Vec::from_iter(starts.windows(2).map(|pair| &output[pair[0] + self.separator.len()..pair[1]]));
        let records = pieces.chunks_exact(width + 1);
        records.remainder().is_empty().then(|| records.map(|record| build(&record[..width])).collect())
    }

    /// Whether the command at `index` ran and succeeded.
    pub fn has_run(&self, index: usize) -> bool {
        index < self.sections.len()
    }

    pub fn first_field(&self) -> Option<&str> {
        self.output(0).split(&self.separator).nth(1)
    }

    /// The value that `Command::Show` printed.
    pub fn option(&self, index: usize) -> Option<String> {
        self.output(index).strip_suffix('\n').map(|value| self.version.unescape(value))
    }
}

#[derive(Clone, Debug, Default)]
pub struct Version {
    pub name: String,
    number: (u32, u32),
}

impl Version {
    fn new(name: String) -> Self {
        let mut numbers = name.split(|c: char| !c.is_ascii_digit()).filter_map(|digits| digits.parse().ok());
        // A build with no number is from the development branch.
        Self { number: numbers.next().zip(numbers.next()).unwrap_or((u32::MAX, 0)), name }
    }

    pub fn at_least(&self, major: u32, minor: u32) -> bool {
        self.number >= (major, minor)
    }

    /// 3.4 alone puts a backslash before what looks like a shell variable.
    fn unescape(&self, value: &str) -> String {
        if self.number != (3, 4) {
            return value.into();
        }
        let mut pieces = value.split(r"\$");
        let first = pieces.next().unwrap_or_default().to_owned();
        pieces.fold(first, |text, piece| {
            let is_variable = piece.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_' || c == '{');
            text + if is_variable { "$" } else { r"\$" } + piece
        })
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn records_about_one_pane_share_a_command_with_the_markers_around_them() {
        let [one, two] = [1, 2].map(|pane| Command::Print(PaneNumber(pane), &["a"]));
        let batch = Batch::new([one, one, two, Command::CaptureCovered(PaneNumber(2)), two]);
        let script = batch.script().replace(&batch.marker, "").replace('"', "").replace(r"\045", "%");
        assert_eq!(
            Vec::from_iter(script.lines().next().unwrap().split(" ; ").skip(1)),
            [
                "display-message -p -t %1 SFaFSFaFS",
                "display-message -p -t %2 FaFS",
                "capture-pane -peJaq -t %2",
                "display-message -p -t %2 SFaFS",
            ]
        );
    }

    proptest! {
        #![proptest_config(crate::testing::seeded(512))]

        #[test]
        fn a_quoted_word_holds_nothing_that_tmux_parses_and_decodes_to_itself(word in any::<String>()) {
            let mut script = String::new();
            quote(&word, &mut script);
            let inside = &script[1..script.len() - 1];
            prop_assert!(inside.bytes().all(|byte| byte.is_ascii_alphanumeric() || br" -_\".contains(&byte)));
            let mut pieces = inside.split('\\');
            let mut decoded = pieces.next().unwrap().as_bytes().to_vec();
            for piece in pieces {
                decoded.push(u8::from_str_radix(&piece[..3], 8).unwrap());
                decoded.extend(piece[3..].bytes());
            }
            prop_assert_eq!(decoded, word.into_bytes());
        }

        #[test]
        fn fields_come_back_whole_whatever_they_hold(fields in any::<[String; 2]>(), noise in any::<String>()) {
            let batch = Batch::new([Command::ListPanes(&["a", "b"])]);
            let (m, [a, b]) = (&batch.marker, &fields);
            let output = format!("{noise}V{m}3.3aV{m}\nS{m}\n{noise}F{m}{a}F{m}{b}F{m}\n{noise}S{m}\nE{m}\n");
            let reply = batch.reply(output.into_bytes()).unwrap();
            prop_assert!(reply.complete && reply.records::<3>(0).is_none());
            prop_assert_eq!(reply.records(0), Some(vec![fields]));
        }
    }
}
