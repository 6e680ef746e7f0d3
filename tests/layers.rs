//! The order of the layers in `src/`, as ARCHITECTURE.md gives it.

use std::path::{Path, PathBuf};

/// From the bottom up. Each may import only those before it.
const LAYERS: [&str; 15] = [
    "testing",
    "sync",
    "cache",
    "error",
    "model",
    "text",
    "analysis",
    "system",
    "terminal",
    "gate",
    "operations",
    "tools",
    "mcp",
    "cli",
    "workbench",
];

fn sources(path: &Path) -> Vec<PathBuf> {
    match path.read_dir() {
        Ok(entries) => entries.flat_map(|entry| sources(&entry.unwrap().path())).collect(),
        Err(_) => Vec::from_iter(path.extension().filter(|extension| *extension == "rs").map(|_| path.into())),
    }
}

#[test]
fn each_layer_imports_only_those_below_it() {
    let (src, mut faults) = (Path::new(env!("CARGO_MANIFEST_DIR")).join("src"), Vec::new());
    for file in sources(&src) {
        let path = file.strip_prefix(&src).unwrap().to_str().unwrap();
        let layer = path.split(['/', '.']).next().unwrap();
        if ["lib", "main", "bin"].contains(&layer) {
            continue;
        }
        let level = LAYERS.iter().position(|name| *name == layer).unwrap_or_else(|| panic!("{path} is in no layer"));
        for after in std::fs::read_to_string(&file).unwrap().split("crate::").skip(1) {
            let imported = after.split(|character: char| !character.is_alphanumeric()).next().unwrap();
            // Operations reach a terminal only through the gate.
            let passes_the_gate = imported == "terminal" && ["operations", "tools", "mcp"].contains(&layer);
            if !LAYERS[..=level].contains(&imported) || passes_the_gate {
                faults.push(format!("{path} imports crate::{imported}"));
            }
        }
    }
    assert!(faults.is_empty(), "{faults:#?}");
}
