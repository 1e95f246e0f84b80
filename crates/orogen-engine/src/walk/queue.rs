//! A queue in which the highest priority goes first, and otherwise the oldest item.

use std::collections::{BTreeMap, VecDeque};

/// The work that is expected behind something, in milliseconds.
pub type Priority = u64;

/// The lowest priority, which is often the only one, is kept apart so that it costs nothing.
pub struct Queue<T> {
    ranked: BTreeMap<Priority, VecDeque<T>>,
    plain: VecDeque<T>,
}

impl<T> Queue<T> {
    pub fn new() -> Self {
        Self { ranked: BTreeMap::new(), plain: VecDeque::new() }
    }

    pub fn at(&mut self, priority: Priority) -> &mut VecDeque<T> {
        if priority == 0 { &mut self.plain } else { self.ranked.entry(priority).or_default() }
    }

    /// `None` if it is empty.
    pub fn best(&self) -> Option<Priority> {
        self.ranked.last_key_value().map(|(priority, _)| *priority).or((!self.plain.is_empty()).then_some(0))
    }

    pub fn pop(&mut self) -> Option<T> {
        let Some(mut best) = self.ranked.last_entry() else { return self.plain.pop_front() };
        let item = best.get_mut().pop_front();
        if best.get().is_empty() {
            best.remove();
        }
        item
    }
}
