//! `-affected`: the roots that read a file that has changed, and those that come after them.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use foldhash::{HashMap, HashSet};
use orogen_config::is_configuration_name;
use orogen_host::{Env, real_path, with_slashes};
use orogen_syntax::Diagnostic;
use orogen_terragrunt::{CACHE_DIR, UNIT_FILE};

use super::discover::seems_to_declare_a_backend;
use super::graph::{downward, edges_between, has_unknown_reads, readers_of_other_states};
use super::member::Member;
use super::{Roots, manifest};
use crate::error::{Fallible, error};
use crate::git::git;

/// What commands leave behind, in a repository that does not ignore it.
const WORKING_DIRS: [&str; 4] = [".terraform", ".orogen", "terraform.tfstate.d", CACHE_DIR];
/// Files that matter only to a root that is known to read them. A provider or a command may read any other.
const READ_BY_NAME_ONLY: [&str; 6] = [".md", ".tfvars", ".tfvars.json", ".tftest.hcl", ".tftest.json", ".tfbackend"];

/// Leaves chosen only those that are affected. `module_dirs` are all the directories that hold configuration.
pub fn narrow(roots: &Roots, revision: &str, module_dirs: &BTreeSet<String>) -> Fallible<()> {
    let changes = changed_files(&roots.top, revision)?;
    let changed = &changes.files;
    roots.survey(true)?;
    let members: Vec<_> = roots.members.iter().collect();
    let footprints = roots.each(&members, |_| 0, |member| Ok(Footprint::of(member)))?;
    let mut index = Index::new(&roots.top, module_dirs);
    let mut touched = BTreeSet::new();
    for (position, footprint) in footprints.into_iter().enumerate() {
        match footprint {
            Some(footprint) => index.add(position, footprint),
            // It may read anything.
            None if !changed.is_empty() => drop(touched.insert(position)),
            None => {}
        }
    }
    for file in changed {
        touched.extend(index.readers(file));
    }
    if changed.contains(&real_path(&roots.top.path(manifest::FILE_NAME))) {
        touched.extend(0..members.len());
    }
    for dir in vanished_roots(&roots.top, &changes, &index) {
        let detail =
            format!("{dir} had a backend at {revision}. Deleting a root does not destroy the objects in its state.");
        roots.frontend.warn(Diagnostic::warning("A root is gone", detail));
        // Its state is nobody's now, so it is not known who reads it.
        touched.extend(readers_of_other_states(&members));
    }
    if !touched.is_empty() {
        touched.extend((0..members.len()).filter(|&position| has_unknown_reads(members[position])));
    }
    let is_affected = downward(&edges_between(&members)).reachable(touched.into_iter().map(|position| position as u32));
    members.iter().zip(is_affected).for_each(|(member, is_affected)| member.choose(is_affected && member.is_chosen()));
    Ok(())
}

struct Changes {
    repository: PathBuf,
    /// The commit that the work tree is compared with.
    base: String,
    files: BTreeSet<PathBuf>,
}

/// Since the merge base of `revision` and `HEAD`, with the work tree's edits and its new files.
fn changed_files(top: &Env, revision: &str) -> Fallible<Changes> {
    let ask = |dir: &str, arguments: &[&str], advice: &str| {
        let failed = |cause: std::io::Error| {
            let said = Some(cause.to_string()).filter(|text| !text.is_empty()).map(|text| format!("\n\n  {text}"));
            error(
                format!("Cannot find what has changed since {revision:?}"),
                advice.to_owned() + &said.unwrap_or_default(),
            )
        };
        git(top, dir, arguments).map(|bytes| String::from_utf8_lossy(&bytes).into_owned()).map_err(failed)
    };
    let repository = ask(".", &["rev-parse", "--show-toplevel"], "-affected needs git, and a work tree.")?;
    let repository = repository.trim_end_matches('\n');
    let advice =
        "git knows no such revision, or none that it shares with HEAD. A shallow clone may have to fetch more.";
    let base = ask(repository, &["merge-base", "--end-of-options", revision, "HEAD"], advice)?;
    let edited =
        ask(repository, &["diff", "--name-only", "--no-renames", "-z", base.trim(), "--"], "git diff failed.")?;
    let new = ask(repository, &["ls-files", "--others", "--exclude-standard", "-z"], "git ls-files failed.")?;
    let is_source = |name: &&str| !is_state(name) && !name.split('/').any(|part| WORKING_DIRS.contains(&part));
    let names = edited.split_terminator('\0').chain(new.split_terminator('\0')).filter(is_source);
    let repository = real_path(Path::new(repository));
    Ok(Changes { files: names.map(|name| repository.join(name)).collect(), base: base.trim().to_owned(), repository })
}

fn is_state(name: &str) -> bool {
    name.ends_with(".tfstate")
        || (name.contains(".tfstate.") && [".backup", ".lock.info"].iter().any(|end| name.ends_with(end)))
}

