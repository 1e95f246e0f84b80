//! This run's journal, on its way from memory to the local disk.

use std::path::{Path, PathBuf};

use super::{Folders, Record, Start, codec};
use crate::disk::DiskFile;
use crate::encryption::Cipher;
use crate::{Error, Result};

/// Records wait in memory until a flush writes them as one line. Any call may be repeated after a failure.
pub(crate) struct JournalWriter {
    pub name: String,
    queued: Vec<Record>,
    /// How many lines have been made. Any of them may have reached a disk.
    lines: usize,
    /// Lines that have not been taken for the backend.
    unsent: Vec<u8>,
    /// One of those ends an operation.
    has_unsent_result: bool,
    file: Option<(Box<dyn DiskFile>, PathBuf)>,
    /// How much of the file is durable.
    synced: u64,
    /// What follows that. A failed sync may drop written data, so it is kept to be written again.
    tail: Vec<u8>,
    /// How much of `tail` is in the file.
    written: usize,
}

impl JournalWriter {
    pub fn new(name: String, start: Start) -> Self {
        Self {
            name,
            queued: vec![Record::Start(start)],
            lines: 0,
            unsent: Vec::new(),
            has_unsent_result: false,
            file: None,
            synced: 0,
            tail: Vec::new(),
            written: 0,
        }
    }

    pub fn push(&mut self, record: Record) {
        self.queued.push(record);
    }

    pub fn lines(&self) -> usize {
        self.lines
    }

    pub fn is_started(&self) -> bool {
        self.lines > 0
    }

    pub fn path(&self) -> Option<&Path> {
        self.file.as_ref().map(|(_, path)| path.as_path())
    }

    pub fn has_unsent(&self) -> bool {
        !self.unsent.is_empty()
    }

    pub fn has_unsent_result(&self) -> bool {
        self.has_unsent_result
    }

    pub fn take_unsent(&mut self) -> Vec<u8> {
        self.has_unsent_result = false;
        std::mem::take(&mut self.unsent)
    }

    /// Makes a line of the queued records, even if there is only the start.
    pub fn end_line(&mut self, cipher: &Cipher) -> Result<()> {
        let mut line = codec::encode_batch(&self.queued, cipher)?;
        if !self.is_started() {
            line.splice(..0, codec::header());
        }
        self.lines += 1;
        self.has_unsent_result |=
            self.queued.iter().any(|record| matches!(record, Record::Change(change) if !change.ends.is_empty()));
        self.queued.clear();
        self.unsent.extend_from_slice(&line);
        self.tail.append(&mut line);
        Ok(())
    }

    pub fn flush(&mut self, folders: &Folders, cipher: &Cipher) -> Result<()> {
        if !matches!(self.queued[..], [] | [Record::Start(_)]) {
            self.end_line(cipher)?;
        }
        if self.written < self.tail.len() {
            let (file, path) = match &mut self.file {
                Some(open) => open,
                None => self.file.insert(folders.create(&self.name)?),
            };
            let outcome = file.write_at(self.synced + self.written as u64, &self.tail[self.written..]);
            outcome.map_err(Error::io("write", path))?;
            self.written = self.tail.len();
        }
        Ok(())
    }

    pub fn sync(&mut self, folders: &Folders, cipher: &Cipher) -> Result<()> {
        self.replace_if_removed()?;
        self.flush(folders, cipher)?;
        let Some((file, path)) = &mut self.file else { return Ok(()) };
        if self.tail.is_empty() {
            return Ok(());
        }
        self.written = 0;
        file.sync().map_err(Error::io("sync", path))?;
        if self.synced == 0 {
            folders.sync_name(path)?;
        }
        self.synced += self.tail.len() as u64;
        self.tail.clear();
        Ok(())
    }

    /// Every line so far.
    pub fn read_back(&mut self) -> Result<Vec<u8>> {
        let mut bytes = match &mut self.file {
            Some((file, path)) => file.read_all().map_err(Error::io("read", path))?,
            None => Vec::new(),
        };
        bytes.truncate(usize::try_from(self.synced).unwrap_or(usize::MAX));
        bytes.extend_from_slice(&self.tail);
        Ok(bytes)
    }

    /// A command that takes no lock may have folded this journal into the state, and removed it.
    fn replace_if_removed(&mut self) -> Result<()> {
        if self.file.as_ref().is_some_and(|(file, path)| !file.is_at(path)) {
            self.tail = self.read_back()?;
            (self.file, self.synced, self.written) = (None, 0, 0);
        }
        Ok(())
    }
}
