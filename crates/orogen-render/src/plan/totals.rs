//! Which changes a plan shows, and how many there are of each kind.

use std::fmt;

use orogen_addr::Dialect;
use orogen_plan::{Action, Plans};

/// Prints as what follows `Plan: `.
#[derive(Default)]
pub(crate) struct Totals {
    pub import: usize,
    pub add: usize,
    pub change: usize,
    pub destroy: usize,
    pub forget: usize,
    pub invoke: usize,
}

impl Totals {
    pub fn of<'a>(plans: impl Into<Plans<'a>>) -> Self {
        let plans = plans.into();
        let mut totals = Self { invoke: plans.all().map(|plan| plan.invocations.len()).sum(), ..Self::default() };
        for change in plans.all().flat_map(|plan| &plan.changes).filter(|change| change.is_shown()) {
            totals.import += usize::from(change.importing.is_some());
            totals.add += usize::from(change.action.creates());
            totals.change += usize::from(change.action == Action::Update);
            totals.destroy += usize::from(change.action.deletes());
            totals.forget += usize::from(change.action.forgets());
        }
        totals
    }

    /// Terraform does not count what is forgotten, and its wrappers expect no such number.
    pub fn in_dialect(self, dialect: Dialect) -> Self {
        if dialect == Dialect::Terraform { Self { forget: 0, ..self } } else { self }
    }
}

impl fmt::Display for Totals {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.import > 0 {
            write!(f, "{} to import, ", self.import)?;
        }
        write!(f, "{} to add, {} to change, {} to destroy", self.add, self.change, self.destroy)?;
        if self.forget > 0 {
            write!(f, ", {} to forget", self.forget)?;
        }
        if self.invoke > 0 {
            write!(f, ". Actions: {} to invoke", self.invoke)?;
        }
        f.write_str(".")
    }
}
