//! What the slices of a run share.

use super::base::BaseBranch;
use super::slots::WriterSlots;
use crate::crew::config::Settings;
use crate::crew::git::Git;
use crate::crew::record::recorder::Recorder;
use crate::crew::worker::Workers;
use crate::crew::worktree::Worktrees;

/// The parts of a run that every slice uses.
pub struct SliceContext<'a> {
    pub settings: &'a Settings<'a>,
    pub recorder: &'a Recorder<'a>,
    pub workers: &'a Workers<'a>,
    pub worktrees: Worktrees<'a>,
    /// Git in the user's checkout.
    pub git: Git,
    pub base: BaseBranch,
    pub slots: WriterSlots,
}
