//! An object that exists, and reading it again.

use std::sync::Arc;

use orogen_plan::Event;
use orogen_provider::RemoteObject;
use orogen_state::Object;
use orogen_value::{Marks, Path, Value};

use super::Objects;
use crate::calls::Handle;
use crate::eval::{Instance, id_of, mark_sensitive};
use crate::walk::Outcome;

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
    /// Asks the provider what the object is like now. `None` if it is gone.
    pub async fn read(
        &self,
        handle: &Handle,
        instance: Option<&Instance<'_>>,
        last: Existing,
    ) -> Outcome<Option<Existing>> {
        let (addr, deposed, before) = (&handle.addr, handle.deposed, last.shown(handle));
        self.run.may_continue()?;
        self.run.emit(Event::RefreshStart { addr, deposed, id: id_of(&before) });
        let Existing { stored, remote } = last;
        let answer = self.call(handle, move |calls| calls.refresh(&remote)).await;
        let now = Existing { stored, remote: self.answer(answer, handle, instance, &[&before])? };
        self.run.emit(Event::RefreshComplete { addr, deposed, id: id_of(&now.shown(handle)) });
        Ok((!now.remote.state.is_null()).then_some(now))
    }
}
