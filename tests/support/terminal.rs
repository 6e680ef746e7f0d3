//! The two terminals behind one interface. Panes are named by their ids, and run real programs.

use std::cell::RefCell;
use std::collections::HashMap;

use super::iterm2::{Pane, Shell};
use super::sandbox::{find_program, search_path};
use super::screens::SIZE;
use super::tmux::{Attached, SILENT};
use super::{Iterm2, Sandbox, Server, Tmux, eventually};

pub struct Terminal {
    kind: Kind,
    /// The server under test.
    binary: String,
    pub sandbox: Sandbox,
}

enum Kind {
    Tmux(Tmux),
    Iterm2 { shells: RefCell<HashMap<String, (Pane, Shell)>>, me: Pane, iterm2: Iterm2 },
}

impl Terminal {
    pub fn tmux(binary: &str) -> Self {
        let tmux = Tmux::default();
        Self { binary: binary.into(), sandbox: tmux.sandbox.clone(), kind: Kind::Tmux(tmux) }
    }

    pub fn iterm2(binary: &str) -> Self {
        let iterm2 = Iterm2::default();
        Self {
            binary: binary.into(),
            sandbox: Sandbox::default(),
            kind: Kind::Iterm2 { shells: RefCell::default(), me: iterm2.window(), iterm2 },
        }
    }

    /// The pane in which a `server` believes that it runs.
    pub fn me(&self) -> &str {
        match &self.kind {
            Kind::Tmux(_) => "%0",
            Kind::Iterm2 { me, .. } => &me.id,
        }
    }

    pub fn server(&self) -> Server {
        match &self.kind {
            Kind::Tmux(tmux) => {
                let note = format!("#!/bin/sh\necho \"$2\" >>{}\n", self.sandbox.path("notes"));
                self.sandbox.script("bin/notify-send", &note);
                tmux.server(&self.binary).env("PATH", format!("{}:{}", self.sandbox.path("bin"), search_path()))
            }
            Kind::Iterm2 { iterm2, me, .. } => iterm2.server(&self.binary, me),
        }
    }

    /// A command that is run in no pane.
    pub fn outside(&self) -> Server {
        self.server().without("TMUX_PANE").without("ITERM_SESSION_ID")
    }

    /// The titles of the notifications so far.
    pub fn notifications(&self) -> Vec<String> {
        match &self.kind {
            Kind::Tmux(_) => self.sandbox.read("notes").lines().map(str::to_owned).collect(),
            Kind::Iterm2 { iterm2, .. } => {
                let is_title =
                    |word: &String| ["finished", "failed", "needs you"].iter().any(|end| word.ends_with(end));
                iterm2.osascript().calls().into_iter().filter_map(|words| words.into_iter().find(is_title)).collect()
            }
        }
    }

    fn open(&self, on_tmux: impl Fn(&Tmux) -> String, on_iterm2: impl Fn(&Pane) -> Shell) -> String {
        match &self.kind {
            Kind::Tmux(tmux) => on_tmux(tmux),
            Kind::Iterm2 { shells, me, .. } => {
                let pane = me.new_tab();
                pane.rename("");
                let (id, shell) = (pane.id.clone(), on_iterm2(&pane));
                shells.borrow_mut().insert(id.clone(), (pane, shell));
                id
            }
        }
    }

    fn with<T>(&self, pane: &str, on_tmux: impl Fn(&Tmux) -> T, on_iterm2: impl Fn(&Pane, Option<&Shell>) -> T) -> T {
        match &self.kind {
            Kind::Tmux(tmux) => on_tmux(tmux),
            Kind::Iterm2 { me, .. } if me.id == pane => on_iterm2(me, None),
            Kind::Iterm2 { shells, .. } => {
                let (pane, shell) = &shells.borrow()[pane];
                on_iterm2(pane, Some(shell))
            }
        }
    }

    fn run(&self, pane: &str, on_tmux: &[&str], on_iterm2: impl Fn(&Pane, Option<&Shell>)) {
        self.with(pane, |tmux| drop(tmux.run(&[&[on_tmux[0], "-t", pane], &on_tmux[1..]].concat())), on_iterm2);
    }

    /// A new tab whose program prints nothing.
    pub fn silent(&self) -> String {
        self.open(|tmux| tmux.window(SILENT), |pane| pane.spawn("sleep", &["600"]))
    }

