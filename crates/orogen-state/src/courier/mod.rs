//! Carries errands to the store on another thread, one at a time, and repeats them through an outage.

mod errand;

use std::sync::mpsc::{Receiver, TryRecvError, channel};
use std::time::{Duration, Instant};

pub(crate) use errand::{Errand, OpenStore};

use crate::{Error, Options, Result};

/// A small request that takes longer than this begins an outage.
const SLOW: Duration = Duration::from_secs(2);
/// A small request is given up on no sooner than this. After an interrupt, an outage is waited out no longer.
const GRACE: Duration = Duration::from_secs(10);
/// As long as the peers' own retries go on.
const BRIEF: Duration = Duration::from_secs(20);
const FIRST_RETRY: Duration = Duration::from_millis(250);
const SLOWEST_RETRY: Duration = Duration::from_secs(4);
const LONGEST_PAUSE: Duration = Duration::from_millis(50);

/// An errand that has succeeded, or has failed in a way that waiting would not mend.
pub(crate) type Finished = (Errand, Result<()>);

pub(crate) struct Courier {
    options: Options,
    location: String,
    /// A local store has no outages, and needs no thread when it is waited for anyway.
    is_remote: bool,
    /// The state has been read, so the settings are right and a failed sign-in may pass too.
    pub is_open: bool,
    phase: Phase,
    outage: Option<Outage>,
}

enum Phase {
    Idle(OpenStore),
    UnderWay {
        answer: Receiver<(OpenStore, Finished)>,
        began: Instant,
        allowance: Duration,
    },
    BeforeRetry {
        store: OpenStore,
        errand: Errand,
        due: Instant,
    },
    /// The thread could not start, or panicked.
    StoreGone,
}

struct Outage {
    since: Instant,
    cause: String,
    next_retry: Duration,
    is_announced: bool,
}

impl Outage {
    fn since(since: Instant) -> Self {
        Self { since, cause: String::new(), next_retry: FIRST_RETRY, is_announced: false }
    }

    fn describe(&self, now: Instant) -> String {
        if !self.is_announced {
            return self.cause.clone();
        }
        format!("The backend has been out of reach for {} seconds. {}", (now - self.since).as_secs(), self.cause)
    }
}

/// How long to wait for a backend that does not answer.
#[derive(Clone, Copy)]
pub(crate) enum Patience {
    OneAttempt,
    /// Nothing is at stake yet, or any more.
    Brief,
    WaitOutOutage,
}

impl Courier {
    pub fn new(store: OpenStore, options: Options) -> Self {
        let (location, is_remote) = (store.store.location(), store.store.companion_dir().is_none());
        Self { options, location, is_remote, is_open: false, phase: Phase::Idle(store), outage: None }
    }

    /// The store, for calls on this thread. It is there while no errand is.
    pub fn store(&mut self) -> Result<&mut OpenStore> {
        match &mut self.phase {
            Phase::Idle(store) => Ok(store),
            _ => Err(store_gone()),
        }
    }

    pub fn is_idle(&self) -> bool {
        matches!(self.phase, Phase::Idle(_))
    }

    pub fn has_outage(&self) -> bool {
        self.outage.is_some()
    }

    /// Call only while idle.
    pub fn start(&mut self, errand: Errand) {
        if let Phase::Idle(store) = std::mem::replace(&mut self.phase, Phase::StoreGone) {
            self.send_off(store, errand);
        }
    }

    fn send_off(&mut self, mut store: OpenStore, mut errand: Errand) {
        let (sender, answer) = channel();
        let (began, mut allowance) = (self.options.runtime.now(), errand.allowance());
        if matches!(errand, Errand::Write(_) | Errand::Unlock) {
            allowance += store.store.processing_time();
        }
        let job = move || {
            let outcome = store.carry_out(&mut errand);
            // Nobody listens once the session has given up.
            let _ = sender.send((store, (errand, outcome)));
        };
        if self.options.runtime.spawn(Box::new(job)).is_ok() {
            self.phase = Phase::UnderWay { answer, began, allowance };
        }
    }

