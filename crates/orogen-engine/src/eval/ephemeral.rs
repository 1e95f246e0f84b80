//! Ephemeral resources: opened in each phase that needs them, renewed while it lasts, and closed at its end.

use std::time::{Instant, SystemTime};

use orogen_plan::{EphemeralPhase, Event};
use orogen_provider::rules::planned_data_read;
use orogen_provider::{Answer, Lease};
use orogen_value::{Marks, Value};

use super::{Configured, Evaluation, Instance, OnFailure, locate, mark_as_configured};
use crate::calls::Handle;
use crate::walk::Outcome;

pub struct OpenResource {
    handle: Handle,
    lease: Lease,
}

impl<'r> Evaluation<'r> {
    /// With `postponed`, or a configuration that is not known yet, it stays closed and its results are unknown.
    pub async fn open_ephemeral(&self, instance: &Instance<'r>, postponed: bool, on_failure: OnFailure) -> Outcome {
        let Configured { marked, plain } = self.configure(instance, on_failure)?;
        let shown = |value: &Value| mark_as_configured(instance.schema(), value, &marked).marked(Marks::EPHEMERAL);
        if postponed || !plain.is_wholly_known() {
            return self.settle(instance, shown(&planned_data_read(instance.schema(), &plain)), on_failure);
        }
        let handle = self.instance_handle(instance, &self.instance_provider_key(instance)?).await?;
        let began = self.begin_phase(&handle, EphemeralPhase::Open);
        let (opened, diagnostics) = self.call(&handle, move |calls| calls.open_ephemeral(&plain)).await;
        let result = opened.map(|opened| {
            self.leases.borrow_mut().push(OpenResource { handle: handle.clone(), lease: opened.lease });
            opened.result
        });
        let result = self.answer((result, diagnostics), &handle, Some(instance), &[&marked]);
        self.end_phase(&handle, EphemeralPhase::Open, began, result.is_err());
        self.settle(instance, shown(&result?), on_failure)
    }

    /// Renews what is due. A failure halts the walk, since whatever uses the resource would fail on it.
    pub fn renew_ephemeral(&self) {
        for OpenResource { handle, lease } in self.leases.borrow_mut().iter_mut() {
            if lease.renew_at.take_if(|due| *due <= SystemTime::now()).is_none() {
                continue;
            }
            let renew = || handle.provider.renew_ephemeral(handle.addr.type_name(), &lease.private);
            match self.in_phase(handle, EphemeralPhase::Renew, renew) {
                Some(renewed) => *lease = renewed,
                None => self.run.halt(),
            }
        }
    }

    /// Closes in reverse order, so each is closed before what it was opened with.
    pub fn close_ephemeral(&self) {
        for OpenResource { handle, lease } in self.leases.take().iter().rev() {
            let close = || Answer {
                value: Some(()),
                diagnostics: handle.provider.close_ephemeral(handle.addr.type_name(), &lease.private),
            };
            self.in_phase(handle, EphemeralPhase::Close, close);
        }
    }

    fn in_phase<T>(&self, handle: &Handle, phase: EphemeralPhase, call: impl FnOnce() -> Answer<T>) -> Option<T> {
        let began = self.begin_phase(handle, phase);
        let answer = call();
        let failed = self.run.report(locate(answer.diagnostics, None, None, &handle.addr, &[])).is_err();
        self.end_phase(handle, phase, began, failed);
        answer.value.filter(|_| !failed)
    }

    fn begin_phase(&self, handle: &Handle, phase: EphemeralPhase) -> Instant {
        self.run.emit(Event::EphemeralStart { addr: &handle.addr, phase });
        Instant::now()
    }

    fn end_phase(&self, handle: &Handle, phase: EphemeralPhase, began: Instant, failed: bool) {
        self.run.emit(Event::EphemeralEnd { addr: &handle.addr, phase, failed, elapsed: began.elapsed() });
    }
}
