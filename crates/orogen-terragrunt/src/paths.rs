//! Paths as text, as Terragrunt treats them: no link is followed.

use std::path::{Component, Path, PathBuf};

use orogen_host::with_slashes;

/// `path` from the absolute `dir`, with no `.` or `..`.
pub fn resolve(dir: &Path, path: impl AsRef<Path>) -> PathBuf {
    let mut resolved = PathBuf::new();
    for component in dir.join(path).components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir => drop(resolved.pop()),
            other => resolved.push(other),
        }
    }
    resolved
}

/// The way from one absolute path to another, with forward slashes.
pub fn relative(from: &Path, to: &Path) -> String {
    let shared = from.components().zip(to.components()).take_while(|(a, b)| a == b).count();
    let up = from.components().skip(shared).map(|_| Component::ParentDir);
    let way: PathBuf = up.chain(to.components().skip(shared)).collect();
    if way.as_os_str().is_empty() { ".".to_owned() } else { with_slashes(&way) }
}

pub fn parent(path: &Path) -> &Path {
    path.parent().unwrap_or(path)
}
