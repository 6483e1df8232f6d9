//! Writing a hook's command for the shell that its agent runs it in.

use std::borrow::Cow;

use serde::Deserialize;

use crate::text;

/// PowerShell takes each of these for a single quote.
const SINGLE_QUOTES: [char; 5] = ['\'', '‘', '’', '‚', '‛'];

/// What an agent gives a hook's command to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[expect(clippy::enum_variant_names, reason = "PowerShell is its name")]
pub enum Shell {
    Posix,
    #[serde(rename = "powershell")]
    PowerShell,
    /// Either one. Codex takes the session's shell, which is mostly PowerShell, and falls back to `cmd /C`.
    #[default]
    #[serde(rename = "powershell-or-cmd")]
    PowerShellOrCmd,
    /// The agent starts the program itself, with the handler's `args`.
    None,
}

/// A hook's command, as its agent starts it.
#[derive(Clone, Debug, PartialEq)]
pub enum HookCommand {
    Line(Shell, String),
    Words(Vec<String>),
}

impl Shell {
    /// `words` as the arguments in a line.
    pub(super) fn arguments(self, words: &[String]) -> String {
        text::join(words.iter().map(|word| self.quote(word)), " ")
    }

    /// The line that runs `words`.
    pub(super) fn line(self, words: &[String]) -> String {
        let Some((program, arguments)) = words.split_first() else { return String::new() };
        let start = match self {
            Self::Posix | Self::None => return text::shell_line(words),
            Self::PowerShellOrCmd if is_plain(program) => program.clone(),
            // To PowerShell, a line that starts with a quote is a string, and `cmd` does not know its `&`.
            Self::PowerShellOrCmd if suits_double_quotes(program) && program.get(1..3) == Some(":\\") => {
                format!("{}\"{}\"", &program[..3], &program[3..])
            }
            Self::PowerShell | Self::PowerShellOrCmd => format!("& {}", single_quoted(program)),
        };
        format!("{start} {}", self.arguments(arguments))
    }

    /// Like `line`, but it does nothing once the program is gone. Some agents would read that failure as "block".
    pub(super) fn guarded_line(self, words: &[String]) -> String {
        let (program, line) = (words.first().map_or("", String::as_str), self.line(words));
        match self {
            Self::Posix | Self::None => format!("[ -x {} ] || exit 0; exec {line}", text::shell_quote(program)),
            Self::PowerShell => format!(
                "if (-not (Test-Path -LiteralPath {})) {{ exit 0 }}; {line}; exit $LASTEXITCODE",
                single_quoted(program)
            ),
            // The two have no test in common. A missing program exits with 1, and only 2 blocks.
            Self::PowerShellOrCmd => line,
        }
    }

    fn quote(self, word: &str) -> Cow<'_, str> {
        match self {
            Self::Posix | Self::None => text::shell_quote(word),
            _ if is_plain(word) => word.into(),
            Self::PowerShellOrCmd if suits_double_quotes(word) => format!("\"{word}\"").into(),
            // Where no quoting suits both, the likelier shell gets its own.
            Self::PowerShell | Self::PowerShellOrCmd => single_quoted(word).into(),
        }
    }
}

fn is_plain(word: &str) -> bool {
    !word.is_empty() && word.chars().all(|letter| letter.is_ascii_alphanumeric() || r"_-./:\".contains(letter))
}

/// Whether both PowerShell and `cmd` leave `word` as it is between double quotes.
fn suits_double_quotes(word: &str) -> bool {
    !word.contains(['"', '“', '”', '„', '$', '`', '%', '\n']) && !word.ends_with('\\')
}

fn single_quoted(word: &str) -> String {
    let doubled =
        word.chars().flat_map(|letter| std::iter::repeat_n(letter, 1 + usize::from(SINGLE_QUOTES.contains(&letter))));
    format!("'{}'", doubled.collect::<String>())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_shell_gets_its_own_quoting() {
        for (shell, folder, expected) in [
            (Shell::Posix, "/a b", "'/a b/pack' --home '/a b'"),
            (Shell::PowerShell, r"C:\a", r"& 'C:\a/pack' --home C:\a"),
            (Shell::PowerShell, r"C:\O'a’ $b", r"& 'C:\O''a’’ $b/pack' --home 'C:\O''a’’ $b'"),
            (Shell::PowerShellOrCmd, r"C:\a", r"C:\a/pack --home C:\a"),
            (Shell::PowerShellOrCmd, r"C:\O'a & é", r#"C:\"O'a & é/pack" --home "C:\O'a & é""#),
            (Shell::PowerShellOrCmd, r"C:\$(a)", r"& 'C:\$(a)/pack' --home 'C:\$(a)'"),
            (Shell::PowerShellOrCmd, r"C:\%a%", r"& 'C:\%a%/pack' --home 'C:\%a%'"),
            (Shell::PowerShellOrCmd, r"\\host\a b", r#"& '\\host\a b/pack' --home "\\host\a b""#),
        ] {
            assert_eq!(shell.line(&[format!("{folder}/pack"), "--home".into(), folder.into()]), expected);
        }
    }
}
