//! What goes on beside an apply: uploads of the journal, checks of the lock, and snapshots.

use std::time::{Duration, Instant};

use orogen_syntax::Diagnostic;

use super::Session;
use crate::courier::{Errand, Finished, Patience};
use crate::{Error, Mark, Result};

/// How long a reported result may wait for a sync.
const SYNC_DELAY: Duration = Duration::from_millis(200);
const LOCK_CHECK_INTERVAL: Duration = Duration::from_secs(1);

/// Whether the backend gets a copy of the journals.
pub(super) enum RemoteCopy {
    NoPlace,
    On,
    Denied { unreported: Option<String> },
}

impl RemoteCopy {
    pub fn is_on(&self) -> bool {
        matches!(self, Self::On)
    }
}

pub(super) struct Background {
    /// The last sync; the last whose records the backend has; and the last that the lock is known to cover too.
    synced: Mark,
    uploaded: Mark,
    durable: Mark,
    /// How many batches the backend has acknowledged.
    batches: u64,
    /// The next batch and the sync that it completes, from its first upload until one is acknowledged.
    next_batch: Option<(Vec<u8>, Mark)>,
    /// The errands of a snapshot, last first, and the sync that must be uploaded before them.
    snapshot: Vec<Errand>,
    snapshot_after: Mark,
    /// After a failure that waiting does not mend, only results are still sent.
    has_failed: bool,
    /// When the last check of the lock was sent, and what had been uploaded by then.
    lock_asked: (Instant, Mark),
    /// When the last check that succeeded was sent, and when it was answered.
    lock_confirmed: Instant,
    lock_answered: Instant,
    last_sync: Instant,
    last_snapshot: Instant,
}

impl Background {
    pub fn new(now: Instant) -> Self {
        Self {
            synced: Mark::default(),
            uploaded: Mark::default(),
            durable: Mark::default(),
            batches: 0,
            next_batch: None,
            snapshot: Vec::new(),
            snapshot_after: Mark::default(),
            has_failed: false,
            lock_asked: (now, Mark::default()),
            lock_confirmed: now,
            lock_answered: now,
            last_sync: now,
            last_snapshot: now,
        }
    }

    /// For a new journal.
    pub fn restart(&mut self) {
        (self.batches, self.next_batch) = (0, None);
        self.snapshot.clear();
    }

    pub fn is_durable(&self, mark: Mark) -> bool {
        mark <= self.durable
    }

    /// The numbers of the batches that the backend may have.
    pub fn batch_numbers(&self) -> Vec<u64> {
        (0..self.batches + u64::from(self.next_batch.is_some())).collect()
    }
}

impl Session {
    /// Does, before an apply's first operation, all that could otherwise fail or warn in the middle of it.
    pub fn begin_apply(&mut self, changes_objects: bool) -> Result<()> {
        self.prepare_to_change()?;
        self.background.last_snapshot = self.options.runtime.now();
        if !changes_objects {
            return Ok(());
        }
        if self.remote_copy.is_on() && !self.journal.is_started() {
            self.journal.end_line(&self.options.cipher)?;
            self.upload_rest(Patience::WaitOutOutage)?;
            if !self.remote_copy.is_on() {
                self.start_journal();
            }
            // A timed sync now would only hold up the upload of the first intents.
            self.background.last_sync = self.options.runtime.now();
        }
        self.report_denial();
        if let Some(cause) = self.found.folder_denial.take() {
            let detail = format!("{cause}\n\nIf another user's apply was killed, only that user can recover it.");
            self.warnings.push(Diagnostic::warning("Other users' journals cannot be seen", detail));
        }
        Ok(())
    }

    fn report_denial(&mut self) {
        if let RemoteCopy::Denied { unreported } = &mut self.remote_copy
            && let Some(cause) = unreported.take()
        {
            self.warnings.push(Diagnostic::warning(
                "The journal is kept on this machine only",
                format!(
                    "The backend's journal could not be used: {cause}\n\nIf an apply is killed, its results can be recovered only from {}.",
                    self.folders.preferred().display()
                ),
            ));
        }
    }

    pub(super) fn sync_journal(&mut self) -> Result<Mark> {
        self.background.last_sync = self.options.runtime.now();
        self.journal.sync(&self.folders, &self.options.cipher)?;
        self.background.synced.0 += 1;
        Ok(self.background.synced)
    }

    /// The timed sync, and the timed snapshot.
    pub(super) fn do_what_is_due(&mut self) -> Result<()> {
        let now = self.options.runtime.now();
        let is_due = now - self.background.last_snapshot >= self.options.snapshot_interval;
        if is_due && self.unacknowledged.is_none() && !self.background.has_failed {
            self.background.last_snapshot = now;
            if self.has_changes() {
                self.background.snapshot = self.errands_to_write(self.next_serial())?;
                self.background.snapshot.reverse();
                // Last, so that the snapshot is written even if the journal cannot be.
                self.background.snapshot_after = self.sync_journal()?;
            }
        }
        if now - self.background.last_sync >= SYNC_DELAY {
            self.sync_journal()?;
        }
        Ok(())
    }

