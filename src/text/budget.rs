//! Fitting lines into a byte budget, and counting what did not fit.

use std::borrow::Cow;

/// Lines joined by `\n`.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Fitted {
    pub text: String,
    /// How many of the given lines `text` holds.
    pub lines: usize,
    /// Whether a line was too long for its share of the budget, and is cut.
    pub cut: bool,
}

/// The first lines that fit. The very first is cut if need be, so that a reader always advances.
pub fn head<'a>(lines: impl Iterator<Item = &'a str>, max_bytes: usize) -> Fitted {
    let (taken, cut) = take(lines, max_bytes);
    Fitted { text: taken.join("\n"), lines: taken.len(), cut }
}

/// The last lines that fit.
pub fn tail<'a>(lines: impl DoubleEndedIterator<Item = &'a str>, max_bytes: usize) -> Fitted {
    let (mut taken, cut) = take(lines.rev(), max_bytes);
    taken.reverse();
    Fitted { text: taken.join("\n"), lines: taken.len(), cut }
}

/// Both ends, with a line between them that counts the rest. Failures show last, so the tail gets more.
pub fn head_and_tail(lines: &[&str], max_bytes: usize) -> Fitted {
    let all = head(lines.iter().copied(), max_bytes);
    if all.lines == lines.len() {
        return all;
    }
    let room = max_bytes.saturating_sub(omission(lines.len()).len() + 2);
    if room < 2 * CUT_MARK_BYTES {
        return tail(lines.iter().copied(), max_bytes);
    }
    let first = head(lines[..lines.len() - 1].iter().copied(), room / 3);
    let last = tail(lines[first.lines..].iter().copied(), room - first.text.len());
    let (kept, cut) = (first.lines + last.lines, first.cut || last.cut);
    let text = match lines.len() - kept {
        0 => format!("{}\n{}", first.text, last.text),
        omitted => format!("{}\n{}\n{}", first.text, omission(omitted), last.text),
    };
    Fitted { text, lines: kept, cut }
}

/// The line that stands for `count` lines that are left out.
pub fn omission(count: usize) -> String {
    format!("[… {count} lines omitted …]")
}

/// The least budget in which the mark of a cut has room for its count.
const CUT_MARK_BYTES: usize = 32;

/// The start of a line that is too long, and a mark that says how much is missing.
pub fn cut(line: &str, max_bytes: usize) -> Cow<'_, str> {
    if line.len() <= max_bytes {
        return line.into();
    }
    let mark = |missing: usize| match max_bytes {
        CUT_MARK_BYTES.. => format!("…[{missing} bytes cut]"),
        3.. => "…".to_owned(),
        _ => String::new(),
    };
    let kept = line.floor_char_boundary(max_bytes.saturating_sub(mark(line.len()).len()));
    format!("{}{}", &line[..kept], mark(line.len() - kept)).into()
}

/// Lines in the given order while they fit, and whether the only one taken had to be cut.
fn take<'a>(lines: impl Iterator<Item = &'a str>, max_bytes: usize) -> (Vec<Cow<'a, str>>, bool) {
    let (mut taken, mut used) = (Vec::new(), 0);
    for line in lines {
        if used + line.len() > max_bytes {
            return if taken.is_empty() { (vec![cut(line, max_bytes)], true) } else { (taken, false) };
        }
        used += line.len() + 1;
        taken.push(line.into());
    }
    (taken, false)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::testing::seeded(512))]

        #[test]
        fn nothing_exceeds_the_budget_and_something_always_comes(
            lines in prop::collection::vec("[a-zé😀]{0,80}", 1..20),
            max_bytes in 1..400usize,
        ) {
            let lines: Vec<&str> = lines.iter().map(String::as_str).collect();
            let each = || lines.iter().copied();
            for fitted in [head(each(), max_bytes), tail(each(), max_bytes), head_and_tail(&lines, max_bytes)] {
                prop_assert!(fitted.text.len() <= max_bytes);
                prop_assert!(fitted.lines >= 1);
                prop_assert_eq!(fitted.lines == lines.len() && !fitted.cut, fitted.text == lines.join("\n"));
            }
        }
    }

    #[test]
    fn the_middle_is_counted_and_a_cut_is_marked() {
        let numbers: Vec<String> = (100..200).map(|n| format!("line {n}")).collect();
        let fitted = head_and_tail(&numbers.iter().map(String::as_str).collect::<Vec<_>>(), 100);
        assert!(fitted.text.starts_with("line 100\nline 101\n[… 92 lines omitted …]\nline 194"), "{}", fitted.text);
        assert_eq!(cut(&"x".repeat(100), 32), "xxxxxxxxxxxxxx…[86 bytes cut]");
    }
}
