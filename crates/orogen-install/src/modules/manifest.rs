//! `modules/modules.json`: where each module call was installed.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use orogen_addr::{Dialect, Version, VersionConstraints};
use orogen_host::Env;
use orogen_syntax::{Diagnostic, Span};
use serde::{Deserialize, Serialize};

use super::source::ModuleSource;
use crate::error::Result;
use crate::files;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct ModuleManifest {
    /// By key.
    pub records: BTreeMap<String, ModuleRecord>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct ModuleRecord {
    /// The names of the calls that lead here, joined by dots. The root module's is empty.
    pub key: String,
    pub source: String,
    pub version: Option<Version>,
    pub dir: String,
}

/// Why a call cannot use what is installed.
#[derive(Debug, PartialEq)]
pub enum StaleModule {
    NotInstalled,
    InvalidSource(String),
    SourceChanged,
    VersionChanged,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Stored {
    modules: Option<Vec<StoredRecord>>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "PascalCase")]
struct StoredRecord {
    key: String,
    source: String,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    version: String,
    dir: String,
}

impl ModuleManifest {
    /// Reads a working directory's manifest. One that does not exist is empty.
    pub fn read(env: &Env, data_dir: impl AsRef<Path>) -> Result<ModuleManifest, Diagnostic> {
        let path = manifest_path(data_dir.as_ref());
        let unreadable = |problem: String| {
            Diagnostic::error(
                "Unreadable module manifest",
                format!("{problem}.\n\nRun \"orogen init\" to install the modules again."),
            )
        };
        let text = files::read_text(&env.path(&path))
            .map_err(|error| unreadable(format!("Orogen {}", error.shown_in(env))))?;
        let Some(text) = text.filter(|text| !text.is_empty()) else { return Ok(ModuleManifest::default()) };
        let stored: Stored = serde_json::from_str(&text)
            .map_err(|error| unreadable(format!("{} is damaged: {error}", path.display())))?;
        let records = stored.modules.into_iter().flatten().map(|StoredRecord { key, source, version, dir }| {
            (key.clone(), ModuleRecord { key, source, version: Version::of_module(&version).ok(), dir })
        });
        Ok(ModuleManifest { records: records.collect() })
    }

    pub(super) fn write(&self, env: &Env, data_dir: &Path) -> Result<()> {
        let records = self.records.values().cloned().map(|ModuleRecord { key, source, version, dir }| StoredRecord {
            key,
            source,
            version: version.map(|version| version.to_string()).unwrap_or_default(),
            dir,
        });
        let stored = Stored { modules: Some(records.collect()) };
        files::write_json(&env.path(manifest_path(data_dir)), &stored, files::PUBLIC)
            .map_err(|error| error.shown_in(env))
    }

    /// The installed module for a call, provided that it is still the one the call asks for.
    pub fn locate(
        &self,
        key: &str,
        source: &str,
        constraints: Option<&VersionConstraints>,
        dialect: Dialect,
    ) -> Result<&ModuleRecord, StaleModule> {
        let wanted = ModuleSource::parse(source, dialect).map_err(StaleModule::InvalidSource)?;
        let record = self.records.get(key).ok_or(StaleModule::NotInstalled)?;
        // Either peer may have installed it, each from its own registry.
        let recorded_by = |peer| ModuleSource::parse(source, peer) == ModuleSource::parse(&record.source, peer);
        if wanted.to_string() != record.source && !recorded_by(Dialect::OpenTofu) && !recorded_by(Dialect::Terraform) {
            return Err(StaleModule::SourceChanged);
        }
        if constraints.is_some_and(|wanted| {
            !wanted.is_empty() && !record.version.as_ref().is_some_and(|version| wanted.allows_module(version))
        }) {
            return Err(StaleModule::VersionChanged);
        }
        Ok(record)
    }
}

impl StaleModule {
    /// The error, placed at the call's header or at its `source`.
    pub fn at(&self, header: &Span, source: &Span) -> Diagnostic {
        self.diagnostic().at(if *self == StaleModule::NotInstalled { header } else { source })
    }

    pub(super) fn diagnostic(&self) -> Diagnostic {
        let (summary, problem) = match self {
            StaleModule::InvalidSource(problem) => {
                return Diagnostic::error("Invalid module source address", problem.clone());
            }
            StaleModule::NotInstalled => ("Module not installed", "This module has not been installed."),
            StaleModule::SourceChanged => {
                ("Module source has changed", "This module was installed from a different source.")
            }
            StaleModule::VersionChanged => (
                "Module version requirements have changed",
                "The installed version of this module does not meet its version constraint.",
            ),
        };
        Diagnostic::error(
            summary,
            format!("{problem} Run \"orogen init\" to install the modules that the configuration calls."),
        )
    }
}

pub(super) fn modules_dir(data_dir: &Path) -> PathBuf {
    data_dir.join("modules")
}

fn manifest_path(data_dir: &Path) -> PathBuf {
    modules_dir(data_dir).join("modules.json")
}
