//! Fingerprints of consecutive lines.

use xxhash_rust::xxh3::xxh3_64;

/// The most settled lines that a position remembers.
pub const MAX_LINES: usize = 4096;

/// A hash of a line, or of a run of lines. It has 24 bits, so that ten of them fit in a cursor.
pub type Fingerprint = u32;

pub fn fingerprint_of(line: &str) -> Fingerprint {
    (xxh3_64(line.as_bytes()) >> 40) as Fingerprint
}

/// A fingerprint of what a progress display keeps when it redraws: each line's first word, and a number after it.
pub fn fingerprint_of_labels<'a>(lines: impl ExactSizeIterator<Item = &'a str>) -> Fingerprint {
    let label = |line: &str| {
        let mut words = line.split_whitespace();
        let (word, number) =
            (words.next(), words.next().filter(|word| word.trim_end_matches(':').parse::<u64>().is_ok()));
        fingerprint_of(&String::from_iter(word.into_iter().chain(number)))
    };
    fingerprint_of_run(lines.map(label))
}

fn fingerprint_of_run(mut fingerprints: impl ExactSizeIterator<Item = Fingerprint>) -> Fingerprint {
    if fingerprints.len() == 1
        && let Some(only) = fingerprints.next()
    {
        return only;
    }
    let step = |sum: u64, fingerprint| (sum.rotate_left(23) ^ u64::from(fingerprint)).wrapping_mul(MIXER);
    (fingerprints.fold(1, step) >> 40) as Fingerprint
}

const MIXER: u64 = 0x9E37_79B9_7F4A_7C15;

/// Runs of lines, oldest first. In memory each run is one line; a cursor has room only for longer ones.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct LineHashes {
    runs: Vec<Run>,
    lines: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Run {
    lines: u32,
    fingerprint: Fingerprint,
}

/// The lines of a snapshot, as `LineHashes` are compared with them.
pub struct Fingerprints {
    pub each: Vec<Fingerprint>,
    /// The oldest line of a full history may have lost its first rows, so a mismatch there proves nothing.
    pub first_may_be_cut: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    Same,
    Different,
    /// Part of the run lies above the snapshot.
    Unseen,
}

impl LineHashes {
    pub fn of<'a>(lines: impl Iterator<Item = &'a str>) -> Self {
        let runs: Vec<Run> = lines.map(|line| Run { lines: 1, fingerprint: fingerprint_of(line) }).collect();
        Self { lines: runs.len(), runs }
    }

    pub fn len(&self) -> usize {
        self.lines
    }

    /// The newest runs, as many as make up `lines` lines.
    pub fn newest(&self, lines: usize) -> Self {
        let mut newest = Self::default();
        for run in self.runs.iter().rev() {
            if newest.lines >= lines {
                break;
            }
            newest.runs.insert(0, *run);
            newest.lines += run.lines as usize;
        }
        newest
    }

    /// These and then `newer`, unless these have lost their line-by-line detail.
    pub fn followed_by(&self, newer: &Self) -> Option<Self> {
        let surplus = (self.lines + newer.lines).saturating_sub(MAX_LINES);
        (self.runs.len() == self.lines).then(|| {
            let mut runs = [&self.runs[..], &newer.runs].concat();
            runs.drain(..surplus.min(runs.len()));
            Self { runs, lines: self.lines + newer.lines - surplus }
        })
    }

    /// One fingerprint for each run that `sizes` makes, newest first. The last run takes whatever is left.
    pub fn summary(&self, sizes: &[usize]) -> Vec<Fingerprint> {
        if self.runs.len() != self.lines {
            return self.runs.iter().rev().map(|run| run.fingerprint).collect();
        }
        let mut end = self.lines;
        let fingerprint = |size: usize| {
            end -= size;
            fingerprint_of_run(self.runs[end..end + size].iter().map(|run| run.fingerprint))
        };
        run_sizes(self.lines, sizes).map(fingerprint).collect()
    }

    pub fn from_summary(lines: usize, sizes: &[usize], mut next: impl FnMut() -> Option<Fingerprint>) -> Option<Self> {
        let run = |size: usize| Some(Run { lines: size as u32, fingerprint: next()? });
        let mut runs = run_sizes(lines, sizes).map(run).collect::<Option<Vec<_>>>()?;
        runs.reverse();
        Some(Self { runs, lines })
    }

    /// Lays the hashes over a snapshot so that they end before line `end`, and judges each run, newest first.
    pub fn compare<'a>(
        &'a self,
        snapshot: &'a Fingerprints,
        mut end: isize,
    ) -> impl Iterator<Item = (std::ops::Range<isize>, Verdict)> + 'a {
        self.runs.iter().rev().map(move |run| {
            let lines = end - run.lines as isize..end;
            end = lines.start;
            if lines.start < 0 {
                return (lines, Verdict::Unseen);
            }
            let found = snapshot.each.get(lines.start as usize..lines.end as usize);
            let verdict = match found.is_some_and(|found| fingerprint_of_run(found.iter().copied()) == run.fingerprint)
            {
                true => Verdict::Same,
                false if lines.start == 0 && snapshot.first_may_be_cut && found.is_some() => Verdict::Unseen,
                false => Verdict::Different,
            };
            (lines, verdict)
        })
    }
}

fn run_sizes(mut lines: usize, sizes: &[usize]) -> impl Iterator<Item = usize> {
    sizes.iter().chain(&[usize::MAX]).map_while(move |&size| {
        let size = size.min(lines);
        lines -= size;
        (size > 0).then_some(size)
    })
}
