//! The files that functions read while planning, and that apply will read again.

use std::path::PathBuf;

use orogen_expr::FileQuery;

use crate::BlockIndex;

#[derive(Clone, Default)]
pub struct FilesRead {
    /// Sorted by query.
    pub reads: Vec<FileRead>,
    /// Where the plan was made. Absolute paths are often built from these two, and move with them.
    pub working_dir: Option<String>,
    pub home_dir: Option<String>,
    /// The canonical path that the plan was loaded from, if saving it made a file that planning could not have listed.
    pub own_file: Option<PathBuf>,
}

#[derive(Clone)]
pub struct FileRead {
    pub query: FileQuery,
    pub expected: Expected,
    /// A block that reads it.
    pub node: Option<BlockIndex>,
    /// No message may quote the path.
    pub is_secret: bool,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Expected {
    Absent,
    Fingerprint(String),
    /// Any content will do: it only gives access, and credentials are renewed between plan and apply.
    Present,
}
