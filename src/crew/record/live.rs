//! The rows that show a run while it works.

use super::ledger::{Call, Ledger, Stage};
use crate::sys::duration;

const LATEST_FLAGS: usize = 3;

/// Its workers, then the slices that have no worker just now, then the latest flags.
pub fn all_rows(ledger: &Ledger) -> Vec<String> {
    worker_rows(ledger).chain(idle_slice_rows(ledger)).chain(flag_rows(ledger)).collect()
}

fn open_calls(ledger: &Ledger) -> impl Iterator<Item = &Call> {
    ledger.calls.iter().filter(|call| call.outcome.is_none())
}

pub fn worker_rows(ledger: &Ledger) -> impl Iterator<Item = String> {
    open_calls(ledger).map(|Call { assignment, slice, began, .. }| {
        let time = duration::spell(jiff::Timestamp::now().duration_since(*began).unsigned_abs());
        let slice = slice.as_deref().unwrap_or_default();
        format!("● {:<17} {slice:<16} {assignment:<24} {time}", assignment.role)
    })
}

fn idle_slice_rows(ledger: &Ledger) -> impl Iterator<Item = String> {
    let idle = ledger.slices.iter().filter(|record| {
        record.stage < Stage::Halted && open_calls(ledger).all(|call| call.slice.as_ref() != Some(&record.slice.id))
    });
    idle.map(|record| format!("○ {:<17} {}", record.stage, record.slice.id))
}

pub fn flag_rows(ledger: &Ledger) -> impl Iterator<Item = String> {
    ledger.flags.iter().skip(ledger.flags.len().saturating_sub(LATEST_FLAGS)).map(|flag| format!("⚑ {flag}"))
}
