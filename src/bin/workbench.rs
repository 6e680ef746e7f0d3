//! The workbench's entry point.

fn main() -> std::process::ExitCode {
    mcp_server_iterm2::run_workbench()
}
