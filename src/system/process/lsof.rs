//! What `lsof` knows of processes.

use std::collections::HashMap;

use super::system::output_of;
use crate::error::Result;

const LSOF: &str = if cfg!(target_os = "macos") { "/usr/sbin/lsof" } else { "lsof" };

/// The working directory of each of these processes that will tell it.
pub async fn directories(pids: &[u32]) -> Result<HashMap<u32, String>> {
    let names = names_by("-p", pids, &["-d", "cwd"]).await?;
    Ok(names.into_iter().filter(|(_, path)| path.starts_with('/')).collect())
}

/// The TCP ports on which each of these process groups listens, if on any.
pub async fn listening_ports(groups: &[u32]) -> Result<HashMap<u32, Vec<u16>>> {
    let mut ports = HashMap::<_, Vec<_>>::new();
    // An address is like `*:80`, `127.0.0.1:80` or `[::1]:80`.
    for (group, address) in names_by("-g", groups, &["-iTCP", "-sTCP:LISTEN"]).await? {
        ports.entry(group).or_default().extend(address.rsplit(':').next().and_then(|port| port.parse::<u16>().ok()));
    }
    Ok(ports)
}

/// The names of the open `files` of processes, each with its owner's id. `option` is `-p` if `ids` are those of
/// processes, and `-g` for groups.
async fn names_by(option: &str, ids: &[u32], files: &[&str]) -> Result<Vec<(u32, String)>> {
    if ids.is_empty() {
        return Ok(Vec::new());
    }
    let (field, ids) = (&option[1..], Vec::from_iter(ids.iter().map(u32::to_string)).join(","));
    // It prints no warnings, looks up no host or service names, and lists only what meets every condition.
    let arguments = [&["-w", "-n", "-P", "-a", "-Fpgn", option, &ids], files].concat();
    // A line's first letter says what it holds, and `n` is a name.
    let (mut owner, mut names) = (None, Vec::new());
    for line in output_of(LSOF, &arguments).await?.lines() {
        if let Some(id) = line.strip_prefix(field) {
            owner = id.parse().ok();
        }
        names.extend(owner.zip(line.strip_prefix('n').map(String::from)));
    }
    Ok(names)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_process_that_has_ended_does_not_cost_the_others_their_directories() {
        let (pid, here) = (std::process::id(), std::env::current_dir().unwrap().display().to_string());
        assert_eq!(directories(&[99_999_999, pid]).await.unwrap(), HashMap::from([(pid, here)]));
        assert_eq!(directories(&[99_999_999]).await.unwrap(), HashMap::new());
    }
}
