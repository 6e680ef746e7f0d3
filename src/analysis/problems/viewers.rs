//! Recognises commands that only show text, whose output may hold the failures of others.

/// Programs that show or filter text, each with the subcommands or flags that do so if it has others too.
#[rustfmt::skip]
const VIEWERS: &[(&str, &[&str])] = &[
    ("cat", &[]), ("zcat", &[]), ("tac", &[]), ("bat", &[]), ("batcat", &[]), ("nl", &[]), ("head", &[]), ("tail", &[]),
    ("less", &[]), ("more", &[]), ("man", &[]), ("grep", &[]), ("egrep", &[]), ("fgrep", &[]), ("zgrep", &[]),
    ("rg", &[]), ("ag", &[]), ("ack", &[]), ("sed", &[]), ("awk", &[]), ("cut", &[]), ("tr", &[]), ("sort", &[]),
    ("uniq", &[]), ("tee", &[]), ("column", &[]), ("jq", &[]), ("yq", &[]), ("diff", &[]), ("strings", &[]),
    ("echo", &[]), ("printf", &[]), ("history", &[]), ("pbpaste", &[]), ("dmesg", &[]), ("journalctl", &[]),
    ("curl", &[]), ("ls", &[]), ("cd", &[]), ("pwd", &[]), ("clear", &[]), ("sleep", &[]), ("true", &[]),
    ("ll", &[]), ("la", &[]), ("eza", &[]), ("lsd", &[]), ("tree", &[]), ("fd", &[]), ("delta", &[]), ("tldr", &[]),
    ("git", &["log", "show", "diff", "grep", "blame", "reflog", "shortlog", "status", "--list", "list"]),
    ("docker", &["logs"]), ("podman", &["logs"]), ("docker-compose", &["logs"]), ("kubectl", &["logs", "describe"]),
    ("gh", &["view", "diff"]), ("systemctl", &["status"]), ("tmux", &["capture-pane", "show-buffer"]),
    ("perl", &["-ne", "-pe", "-lne", "-nle", "-lane"]), ("for", &[]), ("done", &[]), ("fi", &[]),
];

/// Words that run the command that follows them.
const WRAPPERS: &[&str] = &["sudo", "time", "command", "env", "nice", "exec", "xargs", "do", "then", "else"];

/// A subcommand is looked for among this many arguments, which allows for `git -C dir log` and `gh run view`.
const SUBCOMMAND_WITHIN: usize = 4;

/// The programs of a command line, if every one of them is a viewer.
pub fn only_viewers(command: &str) -> Option<Vec<&str>> {
    let mut programs = Vec::new();
    for simple in simple_commands(command) {
        let is_prefix = |word: &&str| WRAPPERS.contains(word) || word.contains('=') || word.starts_with('-');
        let mut words = simple.split_whitespace().skip_while(is_prefix);
        let Some(path) = words.next() else { continue };
        let program = path.rsplit(['/', '\\']).next().unwrap_or(path);
        let asks_for_help = words.clone().any(|word| word == "--help");
        let mut subcommands = words.take(SUBCOMMAND_WITHIN);
        let shows_text = VIEWERS
            .iter()
            .find(|(name, _)| *name == program)
            .is_some_and(|(_, viewing)| viewing.is_empty() || subcommands.any(|word| viewing.contains(&word)));
        if !shows_text && !asks_for_help {
            return None;
        }
        programs.push(program);
    }
    (!programs.is_empty()).then_some(programs)
}

/// Whether the error at `index` comes from one of these viewers, or from the shell that tried to run it.
pub fn is_own_error(programs: &[&str], lines: &[&str], index: usize) -> bool {
    let names_a_viewer = lines[index].split(':').take(3).any(|part| programs.contains(&part.trim()));
    // These sign none of their errors, but print nothing before them.
    let is_unsigned = |(program, start): &(&str, &str)| programs.contains(program) && lines[index].starts_with(start);
    let unsigned = [("git", "fatal: "), ("docker", "Error response from"), ("kubectl", "Error from server")];
    names_a_viewer || index == 0 && unsigned.iter().any(is_unsigned)
}

/// Splits a command line at the operators that are outside quotes.
fn simple_commands(command: &str) -> impl Iterator<Item = &str> {
    let (mut quote, mut previous) = (None, ' ');
    command.split(move |character| {
        let is_escaped = previous == '\\' && quote != Some('\'');
        let is_redirection = character == '&' && matches!(previous, '>' | '<');
        previous = if is_escaped { ' ' } else { character };
        match character {
            _ if is_escaped || is_redirection => {}
            '\'' | '"' if quote.is_none() => quote = Some(character),
            _ if quote == Some(character) => quote = None,
            '|' | '&' | ';' | '(' | ')' | '\n' => return quote.is_none(),
            _ => {}
        }
        false
    })
}
