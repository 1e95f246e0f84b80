//! Which files of a directory Terragrunt copies.

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use globset::{GlobBuilder, GlobSet, GlobSetBuilder};
use orogen_syntax::Diagnostic;
use walkdir::{DirEntry, WalkDir};

use super::failure;
use crate::{CACHE_DIR, Result};

const NEVER_COPIED: [&str; 4] = [".git", ".orogen", ".terraform", CACHE_DIR];
const LOCK_FILE: &str = ".terraform.lock.hcl";

/// For a directory of the user's. A download is copied whole.
pub struct Rules<'a> {
    included: GlobSet,
    excluded: GlobSet,
    download_dir: &'a Path,
}

impl<'a> Rules<'a> {
    pub fn new(included: &[String], excluded: &[String], download_dir: &'a Path) -> Result<Self> {
        let (included, excluded) = (globs("include_in_copy", included)?, globs("exclude_from_copy", excluded)?);
        Ok(Rules { included, excluded, download_dir })
    }

    fn copies(&self, inside: &Path) -> bool {
        let is_hidden = |name: &std::ffi::OsStr| name.as_encoded_bytes().starts_with(b".") && name != LOCK_FILE;
        !inside.iter().any(is_hidden) || inside.ancestors().any(|path| self.included.is_match(path))
    }

    fn visits(&self, entry: &DirEntry, inside: &Path) -> bool {
        let may_lead_to_included = entry.file_type().is_dir() && !self.included.is_empty();
        entry.path() != self.download_dir
            && !self.excluded.is_match(inside)
            && (may_lead_to_included || self.copies(inside))
    }
}

fn globs(argument: &str, patterns: &[String]) -> Result<GlobSet> {
    let invalid = |cause: globset::Error| Diagnostic::error(format!("Invalid {argument}"), format!("{cause}."));
    let mut set = GlobSetBuilder::new();
    for pattern in patterns {
        let pattern = pattern.trim_start_matches("./").trim_end_matches('/');
        set.add(GlobBuilder::new(pattern).literal_separator(true).build().map_err(invalid)?);
    }
    set.build().map_err(invalid)
}

/// Each file is under the path of its copy.
#[derive(Default)]
pub struct Listing {
    pub files: BTreeMap<PathBuf, PathBuf>,
    pub states: BTreeMap<PathBuf, PathBuf>,
    /// Those of the copy.
    pub dirs: Vec<PathBuf>,
}

impl Listing {
    /// Links are followed. Those that dangle or loop are passed over.
    pub fn of(from: &Path, to: &Path, rules: Option<&Rules>) -> Result<Listing> {
        let inside = |entry: &DirEntry| entry.path().strip_prefix(from).unwrap_or(entry.path()).to_owned();
        let is_visited = |entry: &DirEntry| {
            let is_never_copied = NEVER_COPIED.iter().any(|name| entry.file_name() == *name);
            !is_never_copied && rules.is_none_or(|rules| rules.visits(entry, &inside(entry)))
        };
        let mut listing = Listing { dirs: vec![to.to_owned()], ..Listing::default() };
        for entry in WalkDir::new(from).min_depth(1).follow_links(true).into_iter().filter_entry(is_visited) {
            let entry = match entry {
                Ok(entry) => entry,
                Err(cause) if cause.io_error().is_none_or(|cause| cause.kind() == ErrorKind::NotFound) => continue,
                Err(cause) => return Err(failure(from, &cause)),
            };
            let inside = inside(&entry);
            if rules.is_some_and(|rules| !rules.copies(&inside)) {
                continue;
            }
            let copy = to.join(&inside);
            if entry.file_type().is_dir() {
                listing.dirs.push(copy);
            } else if is_state(&copy) {
                listing.states.insert(copy, entry.into_path());
            } else if entry.file_type().is_file() {
                listing.files.insert(copy, entry.into_path());
            }
        }
        Ok(listing)
    }
}

pub fn is_state(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    name.ends_with(".tfstate") || (name.contains(".tfstate.") && name.ends_with(".backup"))
}
