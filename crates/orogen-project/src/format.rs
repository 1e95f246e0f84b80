//! Finds and rewrites the files that `fmt` handles.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::{fs, io};

use orogen_host::{Env, replace_file};
use walkdir::WalkDir;

use crate::error::{Fallible, OrError, error};

const SUFFIXES: [&str; 7] = [".tf", ".tofu", ".tfvars", ".tftest.hcl", ".tofutest.hcl", ".tfmock.hcl", ".tfquery.hcl"];

/// Adds the file `target`, or the files in that directory. Those under `env`'s directory are named by their path from
/// there, however `target` was spelled.
pub fn find_files(env: &Env, target: &Path, recursive: bool, files: &mut Vec<PathBuf>) -> Fallible<()> {
    let path = env.path(target);
    let shown = env.shown(&path);
    let summary = || format!("Cannot read {}", shown.display());
    if fs::metadata(&path).or_error(summary())?.is_file() {
        if !is_formattable(&path) {
            let detail = format!("The name of {} must end in one of: {}", shown.display(), SUFFIXES.join(" "));
            return Err(error("Not a file that fmt handles", detail));
        }
        files.push(shown.to_owned());
        return Ok(());
    }
    let depth = if recursive { usize::MAX } else { 1 };
    let walk = WalkDir::new(&path).min_depth(1).max_depth(depth).sort_by_file_name();
    for entry in walk.into_iter().filter_entry(|entry| !is_ignored(&entry.file_name().to_string_lossy())) {
        let entry = entry.or_error(summary())?;
        if !entry.file_type().is_dir() && is_formattable(entry.path()) {
            files.push(env.shown(entry.path()).to_owned());
        }
    }
    Ok(())
}

/// A rename keeps the old text if the disk is full. Links and permissions survive.
pub fn replace_contents(env: &Env, path: &Path, text: &[u8]) -> io::Result<()> {
    let target = env.path(path);
    let permissions = fs::OpenOptions::new().write(true).open(&target)?.metadata()?.permissions();
    replace_file(&target, |file| file.write_all(text).and_then(|()| file.as_file().set_permissions(permissions)))
}

fn is_formattable(path: &Path) -> bool {
    SUFFIXES.iter().any(|suffix| path.as_os_str().as_encoded_bytes().ends_with(suffix.as_bytes()))
}

/// Hidden files, and editors' backups.
fn is_ignored(name: &str) -> bool {
    name.starts_with('.') || name.ends_with('~') || name.starts_with('#') && name.ends_with('#')
}
