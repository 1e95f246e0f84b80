//! What functions may know of the world, and what they remember between calls.

use std::path::PathBuf;
use std::sync::{Arc, PoisonError, RwLock};

use foldhash::HashMap;
use orogen_host::Files;
use orogen_syntax::Expr;

use crate::functions::Pattern;
use crate::limits::DEFAULT_TEMPLATE_DEPTH;

/// The settings of one evaluation phase, shared by all its threads.
#[derive(Clone)]
pub struct Environment {
    pub files: Files,
    /// Makes `timestamp`, `uuid` and `bcrypt` unknown, as they are in a plan.
    pub pure: bool,
    /// What `plantimestamp` returns. Without it, that is unknown.
    pub plan_timestamp: Option<String>,
    /// Allows the `type` function.
    pub console: bool,
    /// How deeply templates may render templates.
    pub template_depth: usize,
    /// The canonical path of a file that `fileset` passes over.
    pub unlisted: Option<PathBuf>,
    pub caches: Arc<Caches>,
}

impl Environment {
    pub fn new(files: &Files) -> Environment {
        let template_depth = files.env().var("TF_TEMPLATE_RECURSION_DEPTH").and_then(|depth| depth.parse().ok());
        Environment {
            files: files.clone(),
            pure: false,
            plan_timestamp: None,
            console: false,
            template_depth: template_depth.unwrap_or(DEFAULT_TEMPLATE_DEPTH),
            unlisted: None,
            caches: Arc::default(),
        }
    }
}

/// Parsed templates and compiled patterns.
#[derive(Default)]
pub struct Caches {
    pub(crate) templates: Cache<Expr>,
    pub(crate) suggestions: orogen_syntax::Suggestions,
    pub(crate) regexes: Cache<Arc<Pattern>>,
}

pub(crate) struct Cache<T>(RwLock<HashMap<Box<str>, T>>);

impl<T> Default for Cache<T> {
    fn default() -> Self {
        Cache(RwLock::default())
    }
}

impl<T: Clone> Cache<T> {
    /// Keys can be computed, so the cache starts afresh rather than grow past this.
    const CAPACITY: usize = 1024;

    pub fn get_or_try_insert<E>(&self, key: &str, make: impl FnOnce() -> Result<T, E>) -> Result<T, E> {
        if let Some(found) = self.0.read().unwrap_or_else(PoisonError::into_inner).get(key) {
            return Ok(found.clone());
        }
        let made = make()?;
        let mut entries = self.0.write().unwrap_or_else(PoisonError::into_inner);
        if entries.len() >= Self::CAPACITY {
            entries.clear();
        }
        entries.insert(key.into(), made.clone());
        Ok(made)
    }
}