    /// Takes the courier's answer, if it has one, and gives it the next errand. It never waits.
    pub(super) fn advance(&mut self) -> Result<()> {
        let answer = self.courier.poll().map_or(Ok(()), |finished| self.take_answer(finished));
        self.background.has_failed |= answer.is_err();

        if !self.remote_copy.is_on() {
            self.journal.take_unsent();
            self.background.uploaded = self.background.synced;
        } else if !self.journal.has_unsent() && self.background.next_batch.is_none() {
            self.background.uploaded = self.background.synced;
        }
        if !self.background.has_failed && !self.courier.has_outage() && !self.is_stale(self.background.lock_confirmed) {
            self.background.durable = self.background.uploaded;
        }

        if self.courier.is_idle()
            && let Some(errand) = self.next_errand()
        {
            self.courier.start(errand);
        }
        answer.and(self.courier.check_patience(Patience::WaitOutOutage))
    }

    /// Whether the lock may have passed to someone who has read the journal, since this time.
    fn is_stale(&self, time: Instant) -> bool {
        self.locked && self.options.runtime.now() - time >= LOCK_CHECK_INTERVAL
    }

    fn next_errand(&mut self) -> Option<Errand> {
        let Background { has_failed, synced, uploaded, durable, snapshot_after, lock_answered, .. } = self.background;
        if has_failed && self.background.next_batch.is_some() {
            return None;
        }
        if !has_failed && uploaded >= snapshot_after && !self.background.snapshot.is_empty() {
            return self.background.snapshot.pop();
        }
        if !has_failed && (durable < uploaded || self.is_stale(lock_answered)) {
            self.background.lock_asked = (self.options.runtime.now(), uploaded);
            return Some(Errand::CheckLock);
        }
        // A result that ends no operation had no outside effect, so it can wait for the next sync.
        if uploaded < synced || self.journal.has_unsent_result() { self.next_upload() } else { None }
    }

    fn next_upload(&mut self) -> Option<Errand> {
        if !self.remote_copy.is_on() {
            return None;
        }
        if self.background.next_batch.is_none() && self.journal.has_unsent() {
            self.background.next_batch = Some((self.journal.take_unsent(), self.background.synced));
        }
        let (batch, _) = self.background.next_batch.clone()?;
        Some(Errand::Upload { journal: self.journal.name.clone(), number: self.background.batches, batch })
    }

    pub(super) fn take_answer(&mut self, (errand, outcome): Finished) -> Result<()> {
        match (errand, outcome) {
            (Errand::Upload { journal, .. }, Ok(())) if journal == self.journal.name => {
                if let Some((_, mark)) = self.background.next_batch.take() {
                    self.background.uploaded = mark;
                    self.background.batches += 1;
                }
            }
            (Errand::Upload { .. }, Err(Error::Denied(cause))) => {
                self.remote_copy = RemoteCopy::Denied { unreported: Some(cause) };
                self.report_denial();
            }
            (Errand::CheckLock, Ok(())) => {
                (self.background.lock_confirmed, self.background.durable) = self.background.lock_asked;
                self.background.lock_answered = self.options.runtime.now();
            }
            (Errand::BackUp(_), outcome) => self.warn("The previous state was not backed up", outcome),
            (Errand::Write(_), Ok(())) => self.acknowledge_write(),
            (_, outcome) => return outcome,
        }
        Ok(())
    }

    /// Carries out an errand in place of any other, and waits for it.
    pub(super) fn run_errand(&mut self, errand: Errand, patience: Patience) -> Result<Errand> {
        self.stop_background(patience)?;
        self.courier.run(errand, patience)
    }

    /// Waits for the request that is under way. If that fails, so will the next, which reports it.
    pub(super) fn stop_background(&mut self, patience: Patience) -> Result<()> {
        self.background.snapshot.clear();
        if let Some(finished) = self.courier.make_room(patience)? {
            let _ = self.take_answer(finished);
        }
        Ok(())
    }

    /// Waits until the backend has every line of the journal.
    pub(super) fn upload_rest(&mut self, patience: Patience) -> Result<()> {
        self.stop_background(patience)?;
        while let Some(upload) = self.next_upload() {
            self.courier.start(upload);
            if let Some(finished) = self.courier.wait(patience)? {
                self.take_answer(finished)?;
            }
        }
        Ok(())
    }

    /// Whether the backend has a part of the journal, and may never get the rest.
    pub(super) fn is_remote_copy_cut_short(&self) -> bool {
        let Background { batches, next_batch, .. } = &self.background;
        if !self.remote_copy.is_on() {
            return *batches > 0;
        }
        next_batch.is_some() && (self.courier.has_outage() || self.courier.is_idle())
    }
}
