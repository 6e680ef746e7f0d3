//! `mcp-server-workbench`: terminals that an agent may type in, on a tmux server of its own.

pub fn main() -> std::process::ExitCode {
    eprintln!("mcp-server-workbench offers no tools yet.");
    std::process::ExitCode::FAILURE
}
