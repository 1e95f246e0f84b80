//! The caps on work that is under way. Work that waits only for the journal may lend its slot out.

use std::cell::Cell;

use orogen_addr::ProviderSource;
use orogen_config::Config;
use orogen_syntax::{Diagnostic, Diagnostics};

use crate::Parallelism;

/// An index of the providers that have a limit of their own, from 1. All other work shares the first lane.
pub type Lane = usize;

pub struct Slots {
    all: Pool,
    lanes: Vec<Pool>,
    /// For each lane but the first: the name that its limit was given under, and the source that the root means by it.
    names: Vec<(String, ProviderSource)>,
    /// The lane of the work that is being polled.
    pub(super) current: Cell<Lane>,
    /// How much work has lent its slot out, and how much may.
    aside: Cell<usize>,
    room_aside: Cell<usize>,
}

struct Pool {
    limit: usize,
    taken: Cell<usize>,
}

impl Pool {
    fn new(limit: usize) -> Self {
        Self { limit: limit.max(1), taken: Cell::new(0) }
    }

    fn has_room(&self) -> bool {
        self.taken.get() < self.limit
    }
}

impl Slots {
    pub fn new(parallelism: &Parallelism, config: &Config) -> Self {
        let limits = &parallelism.by_provider;
        Self {
            all: Pool::new(parallelism.in_all()),
            lanes: [parallelism.shared()].into_iter().chain(limits.values().copied()).map(Pool::new).collect(),
            names: limits.keys().map(|name| (name.clone(), config.root().provider_source(name))).collect(),
            current: Cell::new(0),
            aside: Cell::new(0),
            room_aside: Cell::new(0),
        }
    }

    pub(super) fn lanes(&self) -> usize {
        self.lanes.len()
    }

    pub fn lane_of(&self, provider: &ProviderSource) -> Lane {
        self.names.iter().position(|(name, local)| is_meant(name, local, provider)).map_or(0, |position| position + 1)
    }

    /// For a lane that admits no work: the name of its limit, unless what stops it is the limit in all.
    pub(super) fn limit_reached(&self, lane: Lane) -> Option<&str> {
        let (name, _) = self.names.get(lane.checked_sub(1)?)?;
        (!self.lanes[lane].has_room()).then_some(name)
    }

    pub(super) fn admits_new_work(&self, lane: Lane) -> bool {
        let under_way = self.all.taken.get() + self.aside.get();
        self.has_room(lane) && under_way < self.all.limit.saturating_add(self.room_aside.get())
    }

    fn has_room(&self, lane: Lane) -> bool {
        self.all.has_room() && self.lanes[lane].has_room()
    }

    pub(super) fn take(&self) {
        [&self.all, &self.lanes[self.current.get()]].iter().for_each(|pool| pool.taken.update(|taken| taken + 1));
    }

    pub(super) fn release(&self) {
        [&self.all, &self.lanes[self.current.get()]].iter().for_each(|pool| pool.taken.update(|taken| taken - 1));
    }

    pub fn set_room_aside(&self, room: usize) {
        self.room_aside.set(room);
    }

    /// Lends the caller's slot out, if there is room. It must come back before it makes a call, or ends.
    pub fn step_aside(&self) -> bool {
        // A provider with a limit of its own would fill the room with work that waits for it.
        let has_room = self.room_aside.get() > 0 && self.lanes.len() == 1;
        if has_room {
            self.release();
            self.aside.set(self.aside.get() + 1);
        }
        has_room
    }

    /// Takes a slot again, if one is free.
    pub fn come_back(&self) -> bool {
        let is_free = self.has_room(self.current.get());
        if is_free {
            self.take();
            self.aside.set(self.aside.get() - 1);
        }
        is_free
    }
}

/// `local` is the source that the root module means by `name`.
fn is_meant(name: &str, local: &ProviderSource, provider: &ProviderSource) -> bool {
    local == provider || provider.name == name || (name.contains('/') && provider.to_string().ends_with(name))
}

impl Parallelism {
    /// A warning for each limit that is for no provider of these configurations.
    pub fn unused_limits(&self, configs: &[&Config]) -> Diagnostics {
        let uses = |config: &Config, name: &str| {
            let local = config.root().provider_source(name);
            local.is_builtin() || config.provider_requirements().keys().any(|it| is_meant(name, &local, it))
        };
        let warning = |name| {
            let detail = format!("-provider-parallelism names {name:?}, which no configuration here uses.");
            Diagnostic::warning("A limit is for no provider", detail)
        };
        self.by_provider.keys().filter(|name| !configs.iter().any(|config| uses(config, name))).map(warning).collect()
    }
}
