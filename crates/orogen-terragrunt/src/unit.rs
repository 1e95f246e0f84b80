//! An evaluated unit.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use orogen_host::Env;
use orogen_syntax::{Diagnostic, SourceFile, Span};
use orogen_value::{Marks, Str, Value};
use sha1::{Digest, Sha1};

use crate::Result;
use crate::config::Config;
use crate::paths::relative;

pub struct Unit {
    /// In the unit's directory.
    pub(crate) env: Env,
    pub(crate) command: String,
    pub(crate) config: Config,
    /// The real paths of the units that its blocks name.
    pub dependencies: BTreeSet<PathBuf>,
    /// The outputs that it refers to, by their unit; `None` stands for all. A file that it reads may add a unit.
    pub outputs_read: BTreeMap<PathBuf, BTreeSet<Option<Str>>>,
    pub includes: Vec<PathBuf>,
    /// Each file that was read or looked for.
    pub paths_read: BTreeSet<PathBuf>,
    /// What variables, commands and AWS gave, each after its place.
    pub(crate) answers: BTreeSet<String>,
}

/// An `exclude` block that holds for the command.
#[derive(Clone, Copy)]
pub struct Exclusion {
    /// The units that it names are left out too, but not those that these name.
    pub takes_dependencies: bool,
    /// It holds for a command on this unit alone as well.
    pub is_absolute: bool,
}

impl Unit {
    pub fn exclusion(&self) -> Result<Option<Exclusion>> {
        let Some(section) = self.config.section("exclude") else { return Ok(None) };
        self.reported(|| {
            let holds = |action: &String| {
                *action == self.command
                    || action == "all"
                    || (action == "all_except_output" && self.command != "output")
            };
            if !section.texts("actions")?.iter().any(holds) || !section.is_on("if")? {
                return Ok(None);
            }
            let takes_dependencies = section.is_on("exclude_dependencies")?;
            Ok(Some(Exclusion { takes_dependencies, is_absolute: section.is_on("no_run")? }))
        })
    }

    /// Fails if the unit has `prevent_destroy`.
    pub fn require_destroyable(&self) -> Result<()> {
        let top = &self.config.top;
        self.reported(|| {
            if !top.is_on("prevent_destroy")? {
                return Ok(());
            }
            let detail = "It has prevent_destroy set. Remove that, or choose the other units with -root.";
            Err(Diagnostic::error("The unit cannot be destroyed", detail).at(top.span("prevent_destroy")))
        })
    }

    pub fn has_source(&self) -> bool {
        let source = self.config.section("terraform").and_then(|section| section.value("source"));
        source.is_some_and(|source| source.as_str() != Some(""))
    }

    pub fn generates_files(&self) -> bool {
        self.config.section("generate").is_some()
    }

    /// Whether a value with such a mark has reached anything but the local values.
    pub fn holds(&self, marks: Marks) -> bool {
        let sections = std::iter::once(&self.config.top).chain(&self.config.sections);
        sections.flat_map(|section| section.settings.values()).any(|it| it.value.deep_marks().intersects(marks))
    }

    /// What `read_terragrunt_config` would give, but for the outputs of dependencies.
    pub fn to_value(&self) -> Value {
        self.config.to_value(&BTreeMap::new())
    }

    /// Of the files that were read, as they are now, and of the answers. It is the same in another checkout.
    pub fn digest(&self) -> u64 {
        let mut hasher = Sha1::new();
        let files = self.paths_read.iter().filter(|path| path.is_file()).flat_map(std::fs::read);
        for bytes in files.chain(self.answers.iter().map(|answer| answer.clone().into_bytes())) {
            hasher.update(bytes.len().to_string());
            hasher.update(bytes);
        }
        hasher.finalize().iter().take(8).fold(0, |digest, &byte| digest << 8 | u64::from(byte))
    }

    /// Makes an error name its files from the unit's directory.
    pub(crate) fn reported<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        work().map_err(|error| seen_from(self.env.dir(), error))
    }
}

/// A file is parsed once for all units, under its absolute path.
pub fn seen_from(dir: &Path, mut error: Diagnostic) -> Diagnostic {
    for span in error.span.iter_mut().chain(error.related.iter_mut().map(|(span, _)| span)) {
        *span = span_from(dir, span);
    }
    error
}

pub fn span_from(dir: &Path, span: &Span) -> Span {
    let path = Path::new(&span.file.name);
    if !path.is_absolute() {
        return span.clone();
    }
    Span::new(&SourceFile::new(relative(dir, path), span.file.text.as_str()), span.start, span.end)
}
