//! The duel: a slice is built twice, side by side, and the better build is kept.

use super::build::SliceBuild;
use super::outcome::{SliceResult, Stopped};
use super::slots::WriterSlot;
use super::{executor, gate};
use crate::crew::answers::{Judgement, Side};
use crate::crew::worker::prompt::Work;
use crate::error::Result;
use crate::state::roster::Role;
use crate::{text, threads};

const STRATEGIES: [(Side, &str); 2] = [
    (Side::A, "This is a duel. Make the smallest, most direct change that does the job."),
    (
        Side::B,
        "This is a duel. Reshape the code within the slice first, so that the change becomes simple and general.",
    ),
];

/// One side's finished build.
struct Contender<'a> {
    side: Side,
    build: SliceBuild<'a>,
    has_passed_checks: bool,
}

/// Builds both sides, and moves `build` to the winner's commit. The checks decide; if they cannot, a reviewer does.
pub fn run(build: &mut SliceBuild<'_>) -> SliceResult<()> {
    let (slot, own) = (build.slot.take(), &*build);
    let side = |(side, strategy), slot| build_side(own, side, strategy, slot);
    let sides: [_; 2] = threads::both(|| side(STRATEGIES[0], slot), || side(STRATEGIES[1], None)).into();
    let (winner, why) = match sides {
        [Err(Stopped::Halted(error)), _] | [_, Err(Stopped::Halted(error))] => return Err(Stopped::Halted(error)),
        [Err(flagged), Err(_)] => return Err(flagged),
        [Ok(only), Err(_)] | [Err(_), Ok(only)] => (only, "the other gave up".into()),
        [Ok(first), Ok(second)] if first.has_passed_checks != second.has_passed_checks => {
            (if first.has_passed_checks { first } else { second }, "by the checks".into())
        }
        [Ok(first), Ok(second)] => {
            let Judgement { winner, why } = judge(build, &first.build, &second.build)?;
            (if winner == first.side { first } else { second }, text::shorten(&why, 80).into_owned())
        }
    };
    tracing::debug!(side = %winner.side, "the duel is decided");
    build.context.recorder.once(&build.step("winner", 1), || build.worktree.restore(&winner.build.head))?;
    build.head = winner.build.head;
    build.reports = winner.build.reports;
    Ok(build.update(|record| record.formation = Some(format!("duel won by {}: {why}", winner.side)))?)
}

/// Builds and checks one side, in a worktree of its own that is closed again.
fn build_side<'a>(
    own: &SliceBuild<'a>,
    side: Side,
    strategy: &str,
    slot: Option<WriterSlot<'a>>,
) -> SliceResult<Contender<'a>> {
    let name = format!("{}.{side}", own.slice.id).to_lowercase();
    let _span = tracing::debug_span!("duel", name).entered();
    let worktree = own.context.worktrees.open_detached(&name, &own.start)?;
    let mut build = SliceBuild::new(own.context, own.slice, own.branch, worktree, &own.start);
    build.slot = slot;
    build.direction = format!("{}\n\n{strategy}", own.direction);
    let blockers = executor::first_build(&mut build).and_then(|()| Ok(gate::inspect(&mut build)?));
    build.worktree.close();
    Ok(Contender { side, build, has_passed_checks: blockers?.is_empty() })
}

fn judge(own: &SliceBuild<'_>, first: &SliceBuild<'_>, second: &SliceBuild<'_>) -> Result<Judgement> {
    let brief = own
        .brief(Role::CodeReviewer, Work::Review, 0)
        .with("Your job", "Judge a duel. The checks cannot tell these two builds apart. Choose the one to keep.")
        .with_diff("Build A", &first.diff()?)
        .with_diff("Build B", &second.diff()?);
    own.ask_reader(&own.step("judgement", 1), &brief)
}
