//! What counts as a secret, as data: token shapes, telltale contexts and secret-sounding names.

use std::ops::Range;

use super::named_value::{is_literal, is_more_than_a_word, looks_random};
use super::private_key;

pub struct Rule {
    pub kind: &'static str,
    /// The pattern is compiled and tried only on a line that holds one of these.
    pub keywords: &'static [&'static str],
    /// Whether a keyword counts only in its own case and at the start of a word.
    exact_keywords: bool,
    /// ASCII only. The secret is the last group that matched, or else the whole match.
    pub pattern: &'static str,
    pub confirm: fn(&str) -> bool,
}

impl Rule {
    /// A cheap check that spares compiling the `sk-` rules for `task-runner`.
    pub fn may_start(&self, text: &str, keyword: Range<usize>) -> bool {
        let before = &text[..keyword.start];
        let starts_word = !before.ends_with(|c: char| c.is_ascii_alphanumeric())
            || ["\\n", "\\t", "%20", "%3D", "%3A", "%22"].iter().any(|escape| before.ends_with(escape));
        !self.exact_keywords || (starts_word && self.keywords.contains(&&text[keyword]))
    }
}

/// A token that its issuer marks with a prefix.
const fn token(kind: &'static str, prefixes: &'static [&'static str], pattern: &'static str) -> Rule {
    Rule { kind, keywords: prefixes, exact_keywords: true, pattern, confirm: |_| true }
}

/// A token whose prefix also starts ordinary names, as in `hf_hub_download`.
const fn random_token(kind: &'static str, prefixes: &'static [&'static str], pattern: &'static str) -> Rule {
    Rule { confirm: looks_random, ..token(kind, prefixes, pattern) }
}

/// A secret known by what surrounds it.
const fn context(
    kind: &'static str,
    keywords: &'static [&'static str],
    pattern: &'static str,
    confirm: fn(&str) -> bool,
) -> Rule {
    Rule { kind, keywords, exact_keywords: false, pattern, confirm }
}

/// Kinds that give way to a more exact one found at the same place.
pub const GENERIC_KINDS: &[&str] = &["secret", "password", "token", "authorization", "api_key"];

#[rustfmt::skip]
pub const RULES: &[Rule] = &[
    token("github_token", &["ghp_", "gho_", "ghu_", "ghs_", "ghr_"], r"gh[pousr]_[A-Za-z0-9]{20}\w*"),
    token("github_token", &["github_pat_"], r"github_pat_\w{22,}"),
    token("gitlab_token", &["glpat-", "gldt-", "glrt-", "glptt-", "glcbt-"], r"gl(?:pat|dt|rt|ptt|cbt)-[\w-]{20,}(?:\.\w+)*"),
    token("aws_access_key", &["AKIA", "ASIA"], r"A[KS]IA[A-Z0-9]{16}\b"),
    token("google_api_key", &["AIza"], r"AIza[\w-]{30,}"),
    token("google_token", &["ya29.", "GOCSPX-", "1//0"], r"ya29\.[\w.-]{20,}|GOCSPX-[\w-]{20,}|1//0[\w-]{40,}"),
    token("slack_token", &["xox", "xapp-"], r"(?:xox[a-z](?:\.xox[a-z])?|xapp)-\d[A-Za-z0-9-]{9,}"),
    token("slack_webhook", &["hooks.slack"], r"hooks\.slack\.com/(?:services|workflows|triggers)/([A-Za-z0-9/]{20,})"),
    token("discord_webhook", &["webhooks/"], r"discord(?:app)?\.com/api/webhooks/\d+/([\w-]{30,})"),
    token("stripe_key", &["sk_live_", "sk_test_", "rk_live_", "rk_test_", "whsec_"], r"(?:[sr]k_(?:live|test)|whsec)_[A-Za-z0-9]{16,}"),
    token("anthropic_key", &["sk-ant-"], r"sk-ant-[a-z]+\d\d-[\w-]{20,}"),
    random_token("openai_key", &["sk-"], r"sk-(?:proj|svcacct|admin)-[\w-]{20,}|\bsk-[A-Za-z0-9]{20,}"),
    random_token("api_key", &["sk-"], r"\bsk-[a-z0-9]{2,8}-[\w-]{24,}"),
    random_token("groq_key", &["gsk_"], r"gsk_[A-Za-z0-9]{40,}"),
    random_token("xai_key", &["xai-"], r"xai-[A-Za-z0-9]{40,}"),
    random_token("perplexity_key", &["pplx-"], r"pplx-[A-Za-z0-9]{40,}"),
    random_token("replicate_token", &["r8_"], r"r8_[A-Za-z0-9]{30,}"),
    token("huggingface_token", &["hf_"], r"hf_[A-Za-z0-9]{30,}"),
    token("npm_token", &["npm_"], r"npm_[A-Za-z0-9]{30,}"),
    token("pypi_token", &["pypi-Ag"], r"pypi-Ag[\w-]{30,}"),
    random_token("crates_token", &["cio"], r"\bcio[A-Za-z0-9]{32}\b"),
    token("rubygems_token", &["rubygems_"], r"rubygems_[a-f0-9]{48}"),
    token("docker_token", &["dckr_"], r"dckr_[po]at_[\w-]{20,}"),
    token("sendgrid_key", &["SG."], r"SG\.[\w-]{16,}\.[\w-]{16,}"),
    token("vault_token", &["hvs.", "hvb.", "hvr."], r"hv[sbr]\.[\w-]{24,}"),
    token("terraform_token", &["atlasv1."], r"[A-Za-z0-9]{14}\.atlasv1\.[\w=-]{40,}"),
    token("age_key", &["AGE-SECRET"], r"AGE-SECRET-KEY-(?:PQ-)?1[A-Z0-9]{40,}"),
    token("digitalocean_token", &["dop_v1", "doo_v1", "dor_v1"], r"do[por]_v1_[a-f0-9]{40,}"),
    token("shopify_token", &["shpat_", "shpca_", "shpss_"], r"shp(?:at|ca|ss)_[a-fA-F0-9]{32,}"),
    token("databricks_token", &["dapi"], r"\bdapi[a-f0-9]{32}\b"),
    token("doppler_token", &["dp.pt.", "dp.st."], r"dp\.[ps]t\.(?:[\w-]+\.)?[A-Za-z0-9]{40,}"),
    token("grafana_token", &["glsa_", "glc_"], r"glsa_\w{32,}|glc_[A-Za-z0-9+/=]{32,}"),
    token("figma_token", &["figd_"], r"figd_[\w-]{30,}"),
    token("linear_key", &["lin_api_"], r"lin_api_[A-Za-z0-9]{32,}"),
    token("notion_token", &["ntn_"], r"ntn_[A-Za-z0-9]{40,}"),
    token("pulumi_token", &["pul-"], r"pul-[a-f0-9]{40}"),
    token("sentry_token", &["sntry"], r"sntry[su]_[\w+/=]{40,}"),
    token("supabase_key", &["sbp_", "sb_secret"], r"sbp_[a-f0-9]{40}|sb_secret_[\w-]{20,}"),
    token("tailscale_key", &["tskey-"], r"tskey-[a-z]+-[A-Za-z0-9]+-[A-Za-z0-9]{16,}"),
    token("atlassian_token", &["ATATT"], r"ATATT[\w=-]{40,}"),
    token("onepassword_token", &["ops_eyJ"], r"ops_eyJ[\w+/=-]{40,}"),
    token("jwt", &["eyJ"], r"eyJ[\w-]{8,}={0,2}\.[\w-]{2,}={0,2}(?:\.[\w-]+)+|eyJ[\w-]{8,}\.eyJ[\w-]{8,}"),
    context("telegram_token", &[":AA"], r"\d{8,10}:AA[\w-]{30,}", looks_random),

    // A key on one line, its newlines escaped or turned into spaces.
    context(private_key::KIND, &[private_key::KEYWORD], concat!(
        r"BEGIN [A-Z0-9 ]*PRIVATE KEY(?: BLOCK)?-----(?:\\+[rn]| )*",
        r"((?:[A-Za-z-]+: [^\\]{1,80}(?:\\+[rn])+)*[A-Za-z0-9+/]{16}[A-Za-z0-9+/=]*(?:(?:\\+[rn/]| )+[A-Za-z0-9+/=]+)*)",
    ), |_| true),
    context(private_key::KIND, &[private_key::KEYWORD], concat!(
        r"(?:\\[rn])?([A-Za-z0-9+/]{16}[A-Za-z0-9+/=]*(?:(?:\\+[rn/]| )+[A-Za-z0-9+/=]+)*?)",
        r"(?:\\+[rn]| )*-----END [A-Z0-9 ]*PRIVATE KEY",
    ), private_key::looks_encoded),

    context("password", &["://"], r#"://[^\s:/@"'?#]*(?:@[\w.-]+)?:([^\s/"'?]+)@[\w\[$]"#, is_literal),
    context("token", &["://"], r"https?://([A-Za-z0-9_-]{32,})@", looks_random),
    context("password", &["@tcp("], r"\w:([^\s:]+)@tcp\(", is_literal),
    context("authorization", &["authorization"],
        r#"(?i)authorization\\?["']?\]?\s*(?:=>|[:=])\s*\[?\\?["']?(?:basic|bearer|token|bot|apikey|negotiate|ntlm) +([\w.~+/=:|-]+)"#,
        |value| is_literal(value) && !is_ordinary_word(value)),
    context("authorization", &["authorization"], r#"(?i)authorization\\?["']?\s*[:=]\s*\\?["']?([\w.~+/=-]{16,})"#, looks_random),
    context("authorization", &["bearer "], r"(?i)\bbearer +([\w.~+/=|-]{12,})", looks_random),
    context("cookie", &["cookie"], r#"(?i)\bset-cookie["']?: *\[?["']?[\w.-]+=([^\s;"']+)"#, is_literal),
    context("cookie", &["cookie"], r#"(?i)(?:(?:^|[^\w-])cookie["']?: *|--cookie[ =])["']?([\w.-]+=[^\s;"']+(?:; ?[\w.-]+=[^\s;"']*)*)"#, is_literal),
    context("password", &["curl "],
        r#"\bcurl (?:.*? )??(?:-[a-zA-Z]*[uU] ?|--(?:proxy-)?user[ =])(?:"[^\s:"]*:([^"]+)|'[^\s:']*:([^']+)|[^\s:"']*:["']?([^\s"']+))"#,
        is_literal),
    context("password", &["mysql", "mariadb"], r#"\b(?:mysql|mariadb)[a-z]* (?:[^|;&]*? )??-p(?:"([^"]+)|'([^']+)|([^\s"']+))"#, is_mysql_password),
    context("password", &["sshpass", "login ", "mongo"], r#"\b(?:sshpass|mongo(?:sh|dump|restore)|(?:docker|podman|az|oc|registry) login) (?:[^|;&]*? )??-p ?(?:"([^"]+)|'([^']+)|([^\s"']+))"#, is_literal),
    context("password", &["redis-cli"], r#"redis-cli (?:[^|;&]*? )??-a (?:"([^"]+)|'([^']+)|([^\s"']+))"#, is_literal),
    context("password", &["password "], r"\blogin \S+ +password +(\S+)", is_more_than_a_word),
    context("password", &["password '", "ied by '"], r"(?:PASSWORD|(?i:with password|identified by)) '([^']+)'", is_literal),
    context("secret", &[r#"","value"#], r#"(?:PASSWORD|TOKEN|SECRET|API_KEY)","value":"([^"]+)"#, is_literal),
    context("password", &[" pass:"], r#" -pass(?:in|out|word)? pass:["']?([^\s"']+)"#, is_literal),
    context("password", &["requirepass "], r#"^requirepass "?([^\s"]+)"#, is_literal),
    context("secret", &["define("], r"define\( ?'\w*(?:PASSWORD|SECRET|TOKEN|_KEY|_SALT)', *'([^']+)'", is_literal),
    context("secret", &["unseal key"], r"Unseal Key \d+: (\S+)", looks_random),
    context("cookie", &[" -b "], r#"\bcurl (?:.*? )??-b ["']?([\w.-]+=[^\s;"']+(?:; ?[\w.-]+=[^\s;"']*)*)"#, is_literal),
    context("password", &["password>"], r"(?i)<password>([^<]+)</", is_literal),
];

/// `docker run mysql -p3306:3306` publishes a port, and `find /var/lib/mysql -print` prints.
fn is_mysql_password(value: &str) -> bool {
    let is_port_mapping = value.split_once(':').is_some_and(|(port, _)| port.parse::<u16>().is_ok());
    is_literal(value) && !is_port_mapping && !matches!(value, "rint" | "rint0" | "erm" | "rune" | "ath")
}

pub fn is_ordinary_word(value: &str) -> bool {
    ORDINARY_WORDS.iter().any(|word| word.eq_ignore_ascii_case(value))
}

/// A name is looked up in the tables below only if it holds one of these.
#[rustfmt::skip]
pub const NAME_KEYWORDS: &[&str] = &[
    "pass", "pwd", "_pw", "psk", "secret", "token", "key", "credential", "auth", "_pat", "_cookie", "_salt", "sig=",
    "signature",
];

/// A name that ends so, whatever its case and punctuation, names a secret of this kind.
#[rustfmt::skip]
pub const SECRET_ENDINGS: &[(&str, &str)] = &[
    ("password", "password"), ("passwd", "password"), ("passphrase", "password"), ("requirepass", "password"),
    ("sshpass", "password"), ("storepass", "password"), ("token", "token"), ("apikey", "api_key"),
    ("secret", "secret"), ("secretkey", "secret"), ("secretkeybase", "secret"), ("accesskey", "secret"),
    ("privatekey", "secret"), ("signingkey", "secret"), ("encryptionkey", "secret"), ("masterkey", "secret"),
    ("accountkey", "secret"), ("authkey", "secret"), ("licensekey", "secret"), ("presharedkey", "secret"),
    ("clientkeydata", "secret"), ("psk", "password"),
];

/// These mean a password only as the last of several words: `DB_PASS`, but not `PASS`, `bypass` or `PWD`.
pub const PASSWORD_ABBREVIATIONS: &[&str] = &["pass", "pwd", "pw"];

/// A name with one of these words names a secret only if the value looks random.
#[rustfmt::skip]
pub const SECRET_WORDS: &[&str] = &[
    "password", "pass", "pwd", "secret", "secrets", "token", "key", "apikey", "credential", "credentials", "auth",
    "pat", "cookie", "sig", "signature", "salt",
];

/// A name with one of these words is about a secret, or is another sort of key.
#[rustfmt::skip]
pub const HARMLESS_WORDS: &[&str] = &[
    "id", "ids", "url", "uri", "endpoint", "host", "domain", "file", "path", "dir", "sock", "name", "type", "arn",
    "hash", "sha", "sha256", "digest", "fingerprint", "version", "public", "pub", "publishable", "cache", "gpg",
    "primary", "foreign", "sort", "partition", "idempotency", "object", "s3", "algorithm", "method", "user",
    "socket",
];

/// A token that follows one of these words belongs to a parser, a language model or a pager of results.
pub const HARMLESS_TOKENS: &[&str] =
    &["next", "page", "continuation", "eos", "bos", "pad", "unk", "sep", "cls", "mask", "per", "cancellation"];

/// These take a name and its value with only a space between.
pub const SETTING_COMMANDS: &[&str] = &[" set ", "set -x ", "set -gx ", "set -Ux ", "setenv ", "ENV "];

/// Types, states and filler that follow a secret's name in code, help and messages.
#[rustfmt::skip]
pub const ORDINARY_WORDS: &[&str] = &[
    "true", "false", "yes", "no", "on", "off", "null", "nil", "none", "undefined", "string", "str", "bytes", "int",
    "bool", "boolean", "number", "any", "text", "value", "required", "optional", "missing", "invalid", "expired",
    "empty", "unset", "hidden", "redacted", "masked", "ok", "read", "write", "token", "header", "await", "new",
];
