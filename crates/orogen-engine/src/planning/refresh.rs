//! Brings a stored object up to date: to the provider's current schema, and to what really exists.

use std::sync::Arc;

use orogen_addr::{DeposedKey, InstanceKey, ProviderConfig};
use orogen_plan::{Action, Change, Event, PlanMode};
use orogen_provider::RemoteObject;
use orogen_state::{Mutation, Object};
use orogen_value::{Marks, Path, Value};

use super::Planner;
use super::changes::no_change;
use crate::calls::{self, Handle};
use crate::eval::{Instance, conceal_alike, id_of, mark_sensitive};
use crate::walk::Outcome;

/// An object that exists, as far as is known.
#[derive(Clone)]
pub struct Existing {
    /// What the state says beside the attributes.
    pub stored: Arc<Object>,
    pub remote: RemoteObject,
}

/// Where an object is, and how to reach it.
pub struct Subject<'s, 'r> {
    pub handle: Handle,
    pub deposed: Option<DeposedKey>,
    pub provider: &'s ProviderConfig,
    pub provider_key: InstanceKey,
    pub instance: Option<&'s Instance<'r>>,
}

impl Existing {
    /// With the marks that the state records.
    pub fn marked(&self) -> Value {
        self.stored.mark(&self.remote.state)
    }

    /// Records `paths`, and what the schema calls sensitive, for an object that has just been imported.
    pub fn with_marks(mut self, handle: &Handle, paths: &[Path]) -> Self {
        let marked = mark_sensitive(&handle.schema.block, &self.remote.state, paths);
        Arc::make_mut(&mut self.stored).sensitive_paths = marked.paths_marked(Marks::SENSITIVE);
        self
    }

    /// Records that these parts are concealed too.
    pub fn concealing(mut self, paths: &[Path]) -> Self {
        if !paths.is_empty() {
            let all = self.marked().conceal(paths).concealed_paths();
            Arc::make_mut(&mut self.stored).memo.concealed_paths = all;
        }
        self
    }

    /// With the schema's marks too.
    pub fn shown(&self, handle: &Handle) -> Value {
        mark_sensitive(&handle.schema.block, &self.marked(), &[])
    }
}

impl<'r> Planner<'_, 'r> {
    /// A change of the subject that does nothing yet.
    pub(super) fn blank_change(&self, subject: &Subject<'_, 'r>, before: Value) -> Change {
        let addr = &subject.handle.addr;
        // The peers count a move as part of the refresh that precedes a destroy.
        let moved_from = self.moved.origin(addr).filter(|_| !self.destroys_after_refresh()).map(|(old, _)| old.clone());
        Change {
            moved_from,
            deposed: subject.deposed,
            ..no_change(addr.clone(), subject.provider, subject.provider_key.clone(), before)
        }
    }

    /// The stored object in the provider's current schema, if there is one.
    pub(super) async fn load(&self, subject: &Subject<'_, 'r>) -> Outcome<Option<Existing>> {
        let handle = &subject.handle;
        let Some(stored) = self.moved.state.object(&handle.addr, subject.deposed) else { return Ok(None) };
        let other_type =
            self.moved.origin(&handle.addr).filter(|(old, _)| old.type_name() != handle.addr.type_name()).cloned();
        let object = Arc::clone(stored);
        let answer = self.eval.call(handle, move |calls| match other_type {
            Some((old, provider)) => calls.convert(&object, &provider, old.type_name()),
            None => calls.upgrade(&object),
        });
        let (remote, diagnostics) = answer.await;
        let secrets = if diagnostics.is_empty() { Value::dynamic() } else { calls::decode(stored, &handle.schema) };
        let remote = self.eval.answer((remote, diagnostics), handle, subject.instance, &[&secrets])?;
        let existing = Existing { stored: Arc::clone(stored), remote };
        let Some(config) = subject.instance.and_then(|instance| self.eval.config_with_concealed(instance)) else {
            return Ok(Some(existing));
        };
        let concealed = conceal_alike(&existing.marked(), &config).concealed_paths();
        Ok(Some(existing.concealing(&concealed)))
    }

    /// Reads the object again, and notes any drift. `None` if it is gone.
    pub(super) async fn refresh(&self, subject: &Subject<'_, 'r>, existing: Existing) -> Outcome<Option<Existing>> {
        let before = existing.shown(&subject.handle);
        let refreshed = self.read_object(subject, existing).await?;
        let after = refreshed
            .as_ref()
            .map_or_else(|| subject.handle.schema.block.null_value(), |now| now.shown(&subject.handle));
        let is_reported = subject.deposed.is_none() && self.options.mode != PlanMode::Destroy;
        if is_reported && after.known_equality(&before) != Some(true) {
            let action = if after.is_null() { Action::Delete } else { Action::Update };
            self.changes.borrow_mut().drift.push(Change { action, after, ..self.blank_change(subject, before) });
        }
        Ok(refreshed)
    }

    pub(super) async fn read_object(&self, subject: &Subject<'_, 'r>, existing: Existing) -> Outcome<Option<Existing>> {
        let (handle, deposed) = (&subject.handle, subject.deposed);
        let before = existing.shown(handle);
        self.eval.run.may_continue()?;
        self.eval.run.emit(Event::RefreshStart { addr: &handle.addr, deposed, id: id_of(&before) });
        let Existing { stored, remote } = existing;
        let answer = self.eval.call(handle, move |calls| calls.refresh(&remote)).await;
        let existing = Existing { stored, remote: self.eval.answer(answer, handle, subject.instance, &[&before])? };
        self.eval.run.emit(Event::RefreshComplete { addr: &handle.addr, deposed, id: id_of(&existing.shown(handle)) });
        Ok((!existing.remote.state.is_null()).then_some(existing))
    }

    /// Puts the object, or its absence, into the state that apply starts from.
    pub(super) fn keep(
        &self,
        subject: &Subject<'_, 'r>,
        existing: Option<&Existing>,
        amend: impl FnOnce(&mut Object),
    ) -> Outcome {
        let (addr, deposed) = (subject.handle.addr.clone(), subject.deposed);
        let Some(Existing { stored, remote }) = existing else {
            self.state.borrow_mut().apply(Mutation::Remove { addr, deposed });
            return Ok(());
        };
        let mut object = self.eval.run.check(
            calls::encode(remote, &subject.handle.schema, Object::clone(stored)).map_err(|error| error.about(&addr)),
        )?;
        amend(&mut object);
        if self.options.mode == PlanMode::RefreshOnly
            && (object.dependencies != stored.dependencies
                || object.create_before_destroy != stored.create_before_destroy)
        {
            self.records_change.set(true);
        }
        let object = if object == **stored { Arc::clone(stored) } else { Arc::new(object) };
        let (provider, provider_key) = (subject.provider.clone(), subject.provider_key.clone());
        self.state.borrow_mut().apply(Mutation::Set { addr, deposed, provider, provider_key, object });
        Ok(())
    }
}
