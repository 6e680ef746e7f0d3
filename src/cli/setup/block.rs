//! Our lines in a start-up file, between two comments that mark them. The rest may be in any encoding.

use std::ops::Range;

use memchr::memmem;

const BEGIN: &str = "# >>> mcp-server-iterm2 setup >>>\n";
const END: &str = "# <<< mcp-server-iterm2 setup <<<";

/// The lines between the marks.
pub fn get(contents: &[u8]) -> Result<Option<String>, String> {
    Ok(find(contents)?.map(|inner| String::from_utf8_lossy(&contents[inner]).into_owned()))
}

/// Replaces the marked lines where they are, or adds them at the end. With no lines, it takes the marks out too.
pub fn set(contents: &[u8], lines: &str) -> Result<Vec<u8>, String> {
    if lines.is_empty() {
        return remove(contents);
    }
    if let Some(inner) = find(contents)? {
        return Ok([&contents[..inner.start], lines.as_bytes(), &contents[inner.end..]].concat());
    }
    let (above, below) = contents.split_at(script_start(contents).unwrap_or(contents.len()));
    let gap = match above.last() {
        None => "",
        Some(b'\n') => "\n",
        Some(_) => "\n\n",
    };
    Ok([above, format!("{gap}{BEGIN}{lines}{END}\n").as_bytes(), below].concat())
}

/// Where the settings end, in a tmux configuration that is also a shell script.
///
/// Oh my tmux! runs its files with the first two columns cut off. Their first line, `# : << 'EOF'`, makes the shell
/// skip all up to `# EOF`, and any line of ours below that would be a syntax error.
pub fn script_start(contents: &[u8]) -> Option<usize> {
    let lines = Vec::from_iter(contents.split_inclusive(|byte| *byte == b'\n'));
    let opener = str::from_utf8(lines.first()?).ok()?.strip_prefix('#')?.split_once("<<")?.1;
    let closer = format!("# {}", opener.trim().trim_matches(['\'', '"']));
    let end = lines.iter().position(|line| line.trim_ascii_end() == closer.as_bytes())?;
    // The comments just above that line are about it.
    let last_setting = lines[..end].iter().rposition(|line| !line.starts_with(b"#")).unwrap_or(0);
    Some(lines[..=last_setting].iter().map(|line| line.len()).sum())
}

/// Takes out the marked lines, the marks, and the blank line above them.
fn remove(contents: &[u8]) -> Result<Vec<u8>, String> {
    let Some(inner) = find(contents)? else { return Ok(contents.into()) };
    let (above, below) = (&contents[..inner.start - BEGIN.len()], &contents[inner.end + END.len()..]);
    let above = above.strip_suffix(b"\n").filter(|rest| rest.ends_with(b"\n")).unwrap_or(above);
    Ok([above, below.strip_prefix(b"\n").unwrap_or(below)].concat())
}

fn find(contents: &[u8]) -> Result<Option<Range<usize>>, String> {
    let all = |mark: &str| Vec::from_iter(memmem::find_iter(contents, mark));
    match (&all(BEGIN)[..], &all(END)[..]) {
        ([], []) => Ok(None),
        ([begin], [end]) if begin < end => Ok(Some(begin + BEGIN.len()..*end)),
        _ => Err(format!("the comments `{}` and `{END}` are not one pair", BEGIN.trim_end())),
    }
}
