//! Finds the roots below a directory.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;

use ignore::WalkBuilder;
use orogen_config::{Module, is_configuration_name, join_path};
use orogen_host::{Env, Files};
use orogen_install::LOCK_FILE_NAME;
use orogen_syntax::{decode_text, suggestion};
use orogen_terragrunt::{UNBUILT_FILES, UNIT_FILE, is_for_inclusion, is_working_dir, not_built};

use super::manifest::{Entry, FILE_NAME, Manifest, invalid};
use crate::environment::requested_dialect;
use crate::error::{Fallible, OrError};
use crate::root::detect_dialect;
use crate::runtime::Runtime;
use crate::stack::with_deep_stack;

const LOCAL_STATES: [&str; 2] = ["terraform.tfstate", "terraform.tfstate.d"];
/// How many directories are searched for a hint, so that a command in the wrong place still ends at once.
const SEARCHED_FOR_A_HINT: usize = 2000;

pub struct Discovery {
    /// Sorted by name.
    pub entries: Vec<Entry>,
    pub left_out: Vec<String>,
    /// Every directory that holds configuration, from the top.
    pub module_dirs: BTreeSet<String>,
}

/// A directory that holds configuration, or a Terragrunt unit.
struct Site {
    path: String,
    /// Sorted.
    names: Vec<String>,
    module: Arc<Module>,
    is_broken: bool,
}

pub fn discover(runtime: &Runtime, top: &Env) -> Fallible<Discovery> {
    let manifest = Arc::new(Manifest::read(top)?);
    let declared: BTreeSet<_> = manifest.entries.iter().map(|entry| entry.path.as_str()).collect();
    let mut sites = Vec::new();
    for path in directories(top, &manifest) {
        sites.extend(Site::read(runtime, top, path?)?);
    }
    let called: BTreeSet<String> = sites.iter().flat_map(Site::local_calls).collect();
    let (mut entries, mut left_out) = (manifest.entries.clone(), Vec::new());
    let has_units = sites.iter().any(Site::is_unit);
    for site in sites.iter().filter(|site| !declared.contains(site.path.as_str())) {
        match site.reason_to_count(top) {
            Some(_) if has_units && site.waits_for_a_unit() => left_out.push(site.path.clone()),
            Some(reason) => {
                let mut entry = Entry::found(site.path.clone(), reason);
                entry.is_unit = site.is_unit();
                entries.push(entry);
            }
            None if !called.contains(&site.path) && site.could_run() => left_out.push(site.path.clone()),
            None => {}
        }
    }
    entries.sort_by(|a, b| a.name.cmp(&b.name));
    check_entries(top, &entries)?;
    Ok(Discovery { entries, left_out, module_dirs: sites.into_iter().map(|site| site.path).collect() })
}

/// Whether a directory has no configuration and no state of its own, and roots below it.
pub fn holds_only_roots(runtime: &Runtime, top: &Env) -> bool {
    let is_own = |name: &String| {
        let is_unit = name == UNIT_FILE && !with_deep_stack(|| is_for_inclusion(&top.path(name)));
        is_unit || is_configuration_name(name) || LOCAL_STATES.contains(&name.as_str())
    };
    if !names_in(top.dir()).is_ok_and(|names| !names.iter().any(is_own)) {
        return false;
    }
    let Ok(manifest) = Manifest::read(top).map(Arc::new) else { return true };
    let mut sites = directories(top, &manifest).take(SEARCHED_FOR_A_HINT).skip(1).flatten();
    !manifest.entries.is_empty()
        || sites
            .any(|path| matches!(Site::read(runtime, top, path), Ok(Some(site)) if site.reason_to_count(top).is_some()))
}

/// In order, from the top, which comes first. Those that are hidden, ignored by git or excluded are passed over.
fn directories(top: &Env, manifest: &Arc<Manifest>) -> impl Iterator<Item = Fallible<String>> {
    let from_top = |top: &Env, path: &Path| orogen_host::with_slashes(top.shown(path));
    let (env, manifest) = (top.clone(), Arc::clone(manifest));
    let walk = WalkBuilder::new(top.dir())
        .ignore(false)
        // A user's own list would give each machine other roots.
        .git_global(false)
        .sort_by_file_name(Ord::cmp)
        .filter_entry(move |entry| {
            entry.file_type().is_some_and(|kind| kind.is_dir()) && !manifest.excludes(&from_top(&env, entry.path()))
        })
        .build();
    walk.map(move |entry| Ok(from_top(top, entry.or_error("Cannot search for roots")?.path())))
}

/// `names` are those of the files in the directory at `path`.
pub fn refuse_unbuilt_files(path: &str, names: &[impl AsRef<str>]) -> Fallible<()> {
    let Some(name) = names.iter().map(AsRef::as_ref).find(|name| UNBUILT_FILES.contains(name)) else { return Ok(()) };
    let advice = format!("{} is one. To run other roots, exclude its directory in {FILE_NAME}.", join_path(path, name));
    Err(not_built(&format!("A {name} file"), &advice).into())
}

