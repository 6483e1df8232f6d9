//! The kinds of file that a rule can leave alone, as `unless_file` names them.

use std::path::Path;

use crate::files;
use crate::reflex::folders::Folders;
use crate::reflex::generated;
use crate::reflex::parsed_call::{ParsedCall, ResolvedFile};
use crate::reflex::rule::{Access, FileKind};
use crate::reflex::shell::{Invocation, Place, UNKNOWN};
use crate::reflex::work;
use crate::sys::git::Checkout;

const TEMPORARY: [&str; 7] =
    ["/tmp", "/var/tmp", "/dev/shm", "/private/tmp", "/private/var/tmp", "/private/var/folders", "/var/folders"];
/// Room for a bundle of every public authority's certificate.
const MAX_KEY_FILE_BYTES: u64 = 1 << 20;
/// A run of this many letters and digits is a key rather than a word.
const KEY_LENGTH: usize = 24;

/// Whether `file`, which `invocation` or else a tool touches, is of this kind.
pub(in crate::reflex) fn is(
    kind: FileKind,
    file: &ResolvedFile,
    invocation: Option<&Invocation>,
    parsed: &ParsedCall<'_>,
) -> bool {
    let (path, folders) = (&file.real, parsed.folders);
    let is_on_disk = || {
        folders.env.is_some()
            && invocation.is_none_or(|invocation| invocation.place == Place::Here)
            && !path.to_string_lossy().contains(['*', '?', '[', UNKNOWN])
    };
    match kind {
        FileKind::Used => file.is_used,
        FileKind::New => file.access == Access::Write && is_on_disk() && !files::occupied(path),
        FileKind::Missing => is_on_disk() && !files::occupied(path),
        FileKind::Single => !file.is_glob,
        FileKind::Tracked => is_on_disk() && is_tracked(path, parsed),
        FileKind::Keyless => is_on_disk() && is_keyless(path),
        FileKind::Temporary => {
            // `$TMPDIR/x` means a temporary folder, and where the variable is unset it harms only a real `/x`.
            let lacks_folder = invocation.is_some_and(|it| it.unset.iter().any(|name| name == "TMPDIR"));
            is_temporary(path, folders)
                || (lacks_folder && !path.iter().take(2).collect::<std::path::PathBuf>().exists())
        }
        // A folder beside the project, or beside one above it, is someone's own whatever its name.
        FileKind::Generated => path
            .parent()
            .is_some_and(|parent| !folders.project.starts_with(parent) && generated::is_below(parent, path)),
    }
}

/// A repository of dotfiles does not make the home's credentials public, nor does `git add` alone.
fn is_tracked(path: &Path, parsed: &ParsedCall<'_>) -> bool {
    let folders = parsed.folders;
    let checkout = path.parent().and_then(Checkout::containing).filter(|checkout| {
        !folders.home.starts_with(&checkout.root) && path.starts_with(&folders.project) && !path.is_dir()
    });
    checkout.is_some_and(|checkout| {
        checkout.tracked().is_ok_and(|tracked| tracked.holds(path)) && work::is_committed(parsed, checkout, path)
    })
}

/// What lies beside a project or a home that is itself in a temporary folder is no scratch.
pub(super) fn is_temporary(path: &Path, folders: &Folders<'_>) -> bool {
    let variable = if cfg!(windows) { "TEMP" } else { "TMPDIR" };
    let own = folders.env.and_then(|env| env.var(variable)).map(|folder| folders.real(Path::new(folder), true));
    let own = own.filter(|folder| folder.is_absolute() && !folders.home.starts_with(folder));
    TEMPORARY.iter().map(Path::new).chain(own.as_deref()).any(|root| {
        let top = path.strip_prefix(root).ok().and_then(|rest| rest.iter().next()).map(|name| root.join(name));
        top.is_some_and(|top| !folders.project.starts_with(&top) && !folders.home.starts_with(&top))
    })
}

fn is_keyless(path: &Path) -> bool {
    let text = files::read_regular(path, MAX_KEY_FILE_BYTES).ok().and_then(|bytes| String::from_utf8(bytes).ok());
    text.is_some_and(|text| holds_no_key(&text))
}

/// Whether `text` is certificates and public keys, or else plain words.
fn holds_no_key(text: &str) -> bool {
    let mut labels = text.split("-----BEGIN ").skip(1).map(|block| block.split("-----").next().unwrap_or_default());
    if text.contains("-----BEGIN ") {
        return labels
            .all(|label| ["CERTIFICATE", "PUBLIC KEY", "CRL", "PARAMETERS"].iter().any(|it| label.contains(it)));
    }
    let is_key = |run: &str| {
        let has_digit = run.contains(|letter: char| letter.is_ascii_digit());
        run.len() >= KEY_LENGTH || (has_digit && run.len() >= KEY_LENGTH / 2)
    };
    let has_words = text.trim().trim_end_matches('=').contains([' ', '=', ':']);
    let names_a_secret =
        ["secret", "token", "private", "api_key"].iter().any(|word| text.to_lowercase().contains(word));
    has_words && !names_a_secret && !text.split(|letter: char| !letter.is_ascii_alphanumeric()).any(is_key)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_public_blocks_and_plain_words_hold_no_key() {
        let block = |label: &str| format!("-----BEGIN {label}-----\nMIIBszCCAVmgAwIBAgIUb2xk\n-----END {label}-----\n");
        let cases = [
            (block("CERTIFICATE").repeat(2), true),
            (block("RSA PUBLIC KEY"), true),
            ("greeting=Hello\nfarewell=See you\n".to_owned(), true),
            (block("CERTIFICATE") + &block("EC PRIVATE KEY"), false),
            (block("OpenVPN Static key V1"), false),
            ("0f3a9c1d7b2e4f60a8c5d9e1b3f70246\n".to_owned(), false),
            ("hunter2\n".to_owned(), false),
            ("c2hvcnQ=\n".to_owned(), false),
            ("token = short\n".to_owned(), false),
            (String::new(), false),
        ];
        for (text, expected) in cases {
            assert_eq!(holds_no_key(&text), expected, "{text}");
        }
    }
}
