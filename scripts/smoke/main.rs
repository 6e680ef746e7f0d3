//! The driver of `scripts/smoke.sh`: every tool on one pane, through one server process.
//!
//! One process, because only a server that remembers what a pane had can put it back exactly.

#[path = "../../tests/support/mod.rs"]
pub mod support;

mod questions;
mod readers;
mod reason;
mod report;
mod stage;
mod writers;

use std::process::ExitCode;

use report::Report;
use stage::Stage;

fn main() -> ExitCode {
    let arguments = Vec::from_iter(std::env::args().skip(1));
    let stage = match Vec::from_iter(arguments.iter().map(String::as_str))[..] {
        ["this-iterm2", binary] => Stage::this_iterm2(binary),
        ["double", binary] => Stage::double(binary),
        ["this-tmux", binary] => Stage::this_tmux(binary),
        ["private-tmux", binary, shell] => Stage::private_tmux(binary, shell),
        ["ask-double", binary] => return questions::ask(&support::Terminal::iterm2(binary)),
        ["ask-tmux", binary] => return questions::ask(&support::Terminal::tmux(binary)),
        _ => {
            eprintln!("usage: smoke this-iterm2|double|this-tmux|ask-double|ask-tmux BINARY");
            eprintln!("       smoke private-tmux BINARY bash|zsh");
            return ExitCode::from(2);
        }
    };

    let doctor = stage.server.run(&["doctor"]);
    println!("{}{}", doctor.stdout, doctor.stderr);
    if doctor.code != Some(0) {
        println!("FAIL doctor found no back end, so no tool was tried");
        return ExitCode::FAILURE;
    }

    let client = stage.server.start();
    let mut report = Report::on_every_tool(&client, !stage.is_staged());
    readers::check(&stage, &client, &mut report);
    writers::check(&stage, &client, &mut report);
    report.finish()
}