pub fn names_in(dir: &Path) -> std::io::Result<Vec<String>> {
    let names = std::fs::read_dir(dir)?.map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned()));
    let mut names = names.collect::<std::io::Result<Vec<_>>>()?;
    names.sort();
    Ok(names)
}

impl Site {
    fn read(runtime: &Runtime, top: &Env, path: String) -> Fallible<Option<Site>> {
        let names = names_in(&top.path(&path)).or_error(format!("Cannot search {path} for roots"))?;
        let has_unit_file = names.iter().any(|name| name == UNIT_FILE);
        if has_unit_file && is_working_dir(&top.path(&path)) {
            return Ok(None);
        }
        refuse_unbuilt_files(&path, &names)?;
        if !has_unit_file && !names.iter().any(|name| is_configuration_name(name)) {
            return Ok(None);
        }
        let env = top.in_dir(&path).or_error(format!("Cannot search {path} for roots"))?;
        let dialect = detect_dialect(&env, requested_dialect(&env)?, None);
        let (module, diagnostics) = with_deep_stack(|| runtime.modules.load(".", dialect, &Files::new(&env)));
        runtime.discard(Arc::clone(&module));
        Ok(Some(Site { path, names, module, is_broken: diagnostics.has_errors() }))
    }

    fn has(&self, name: &str) -> bool {
        self.names.binary_search_by(|found| found.as_str().cmp(name)).is_ok()
    }

    fn is_unit(&self) -> bool {
        self.has(UNIT_FILE)
    }

    /// Whether it has the empty `backend` block that a module needs to be some unit's source.
    fn waits_for_a_unit(&self) -> bool {
        let body = self.module.backend.as_ref().and_then(|block| block.body.as_native());
        let is_empty = body.is_some_and(|(attributes, blocks)| attributes.is_empty() && blocks.is_empty());
        is_empty && !self.is_unit() && !LOCAL_STATES.iter().any(|name| self.has(name))
    }

    fn reason_to_count(&self, top: &Env) -> Option<String> {
        if self.is_unit() {
            Some("Terragrunt unit".into())
        } else if self.module.cloud.is_some() {
            Some("cloud block".into())
        } else if let Some(block) = &self.module.backend {
            Some(format!("{} backend", block.kind))
        } else if LOCAL_STATES.iter().any(|name| self.has(name)) {
            Some("local state".into())
        } else {
            // A root that a typo made vanish would be planned around in silence.
            (self.is_broken && self.seems_to_have_a_backend(top)).then(|| "backend, in files with errors".into())
        }
    }

    fn seems_to_have_a_backend(&self, top: &Env) -> bool {
        let files = self.names.iter().filter(|name| is_configuration_name(name));
        files
            .filter_map(|name| std::fs::read(top.path(&self.path).join(name)).ok())
            .any(|it| seems_to_declare_a_backend(&it))
    }

    /// Whether someone could apply it as it is.
    fn could_run(&self) -> bool {
        let has_inputs = self.has("terraform.tfvars") || !self.module.variables.values().any(|it| it.is_required());
        !self.is_broken && (has_inputs || self.has(LOCK_FILE_NAME) || !self.module.providers.is_empty())
    }

    fn local_calls(&self) -> impl Iterator<Item = String> {
        let sources = self.module.module_calls.values().filter_map(|call| call.source.as_literal_str());
        sources.filter(|source| source.starts_with('.')).map(|source| join_path(&self.path, source))
    }
}

/// For a file that cannot be parsed.
pub fn seems_to_declare_a_backend(bytes: &[u8]) -> bool {
    let text = decode_text(bytes).unwrap_or_else(|_| String::from_utf8_lossy(bytes).into_owned());
    let packed: String = text.split_whitespace().collect();
    ["backend\"", "cloud{", "\"cloud\":"].iter().any(|start| packed.contains(start))
}

fn check_entries(top: &Env, entries: &[Entry]) -> Fallible<()> {
    let mut by_name = BTreeMap::new();
    for entry in entries {
        if let Some(first) = by_name.insert(entry.name.as_str(), entry)
            && let Some(span) = entry.span.as_ref().or(first.span.as_ref())
        {
            return Err(invalid(span, format!("Two roots are named {:?}. Give each a name of its own.", entry.name)));
        }
    }
    for entry in entries {
        let Some(span) = &entry.span else { continue };
        if top.path(&entry.path).join(UNIT_FILE).exists() {
            let detail = format!("{} is a Terragrunt unit, which takes its settings from {UNIT_FILE}.", entry.path);
            return Err(invalid(span, detail));
        }
        if !names_in(&top.path(&entry.path)).is_ok_and(|names| names.iter().any(|name| is_configuration_name(name))) {
            let detail =
                format!("The root {} has the path {:?}, where there is no configuration.", entry.name, entry.path);
            return Err(invalid(span, detail));
        }
        if let Some((name, span)) = entry.after.iter().find(|(name, _)| !by_name.contains_key(name.as_str())) {
            let hint = suggestion(name, by_name.keys().copied());
            return Err(invalid(
                span,
                format!("The root {} comes after {name:?}, which is no root.{hint}", entry.name),
            ));
        }
    }
    Ok(())
}
