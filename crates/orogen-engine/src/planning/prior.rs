//! The state that apply starts from: each object in its provider's current schema, and as it really is.

use std::cell::{Cell, RefCell};
use std::sync::Arc;

use foldhash::HashMap;
use orogen_addr::{AbsResource, ConfigResource, ResourceInstance};
use orogen_plan::{Action, Change};
use orogen_state::{Mutation, Object, State};
use orogen_value::Value;

use super::MovedState;
use super::changes::no_change;
use super::read_ahead::ReadAhead;
use crate::calls::{self, Handle};
use crate::eval::{Evaluation, Instance, conceal_alike};
use crate::objects::{Existing, Objects};
use crate::program::NodeId;
use crate::walk::Outcome;

pub struct PriorState<'p, 'r> {
    eval: &'p Evaluation<'r>,
    objects: &'p Objects<'p, 'r>,
    moved: &'p MovedState<'p>,
    /// The stored resources of each configured block, and those that have none.
    pub stored_of: HashMap<NodeId, Vec<&'p AbsResource>>,
    pub unconfigured: Vec<&'p AbsResource>,
    pub state: RefCell<State>,
    pub drift: RefCell<Vec<Change>>,
    /// Data sources that gave another result than last time.
    pub reread: RefCell<Vec<ResourceInstance>>,
    /// Whether what the state records of some object, beside its attributes, has changed.
    pub records_change: Cell<bool>,
    pub ahead: ReadAhead,
}

impl<'p, 'r> PriorState<'p, 'r> {
    pub fn new(eval: &'p Evaluation<'r>, objects: &'p Objects<'p, 'r>, moved: &'p MovedState<'p>) -> Self {
        let (mut stored_of, mut unconfigured) = (HashMap::<_, Vec<_>>::default(), Vec::new());
        for resource in moved.state.resources.keys() {
            match eval.program.find_resource(&resource.config()) {
                Some(node) => stored_of.entry(node).or_default().push(resource),
                None => unconfigured.push(resource),
            }
        }
        let (state, (drift, reread, records_change, ahead)) =
            (RefCell::new(State::clone(&moved.state)), Default::default());
        Self { eval, objects, moved, stored_of, unconfigured, state, drift, reread, records_change, ahead }
    }

    /// A change of the object that does nothing yet.
    pub fn blank_change(&self, handle: &Handle, before: Value) -> Change {
        let moved_from = self.moved.origin(&handle.addr).map(|(old, _)| old.clone());
        let blank = no_change(handle.addr.clone(), &handle.provider_config, handle.provider_key.clone(), before);
        Change { moved_from, deposed: handle.deposed, ..blank }
    }

    /// The stored object in the provider's current schema, if there is one. With `refresh`, as it is now.
    pub async fn load(
        &self,
        handle: &Handle,
        instance: Option<&Instance<'r>>,
        refresh: bool,
    ) -> Outcome<Option<Existing>> {
        let Some(stored) = self.moved.state.object(&handle.addr, handle.deposed) else { return Ok(None) };
        let (remote, diagnostics) = match self.ahead.take_upgrade(handle) {
            Some(answer) => answer,
            None => self.objects.upgrade(handle, stored, self.moved.other_type(&handle.addr)).await,
        };
        let secrets = if diagnostics.is_empty() { Value::dynamic() } else { calls::decode(stored, &handle.schema) };
        let remote = self.objects.answer((remote, diagnostics), handle, instance, &[&secrets])?;
        let mut existing = Existing { stored: Arc::clone(stored), remote };
        if let Some(config) = instance.and_then(|instance| self.eval.config_with_concealed(instance)) {
            let concealed = conceal_alike(&existing.marked(), &config).concealed_paths();
            existing = existing.concealing(&concealed);
        }
        if refresh { self.refresh(handle, instance, existing).await } else { Ok(Some(existing)) }
    }

