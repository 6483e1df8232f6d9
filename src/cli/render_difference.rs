//! How the difference between two releases of a pack is shown.

use super::ui::{BAD, BOLD, CAUTION, DIM, GOOD, PLAIN, Ui, plain};
use crate::install::difference::Difference;
use crate::text;

/// How much of each file's diff is shown.
const MAX_DIFF_LINES: usize = 200;

/// Shows what an update changes. What could do harm comes first, and is never cut short.
pub fn show(ui: &Ui, difference @ Difference { notable, files, .. }: &Difference) {
    ui.out(&[(BOLD, difference.summary())]);
    for change in notable {
        ui.out(&[(CAUTION, format!("  {}: ", change.change)), plain(&change.what)]);
        if change.before == change.after && !change.after.is_empty() {
            ui.line("      the command is the same, but the pack's files are not");
        }
        for line in change.before.iter().filter(|line| !change.after.contains(line)) {
            ui.out(&[(BAD, format!("    - {}", text::show_blanks(line)))]);
        }
        for line in &change.after {
            ui.out(&[if change.before.contains(line) {
                plain(format!("      {}", text::show_blanks(line)))
            } else {
                (GOOD, format!("    + {}", text::show_blanks(line)))
            }]);
        }
    }
    for file in files {
        ui.out(&[(BOLD, format!("{} {}", file.change, file.path))]);
        let lines: Vec<_> =
            file.diff.iter().filter(|_| file.change != "removed").flat_map(|diff| diff.lines()).collect();
        for line in lines.iter().take(MAX_DIFF_LINES) {
            let style = [('+', GOOD), ('-', BAD), ('@', DIM)].into_iter().find(|(mark, _)| line.starts_with(*mark));
            ui.verbatim(&[(style.map_or(PLAIN, |(_, style)| style), line.replace('\t', "    "))]);
        }
        if lines.len() > MAX_DIFF_LINES {
            ui.out(&[(
                DIM,
                format!("… and {} more lines, which `--dry-run --json` has", lines.len() - MAX_DIFF_LINES),
            )]);
        }
    }
    ui.line("");
}
