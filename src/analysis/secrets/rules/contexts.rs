//! Secrets that are known by what surrounds them: armour, URLs, headers, commands and files' own syntax.

use super::{Rule, context};
use crate::analysis::secrets::encoded::decoded_text;
use crate::analysis::secrets::private_key;
use crate::analysis::secrets::values::{
    is_code, is_literal, is_more_than_a_word, is_ordinary_word, looks_generated, looks_random, may_be_chosen_password,
    mixes_letters_and_digits,
};

/// A pattern that ends with one shell argument, in any quotes or none.
macro_rules! then_argument {
    ($start:expr) => {
        concat!($start, r#"(?:"([^"]+)|'([^']+)|([^\s"']+))"#)
    };
}

/// A pattern that ends with curl's flag for `user:password`, and its argument.
macro_rules! then_user_flag {
    ($start:expr) => {
        concat!(
            $start,
            r"(?:-[a-zA-Z]*[uU]\s*|--(?:proxy-)?user[\s=]+)",
            r#"(?:"[^\s:"]*:([^"]+)|'[^\s:']*:([^']+)|[^\s:"']*:["']?([^\s"']+))"#
        )
    };
}

/// A pattern that ends with a list of cookies.
macro_rules! then_cookies {
    ($start:expr) => {
        concat!($start, r#"\\?["']?([\w.-]+=[^\s;"']+(?:;\s*[\w.-]+=[^\s;"']*)*)"#)
    };
}

/// Defines a list of keywords, and a macro that gives them as the alternatives of a pattern.
macro_rules! keywords_and_pattern {
    ($list:ident, $pattern:ident, $first:literal $(, $other:literal)* $(,)?) => {
        const $list: &[&str] = &[$first $(, $other)*];
        macro_rules! $pattern { () => { concat!($first $(, "|", $other)*) }; }
    };
}

// "Password", "token" and "secret" in other languages, and in English before a full-width colon. Case is ignored
// only in ASCII.
keywords_and_pattern! {
    TRANSLATED_NAMES, translated_names,
    "password", "密码", "密碼", "密钥", "秘钥", "金鑰", "口令", "令牌", "パスワード", "トークン", "シークレット", "비밀번호", "암호", "토큰",
    "пароль", "Пароль", "ПАРОЛЬ", "токен", "Токен", "секрет", "Секрет", "passwort", "kennwort", "geheimnis",
    "mot de passe", "mot_de_passe", "contraseña", "contrasena", "clave", "senha", "wachtwoord", "hasło", "lösenord",
    "heslo", "şifre", "Şifre", "parola", "salasana", "adgangskode", "passord", "jelszó", "mật khẩu", "kata sandi",
    "รหัสผ่าน", "סיסמה", "كلمة المرور", "पासवर्ड",
}

#[rustfmt::skip]
pub const CONTEXTS: &[Rule] = &[
    // A key on one line, its newlines escaped or turned into spaces.
    context("key.after_begin", private_key::KIND, &[private_key::KEYWORD], concat!(
        r"BEGIN [A-Z0-9 ]*PRIVATE KEY(?: BLOCK)?-----(?:\\+[rn]| )*",
        r"((?:[A-Za-z-]+: [^\\]{1,80}(?:\\+[rn])+)*[A-Za-z0-9+/]{16}[A-Za-z0-9+/=]*(?:(?:\\+[rn/]| )+[A-Za-z0-9+/=]+)*)",
    ), |_| true).examples(&[r"‹begin›\n«‹b64›\n‹b22›==»"]),
    context("key.before_end", private_key::KIND, &[private_key::KEYWORD], concat!(
        r"(?:\\[rn])?([A-Za-z0-9+/]{16}[A-Za-z0-9+/=]*(?:(?:\\+[rn/]| )+[A-Za-z0-9+/=]+)*?)",
        r"(?:\\+[rn]| )*-----END [A-Z0-9 ]*PRIVATE KEY",
    ), private_key::looks_encoded).examples(&[r"«‹b30›\n‹b22›==»\n‹end›"]),

    // URLs
    context("url.password", "password", &["://"], r#"://[^\s:/@"'?#]*(?:@[\w.-]+)?:([^\s/"'?]+)@[\w\[$]"#, is_literal)
        .examples(&["postgres://app:«‹a12›»@db/app"]),
    context("url.password_with_slash", "password", &["://"], r#"://[\w.%-]*:([^\s"'@/?]*[/?][^\s"'@]*)@[\w-]"#, is_no_port_and_path)
        .examples(&["postgres://app:«X‹a4›7/‹a9›»@db/app"]),
    context("url.password_with_at_and_slash", "password", &["://"], r#"://[\w.%-]*:([^\s"'@/?]+@[^\s"'@/?.:]*[/?#][^\s"'@]*)@[\w-]"#, is_no_port_and_path)
        .examples(&["postgres://app:«X‹a4›@7/‹a9›»@db/app"]),
    context("url.token", "token", &["://"], r"https?://([A-Za-z0-9_-]{32,})@", looks_random)
        .examples(&["https://«‹h40›»@example.com/app.git"]),
    context("url.go_mysql", "password", &["@tcp("], r"\w:([^\s:]+)@tcp\(", is_literal)
        .examples(&["app:«‹a10›»@tcp(db:3306)/app"]),

    // Headers. After a common scheme any value counts; after another word, only one that is no word.
    context("authorization.common_scheme", "authorization", &["authorization"],
        r#"(?i)authorization\\?["']?\]?\s*(?:=>|[:=])\s*\[?\\?["']?(?:basic|bearer|token|bot|apikey|negotiate|ntlm)\s+([\w.~+/=:|-]+)"#,
        |value| is_literal(value) && !is_ordinary_word(value))
        .examples(&["Authorization: Basic «‹b22›==»", "authorization:token\t«‹w8›»"]),
    context("authorization.any_scheme", "authorization", &["authorization"],
        r#"(?i)authorization(?:[\s\\"'`\[\]:=>,|]|[^\x00-\x7f])+[a-z][\w.-]{0,30}\s+\\?["']?([\w.~+/=:|%-]{12,})"#, looks_generated)
        .examples(&["Authorization: SSWS «‹u42›»", r#"set("Authorization", "Zoho-oauthtoken  «‹h32›»")"#]),
    context("authorization.short_value", "authorization", &["authorization"],
        r#"(?i)authorization["']?\s*:\s*["']?[a-z][\w-]{1,30}\s+([\w~+=:-]{7,})\s*(?:["'\\]|$)"#, mixes_letters_and_digits)
        .examples(&["curl -H 'Authorization: Key «‹w7›‹d2›»'"]),
    context("authorization.parameters", "authorization", &["authorization"], concat!(
        r#"(?i)authorization(?:[\s\\"'`\[\]:=>,|]|[^\x00-\x7f])+[a-z][\w.-]{0,30}\s+"#,
        r#"((?:[\w-]+=(?:\\?"[^"]*"|[^\s,"']+)[,\s]+)*[\w-]+=(?:\\?"[^"]*"|[^\s,"']+))"#,
    ), |list| list.split(['"', ',', '=', ' ']).any(looks_generated))
        .examples(&[r#"Authorization: Digest «username="me", response="‹h32›"»"#]),
    context("authorization.no_scheme", "authorization", &["authorization"],
        r#"(?i)authorization\\?["']?\s*[:=]\s*\\?["']?([\w.~+/=-]{16,})"#, looks_random)
        .unless(|header| header.contains("-HMAC-"))
        .examples(&["Authorization: «‹a32›»"]),
    context("authorization.bearer", "authorization", &["bearer "], r#"(?i)\bbearer\s+\\?["']?([\w.~+/=|-]{12,})"#, looks_random)
        .examples(&["rejected bearer «‹a32›»", "Bearer\t'«‹a32›»'"]),
    context("cookie.set", "cookie", &["cookie"], r#"(?i)\bset-cookie["']?\s*:\s*\[?["']?[\w.-]+=([^\s;"']+)"#, is_literal)
        .examples(&["Set-Cookie:\tsid=«‹a32›»; Path=/"]),
    context("cookie.sent", "cookie", &["cookie"], then_cookies!(r#"(?i)(?:(?:^|[^\w-])cookie["']?\s*:\s*|--cookie[\s=]+)"#), is_literal)
        .examples(&["Cookie :«theme=dark;  sid=‹a32›»", "--cookie  '«sid=‹a32›»'"]),

    // Commands. A line that starts with a flag continues a command from the line above.
    context("curl.user", "password", &["curl "], then_user_flag!(r"\bcurl\s(?:.*?\s)??"), is_literal)
        .examples(&["curl -s -u  admin:«‹w8›» example.com", "curl\t--user='admin:«‹w4› ‹w4›»'"]),
    context("curl.user_continued", "password", &["-u ", "-su ", "-user ", "-user="],
        then_user_flag!(r#"^[\s>]*(?:(?:-|["']?https?://).*?\s)??"#), is_literal)
        .unless(is_user_and_group)
        .examples(&[r"  -u admin:«‹w8›» \", "> -X POST --user 'me@example.com:«‹a24›»'"]),
    context("curl.cookie", "cookie", &["-b "], then_cookies!(r"(?:\bcurl\s(?:.*?\s)??|^[\s>]+)-b\s+"), is_literal)
        .examples(&["curl -b  '«a=1; sid=‹a20›»'", r"  -b '«sid=‹a20›»' \"]),
    context("mysql", "password", &["mysql", "mariadb"], then_argument!(r"\b(?:mysql|mariadb)[a-z]*\s(?:[^|;&]*?\s)??-p"), is_mysql_password)
        .examples(&["mysql -u root\t-p«‹a10›» app"]),
    context("login_flag", "password", &["sshpass", "login ", "mongo"],
        then_argument!(r"\b(?:sshpass|mongo(?:sh|dump|restore)|(?:docker|podman|az|oc|registry)\s+login)\s(?:[^|;&]*?\s)??-p[\s=]*"), is_literal)
        .examples(&["sshpass -p  '«‹a10›»' ssh host", "docker  login -u me -p\t«‹a14›»"]),
    context("httpie.auth", "password", &["http ", "https "],
        r#"(?:^|\s)https?\s(?:[^|;&]*?\s)??(?:-a\s+|--auth[\s=]+)["']?[^\s:"']+:([^\s"']+)"#, is_literal)
        .examples(&["http -a  me:«‹w9›» example.com"]),
    context("oracle.login", "password", &["sqlplus", "expdp", "impdp"], r#"\b(?:sqlplus|expdp|impdp)\s+(?:-\w+\s+)*["']?\w+/([^\s@"']+)"#, is_literal)
        .examples(&["sqlplus -s scott/«‹a10›»@db"]),
    context("auth.pair", "password", &["auth=", "auth =", "auth("], r#"(?i)auth(?:\s*=\s*)?\(["'][^"']*["'],\s*["']([^"']+)["']\)"#, is_literal)
        .examples(&[r#"get(url, auth=("admin", "«‹a12›»"))"#, "HTTPBasicAuth('me', '«‹a12›»')"]),
    context("secret_flag", "secret", &["secret set ", "--session"],
        then_argument!(r"\b(?:secret\s+set\s[^|;&]*?(?:-b|--body|--value)|bw\s[^|;&]*?--session)[\s=]+"), is_literal)
        .examples(&["gh secret set DEPLOY --body '«‹a20›»'", "bw list items --session «‹a40›»"]),
    context("redis.cli", "password", &["redis-cli"], then_argument!(r"redis-cli\s(?:[^|;&]*?\s)??-a\s+"), is_literal)
        .examples(&["redis-cli -h cache -a  «‹w9›» ping"]),
    context("openssl", "password", &[" pass:", "'pass:", "\"pass:"], r#"\s-pass(?:in|out|word)?\s+["']?pass:["']?([^\s"']+)"#, is_literal)
        .examples(&["openssl rsa -passout  'pass:«‹w8›»'"]),
    context("sql", "password", &["password ", "identified "], r"(?:PASSWORD|(?i:with\s+password|identified\s+by))\s+'([^']+)'", is_literal)
        .examples(&["ALTER USER app WITH PASSWORD  '«‹w9›»';", "identified by\t'«‹w9›»'"]),

    // Files, and programs' own output
    context("netrc", "password", &["password "], r"\blogin\s+\S+\s+password\s+(\S+)", is_more_than_a_word)
        .examples(&["machine example.com\tlogin me\tpassword\t«‹w6›‹d3›»"]),
    context("netrc.password_first", "password", &["password "], r"\bmachine\s+\S+\s+password\s+(\S+)(?:\s+login\s|$)", is_more_than_a_word)
        .examples(&["machine example.com password «‹w6›‹d3›» login me"]),
    context("pgpass", "password", &[":1", ":2", ":3", ":4", ":5", ":6", ":7", ":8", ":9", ":*:"],
        r"^(?:\S*pgpass\S*:)?(?:\*|[\w./-]+):(?:\d{4,5}|\*):(?:\*|[A-Za-z_][\w-]*):(?:\*|[A-Za-z_][\w.@-]*):((?:[^\s:\\]|\\.)(?:[^:\\]|\\.)*)$", is_literal)
        .unless(|line| line.split(':').all(|group| u16::from_str_radix(group, 16).is_ok()))
        .examples(&["db.example.com:5432:app:admin:«‹w8›»", r"*:*:*:postgres:«‹a6›\:‹a4›»"]),
    context("login.base64", "password", &["auth"], r#"(?:"auth\\?"\s*:|_auth\s*=)\s*\\?"?([A-Za-z0-9+/]{6,}={0,2})"#,
        |value| decoded_text(value).is_some_and(|login| login.contains(':')))
        .examples(&[r#""auth": "«bWU6cHcxMg==»""#]),
    context("password_hash", "password", &[":$"], r"\w:(\$(?:[156y]|2[aby]|apr1)\$[\w./$=]{20,})", |_| true)
        .examples(&["me:«$apr1$‹a8›$‹a22›»"]),
    context("mysql.temporary", "password", &["temporary password"], r"temporary password is generated for \S+: (\S+)", is_literal)
        .examples(&["A temporary password is generated for root@localhost: «‹a9›»"]),
    context("translated", "password", TRANSLATED_NAMES, concat!(
        "(?i)(?:", translated_names!(), r#")["']?(?:\s|\xc2\xa0)*(?:：|[:=]|(?:是|为|は)(?:：|:)?)"#,
        r#"\s*["']?([!#-&(-~]{6,})(?:[\s"']|$|[\x80-\xff])"#,
    ), |value| is_literal(value) && !is_code(value, "") && (may_be_chosen_password(value) || looks_generated(value) || value.parse::<u64>().is_ok()))
        .unless(|found| found.is_ascii() && found.to_ascii_lowercase().starts_with("password"))
        .examples(&["数据库密码：«‹w6›‹d2›»", "Mot de passe : «‹w6›‹d2›»", "Пароль: «‹w6›‹d2›»"]),
    context("redis.conf", "password", &["requirepass "], r#"^\s*requirepass\s+["']?([^\s"'=:]\S*?)["']?\s*$"#, is_literal)
        .examples(&["  requirepass\t«‹w12›»"]),
    context("php.define", "secret", &["define("], r#"define\(\s*["']\w*(?:PASSWORD|SECRET|TOKEN|_KEY|_SALT)["']\s*,\s*(?:'([^']+)'|"([^"]+)")"#, is_literal)
        .examples(&["define( 'AUTH_KEY',  '«‹a30›»' );"]),
    context("vault.unseal", "secret", &["unseal key"], r"Unseal Key \d+\s*:\s*(\S+)", looks_random)
        .examples(&["Unseal Key 2: «‹b44›»"]),
    context("xml.password", "password", &["password>"], r"(?i)<password>([^<]+)</", is_literal)
        .examples(&["<password>«‹w12›»</password>"]),
];

/// Whether a match that ends in `a:b` is docker's `-u 1000:1000` or `-u node:node`, or a line of help, and no login.
fn is_user_and_group(flag: &str) -> bool {
    let argument = flag.rsplit([' ', '\t', '=', '"', '\'']).next().unwrap_or(flag);
    argument.split_once(':').is_some_and(|(user, group)| {
        let is_known = ["GROUP", "GID", "PASS", "password", "appgroup", "www-data"]
            .iter()
            .any(|word| word.eq_ignore_ascii_case(group));
        let is_short_word = group.len() < 8 && group.bytes().all(|byte| byte.is_ascii_lowercase());
        user == group
            || is_known
            || is_short_word
            || group.parse::<u16>().is_ok()
            || user.contains(['<', '[', ')'])
            || user.starts_with('-')
    })
}

/// Whether what stands between a URL's `:` and `@` is a password, and not a port and a path as in `:8080/pkg@1`.
fn is_no_port_and_path(value: &str) -> bool {
    let port = value.split(['/', '?']).next().unwrap_or(value);
    let is_port = port.parse::<u16>().is_ok() || !port.is_empty() && !is_literal(port);
    !is_port && mixes_letters_and_digits(value) && value.contains(char::is_uppercase) && !value.contains('.')
}

/// Whether what follows `-p` is a password, and not the rest of `-p3306:3306` or of find's `-print`.
fn is_mysql_password(value: &str) -> bool {
    let is_port_mapping = value.split_once(':').is_some_and(|(port, _)| port.parse::<u16>().is_ok());
    is_literal(value) && !is_port_mapping && !matches!(value, "rint" | "rint0" | "erm" | "rune" | "ath")
}
