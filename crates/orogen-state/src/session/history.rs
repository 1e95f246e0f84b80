//! The last snapshots of a local state. A remote state leaves no copy on this machine: its service keeps the versions.

use std::path::{Path, PathBuf};

use jiff::Timestamp;

use super::Session;
use crate::{Error, Ledger, Result, StateFile};

const EXTENSION: &str = ".snapshot";

/// A snapshot in the history.
pub struct HistoryEntry {
    pub serial: u64,
    /// When it entered the history.
    pub kept: Timestamp,
    pub path: PathBuf,
    lineage_checksum: u32,
}

impl HistoryEntry {
    /// Reads `MICROSECONDS-SERIAL-CHECKSUM.snapshot`.
    fn parse(name: &str, path: PathBuf) -> Option<Self> {
        let mut numbers = name.strip_suffix(EXTENSION)?.split('-');
        let kept = Timestamp::from_microsecond(numbers.next()?.parse().ok()?).ok()?;
        Some(Self {
            kept,
            serial: numbers.next()?.parse().ok()?,
            lineage_checksum: numbers.next()?.parse().ok()?,
            path,
        })
    }
}

impl Session {
    /// Whether this state has a history, which only a local one does.
    pub fn keeps_history(&self) -> bool {
        self.history_dir.is_some()
    }

    /// The kept snapshots, oldest first.
    pub fn history(&self) -> Result<Vec<HistoryEntry>> {
        self.history_dir.as_ref().map_or(Ok(Vec::new()), |dir| self.history_in(dir))
    }

    pub(super) fn history_in(&self, dir: &Path) -> Result<Vec<HistoryEntry>> {
        let names = self.options.disk.names_in(dir)?;
        Ok(names.iter().filter_map(|name| HistoryEntry::parse(name, dir.join(name))).collect())
    }

    pub fn read_history(&self, entry: &HistoryEntry) -> Result<StateFile> {
        let bytes = self.options.disk.read(&entry.path).map_err(Error::io("read", &entry.path))?;
        self.decode(bytes, &entry.path.display().to_string()).map(|loaded| loaded.file)
    }

    /// Saves the newest snapshot or version that has `serial` as a new serial, and returns that.
    pub fn restore(&mut self, serial: u64) -> Result<u64> {
        let (found, highest) = if self.keeps_history() {
            let history = self.history()?;
            let entry = history.iter().rfind(|entry| entry.serial == serial);
            (entry.map(|entry| self.read_history(entry)).transpose()?, history.iter().map(|entry| entry.serial).max())
        } else {
            (self.version_with_serial(serial)?, self.serial_of_lost_state()?)
        };
        let missing =
            format!("The history has no snapshot with serial {serial}; \"state history\" lists those it has.");
        self.restore_file(found.ok_or(Error::Refused(missing))?, highest)
    }

    /// `highest` is the last serial that was used, in case the state itself is gone.
    pub(super) fn restore_file(&mut self, old: StateFile, highest: Option<u64>) -> Result<u64> {
        if !self.exists() {
            self.file.lineage = old.lineage;
            self.file.serial = old.serial.max(highest.unwrap_or_default());
        }
        self.rebase(old.state)?;
        self.save()?;
        Ok(self.file.serial)
    }

    pub(super) fn newest_in_history(&self) -> Option<StateFile> {
        self.history().ok()?.iter().rev().find_map(|entry| self.read_history(entry).ok())
    }

    /// Does nothing if the newest entry is this one already. A power cut may spoil a new entry: it is not synced.
    pub(super) fn add_to_history(&self, lineage: &str, serial: u64, stored: &[u8]) -> Result<()> {
        let (Some(dir), 1..) = (&self.history_dir, self.options.history_length) else { return Ok(()) };
        let checksum = crc32fast::hash(lineage.as_bytes());
        let newest = self.history()?.pop();
        if newest.as_ref().is_some_and(|entry| (entry.serial, entry.lineage_checksum) == (serial, checksum)) {
            return Ok(());
        }
        // Entries keep their order even if the clock steps back.
        let kept = self
            .options
            .runtime
            .wall_clock()
            .as_microsecond()
            .max(newest.map_or(0, |entry| entry.kept.as_microsecond() + 1));
        let path = dir.join(format!("{kept:018}-{serial}-{checksum}{EXTENSION}"));
        let disk = &self.options.disk;
        disk.ensure_dir(dir, true)?;
        let written = disk.create(&path).and_then(|mut file| file.write_at(0, stored));
        written.inspect_err(|_| disk.discard(&path)).map_err(Error::io("write", &path))
    }

    /// Removes the oldest entries.
    pub(super) fn trim_history(&self) -> Result<()> {
        let history = self.history()?;
        for entry in &history[..history.len().saturating_sub(self.options.history_length)] {
            self.options.disk.remove(&entry.path).map_err(Error::io("remove", &entry.path))?;
        }
        Ok(())
    }
}
