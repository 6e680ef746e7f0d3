//! Inference on small panes, each written to show one rule. `corpus` measures it on real ones.

use proptest::prelude::*;

use super::{Boundaries, Located, Transcript, fixture};
use crate::analysis::rules::Rulebook;
use crate::model::{Command, CommandState, Marks, Pane, Point};
use crate::text::Snapshot;

const MAKE_FAILED: &str = "make: *** [Makefile:4: all] Error 1";

/// Prompts as people have them. `{}` stands for the directory.
const PROMPTS: &[&str] = &[
    "$ ",
    "# ",
    "% ",
    "bash-3.2$ ",
    "bash-5.2# ",
    "laptop% ",
    "laptop# ",
    "dev@laptop:~/{}$ ",
    "root@3f9a1c:/srv/{}# ",
    "[dev@laptop {}]$ ",
    "Devs-MacBook:{} dev$ ",
    "dev@laptop {} % ",
    "dev@laptop ~/{} (main)> ",
    "root@laptop /s/{}# ",
    "/srv/{} # ",
    "~/{} $ ",
    "{} $ ",
    "{}% ",
    "(venv)\n~/{} main\n❯ ",
    "(venv) dev@laptop:~/{}$ ",
    "[10:41:07] ~/{} (main) $ ",
    "➜  {} git:(main) ✗ ",
    "~/{} 🚀 ",
    " dev@laptop \u{e0b0} ~/{} \u{e0b0} ",
    "\n{} on \u{e0a0} main [!] via 🦀 v1.94.0\n❯ ",
    "\n/srv/{}\n❯ ",
    "\n{} on \u{e0a0} main\n⬢ [Docker] ❯ ",
    "\n~/{} main*\n❯ ",
    "~/{} (main)\n> ",
    "dev@laptop /srv/{}\n% ",
    "[dev@laptop] /srv/{}\n# ",
    "╭─dev@laptop ~/{}\n╰─➤ ",
    "┌──(dev㉿kali)-[~/{}]\n└─$ ",
    "\n# dev @ laptop in ~/{} on git:main x [10:41:07]\n$ ",
    "\ndev@laptop MINGW64 ~/{} (main)\n$ ",
    "dev@laptop ~/{}\n[10:41:07]\n$ ",
    "[dev@laptop ~/{}] ",
    "[10:41:07] ~/{}: ",
    "~/{} => ",
    "(venv) ~/{} (main) :: ",
    "dev@laptop:~/{}$",
    "\n╭─ \u{f115} ~/{} \u{e0b0}····\u{e0b2} ✔\n╰─ ",
    "╭─ dev@laptop\n╰─ ~/{} ❯ ",
];

/// Each command as its text, a colon and its output, newest first. One that still runs ends in `…`.
fn summary(transcript: &Transcript, snapshot: &Snapshot) -> Vec<String> {
    let describe = |command: &Located| {
        let runs = if command.state == CommandState::Running { "…" } else { "" };
        format!("{}: {}{runs}", command.text.as_deref().unwrap_or("?"), command.lines(snapshot).join("|"))
    };
    transcript.commands.iter().map(describe).collect()
}

/// The commands in a text, while `job` or else a shell holds the terminal.
fn commands(text: &str, job: Option<&str>) -> Vec<String> {
    let snapshot = fixture::snapshot(text);
    summary(&Transcript::read(Rulebook::built_in(), &snapshot, None, Some(&fixture::pane(job))), &snapshot)
}

/// A pane that was opened with a program, and has no shell.
fn opened_with(command: &str) -> Pane {
    let mut pane = fixture::pane(Some(command));
    pane.foreground.iter_mut().for_each(|job| job.was_typed = false);
    pane
}

fn at_a_shell(text: &str) -> Transcript {
    Transcript::read(Rulebook::built_in(), &fixture::snapshot(text), None, Some(&fixture::pane(None)))
}

fn failure(text: &str) -> Option<String> {
    at_a_shell(text).commands.remove(0).failure
}

#[test]
fn each_prompt_is_learnt_from_its_own_pane() {
    let mut misread = Vec::new();
    for prompt in PROMPTS {
        let (app, web) = (prompt.replace("{}", "app"), prompt.replace("{}", "web"));
        let first = format!("{app}make\ncc a.c\n{MAKE_FAILED}\n{app}");
        let later = format!("{first}cd ../web\n{web}./report\n50% done\n==> built\n{web}");
        let serving = format!("{later}npm run dev\n> web@1.0.0 dev\n> vite\nready\n");
        let remote = format!("dev@home:~$ ssh build\nLast login: today\n{later}");
        let make = format!("make: cc a.c|{MAKE_FAILED}");
        let all = ["npm run dev: > web@1.0.0 dev|> vite|ready…", "./report: 50% done|==> built", "cd ../web: ", &make];
        for (found, expected) in [
            (commands(&first, None), &all[3..]),
            (commands(&later, None), &all[1..]),
            (commands(&serving, Some("npm run dev")), &all[..]),
            (commands(&remote, Some("ssh build")).into_iter().take(3).collect(), &all[1..]),
        ] {
            misread.extend((found != expected).then(|| format!("{prompt:?} gave {found:?}, not {}", expected.len())));
        }
    }
    assert!(misread.is_empty(), "{}", misread.join("\n"));
}