    /// Looks for an answer, or tries again if that is due. It never waits.
    pub fn poll(&mut self) -> Option<Finished> {
        let now = self.options.runtime.now();
        match std::mem::replace(&mut self.phase, Phase::StoreGone) {
            Phase::UnderWay { answer, began, allowance } => match answer.try_recv() {
                Ok((store, (errand, Err(error)))) if self.may_pass(&error) => {
                    let outage = self.outage.get_or_insert_with(|| Outage::since(began));
                    let due = now + outage.next_retry;
                    outage.cause = error.to_string();
                    outage.next_retry = SLOWEST_RETRY.min(outage.next_retry * 2);
                    self.phase = Phase::BeforeRetry { store, errand, due };
                }
                Ok((store, finished)) => {
                    // A store that has no lock releases it without a request.
                    let was_asked = !matches!(finished.0, Errand::Unlock);
                    if self.outage.take().is_some_and(|outage| outage.is_announced) && was_asked {
                        (self.options.notify)("The backend answers again.");
                    }
                    self.phase = Phase::Idle(store);
                    return Some(finished);
                }
                Err(TryRecvError::Empty) => {
                    if self.is_remote && now - began >= SLOW + allowance {
                        let cause = format!("A request to {} has had no answer.", self.location);
                        self.outage.get_or_insert_with(|| Outage { cause, ..Outage::since(began) });
                    }
                    self.phase = Phase::UnderWay { answer, began, allowance };
                }
                Err(TryRecvError::Disconnected) => {}
            },
            Phase::BeforeRetry { store, errand, due } if now >= due => self.send_off(store, errand),
            unchanged => self.phase = unchanged,
        }
        None
    }

    fn may_pass(&self, error: &Error) -> bool {
        matches!(error, Error::Unreachable(_)) || (self.is_open && matches!(error, Error::NotSent(_)))
    }

    /// Fails once the errand in hand has been waited for long enough, and otherwise sees to it that the user knows of
    /// the wait. The errand is still repeated after a failure.
    pub fn check_patience(&mut self, patience: Patience) -> Result<()> {
        self.check_time(patience)?;
        if let Some(outage) = self.outage.as_mut().filter(|outage| !outage.is_announced) {
            outage.is_announced = true;
            let cause = outage.cause.lines().next().unwrap_or_default();
            (self.options.notify)(&format!("Waiting for the backend. No operation starts meanwhile. {cause}"));
        }
        Ok(())
    }

    fn check_time(&self, patience: Patience) -> Result<()> {
        let (now, is_interrupted) = (self.options.runtime.now(), self.options.cancel.is_raised());
        match &self.phase {
            Phase::StoreGone => return Err(store_gone()),
            Phase::Idle(_) => return Ok(()),
            // Nobody knows how long a download or a sign-in may take. The request has time limits of its own.
            Phase::UnderWay { .. } if !self.is_open && !is_interrupted => return Ok(()),
            Phase::UnderWay { began, allowance, .. } if self.is_open && now - *began < GRACE + *allowance => {
                return Ok(());
            }
            Phase::UnderWay { .. } | Phase::BeforeRetry { .. } => {}
        }
        let limit = self.options.outage_limit.min(match patience {
            Patience::OneAttempt => Duration::ZERO,
            _ if is_interrupted => GRACE,
            Patience::Brief => BRIEF,
            Patience::WaitOutOutage => Duration::MAX,
        });
        match &self.outage {
            Some(outage) if now - outage.since >= limit => Err(Error::Unreachable(outage.describe(now))),
            _ => Ok(()),
        }
    }

    /// Waits for the errand in hand, if there is one.
    pub fn wait(&mut self, patience: Patience) -> Result<Option<Finished>> {
        loop {
            let finished = self.poll();
            if self.is_idle() {
                return Ok(finished);
            }
            self.check_patience(patience)?;
            self.options.runtime.pause(LONGEST_PAUSE);
        }
    }

    /// Waits for the attempt that is under way, and drops its errand if it would have to be repeated.
    pub fn make_room(&mut self, patience: Patience) -> Result<Option<Finished>> {
        loop {
            match std::mem::replace(&mut self.phase, Phase::StoreGone) {
                Phase::BeforeRetry { store, .. } | Phase::Idle(store) => {
                    self.phase = Phase::Idle(store);
                    return Ok(None);
                }
                other => self.phase = other,
            }
            if let Some(finished) = self.poll() {
                return Ok(Some(finished));
            }
            if !matches!(self.phase, Phase::BeforeRetry { .. }) {
                self.check_patience(patience)?;
                self.options.runtime.pause(LONGEST_PAUSE);
            }
        }
    }

    /// Carries out an errand in place of any other, and gives it back if it succeeds.
    pub fn run(&mut self, mut errand: Errand, patience: Patience) -> Result<Errand> {
        self.make_room(patience)?;
        if !self.is_remote {
            return self.store()?.carry_out(&mut errand).map(|()| errand);
        }
        self.start(errand);
        let (errand, outcome) = self.wait(patience)?.ok_or_else(store_gone)?;
        outcome.map(|()| errand)
    }
}

fn store_gone() -> Error {
    Error::Backend("The thread that works with the state's store has ended.".into())
}
