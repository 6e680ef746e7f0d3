//! A bare MCP client over stdio, which shares no code with the server's SDK.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, ChildStdin, ExitStatus};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Condvar, Mutex, OnceLock};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::{PATIENCE, Sandbox, eventually, lock, schema, string};

/// The two ways to speak MCP.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Era {
    /// Up to 2025-11-25: `initialize` opens a session.
    Handshake,
    /// From 2026-07-28: every request carries the version and the capabilities.
    Stateless,
}

/// A running server. Calls may be made from several threads, or begun now and finished later.
pub struct Client {
    child: Child,
    stdin: Mutex<Option<ChildStdin>>,
    inbox: Arc<(Mutex<Inbox>, Condvar)>,
    stderr: Option<JoinHandle<String>>,
    next_id: AtomicU64,
    era: Era,
    greeting: Value,
    tools: OnceLock<Vec<Value>>,
    _sandbox: Sandbox,
}

/// A tool call whose answer has not been collected.
pub struct Call {
    pub id: u64,
    tool: String,
}

#[derive(Default)]
struct Inbox {
    replies: HashMap<u64, Value>,
    notifications: Vec<Value>,
    /// Why nothing more will come.
    ended: Option<String>,
}

impl Client {
    pub(super) fn attach(mut child: Child, era: Era, sandbox: Sandbox) -> Self {
        let inbox = Arc::new((Mutex::default(), Condvar::new()));
        let (stdout, mut stderr) = (child.stdout.take().unwrap(), child.stderr.take().unwrap());
        let shared = Arc::clone(&inbox);
        std::thread::spawn(move || receive(stdout, &shared));
        let stderr = std::thread::spawn(move || {
            let mut log = Vec::new();
            stderr.read_to_end(&mut log).ok();
            String::from_utf8_lossy(&log).into_owned()
        });
        let mut client = Self {
            stdin: Mutex::new(child.stdin.take()),
            child,
            inbox,
            stderr: Some(stderr),
            next_id: AtomicU64::new(1),
            era,
            greeting: Value::Null,
            tools: OnceLock::new(),
            _sandbox: sandbox,
        };
        client.greeting = client.greet();
        client
    }

    fn greet(&self) -> Value {
        if self.era == Era::Stateless {
            return self.request("server/discover", json!({})).expect("discovery");
        }
        let hello = json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": identity()});
        let greeting = self.request("initialize", hello).expect("initialisation");
        self.send_line(&json!({"jsonrpc": "2.0", "method": "notifications/initialized"}).to_string());
        greeting
    }

    /// The result of `initialize` or `server/discover`.
    pub fn greeting(&self) -> &Value {
        &self.greeting
    }

    pub fn pid(&self) -> u32 {
        self.child.id()
    }

    pub fn tools(&self) -> &[Value] {
        self.tools.get_or_init(|| {
            self.request("tools/list", json!({})).expect("tools/list")["tools"].as_array().expect("tools").clone()
        })
    }

    /// Calls a tool that must succeed.
    #[track_caller]
    pub fn call(&self, tool: &str, arguments: Value) -> Value {
        match self.try_call(tool, arguments.clone()) {
            Ok(result) => result,
            Err(message) => panic!("{tool}({arguments}) failed: {message}"),
        }
    }

    /// Calls a tool that must give a tool error, and returns its text.
    #[track_caller]
    pub fn error(&self, tool: &str, arguments: Value) -> String {
        match self.try_call(tool, arguments.clone()) {
            Ok(result) => panic!("{tool}({arguments}) should have failed, but gave {result}"),
            Err(message) => message,
        }
    }

    /// The `text` of a call that must succeed.
    #[track_caller]
    pub fn text(&self, tool: &str, arguments: Value) -> String {
        string(&self.call(tool, arguments), "text").to_owned()
    }

    #[track_caller]
    pub fn try_call(&self, tool: &str, arguments: Value) -> Result<Value, String> {
        self.finish(self.begin(tool, arguments))
    }

    /// A pane's entry in a detailed listing.
    #[track_caller]
    pub fn entry(&self, pane: &str) -> Value {
        let listing = self.call("list_sessions", json!({"detail": true}));
        super::listed(&listing)
            .into_iter()
            .find(|entry| entry["session_id"] == pane)
            .expect("the pane is listed")
            .clone()
    }

    /// The same, once it has this state.
    #[track_caller]
    pub fn once(&self, pane: &str, state: &str) -> Value {
        let mut last = Value::Null;
        super::eventually(&format!("{pane} is {state}"), || {
            let now = self.entry(pane);
            if now["evidence"] != last["evidence"] {
                println!("{now}");
            }
            last = now;
            last["state"] == state
        });
        last
    }

    pub fn begin(&self, tool: &str, arguments: Value) -> Call {
        Call { id: self.send("tools/call", json!({"name": tool, "arguments": arguments})), tool: tool.to_owned() }
    }

    /// Begins a call, and returns once its first progress notification shows that it is under way.
    pub fn begin_with_progress(&self, tool: &str, arguments: Value) -> Call {
        let token = format!("progress-{}", self.next_id.fetch_add(1, Ordering::Relaxed));
        let id =
            self.send("tools/call", json!({"name": tool, "arguments": arguments, "_meta": {"progressToken": token}}));
        eventually("the call reports progress", || {
            assert_eq!(lock(&self.inbox.0).replies.get(&id), None, "{tool} returned before it reported progress");
            self.notifications("notifications/progress").iter().any(|params| params["progressToken"] == token)
        });
        Call { id, tool: tool.to_owned() }
    }

