//! A real sshd on loopback, with throw-away keys, in front of a private tmux.

use std::net::TcpListener;
use std::process::{Child, Command, Stdio};

use super::sandbox::{find_program, search_path};
use super::{Sandbox, Server, Tmux, eventually};

/// Serves the host `remote`. The host `silent` accepts a connection and never speaks, and any other fails at once.
pub struct Sshd {
    /// The default tmux server of whoever logs in.
    pub tmux: Tmux,
    daemon: Child,
    sandbox: Sandbox,
    _silent: TcpListener,
}

impl Default for Sshd {
    fn default() -> Self {
        let (sandbox, tmux) = (Sandbox::default(), Tmux::default());
        for key in ["host_key", "user_key"] {
            let keygen =
                Command::new("ssh-keygen").args(["-q", "-t", "ed25519", "-N", "", "-f", &sandbox.path(key)]).status();
            assert!(keygen.expect("the tests need ssh-keygen").success());
        }
        if cfg!(target_os = "linux") && rustix::process::getuid().is_root() {
            // Under root, sshd insists on the directory that its service would have made.
            std::fs::create_dir_all("/run/sshd").unwrap();
        }
        // Another process can take a free port before sshd binds it.
        let started = (0..5).find_map(|_| listen(&sandbox, &tmux));
        let (daemon, port) = started.unwrap_or_else(|| panic!("sshd does not start: {}", sandbox.read("log")));
        let silent = TcpListener::bind("127.0.0.1:0").unwrap();
        configure_client(&sandbox, port, silent.local_addr().unwrap().port());
        Self { tmux, daemon, sandbox, _silent: silent }
    }
}

impl Sshd {
    /// Puts an `ssh` that knows only our hosts first on the server's `PATH`.
    pub fn expose_to(&self, server: Server) -> Server {
        server.env("PATH", format!("{}:{}", self.sandbox.path("bin"), search_path()))
    }

    /// A command line that opens bash on `remote`, with `ops@build:~$ ` as its prompt.
    pub fn login_command(&self) -> String {
        let bash = "exec env PS1='ops@build:~$ ' BASH_SILENCE_DEPRECATION_WARNING=1 bash --noprofile --norc";
        self.tmux.sandbox.script("shell", &format!("#!/bin/sh\n{bash}\n"));
        format!("{} -t remote '~/shell'", self.sandbox.path("bin/ssh"))
    }

    /// How many connections have authenticated.
    pub fn logins(&self) -> usize {
        self.sandbox.read("log").matches("Accepted publickey").count()
    }

    /// The arguments of every run of `ssh`, one run a line.
    pub fn invocations(&self) -> String {
        self.sandbox.read("invocations")
    }
}

impl Drop for Sshd {
    fn drop(&mut self) {
        self.daemon.kill().ok();
        self.daemon.wait().ok();
    }
}

fn listen(sandbox: &Sandbox, tmux: &Tmux) -> Option<(Child, u16)> {
    let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    let (root, home, path) = (sandbox.root().display(), tmux.sandbox.root().display(), search_path());
    let settings = format!(
        "ListenAddress 127.0.0.1:{port}\nHostKey {root}/host_key\nAuthorizedKeysFile {root}/user_key.pub\n\
         PidFile none\nStrictModes no\nUsePAM no\nPasswordAuthentication no\nPermitUserRC no\n\
         SetEnv TMUX_TMPDIR={home} HOME={home} \"PATH={path}\"\n"
    );
    let (config, log) = (sandbox.write("sshd_config", &settings), sandbox.write("log", ""));
    let mut command = Command::new(find_program("sshd"));
    let mut daemon = command.args(["-D", "-f", &config, "-E", &log]).env_clear().stdin(Stdio::null()).spawn().unwrap();
    let listening = || sandbox.read("log").contains("Server listening");
    eventually("sshd listens or exits", || listening() || daemon.try_wait().unwrap().is_some());
    listening().then_some((daemon, port))
}

fn configure_client(sandbox: &Sandbox, port: u16, silent_port: u16) {
    let root = sandbox.root().display();
    sandbox.write("known_hosts", &format!("remote {}", sandbox.read("host_key.pub")));
    let settings = format!(
        "Host remote\n Port {port}\nHost silent\n Port {silent_port}\nHost * !remote !silent\n ProxyCommand false\n\
         Host *\n HostName 127.0.0.1\n HostKeyAlias remote\n UserKnownHostsFile {root}/known_hosts\n\
         IdentityFile {root}/user_key\n IdentitiesOnly yes\n IdentityAgent none\n"
    );
    let (config, ssh) = (sandbox.write("ssh_config", &settings), find_program("ssh"));
    let wrapper = format!("#!/bin/sh\nprintf '%s\\n' \"$*\" >> {root}/invocations\nexec '{ssh}' -F {config} \"$@\"\n");
    sandbox.script("bin/ssh", &wrapper);
}
