//! Telling credentials from other text, by the name that they are given and by their shape.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

/// How the tokens of well-known services start.
const TOKEN_STARTS: &str = "ghp_ gho_ ghu_ ghs_ ghr_ github_pat_ glpat- sk- sk_live_ sk_test_ rk_live_ xoxb- xoxp- xoxa- \
    xapp- AKIA AIza ya29. hf_ npm_ pypi-AgE ntn_ secret_ lin_api_ tvly- figd_ sbp_ shpat_ dop_v1_ sntrys_ sntryu_ eyJ";
const SECRET_WORDS: &str =
    "key token secret password passwd pwd pass pat auth authorization credential credentials cookie";
/// A name that ends in one of these is about a credential, and does not hold one.
const HARMLESS_ENDS: &str = "file path dir id url uri type mode method name endpoint host header limit port user \
    username env var provider server scope scopes ttl timeout enabled required count";
/// A random value under such a name is an id.
const ID_WORDS: &str = "id tenant project org workspace account subscription";
const SETTINGS: &str = "true false yes no on off none auto oauth oauth2 basic bearer token";

static SCHEME: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r#"(?:^(?:[Tt]oken|[Bb]ot)|[Bb]earer|Basic) +([^ "'\\]+)"#).ok());
static URL_PASSWORD: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r"://[^/ :@]*:([^/ ]+)@|^[^/ :@]+:([^ ]+)@(?:tcp|unix)\(").ok());
/// What comes before a named value: `NAME=`, `"name": "` or `--name `.
static NAME: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r#"([A-Za-z][A-Za-z0-9_.-]*)\\?["']? *[=:] *\\?["']?|--([a-z-]+) +["']?"#).ok());
static WORD: LazyLock<Option<Regex>> = LazyLock::new(|| Regex::new(r"[A-Za-z0-9_.+-]{16,}=*").ok());

/// A credential in some text.
#[derive(Debug, PartialEq)]
pub struct Found {
    /// What the text calls it.
    pub name: Option<String>,
    pub range: Range<usize>,
}

fn is_listed(list: &str, word: &str) -> bool {
    list.split_ascii_whitespace().any(|known| known == word)
}

/// The words of `apiKey`, `API_KEY` or `--api-key`, in lower case.
fn words(name: &str) -> Vec<String> {
    let mut spaced = String::new();
    for letter in name.chars() {
        if letter.is_ascii_uppercase() && spaced.ends_with(|last: char| last.is_ascii_lowercase()) {
            spaced.push(' ');
        }
        spaced.push(if letter.is_ascii_alphanumeric() { letter } else { ' ' });
    }
    spaced.split_whitespace().map(str::to_lowercase).collect()
}

/// Whether a variable, header or flag of this name holds a credential.
pub fn is_named_so(name: &str) -> bool {
    let words = words(name);
    let is_secret = |word: &String| {
        is_listed(SECRET_WORDS, word) || ["token", "secret", "password", "apikey"].iter().any(|end| word.ends_with(end))
    };
    let is_label = matches!(&words[..], [.., kind, key] if key == "key" && is_listed("project space partition", kind));
    words.iter().any(is_secret)
        && words[0] != "no"
        && !is_label
        && !words.last().is_some_and(|last| is_listed(HARMLESS_ENDS, last))
}

/// Whether a value only marks where the reader's own goes, as `<YOUR_TOKEN>` does in a README.
pub fn is_blank(value: &str) -> bool {
    let words = words(value);
    let is_filler = |word: &String| {
        is_listed("here replace changeme placeholder", word) || word.starts_with("xxx") || word.starts_with("your")
    };
    let is_own_name = is_named_so(value) && value.bytes().all(|byte| byte.is_ascii_uppercase() || byte == b'_');
    let is_cut = value.ends_with("...") || value.ends_with("***");
    words.is_empty()
        || value.starts_with(['<', '['])
        || value.starts_with("{{")
        || is_cut
        || is_own_name
        || words.iter().any(is_filler)
}

