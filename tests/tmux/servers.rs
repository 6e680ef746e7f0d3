//! Several servers, here and over ssh.

use std::path::Path;

use rustix::process::{Pid, Signal, kill_process_group};
use serde_json::json;

use crate::BINARY;
use crate::support::sandbox::{find_program, search_path};
use crate::support::tmux::SILENT;
use crate::support::{
    Follower, Iterm2, Sandbox, Server, Sshd, Tmux, assert_has, assert_lacks, calls, eventually, listed_ids, numbered,
};

#[test]
fn the_default_server_is_found_and_none_is_ever_started() {
    let tmux = Tmux::default();
    let server = Server::new(BINARY).env("TMUX_TMPDIR", tmux.sandbox.path(""));
    assert_eq!(listed_ids(&server.start().call("list_sessions", json!({}))), ["%0"]);
    assert_eq!(server.run(&["doctor"]).code, Some(0));

    let directory = Sandbox::default();
    let socket = directory.path("absent");
    let client = Server::new(BINARY).args(&["--backend", "tmux", "--tmux-socket", &socket]).start();
    assert_has(client.error("list_sessions", json!({})), "not running");
    assert!(!Path::new(&socket).exists());
}

#[test]
fn ids_keep_their_meaning_when_the_first_server_is_down() {
    let (first, second) = (Tmux::named("first"), Tmux::named("second"));
    first.print("%0", "one");
    second.print("%0", "two");
    let client = Server::new(BINARY).args(&["--tmux-socket", &first.socket, "--tmux-socket", &second.socket]).start();
    assert_eq!(
        ["%0", "second:%0"].map(|id| client.text("get_screen_contents", json!({"session_id": id}))),
        ["one", "two"]
    );
    first.stop();
    let listing = client.call("list_sessions", json!({}));
    assert_eq!(listed_ids(&listing), ["second:%0"]);
    assert_has(listing["warnings"].to_string(), "first");
    client.error("get_screen_contents", json!({"session_id": "%0"}));
}

#[test]
fn every_tool_works_over_one_ssh_connection_and_no_text_meets_the_remote_shell() {
    let (sshd, local) = (Sshd::default(), Tmux::default());
    let flags = ["--tmux-socket", &local.socket, "--tmux-ssh", "remote"];
    let client = sshd.expose_to(Server::new(BINARY)).args(&flags).start();
    eventually("the host is listed", || listed_ids(&client.call("list_sessions", json!({}))) == ["%0", "remote:%0"]);
    let mut follower = Follower::caught_up(&client, "remote:%0");
    sshd.tmux.print("%0", &numbered(0..500));
    follower.expect(&numbered(0..500));
    for (tool, arguments) in calls::all("remote:%0") {
        client.call(tool, arguments);
    }
    let title = "'; $(echo caller) `id` 界";
    client.call("set_title", json!({"session_id": "remote:%0", "title": title}));
    assert_eq!(sshd.tmux.format("%0", "#{pane_title}"), title);
    assert_eq!(sshd.logins(), 1);
    assert_has(sshd.invocations(), "BatchMode");
    assert_lacks(sshd.invocations(), "caller");
}

#[test]
fn a_remote_pane_and_its_twin_in_iterm2_are_paired_by_size() {
    let (sshd, iterm2) = (Sshd::default(), Iterm2::default());
    let twin = iterm2.window();
    twin.set_variable("tmuxRole", "client");
    twin.set_variable("tmuxWindowPane", 0);
    let _control = sshd.tmux.attach(&["-CC"]);
    let [columns, rows] = ["#{pane_width}", "#{pane_height}"].map(|size| sshd.tmux.format("%0", size).parse().unwrap());
    let client = sshd.expose_to(iterm2.server(BINARY, &twin)).args(&["--tmux-ssh", "remote"]).start();
    let listing = || client.call("list_sessions", json!({}));
    twin.resize(columns + 1, rows);
    eventually("the host is listed", || listed_ids(&listing()) == [&twin.id, "%0"]);
    twin.resize(columns, rows);
    assert_eq!(listed_ids(&listing()), [&twin.id]);
}

