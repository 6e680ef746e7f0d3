//! A position as at most 80 URL-safe characters, which is 60 bytes.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use xxhash_rust::xxh3::xxh3_64;

use super::{Counts, Flags, LineHashes, Position, Shape};
use crate::error::{Error, Result};
use crate::text::MAX_ROWS;

const MAX_CHARACTERS: usize = 80;

/// The lengths of the runs of screen lines, newest first. The nearest lines stand alone, since programs redraw those.
const SCREEN_RUNS: &[usize] = &[1, 1, 2];
/// The same for settled lines. They grow fourfold, so that a good part of what survives a trim can still be checked.
const SETTLED_RUNS: &[usize] = &[1, 3, 12, 48, 192];

/// Bounds on a row number and on a distance between rows, so that their varints fit the 60 bytes.
const MAX_ROW: u64 = 1 << 42;
const MAX_DISTANCE: u64 = 1 << 21;

pub fn encode(pane: &str, position: &Position) -> String {
    let Position { shape, flags, .. } = position;
    let origin = position.origin.and_then(|origin| position.base_row.checked_sub(origin));
    let origin = origin.filter(|distance| *distance < MAX_DISTANCE);
    let bits = [
        flags.mid_history,
        flags.redrawing,
        flags.saw_alternate_screen,
        origin.is_some(),
        position.quiet_since.is_some(),
        // Set in every cursor of this layout.
        true,
        flags.had_pending_text,
        position.counts.is_some(),
    ];
    let mut bytes = vec![bits.iter().rev().fold(0, |byte, bit| byte << 1 | u8::from(*bit))];
    push(&mut bytes, pane_tag(pane), 3);
    push(&mut bytes, shape.epoch.into(), 2);
    push(&mut bytes, shape.width.into(), 2);
    bytes.push(shape.height);
    let counts = [position.screen.len() as u64, position.settled.len() as u64];
    for number in [position.base_row, position.resume_row - position.base_row].into_iter().chain(counts).chain(origin) {
        push_varint(&mut bytes, number);
    }
    if let Some(counts) = position.counts {
        push(&mut bytes, counts.dropped, 3);
        push(&mut bytes, counts.erased.into(), 2);
        bytes.push(counts.generation);
    }
    let fingerprints = position.screen.summary(SCREEN_RUNS).into_iter().chain(position.settled.summary(SETTLED_RUNS));
    for value in position.quiet_since.into_iter().chain(fingerprints) {
        push(&mut bytes, value, 3);
    }
    let checksum = xxh3_64(&bytes) as u32;
    push(&mut bytes, checksum, 2);
    URL_SAFE_NO_PAD.encode(bytes)
}

pub fn decode(pane: &str, token: &str) -> Result<Position> {
    let damaged = || Error::InvalidCursor("it is not one that this server gave out");
    let bytes = (token.len() <= MAX_CHARACTERS).then(|| URL_SAFE_NO_PAD.decode(token).ok()).flatten();
    let (body, checksum) = bytes.as_deref().and_then(<[u8]>::split_last_chunk).ok_or_else(damaged)?;
    if u16::from_le_bytes(*checksum) != xxh3_64(body) as u16 {
        return Err(damaged());
    }
    let (tag, position) = parse(body).ok_or_else(damaged)?;
    if tag != pane_tag(pane) {
        return Err(Error::InvalidCursor("it belongs to another pane"));
    }
    Ok(position)
}

fn parse(mut body: &[u8]) -> Option<(u32, Position)> {
    let body = &mut body;
    let header = take(body, 1)?;
    let [
        mid_history,
        redrawing,
        saw_alternate_screen,
        has_origin,
        is_quiet,
        is_this_layout,
        had_pending_text,
        has_counts,
    ] = [0, 1, 2, 3, 4, 5, 6, 7].map(|bit| header >> bit & 1 == 1);
    let tag = take(body, 3)?;
    let shape = Shape { epoch: take(body, 2)? as u16, width: take(body, 2)? as u16, height: take(body, 1)? as u8 };
    let mut number = |limit: u64| take_varint(body).filter(|number| *number < limit);
    let base_row = number(MAX_ROW)?;
    let resume_row = base_row + number(MAX_DISTANCE)?;
    let (screen_lines, settled_lines) = (number(MAX_ROWS)? as usize, number(MAX_ROWS)? as usize);
    let origin = if has_origin { Some(base_row.checked_sub(number(MAX_DISTANCE)?)?) } else { None };
    let counts = if has_counts { Some(take_counts(body)?) } else { None };
    let quiet_since = if is_quiet { Some(take(body, 3)?) } else { None };
    let screen = LineHashes::from_summary(screen_lines, SCREEN_RUNS, || take(body, 3))?;
    let settled = LineHashes::from_summary(settled_lines, SETTLED_RUNS, || take(body, 3))?;
    let flags = Flags { mid_history, redrawing, saw_alternate_screen, had_pending_text };
    let position = Position {
        shape,
        base_row,
        resume_row,
        settled,
        screen,
        labels: None,
        origin,
        quiet_since,
        counts,
        samples: None,
        flags,
    };
    (is_this_layout && body.is_empty()).then_some((tag, position))
}

