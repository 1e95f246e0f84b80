//! Notes which files the functions read, and on whose behalf.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;

use orogen_expr::{Environment, FileQuery};
use orogen_value::Marks;

use crate::program::NodeId;

/// The expressions of a block, grouped by when apply evaluates them.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Part {
    /// A named value, or a block's `count` or `for_each`.
    #[default]
    Value,
    Arguments,
    CreateProvisioner,
    DestroyProvisioner,
    Connection,
}

/// There is no node for postconditions and the like, or for a `removed` block.
pub type Reader = (Option<NodeId>, Part);

pub struct Seen {
    pub fingerprint: Option<String>,
    /// Those that the path may have.
    pub marks: Marks,
}

pub type FilesSeen = BTreeMap<(Reader, FileQuery), Seen>;

/// Notes nothing until it is started.
#[derive(Default)]
pub struct FileLog {
    reader: Cell<Reader>,
    seen: RefCell<Option<FilesSeen>>,
    /// Validation evaluates every block, and the plan then reads most of their files again.
    is_validation: Cell<bool>,
}

/// Must not be held across an `await`.
pub struct Reading<'a> {
    log: &'a FileLog,
    outer: Reader,
}

impl FileLog {
    pub fn start(&self) {
        self.seen.replace(Some(FilesSeen::new()));
    }

    /// Takes fingerprints only for [`Part::Value`], since a plan reuses the constants that validation found.
    pub fn start_for_validation(&self) {
        self.start();
        self.is_validation.set(true);
    }

    pub fn take(&self) -> FilesSeen {
        self.seen.take().unwrap_or_default()
    }

    /// While the result lives, files are read for this part of this block.
    pub fn read_for(&self, node: NodeId, part: Part) -> Reading<'_> {
        Reading { log: self, outer: self.reader.replace((Some(node), part)) }
    }

    /// The same, for another part of the block that is being evaluated.
    pub fn read_for_part(&self, part: Part) -> Reading<'_> {
        let outer = self.reader.get();
        self.reader.set((outer.0, part));
        Reading { log: self, outer }
    }

    /// Comes before the function's own read, so that an edit between the two counts as a change.
    pub fn note(&self, query: FileQuery, marks: Marks, environment: &Environment) {
        let mut seen = self.seen.borrow_mut();
        let Some(seen) = seen.as_mut() else { return };
        let reader = self.reader.get();
        let wants_fingerprint = !self.is_validation.get() || matches!(reader, (Some(_), Part::Value));
        let entry = seen.entry((reader, query)).or_insert_with_key(|(_, query)| {
            let fingerprint = if wants_fingerprint { query.fingerprint(environment) } else { None };
            Seen { fingerprint, marks }
        });
        entry.marks |= marks;
    }
}

impl Drop for Reading<'_> {
    fn drop(&mut self) {
        self.log.reader.set(self.outer);
    }
}
