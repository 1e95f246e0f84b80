//! Where configuration text comes from. Paths use `/` and are relative to the working directory, or absolute.

use std::collections::BTreeMap;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use orogen_host::Files;
use orogen_syntax::{Diagnostic, MAX_FILE_BYTES, SourceFile};

pub trait ConfigFiles {
    /// The names of what a directory holds other than directories, in any order.
    fn list(&self, dir: &str) -> io::Result<Vec<String>>;

    fn read(&self, path: &str) -> io::Result<Vec<u8>>;
}

impl ConfigFiles for Files {
    fn list(&self, dir: &str) -> io::Result<Vec<String>> {
        let mut names = Vec::new();
        for entry in Files::list(self, dir)? {
            let entry = entry?;
            if !entry.file_type()?.is_dir() {
                names.push(entry.file_name().to_string_lossy().into_owned());
            }
        }
        Ok(names)
    }

    fn read(&self, path: &str) -> io::Result<Vec<u8>> {
        let limit = MAX_FILE_BYTES as u64;
        let file = self.open(name_on_disk(self, path)?)?;
        let size = file.metadata()?.len();
        if size <= limit {
            // A pipe has no size, so the limit also applies to the reading.
            let mut bytes = Vec::with_capacity(size as usize);
            if file.take(limit + 1).read_to_end(&mut bytes)? <= MAX_FILE_BYTES {
                return Ok(bytes);
            }
        }
        Err(io::Error::other(format!("it is larger than the limit of {} MiB", limit >> 20)))
    }
}

/// A name that is not UTF-8 is listed with U+FFFD for its stray bytes. This finds the file again.
fn name_on_disk(files: &Files, path: &str) -> io::Result<PathBuf> {
    let (dir, listed) = path.rsplit_once('/').unwrap_or((".", path));
    if !listed.contains(char::REPLACEMENT_CHARACTER) {
        return Ok(path.into());
    }
    let mut found = Vec::new();
    for entry in Files::list(files, format!("{dir}/"))? {
        let name = entry?.file_name();
        if name.to_string_lossy() == listed {
            found.push(name);
        }
    }
    match &found[..] {
        [] => Err(io::ErrorKind::NotFound.into()),
        [name] => Ok(Path::new(&format!("{dir}/")).join(name)),
        _ => Err(io::Error::other("several files have this name but for bytes that are not UTF-8; rename them")),
    }
}

/// Files by path, for tests and tools.
#[derive(Clone, Default)]
pub struct MemoryFiles(pub BTreeMap<String, String>);

impl<P: Into<String>, T: Into<String>> FromIterator<(P, T)> for MemoryFiles {
    fn from_iter<I: IntoIterator<Item = (P, T)>>(files: I) -> Self {
        MemoryFiles(files.into_iter().map(|(path, text)| (path.into(), text.into())).collect())
    }
}

impl ConfigFiles for MemoryFiles {
    fn list(&self, dir: &str) -> io::Result<Vec<String>> {
        let prefix = if dir == "." { String::new() } else { format!("{dir}/") };
        let below: Vec<&str> = self.0.keys().filter_map(|path| path.strip_prefix(&prefix)).collect();
        if below.is_empty() && dir != "." {
            return Err(io::ErrorKind::NotFound.into());
        }
        Ok(below.into_iter().filter(|name| !name.contains('/')).map(str::to_owned).collect())
    }

    fn read(&self, path: &str) -> io::Result<Vec<u8>> {
        self.0.get(path).map(|text| text.clone().into_bytes()).ok_or_else(|| io::ErrorKind::NotFound.into())
    }
}

/// Reads and decodes one file.
pub fn read_source(files: &dyn ConfigFiles, path: &str) -> Result<Arc<SourceFile>, Diagnostic> {
    let bytes = files
        .read(path)
        .map_err(|error| Diagnostic::error("Cannot read a file", format!("{path} could not be read: {error}.")))?;
    SourceFile::decode(path, &bytes)
}

/// `relative` as seen from `dir`, with `.` and `..` resolved in the text alone, as `path.module` shows it.
pub fn join_path(dir: &str, relative: &str) -> String {
    let is_absolute = dir.starts_with('/');
    let mut parts: Vec<&str> = Vec::new();
    for part in dir.split('/').chain(relative.split('/')) {
        match part {
            "" | "." => {}
            ".." if parts.last().is_some_and(|last| *last != "..") => drop(parts.pop()),
            ".." if is_absolute => {}
            _ => parts.push(part),
        }
    }
    match (is_absolute, parts.join("/")) {
        (true, path) => format!("/{path}"),
        (false, path) if path.is_empty() => ".".to_owned(),
        (false, path) => path,
    }
}
