//! The difference between two states of a file, from which the older one can be rebuilt.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::{Deserialize, Serialize};
use similar::{Algorithm, DiffTag};

/// It holds only the parts that differ, since the rest of a client's file may have keys in it.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Patch {
    /// In the order of their places, which are all counted in the newer file.
    Many(Vec<Splice>),
    One(Splice),
}

/// Puts `old` in place of all but the first `head` and the last `tail` bytes.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Splice {
    head: usize,
    tail: usize,
    /// In Base64, since it need not be UTF-8.
    old: String,
}

impl Patch {
    pub fn between(new: &[u8], old: &[u8]) -> Self {
        let pieces = |bytes| Vec::from_iter(<[u8]>::split_inclusive(bytes, |byte| *byte == b'\n' || *byte == b','));
        let (new_pieces, old_pieces) = (pieces(new), pieces(old));
        let (mut head, mut splices) = (0, Vec::new());
        for step in similar::capture_diff_slices(Algorithm::Myers, &old_pieces, &new_pieces) {
            let end = head + new_pieces[step.new_range()].iter().map(|piece| piece.len()).sum::<usize>();
            if step.tag() != DiffTag::Equal {
                let old = BASE64_STANDARD.encode(old_pieces[step.old_range()].concat());
                splices.push(Splice { head, tail: new.len() - end, old });
            }
            head = end;
        }
        Self::Many(splices)
    }

    /// `None` if the patch does not fit.
    pub fn apply(&self, new: &[u8]) -> Option<Vec<u8>> {
        let splices = match self {
            Self::Many(splices) => &splices[..],
            Self::One(splice) => std::slice::from_ref(splice),
        };
        let (mut old, mut done) = (Vec::new(), 0);
        for splice in splices {
            old.extend(new.get(done..splice.head)?);
            old.extend(BASE64_STANDARD.decode(&splice.old).ok()?);
            done = new.len().checked_sub(splice.tail)?;
        }
        Some([&old, &new[done..]].concat())
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::testing::seeded(1024))]

        #[test]
        fn a_patch_gives_the_old_bytes_back(new in "[ab,\n]{0,24}", old in "[ab,\n]{0,24}") {
            let patch = Patch::between(new.as_bytes(), old.as_bytes());
            prop_assert_eq!(patch.apply(new.as_bytes()), Some(old.into_bytes()));
        }
    }
}
