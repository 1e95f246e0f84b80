//! Notices when operations are quicker than the backend takes to store their intents.
//!
//! Then further intents are sent ahead, before their operations have a slot. A kill leaves those pending though they
//! never began, so it is done only in a run of quick operations, and only so far.

use std::time::{Duration, Instant};

use foldhash::HashMap;
use orogen_state::IntentId;

/// How many quick operations in a row it takes.
const STREAK: usize = 10;
const INTENTS_AHEAD: usize = 100;

#[derive(Default)]
pub struct Pace {
    /// When each operation under way began, and how long it had waited for the backend.
    under_way: HashMap<IntentId, (Instant, Duration)>,
    quick_in_a_row: usize,
}

impl Pace {
    pub fn began(&mut self, id: IntentId, waited: Duration) {
        self.under_way.insert(id, (Instant::now(), waited));
    }

    /// An intent that was withdrawn counts as a slow operation.
    pub fn ended(&mut self, id: IntentId) {
        let was_quick = self.under_way.remove(&id).is_some_and(|(began, waited)| began.elapsed() < waited);
        self.quick_in_a_row = if was_quick { self.quick_in_a_row + 1 } else { 0 };
    }

    pub fn intents_ahead(&self) -> usize {
        if self.quick_in_a_row >= STREAK { INTENTS_AHEAD } else { 0 }
    }
}
