//! Our lines in a start-up file, between two comments that mark them. The rest may be in any encoding.

use std::ops::Range;

use memchr::memmem;

const BEGIN: &str = "# >>> mcp-server-iterm2 setup >>>\n";
const END: &str = "# <<< mcp-server-iterm2 setup <<<";

/// The lines between the marks.
pub fn get(contents: &[u8]) -> Result<Option<String>, String> {
    Ok(find(contents)?.map(|inner| String::from_utf8_lossy(&contents[inner]).into_owned()))
}

/// Replaces the marked lines where they are, or adds them at the end.
pub fn set(contents: &[u8], lines: &str) -> Result<Vec<u8>, String> {
    if let Some(inner) = find(contents)? {
        return Ok([&contents[..inner.start], lines.as_bytes(), &contents[inner.end..]].concat());
    }
    let gap = match contents.last() {
        None => "",
        Some(b'\n') => "\n",
        Some(_) => "\n\n",
    };
    Ok([contents, format!("{gap}{BEGIN}{lines}{END}\n").as_bytes()].concat())
}

/// Takes out the marked lines, the marks, and the blank line above them.
pub fn remove(contents: &[u8]) -> Result<Vec<u8>, String> {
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
