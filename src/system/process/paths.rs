//! Paths in a command line from `ps`, where a space inside a path looks like one between arguments.
//!
//! The text alone decides. Looking for the files could make macOS ask for access to a folder, or block on a mount.

/// The last part of the path of a directory that is usually on `PATH`.
const PROGRAM_DIRECTORIES: &[&str] = &["bin", ".bin", "sbin", "shims"];
const SCRIPT_EXTENSIONS: &[&str] =
    &["sh", "bash", "zsh", "fish", "command", "js", "mjs", "cjs", "ts", "py", "rb", "pl", "php", "phar", "lua"];
/// The most words that one directory's or file's name is taken to have.
const MOST_WORDS: usize = 6;

/// Splits off the path, or other word, that `text` starts with.
pub fn split_path(text: &str) -> (&str, &str) {
    let longest = longest_path(text);
    let mut end = word_end(longest, 0);
    while longest[..end].contains('/') && !is_script(&longest[..end]) && !is_in_program_directory(&longest[..end]) {
        let next_end = |&end: &usize| (end < longest.len()).then(|| word_end(longest, end + 1));
        let mut ends = std::iter::successors(Some(end), next_end).take(MOST_WORDS).skip(1);
        let Some(further) = ends.find(|&further| longest[end..further].contains('/') || is_script(&longest[..further]))
        else {
            break;
        };
        // `Application Support/x` is one path, and `tool src/x` is two, unless the second leads to a program.
        let added = &longest[end + 1..further];
        if added.starts_with(char::is_lowercase) && !is_script(added) && !is_in_program_directory(added) {
            break;
        }
        end = further;
    }
    (&text[..end], text[end..].trim_start())
}

/// Every file name in which the path that `text` starts with may end.
pub fn possible_file_names(text: &str) -> impl Iterator<Item = &str> {
    longest_path(text).split(' ').filter(|word| word.contains('/') || is_script(word)).map(file_name)
}

pub fn is_in_program_directory(path: &str) -> bool {
    path.rsplit('/').nth(1).is_some_and(|directory| PROGRAM_DIRECTORIES.contains(&directory))
}

pub fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// `text` up to the first word that is plainly another argument: an option, a URL, or the start of a path.
fn longest_path(text: &str) -> &str {
    let starts_an_argument = |&space: &usize| {
        let word = &text[space + 1..word_end(text, space + 1)];
        word != "-" && word.starts_with(['-', '/', '.', '~']) || word.contains([':', '='])
    };
    &text[..text.match_indices(' ').map(|(at, _)| at).find(starts_an_argument).unwrap_or(text.len())]
}

fn word_end(text: &str, from: usize) -> usize {
    text[from..].find(' ').map_or(text.len(), |length| from + length)
}

fn is_script(path: &str) -> bool {
    path.rsplit_once('.').is_some_and(|(_, extension)| SCRIPT_EXTENSIONS.contains(&extension))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_goes_on_over_its_spaces_and_not_over_the_arguments() {
        for (path, arguments) in [
            ("/Users/me/Library/Application Support/Herd/bin/vite", "src/App.js"),
            ("/Users/me/Library/Mobile Documents/com~apple~CloudDocs/My Old Tools/unseal", "--now"),
            ("/Users/me/OneDrive - Acme Corp/deploy.sh", "Prod/eu"),
            ("/Users/me/side project/node_modules/.bin/vite", "dev"),
            ("./My Scripts/open vault.sh", ""),
            ("/opt/tools/deploy", "src/app"),
            ("/app/server.js", "Config/dev.js"),
            ("/opt/tools/fetch", "HTTP://example.com/a.js"),
            ("manage.py", "Apps/x"),
        ] {
            assert_eq!(split_path(format!("{path} {arguments}").trim_end()), (path, arguments));
        }
    }

    #[test]
    fn a_path_that_cannot_be_told_from_its_arguments_may_end_at_any_of_them() {
        let names = Vec::from_iter(possible_file_names("/Users/me/my tools/unseal now --key /etc/vault"));
        assert_eq!(names, ["my", "unseal"]);
    }
}