/// Whether the value of something with a credential's name can be one, and is no switch, path or variable.
fn could_be_one(value: &str) -> bool {
    let is_count = (1..6).contains(&value.len()) && value.bytes().all(|byte| byte.is_ascii_digit());
    // A key in base64 may start with a slash too.
    let top = value.strip_prefix('/').and_then(|rest| rest.split(['/', '.']).next());
    let is_path = top.is_some_and(|top| top.len() < 12 && top.bytes().skip(1).all(|byte| byte.is_ascii_lowercase()));
    let refers = is_path || ["~/", "./", "../", "--"].iter().any(|start| value.starts_with(start));
    !is_count
        && !refers
        && !value.contains("${")
        && !value.contains("://")
        && !is_listed(SETTINGS, &value.to_lowercase())
}

fn has_known_start(word: &str) -> bool {
    let is_varied = |rest: &str| rest.contains(|letter: char| letter.is_ascii_digit() || letter.is_ascii_uppercase());
    TOKEN_STARTS.split_whitespace().filter_map(|start| word.strip_prefix(start)).any(is_varied)
}

/// Whether `word` has a long run of letters and digits, or is a UUID.
fn looks_random(word: &str) -> bool {
    let is_mixed = |run: &str| {
        run.len() >= 24
            && run.bytes().any(|byte| byte.is_ascii_digit())
            && !run.bytes().all(|byte| byte.is_ascii_digit())
    };
    word.split(['_', '.', '+', '-', '=']).any(is_mixed) || (word.len() == 36 && uuid::Uuid::try_parse(word).is_ok())
}

/// Whether a random word between `before` and `after` is a host, a digest or a commit.
fn is_public(before: &str, after: &str) -> bool {
    let is_host = before.rsplit_once("://").is_some_and(|(_, rest)| !rest.contains(['/', '?', ' ']));
    (is_host && !after.starts_with('@')) || before.ends_with(['@', '#']) || before.ends_with("sha256:")
}

/// The credentials in `text`, in order. `label` is the variable, header or flag whose value it is.
pub fn find(label: Option<&str>, text: &str) -> Vec<Found> {
    let groups = |pattern: &'static LazyLock<Option<Regex>>| pattern.iter().flat_map(|found| found.captures_iter(text));
    let is_variable = |range: &Range<usize>| text[range.clone()].starts_with(['$', '{']);
    let mut found = Vec::new();
    let is_header = label.is_some_and(is_named_so) || text.contains("uthorization");
    let schemes = groups(&SCHEME).filter(|group| is_header || !group[0].starts_with("Basic"));
    let schemes = schemes.filter_map(|group| Some(group.get(1)?.range()));
    found.extend(schemes.map(|range| Found { name: None, range }));
    if found.is_empty() && label.is_some_and(is_named_so) && could_be_one(text) {
        return vec![Found { name: label.map(str::to_owned), range: 0..text.len() }];
    }
    let passwords = groups(&URL_PASSWORD).filter_map(|group| Some(group.get(1).or(group.get(2))?.range()));
    found.extend(passwords.map(|range| Found { name: Some("password".into()), range }));
    for group in groups(&NAME) {
        let Some((whole, name)) = group.get(0).zip(group.get(1).or(group.get(2))) else { continue };
        let rest = &text[whole.end()..];
        // All of `NAME=VALUE` is one word, whatever marks the value has.
        let is_alone = text[..whole.start()].trim_start_matches('-').is_empty() && !text.contains(' ');
        let end = rest.find([' ', '"', '\'', '&', ',', ';', '}', '\\']).filter(|_| !is_alone).unwrap_or(rest.len());
        if is_named_so(name.as_str()) && end > 0 && !rest.starts_with('-') && could_be_one(&rest[..end]) {
            found.push(Found { name: Some(name.as_str().into()), range: whole.end()..whole.end() + end });
        }
    }
    let may_be_random = !text.starts_with(['/', '~', '.'])
        && !label.is_some_and(|label| words(label).last().is_some_and(|last| is_listed(ID_WORDS, last)));
    for word in groups(&WORD).filter_map(|group| group.get(0)) {
        let is_random = may_be_random && looks_random(word.as_str());
        if (is_random || has_known_start(word.as_str())) && !is_public(&text[..word.start()], &text[word.end()..]) {
            found.push(Found {
                name: label.filter(|_| word.len() == text.len()).map(str::to_owned),
                range: word.range(),
            });
        }
    }
    found.retain(|one| !is_variable(&one.range));
    // Of two that overlap, the earlier and then the longer is kept.
    found.sort_by_key(|one| (one.range.start, usize::MAX - one.range.end));
    found.dedup_by(|later, kept| later.range.start < kept.range.end);
    found
}