    /// The same, large enough for an agent's screen, and with this name for its program.
    pub fn program_named(&self, name: &str) -> String {
        let on_tmux = |tmux: &Tmux| {
            let pane = tmux.program_named(name);
            eventually("the program runs", || tmux.format(&pane, "#{pane_current_command}") != "sh");
            pane
        };
        self.open(on_tmux, |pane| {
            std::os::unix::fs::symlink(find_program("sleep"), self.sandbox.path(name)).unwrap();
            pane.resize(SIZE.0, SIZE.1);
            pane.spawn(&self.sandbox.path(name), &["600"])
        })
    }

    /// A new tab with a bash that has no hook, at the prompt `$ `.
    pub fn bash(&self) -> String {
        self.open(Tmux::bash, |pane| pane.plain_bash("$ "))
    }

    /// The same in the tab of `me`.
    pub fn bash_beside(&self) -> String {
        match &self.kind {
            Kind::Tmux(tmux) => {
                let pane = tmux.bash();
                tmux.run(&["join-pane", "-d", "-s", &pane, "-t", "%0"]);
                pane
            }
            Kind::Iterm2 { shells, me, .. } => {
                let pane = me.split();
                let (id, shell) = (pane.id.clone(), pane.plain_bash("$ "));
                shells.borrow_mut().insert(id.clone(), (pane, shell));
                id
            }
        }
    }

    /// A pane in `directory` whose silent program is taken for a watcher, and has printed `text`.
    pub fn watcher(&self, directory: &str, text: &str) -> String {
        let pane = self.bash_in(directory);
        self.enter(&pane, "perl -e 'print qq(on\\n); sleep 600' -- --watch");
        self.await_text(&pane, "\non");
        self.print(&pane, text);
        pane
    }

    pub fn bash_in(&self, directory: &str) -> String {
        let pane = self.bash();
        self.execute(&pane, &format!("cd {directory}"));
        self.with(&pane, |_| (), |pane, _| pane.report_directory(directory));
        pane
    }

    /// Shows `text` as if the pane's program had printed it.
    pub fn print(&self, pane: &str, text: &str) {
        self.with(pane, |tmux| tmux.print(pane, text), |pane, _| pane.print(text));
    }

    /// Types a command that keeps running.
    pub fn enter(&self, pane: &str, command: &str) {
        self.with(pane, |tmux| tmux.enter(pane, command), |_, shell| shell.unwrap().enter(command));
    }

    /// Types a command, and waits for the next prompt.
    pub fn execute(&self, pane: &str, command: &str) {
        self.with(pane, |tmux| tmux.execute(pane, command), |_, shell| shell.unwrap().execute(command));
    }

    pub fn press(&self, pane: &str, keys: &str) {
        self.run(pane, &["send-keys", "-l", keys], |_, shell| shell.unwrap().press(keys));
    }

    pub fn screen(&self, pane: &str) -> String {
        self.with(pane, |tmux| tmux.screen(pane), |pane, _| pane.text().trim_end().into())
    }

    #[track_caller]
    pub fn await_text(&self, pane: &str, text: &str) {
        eventually(&format!("{pane} shows {text}"), || self.screen(pane).contains(text));
    }

    pub fn await_prompt(&self, pane: &str) {
        eventually("the shell shows its prompt", || self.screen(pane).ends_with(['$', '#']));
    }

    pub fn close(&self, pane: &str) {
        self.run(pane, &["kill-pane"], |pane, _| pane.close());
    }

    /// Sets the person's flag.
    pub fn hide(&self, pane: &str) {
        self.run(pane, &["set", "-p", "@mcp_hidden", "1"], |pane, _| pane.set_variable("user.mcp_hidden", "1"));
    }

    pub fn set_title(&self, pane: &str, title: &str) {
        self.run(pane, &["select-pane", "-T", title], |pane, _| pane.rename(title));
    }

    pub fn name_tab(&self, pane: &str, name: &str) {
        self.run(pane, &["rename-window", name], |pane, _| pane.name_tab(name));
    }

    /// The person looks at the pane, for as long as the result is kept.
    pub fn focus(&self, pane: &str) -> Option<Attached> {
        let person = self.with(pane, |tmux| Some(tmux.attach(&[])), |_, _| None);
        self.run(pane, &["select-window"], |pane, _| pane.focus());
        person
    }
}
