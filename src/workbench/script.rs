//! What a shell is given in order to run a command and report how it ended. No I/O.
//!
//! Only a short trigger is typed. It fetches the rest from a tmux buffer, so the command's length, newlines and
//! syntax never meet the terminal's line discipline or the shell's line editor.

use super::markers;
use super::terminal::{MARK, REVISION, RUN, STATUS};

#[derive(Clone, Copy)]
pub enum Dialect {
    Posix,
    Fish,
}

impl Dialect {
    /// The dialect of a program, if it is a shell that we can drive.
    pub fn of(job: &str) -> Option<Self> {
        match job.trim_start_matches('-') {
            "sh" | "dash" | "ash" | "bash" | "zsh" | "ksh" | "mksh" => Some(Self::Posix),
            "fish" => Some(Self::Fish),
            _ => None,
        }
    }

    fn quote(self, word: &str) -> String {
        match self {
            Self::Posix => format!("'{}'", word.replace('\'', r"'\''")),
            Self::Fish => format!("'{}'", word.replace('\\', r"\\").replace('\'', r"\'")),
        }
    }
}

/// How a shell in a pane reaches its own server.
pub struct Client {
    pub tmux: String,
    pub socket: String,
}

impl Client {
    fn command(&self, dialect: Dialect) -> String {
        format!("{} -S {}", dialect.quote(&self.tmux), dialect.quote(&self.socket))
    }

    /// The line that is typed. Its leading space keeps it out of most shells' history.
    fn trigger(&self, dialect: Dialect, id: &str) -> String {
        let fetch = format!("{} 2>/dev/null showb -b {}", self.command(dialect), markers::buffer(id));
        match dialect {
            // Under `set -x` the shell would print the whole script.
            Dialect::Posix => format!(" {{ __mcp=$-; set +x; }} 2>/dev/null; eval \"$({fetch})\""),
            Dialect::Fish => format!(" __mcp={id} eval ({fetch}|string collect)"),
        }
    }

    /// All that may have been typed, for `markers` to seek.
    pub fn triggers(&self) -> [String; 2] {
        [Dialect::Posix, Dialect::Fish].map(|dialect| self.trigger(dialect, markers::ANY_ID))
    }
}

pub struct Script<'a> {
    pub dialect: Dialect,
    pub id: &'a str,
    pub command: &'a str,
    /// An absolute path to change to first.
    pub directory: Option<&'a str>,
    /// Shown in place of the trigger.
    pub label: &'a str,
    pub client: &'a Client,
    pub pane: &'a str,
}

