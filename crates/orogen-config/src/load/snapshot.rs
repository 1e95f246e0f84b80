//! A configuration as plain data, which a saved plan carries.

use std::collections::BTreeMap;

use orogen_addr::{Dialect, ModulePath, Version};
use orogen_syntax::{Diagnostic, Diagnostics, SourceFile};

use super::directory::parse_module;
use crate::{Config, Module, ModuleNode, RequirementValues};

/// The text of every file, and where each call led. Restoring it reads no file and evaluates nothing.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Snapshot {
    pub dialect: Dialect,
    /// The path and text of each file, by directory.
    pub directories: BTreeMap<String, Vec<(String, String)>>,
    /// In the order of [`Config::modules`].
    pub modules: Vec<SavedModule>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct SavedModule {
    pub path: ModulePath,
    pub dir: String,
    pub source: String,
    pub version_constraint: Option<String>,
    pub version: Option<Version>,
    pub requirement_values: RequirementValues,
}

impl Snapshot {
    pub fn dialect(&self) -> Dialect {
        self.dialect
    }
}

impl Config {
    pub fn snapshot(&self) -> Snapshot {
        let mut snapshot = Snapshot { dialect: self.dialect, ..Snapshot::default() };
        for node in &self.modules {
            let files = || node.module.files.iter().map(|file| (file.name.clone(), file.text.clone())).collect();
            snapshot.directories.entry(node.dir.clone()).or_insert_with(files);
            snapshot.modules.push(SavedModule {
                path: node.path.clone(),
                dir: node.dir.clone(),
                source: node.source.clone(),
                version_constraint: node.version_constraint.clone(),
                version: node.version.clone(),
                requirement_values: node.module.requirement_values.clone(),
            });
        }
        snapshot
    }

    pub fn from_snapshot(snapshot: &Snapshot) -> (Config, Diagnostics) {
        let mut diagnostics = Diagnostics::new();
        let mut modules = BTreeMap::new();
        for SavedModule { dir, requirement_values, .. } in &snapshot.modules {
            let Some(files) = snapshot.directories.get(dir) else { continue };
            modules.entry((dir, requirement_values)).or_insert_with(|| {
                let sources: Vec<_> = files.iter().map(|(name, text)| SourceFile::new(name, text)).collect();
                diagnostics.absorb(parse_module(&sources, snapshot.dialect, requirement_values))
            });
        }

        let mut config = Config { modules: Vec::new(), dialect: snapshot.dialect };
        let linked = snapshot.modules.iter().try_for_each(|saved| {
            let id = config.modules.len();
            let parent = match saved.path.steps().split_last() {
                None if id == 0 => None,
                Some((name, calls)) if id > 0 => Some((config.descendant(0, calls)?, name.clone())),
                _ => return None,
            };
            if let Some((parent, name)) = &parent {
                config.modules[*parent].children.insert(name.clone(), id);
            }
            config.modules.push(ModuleNode {
                path: saved.path.clone(),
                dir: saved.dir.clone(),
                module: modules.get(&(&saved.dir, &saved.requirement_values))?.clone(),
                parent,
                children: BTreeMap::new(),
                source: saved.source.clone(),
                version_constraint: saved.version_constraint.clone(),
                version: saved.version.clone(),
            });
            Some(())
        });
        let is_whole = |node: &ModuleNode| node.children.keys().eq(node.module.module_calls.keys());
        if linked.is_none() || config.modules.is_empty() || !config.modules.iter().all(is_whole) {
            diagnostics.push(Diagnostic::error("Damaged saved configuration", "Its modules do not form a tree."));
            config = Config::with_root(".", Module::empty(snapshot.dialect).into());
        }
        (config, diagnostics.finish())
    }
}