fn take_counts(body: &mut &[u8]) -> Option<Counts> {
    Some(Counts { dropped: take(body, 3)?, erased: take(body, 2)? as u16, generation: take(body, 1)? as u8 })
}

fn pane_tag(pane: &str) -> u32 {
    (xxh3_64(pane.as_bytes()) >> 40) as u32
}

fn push(bytes: &mut Vec<u8>, value: u32, width: usize) {
    bytes.extend(&value.to_le_bytes()[..width]);
}

/// Writes seven bits to a byte, lowest first, with the top bit set on all bytes but the last.
fn push_varint(bytes: &mut Vec<u8>, mut value: u64) {
    while value >= 0x80 {
        bytes.push(value as u8 | 0x80);
        value >>= 7;
    }
    bytes.push(value as u8);
}

fn take_varint(bytes: &mut &[u8]) -> Option<u64> {
    let length = bytes.iter().take(9).position(|byte| *byte < 0x80)? + 1;
    Some(bytes.split_off(..length)?.iter().rev().fold(0, |value, byte| value << 7 | u64::from(byte & 0x7F)))
}

fn take(bytes: &mut &[u8], width: usize) -> Option<u32> {
    Some(bytes.split_off(..width)?.iter().rev().fold(0, |value, byte| value << 8 | u32::from(*byte)))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn position(base_row: u64, distance: u64, screen: usize, settled: usize) -> Position {
        let hashes = |lines: usize| {
            let numbers: Vec<String> = (0..lines).map(|n| n.to_string()).collect();
            LineHashes::of(numbers.iter().map(String::as_str))
        };
        Position {
            shape: Shape { epoch: 7, width: 80, height: 24 },
            base_row,
            resume_row: base_row + distance,
            settled: hashes(settled),
            screen: hashes(screen),
            labels: None,
            origin: base_row.checked_sub(distance),
            quiet_since: Some(99),
            counts: None,
            samples: None,
            flags: Flags { redrawing: true, ..Flags::default() },
        }
    }

    #[test]
    fn the_largest_position_fits() {
        assert_eq!(encode("%1", &position(MAX_ROW - 1, MAX_DISTANCE - 1, 10_000, 4096)).len(), MAX_CHARACTERS);
        // A terminal with counters numbers its rows from the oldest, in 32 bits.
        let counts = Some(Counts { dropped: 0xFF_FFFF, erased: u16::MAX, generation: u8::MAX });
        for base_row in [MAX_DISTANCE - 1, u32::MAX.into()] {
            let largest = position(base_row, MAX_DISTANCE - 1, 10_000, 4096);
            let counted = Position { counts, origin: Some(0), quiet_since: None, ..largest };
            assert_eq!(decode("%1", &encode("%1", &counted)).unwrap().counts, counts);
        }
    }

    #[test]
    fn a_cursor_from_release_0_1_still_decodes() {
        let token = "KCe7Un87UAAY9g4XF_YO9g4D3j5THXXYxrbtvJCxC2i8dN5M298Z4WB4vnuyx1JNNg";
        let position = decode("%1", token).unwrap();
        assert_eq!((position.base_row, position.resume_row, position.shape.width), (1910, 1933, 80));
        assert_eq!(encode("%1", &position), token);
    }

    proptest! {
        #![proptest_config(crate::testing::seeded(512))]

        #[test]
        fn a_cursor_decodes_to_what_encodes_the_same(
            base in 0..MAX_ROW, distance in 0..MAX_DISTANCE, screen in 0..60usize, settled in 0..400usize,
        ) {
            let token = encode("%1", &position(base, distance, screen, settled));
            prop_assert_eq!(&encode("%1", &decode("%1", &token).unwrap()), &token);
            prop_assert!(decode("%2", &token).is_err());
        }

        #[test]
        fn a_mistyped_cursor_is_refused(at in 0..40usize, typo in "[A-Za-z0-9_-]") {
            let token = encode("%1", &position(5000, 30, 23, 300));
            let mut mistyped = token.clone();
            mistyped.replace_range(at..=at, &typo);
            prop_assert_eq!(decode("%1", &mistyped).is_ok(), mistyped == token);
        }

        #[test]
        fn whatever_parses_can_be_encoded_again(mut body in prop::collection::vec(0..6u8, 12..40), flags: u8) {
            body[0] = 1 << 5 | flags;
            if let Some((_, position)) = parse(&body) {
                prop_assert_eq!(decode("%1", &encode("%1", &position)).unwrap(), position);
            }
        }
    }
}
