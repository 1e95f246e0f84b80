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
const FIRST_RETRY: Duration = Duration::from_millis(250);
const SLOWEST_RETRY: Duration = Duration::from_secs(4);
const LONGEST_PAUSE: Duration = Duration::from_millis(50);

/// An errand that has succeeded, or has failed in a way that waiting would not mend.
pub(crate) type Finished = (Errand, Result<()>);

pub(crate) struct Courier {
    options: Options,
    location: String,
    /// A disk that is slow is not given up on.
    is_remote: bool,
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
}

/// How long to wait for a backend that does not answer.
#[derive(Clone, Copy)]
pub(crate) enum Patience {
    OneAttempt,
    WaitOutOutage,
}

impl Courier {
    pub fn new(store: OpenStore, options: Options) -> Self {
        let (location, is_remote) = (store.store.location(), store.store.companion_dir().is_none());
        Self { options, location, is_remote, phase: Phase::Idle(store), outage: None }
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

    fn send_off(&mut self, mut store: OpenStore, errand: Errand) {
        let (sender, answer) = channel();
        let (began, allowance) = (self.options.runtime.now(), errand.allowance());
        let job = move || {
            let outcome = store.carry_out(&errand);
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
                Ok((store, (errand, Err(Error::Unreachable(cause))))) => {
                    let outage = self.begin_outage(began, &cause);
                    let due = now + outage.next_retry;
                    outage.cause = cause;
                    outage.next_retry = SLOWEST_RETRY.min(outage.next_retry * 2);
                    self.phase = Phase::BeforeRetry { store, errand, due };
                }
                Ok((store, finished)) => {
                    if self.outage.take().is_some() {
                        (self.options.notify)("The backend answers again.");
                    }
                    self.phase = Phase::Idle(store);
                    return Some(finished);
                }
                Err(TryRecvError::Empty) => {
                    if self.is_remote && now - began >= SLOW + allowance {
                        self.begin_outage(began, &format!("A request to {} has had no answer.", self.location));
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

    fn begin_outage(&mut self, since: Instant, cause: &str) -> &mut Outage {
        self.outage.get_or_insert_with(|| {
            (self.options.notify)(&format!(
                "Waiting for the backend, for up to {} seconds. No operation starts meanwhile. {}",
                self.options.outage_limit.as_secs(),
                cause.lines().next().unwrap_or_default()
            ));
            Outage { since, cause: cause.to_owned(), next_retry: FIRST_RETRY }
        })
    }

    /// Fails once the errand in hand has been waited for long enough. It is still repeated after that.
    pub fn check_patience(&self, patience: Patience) -> Result<()> {
        let now = self.options.runtime.now();
        match &self.phase {
            Phase::StoreGone => return Err(store_gone()),
            Phase::Idle(_) => return Ok(()),
            Phase::UnderWay { began, allowance, .. } if now - *began < GRACE + *allowance => return Ok(()),
            Phase::UnderWay { .. } | Phase::BeforeRetry { .. } => {}
        }
        let limit = match patience {
            Patience::OneAttempt => Duration::ZERO,
            Patience::WaitOutOutage if (self.options.is_interrupted)() => self.options.outage_limit.min(GRACE),
            Patience::WaitOutOutage => self.options.outage_limit,
        };
        match &self.outage {
            Some(Outage { since, cause, .. }) if now - *since >= limit => Err(Error::Unreachable(format!(
                "The backend has been out of reach for {} seconds. {cause}",
                (now - *since).as_secs()
            ))),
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
    pub fn run(&mut self, errand: Errand, patience: Patience) -> Result<Errand> {
        self.make_room(patience)?;
        self.start(errand);
        let (errand, outcome) = self.wait(patience)?.ok_or_else(store_gone)?;
        outcome.map(|()| errand)
    }
}

fn store_gone() -> Error {
    Error::Backend("The thread that works with the state's store has ended.".into())
}
