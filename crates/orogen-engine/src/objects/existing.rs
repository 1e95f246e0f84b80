//! An object that exists, and reading it again.

use std::sync::Arc;

use orogen_addr::{ProviderSource, ResourceInstance};
use orogen_plan::Event;
use orogen_provider::RemoteObject;
use orogen_state::Object;
use orogen_value::{Marks, Path, Value};

use super::Objects;
use crate::calls::Handle;
use crate::eval::{Instance, id_of, mark_sensitive};
use crate::walk::Outcome;

pub type RemoteAnswer = (Option<RemoteObject>, orogen_syntax::Diagnostics);

/// An object that exists, as far as is known.
#[derive(Clone)]
pub struct Existing {
    /// What the state says beside the attributes.
    pub stored: Arc<Object>,
    pub remote: RemoteObject,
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

impl Objects<'_, '_> {
    /// The stored object in the provider's current schema. `origin` is the type that a `moved` block brings it from.
    pub async fn upgrade(
        &self,
        handle: &Handle,
        stored: &Arc<Object>,
        origin: Option<(ResourceInstance, ProviderSource)>,
    ) -> RemoteAnswer {
        let object = Arc::clone(stored);
        self.call(handle, "upgrade", move |calls| match origin {
            Some((old, provider)) => calls.convert(&object, &provider, old.type_name()),
            None => calls.upgrade(&object),
        })
        .await
    }

    pub async fn refresh(&self, handle: &Handle, last: RemoteObject) -> RemoteAnswer {
        self.call(handle, "read", move |calls| calls.refresh(&last)).await
    }

    /// What the object is like now; `None` if it is gone. The provider is asked, unless it has answered `early`.
    pub async fn read(
        &self,
        handle: &Handle,
        instance: Option<&Instance<'_>>,
        last: Existing,
        early: Option<RemoteAnswer>,
    ) -> Outcome<Option<Existing>> {
        let (addr, deposed, before) = (&handle.addr, handle.deposed, last.shown(handle));
        self.run.may_continue()?;
        self.run.emit(Event::RefreshStart { addr, deposed, id: id_of(&before) });
        let Existing { stored, remote } = last;
        let answer = match early {
            Some(answer) => answer,
            None => self.refresh(handle, remote).await,
        };
        let now = Existing { stored, remote: self.answer(answer, handle, instance, &[&before])? };
        self.run.emit(Event::RefreshComplete { addr, deposed, id: id_of(&now.shown(handle)) });
        Ok((!now.remote.state.is_null()).then_some(now))
    }
}