    /// Begins a `wait_for`, and returns once it has its place in its panes.
    pub fn begin_wait(&self, arguments: Value) -> Call {
        self.begin_with_progress("wait_for", arguments)
    }

    /// Waits for a call, and checks what must hold for every result.
    #[track_caller]
    pub fn finish(&self, call: Call) -> Result<Value, String> {
        let tool = call.tool;
        let mut result = self.reply(call.id).unwrap_or_else(|error| panic!("{tool} gave a protocol error: {error}"));
        let [block] = result["content"].as_array().expect("content").as_slice() else {
            panic!("{tool} must give one block: {result}");
        };
        let text = string(block, "text");
        if result["isError"] == true {
            return Err(text.to_owned());
        }
        let parsed: Value = serde_json::from_str(text).expect("the text block is JSON");
        assert_eq!(parsed, result["structuredContent"], "the two forms of {tool}'s result differ");
        let definition = self.tools().iter().find(|definition| definition["name"] == tool).expect("a listed tool");
        if let Err(mismatch) = schema::validate(&definition["outputSchema"], &parsed) {
            panic!("{tool}'s result does not fit its schema: {mismatch}\n{parsed}");
        }
        Ok(result["structuredContent"].take())
    }

    pub fn cancel(&self, id: u64) {
        let message = json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": id}});
        self.send_line(&message.to_string());
    }

    /// Any request. The error is the JSON-RPC error object.
    #[track_caller]
    pub fn request(&self, method: &str, params: Value) -> Result<Value, Value> {
        self.reply(self.send(method, params))
    }

    /// Sends a request without waiting, and returns its id.
    pub fn send(&self, method: &str, mut params: Value) -> u64 {
        if self.era == Era::Stateless {
            params["_meta"]["io.modelcontextprotocol/protocolVersion"] = json!("2026-07-28");
            params["_meta"]["io.modelcontextprotocol/clientInfo"] = identity();
            let meta = params["_meta"].as_object_mut().expect("an object");
            meta.entry("io.modelcontextprotocol/clientCapabilities").or_insert(json!({}));
        }
        let id = self.next_id.fetch_add(1, Ordering::Relaxed);
        self.send_line(&json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params}).to_string());
        id
    }

    pub fn send_line(&self, line: &str) {
        let mut stdin = lock(&self.stdin);
        stdin.as_mut().expect("stdin is open").write_all(format!("{line}\n").as_bytes()).expect("the server reads");
    }

    #[track_caller]
    fn reply(&self, id: u64) -> Result<Value, Value> {
        let (inbox, arrival) = &*self.inbox;
        let awaited = |inbox: &mut Inbox| !inbox.replies.contains_key(&id) && inbox.ended.is_none();
        // The longest legitimate call is a wait of 55 s.
        let (mut inbox, _) = arrival.wait_timeout_while(lock(inbox), PATIENCE * 2, awaited).unwrap();
        let (reply, ended) = (inbox.replies.remove(&id), inbox.ended.clone());
        drop(inbox);
        let Some(mut reply) = reply else {
            panic!("request {id} was not answered: {}", ended.as_deref().unwrap_or("the server hangs"));
        };
        if reply.get("error").is_some() { Err(reply["error"].take()) } else { Ok(reply["result"].take()) }
    }

    /// The parameters of every notification of this kind so far.
    pub fn notifications(&self, method: &str) -> Vec<Value> {
        let inbox = lock(&self.inbox.0);
        inbox.notifications.iter().filter(|sent| sent["method"] == method).map(|sent| sent["params"].clone()).collect()
    }

    /// Closes stdin, waits for the server to exit, and returns its status and its log.
    pub fn close(mut self) -> (ExitStatus, String) {
        lock(&self.stdin).take();
        eventually("the server exits", || self.child.try_wait().unwrap().is_some());
        (self.child.wait().unwrap(), self.stderr.take().unwrap().join().unwrap())
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        // An orderly exit lets the server end its own children.
        lock(&self.stdin).take();
        let deadline = Instant::now() + Duration::from_secs(5);
        while matches!(self.child.try_wait(), Ok(None)) && Instant::now() < deadline {
            std::thread::sleep(Duration::from_millis(2));
        }
        self.child.kill().ok();
        self.child.wait().ok();
        if let Some(log) = self.stderr.take().filter(|log| std::thread::panicking() && log.is_finished()) {
            eprintln!("the server's log:\n{}", log.join().unwrap_or_default());
        }
    }
}

fn identity() -> Value {
    json!({"name": "test-client", "version": "1"})
}

fn receive(stdout: impl Read, (inbox, arrival): &(Mutex<Inbox>, Condvar)) {
    let mut ended = "the server closed its stdout".to_owned();
    for line in BufReader::new(stdout).lines().map_while(Result::ok) {
        let Ok(message) = serde_json::from_str::<Value>(&line) else {
            ended = format!("the server wrote something other than JSON: {line}");
            break;
        };
        match message["id"].as_u64() {
            Some(id) => drop(lock(inbox).replies.insert(id, message)),
            None => lock(inbox).notifications.push(message),
        }
        arrival.notify_all();
    }
    lock(inbox).ended = Some(ended);
    arrival.notify_all();
}
