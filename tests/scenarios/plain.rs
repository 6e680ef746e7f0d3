//! `check`, `last`, `wait` and `call --help`.

use crate::support::Terminal;
use crate::support::{assert_has, assert_lacks};
use crate::watchers::{BEGUN, PASSED, failed};

fn check_prints_the_errors_and_exits_by_the_health(terminal: &Terminal) {
    let (server, shop) = (terminal.outside(), terminal.sandbox.directory("shop"));
    let pane = terminal.watcher(&shop, &failed(&["sum.ts:3:1 - error TS2304: No total"]));
    let broken = server.run(&["check", &shop]);
    assert!(
        broken.code == Some(1) && broken.stdout.starts_with("failing ") && !broken.stdout.contains('\x1b'),
        "{broken:?}"
    );
    assert_has(broken.stdout, "\n        sum.ts:3:1 - error TS2304: No total\n");
    let mut viewer = server.view(&["check", &shop, "--timeout", "0"]);
    assert!(viewer.finish() == Some(1) && viewer.output().contains("38;5;"), "{}", viewer.output());

    terminal.print(&pane, BEGUN);
    assert_eq!(server.run(&["check", &shop, "--timeout", "0"]).code, Some(3));
    terminal.print(&pane, PASSED);
    assert_eq!([server.run(&["check", &shop]).code, server.run(&["check", "/no/such"]).code], [Some(0), Some(2)]);
}

fn last_prints_a_command_and_wait_succeeds_only_if_nothing_failed(terminal: &Terminal) {
    let (server, pane) = (terminal.outside(), terminal.bash());
    terminal.execute(&pane, "ls /no/such");
    assert_eq!(server.run(&["wait", &pane]).code, Some(1));
    terminal.execute(&pane, "echo fine");
    assert_eq!(server.run(&["last", &pane]).stdout, "$ echo fine\nfine\n[finished, exit status unknown]\n");
    let failure = server.run(&["last", &pane, "--failed"]).stdout;
    ["$ ls /no/such\n", "1 more ran after it"].iter().for_each(|part| assert_has(&failure, part));
    assert_lacks(failure, "fine");
    assert_has(
        server.run(&["last", "cmd:nothing"]).stderr,
        "Pane cmd:nothing not found. Name a pane that `status` lists.",
    );

    let waits: [(&[&str], i32); 5] = [
        (&[], 0),
        (&["--pattern", "fine"], 0),
        (&["--until", "idle"], 0),
        (&["--pattern", "never", "--timeout", "0.2"], 3),
        (&["--until", "soon"], 2),
    ];
    for (arguments, code) in waits {
        assert_eq!(server.clone().args(&["wait", &pane]).run(arguments).code, Some(code), "{arguments:?}");
    }
}

on_both_terminals![
    check_prints_the_errors_and_exits_by_the_health,
    last_prints_a_command_and_wait_succeeds_only_if_nothing_failed,
];

#[test]
fn call_lists_a_tools_arguments() {
    let server = Terminal::iterm2(crate::BINARY).outside();
    assert_has(server.run(&["call", "wait_for", "--help"]).stdout, "until (list of command_end|needs_input|idle)");
    assert_has(server.run(&["call", "--help"]).stdout, "check_project");
    assert_has(server.run(&["call", "nope", "--help"]).stderr, "Unknown tool");
}
