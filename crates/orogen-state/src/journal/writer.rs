use jiff::Timestamp;

use super::{Record, Shelf, Start, codec};
use crate::disk::DiskFile;
use crate::encryption::Cipher;
use crate::{Error, Result, StateStore};

/// This run's journal. Records wait in memory until a flush writes them as one batch.
///
/// Any call may be repeated after a failure.
pub(crate) struct JournalWriter {
    pub name: String,
    queued: Vec<Record>,
    started: bool,
    /// Lines that the store has not been sent, and how many uploads came before.
    unsent: Vec<u8>,
    uploads: u64,
    file: Option<Box<dyn DiskFile>>,
    /// How much of the file is durable.
    synced: u64,
    /// What follows that. A failed sync may drop written data, so it is kept to be written again.
    tail: Vec<u8>,
    /// How much of `tail` is in the file.
    written: usize,
}

impl JournalWriter {
    pub fn new(start: Start) -> Self {
        let name = format!("{}-{:08x}", Timestamp::now().strftime("%Y%m%dT%H%M%SZ"), fastrand::u32(..));
        Self {
            name,
            queued: vec![Record::Start(start)],
            started: false,
            unsent: Vec::new(),
            uploads: 0,
            file: None,
            synced: 0,
            tail: Vec::new(),
            written: 0,
        }
    }

    pub fn push(&mut self, record: Record) {
        self.queued.push(record);
    }

    /// Whether anything may have reached a disk.
    pub fn is_started(&self) -> bool {
        self.started
    }

    /// A result that ends no operation had no outside effect, so the store gets it only with the next sync.
    pub fn flush(&mut self, shelf: &mut Shelf, store: &mut dyn StateStore, cipher: &Cipher) -> Result<()> {
        if !matches!(self.queued[..], [] | [Record::Start(_)]) {
            let mut batch = codec::encode_batch(&self.queued, cipher)?;
            if !self.is_started() {
                batch.splice(..0, codec::header());
            }
            self.started = true;
            self.unsent.extend_from_slice(&batch);
            self.tail.append(&mut batch);
            if self.queued.drain(..).any(|record| matches!(record, Record::Change(change) if !change.ends.is_empty())) {
                self.upload(shelf, store);
            }
        }
        if self.written < self.tail.len() {
            let file = match &mut self.file {
                Some(file) => file,
                None => self.file.insert(shelf.create(&self.name)?),
            };
            let outcome = file.write_at(self.synced + self.written as u64, &self.tail[self.written..]);
            outcome.map_err(|error| Error::io("write", &shelf.path_of(&self.name))(error))?;
            self.written = self.tail.len();
        }
        Ok(())
    }

    pub fn sync(&mut self, shelf: &mut Shelf, store: &mut dyn StateStore, cipher: &Cipher) -> Result<()> {
        let flushed = self.flush(shelf, store, cipher);
        self.upload(shelf, store);
        flushed?;
        let Some(file) = self.file.as_mut().filter(|_| !self.tail.is_empty()) else { return Ok(()) };
        self.written = 0;
        file.sync().map_err(Error::io("sync", &shelf.path_of(&self.name)))?;
        if self.synced == 0 {
            shelf.sync_dir()?;
        }
        self.synced += self.tail.len() as u64;
        self.tail.clear();
        Ok(())
    }

    fn upload(&mut self, shelf: &mut Shelf, store: &mut dyn StateStore) {
        if !self.unsent.is_empty() {
            shelf.upload(store, &self.name, self.uploads, &std::mem::take(&mut self.unsent));
            self.uploads += 1;
        }
    }
}