#[test]
fn output_that_looks_like_another_prompt_is_output() {
    let text = "dev@laptop:~$ cat notes\nops@db1:~$ uptime\n$ ls\n❯ pick\n# Title\ndev@laptop:~$ ";
    assert_eq!(commands(text, None), ["cat notes: ops@db1:~$ uptime|$ ls|❯ pick|# Title"]);
    let text = "dev@laptop:~$ yarn dev\n$ vite --host\nready\n";
    assert_eq!(commands(text, Some("node /usr/bin/yarn dev")), ["yarn dev: $ vite --host|ready…"]);
}

#[test]
fn a_pane_with_no_believable_prompt_has_no_boundaries() {
    for (text, job) in [
        ("listening\n> GET /\n# 200\n", "node serve.js"),
        (">>> 1 + 1\n2\n>>> ", "python3"),
        ("mysql> select 1;\n1\nmysql> ", "mysql"),
        ("Password: ", "ssh build"),
    ] {
        let transcript =
            Transcript::read(Rulebook::built_in(), &fixture::snapshot(text), None, Some(&opened_with(job)));
        assert_eq!((transcript.boundaries, transcript.commands.len()), (Boundaries::None, 0), "{text}");
    }
}

#[test]
fn a_plain_prompt_that_starts_the_pane_needs_no_word_of_the_running_program() {
    assert_eq!(commands("$ cargo run\nready\n", Some("target/debug/app")), ["cargo run: ready…"]);
    let snapshot = fixture::snapshot("fetching\n$ cargo run\nready\n");
    assert_eq!(Transcript::read(Rulebook::built_in(), &snapshot, None, Some(&opened_with("ci-runner"))).commands, []);
}

#[test]
fn a_prompt_with_no_usual_sign_is_learnt_from_the_cursor_or_the_job() {
    for prompt in ["-> ", "🚀 ", "app: ", "[app] ", "λ app ", "app#", "dev in ~/app at 9:41\n-> "] {
        let read = |text: &str, job| {
            let pane = Pane { working_directory: Some("/home/dev/app".into()), ..fixture::pane(job) };
            let snapshot = fixture::snapshot(text);
            summary(&Transcript::read(Rulebook::built_in(), &snapshot, None, Some(&pane)), &snapshot)
        };
        let output = "[INFO] a|make: b|ops@db1:~$ uptime";
        let text = format!("{prompt}cat notes\n{}\n{prompt}", output.replace('|', "\n"));
        assert_eq!(read(&text, None), [format!("cat notes: {output}")], "{prompt}");
        assert_eq!(read(&format!("{text}sleep 9\n"), Some("sleep 9"))[0], "sleep 9: …", "{prompt}");
    }
}

#[test]
fn a_question_that_the_shell_repeats_is_not_learnt_as_its_prompt() {
    assert_eq!(commands("dev@laptop:~$ ask\nName: Ada\nName: ", None), [""; 0]);
}

#[test]
fn a_prompt_that_is_not_recognised_leaves_no_command_running() {
    let earlier = "dev@laptop:~$ theme odd\nodd one ls\na.c\nodd two ";
    assert_eq!(at_a_shell(earlier).boundaries, Boundaries::None);
    assert_eq!(commands(earlier, None), [""; 0]);
    assert_eq!(commands(&format!("{earlier}sleep 9\n"), Some("sleep 9")), [""; 0]);
    assert_eq!(commands("dev@laptop:~$ PS1=\n", None), [""; 0]);
    // Builtins run while the shell has the terminal.
    assert_eq!(commands("dev@laptop:~$ read -p 'Go: '\nGo: ", None), ["read -p 'Go: ': Go:…"]);
    assert_eq!(commands("dev@laptop:~$ wait\n", None), ["wait: …"]);
}

