//! Whether a client will really start this server, for `doctor` and the end of `setup`.

use std::path::Path;

use serde_json::{Value, json};

use super::clients::{Client, describe};
use super::entry::Entry;
use super::places::Places;
use super::settings::{Syntax, below, key_of};
use super::task::Part;
use super::{PROGRAM, files};

impl Client {
    /// A sentence for each entry: `Ok` for one that starts this server, else what is wrong.
    pub fn findings(&self, places: &Places, has_privacy: bool) -> Vec<Result<String, String>> {
        let (name, file) = (self.kind.name, places.show(&self.file));
        let as_it_reads = || self.kind.syntax.read(&files::read(&self.file)?.unwrap_or_default());
        if let Err(problem) = as_it_reads() {
            return vec![Err(format!("{name}: cannot use {file}, as {problem}"))];
        }
        if self.entries.is_empty() {
            return vec![Err(format!("{name}: not registered in {file}. Run `{PROGRAM} setup`."))];
        }
        let finding = |(key, entry): &(Vec<String>, Entry)| {
            let (described, line) = (describe(key), shell_words::join(&entry.words));
            if let Some(fault) = wrong_program(entry, has_privacy) {
                return Err(format!("{name}: {described} runs {fault}, {line}. Run `{PROGRAM} setup`."));
            }
            match self.switched_off(key, entry).or_else(|| self.cannot_start(places, key, entry, has_privacy)) {
                Some(obstacle) => Err(format!("{name}: {described} {obstacle}")),
                None => Ok(format!("{name}: registered as {described}, running {line}")),
            }
        };
        self.entries.iter().map(finding).collect()
    }

    fn cannot_start(&self, places: &Places, key: &[String], entry: &Entry, has_privacy: bool) -> Option<String> {
        let directory = self.get(&below(key, "cwd")).as_str().filter(|directory| directory.starts_with('/'));
        if let Some(missing) = directory.filter(|directory| !Path::new(directory).is_dir()) {
            return Some(format!("starts in {missing}, which is missing"));
        }
        let mut homes = ["env", "environment"].into_iter().filter_map(|name| self.get(key)[name]["HOME"].as_str());
        if has_privacy && homes.any(|home| home.starts_with('/') && Path::new(home) != places.home) {
            return Some("sets another HOME, where your privacy settings are not".into());
        }
        crate::cli::check_flags(entry.arguments())
            .err()
            .map(|cause| format!("has flags that the server refuses: {cause}"))
    }

    /// The setting by which the client leaves this entry out, if there is one.
    fn switched_off(&self, key: &[String], entry: &Entry) -> Option<String> {
        let (name, own) = (key.last()?, self.get(key));
        let beside = |file: &str| {
            let contents = files::read(&self.directory.join(file)).ok().flatten().unwrap_or_default();
            Syntax::Jsonc.read(&contents).unwrap_or_default()
        };
        let lists = |list: &Value| items(list).iter().any(|item| item == name);
        let setting = match self.kind.part {
            Part::Codex | Part::Opencode if own["enabled"] == false => "`enabled` in its entry".into(),
            Part::Antigravity if own["disabled"] == true => "`disabled` in its entry".into(),
            Part::Copilot if lists(&beside("settings.json")["disabledMcpServers"]) => {
                format!("`disabledMcpServers`. Run `copilot mcp enable {name}`")
            }
            Part::Gemini => {
                let (policy, id) = (self.get(&key_of(&["mcp"])), name.to_lowercase());
                let is_ours = |item: &Value| item.as_str().is_some_and(|item| item.trim().to_lowercase() == id);
                match (items(&policy["allowed"]), items(&policy["excluded"])) {
                    (allowed @ [_, ..], _) if !allowed.iter().any(is_ours) => "`mcp.allowed`, which lacks it".into(),
                    (_, excluded) if excluded.iter().any(is_ours) => "`mcp.excluded`".into(),
                    _ if beside("mcp-server-enablement.json")[&id]["enabled"] == false => {
                        format!("mcp-server-enablement.json. Run `gemini mcp enable {name}`")
                    }
                    _ => return None,
                }
            }
            Part::ClaudeCode => {
                let policy = beside("settings.json");
                let is_ours = |rule: &Value| rule["serverName"] == *name || rule["serverCommand"] == json!(entry.words);
                let projects = self.get(&key_of(&["projects"])).as_object().into_iter().flatten();
                let mut served = projects.filter(|(path, _)| key.len() == 2 || key[1] == **path);
                match served.find(|(_, project)| lists(&project["disabledMcpServers"])) {
                    Some((path, _)) => format!("`disabledMcpServers` for {path}. Enable it there with /mcp"),
                    None if items(&policy["deniedMcpServers"]).iter().any(is_ours) => "`deniedMcpServers`".into(),
                    None if !policy["allowedMcpServers"].as_array()?.iter().any(is_ours) => {
                        "`allowedMcpServers`, which lacks it".into()
                    }
                    None => return None,
                }
            }
            _ => return None,
        };
        Some(format!("is switched off by {setting}"))
    }
}

fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

fn wrong_program(entry: &Entry, has_privacy: bool) -> Option<&'static str> {
    let is_this_build = |program: &Path| {
        let own = std::env::current_exe().and_then(std::fs::canonicalize).unwrap_or_default();
        program.canonicalize().is_ok_and(|program| program == own) || files::read(program) == files::read(&own)
    };
    match entry.executable() {
        None => Some("a program that is missing or not executable"),
        Some(_) if entry.is_python_server() => Some("the Python server"),
        Some(program) if has_privacy && !is_this_build(&program) => {
            Some("another build, which may be too old to read your privacy settings")
        }
        Some(_) => None,
    }
}
