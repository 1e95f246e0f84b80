//! Marks that travel with a value through every computation.

use std::ops::{BitOr, BitOrAssign};

use serde::{Deserialize, Serialize};

use crate::{Path, Value};

/// A set of marks. Saved plans hold these bits.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Marks(u8);

impl Marks {
    pub const NONE: Marks = Marks(0);
    /// Must not be shown.
    pub const SENSITIVE: Marks = Marks(1);
    /// Must not be stored.
    pub const EPHEMERAL: Marks = Marks(2);
    /// Stands for its type: the result of the console's `type` function.
    pub const TYPE: Marks = Marks(4);
    /// Must not be shown to people, and is otherwise an ordinary value. It marks a secret where the peers lose track
    /// of it, so it must never refuse a configuration, change an action or reach the lists that they read.
    pub const CONCEALED: Marks = Marks(8);
    /// Either of the marks that keep a value from people.
    pub const HIDDEN: Marks = Marks(1 | 8);
    pub const ALL: Marks = Marks(15);

    /// Whether every mark of `other` is present.
    pub fn contains(self, other: Marks) -> bool {
        self.0 & other.0 == other.0
    }

    /// Whether any mark of `other` is present.
    pub fn intersects(self, other: Marks) -> bool {
        self.0 & other.0 != 0
    }

    pub fn without(self, other: Marks) -> Marks {
        Marks(self.0 & !other.0)
    }

    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    /// Whether these marks bar a value from places that need an open one, such as keys and import ids.
    pub fn restrict_use(self) -> bool {
        !self.without(Marks::CONCEALED).is_empty()
    }
}

impl BitOr for Marks {
    type Output = Marks;

    fn bitor(self, other: Marks) -> Marks {
        Marks(self.0 | other.0)
    }
}

impl BitOrAssign for Marks {
    fn bitor_assign(&mut self, other: Marks) {
        self.0 |= other.0;
    }
}

impl Value {
    /// The marks on this value itself, not those on its elements.
    #[inline]
    pub fn marks(&self) -> Marks {
        self.marks
    }

    /// The marks on this value and on everything inside it, in constant time.
    #[inline]
    pub fn deep_marks(&self) -> Marks {
        self.marks | self.summary().marks
    }

    /// This value with more marks.
    #[inline]
    pub fn marked(&self, marks: Marks) -> Value {
        self.clone().into_marked(marks)
    }

    /// As [`Value::marked`], without the clone.
    #[inline]
    pub fn into_marked(mut self, marks: Marks) -> Value {
        self.marks |= marks;
        self
    }

    /// This value without its own marks. Its elements keep theirs.
    pub fn unmarked(&self) -> Value {
        Value { kind: self.kind.clone(), marks: Marks::NONE }
    }

    pub fn unmarked_deep(&self) -> Value {
        self.without_marks_deep(Marks::ALL)
    }

    pub fn without_marks_deep(&self, marks: Marks) -> Value {
        let mut value = if self.summary().marks.intersects(marks) {
            self.map_children(|_, child| child.without_marks_deep(marks))
        } else {
            self.clone()
        };
        value.marks = value.marks.without(marks);
        value
    }

    /// The paths of the parts that carry any of these marks, parents before their elements.
    pub fn paths_marked(&self, marks: Marks) -> Vec<Path> {
        let mut paths = Vec::new();
        self.walk(|path, value| {
            if value.marks.intersects(marks) {
                paths.push(path.to_vec());
            }
            value.summary().marks.intersects(marks)
        });
        paths
    }

    /// This value with marks added at the paths. A path that leads nowhere is ignored.
    pub fn mark_paths(&self, paths: &[Path], marks: Marks) -> Value {
        self.mark_below(paths.iter().map(Vec::as_slice).collect(), marks)
    }

    /// The paths of the parts that are [`Marks::CONCEALED`].
    pub fn concealed_paths(&self) -> Vec<Path> {
        if self.deep_marks().contains(Marks::CONCEALED) { self.paths_marked(Marks::CONCEALED) } else { Vec::new() }
    }

    /// This value with [`Marks::CONCEALED`] at the paths. A path that runs into an unknown conceals all of it.
    pub fn conceal(&self, paths: &[Path]) -> Value {
        if paths.is_empty() {
            return self.clone();
        }
        let known_length = |path: &Path| {
            let is_unknown = |length: &usize| self.at(&path[..*length]).is_some_and(|part| !part.is_known());
            (0..path.len()).find(is_unknown).unwrap_or(path.len())
        };
        self.mark_below(paths.iter().map(|path| &path[..known_length(path)]).collect(), Marks::CONCEALED)
    }

    /// This value with no mark but [`Marks::CONCEALED`].
    pub fn only_concealed(&self) -> Value {
        self.without_marks_deep(Marks::ALL.without(Marks::CONCEALED))
    }

    fn mark_below(&self, paths: Vec<&[crate::PathStep]>, marks: Marks) -> Value {
        let own = if paths.iter().any(|path| path.is_empty()) { marks } else { Marks::NONE };
        let mut by_child: Vec<_> = paths
            .iter()
            .filter_map(|path| path.split_first())
            .filter_map(|(step, rest)| Some((self.position(step)?, rest)))
            .collect();
        if by_child.is_empty() {
            return self.marked(own);
        }
        by_child.sort_by_key(|(position, _)| *position);
        let mut groups = by_child.chunk_by(|a, b| a.0 == b.0).peekable();
        self.map_children(|position, child| match groups.next_if(|group| group[0].0 == position) {
            Some(group) => child.mark_below(group.iter().map(|(_, rest)| *rest).collect(), marks),
            None => child.clone(),
        })
        .into_marked(own)
    }
}
