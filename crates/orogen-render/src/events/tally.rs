//! Counts what an apply has done.

use orogen_addr::{Dialect, Mode};
use orogen_plan::{Event, Observer, Operation};

use crate::style::put;

#[derive(Debug, Default, Clone, Copy, PartialEq, Eq)]
pub struct Tally {
    pub added: usize,
    pub changed: usize,
    pub destroyed: usize,
    pub imported: usize,
    pub forgotten: usize,
    pub invoked: usize,
}

impl Tally {
    /// The line that ends an apply or a destroy, without a newline.
    pub fn applied_line(&self, destroy: bool, dialect: Dialect) -> String {
        format!("{} complete! Resources: {}", if destroy { "Destroy" } else { "Apply" }, self.counts(destroy, dialect))
    }

    pub fn add(&mut self, other: &Tally) {
        self.added += other.added;
        self.changed += other.changed;
        self.destroyed += other.destroyed;
        self.imported += other.imported;
        self.forgotten += other.forgotten;
        self.invoked += other.invoked;
    }

    /// The end of that line.
    pub fn counts(&self, destroy: bool, dialect: Dialect) -> String {
        let mut line = String::new();
        if self.imported > 0 {
            put!(line, "{} imported, ", self.imported);
        }
        if !destroy {
            put!(line, "{} added, {} changed, ", self.added, self.changed);
        }
        put!(line, "{} destroyed", self.destroyed);
        // Terratest wants a full stop here, which Terraform always writes.
        if self.forgotten > 0 && dialect == Dialect::OpenTofu {
            put!(line, ", {} forgotten", self.forgotten);
        }
        if self.invoked > 0 {
            put!(line, ". Actions: {} invoked", self.invoked);
        }
        line + "."
    }
}

impl Observer for Tally {
    fn event(&mut self, event: Event<'_>) {
        match event {
            Event::ApplyComplete { addr, operation, .. } if addr.mode() == Mode::Managed => match operation {
                Operation::Create => self.added += 1,
                Operation::Update => self.changed += 1,
                Operation::Delete => self.destroyed += 1,
                Operation::Read => {}
            },
            Event::Imported { .. } => self.imported += 1,
            Event::Forgotten { .. } => self.forgotten += 1,
            Event::ActionEnd { error: None, .. } => self.invoked += 1,
            _ => {}
        }
    }
}
