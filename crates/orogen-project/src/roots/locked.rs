//! Takes the locks of many roots, and holds them.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use orogen_config::Config;
use orogen_plan::{Observer, Plan, Silent};
use orogen_state::OutputState;
use orogen_syntax::Diagnostics;
use orogen_value::Str;

use super::Roots;
use super::each::{cut_short, side_by_side};
use super::exchange::Exchange;
use super::graph::Edges;
use super::member::Member;
use super::plan::PlannedRoots;
use super::schedule::{Task, locked};
use crate::backend::Owners;
use crate::error::{Fallible, error};
use crate::run::{Locked, Prepared, Purpose};

/// Gives each root an observer of its own, on the thread that runs it.
pub trait Watcher: Sync {
    /// For while the root is planned, or else while `applying` is applied.
    fn observer<'a>(&'a self, root: &'a str, applying: Option<&'a Plan>) -> Box<dyn Observer + 'a>;
}

impl Watcher for Silent {
    fn observer<'a>(&'a self, _: &'a str, _: Option<&'a Plan>) -> Box<dyn Observer + 'a> {
        Box::new(Silent)
    }
}

/// The chosen roots, each with its state locked. Dropping it releases every lock.
pub struct LockedRoots<'r> {
    pub(super) roots: &'r Roots,
    /// These three have one position for each root.
    pub(super) members: Vec<&'r Member>,
    pub(super) locks: Vec<Mutex<Locked<'r>>>,
    providers: Vec<usize>,
    pub(super) exchange: Arc<Exchange>,
    _exit_deferred: Box<dyn Send + Sync>,
}

impl Roots {
    /// Loads every chosen root, and only then locks them.
    pub fn lock(&self, purpose: Purpose) -> Fallible<LockedRoots<'_>> {
        let (members, edges) = self.connect()?;
        let prepared = self.each(&members, |_| 0, |member| member.root()?.prepare(purpose))?;
        Ok(self.lock_all(members, edges, prepared, |locked| (locked, ()))?.0)
    }

    /// Takes the locks one by one in the order of their states, so that two runs never wait for each other, and then
    /// reads the states side by side. `split` parts what each root is prepared for into its lock and the rest.
    pub(super) fn lock_all<'r, T, U: Send>(
        &'r self,
        members: Vec<&'r Member>,
        edges: Edges,
        prepared: Vec<Prepared<'r, T>>,
        split: fn(T) -> (Locked<'r>, U),
    ) -> Fallible<(LockedRoots<'r>, Vec<U>)> {
        let (mut owners, mut turns) = (Owners::default(), Vec::new());
        for (position, (member, prepared)) in members.iter().zip(&prepared).enumerate() {
            let state = prepared.state_id().map_err(|errors| member.label(errors))?;
            if let Some(first) = owners.claim(&state, position) {
                let detail = format!("They are {} and {}.", members[first].name(), member.name());
                return Err(error("Two roots have one state", detail));
            }
            turns.push((state, position));
        }
        turns.sort();
        let exit_deferred = self.frontend.defer_exit();
        let mut claims = BTreeMap::new();
        for (_, position) in turns {
            if self.options.root.cancel.is_raised() {
                return Err(cut_short(&self.options));
            }
            claims.insert(position, prepared[position].take_lock().map_err(|errors| members[position].label(errors))?);
        }
        let exchange = Exchange::new(owners, members.iter().map(|member| member.name().to_owned()).collect(), edges);
        let providers: Vec<_> = prepared.iter().map(|prepared| prepared.providers).collect();
        let jobs = prepared.into_iter().zip(claims).zip(providers.iter().copied());
        let finished = side_by_side(&self.options, jobs, |(prepared, (position, claim))| {
            let finished = prepared.finish(claim, Some(exchange.seen_by(position)));
            let (lock, rest) = split(finished.map_err(|errors| members[position].label(errors))?);
            // A plugin may have been started for its schemas.
            lock.end_providers();
            exchange.note_stored(position, lock.state());
            Ok((Mutex::new(lock), rest))
        })?;
        let (locks, rest) = finished.into_iter().unzip();
        Ok((LockedRoots { roots: self, members, locks, providers, exchange, _exit_deferred: exit_deferred }, rest))
    }
}

impl LockedRoots<'_> {
    /// The configuration of each root in [`PlannedRoots::plans`].
    pub fn configs(&self, planned: &PlannedRoots) -> Vec<Arc<Config>> {
        planned.each().map(|(position, _)| Arc::clone(locked(&self.locks[position]).config())).collect()
    }

    /// As they were read, or as the last apply left them.
    pub fn outputs(&self) -> impl Iterator<Item = (&str, BTreeMap<Str, OutputState>)> {
        self.members.iter().zip(&self.locks).map(|(member, lock)| (member.name(), locked(lock).state().outputs.clone()))
    }

    /// Releases every lock, even if some cannot be.
    pub fn unlock(self) -> Fallible<()> {
        // An interrupt must not keep a lock from being released.
        let mut options = self.roots.options.clone();
        options.root.cancel = Default::default();
        let jobs = self.members.into_iter().zip(self.locks).map(|job| (job, 0));
        let unlock = |(member, lock): (&Member, Mutex<Locked>)| -> Result<(), Diagnostics> {
            let lock = lock.into_inner().unwrap_or_else(std::sync::PoisonError::into_inner);
            lock.unlock().map_err(|errors| member.label(errors))
        };
        side_by_side(&options, jobs, unlock).map(drop)
    }

    /// A task for each root, which waits for those that `edges` give it.
    pub(super) fn tasks(&self, edges: &Edges) -> Vec<Task> {
        let task = |(after, &providers): (&std::collections::BTreeSet<usize>, _)| Task {
            after: after.iter().copied().collect(),
            providers,
        };
        edges.iter().zip(&self.providers).map(task).collect()
    }
}
