//! A state store put together from a place for the bytes, some locks, and a place for the journals.

use orogen_state::{Error, LockInfo, RemoteJournals, Result, Revision, StateStore, Stored, Versions};

use super::objects::Journals;

/// Stands for the ID of a lock whose holder left no readable record, so that it can be forced.
pub const UNKNOWN_ID: &str = "unknown";

/// Where the bytes of one state are. The methods are those of [`StateStore`].
pub trait Slot: Send {
    fn read(&mut self) -> Result<Option<Stored>>;

    fn skip_checks(&mut self) {}

    /// `lock_id` is that of the lock, if we hold one.
    fn write(&mut self, bytes: &[u8], expected: Option<&Revision>, lock_id: Option<&str>) -> Result<Revision>;
}

/// A lock that names its holder.
pub trait Lock: Send {
    /// The ID under which the lock is now ours, or `None` if it is taken.
    fn acquire(&mut self, info: &LockInfo) -> Result<Option<String>>;

    fn holder(&mut self) -> Result<Option<LockInfo>>;

    /// Releases the lock, which was just seen to have this ID.
    fn release(&mut self, id: &str) -> Result<()>;
}

/// The holder that a lock's record describes.
pub fn holder_in(record: &[u8]) -> LockInfo {
    let known = LockInfo::from_json(record).filter(|info| !info.id.is_empty());
    known.unwrap_or_else(|| LockInfo { id: UNKNOWN_ID.into(), ..LockInfo::default() })
}

/// Why `force-unlock` released nothing.
pub fn not_held_as(id: &str, holder: Option<LockInfo>) -> Error {
    Error::Unlock(match holder {
        Some(holder) => format!("The lock's ID is not {id:?}, so it was not released.\n\n{holder}"),
        None => "The state is not locked.".into(),
    })
}

/// Adds what to do about a lock of ours that could not be released.
pub fn not_released(error: Error, id: &str) -> Error {
    let text = format!("{error}\n\nRelease the lock with \"force-unlock {id}\".");
    match error {
        Error::LockLost(_) => error,
        Error::Unreachable(_) | Error::NotSent(_) => Error::Unreachable(text),
        _ => Error::Unlock(text),
    }
}

pub struct Store {
    location: String,
    place: String,
    slot: Box<dyn Slot>,
    /// All must be held. They are taken in order.
    locks: Vec<Box<dyn Lock>>,
    /// The IDs of the locks that are ours.
    held: Vec<String>,
    journals: Option<Journals>,
    versions: Option<Box<dyn Versions + Send>>,
}

impl Store {
    pub fn new(location: String, slot: impl Slot + 'static) -> Self {
        let (locks, held, journals, versions) = Default::default();
        Self { place: location.clone(), location, slot: Box::new(slot), locks, held, journals, versions }
    }

    /// For a service whose states have several locations. See [`StateStore::place`].
    pub fn with_place(self, place: String) -> Self {
        Self { place, ..self }
    }

    pub fn with_lock(mut self, lock: Option<impl Lock + 'static>) -> Self {
        if let Some(lock) = lock {
            self.locks.push(Box::new(lock));
        }
        self
    }

    pub fn with_journals(self, journals: Journals) -> Self {
        Self { journals: Some(journals), ..self }
    }

    pub fn with_versions(self, versions: impl Versions + Send + 'static) -> Self {
        Self { versions: Some(Box::new(versions)), ..self }
    }
}

fn take(lock: &mut dyn Lock, info: &LockInfo) -> Result<String> {
    if let Some(id) = lock.acquire(info)? {
        return Ok(id);
    }
    match lock.holder()? {
        // An earlier attempt succeeded, and its answer was lost.
        Some(holder) if holder.id == info.id => Ok(holder.id),
        holder => Err(Error::Locked(holder.map(Box::new))),
    }
}

fn confirm(lock: &mut dyn Lock, id: &str) -> Result<()> {
    match lock.holder()? {
        Some(holder) if holder.id == id => Ok(()),
        Some(holder) => Err(Error::LockLost(format!("{:?} has taken it under the ID {:?}", holder.who, holder.id))),
        None => Err(Error::LockLost("it has expired or was released by force".into())),
    }
}

impl StateStore for Store {
    fn location(&self) -> String {
        self.location.clone()
    }

    fn place(&self) -> String {
        self.place.clone()
    }

    fn read(&mut self) -> Result<Option<Stored>> {
        self.slot.read()
    }

    fn skip_checks(&mut self) {
        self.slot.skip_checks();
    }

    fn write(&mut self, bytes: &[u8], expected: Option<&Revision>) -> Result<Revision> {
        self.slot.write(bytes, expected, self.held.first().map(String::as_str))
    }

    fn lock(&mut self, info: &LockInfo) -> Result<()> {
        // An attempt that an outage cut short goes on where it stopped.
        let mut open = self.locks.iter_mut().skip(self.held.len());
        let taken = open.try_for_each(|lock| take(lock.as_mut(), info).map(|id| self.held.push(id)));
        if taken.as_ref().is_err_and(|error| !matches!(error, Error::Unreachable(_))) {
            self.unlock()?;
        }
        taken
    }

    fn unlock(&mut self) -> Result<()> {
        let mut outcome = Ok(());
        while let Some(id) = self.held.pop() {
            let Some(lock) = self.locks.get_mut(self.held.len()) else { continue };
            let released = confirm(lock.as_mut(), &id).and_then(|()| lock.release(&id));
            match released.map_err(|error| not_released(error, &id)) {
                Err(error @ Error::Unreachable(_)) => {
                    self.held.push(id);
                    return Err(error);
                }
                released => outcome = outcome.and(released),
            }
        }
        outcome
    }

    fn check_lock(&mut self) -> Result<()> {
        self.locks.iter_mut().zip(&self.held).try_for_each(|(lock, id)| confirm(lock.as_mut(), id))
    }

    fn lock_holder(&mut self) -> Result<Option<LockInfo>> {
        self.locks.iter_mut().find_map(|lock| lock.holder().transpose()).transpose()
    }

    fn force_unlock(&mut self, id: &str) -> Result<()> {
        let (mut released, mut other) = (false, None);
        for lock in self.locks.iter_mut().rev() {
            match lock.holder()? {
                Some(holder) if holder.id == id => {
                    lock.release(id)?;
                    released = true;
                }
                holder => other = holder.or(other),
            }
        }
        if released { Ok(()) } else { Err(not_held_as(id, other)) }
    }

    fn journals(&mut self) -> Option<&mut dyn RemoteJournals> {
        Some(self.journals.as_mut()?)
    }

    fn versions(&mut self) -> Option<&mut dyn Versions> {
        Some(self.versions.as_mut()?.as_mut())
    }
}
