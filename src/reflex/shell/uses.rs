//! Telling a program that uses a file from one that shows or replaces what is in it.

use super::invocation::Invocation;

/// Programs whose job is to print, pack or send on what they are given.
const SHOWING: &str = "cat bat batcat head tail less more nl tac rev od xxd hexdump strings base64 base32 sort uniq cut \
    tr paste column fold fmt pr expand comm join diff sdiff grep egrep fgrep rg ag ack sed awk gawk jq yq iconv vi vim \
    nvim view nano emacs tar zip 7z gzip bzip2 xz zstd zcat dd cp mv install rsync tee xargs echo printf git nc pbcopy \
    dasel gojq jaq pygmentize hexyl glow";
/// Programs that print nothing secret of any file.
const DISCREET: &str = "source . wc cmp md5 md5sum shasum sha1sum sha256sum sha512sum cksum direnv ssh-add ssh-copy-id \
    ssh-keygen keytool mkcert dotenv-linter shellcheck ln touch mkdir chmod chown chgrp";
/// Parts of the names of flags that hand a program its settings or credentials.
const SETTING_FLAGS: &str = "env conf key cert cred secret ident ssl tls pem auth pass values file volume mount";

pub fn is_listed(list: &str, word: &str) -> bool {
    !word.is_empty() && list.split_ascii_whitespace().any(|listed| listed == word)
}

pub fn shows(invocation: &Invocation) -> bool {
    is_listed(SHOWING, &invocation.program) && !is_discreet(invocation)
}

/// Whether the command prints the text that it is handed, as input or in a word.
pub fn echoes(invocation: &Invocation) -> bool {
    let drops_env_files = is_listed("grep egrep rg", &invocation.program)
        && invocation.has_flag("-v")
        && invocation.operands().any(|pattern| pattern.contains(".env"));
    shows(invocation) && !is_listed("git pbcopy", &invocation.program) && !drops_env_files
}

/// Whether the command keeps its files and its input to itself, or prints only names and counts.
pub fn is_discreet(invocation: &Invocation) -> bool {
    let splits_at_equals = |flag| invocation.value_of(&[flag]) == Some("=") || invocation.line().contains("= ");
    match invocation.program.as_str() {
        "grep" | "egrep" | "fgrep" | "rg" => {
            invocation.has_any_flag(&["-q", "-c", "-l", "--quiet", "--count", "--files", "--files-with-matches"])
                || (invocation.has_flag("-o") && invocation.operands().next().is_some_and(matches_only_names))
        }
        "cut" => splits_at_equals("-d") && invocation.value_of(&["-f"]) == Some("1"),
        "awk" | "gawk" => {
            splits_at_equals("-F") && invocation.operands().any(|script| script.replace(' ', "").ends_with("{print$1}"))
        }
        "sed" => {
            let hides_values = |script: &str| script.starts_with("s/=.*/") && !script.contains('&');
            !invocation.has_any_flag(&["-i", "--in-place"]) && invocation.operands().any(hides_values)
        }
        "jq" | "yq" => invocation.operands().next() == Some("keys"),
        "diff" => invocation.has_any_flag(&["-q", "--brief"]),
        "git" => {
            let summarises =
                invocation.has_any_flag(&["--*stat", "--name-only", "--name-status", "--summary", "--quiet"]);
            let names_blob = || invocation.operands().any(|word| word.contains(':'));
            summarises
                && invocation.has_any_subcommand(&["diff", "show"])
                && !invocation.has_any_flag(&["-p", "-u", "-U*", "--patch*", "--unified"])
                && !names_blob()
        }
        "openssl" => {
            let prints_key = invocation.has_any_subcommand(&[
                "rsa",
                "pkey",
                "ec",
                "dsa",
                "pkcs8",
                "pkcs12",
                "base64",
                "enc",
                "asn1parse",
            ]);
            !prints_key || (invocation.has_any_flag(&["-out", "-pubout", "-noout"]) && !invocation.has_flag("-text"))
        }
        "gh" | "fly" | "flyctl" | "wrangler" => invocation.has_any_subcommand(&["secret*", "auth login"]),
        "kubectl" => invocation.has_subcommand("apply"),
        program => is_listed(DISCREET, program) || invocation.has_flag("--password-stdin"),
    }
}

/// Whether a regular expression such as `^[A-Z_]*=` stops before the value of `NAME=value`.
fn matches_only_names(expression: &str) -> bool {
    expression.starts_with("^[") && !expression.contains('.') && expression.matches('[').count() <= 2
}

/// Whether `flag` gives the command a file to work with, as `--env-file` does.
pub fn is_setting(invocation: &Invocation, flag: &str) -> bool {
    let names_a_setting = || match flag.trim_start_matches('-') {
        letter if letter.len() == 1 => "cefikvCEFK".contains(letter),
        name => name == "ca" || SETTING_FLAGS.split(' ').any(|part| name.contains(part)),
    };
    names_a_setting() && !is_listed(SHOWING, &invocation.program) && !invocation.program.starts_with("trash")
}

/// Whether a copy of `source` at `target` is as plainly a secret as its source: `.env.bak`, `../other/.env`.
pub fn keeps_its_name(source: &str, target: &str) -> bool {
    let name = |path: &str| path.rsplit('/').next().unwrap_or_default().to_owned();
    let is_public = ["example", "sample", "template", "dist"].iter().any(|ending| target.ends_with(ending));
    let is_into_folder = ["", ".", ".."].contains(&name(target).as_str());
    !target.contains(':')
        && !is_public
        && name(source).starts_with(".env")
        && (is_into_folder || name(target).starts_with(".env"))
}
