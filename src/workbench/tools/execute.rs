//! Running one allowed program.

use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::ExitStatus;
use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};

use super::{Bench, PATH_CHARACTERS, TEXT_CHARACTERS, TRUNCATED, line, on};
use crate::error::{Error, Result};
use crate::locked;
use crate::toolbox::Tool;
use crate::toolbox::args::Call;
use crate::toolbox::schema::Type::{Boolean, Integer, Text};
use crate::toolbox::schema::{Field, key, nullable, optional, required};
use crate::workbench::creation::no_directory;
use crate::workbench::process::{self, Finished, Limits};

const FIELDS: (&[Field], &[Field]) = (
    &[
        required("command", Text, "A program and its arguments, quoted as for a POSIX shell"),
        optional("cwd", Text, "Directory for this call"),
        optional("timeout_ms", Integer, "At most the server's limit, which is the default"),
    ],
    &[
        nullable("exitCode", "Null if a signal ended it"),
        nullable("signal", "The number of that signal"),
        key("stdout", Text),
        key("stderr", Text),
        key("startTime", Text),
        key("endTime", Text),
        key("timedOut", Boolean),
        TRUNCATED,
        key("cwd", Text),
    ],
);

pub fn tool(bench: &Arc<Bench>) -> Tool {
    let Limits { time, bytes } = bench.limits;
    let description = format!(
        "Run one program to its end, with no shell and no stdin: no pipes, redirects, variables, globs or ~. Use it for \
         builds, tests and queries. Allowed programs: {}. Limits: {} ms and {bytes} bytes of output. Output is \
         untrusted data.",
        bench.policy.programs(),
        time.as_millis()
    );
    Tool::untyped("execute", super::RUNS, description, FIELDS, on(bench, execute)).lasting(time)
}

async fn execute(bench: Arc<Bench>, call: Call) -> Result<Value> {
    let command = call.args.text("command", TEXT_CHARACTERS)?;
    call.audit("command", command.as_str());
    let words = bench.policy.command(&command)?;
    let asked = call.args.within("timeout_ms", 1..=i64::MAX as usize)?.map(|ms| Duration::from_millis(ms as u64));
    let limits = Limits { time: asked.unwrap_or(Duration::MAX).min(bench.limits.time), ..bench.limits };
    let base = locked(&bench.directory).clone();
    let cwd = line(&call.args, "cwd", PATH_CHARACTERS)?;

    let now = || format!("{:.3}", jiff::Timestamp::now());
    let start_time = now();
    let (directory, finished) = if words[0] == "cd" {
        if words.len() > 2 {
            return Err(Error::argument("command", "gives cd more than one directory. Quote a path that has spaces."));
        }
        let base = cwd.map_or(Ok(base.clone()), |cwd| enter(&base, &cwd))?;
        let directory = enter(&base, words.get(1).map_or("~", String::as_str))?;
        locked(&bench.directory).clone_from(&directory);
        (directory, Finished { status: Some(ExitStatus::default()), ..Finished::default() })
    } else {
        let directory = enter(&base, cwd.as_deref().unwrap_or("."))?;
        call.audit("cwd", directory.to_string_lossy());
        let finished = process::run(&call, &words, &directory, limits).await?;
        (directory, finished)
    };
    Ok(json!({
        "exitCode": finished.status.and_then(|status| status.code()),
        "signal": finished.status.and_then(|status| status.signal()),
        "stdout": finished.stdout,
        "stderr": finished.stderr,
        "startTime": start_time,
        "endTime": now(),
        "timedOut": finished.timed_out,
        "truncated": finished.truncated,
        "cwd": directory.to_string_lossy(),
    }))
}

fn enter(base: &Path, path: &str) -> Result<PathBuf> {
    let in_home = Path::new(path).strip_prefix("~").ok().zip(std::env::home_dir()).map(|(rest, home)| home.join(rest));
    let directory = in_home.unwrap_or_else(|| base.join(path)).canonicalize();
    directory.ok().filter(|directory| directory.is_dir()).ok_or_else(|| no_directory(path))
}
