//! Paths into a value, and errors located by one.

use std::fmt::{self, Write};

use serde::{Deserialize, Serialize};

use crate::{Str, text};

/// One step into an object, a map, or a list, tuple or set (by position).
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum PathStep {
    Attr(Str),
    Key(Str),
    Index(usize),
}

pub type Path = Vec<PathStep>;

/// Writes a path as `.a["k"][0]`.
pub fn format_path(path: &[PathStep]) -> String {
    let mut out = String::new();
    for step in path {
        _ = match step {
            PathStep::Attr(name) => write!(out, ".{name}"),
            PathStep::Key(key) => write!(out, "[{}]", text::quote(key)),
            PathStep::Index(index) => write!(out, "[{index}]"),
        };
    }
    out
}

/// A fault in one part of a value. The message never quotes the value.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PathError {
    pub path: Path,
    pub message: String,
}

impl PathError {
    /// A fault in the value as a whole.
    pub fn new(message: impl Into<String>) -> PathError {
        PathError { path: Path::new(), message: message.into() }
    }

    /// The same fault, as seen from the value that holds the faulty one at `step`.
    pub fn under(mut self, step: PathStep) -> PathError {
        self.path.insert(0, step);
        self
    }

    pub(crate) fn too_deep() -> PathError {
        PathError::new(format!("the value is nested more than {} levels deep", crate::MAX_NESTING))
    }
}

impl fmt::Display for PathError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const STEPS_SHOWN: usize = 20;
        match self.path.len() {
            0 => f.write_str(&self.message),
            1..=STEPS_SHOWN => write!(f, "at {}: {}", format_path(&self.path), self.message),
            _ => write!(f, "at {}...: {}", format_path(&self.path[..STEPS_SHOWN]), self.message),
        }
    }
}

impl std::error::Error for PathError {}