/// Whether `text` has a credential that is known by its name or its prefix. A word that only looks random may be an id.
pub fn is_surely_in(text: &str) -> bool {
    find(None, text).iter().any(|found| found.name.is_some() || has_known_start(&text[found.range.clone()]))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `label|text`, with each credential in the text between `«` and `»`.
    const CASES: &str = r#"API_KEY|«abc»
        dbPassword|«two words»
        GITHUBTOKEN|«$ecret»
        Authorization|Bearer «abc.def»
        Authorization|token «abc»
        X-Api-Key|«abc»
        --access-token|«abc»
        ANYTHING|«ghp_A1b2C3d4E5f6G7h8»
        |«a1b2c3d4e5f6a7b8c9d0e1f2a3b4»
        |--api-key=«a,b;c»
        |SLACK_TOKEN=«abc»
        --header|Authorization: Bearer «abc»
        --header|X-Api-Key:«abc»
        DATABASE_URL|postgres://ann:«p@ss»@db.test/app
        |https://mcp.test/mcp?profile=work&api_key=«abc»&x=1
        |https://mcp.test/s/«123e4567-e89b-12d3-a456-426614174000»/mcp
        --config|{"apiKey": "«abc»", "region": "eu"}
        -c|TOKEN=«abc» run --password «def» && echo done
        AWS_SECRET_ACCESS_KEY|«/JalrXUtnFEMI/K7MDENG»
        MYSQL_PWD|«hunter2»
        DSN|ann:«p@ss»@tcp(localhost:3306)/db
        Authorization|Basic «YTpi»
        --about|Basic tools
        --tenant|123e4567-e89b-12d3-a456-426614174000
        PROJECT_KEY|ABC
        MAX_TOKEN_COUNT|many
        SSH_KEY|/Users/ann/key
        MAX_TOKENS|4096
        TOKEN_LIMIT|100000
        KEY_FILE|server.pem
        API_KEY|${ACME_KEY}
        Authorization|Bearer ${ACME_KEY}
        GOOGLE_APPLICATION_CREDENTIALS|/home/ann/key.json
        AUTH_URL|https://login.test/
        --auth|oauth
        --no-auth|serve
        TENANT_ID|123e4567-e89b-12d3-a456-426614174000
        |@modelcontextprotocol/server-filesystem@2026.8.31
        |sk-learn-mcp-server-tools
        |acme/server@sha256:9f86d081884c7d659a2feaa0c55ad015a3bf4f1b2b0b822cd15d6c15b0f00a08
        |/nix/store/9f86d081884c7d659a2feaa0c55ad015-server/bin/server
        |https://9f86d081884c7d659a2feaa0c55ad015.lambda.test/mcp"#;

    #[test]
    fn finds_credentials_and_nothing_else() {
        for case in CASES.lines() {
            let (label, expected) = case.trim().split_once('|').unwrap();
            let mut text = expected.replace(['«', '»'], "");
            for Found { range, .. } in find(Some(label).filter(|label| !label.is_empty()), &text).iter().rev() {
                text.replace_range(range.clone(), &format!("«{}»", &text[range.clone()]));
            }
            assert_eq!(text, expected);
        }
    }

    #[test]
    fn knows_a_readmes_blanks() {
        let blanks = [
            "",
            "<TOKEN>",
            "your-api-key",
            "YOUR_TOKEN_HERE",
            "sk-...",
            "ghp_xxxxxxxx",
            "ntn_****",
            "{{token}}",
            "API_KEY",
            "YOURAPIKEY",
        ];
        assert_eq!((blanks.map(is_blank), ["hunter2", "ghp_A1b2"].map(is_blank)), ([true; 10], [false; 2]));
    }
}