    /// Reads the object again, and notes any drift. `None` if it is gone.
    pub async fn refresh(
        &self,
        handle: &Handle,
        instance: Option<&Instance<'r>>,
        last: Existing,
    ) -> Outcome<Option<Existing>> {
        let before = last.shown(handle);
        let refreshed = self.objects.read(handle, instance, last, self.ahead.take_read(handle)).await?;
        let after = refreshed.as_ref().map_or_else(|| handle.schema.block.null_value(), |now| now.shown(handle));
        if handle.deposed.is_none() && after.known_equality(&before) != Some(true) {
            let action = if after.is_null() { Action::Delete } else { Action::Update };
            self.drift.borrow_mut().push(Change { action, after, ..self.blank_change(handle, before) });
        }
        Ok(refreshed)
    }

    /// Puts the object, or its absence, into the state.
    pub fn keep(&self, handle: &Handle, existing: Option<&Existing>, amend: impl FnOnce(&mut Object)) -> Outcome {
        let mut kept = None;
        if let Some(Existing { stored, remote }) = existing {
            let encoded = calls::encode(remote, &handle.schema, Object::clone(stored));
            let mut object = self.eval.run.check(encoded.map_err(|error| error.about(&handle.addr)))?;
            amend(&mut object);
            let is_same = object == **stored;
            if !is_same
                && (object.dependencies != stored.dependencies
                    || object.create_before_destroy != stored.create_before_destroy)
            {
                self.records_change.set(true);
            }
            kept = Some(if is_same { Arc::clone(stored) } else { Arc::new(object) });
        }
        self.state.borrow_mut().apply(handle.mutation(kept));
        Ok(())
    }

    /// Apply never visits an unchanged object, so what its block now says is recorded here. An object that will
    /// change has both its old and its new dependencies until it does. `settled` is the value of one that will not.
    pub fn keep_configured(
        &self,
        handle: &Handle,
        instance: &Instance<'r>,
        existing: Option<&Existing>,
        creates_first: bool,
        settled: Option<&Value>,
    ) -> Outcome {
        if existing.is_none() && !self.moved.has(&instance.addr) {
            return Ok(());
        }
        self.keep(handle, existing, |object| {
            let old = Arc::clone(&object.dependencies);
            self.eval.describe_block(instance, object);
            object.create_before_destroy = creates_first;
            if let Some(value) = settled {
                object.memo.concealed_paths = value.concealed_paths();
                return;
            }
            // The peers list the name that a dependency has moved from beside its new one.
            let retired = self.moved.retired_dependencies(&instance.addr);
            if old != object.dependencies || !retired.is_empty() {
                object.dependencies = merged(&[&old, &retired, &object.dependencies]);
            }
        })
    }

    /// Stores the result of a data source.
    pub fn keep_data(&self, mutation: Mutation) {
        if let Mutation::Set { addr, object, .. } = &mutation
            && self.moved.state.object(addr, None).is_some_and(|old| old.attributes != object.attributes)
        {
            self.reread.borrow_mut().push(addr.clone());
        }
        self.state.borrow_mut().apply(mutation);
    }

    pub fn remove_data(&self, addr: &ResourceInstance) {
        self.state.borrow_mut().apply(Mutation::Remove { addr: addr.clone(), deposed: None });
    }

    pub fn finish(&self) -> State {
        let mut state = self.state.take();
        state.apply(Mutation::PruneEmpty);
        // An entry that a failed apply left empty outlives its block until an apply succeeds, as in the peers.
        for &resource in &self.unconfigured {
            let stored = &self.moved.state.resources[resource];
            if stored.instances.is_empty() {
                state.apply(Mutation::Declare { resource: resource.clone(), provider: stored.provider.clone() });
            }
        }
        state
    }
}

fn merged(lists: &[&[ConfigResource]]) -> Arc<[ConfigResource]> {
    let mut all = lists.concat();
    all.sort_by_cached_key(ToString::to_string);
    all.dedup();
    all.into()
}
