//! Lets the roots of one process parse a module once.

use std::hash::BuildHasher;
use std::sync::{Arc, Mutex, PoisonError, Weak};

use foldhash::HashMap;
use foldhash::fast::FixedState;
use orogen_addr::Dialect;
use orogen_syntax::{Diagnostics, SourceFile};

use super::directory::{parse_module, read_directory};
use crate::{ConfigFiles, Module, RequirementValues};

/// The modules that someone still holds, by a hash of their files' names and text. Clones share them.
#[derive(Clone, Default)]
pub struct SharedModules(Arc<Mutex<HashMap<u64, Weak<Module>>>>);

impl SharedModules {
    /// [`load_module`](super::load_module), which reads the files but parses them only if they are new.
    pub fn load(&self, dir: &str, dialect: Dialect, files: &dyn ConfigFiles) -> (Arc<Module>, Diagnostics) {
        let sources = match read_directory(dir, dialect, files, false) {
            Ok(sources) => sources,
            Err(errors) => return (Arc::new(Module::empty(dialect)), errors),
        };
        let modules = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let hash = FixedState::default().hash_one(content(&sources));
        let known = modules().get(&hash).and_then(Weak::upgrade);
        if let Some(module) = known.filter(|it| it.dialect == dialect && content(&it.files) == content(&sources)) {
            return (module, Diagnostics::new());
        }
        let (module, diagnostics) = parse_module(&sources, dialect, &RequirementValues::new());
        if diagnostics.is_empty() {
            modules().insert(hash, Arc::downgrade(&module));
        }
        (module, diagnostics)
    }
}

fn content(sources: &[Arc<SourceFile>]) -> Vec<(&str, &str)> {
    let mut content: Vec<_> = sources.iter().map(|source| (source.name.as_str(), source.text.as_str())).collect();
    content.sort_unstable_by_key(|(name, _)| *name);
    content
}
