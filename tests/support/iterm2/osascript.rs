//! The fake `osascript`, and the jar of cookies that it fills.

use std::path::Path;

use super::super::Sandbox;

/// How a request for a cookie ends.
#[derive(Clone, Copy, Debug)]
pub enum Mode {
    Ok,
    Denied,
    ApiOff,
    /// Not until the mode is changed, as while the Automation dialog is unanswered.
    Hang,
}

pub struct Osascript {
    /// The value for `MCP_ITERM2_OSASCRIPT`.
    pub path: String,
    sandbox: Sandbox,
}

impl Default for Osascript {
    fn default() -> Self {
        let sandbox = Sandbox::default();
        sandbox.directory("cookies");
        let osascript = Self { path: sandbox.script("osascript", include_str!("osascript.sh")), sandbox };
        osascript.set_mode(Mode::Ok);
        osascript
    }
}

impl Osascript {
    pub fn set_mode(&self, mode: Mode) {
        self.sandbox.write("mode", &format!("{mode:?}\n"));
    }

    /// The arguments of each run.
    pub fn calls(&self) -> Vec<Vec<String>> {
        let arguments = |call: &str| call.split_terminator('\x1f').map(str::to_owned).collect();
        self.sandbox.read("calls").split_terminator('\x1e').map(arguments).collect()
    }

    pub fn cookie_requests(&self) -> usize {
        self.sandbox.read("calls").matches("request cookie").count()
    }

    /// The environment of the last run, as `env` prints it.
    pub fn environment(&self) -> String {
        self.sandbox.read("environment")
    }

    /// Whether a `tell` was sent while iTerm2 was not running, which starts it.
    pub fn launched_iterm2(&self) -> bool {
        Path::new(&self.sandbox.path("launched")).exists()
    }

    /// The process that is hanging in [`Mode::Hang`].
    pub fn hung(&self) -> Option<u32> {
        self.sandbox.read("hung").trim().parse().ok()
    }

    /// A single-use cookie, such as iTerm2 gives to a script that it starts.
    pub fn issue_cookie(&self) -> String {
        let cookie = format!("{:032x}", fastrand::u128(..));
        self.sandbox.write(&format!("cookies/{cookie}"), "");
        cookie
    }

    pub(super) fn spend(&self, cookie: &str) -> bool {
        cookie.bytes().all(|byte| byte.is_ascii_hexdigit())
            && std::fs::remove_file(self.sandbox.path(&format!("cookies/{cookie}"))).is_ok()
    }

    pub(super) fn set_running(&self, running: bool) {
        if running {
            self.sandbox.write("running", "");
        } else {
            // Cookies live in iTerm2's memory.
            std::fs::remove_file(self.sandbox.path("running")).ok();
            std::fs::remove_dir_all(self.sandbox.path("cookies")).unwrap();
            self.sandbox.directory("cookies");
        }
    }
}
