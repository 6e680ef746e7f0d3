//! The keys that a caller may name, as tmux must be told them. No I/O.
//!
//! tmux types a key that it cannot encode as a word, or drops it, or drops its modifiers, depending on its version.

/// These are sent as one character, which leaves no room for most modifiers.
const CHARACTER_KEYS: &str = "Enter Escape Tab BTab Space BSpace";
/// These are sent as sequences, which can hold any modifiers.
const SEQUENCE_KEYS: &str = "Up Down Left Right Home End PageUp PageDown PgUp PgDn PPage NPage Insert IC Delete DC F1 F2 \
                             F3 F4 F5 F6 F7 F8 F9 F10 F11 F12";
/// Besides letters, what Ctrl makes a control character of.
const CONTROL_SYMBOLS: &str = r"@[\]^_?/-26";

/// tmux's name for a key, or what is wrong with it.
pub fn for_tmux(key: &str) -> Result<String, String> {
    let (mut base, mut modifiers) = (key, String::new());
    while let Some((modifier @ ("C" | "M" | "S" | "c" | "m" | "s"), rest)) = base.split_once('-') {
        modifiers.push_str(&modifier.to_uppercase());
        base = rest;
    }
    let among = |names: &'static str| names.split(' ').find(|name| name.eq_ignore_ascii_case(base));
    if among(SEQUENCE_KEYS).is_some() {
        return Ok(key.into());
    }
    let is_character = base.chars().count() == 1 && !base.contains(char::is_control);
    let base = among(CHARACTER_KEYS).or(is_character.then_some(base)).ok_or_else(|| {
        format!(
            "is an unknown key. Use one character or one of {CHARACTER_KEYS} {SEQUENCE_KEYS}, after any of C-, M- and \
             S-. Put words in text."
        )
    })?;
    let [control, meta, shift] = ['C', 'M', 'S'].map(|modifier| modifiers.contains(modifier));
    let is_letter = is_character && base.contains(|character: char| character.is_ascii_alphabetic());
    let has_control_code = is_letter || base == "Space" || CONTROL_SYMBOLS.contains(base);
    let without_meta = match (base, control, shift) {
        ("BTab", false, _) | ("Tab", false, true) if !meta => "BTab".into(),
        (_, false, false) if base != "BTab" => base.into(),
        (_, false, true) if is_letter => base.to_uppercase(),
        (_, true, false) if has_control_code => format!("C-{base}"),
        _ => {
            return Err("has modifiers that a terminal cannot send with that key. Leave them out, or put the \
                        sequence that the program expects in text."
                .into());
        }
    };
    Ok(if meta { format!("M-{without_meta}") } else { without_meta })
}