#[test]
fn a_status_that_comes_and_goes_is_part_of_the_prompt() {
    for (usual, failed) in [
        ("~\n❯ ", "~\n2 ❯ "),
        ("❯ ", "2❯ "),
        ("❯ ", "[SIGSEGV] ❯ "),
        ("❯ ", "✘ 0|1 ❯ "),
        ("$ ", "exit 3 $ "),
        ("% ", "127 % "),
        ("~/app % ", "~/app 2 % "),
        ("~/app $ ", "42 ~/app $ "),
        ("dev@laptop:~$ ", "3 dev@laptop:~$ "),
    ] {
        let text = format!("{usual}echo one\none\n{usual}./a\nno\n{failed}./b\nno\n{failed}./c\nyes\n{usual}");
        assert_eq!(commands(&text, None), ["./c: yes", "./b: no", "./a: no", "echo one: one"], "{failed}");
        let failures = Vec::from_iter(at_a_shell(&text).commands.iter().map(Located::has_failed));
        assert_eq!(failures, [false, true, true, false], "{failed}");
        assert!(failure(&format!("{usual}./a\nno\n{failed}")).is_some(), "{failed}");
    }
}

#[test]
fn a_frame_with_no_sign_is_a_prompt_whether_or_not_it_shrinks() {
    let framed = |status: &str, typed: &str| {
        format!("\n╭─ ~/app \u{e0b0}····\u{e0b2} {status} \u{e0b2} 10:41:07 ─╮\n╰─ {typed:<74}─╯\n")
    };
    let waiting = framed("2 ✘", "‸");
    let whole = format!("{}└─ a.c\n{}no\n", framed("✔", "tree > a"), framed("✔", "./a"));
    for earlier in [&whole, "❯ tree > a\n└─ a.c\n❯ ./a\nno\n"] {
        let text = format!("{earlier}{waiting}");
        assert_eq!(commands(&text, None), ["./a: no", "tree > a: └─ a.c"]);
        assert!(failure(&text).is_some_and(|line| line.contains("2 ✘")));
    }
    assert_eq!(commands(&whole, Some("./a"))[0], "./a: no…");
}

#[test]
fn the_shells_sign_for_a_missing_newline_is_no_output() {
    let output = |line: &str| commands(&format!("~ % ./a\n{line}\n~ % "), None).remove(0);
    assert_eq!([output(&format!("42{}%", fixture::REVERSE)), output("42⏎")], ["./a: 42"; 2]);
    assert_eq!([output("42%"), output(&format!("{}42%", fixture::REVERSE))], ["./a: 42%"; 2]);
}

#[test]
fn a_command_that_wraps_in_wide_text_gains_no_space() {
    // The first fills its row, and the second leaves one cell.
    for prompt in ["~/a % ", "~/ab % "] {
        let (first, rest) = (format!("true {}", "한".repeat(34)), "한".repeat(5));
        let first = if prompt.len() == 6 { format!("{first}x") } else { first };
        let found = commands(&format!("{prompt}{first}\n{rest}\n{prompt}"), None);
        assert_eq!(found, [format!("{first}{rest}: ")]);
    }
}

#[test]
fn a_job_whose_line_is_gone_is_still_the_running_command() {
    assert_eq!(commands("CC a.o\nCC b.o\n", Some("make all")), ["make all: CC a.o|CC b.o…"]);
    assert_eq!(commands("old\nold\nold\nold\n? make all\nCC a.o\n", Some("make all")), [""; 0]);
}

#[test]
fn a_command_may_take_several_lines() {
    assert_eq!(commands("~ $ echo 'a\n> b'\na\nb\n~ $ ", None), ["echo 'a\nb': a|b"]);
    assert_eq!(commands("~ % cat <<END\nheredoc> a\nheredoc> END\na\n~ % ", None), ["cat <<END\na\nEND: a"]);
}

#[test]
fn a_right_hand_prompt_is_not_part_of_the_command() {
    let text = format!("{:<72}10:41:07\na.c\n{:<77}10:41:09", "~/app % ls", "~/app % ‸");
    assert_eq!(commands(&text, None), ["ls: a.c"]);
}

#[test]
fn output_without_a_newline_ends_where_the_prompt_starts() {
    assert_eq!(commands("dev@laptop:~$ printf abc\nabcdev@laptop:~$ ", None), ["printf abc: abc"]);
    assert_eq!(commands("[10:41] ~ $ printf abc\nabc[10:42] ~ $ ", None), ["printf abc: abc"]);
}

#[test]
fn a_secret_before_a_prompt_on_its_line_does_not_move_the_prompt() {
    let mut snapshot = fixture::snapshot("dev@laptop:~$ cat key\nSECRET 日本語dev@laptop:~$ ");
    snapshot.mask(vec![(1, 0..6, "[REDACTED:token]".into())]);
    let transcript = Transcript::read(Rulebook::built_in(), &snapshot, None, Some(&fixture::pane(None)));
    assert_eq!(summary(&transcript, &snapshot), ["cat key: [REDACTED:token] 日本語"]);
}

