//! `$(cat <<EOF … EOF)`, which is how agents pass commit messages. The parser loses its way at a stray quote or
//! parenthesis inside one, so each is taken out of a line before that is parsed.

use super::state::Shell;
use super::words;

const OPENING: &str = "$(cat <<";

/// `line` with each message replaced by a variable that holds it.
pub fn lift(shell: &mut impl Shell, line: &str) -> Result<String, String> {
    let (mut lifted, mut rest) = (String::new(), line);
    while let Some((before, after)) = rest.split_once(OPENING) {
        lifted.push_str(before);
        let Some(HereDocument { body, expands, after }) = HereDocument::read(after) else {
            lifted.push_str(OPENING);
            rest = after;
            continue;
        };
        let name = format!("pack_message_{}", shell.state().messages);
        shell.state().messages += 1;
        let message = words::here_document(shell, body.trim_end_matches('\n'), expands)?;
        shell.state().variables.insert(name.clone(), message);
        lifted.push_str(&format!("${{{name}}}"));
        rest = after;
    }
    Ok(lifted + rest)
}

struct HereDocument<'a> {
    body: &'a str,
    /// False if its mark is quoted.
    expands: bool,
    /// The text after the closing parenthesis.
    after: &'a str,
}

impl<'a> HereDocument<'a> {
    /// `text` starts just after the `<<`.
    fn read(text: &'a str) -> Option<Self> {
        let (mark, text) = text.split_once('\n')?;
        let mark = mark.trim_start_matches('-').trim();
        let name = mark.trim_matches(['\'', '"', '\\']);
        let mut line_starts = std::iter::once(0).chain(text.match_indices('\n').map(|(at, _)| at + 1));
        let end = line_starts.find(|start| text[*start..].lines().next().is_some_and(|line| line.trim() == name))?;
        let (body, rest) = text.split_at(end);
        let after = rest.trim_start().strip_prefix(name)?.trim_start().strip_prefix(')')?;
        Some(Self { body, expands: mark == name, after })
    }
}