#[test]
fn a_dead_or_silent_host_costs_a_warning() {
    let (sshd, local) = (Sshd::default(), Tmux::default());
    let flags = ["--tmux-ssh", "dead", "--tmux-socket", &local.socket, "--tmux-ssh", "silent"];
    let listing = sshd.expose_to(Server::new(BINARY)).args(&flags).start().call("list_sessions", json!({}));
    assert_eq!(listed_ids(&listing), ["default:%0"]);
    assert_has(listing["warnings"].to_string(), "dead");
    assert_has(listing["warnings"].to_string(), "silent");
}

/// A server whose `tmux` is this shell script.
fn with_client(tmux: &Tmux, script: &str) -> Server {
    tmux.sandbox.script("bin/tmux", &format!("#!/bin/sh\n{script}\n"));
    tmux.server(BINARY).env("PATH", format!("{}:{}", tmux.sandbox.path("bin"), search_path()))
}

#[test]
fn a_client_that_a_living_server_turns_away_is_named_as_the_cause() {
    let tmux = Tmux::default();
    let server = with_client(&tmux, "echo 'server exited unexpectedly' >&2; exit 1").args(&["--backend", "tmux"]);
    assert_has(server.start().error("list_sessions", json!({})), "client is older than the running server");
}

#[test]
fn tmux_does_not_inherit_the_keys_to_iterm2() {
    let tmux = Tmux::default();
    let script = format!("env >> {}; exec '{}' \"$@\"", tmux.sandbox.path("seen"), find_program("tmux"));
    let server = with_client(&tmux, &script).env("ITERM2_COOKIE", "private").env("ITERM2_KEY", "private");
    server.args(&["--backend", "tmux"]).start().call("list_sessions", json!({}));
    assert_has(tmux.sandbox.read("seen"), "PATH=");
    assert_lacks(tmux.sandbox.read("seen"), "=private");
}

#[test]
fn a_linked_window_is_listed_once_under_the_attached_session() {
    let (tmux, client) = crate::start();
    // tmux lists sessions by name, so this one comes first.
    tmux.run(&["new-session", "-d", "-s", "a", SILENT, ";", "link-window", "-d", "-s", "main:0", "-t", "a:5"]);
    let _person = tmux.attach(&[]);
    let listing = client.call("list_sessions", json!({}));
    assert_eq!(listed_ids(&listing), ["%1", "%0"]);
    assert_eq!(listing["windows"][1]["window_id"], "$0");
}

#[test]
fn a_backslash_in_a_name_is_not_doubled() {
    let (tmux, client) = crate::start();
    tmux.run(&["rename-window", "-t", "%0", r"a\b", ";", "rename-session", "-t", "%0", r"c\d"]);
    let value = |name| client.call("get_variable", json!({"session_id": "%0", "name": name}))["value"].clone();
    assert_eq!(["tab.title", "window.title"].map(value), [r"a\b", r"c\d"]);
}

/// Continues a process group when dropped.
struct Stopped(Pid);

impl Drop for Stopped {
    fn drop(&mut self) {
        let _ = kill_process_group(self.0, Signal::CONT);
    }
}

/// Ctrl-Z in the agent's shell stops our whole process group.
#[test]
fn tmux_can_exit_while_we_are_suspended() {
    let tmux = Tmux::default();
    let server = Pid::from_raw(tmux.format("%0", "#{pid}").parse().unwrap()).unwrap();
    let client = tmux.server(BINARY).through(&["perl", "-e", "setpgrp; exec @ARGV"]).start();
    let has_spare = || {
        let children = std::process::Command::new("ps").args(["-A", "-o", "ppid=,args="]).output().unwrap().stdout;
        let is_ours = |row: &str| row.trim_start().starts_with(&format!("{} ", client.pid()));
        String::from_utf8_lossy(&children).lines().any(|row| is_ours(row) && row.contains("source-file"))
    };
    eventually("a spare client waits", || {
        client.call("get_screen_contents", json!({"session_id": "%0"}));
        has_spare()
    });
    let stopped = Stopped(Pid::from_raw(client.pid() as i32).unwrap());
    kill_process_group(stopped.0, Signal::STOP).unwrap();
    tmux.run(&["kill-server"]);
    eventually("tmux has exited", || {
        let state =
            std::process::Command::new("ps").args(["-o", "stat=", "-p", &server.as_raw_nonzero().to_string()]).output();
        matches!(state.unwrap().stdout.trim_ascii().first(), None | Some(b'Z'))
    });
}
