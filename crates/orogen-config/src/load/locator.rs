//! How a module call becomes a directory.

use orogen_addr::{ModulePath, Version, VersionConstraints};
use orogen_syntax::{Diagnostic, Diagnostics, Span};

use crate::join_path;

/// A module call whose source and version have been evaluated.
pub struct ModuleRequest<'a> {
    pub path: &'a ModulePath,
    pub source: &'a str,
    pub version: Option<&'a VersionConstraints>,
    /// The directory of the calling module.
    pub parent_dir: &'a str,
    pub header: &'a Span,
    pub source_span: &'a Span,
}

impl ModuleRequest<'_> {
    /// The call's key in the manifest of installed modules: the names on its path, joined by dots.
    pub fn key(&self) -> String {
        self.path.steps().join(".")
    }

    /// The directory that a local source (`./` or `../`) names.
    pub fn local_dir(&self) -> Option<String> {
        let source = self.source.replace('\\', "/");
        (source.starts_with("./") || source.starts_with("../")).then(|| join_path(self.parent_dir, &source))
    }
}

pub struct ModuleLocation {
    pub dir: String,
    /// The installed version of a registry module.
    pub version: Option<Version>,
}

/// Finds, or installs, the module for each call. It is asked about every call, local ones too, parents first.
pub trait ModuleLocator {
    fn locate(&self, request: &ModuleRequest) -> Result<ModuleLocation, Diagnostics>;
}

/// Follows local sources and refuses all others.
pub struct LocalModules;

impl ModuleLocator for LocalModules {
    fn locate(&self, request: &ModuleRequest) -> Result<ModuleLocation, Diagnostics> {
        let dir = request.local_dir().ok_or_else(|| {
            let detail = format!("{} is not in a local directory. Run \"init\" to install it.", request.path);
            Diagnostic::error("Module not installed", detail).at(request.header)
        })?;
        Ok(ModuleLocation { dir, version: None })
    }
}
