//! An MCP client that does nothing between starting and stopping the clock but write one line and read one.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use crate::support::Server;

/// A server that is still in use after this long has hung.
const LIFETIME: Duration = Duration::from_secs(600);

pub struct TimedClient {
    pub started: Instant,
    child: Child,
    stdout: BufReader<ChildStdout>,
    line: Vec<u8>,
    last_id: u64,
    sent: Instant,
    watchdog: Option<mpsc::Sender<()>>,
}

pub struct Answer {
    pub result: Value,
    pub took: Duration,
    pub arrived: Instant,
}

impl TimedClient {
    pub fn start(server: &Server) -> Self {
        let mut command = server.command();
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        let started = Instant::now();
        let mut child = command.spawn().expect("the server starts");
        let (pid, (watchdog, dropped)) = (Pid::from_child(&child), mpsc::channel());
        std::thread::spawn(move || {
            if dropped.recv_timeout(LIFETIME) == Err(RecvTimeoutError::Timeout) {
                kill_process(pid, Signal::KILL).ok();
            }
        });
        let stdout = BufReader::with_capacity(1 << 16, child.stdout.take().unwrap());
        let mut client =
            Self { started, child, stdout, line: Vec::new(), last_id: 0, sent: started, watchdog: Some(watchdog) };
        let identity = json!({"name": "bench", "version": "1"});
        client.request(
            "initialize",
            json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": identity}),
        );
        client.write(&json!({"jsonrpc": "2.0", "method": "notifications/initialized"}));
        client
    }

    pub fn pid(&self) -> u32 {
        self.child.id()
    }

    pub fn request(&mut self, method: &str, params: Value) -> Answer {
        self.send(method, params);
        self.finish()
    }

    pub fn call(&mut self, tool: &str, arguments: Value) -> Answer {
        self.begin(tool, arguments);
        self.finish()
    }

    pub fn begin(&mut self, tool: &str, arguments: Value) {
        self.send("tools/call", json!({"name": tool, "arguments": arguments}));
    }

    pub fn finish(&mut self) -> Answer {
        let answer = self.finish_or_fail();
        assert!(answer.result["isError"] != true, "{}", answer.text());
        answer
    }

    /// The answer may be a tool error.
    pub fn finish_or_fail(&mut self) -> Answer {
        loop {
            self.line.clear();
            self.stdout.read_until(b'\n', &mut self.line).expect("the server's output");
            let arrived = Instant::now();
            assert!(!self.line.is_empty(), "the server exited or hung");
            let mut message: Value = serde_json::from_slice(&self.line).expect("JSON");
            if message["id"] == self.last_id {
                assert!(message["result"].is_object(), "{message}");
                return Answer { result: message["result"].take(), took: arrived - self.sent, arrived };
            }
        }
    }

    /// Asserts that every call that was begun is still waiting, by seeing that a ping's answer is the next message.
    pub fn assert_nothing_is_answered(&mut self) {
        self.send("ping", json!({}));
        let mut line = String::new();
        self.stdout.read_line(&mut line).expect("the server's output");
        assert_eq!(serde_json::from_str::<Value>(&line).expect("JSON")["id"], self.last_id, "{line}");
    }

    fn send(&mut self, method: &str, params: Value) {
        self.last_id += 1;
        self.write(&json!({"jsonrpc": "2.0", "id": self.last_id, "method": method, "params": params}));
    }

    fn write(&mut self, message: &Value) {
        let line = format!("{message}\n");
        self.sent = Instant::now();
        self.child.stdin.as_mut().unwrap().write_all(line.as_bytes()).expect("the server reads");
    }
}

impl Drop for TimedClient {
    fn drop(&mut self) {
        self.watchdog.take();
        // An orderly exit lets the server end its own children.
        self.child.stdin.take();
        let deadline = Instant::now() + Duration::from_secs(5);
        while matches!(self.child.try_wait(), Ok(None)) && Instant::now() < deadline {
            std::thread::sleep(Duration::from_millis(2));
        }
        self.child.kill().ok();
        self.child.wait().ok();
    }
}

impl Answer {
    pub fn get(&self, key: &str) -> &Value {
        &self.result["structuredContent"][key]
    }

    /// The terminal's text, which the peer gives bare and we give under `text`.
    pub fn text(&self) -> &str {
        self.get("text").as_str().or(self.result["content"][0]["text"].as_str()).expect("text")
    }
}
