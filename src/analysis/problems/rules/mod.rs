//! What a rule is, and the patterns that the rules share. The rules themselves are in `table`.

mod table;

pub use table::RULES;

/// Recognises one sort of line.
pub struct Rule {
    /// Names the rule in the messages of tests.
    #[cfg(test)]
    pub id: &'static str,
    /// Output with such a line in it, which a test checks.
    #[cfg(test)]
    pub example: &'static str,
    pub role: Role,
    /// The pattern is compiled and tried only on a line that holds one of these.
    pub keywords: &'static [&'static str],
    /// In place of keywords: the line must come just after indented lines, one of which starts with this.
    pub after_block: Option<&'static str>,
    /// A regex with ASCII classes. It may capture `file` and `line`.
    pub pattern: &'static str,
    /// Where else the tool may print the location, in order of preference.
    pub near: &'static [Near],
    /// The line means that the command failed, if no more than this many lines of other work follow it.
    pub fatal_within: Option<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// Says what is wrong.
    Error,
    /// Says that something failed, and leaves the cause to earlier lines.
    Summary,
    /// Is printed only after a failure, but does not say so.
    Closing,
    /// Says that all is well, whatever came before.
    Success,
    /// Has the form of a later rule's errors, but is none.
    Remark,
}

/// The side of an error on which its location is printed, and the form that it has there.
#[derive(Clone, Copy)]
pub enum Near {
    Above(Frame),
    Below(Frame),
}

/// A line that gives the location of an error on another line.
#[derive(Clone, Copy)]
pub enum Frame {
    Arrow,
    Python,
    PytestCall,
    PytestEnd,
    JavaScript,
    NodeHeader,
    Go,
    Sanitizer,
    Java,
}

impl Frame {
    pub const COUNT: usize = Self::Java as usize + 1;

    pub const fn pattern(self) -> &'static str {
        match self {
            Self::Arrow => r"^ *--> (?<file>.+?):(?<line>\d+):\d+$",
            Self::Python => r#"^(?:E| +\|)? +File "(?<file>[^"]+)", line (?<line>\d+)"#,
            Self::PytestCall => r"^(?<file>\S+\.py):(?<line>\d+): in \S+$",
            Self::PytestEnd => r"^(?<file>\S+\.py):(?<line>\d+)(?:$|: (?:assert |[\w.]+(?:$|: )))",
            Self::JavaScript => {
                r"^ +(?:at (?:.* \(|async )?|❯ (?:\S+ )?)(?:file://)?(?<file>[^\s():][^():]*):(?<line>\d+):\d+\)?(?: \{)?$"
            }
            Self::NodeHeader => r"^(?:file://)?(?<file>/.+\.[cm]?[jt]sx?):(?<line>\d+)$",
            Self::Go => r"^\s+(?<file>\S+\.go):(?<line>\d+)(?:: | \+0x|$)",
            Self::Sanitizer => r"^ +#\d+ 0x\w+ in .* (?<file>[^\s:]+):(?<line>\d+)(?::\d+)?$",
            Self::Java => r"^\s+at [\w.$<>]+\((?<file>\w+\.(?:java|kt|scala)):(?<line>\d+)\)",
        }
    }
}

/// A frame that holds one of these is a library's, and is passed over for one in the person's own code.
pub const LIBRARY_MARKS: &[&str] = &[
    "node_modules/",
    "-packages/",
    "/lib/python3",
    "<frozen ",
    "/src/runtime/",
    "/src/testing/",
    "/libsanitizer/",
    "at org.junit.",
    "at org.assertj.",
    "at org.hamcrest.",
];

/// Unindented lines that tools print after a failure, as part of reporting it.
pub const AFTERMATH: &[&str] = &[
    // Compilers: other diagnostics, and quoted source.
    r"(?:^|: )(?:[Ww]arning|[Nn]ote|help|hint)(?:\[\w+\])?: ",
    r"^In file included from |: In (?:\w+ )*(?:function|constructor|destructor|instantiation|substitution)|: At (?:top level|global scope)|:\d+: +(?:required|in) ",
    r"^\d+(?: |$)|^\.\.\.$|^compilation terminated|^cc1\w*: ",
    r"^g?make(?:\[\d+\])?: Leaving directory",
    r"^(?:Some errors have detailed|For more information|See |Try |[Uu]se |Did you mean|[Uu]sage: )",
    // Go's package headers and stacks.
    r"^# \S+$|^# \[|^goroutine \d+ |^\[signal |^created by |^[\w./*()-]+\(.*\)$",
    r"^\[(?:INFO|ERROR|WARNING)\]|^Caused by|^stack backtrace:",
    r"^(?:Tests|Snapshots|Time): |^Ran all test suites|^npm (?:notice|warn|WARN)|^\[notice\] |^info Visit ",
    r"^npm (?:ERR!|error)|^(?:ℹ|✖) |^test at ",
    // What `time` adds: in bash, in zsh, in fish, and as a program.
    r"^(?:real|user|sys)\s+\d| \d+% cpu [\d:.]+ total$|^_{20,}$|^Executed in |^[\d.]+user |^\d+inputs\+",
    r"^Command exited with non-zero status",
    // SQLAlchemy's part of an exception's message.
    r"^\[(?:SQL|parameters): |^\(Background on this error",
    // fish repeats the command under its errors.
    r"^fish:$|^\^[~^]*$",
];
