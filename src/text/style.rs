//! A cell's colours and attributes, and the SGR codes (`ESC [ … m`) that set them.

/// Two colours look the same if red, green and blue each differ by no more than this.
const SAME_COLOR_TOLERANCE: u8 = 8;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Color {
    #[default]
    Default,
    /// Another colour that iTerm2 takes from the profile, such as that of its own messages.
    Special(u8),
    /// One of the 256. The first 8 are the plain colours, and the next 8 the bright ones.
    Indexed(u8),
    Rgb([u8; 3]),
}

impl Color {
    /// Red, green and blue, unless the person's theme decides them. Black and bright white count as fixed.
    fn rgb(self) -> Option<[u8; 3]> {
        let level = |step: u8| if step == 0 { 0 } else { 55 + 40 * step };
        match self {
            Self::Rgb(rgb) => Some(rgb),
            Self::Indexed(0) => Some([0; 3]),
            Self::Indexed(15) => Some([255; 3]),
            Self::Indexed(index @ 16..=231) => Some([36, 6, 1].map(|place| level((index - 16) / place % 6))),
            Self::Indexed(index @ 232..) => Some([8 + 10 * (index - 232); 3]),
            _ => None,
        }
    }

    /// Whether it is one of the reds in which programs print errors. Orange and pink are not.
    pub fn is_red(self) -> bool {
        let is_red = |[red, green, blue]: [u16; 3]| red >= 150 && 5 * green.max(blue) <= 3 * red && green <= blue + 50;
        matches!(self, Self::Indexed(1 | 9)) || self.rgb().is_some_and(|rgb| is_red(rgb.map(u16::from)))
    }

    fn looks_like(self, other: Self) -> bool {
        match self.rgb().zip(other.rgb()) {
            Some((ours, theirs)) => ours.iter().zip(theirs).all(|(a, b)| a.abs_diff(b) <= SAME_COLOR_TOLERANCE),
            None => self == other && matches!(self, Self::Indexed(_)),
        }
    }

    /// Takes the arguments of code 38, 48 or 58.
    fn extended(mut arguments: impl Iterator<Item = u8>) -> Option<Self> {
        match arguments.next()? {
            2 => Some(Self::Rgb([arguments.next()?, arguments.next()?, arguments.next()?])),
            5 => arguments.next().map(Self::Indexed),
            _ => None,
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct CellStyle {
    pub dim: bool,
    /// SGR 8.
    pub invisible: bool,
    pub foreground: Color,
    pub background: Color,
    /// Reverse video.
    pub reversed: bool,
}

impl CellStyle {
    /// Whether a person cannot read text in this style: it is invisible, or has the colour of its background.
    pub fn is_concealed(self) -> bool {
        self.invisible || self.foreground.looks_like(self.background)
    }

    /// Whether a cell's content is left out. A coloured blank stays, since it still parts the words around it.
    pub fn conceals(self, content: &[u8]) -> bool {
        self.is_concealed() && (self.invisible || content != b" ")
    }

    /// Applies the parameters of one SGR sequence, such as `1;38;5;9`.
    pub fn apply_sgr(&mut self, parameters: &str) {
        let number = |digits: &str| if digits.is_empty() { 0 } else { digits.parse().unwrap_or(u8::MAX) };
        let mut parameters = parameters.split(';');
        while let Some(parameter) = parameters.next() {
            let mut parts = Vec::new();
            let code = parameter.split_once(':').map_or(parameter, |(code, rest)| {
                parts.extend(rest.split(':').map(number));
                code
            });
            match number(code) {
                0 => *self = Self::default(),
                code @ (2 | 22) => self.dim = code == 2,
                code @ (7 | 27) => self.reversed = code == 7,
                code @ (8 | 28) => self.invisible = code == 8,
                code @ 30..=37 => self.foreground = Color::Indexed(code - 30),
                code @ 40..=47 => self.background = Color::Indexed(code - 40),
                code @ 90..=97 => self.foreground = Color::Indexed(code - 90 + 8),
                code @ 100..=107 => self.background = Color::Indexed(code - 100 + 8),
                39 => self.foreground = Color::Default,
                49 => self.background = Color::Default,
                code @ (38 | 48 | 58) => {
                    let color = match parts[..] {
                        [] => Color::extended(parameters.by_ref().map(number)),
                        // With colons, a colour space may come before the components.
                        [2, _, red, green, blue, ..] => Some(Color::Rgb([red, green, blue])),
                        _ => Color::extended(parts.into_iter()),
                    };
                    match (code, color) {
                        (38, Some(color)) => self.foreground = color,
                        (48, Some(color)) => self.background = color,
                        _ => {}
                    }
                }
                _ => {}
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn is_concealed(parameters: &str) -> bool {
        let mut style = CellStyle::default();
        style.apply_sgr(parameters);
        style.is_concealed()
    }

    #[test]
    fn text_in_its_background_colour_is_concealed_however_the_colour_is_written() {
        let palette = "08 30;40 7;31;41 91;101 31;48;5;1 38;5;9;101 38:5:200;48;5;200 30;48;5;16 97;48;5;231";
        let true_color =
            "38;2;1;2;3;48;2;1;2;4 38:2::9:99:9;48:2:9:99:9 38;5;67;48;2;95;135;175 38;5;244;48;2;128;128;128";
        for parameters in palette.split(' ').chain(true_color.split(' ')) {
            assert!(is_concealed(parameters), "{parameters}");
        }
    }

    #[test]
    fn other_text_is_not() {
        for parameters in
            "0 7 30 40 31;101 90;40 30;40;39 30;40;49 30;40; 8;28 38;5;8 58;5;8 4:8 58;5;1;41 38;5;240;48;5;241"
                .split(' ')
        {
            assert!(!is_concealed(parameters), "{parameters}");
        }
    }
}
