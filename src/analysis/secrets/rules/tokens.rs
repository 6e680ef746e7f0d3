//! Tokens that are known by their own shape.

use super::{Cue, Rule, context, random_token, token};
use crate::analysis::secrets::values::{looks_generated, looks_random};

#[rustfmt::skip]
pub const TOKENS: &[Rule] = &[
    token("github.classic", "github_token", &["ghp_", "gho_", "ghu_", "ghs_", "ghr_"], r"gh[pousr]_[A-Za-z0-9]{20}\w*")
        .examples(&["ghp_‹a36›"]),
    token("github.fine_grained", "github_token", &["github_pat_"], r"github_pat_\w{22,}").examples(&["github_pat_‹a22›_‹a59›"]),
    token("gitlab", "gitlab_token",
        &["glpat-", "gldt-", "glrt-", "glrtr-", "glptt-", "glcbt-", "gloas-", "glft-", "glimt-", "glagent-", "glwt-", "glsoat-", "glffct-", "GR1348941"],
        r"(?:gl(?:pat|dt|rtr?|ptt|cbt|oas|ft|imt|agent|wt|soat|ffct)-|GR1348941)[\w-]{20,}(?:\.\w+)*")
        .examples(&["glpat-‹u27›.01.‹w9›", "gloas-‹h64›", "glagent-‹u50›", "glrtr-‹u20›", "glffct-‹u20›", "GR1348941‹u20›"]),
    token("aws.key_id", "aws_access_key", &["AKIA", "ASIA"], r"A[KS]IA[A-Z0-9]{16}\b").examples(&["AKIA‹U16›"]),
    token("google.api_key", "google_api_key", &["AIza"], r"AIza[\w-]{30,}").examples(&["AIza‹u35›"]),
    token("google.oauth", "google_token", &["ya29.", "GOCSPX-", "1//0"], r"ya29\.[\w.-]{20,}|GOCSPX-[\w-]{20,}|1//0[\w-]{40,}")
        .examples(&["ya29.‹u120›", "GOCSPX-‹u28›", "1//0‹u90›"]),
    token("slack.token", "slack_token", &["xox", "xapp-"], r"(?:xox[a-z](?:\.xox[a-z])?|xapp)-\d[A-Za-z0-9-]{9,}")
        .examples(&["xoxb-‹d12›-‹d13›-‹a24›"]),
    token("slack.webhook", "slack_webhook", &["hooks.slack"], r"hooks\.slack\.com/(?:services|workflows|triggers)/([A-Za-z0-9/]{20,})")
        .examples(&["https://hooks.slack.com/services/«T‹U8›/B‹U10›/‹a24›»"]),
    token("discord.webhook", "discord_webhook", &["webhooks/"], r"discord(?:app)?\.com/api/webhooks/\d+/([\w-]{30,})")
        .examples(&["https://discord.com/api/webhooks/‹d18›/«‹u68›»"]),
    token("stripe", "stripe_key", &["sk_live_", "sk_test_", "rk_live_", "rk_test_", "whsec_"], r"(?:[sr]k_(?:live|test)|whsec)_[A-Za-z0-9]{16,}")
        .examples(&["sk_live_‹a24›", "whsec_‹h64›"]),
    token("anthropic", "anthropic_key", &["sk-ant-"], r"sk-ant-[a-z]+\d\d-[\w-]{20,}").examples(&["sk-ant-api03-‹u95›"]),
    random_token("openai", "openai_key", &["sk-"], r"sk-(?:proj|svcacct|admin)-[\w-]{20,}|\bsk-[A-Za-z0-9]{20,}")
        .examples(&["sk-proj-‹u120›", "sk-‹a48›"]),
    random_token("openai.imitators", "api_key", &["sk-"], r"\bsk-[a-z0-9]{2,8}-[\w-]{24,}").examples(&["sk-or-v1-‹h64›"]),
    random_token("groq", "groq_key", &["gsk_"], r"gsk_[A-Za-z0-9]{40,}").examples(&["gsk_‹a52›"]),
    random_token("xai", "xai_key", &["xai-"], r"xai-[A-Za-z0-9]{40,}").examples(&["xai-‹a80›"]),
    random_token("perplexity", "perplexity_key", &["pplx-"], r"pplx-[A-Za-z0-9]{40,}").examples(&["pplx-‹a48›"]),
    random_token("replicate", "replicate_token", &["r8_"], r"r8_[A-Za-z0-9]{30,}").examples(&["r8_‹a37›"]),
    token("huggingface", "huggingface_token", &["hf_"], r"hf_[A-Za-z0-9]{30,}").examples(&["hf_‹a34›"]),
    token("npm", "npm_token", &["npm_"], r"npm_[A-Za-z0-9]{30,}").examples(&["npm_‹a36›"]),
    token("pypi", "pypi_token", &["pypi-Ag"], r"pypi-Ag[\w-]{30,}").examples(&["pypi-Ag‹u150›"]),
    random_token("crates", "crates_token", &["cio"], r"\bcio[A-Za-z0-9]{32}\b").examples(&["cio‹a32›"]),
    token("rubygems", "rubygems_token", &["rubygems_"], r"rubygems_[a-f0-9]{48}").examples(&["rubygems_‹h48›"]),
    token("docker", "docker_token", &["dckr_"], r"dckr_[po]at_[\w-]{20,}").examples(&["dckr_pat_‹u27›"]),
    token("sendgrid", "sendgrid_key", &["SG."], r"SG\.[\w-]{16,}\.[\w-]{16,}").examples(&["SG.‹u22›.‹u43›"]),
    token("vault", "vault_token", &["hvs.", "hvb.", "hvr."], r"hv[sbr]\.[\w-]{24,}").examples(&["hvs.‹u90›"]),
    token("terraform", "terraform_token", &["atlasv1."], r"[A-Za-z0-9]{14}\.atlasv1\.[\w=-]{40,}")
        .examples(&["‹a14›.atlasv1.‹a67›"]),
    token("age", "age_key", &["AGE-SECRET"], r"AGE-SECRET-KEY-(?:PQ-)?1[A-Z0-9]{40,}").examples(&["AGE-SECRET-KEY-1‹U58›"]),
    token("digitalocean", "digitalocean_token", &["dop_v1", "doo_v1", "dor_v1"], r"do[por]_v1_[a-f0-9]{40,}")
        .examples(&["dop_v1_‹h64›"]),
    token("shopify", "shopify_token", &["shpat_", "shpca_", "shpss_"], r"shp(?:at|ca|ss)_[a-fA-F0-9]{32,}")
        .examples(&["shpat_‹h32›"]),
    token("databricks", "databricks_token", &["dapi"], r"\bdapi[a-f0-9]{32}\b").examples(&["dapi‹h32›"]),
    token("doppler", "doppler_token", &["dp.pt.", "dp.st.", "dp.ct.", "dp.sa.", "dp.said.", "dp.scim.", "dp.audit."],
        r"dp\.(?:[psc]t|sa|said|scim|audit)\.(?:[\w-]+\.)?[A-Za-z0-9]{40,}")
        .examples(&["dp.st.dev.‹a43›", "dp.ct.‹a43›", "dp.sa.‹a43›", "dp.said.‹a43›", "dp.scim.‹a40›", "dp.audit.‹a44›"]),
    token("grafana", "grafana_token", &["glsa_", "glc_"], r"glsa_\w{32,}|glc_[A-Za-z0-9+/=]{32,}").examples(&["glsa_‹a32›_‹h8›"]),
    token("figma", "figma_token", &["figd_"], r"figd_[\w-]{30,}").examples(&["figd_‹u40›"]),
    token("linear", "linear_key", &["lin_api_"], r"lin_api_[A-Za-z0-9]{32,}").examples(&["lin_api_‹a40›"]),
    token("notion", "notion_token", &["ntn_"], r"ntn_[A-Za-z0-9]{40,}").examples(&["ntn_‹a46›"]),
    token("pulumi", "pulumi_token", &["pul-"], r"pul-[a-f0-9]{40}").examples(&["pul-‹h40›"]),
    token("sentry", "sentry_token", &["sntry"], r"sntry[su]_[\w+/=]{40,}").examples(&["sntryu_‹h64›"]),
    token("supabase", "supabase_key", &["sbp_", "sb_secret"], r"sbp_[a-f0-9]{40}|sb_secret_[\w-]{20,}").examples(&["sbp_‹h40›"]),
    token("tailscale", "tailscale_key", &["tskey-"], r"tskey-[a-z]+-[A-Za-z0-9]+-[A-Za-z0-9]{16,}")
        .examples(&["tskey-auth-‹a12›-‹a32›"]),
    token("atlassian", "atlassian_token", &["ATATT"], r"ATATT[\w=-]{40,}").examples(&["ATATT‹u180›"]),
    token("onepassword", "onepassword_token", &["ops_eyJ"], r"ops_eyJ[\w+/=-]{40,}").examples(&["ops_eyJ‹a200›"]),
    token("jwt", "jwt", &["eyJ"], r"eyJ[\w-]{8,}={0,2}\.[\w-]{2,}={0,2}(?:\.[\w-]+)+|eyJ[\w-]{8,}\.eyJ[\w-]{8,}")
        .examples(&["eyJ‹u33›.eyJ‹u80›.‹u43›"]),
    context("telegram", "telegram_token", &[":AA"], r"\d{8,10}:AA[\w-]{30,}", looks_random).examples(&["‹d10›:AA‹u33›"]),
    random_token("vercel", "vercel_token", &["vcp_", "vci_", "vca_", "vcr_", "vck_"], r"vc[piark]_[\w-]{24,}")
        .examples(&["vcp_‹a56›", "vck_‹a56›"]),
    token("vercel.blob", "vercel_token", &["vercel_blob_rw_"], r"vercel_blob_rw_[A-Za-z0-9]{10,}_[A-Za-z0-9]{20,}")
        .examples(&["vercel_blob_rw_‹a16›_‹a30›"]),
    context("cloudflare.origin_ca", "cloudflare_token", &["v1.0-"], r"\bv1\.0-[a-f0-9]{24}-[a-f0-9]{100,}", |_| true)
        .examples(&["v1.0-‹h24›-‹h146›"]),
    token("cloudflare", "cloudflare_token", &["cfk_", "cfut_", "cfat_"], r"cf(?:k|ut|at)_[A-Za-z0-9]{40,}")
        .examples(&["cfut_‹a40›‹h8›", "cfat_‹a40›‹h8›", "cfk_‹a40›‹h8›"]),
    random_token("cloudflare.oauth", "cloudflare_token", &["cfoat_"], r"cfoat_[\w-]{20,}(?:\.[\w-]+)*").examples(&["cfoat_‹u43›.‹u43›"]),
    token("netlify", "netlify_token", &["nfp_", "nfc_", "nfo_", "nfu_", "nfb_"], r"nf[pcoub]_[A-Za-z0-9]{36,}")
        .examples(&["nfp_‹a36›", "nfc_‹a36›"]),
    token("postman", "postman_key", &["PMAK-"], r"PMAK-[A-Za-z0-9]{24}-[A-Za-z0-9]{30,}").examples(&["PMAK-‹h24›-‹h34›"]),
    token("postman.collection", "postman_key", &["PMAT-"], r"PMAT-[A-Z0-9]{26}").examples(&["PMAT-‹U26›"]),
    token("bedrock", "bedrock_key", &["ABSK", "bedrock-api-key-"], r"(?:ABSK|bedrock-api-key-)[A-Za-z0-9+/]{60,}={0,2}")
        .examples(&["ABSK‹b127›=", "bedrock-api-key-‹b400›"]),
    context("azure.key", "azure_key", &["JQQJ9"], r"[A-Za-z0-9]{52}JQQJ9[9DH][A-Za-z0-9]{18,}={0,2}", looks_random)
        .examples(&["‹a52›JQQJ99‹a26›"]),
    // Keys that have the service's signature near their end.
    context("azure.storage", "azure_key", &["+ASt", "ACDb", "+ABa"], r"[A-Za-z0-9+/]{76}(?:\+ASt|ACDb|\+ABa)[A-Za-z0-9+/]{6}==", looks_random)
        .examples(&["‹b76›+ASt‹b6›==", "‹b76›ACDb‹b6›=="]),
    context("azure.messaging", "azure_key", &["+ASb", "+AEh", "AIoT", "AzCa"], r"[A-Za-z0-9+/]{33}(?:\+ASb|\+AEh|AIoT|AzCa)[A-P][A-Za-z0-9+/]{5}=", looks_random)
        .examples(&["‹b33›+ASbC‹b5›=", "‹b33›AzCaC‹b5›="]),
    context("azure.functions", "azure_key", &["AzFu"], r"[\w-]{44}AzFu[\w-]{6}==", looks_random).examples(&["‹u44›AzFu‹u6›=="]),
    context("azure.client_secret", "azure_secret", &["7Q~", "8Q~"], r"[\w~.-]{3}[78]Q~[\w~.-]{31,34}", looks_random)
        .examples(&["‹a3›8Q~‹u20›~‹a13›"]),
    token("sourcegraph", "sourcegraph_token", &["sgp_", "sgd_", "sgs_", "slk_"], r"(?:sgp_(?:[A-Fa-f0-9]{16}_|local_)?|sg[ds]_|slk_)[A-Fa-f0-9]{40,}")
        .examples(&["sgp_‹h16›_‹h40›", "sgp_local_‹h40›", "sgp_‹h40›", "sgd_‹h64›"]),
    token("newrelic.api_key", "newrelic_key", &["NRAK-", "NRAA-", "NRII-", "NRIQ-", "NRRA-"], r"NR(?:AK|AA|II|IQ|RA)-[\w-]{25,}")
        .examples(&["NRAK-‹U27›", "NRII-‹u32›"]),
    token("newrelic.browser", "newrelic_key", &["NRJS-"], r"NRJS-[a-f0-9]{19,}").examples(&["NRJS-‹h19›"]),
    context("newrelic.license", "newrelic_key", &["FNRAL"], r"\b[a-z0-9]{32}FFFFNRAL\b", looks_random).examples(&["‹h32›FFFFNRAL"]),
    context("discord.bot", "discord_token", &[], r"\b[MNO][\w-]{23,27}\.[\w-]{6}\.[\w-]{27,}", looks_generated).cued_by(Cue::TwoDots)
        .examples(&["MT‹a24›.G‹u5›.‹u38›"]),
];