#[test]
fn a_line_that_was_left_empty_given_up_or_half_typed_is_no_command() {
    assert_eq!(commands("~ $ ls\na.c\n~ $\n~ $ git comm^C\n~ $ git pu", None), ["ls: a.c"]);
    assert_eq!(commands("~ % ls\na.c\n~ % git comm\n✘ 130 ~ % ", None), ["ls: a.c"]);
    assert_eq!(commands("~ $ ls\na.c\n~ $ git ch\ncheckout  cherry\n~ $ git che", None), ["ls: a.c"]);
}

#[test]
fn a_failure_is_a_verdict_or_a_status_in_the_next_prompt_and_never_an_exit_status() {
    let text = format!("~ $ make\n{MAKE_FAILED}\n~ $ ");
    assert_eq!(failure(&text).as_deref(), Some(MAKE_FAILED));
    assert_eq!(at_a_shell(&text).commands[0].state, CommandState::Finished(None));
    assert_eq!(failure("dev@laptop ~> false\ndev@laptop ~ [1]> ").as_deref(), Some("dev@laptop ~ [1]>"));
}

#[test]
fn what_only_looks_like_a_failure_is_none() {
    for text in [
        format!("~ $ cat old.log\n{MAKE_FAILED}\n~ $ "),
        format!("~ $ make\n^C{MAKE_FAILED}\n~ $ "),
        format!("[0] ~ $ make || true\n{MAKE_FAILED}\n[0] ~ $ "),
        // Numbers of jobs, and of lines in the history.
        "[1] ~ $ ls\na.c\n[1] ~ $ ".into(),
        "❯ sleep 9 &\n[1] 77\n1 ❯ ls\na.c\n1 ❯ ".into(),
        "~ $ make\n^Z\n[1]+  Stopped  make\n1 ~ $ ls\na.c\n1 ~ $ ".into(),
        "~ ❯ cd 42\n42 ❯ ls\na.c\n42 ❯ ".into(),
        "dev@laptop ~> grep a b\ndev@laptop ~ [1]> ".into(),
        "[41] ~ $ ls\na.c\n[42] ~ $ ".into(),
    ] {
        assert_eq!(failure(&text), None, "{text}");
    }
}

#[test]
fn commands_inside_ssh_come_before_the_marked_one_that_opened_it() {
    let snapshot = fixture::snapshot("~ $ ssh build\nops@build:~$ uptime\nup 3 days\nops@build:~$ ");
    let ssh = Command {
        id: "1".into(),
        text: Some("ssh build".into()),
        state: CommandState::Running,
        output: Some(Point { row: 1, col: 0 }),
        ..Command::default()
    };
    let marks = Marks { commands: vec![ssh], ..Marks::default() };
    let transcript =
        Transcript::read(Rulebook::built_in(), &snapshot, Some(&marks), Some(&fixture::pane(Some("ssh build"))));
    assert_eq!(summary(&transcript, &snapshot)[0], "uptime: up 3 days");
    assert_eq!((transcript.opener, transcript.commands[1].boundaries), (Some(1), Boundaries::Marks));
}

#[test]
fn a_visit_that_has_ended_is_one_command() {
    let text = "dev@laptop:~$ ssh build\nops@build:~$ exit\nlogout\ndev@laptop:~$ ";
    assert_eq!(commands(text, None), ["ssh build: ops@build:~$ exit|logout"]);
}

/// Lines that are, or nearly are, parts of prompts and commands.
fn confusing_line() -> impl Strategy<Value = String> {
    let prompts = Vec::from_iter(PROMPTS.iter().flat_map(|prompt| prompt.split('\n')));
    let rests =
        vec!["", "ls", "ssh build", "exit", "cd ..", "echo 'a", "b'", "for n in 1", "done", "^C", "日本語", "x &"];
    let parts =
        (prop::sample::select(vec!["", "", "é", "[1] "]), prop::sample::select(prompts), prop::sample::select(rests));
    prop_oneof![parts.prop_map(|(before, prompt, rest)| format!("{before}{prompt}{rest}")), "\\PC{0,90}"]
}

proptest! {
    #![proptest_config(crate::testing::seeded(256))]

    #[test]
    fn commands_are_in_order_and_never_overlap_or_have_a_status(
        lines in prop::collection::vec(confusing_line(), 1..24),
        job in prop::sample::select(vec![None, Some("ssh build"), Some("ls")]),
        knows_the_job: bool,
    ) {
        let snapshot = fixture::snapshot(&lines.join("\n"));
        let pane = if knows_the_job { fixture::pane(job) } else { Pane::default() };
        let transcript = Transcript::read(Rulebook::built_in(), &snapshot, None, Some(&pane));
        let mut below = snapshot.offset_of(snapshot.len());
        for command in &transcript.commands {
            prop_assert!(command.output.start <= command.output.end && command.output.end <= below);
            prop_assert_eq!(command.state.exit_status(), None);
            prop_assert!(command.lines(&snapshot).len() <= snapshot.len());
            below = snapshot.offset_of(command.echo.start + 1);
        }
    }
}
