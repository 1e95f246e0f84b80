//! Before the first change: are the files that the plan read still as it found them?
//!
//! They are not looked at again, so a file that the apply itself writes may change.

use std::path::{Path, PathBuf};

use orogen_expr::{Environment, FileAspect, FileQuery};
use orogen_host::{Env, Files};
use orogen_syntax::{Diagnostic, Diagnostics};

use crate::{Expected, FileRead, FilesRead};

/// Further files are only counted.
const NAMED_FILES: usize = 10;
const SUMMARY: &str = "A file has changed since the plan";

/// An error for each file that has changed. `blame` points one at the block that read the file.
pub fn changed_files(files: &FilesRead, disk: &Files, blame: impl Fn(Diagnostic, u32) -> Diagnostic) -> Diagnostics {
    let environment = Environment { unlisted: files.own_file.clone(), ..Environment::new(disk) };
    let mut errors = Diagnostics::new();
    let mut count = 0;
    for reads in files.reads.chunk_by(|a, b| a.query == b.query) {
        let query = relocate(&reads[0].query, files, disk.env());
        let found = query.fingerprint(&environment);
        let Some(read) = reads.iter().find(|read| !is_met(&read.expected, found.as_ref())) else { continue };
        count += 1;
        if count <= NAMED_FILES {
            let is_secret = reads.iter().any(|read| read.is_secret);
            let shown = if is_secret { "(a sensitive path)".to_owned() } else { name(&query) };
            let detail = format!("{} The plan was not applied. Plan again.", describe(read, &shown, found.is_some()));
            let error = Diagnostic::error(SUMMARY, detail);
            errors.push(match read.node {
                Some(node) => blame(error, node),
                None => error,
            });
        }
    }
    if count > NAMED_FILES {
        errors.push(Diagnostic::error(SUMMARY, format!("In all, {count} of the files that the plan read differ.")));
    }
    errors
}

fn is_met(expected: &Expected, found: Option<&String>) -> bool {
    match expected {
        Expected::Absent => found.is_none(),
        Expected::Present => found.is_some(),
        Expected::Fingerprint(fingerprint) => found == Some(fingerprint),
    }
}

fn name(query: &FileQuery) -> String {
    match query.aspect {
        FileAspect::Listing => format!("{:?} in {:?}", query.pattern, query.path),
        FileAspect::Content | FileAspect::Existence => format!("{:?}", query.path),
    }
}

fn describe(read: &FileRead, name: &str, exists: bool) -> String {
    if read.query.aspect == FileAspect::Listing {
        format!("The files that match {name} are not those that the plan found.")
    } else if !exists {
        format!("The plan found the file {name}, which is now gone or cannot be read.")
    } else if read.expected == Expected::Absent {
        format!("The file {name} did not exist for the plan, and now does.")
    } else {
        format!("The file {name} has other content than the plan read.")
    }
}

/// The same question, asked where the plan is applied. `abspath`, `path.cwd` and `pathexpand` give other paths there.
fn relocate(query: &FileQuery, files: &FilesRead, env: &Env) -> FileQuery {
    let path = Path::new(query.path.as_str());
    if !path.is_absolute() {
        return query.clone();
    }
    let moved = with_working_dir(path, files, env).or_else(|| with_home_dir(path, files, env));
    match moved {
        Some(moved) => FileQuery { path: moved.to_string_lossy().as_ref().into(), ..query.clone() },
        None => query.clone(),
    }
}

/// A path inside the working directory moves with it. One outside does if the new place has such a file.
fn with_working_dir(path: &Path, files: &FilesRead, env: &Env) -> Option<PathBuf> {
    let (old, new) = (Path::new(files.working_dir.as_ref()?), env.dir());
    if let Ok(inside) = path.strip_prefix(old) {
        return Some(new.join(inside));
    }
    let mut ancestors = old.ancestors().zip(new.ancestors());
    let moved = ancestors.find_map(|(old, new)| Some(new.join(path.strip_prefix(old).ok()?)))?;
    (moved != path && moved.exists()).then_some(moved)
}

fn with_home_dir(path: &Path, files: &FilesRead, env: &Env) -> Option<PathBuf> {
    let moved = env.home()?.join(path.strip_prefix(files.home_dir.as_ref()?).ok()?);
    moved.exists().then_some(moved)
}