/// The directories whose configuration had a backend at `base`, and is gone.
fn vanished_roots(top: &Env, changes: &Changes, index: &Index) -> BTreeSet<String> {
    let mut dirs = BTreeSet::new();
    for file in &changes.files {
        let (Some(dir), Ok(name)) = (file.parent(), file.strip_prefix(&changes.repository)) else { continue };
        let is_configuration = is_configuration_name(&file.file_name().unwrap_or_default().to_string_lossy());
        if file.ends_with(UNIT_FILE) && !file.exists() {
            dirs.insert(with_slashes(top.shown(dir)));
        } else if is_configuration && !file.exists() && !index.module_dirs.contains_key(dir) {
            let text = git(top, ".", &["cat-file", "blob", &format!("{}:{}", changes.base, with_slashes(name))]);
            if text.is_ok_and(|bytes| seems_to_declare_a_backend(&bytes)) {
                dirs.insert(with_slashes(top.shown(dir)));
            }
        }
    }
    dirs
}

/// The real paths of what a root reads.
struct Footprint {
    /// Files, whether or not they exist.
    files: Vec<PathBuf>,
    /// Those of them that hold backend settings.
    settings: Vec<PathBuf>,
    /// Files, and directories with all that is below them.
    trees: Vec<PathBuf>,
    module_dirs: Vec<PathBuf>,
    /// Those of them that make up the root module. A unit has two.
    root_dirs: Vec<PathBuf>,
}

impl Footprint {
    /// `None` if the root cannot be read.
    fn of(member: &Member) -> Option<Footprint> {
        member.findings(false).ok()?;
        let root = member.root().ok()?;
        let env = root.env();
        // A unit runs in a copy of what git knows.
        let origins = |path: PathBuf| match &root.wrapping {
            Some(wrapping) => wrapping.staged.origins(&path),
            None => vec![path],
        };
        let trees = root.paths_named().ok()?.into_iter().flat_map(origins).map(|path| real_path(&path)).collect();
        let settings = root.options.backend_config.iter().filter(|text| !text.contains('='));
        let settings: Vec<_> = settings.flat_map(|name| origins(env.path(name))).map(|path| real_path(&path)).collect();
        let of_unit = root.wrapping.iter().flat_map(|wrapping| wrapping.outline.unit.paths_read.iter().cloned());
        let mut files = Vec::new();
        for path in root.paths_read().into_iter().flat_map(origins).chain(settings.clone()).chain(of_unit) {
            // If it is a link, git may report either end.
            files.extend(path.parent().zip(path.file_name()).map(|(dir, name)| real_path(dir).join(name)));
            files.push(real_path(&path));
        }
        let config = root.config().ok()?;
        let dirs = |dir: &String| origins(env.path(dir)).into_iter().map(|dir| real_path(&dir));
        let module_dirs = config.modules.iter().flat_map(|node| dirs(&node.dir)).collect();
        let root_dirs = config.modules.iter().take(1).flat_map(|node| dirs(&node.dir)).collect();
        Some(Footprint { files, settings, trees, module_dirs, root_dirs })
    }
}

/// The positions of the roots that read each path.
#[derive(Default)]
struct Index {
    files: HashMap<PathBuf, Vec<usize>>,
    trees: HashMap<PathBuf, Vec<usize>>,
    /// Every directory that holds configuration, whether or not a root uses it.
    module_dirs: HashMap<PathBuf, BTreeSet<usize>>,
    root_dirs: HashSet<PathBuf>,
    settings: HashSet<PathBuf>,
    /// Each directory that some root has a module in or below.
    above_modules: HashSet<PathBuf>,
}

impl Index {
    fn new(top: &Env, module_dirs: &BTreeSet<String>) -> Index {
        let module_dirs = module_dirs.iter().map(|dir| (real_path(&top.path(dir)), BTreeSet::new())).collect();
        Index { module_dirs, ..Index::default() }
    }

    fn add(&mut self, root: usize, Footprint { files, settings, trees, module_dirs, root_dirs }: Footprint) {
        files.into_iter().for_each(|path| self.files.entry(path).or_default().push(root));
        trees.into_iter().for_each(|path| self.trees.entry(path).or_default().push(root));
        self.settings.extend(settings);
        self.root_dirs.extend(root_dirs);
        for dir in module_dirs {
            self.above_modules.extend(dir.ancestors().map(Path::to_owned));
            self.module_dirs.entry(dir).or_default().insert(root);
        }
    }

    fn readers(&self, file: &Path) -> BTreeSet<usize> {
        let named = file.ancestors().filter_map(|path| self.trees.get(path)).chain(self.files.get(file));
        let mut readers: BTreeSet<_> = named.flatten().copied().collect();
        // git reports a submodule as one path.
        if self.above_modules.contains(file) {
            let inside = self.module_dirs.iter().filter(|(dir, _)| dir.starts_with(file));
            readers.extend(inside.flat_map(|(_, roots)| roots));
        }
        let Some((dir, users)) = file.ancestors().skip(1).find_map(|dir| self.module_dirs.get_key_value(dir)) else {
            return readers;
        };
        let name = file.file_name().unwrap_or_default().to_string_lossy();
        let is_loaded = is_configuration_name(&name) || (self.root_dirs.contains(dir) && is_loaded_in_a_root(&name));
        let is_accounted_for = self.settings.contains(file) || READ_BY_NAME_ONLY.iter().any(|end| name.ends_with(end));
        if (is_loaded && file.parent() == Some(dir)) || !(is_loaded || is_accounted_for) {
            readers.extend(users);
        }
        readers
    }
}

fn is_loaded_in_a_root(name: &str) -> bool {
    let name = name.strip_suffix(".json").unwrap_or(name);
    name == "terraform.tfvars" || name.ends_with(".auto.tfvars") || name == orogen_install::LOCK_FILE_NAME
}
