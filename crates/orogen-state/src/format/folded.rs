//! The state's memory of the journals that it has taken in.

use serde::{Deserialize, Serialize};

const KEPT: usize = 64;

/// The last journals whose content went into a state, each with the number of its lines that did.
///
/// A copy of such a journal may stay on the machine whose run died, where it would look like news.
/// Other tools drop the list, which at worst has that copy set aside.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Folded(Vec<(String, usize)>);

impl Folded {
    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Zero for a journal that is not listed.
    pub(crate) fn lines_of(&self, name: &str) -> usize {
        self.0.iter().find(|(known, _)| known == name).map_or(0, |(_, lines)| *lines)
    }

    /// Oldest first.
    pub(crate) fn names(&self) -> impl DoubleEndedIterator<Item = &str> {
        self.0.iter().map(|(name, _)| name.as_str())
    }

    /// Makes this journal the newest entry, unless no line of it was taken in.
    pub(crate) fn add(&mut self, name: &str, lines: usize) {
        if lines == 0 {
            return;
        }
        let lines = lines.max(self.lines_of(name));
        self.0.retain(|(known, _)| known != name);
        self.0.push((name.to_owned(), lines));
        self.0.drain(..self.0.len().saturating_sub(KEPT));
    }

    pub(crate) fn add_all(&mut self, other: &Self) {
        for (name, lines) in &other.0 {
            self.add(name, *lines);
        }
    }
}
