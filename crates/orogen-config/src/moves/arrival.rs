//! Adds objects to a state without stopping the moves that are yet to be applied to it.

use orogen_addr::ResourceInstance;

use super::Moves;

/// A move that new objects would be in the way of.
pub struct Stopped {
    pub old: ResourceInstance,
    pub new: ResourceInstance,
}

impl Moves<'_> {
    /// A move among the `stored` objects that would not happen beside the `added` ones.
    pub fn stopped_by(&self, stored: &[ResourceInstance], added: &[ResourceInstance]) -> Option<Stopped> {
        let afterwards = self.apply(stored.iter().chain(added)).moved;
        let stopped = self.apply(stored).moved.into_iter().filter(|(old, new)| afterwards.get(old) != Some(new));
        let (old, new) = stopped.min_by_key(|(_, new)| (Some(new) != added.first(), new.clone()))?;
        Some(Stopped { old, new })
    }

    /// Where to add an object, so that it ends at `addr` and no move is stopped. That is `addr`, unless its module or
    /// resource is yet to arrive there.
    pub fn address_before(
        &self,
        stored: &[ResourceInstance],
        addr: &ResourceInstance,
    ) -> Result<ResourceInstance, Stopped> {
        let Some(stopped) = self.stopped_by(stored, std::slice::from_ref(addr)) else { return Ok(addr.clone()) };
        let Stopped { old, new } = &stopped;
        let resource = if new.resource == addr.resource { &old.resource } else { &addr.resource };
        let earlier = resource.resource.absolute(old.module()).instance(addr.key.clone());
        let is_free = earlier.type_name() == addr.type_name() && !stored.contains(&earlier);
        let arrives = || self.apply(stored.iter().chain([&earlier])).moved.get(&earlier) == Some(addr);
        if is_free && arrives() && self.stopped_by(stored, std::slice::from_ref(&earlier)).is_none() {
            Ok(earlier)
        } else {
            Err(stopped)
        }
    }
}
