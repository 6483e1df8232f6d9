//! What the model is told as a session starts: the packs' instructions, and the start-up notice.

use super::active::ActivePack;
use super::{Dispatch, session};
use crate::adapters::{Decision, Reply};
use crate::error::Result;
use crate::manifest::HookEvent;
use crate::state::{Release, Store};
use crate::{files, text};

const RANK: &str = "If instructions conflict, the project's own win, then this pack's, then the user's personal ones.";

/// Room for the heading of one pack's instructions.
const HEADING_UNITS: usize = 400;
/// Room that is kept in each answer for the words around a piece of text.
const MARGIN_UNITS: usize = 600;
const MAX_PARTS: usize = 16;

pub fn section(release: &Release, text: &str) -> String {
    format!("# Instructions from the pack {release}\n\n{RANK}\n\n{}\n", text.trim())
}

pub(super) fn length(text: &str) -> usize {
    text.encode_utf16().count()
}

/// Whether instructions of this length go with the main answer, leaving room there for hooks' context.
fn fits_in_main(units: usize, limit: usize) -> bool {
    units <= limit / 2
}

/// An upper bound on the length of the sections of these instructions.
pub fn units(pack: &ActivePack) -> usize {
    pack.instructions.as_ref().map_or(0, |(_, units)| units + HEADING_UNITS)
}

/// How many further handlers an agent needs for `units` of text, if it cuts each one's at `limit`.
pub fn parts_needed(units: usize, limit: Option<usize>) -> usize {
    let Some(limit) = limit.filter(|limit| !fits_in_main(units, *limit)) else { return 0 };
    units.div_ceil(limit.saturating_sub(2 * MARGIN_UNITS).max(1)).min(MAX_PARTS)
}

/// The longest start of `text` that fits in one answer, ending at a line's end if one is near.
fn head(text: &str, limit: usize) -> &str {
    let mut units = 0;
    let over = text.char_indices().find(|(_, character)| {
        units += character.len_utf16();
        units + MARGIN_UNITS > limit
    });
    let Some((end, _)) = over else { return text };
    &text[..text[..end]
        .rfind('\n')
        .filter(|line_end| end - line_end < MARGIN_UNITS)
        .map_or(end, |line_end| line_end + 1)]
}

impl Dispatch<'_> {
    pub(super) fn start(&self) -> Result<Reply> {
        let mut reply = Reply::default();
        if self.moment == HookEvent::SessionStart {
            let not_applied = self.not_applied();
            let in_use =
                format!("Packs in use: {}.", text::join(self.in_effect.packs.iter().map(|pack| &pack.release), ", "));
            let notice = text::join([in_use].into_iter().chain(not_applied), "\n");
            reply.context.push(notice.clone());
            reply.notices.push(notice);
            session::prune(&self.env.dirs);
            self.begin_session()?;
        }
        let text = self.instructions(&mut reply.notices);
        if !text.is_empty() && self.hooks.limit.is_none_or(|limit| fits_in_main(length(&text), limit)) {
            let exact = if self.hooks.dialect.carries(&text) {
                String::new()
            } else {
                format!("\nSome characters above are escaped. The exact text is in {}", self.spill(&text)?)
            };
            reply.context.push(text + &exact);
        }
        if self.moment == HookEvent::SessionStart {
            reply.join(self.run_hooks(&[]));
        }
        Ok(reply)
    }

    /// Moves the context of a session's start to the first prompt that reaches the model.
    pub(super) fn hold_start_context(&self, reply: &mut Reply) -> Result<()> {
        let path = session::file(&self.env.dirs, &self.session_key(), "txt");
        match self.moment {
            HookEvent::SessionStart => files::replace(&path, std::mem::take(&mut reply.context).join("\n\n"))?,
            HookEvent::UserPromptSubmit if reply.decision != Decision::Deny => {
                if let Some(held) = files::optional(fs_err::read_to_string(&path))? {
                    files::optional(fs_err::remove_file(&path))?;
                    reply.context.insert(0, held);
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn not_applied(&self) -> Vec<String> {
        let own = self.own_checks().map(|own| &own.commands);
        let mut notices: Vec<_> =
            own.as_ref().err().map(|error| format!("The config of pack is not applied: {error}")).into_iter().collect();
        for pack in self.packs() {
            notices.extend(pack.notices.iter().cloned());
            let Some(checks) = pack.checks.as_ref().filter(|_| self.project.is_some()) else { continue };
            let is_overridden = own.as_ref().is_ok_and(|own| {
                let merged = own.or(&checks.commands);
                checks.commands.commands().iter().any(|command| !merged.commands().contains(command))
            });
            match pack.may_check(self.project.as_ref()) {
                None => notices.push(format!(
                    "{} has verification commands that await review here, and do not run. {}",
                    pack.name(),
                    pack.how_to_review()
                )),
                Some(true) if is_overridden => notices.push(format!(
                    "Some verification commands of {} are not used, since the user's own [verification] wins.",
                    pack.name()
                )),
                Some(_) => {}
            }
        }
        notices
    }

    /// The sections that do not reach this agent through a file.
    fn instructions(&self, notices: &mut Vec<String>) -> String {
        let has_files = |pack: &ActivePack| {
            self.agent.instructions.is_some()
                && (pack.is_global || self.in_effect.worktrees.iter().any(|root| self.root().starts_with(root)))
        };
        let mut sections = Vec::new();
        for (pack, (path, _)) in
            self.packs().filter(|pack| !has_files(pack)).filter_map(|pack| Some((pack, pack.instructions.as_ref()?)))
        {
            match Store::new(&self.env.dirs).load(&pack.release).and_then(|stored| stored.text_of(path)) {
                Ok(text) => sections.push(section(&pack.release, &text)),
                Err(error) => notices.push(format!(
                    "The instructions of {} are not applied: {error}. Run `pack doctor --fix`.",
                    pack.name()
                )),
            }
        }
        sections.join("\n")
    }

    /// One piece of instructions that are too long for the main answer.
    pub(super) fn instructions_part(&self, (part, parts): (usize, usize)) -> Result<Reply> {
        let text = self.instructions(&mut Vec::new());
        let Some(limit) = self.hooks.limit.filter(|limit| !fits_in_main(length(&text), *limit)) else {
            return Ok(Reply::default());
        };
        let rest = (1..part.min(MAX_PARTS)).fold(text.as_str(), |rest, _| &rest[head(rest, limit).len()..]);
        let piece = head(rest, limit);
        let ending = if part == parts && piece.len() < rest.len() { self.read_on(&text)? } else { String::new() };
        let context = (!piece.is_empty()).then(|| format!("[Packs' instructions, part {part}]\n{piece}{ending}"));
        Ok(Reply { context: context.into_iter().collect(), ..Reply::default() })
    }

    /// An agent with a limit would swap all of an answer that is too long for a short preview.
    pub(super) fn fit_context(&self, reply: &mut Reply) -> Result<()> {
        let text = reply.context.join("\n\n");
        if let Some(limit) = self.hooks.limit.filter(|limit| length(&text) > *limit) {
            reply.context = vec![format!("{}{}", head(&text, limit), self.read_on(&text)?)];
        }
        Ok(())
    }

    fn read_on(&self, text: &str) -> Result<String> {
        Ok(format!("\n[The rest did not fit. Read the full text in {}]", self.spill(text)?))
    }

    /// Saves `text` where the model can read it.
    fn spill(&self, text: &str) -> Result<String> {
        let path = session::file(&self.env.dirs, text, "md");
        files::replace(&path, text)?;
        Ok(path.display().to_string())
    }
}
