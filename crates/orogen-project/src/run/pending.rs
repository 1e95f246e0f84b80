//! The warning about operations that a run began and never finished.

use std::collections::HashSet;

use orogen_addr::ResourceInstance;
use orogen_plan::Plan;
use orogen_render::{PENDING_TITLE, Vacancy, pending_text};
use orogen_state::{Pending, Session};
use orogen_syntax::Diagnostic;

/// The operations that `plan` does not settle by an import. An import accounts for one object only.
pub fn left_by(plan: &Plan, pending: &[Pending]) -> Vec<Pending> {
    let is_imported = |addr| plan.changes_of(addr).iter().any(|change| change.importing.is_some());
    let mut settled = HashSet::new();
    let mut left = Vec::new();
    for entry in pending {
        if !(is_imported(&entry.intent.addr) && settled.insert(&entry.intent.addr)) {
            left.push(entry.clone());
        }
    }
    left
}

/// With the advice that holds until `plan` is applied.
pub fn warning(pending: &[Pending], plan: Option<&Plan>, program: &str) -> Option<Diagnostic> {
    match plan {
        Some(plan) => describe(pending, |addr| Vacancy::in_plan(plan, addr), program),
        None => describe(pending, |_| Vacancy::Unsure, program),
    }
}

/// With the advice that holds for the state as it is now.
pub fn warning_for_state(session: &Session, program: &str) -> Option<Diagnostic> {
    describe(session.pending(), |addr| Vacancy::in_state(session.state(), addr), program)
}

fn describe(pending: &[Pending], vacancy: impl Fn(&ResourceInstance) -> Vacancy, program: &str) -> Option<Diagnostic> {
    if pending.is_empty() {
        return None;
    }
    let entries = pending_text(pending, vacancy, program);
    Some(Diagnostic::warning(PENDING_TITLE, format!("{entries}\n\"{program} state pending\" lists these operations.")))
}
