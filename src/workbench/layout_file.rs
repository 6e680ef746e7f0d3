//! The file of saved layouts. One that cannot be understood is never replaced.

use std::collections::BTreeMap;
use std::fs::{DirBuilder, File};
use std::os::unix::fs::DirBuilderExt;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::creation::Recipe;
use super::lock_file;
use crate::error::{Error, Result};
use crate::system::files::{self, Xdg};

const VERSION: u64 = 1;
const FILE_NAME: &str = "layouts.json";

#[derive(Serialize, Deserialize)]
struct Contents {
    version: u64,
    layouts: BTreeMap<String, Layout>,
}

#[derive(Serialize, Deserialize)]
pub struct Layout {
    /// As a `host` argument spells it. `None` is the local server.
    pub host: Option<String>,
    pub session: String,
    pub windows: Vec<Window>,
}

#[derive(Serialize, Deserialize)]
pub struct Window {
    pub name: Option<String>,
    /// tmux's `window_layout`.
    pub geometry: String,
    pub panes: Vec<Recipe>,
}

pub struct LayoutFile {
    directory: PathBuf,
}

impl LayoutFile {
    pub fn locate() -> Result<Self> {
        let no_home = || Error::unavailable("The layout file", "there is no home. Set XDG_STATE_HOME");
        let state = Xdg::State.directory().ok_or_else(no_home)?;
        Ok(Self { directory: state.join("mcp-server-workbench") })
    }

    pub fn path(&self) -> PathBuf {
        self.directory.join(FILE_NAME)
    }

    pub fn read(&self) -> Result<BTreeMap<String, Layout>> {
        let Some(bytes) = files::read(&self.path()).map_err(|error| self.inaccessible(&error))? else {
            return Ok(BTreeMap::new());
        };
        let damaged = |why: String| self.refused(format!("is damaged ({why}). Repair it or move it away"));
        let json: Value = serde_json::from_slice(&bytes).map_err(|error| damaged(error.to_string()))?;
        if let Some(version) = json["version"].as_u64().filter(|version| *version != VERSION) {
            return Err(
                self.refused(format!("has version {version}, not {VERSION}. Upgrade this program or move it away"))
            );
        }
        let Contents { layouts, .. } = serde_json::from_value(json).map_err(|error| damaged(error.to_string()))?;
        let is_hollow =
            |layout: &Layout| layout.windows.is_empty() || layout.windows.iter().any(|w| w.panes.is_empty());
        if layouts.values().any(is_hollow) { Err(damaged("a layout or window is empty".into())) } else { Ok(layouts) }
    }

    pub async fn save(&self, name: String, layout: Layout) -> Result<()> {
        let failed = |error: std::io::Error| self.inaccessible(&error);
        DirBuilder::new().recursive(true).mode(0o700).create(&self.directory).map_err(failed)?;
        // Another copy of this server may be saving too, and neither layout may be lost.
        let _lock = lock_file(File::open(&self.directory).map_err(failed)?).await;
        let mut contents = Contents { version: VERSION, layouts: self.read()? };
        contents.layouts.insert(name, layout);
        let text = serde_json::to_string_pretty(&contents).map_err(|error| failed(error.into()))? + "\n";
        files::replace(&self.path(), text.as_bytes(), files::PRIVATE, None).map(drop).map_err(failed)
    }

    fn inaccessible(&self, error: &std::io::Error) -> Error {
        self.refused(format!("cannot be used ({error}). Check its permissions, or set XDG_STATE_HOME"))
    }

    fn refused(&self, problem: String) -> Error {
        Error::Refused(format!("The layout file {} {problem}. It has been left as it is.", self.path().display()))
    }
}