impl Script<'_> {
    fn client(&self) -> String {
        self.client.command(self.dialect)
    }

    pub fn trigger(&self) -> String {
        self.client.trigger(self.dialect, self.id)
    }

    /// What the trigger fetches.
    ///
    /// Deleting the buffer succeeds once, so a command either begins or is withdrawn, never both.
    /// Ctrl-C and some errors abandon the rest of a script, so the end is also reported from the next prompt.
    pub fn text(&self) -> String {
        let quote = |word: &str| self.dialect.quote(word);
        let tmux = |arguments: String| format!("{} {arguments} </dev/null >/dev/null 2>&1", self.client());
        // Output may have left a control string open, line drawing on or wrapping off, which garbles what follows.
        let show = |text: &str, marker: String| {
            format!(
                r"printf '\033\134\033(B\017\033[?7h%s\033[0;2m%s\033[0m\n' {} {} >/dev/tty",
                quote(text),
                quote(&marker)
            )
        };
        let (id, pane, command) = (self.id, quote(self.pane), quote(self.command));
        let claim = tmux(format!("delete-buffer -b {}", markers::buffer(id)));
        let (show_start, show_end) = (show(self.label, markers::start(id)), show("", markers::end(id)));
        let place = "'#{history_size},#{cursor_y},#{pane_width},#{@workbench_label}'";
        let begin = tmux(format!(
            "set -pu -t {pane} {STATUS} ';' set -p -t {pane} {RUN} {id} ';' set -pF -t {pane} {MARK} {place} \
             ';' set -p -t {pane} {REVISION} begun-{id}"
        ));
        // With -o, only the first report counts.
        let report =
            tmux(format!("set -po -t {pane} {STATUS} \"$__mcp_status\" ';' set -p -t {pane} {REVISION} ended-{id}"));
        // The output may have left the cursor on or above its own text, which the marker and the prompt would overwrite.
        let cursor_row = format!("{} display -p -t {pane} '#{{cursor_y}}' </dev/null 2>/dev/null", self.client());
        let rows_from = format!("{} </dev/null 2>/dev/null capture-pane -p -t {pane} -S", self.client());
        // Under `set -e`, an `eval` that fails ends the shell even where the command alone would not, and testing its
        // status would switch `-e` off inside. So the end is reported from within, unless that would complete a command
        // that is cut short. A subshell finds out by parsing it as a function's body, and leaves before anything runs:
        // by `exec`, since `exit` would call the person's hooks.
        let is_whole =
            format!("(eval 'exec /bin/sh -c :; __mcp_parsed() {{ :\n'{command}'\n\n}}') </dev/null >/dev/null 2>&1");
        // The backslash passes over an alias, and a negated status does not end a shell under `set -e`.
        let (enter, leave) = match (self.directory.map(quote), self.dialect) {
            (None, _) => (String::new(), ""),
            (Some(directory), Dialect::Posix) => (format!("if \\cd {directory}; then "), "; else ! :; fi"),
            (Some(directory), Dialect::Fish) => (format!("cd {directory}; and "), ""),
        };
        match self.dialect {
            // After an `eval` with an open quote, bash 5.2 misreads the next line's `{` unless another `eval` follows.
            Dialect::Posix => format!(
                r#"if {claim}; then
__mcp_end() {{ {{
    __mcp_status=$?
    if [ -n "${{__mcp_open-}}" ] && {report}; then
        __mcp_rows=$({rows_from} "$({cursor_row})") || :
        {POSIX_PASS_ROWS}
        {show_end}
    fi
    __mcp_open=
    if [ -z "${{ZSH_VERSION-}}" ]; then return "$__mcp_status"; fi
    if [ -n "${{__mcp_prompt_sp-}}" ]; then setopt prompt_sp; __mcp_prompt_sp=; fi
}} 2>/dev/null; }}
{POSIX_PROMPT_HOOK}
{show_start}
{begin}
if {is_whole}; then __mcp_tail='

{{ __mcp_end || :; }} 2>/dev/null'; else __mcp_tail=; fi
case $__mcp in *x*) __mcp_trace='set -x; ' ;; *) __mcp_trace= ;; esac
__mcp_open=1
{enter}eval "$__mcp_trace"{command}"$__mcp_tail"{leave}
{{ __mcp_end || :; eval :; }} 2>/dev/null
fi"#
            ),
            // `fish_postexec` fires after `exit` too, so only a prompt shows that the shell is still there.
            Dialect::Fish => format!(
                "if {claim}
function __mcp_end --on-event fish_postexec
    set -g __mcp_status $status
    functions --erase __mcp_end
    function __mcp_report --on-event fish_prompt
        functions --erase __mcp_report
        {report}
    end
    set -l rows ({rows_from} ({cursor_row}) | string collect)
    test -n \"$rows\"; and string replace -r '.*' '' -- (string split \\n -- $rows) >/dev/tty
    {show_end}
end
{show_start}
{begin}
{enter}eval {command}
end"
            ),
        }
    }
}

/// Prints a newline for each line of `__mcp_rows`, with no program, since the command may have changed `PATH`.
const POSIX_PASS_ROWS: &str = r#"while [ -n "$__mcp_rows" ]; do
    printf '\n'
    case $__mcp_rows in *'
'*) __mcp_rows=${__mcp_rows#*'
'} ;; *) __mcp_rows= ;; esac
done >/dev/tty"#;

/// Has the next prompt call `__mcp_end`.
///
/// zsh marks an unfinished line before it runs its hooks, so `prompt_sp` is off until the end has been shown.
/// From 5.1 bash runs every element of `PROMPT_COMMAND`, and a start-up file that assigns it replaces only the first.
const POSIX_PROMPT_HOOK: &str = r#"if [ -n "${ZSH_VERSION-}" ]; then
    eval '[[ " ${precmd_functions-} " == *" __mcp_end "* ]] || precmd_functions+=(__mcp_end)'
    if eval '[[ -o prompt_sp ]]'; then unsetopt prompt_sp; __mcp_prompt_sp=1; fi
elif [ -n "${BASH_VERSION-}" ]; then
    case ${PROMPT_COMMAND-} in *__mcp_end*) ;; *) PROMPT_COMMAND="{ __mcp_end && :; } 2>/dev/null
${PROMPT_COMMAND-}" ;; esac
    case $BASH_VERSION in [1-4].* | 5.0.*) ;; *) eval 'PROMPT_COMMAND[999]="{ __mcp_end && :; } 2>/dev/null"' ;; esac
else
    case ${PS1-} in *__mcp_end*) ;; *) PS1='$({ __mcp_end; } 2>/dev/null)'${PS1-} ;; esac
fi"#;
