//! `doctor`: what works, what does not, and how to fix it.

use std::process::ExitCode;

use crate::error::Error;
use crate::gate::Gate;
use crate::model::Depth;

pub async fn run(gate: &Gate) -> ExitCode {
    let say = |verdict: &str, finding: String| println!("{verdict:<5}{}", gate.release_text(finding));
    println!("mcp-server-iterm2 {} on {} {}", env!("CARGO_PKG_VERSION"), std::env::consts::OS, std::env::consts::ARCH);
    let checks = gate.check().await;
    let any_works = checks.iter().any(|(_, version)| version.is_ok());
    for (name, version) in checks {
        match version {
            Ok(version) => say("ok", format!("{name}: connected, {version}")),
            Err(error @ Error::Absent(_)) if any_works => say("-", error.to_string()),
            Err(error) => say("FAIL", error.to_string()),
        }
    }
    if !any_works {
        return ExitCode::FAILURE;
    }
    match gate.list(Depth::Names).await {
        Ok(listing) => say("ok", format!("panes in scope: {}", listing.panes.len())),
        Err(error) => say("FAIL", error.to_string()),
    }
    let me = async {
        let me = gate.resolve(None).await?;
        let (pane, method) = (me.info().await?, me.me_determined_by().await.unwrap_or("nothing"));
        say("ok", format!("me is {} on {}, determined by {method}", pane.id, me.terminal_name()));
        match me.marks(1).await? {
            Some(_) => say("ok", "this pane has shell marks".into()),
            None => say("-", crate::tools::how_to_get_marks(&me)),
        }
        Ok::<(), Error>(())
    };
    if let Err(error) = me.await {
        say("-", format!("me is unknown. {error}"));
    }
    ExitCode::SUCCESS
}
