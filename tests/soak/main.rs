//! A seeded soak of the built server: numbered output and concurrent readers, while everything else goes wrong.
//!
//! | Variable | Meaning |
//! |---|---|
//! | `SOAK_CALLS` | The least number of calls, shared evenly between the two back ends |
//! | `SOAK_SEED` | Chooses the output, the calls and the faults. How they interleave is left to the machine |
//! | `SOAK_SERVER` | The absolute path of another binary to test |
//!
//! The long run is `SOAK_CALLS=100000 cargo test --release --test soak -- --nocapture`.

#[path = "../support/mod.rs"]
pub mod support;

mod caller;
mod faults;
mod footprint;
mod lines;
mod reader;
mod run;
mod stream;
mod tally;
mod terminal;
mod viewer;

use run::Settings;

const SHORT_RUN_CALLS: u64 = 1000;

#[test]
fn iterm2_faults_lose_no_line_in_silence_and_leak_nothing() {
    run::soak(&terminal::Double::default(), &settings());
}

#[test]
fn tmux_faults_lose_no_line_in_silence_and_leak_nothing() {
    run::soak(&support::Tmux::default(), &settings());
}

fn settings() -> Settings {
    let number = |name| std::env::var(name).ok().map(|text| text.parse().unwrap_or_else(|_| panic!("{name}={text}")));
    Settings {
        binary: std::env::var("SOAK_SERVER").unwrap_or_else(|_| env!("CARGO_BIN_EXE_mcp-server-iterm2").to_owned()),
        calls: number("SOAK_CALLS").unwrap_or(SHORT_RUN_CALLS).div_ceil(2),
        seed: number("SOAK_SEED").unwrap_or(1),
    }
}
