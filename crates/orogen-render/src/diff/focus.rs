//! The paths that matter at one place in a value, narrowed step by step as the comparison descends.

use orogen_value::{Path, PathStep};

#[derive(Clone, Default)]
pub(crate) struct Focus<'a> {
    /// What is left of the paths that force replacement.
    replace: Vec<&'a [PathStep]>,
    /// What is left of the paths whose changes are shown; `None` shows everything.
    relevant: Option<Vec<&'a [PathStep]>>,
    /// Everything one step down forces replacement.
    hands_down: bool,
}

impl<'a> Focus<'a> {
    pub fn replacing(paths: &'a [Path]) -> Self {
        Self { replace: paths.iter().map(Vec::as_slice).collect(), ..Self::default() }
    }

    /// Treats whatever lies outside the paths as unchanged.
    pub fn limited_to(paths: Vec<&'a [PathStep]>) -> Self {
        Self { relevant: unless_whole(paths), ..Self::default() }
    }

    pub(super) fn forces_replacement(&self) -> bool {
        self.replace.iter().any(|path| path.is_empty())
    }

    pub(super) fn is_relevant(&self) -> bool {
        self.relevant.as_ref().is_none_or(|paths| !paths.is_empty())
    }

    pub(super) fn key(&self, name: &str) -> Self {
        self.step(|step| matches!(step, PathStep::Attr(key) | PathStep::Key(key) if key == name))
    }

    pub(super) fn index(&self, index: usize) -> Self {
        self.step(|step| *step == PathStep::Index(index))
    }

    /// For collections whose elements move about: if any of it is relevant, all of it is.
    pub(super) fn wholly_relevant(&self) -> Self {
        Self { relevant: None, ..self.clone() }
    }

    /// For collections that have no line of their own to carry the note about replacement.
    pub(super) fn handed_down(&self) -> Self {
        Self { hands_down: self.forces_replacement(), ..self.clone() }
    }

    pub(super) fn without_replacement(&self) -> Self {
        Self { relevant: self.relevant.clone(), ..Self::default() }
    }

    fn step(&self, matches: impl Fn(&PathStep) -> bool) -> Self {
        let follow = |paths: &[&'a [PathStep]]| -> Vec<&'a [PathStep]> {
            let split = paths.iter().filter_map(|path| path.split_first());
            split.filter(|(first, _)| matches(first)).map(|(_, rest)| rest).collect()
        };
        let mut replace = follow(&self.replace);
        if self.hands_down {
            replace.push(&[]);
        }
        Self { replace, relevant: self.relevant.as_deref().map(follow).and_then(unless_whole), hands_down: false }
    }
}

fn unless_whole(paths: Vec<&[PathStep]>) -> Option<Vec<&[PathStep]>> {
    paths.iter().all(|path| !path.is_empty()).then_some(paths)
}
