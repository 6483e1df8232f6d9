//! `report.md`: all that the card leaves out.

use std::time::Duration;

use crate::adapters::worker::Usage;
use crate::crew::record::ledger::{Ledger, Progress};
use crate::crew::worker::prompt::{bullets, fenced};
use crate::sys::duration;
use crate::sys::words::Word;
use crate::text;

fn usage_cells(usage: Usage) -> [String; 3] {
    let tokens = |count: Option<u64>| count.map_or("-".into(), |count| count.to_string());
    [tokens(usage.input_tokens), tokens(usage.output_tokens), usage.usd.map_or("-".into(), |usd| format!("${usd:.4}"))]
}

fn table<const N: usize>(heading: [&str; N], rows: impl Iterator<Item = [String; N]>) -> String {
    let row = |cells: [String; N]| {
        format!("| {} |", text::join(cells.map(|cell| text::one_line(&cell).replace('|', "\\|")), " | "))
    };
    text::join([heading, ["---"; N]].map(|cells| cells.map(str::to_owned)).into_iter().chain(rows).map(row), "\n")
}

impl Ledger {
    fn result(&self, card: &[String]) -> String {
        let row = |Progress { slice, stage, branch, detail, .. }: &Progress| {
            [&slice.id, stage.word(), branch, detail].map(str::to_owned)
        };
        let slices = (!self.slices.is_empty())
            .then(|| table(["Slice", "State", "Branch", "Detail"], self.slices.iter().map(row)));
        let how = format!("{}. Integration is `{}`, into `{}`.", self.recon.line(), self.integration, self.base);
        let parts = [fenced("text", &card.join("\n")), how, bullets(self.open_flags())].into_iter().chain(slices);
        text::join(
            parts.chain(self.notes.as_ref().map(|(_, details)| details.clone())).filter(|part| !part.is_empty()),
            "\n\n",
        )
    }

    fn agents(&self) -> String {
        let time = |millis| duration::spell(Duration::from_millis(millis));
        let row = |name: &str, who: String, why: &str, millis, usage, outcome: &str| {
            let [input, output, usd] = usage_cells(usage);
            [name.to_owned(), who, why.to_owned(), time(millis), input, output, usd, outcome.to_owned()]
        };
        let rows = self.calls.iter().map(|call| {
            let outcome = call.outcome.as_deref().unwrap_or("was cut short");
            row(&call.name, call.posting.to_string(), &call.posting.reason, call.millis, call.usage, outcome)
        });
        let total = row("Total", String::new(), "", self.millis, self.usage(), "");
        let heading =
            ["Call", "Agent, model, effort", "Routed by", "Time", "Tokens in", "Tokens out", "Cost", "Outcome"];
        table(heading, rows.chain([total]))
            + "\n\nTokens and cost are as the agents state them. `-` means that one states none."
    }

    fn findings(&self) -> Vec<String> {
        let mut found: Vec<_> =
            (1..).zip(&self.revisions).map(|(round, reason)| format!("plan, REVISE {round}: {reason}")).collect();
        for Progress { slice, fixes, reviews, blockers, .. } in &self.slices {
            for (round, given) in (1..).zip(fixes) {
                found.extend(given.iter().map(|finding| format!("{}, sent to fix round {round}: {finding}", slice.id)));
            }
            found.extend(blockers.iter().map(|finding| format!("{}, **open**: {finding}\n{}", slice.id, finding.fix)));
            for (role, findings) in reviews {
                let advice = findings.iter().filter(|finding| !finding.blocks());
                found.extend(
                    advice.map(|finding| format!("{}, advice of the {role}: {finding}\n{}", slice.id, finding.fix)),
                );
            }
        }
        found
    }

    fn verification(&self) -> Vec<String> {
        let of_slice = |Progress { slice, checks, evidence, formation, .. }: &Progress| {
            let checks = checks.iter().map(|outcome| format!("`{}` {}", outcome.line(), outcome.status));
            let claims = evidence.iter().map(|given| {
                format!(
                    "criterion {} is {}, says the executor: {}",
                    given.criterion,
                    if given.met { "met" } else { "not met" },
                    given.evidence
                )
            });
            checks
                .chain(claims)
                .chain(formation.clone())
                .map(|line| format!("{}: {line}", slice.id))
                .collect::<Vec<_>>()
        };
        self.slices.iter().flat_map(of_slice).collect()
    }

    pub fn report(&self, card: &[String]) -> String {
        let sections = [
            ("Result", self.result(card)),
            ("Plan", self.plan.as_ref().map_or(self.order.task.clone(), |plan| plan.to_markdown())),
            ("Agents", self.agents()),
            ("Findings", bullets(self.findings())),
            ("Verification", bullets(self.verification())),
            ("Raw reports", "For each call, `agents/CALL.prompt.md` is what it was told, and `agents/CALL.json` all that it printed.".into()),
        ];
        let sections = sections
            .map(|(heading, body)| format!("## {heading}\n\n{}\n", if body.is_empty() { "None." } else { &body }));
        let title =
            format!("# /agt run {} · {} · {}\n\n", self.id, self.order.title(), self.created.strftime("%Y-%m-%d"));
        text::printable(&(title + &sections.join("\n"))).into_owned()
    }
}
