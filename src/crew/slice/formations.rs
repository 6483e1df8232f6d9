//! The gauntlet and the duel. A relay only shapes the plan, whose shared slice is its contract.

use super::{Bench, Setback, Step, worst};
use crate::crew::answers::{Attack, Finding, Judgement, Side};
use crate::crew::record::ledger::Stage;
use crate::crew::task::risk;
use crate::crew::worker::prompt::{Work, bullets};
use crate::state::roster::Role;
use crate::text;

const GAUNTLET_ROUNDS: u32 = 2;
const STRATEGIES: [(Side, &str); 2] = [
    (Side::A, "This is a duel. Make the smallest, most direct change that does the job."),
    (
        Side::B,
        "This is a duel. Reshape the code within the slice first, so that the change becomes simple and general.",
    ),
];

#[derive(Default)]
pub struct Gauntlet {
    rounds: u32,
    is_over: bool,
}

impl Gauntlet {
    /// An adversary adds tests. What they break goes back once; broken again, the slice is flagged.
    pub(super) fn run(&mut self, bench: &mut Bench<'_>) -> Step<Vec<Finding>> {
        if self.is_over {
            return Ok(Vec::new());
        }
        self.rounds += 1;
        bench.enter(Stage::Gauntlet)?;
        let (run, slice, before) = (bench.run, bench.slice, bench.head.clone());
        let brief = bench
            .brief(bench.demand(Role::Adversary), Work::Review)
            .with("Checks that will be run", bullets(run.crew.check_lines()))
            .with(
                "Tests of the first round: run them too, and write only new cases, in new files",
                bullets(bench.tests.keys()),
            )
            .with_change("The change", &run.git.change(&bench.start, &before)?);
        let (earlier, root) = (bench.tests.clone(), bench.worktree.path().to_owned());
        let others: Vec<_> = run.read(|ledger| {
            ledger.slices.iter().map(|other| other.slice.clone()).filter(|other| other.id != slice.id).collect()
        });
        let is_allowed = |path: &str| {
            let is_new = || run.git.run(&["cat-file", "-e", &format!("{before}:{path}")]).is_err();
            let is_free = || {
                slice.owns(path) || (is_new() && !others.iter().any(|other| other.files.iter().any(|own| own == path)))
            };
            risk::is_test(path) && !earlier.contains_key(path) && root.join(path).is_file() && is_free()
        };
        let fault = |attack: &Attack| match attack.tests.iter().find(|path| !is_allowed(path.trim_start_matches("./")))
        {
            Some(path) => Some(format!("`{path}` must be a new file of yours, with `test` or `spec` in its path")),
            None => attack.tests.is_empty().then(|| "`tests` is empty".into()),
        };
        let attack = bench.write(&brief, fault, |_| format!("Test against: {}", slice.title), is_allowed)?;
        let written = run.git.changed_files(&before, &bench.head)?;
        if written.is_empty() {
            return Err(Setback::Flag("the adversary added no test, so the gauntlet shows nothing".into()));
        }
        bench.tests.extend(written.into_iter().map(|path| (path, bench.head.clone())));
        let advice = "Fix the code, and leave the tests as they are.";
        let mut broken: Vec<_> = attack
            .broken
            .iter()
            .map(|case| Finding::blocking(format!("the adversary broke it: {case}"), advice))
            .collect();
        broken.extend(bench.verify()?);
        self.is_over = broken.is_empty();
        let clause = format!("gauntlet {} in round {}", if self.is_over { "held" } else { "broken" }, self.rounds);
        bench.note(|progress| (progress.formation, progress.blockers) = (Some(clause), broken.clone()))?;
        if !self.is_over && self.rounds == GAUNTLET_ROUNDS {
            return Err(Setback::Flag(format!("still broken in the gauntlet's second round: {}", worst(&broken))));
        }
        Ok(broken)
    }
}

impl<'r> Bench<'r> {
    /// Two strategies are built side by side. The checks decide; if they cannot, a reviewer does.
    pub(super) fn duel(&mut self) -> Step<()> {
        let mut seat = self.seat.take();
        let this = &*self;
        let sides = std::thread::scope(|scope| {
            let threads = STRATEGIES.map(|(side, strategy)| {
                let seat = seat.take();
                scope.spawn(move || {
                    let name = format!("{}.{side:?}", this.slice.id).to_lowercase();
                    let worktree = this.run.open_worktree(&name, None, &this.start)?;
                    let direction = format!("{}\n\n{strategy}", this.direction);
                    let mut bench = Bench {
                        seat,
                        direction,
                        ..Bench::new(this.run, this.slice, &this.branch, worktree, &this.start)
                    };
                    let blockers = bench.build().and_then(|()| Ok(bench.inspect()?));
                    bench.worktree.close();
                    Ok((blockers?.len(), bench))
                })
            });
            threads.map(|thread| thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
        });
        let (side, winner, why) = match sides {
            [Err(Setback::Halt(error)), _] | [_, Err(Setback::Halt(error))] => return Err(Setback::Halt(error)),
            [Err(flag), Err(_)] => return Err(flag),
            [Ok((_, only)), Err(_)] => (Side::A, only, "the other gave up".into()),
            [Err(_), Ok((_, only))] => (Side::B, only, "the other gave up".into()),
            [Ok((0, sound)), Ok((1.., _))] => (Side::A, sound, "by the checks".into()),
            [Ok((1.., _)), Ok((0, sound))] => (Side::B, sound, "by the checks".into()),
            [Ok((_, first)), Ok((_, second))] => {
                let change = |bench: &Bench<'_>| self.run.git.change(&self.start, &bench.head);
                let brief = self
                    .brief(self.demand(Role::CodeReviewer), Work::Review)
                    .with(
                        "Your job",
                        "Judge a duel. The checks cannot tell these two builds apart. Choose the one to keep.",
                    )
                    .with_change("Build A", &change(&first)?)
                    .with_change("Build B", &change(&second)?);
                let Judgement { winner, why } = self.consult(&self.step("judgement", 1), &brief)?;
                (winner, if winner == Side::A { first } else { second }, text::shorten(&why, 80).into_owned())
            }
        };
        self.run.once(&self.step("winner", 1), || self.worktree.restore(&winner.head))?;
        (self.head, self.stuck, self.checkpoint, self.evidence) =
            (winner.head, winner.stuck, winner.checkpoint, winner.evidence);
        Ok(self.note(|progress| progress.formation = Some(format!("duel won by {side:?}: {why}")))?)
    }
}
