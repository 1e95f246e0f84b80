use std::cmp::Ordering;
use std::fmt;
use std::sync::Arc;

use orogen_value::Str;

use crate::InstanceKey;

/// A module in the configuration, as the names of the calls that lead to it.
///
/// Shallower modules sort first, so a module's descendants are not contiguous in a sorted map.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct ModulePath(pub Arc<[Str]>);

impl ModulePath {
    pub fn root() -> Self {
        Self::default()
    }

    pub fn is_root(&self) -> bool {
        self.0.is_empty()
    }

    pub fn steps(&self) -> &[Str] {
        &self.0
    }

    pub fn child(&self, call: impl Into<Str>) -> Self {
        self.0.iter().cloned().chain([call.into()]).collect()
    }

    pub fn parent(&self) -> Option<Self> {
        self.0.split_last().map(|(_, rest)| Self(rest.into()))
    }

    /// Whether this is `ancestor` or lies below it.
    pub fn starts_with(&self, ancestor: &Self) -> bool {
        self.0.starts_with(&ancestor.0)
    }

    /// The module that `relative` names when it is written inside this one.
    pub fn join(&self, relative: &Self) -> Self {
        self.0.iter().chain(relative.steps()).cloned().collect()
    }

    /// The instance that has no key at any step.
    pub fn unkeyed(&self) -> ModuleInstance {
        self.0.iter().map(|call| (call.clone(), InstanceKey::None)).collect()
    }
}

impl FromIterator<Str> for ModulePath {
    fn from_iter<I: IntoIterator<Item = Str>>(calls: I) -> Self {
        Self(calls.into_iter().collect())
    }
}

impl Ord for ModulePath {
    fn cmp(&self, other: &Self) -> Ordering {
        shallow_first(&self.0, &other.0)
    }
}

impl PartialOrd for ModulePath {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

/// Prints `module.a.module.b`, and nothing for the root.
impl fmt::Display for ModulePath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (position, call) in self.0.iter().enumerate() {
            f.write_str(if position == 0 { "module." } else { ".module." })?;
            f.write_str(call)?;
        }
        Ok(())
    }
}

/// One instance of a module, after `count` and `for_each`. It sorts like [`ModulePath`].
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct ModuleInstance(pub Arc<[(Str, InstanceKey)]>);

impl ModuleInstance {
    pub fn root() -> Self {
        Self::default()
    }

    pub fn is_root(&self) -> bool {
        self.0.is_empty()
    }

    pub fn steps(&self) -> &[(Str, InstanceKey)] {
        &self.0
    }

    pub fn child(&self, call: impl Into<Str>, key: InstanceKey) -> Self {
        self.0.iter().cloned().chain([(call.into(), key)]).collect()
    }

    pub fn parent(&self) -> Option<Self> {
        self.0.split_last().map(|(_, rest)| Self(rest.into()))
    }

    /// Whether this is `ancestor` or lies below it, keys included.
    pub fn starts_with(&self, ancestor: &Self) -> bool {
        self.0.starts_with(&ancestor.0)
    }

    /// The instance that `relative` names when it is written inside this one.
    pub fn join(&self, relative: &Self) -> Self {
        self.0.iter().chain(relative.steps()).cloned().collect()
    }

    /// Where this instance ends up when `from` moves to `to`. One outside `from` stays where it is.
    pub fn after_move(&self, from: &Self, to: &Self) -> Self {
        match self.steps().strip_prefix(from.steps()) {
            Some(inner) => to.steps().iter().chain(inner).cloned().collect(),
            None => self.clone(),
        }
    }

    /// The instance at `depth` on the way to this one, or this one if it is no deeper.
    pub fn prefix(&self, depth: usize) -> Self {
        if depth < self.0.len() { Self(self.0[..depth].into()) } else { self.clone() }
    }

    /// The instances on the way to this one, from the root to itself.
    pub fn prefixes(&self) -> impl Iterator<Item = Self> {
        (0..=self.0.len()).map(|depth| self.prefix(depth))
    }

    /// The deepest instance on the way to this one that `other` is, or lies below, an instance of.
    pub fn shared_with(&self, other: &ModulePath) -> Self {
        self.prefix(self.calls().zip(other.steps()).take_while(|(ours, theirs)| ours == theirs).count())
    }

    pub fn path(&self) -> ModulePath {
        if self.is_root() {
            return ModulePath::root();
        }
        self.calls().cloned().collect()
    }

    /// Whether [`Self::path`] equals `path`, without building it.
    pub fn is_instance_of(&self, path: &ModulePath) -> bool {
        self.calls().eq(path.steps())
    }

    pub fn has_keys(&self) -> bool {
        self.0.iter().any(|(_, key)| !key.is_none())
    }

    fn calls(&self) -> impl Iterator<Item = &Str> {
        self.0.iter().map(|(call, _)| call)
    }
}

impl FromIterator<(Str, InstanceKey)> for ModuleInstance {
    fn from_iter<I: IntoIterator<Item = (Str, InstanceKey)>>(steps: I) -> Self {
        Self(steps.into_iter().collect())
    }
}

impl Ord for ModuleInstance {
    fn cmp(&self, other: &Self) -> Ordering {
        shallow_first(&self.0, &other.0)
    }
}

impl PartialOrd for ModuleInstance {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

/// Prints `module.a[0].module.b`, and nothing for the root.
impl fmt::Display for ModuleInstance {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (position, (call, key)) in self.0.iter().enumerate() {
            f.write_str(if position == 0 { "module." } else { ".module." })?;
            f.write_str(call)?;
            key.fmt(f)?;
        }
        Ok(())
    }
}

fn shallow_first<T: Ord>(left: &[T], right: &[T]) -> Ordering {
    if std::ptr::eq(left, right) {
        return Ordering::Equal;
    }
    left.len().cmp(&right.len()).then_with(|| left.cmp(right))
}
