//! Ephemeral resources: opened in each phase that needs them, renewed while it lasts, and closed at its end.

use std::task::Poll;
use std::time::{Instant, SystemTime};

use orogen_plan::{EphemeralPhase, Event};
use orogen_provider::{Answer, Lease};
use orogen_value::{Marks, Value};

use super::Objects;
use crate::calls::Handle;
use crate::eval::{Configured, Instance, foreseen, mark_as_configured};
use crate::walk::{Outcome, Pending, poll};

pub struct OpenResource {
    handle: Handle,
    lease: Lease,
    /// A renewal that a worker is making, and when it began.
    renewal: Option<(Pending<'static, Answer<Lease>>, Instant)>,
}

impl<'r> Objects<'_, 'r> {
    /// With `postponed`, or a configuration that is not known yet, it stays closed and its results are unknown.
    pub async fn open_ephemeral(&self, instance: &Instance<'r>, postponed: bool) -> Outcome {
        let Configured { marked, plain } = self.eval.configure(instance)?;
        let settle = |value: Value| self.eval.settle(instance, value.marked(Marks::EPHEMERAL));
        if postponed || !plain.is_wholly_known() {
            return settle(foreseen(instance.schema(), &marked));
        }
        let handle = self.instance_handle(instance, self.eval.instance_provider_key(instance)?).await?;
        let began = self.begin_phase(&handle, EphemeralPhase::Open);
        let (opened, diagnostics) = self.call(&handle, "open", move |calls| calls.open_ephemeral(&plain)).await;
        let result = opened.map(|opened| {
            self.open.borrow_mut().push(OpenResource { handle: handle.clone(), lease: opened.lease, renewal: None });
            opened.result
        });
        let result = self.answer((result, diagnostics), &handle, Some(instance), &[&marked]);
        self.end_phase(&handle, EphemeralPhase::Open, began, result.is_err());
        settle(mark_as_configured(instance.schema(), &result?, &marked))
    }

    /// Starts the renewals that are due, and takes in those that have ended.
    pub fn renew_ephemeral(&self) {
        for open in self.open.borrow_mut().iter_mut() {
            if open.lease.renew_at.take_if(|due| *due <= SystemTime::now()).is_some() {
                let began = self.begin_phase(&open.handle, EphemeralPhase::Renew);
                let (handle, private) = (open.handle.clone(), open.lease.private.clone());
                let renew = move || handle.provider.renew_ephemeral(handle.addr.type_name(), &private);
                open.renewal = Some((self.run.workers.run(renew), began));
            }
            if let Some((renewal, began)) = &mut open.renewal
                && let (Poll::Ready(answer), began) = (poll(renewal.as_mut()), *began)
            {
                self.end_renewal(open, answer, began);
            }
        }
    }

    /// A failure halts the walk, since whatever uses the resource would fail on it.
    fn end_renewal(&self, open: &mut OpenResource, answer: Answer<Lease>, began: Instant) {
        let renewed = self.answer((answer.value, answer.diagnostics), &open.handle, None, &[]);
        self.end_phase(&open.handle, EphemeralPhase::Renew, began, renewed.is_err());
        open.renewal = None;
        match renewed {
            Ok(lease) => open.lease = lease,
            Err(failed) => _ = self.run.halt(failed),
        }
    }

    /// Closes in reverse order, so each is closed before what it was opened with.
    pub fn close_ephemeral(&self) {
        for mut open in self.open.take().into_iter().rev() {
            if let Some((renewal, began)) = open.renewal.take() {
                self.end_renewal(&mut open, self.run.wait_for(renewal), began);
            }
            let OpenResource { handle, lease, .. } = &open;
            let began = self.begin_phase(handle, EphemeralPhase::Close);
            let diagnostics = handle.provider.close_ephemeral(handle.addr.type_name(), &lease.private);
            let closed = self.answer((Some(()), diagnostics), handle, None, &[]);
            self.end_phase(handle, EphemeralPhase::Close, began, closed.is_err());
        }
    }

    fn begin_phase(&self, handle: &Handle, phase: EphemeralPhase) -> Instant {
        self.run.emit(Event::EphemeralStart { addr: &handle.addr, phase });
        Instant::now()
    }

    fn end_phase(&self, handle: &Handle, phase: EphemeralPhase, began: Instant, failed: bool) {
        self.run.emit(Event::EphemeralEnd { addr: &handle.addr, phase, failed, elapsed: began.elapsed() });
    }
}
