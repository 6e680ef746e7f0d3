//! Secrets that are known only by an earlier line.

use proptest::prelude::*;

use super::{PRINTED, load};
use crate::analysis::secrets::{find, lines_lacking_context, redact};

/// The text before a command, and after it on its line.
#[rustfmt::skip]
const PROMPTS: &[(&str, &str)] = &[
    ("$ ", ""), ("dev@box:~/app$ ", ""), ("dev@mac app % ", ""), ("mac:app dev$ ", ""), ("[root@box /]# ", ""),
    ("➜  app ", ""), ("➜  app git:(main) ✗ ", ""), ("dev@box ~/app (main)> ", ""), ("(venv) λ ", ""),
    ("app on main\n❯ ", "        10:02:11"), ("╭─ ~/app\n╰─ ", "        ─╯"), (" dev \u{e0b0} ~/app \u{e0b0} ", ""),
];

#[rustfmt::skip]
const COMMANDS: &[&str] = &[
    "security find-generic-password -s db -w", "security find-internet-password -ws example.com", "pass show db",
    "pass work/db", "op read op://dev/db/x", "op item get db --fields label=x", "bw get password db", "gh auth token",
    "gcloud auth print-access-token", "gcloud secrets versions access latest --secret=$NAME", "heroku auth:token",
    "az keyvault secret show -n db --query value -o tsv", "az account get-access-token --query accessToken -o tsv",
    "vault kv get -field=x kv/db", "terraform output -raw db_password", "aws ecr get-login-password",
    "aws ssm get-parameter --name /db --with-decryption --query Parameter.Value --output text",
    "aws configure get aws_secret_access_key", "kubectl -n app get secret db -o jsonpath='{.data.x}' | base64 -d",
    "echo $TOKEN", "echo \"${DB_PASSWORD}\"", "printenv API_KEY", "cat ~/.vault-token", "cat token.txt",
    "sudo cat /run/secrets/db", "docker exec db printenv MYSQL_ROOT_PASSWORD", "heroku config:get SECRET_KEY",
];

#[test]
fn what_a_command_fetches_is_redacted_at_every_prompt_and_the_next_command_is_left_alone() {
    let hash = "3f2a9c1e7b5d4086".repeat(2);
    for (before, after) in PROMPTS {
        for command in COMMANDS {
            let screen = |output: &str| format!("{before}{command}{after}\n{output}{before}make id{after}\n{hash}\n");
            for (value, end) in [("Zq7mK2pXv9Lr4TnB8wYc", "\n"), ("hunter22", "\n"), ("hunter22", "%\n")] {
                assert_eq!(redact(&screen(&format!("{value}{end}"))), screen(&format!("[REDACTED:secret]{end}")));
            }
            for output in ["", "\n", "zsh: command not found: it\n"] {
                assert_eq!(redact(&screen(output)), screen(output));
            }
        }
    }
}

proptest! {
    #![proptest_config(crate::testing::seeded(200))]

    #[test]
    fn a_window_is_redacted_as_the_whole_text_is_but_for_the_lines_that_lack_context(first in 0..120usize, cut in 0..20usize) {
        let (text, _) = load(PRINTED, 1);
        let whole = redact(&text);
        let start = text.split_inclusive('\n').take(first).map(str::len).sum::<usize>();
        let window = &text[text.floor_char_boundary(start + cut.min(text[start..].find('\n').unwrap()))..];
        let unsure = lines_lacking_context(window.lines());
        let redacted = redact(window);
        prop_assert_eq!(Vec::from_iter(redacted.lines().skip(unsure)), Vec::from_iter(whole.lines().skip(first + unsure)));
    }
}

#[test]
fn every_entry_of_a_long_kubernetes_secret_needs_its_header() {
    let entries = "  name: aGVsbG8gd29ybGQ=\n".repeat(100);
    assert_eq!(find(&format!("apiVersion: v1\ndata:\n{entries}")).len(), 100);
    assert_eq!(lines_lacking_context(entries.lines()), 100);
}
