//! Finding many keywords in one pass, in any case. Most of redaction's time goes here.

use std::array::from_fn;
use std::ops::Range;

use aho_corasick::Anchored;
use aho_corasick::automaton::{Automaton, StateID};
use aho_corasick::dfa::DFA;

/// Each step of a search must wait for the one before, so this many parts of a text are searched side by side.
/// `ends_by_part` is written out for exactly this number.
const PARTS: usize = 4;
/// Below this many bytes, getting each part started costs more than it saves.
const WORTH_SPLITTING: usize = 128;

/// For each part, where keywords end, and the searcher's state there, which says which they are.
type Ends = [Vec<(usize, StateID)>; PARTS];

/// Keywords, each with a `T` that says what it means.
pub struct Keywords<T> {
    searcher: DFA,
    /// One for each of the searcher's patterns.
    meanings: Vec<T>,
}

impl<T: Copy> Keywords<T> {
    pub fn new(keywords: impl Iterator<Item = (String, T)>) -> Self {
        let (keywords, meanings): (Vec<String>, _) = keywords.unzip();
        let searcher = DFA::builder().ascii_case_insensitive(true).prefilter(false).build(keywords);
        Self { searcher: searcher.expect("the keywords are few and short"), meanings }
    }

    /// Every keyword in `text`, overlapping ones too, in the order in which they end.
    pub fn find(&self, text: &str) -> impl Iterator<Item = (T, Range<usize>)> {
        let Self { searcher, meanings } = self;
        self.ends_by_part(text.as_bytes()).into_iter().flatten().flat_map(move |(end, state)| {
            let keywords = (0..searcher.match_len(state)).map(move |index| searcher.match_pattern(state, index));
            keywords.map(move |keyword| (meanings[keyword], end - searcher.pattern_len(keyword)..end))
        })
    }

    /// Not inlined, so that the loop has all the registers.
    #[inline(never)]
    fn ends_by_part(&self, text: &[u8]) -> Ends {
        // The last part also takes what is left over, which is the whole of a short text.
        let (searcher, length) = (&self.searcher, if text.len() < WORTH_SPLITTING { 0 } else { text.len() / PARTS });
        let next = |state, byte| searcher.next_state(Anchored::No, state, byte);
        let [first, second, third, fourth] = from_fn(|part| &text[part * length..][..length]);
        let [mut a, mut b, mut c, mut d] = from_fn(|part| self.state_after(&text[..part * length]));
        let mut ends = Ends::default();
        for at in 0..length {
            // Written out, since a build for size unrolls no loop.
            [a, b, c, d] = [next(a, first[at]), next(b, second[at]), next(c, third[at]), next(d, fourth[at])];
            // With no prefilter and no anchor, only a match is special.
            if searcher.is_special(a) | searcher.is_special(b) | searcher.is_special(c) | searcher.is_special(d) {
                for (part, state) in [a, b, c, d].into_iter().enumerate().filter(|(_, state)| searcher.is_match(*state))
                {
                    ends[part].push((part * length + at + 1, state));
                }
            }
        }
        for (at, &byte) in text.iter().enumerate().skip(PARTS * length) {
            d = next(d, byte);
            if searcher.is_special(d) {
                ends[PARTS - 1].push((at + 1, d));
            }
        }
        ends
    }

    /// The searcher's state at the end of `text`. It depends on no more bytes than the longest keyword has.
    fn state_after(&self, text: &[u8]) -> StateID {
        let start = self.searcher.start_state(Anchored::No).expect("a searcher is unanchored by default");
        let last_bytes = &text[text.len().saturating_sub(self.searcher.max_pattern_len())..];
        last_bytes.iter().fold(start, |state, &byte| self.searcher.next_state(Anchored::No, state, byte))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded(512))]

        #[test]
        fn every_keyword_is_found_once_wherever_the_parts_meet(
            words in prop::collection::vec("[ab]{1,7}", 1..6),
            text in "[abABé]{0,250}",
        ) {
            let keywords = Keywords::new(words.iter().cloned().zip(0..));
            let mut found = Vec::from_iter(keywords.find(&text).map(|(word, bytes)| (bytes.end, word, bytes.start)));
            prop_assert!(found.is_sorted_by_key(|(end, ..)| end));
            found.sort();
            let (lowered, mut expected) = (text.to_ascii_lowercase(), Vec::new());
            for end in 0..=text.len() {
                let ending = words.iter().enumerate().filter(|(_, word)| lowered.as_bytes()[..end].ends_with(word.as_bytes()));
                expected.extend(ending.map(|(number, word)| (end, number, end - word.len())));
            }
            prop_assert_eq!(found, expected);
        }
    }
}
