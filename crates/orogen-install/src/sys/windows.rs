use std::fs::{self, Metadata};
use std::io;
use std::os::windows::fs::MetadataExt;
use std::path::Path;
use std::process::Command;

use orogen_host::Env;

use super::FileIdentity;

/// The standard library offers no file index here, so the real path names the file.
pub fn identity(path: &Path, meta: &Metadata) -> Option<FileIdentity> {
    let real = fs::canonicalize(path).ok()?;
    Some(FileIdentity {
        file: crate::hash::sha256_hex(real.as_os_str().as_encoded_bytes()),
        stamp: format!("{}-{}-{}", meta.len(), meta.last_write_time(), meta.creation_time()),
        changed: meta.modified().ok()?,
    })
}

pub fn symlink(target: &Path, link: &Path) -> io::Result<()> {
    if link.with_file_name(target).is_dir() {
        std::os::windows::fs::symlink_dir(target, link)
    } else {
        std::os::windows::fs::symlink_file(target, link)
    }
}

pub fn remove_symlink(link: &Path) -> io::Result<()> {
    fs::remove_dir(link).or_else(|_| fs::remove_file(link))
}

/// A handle whose lock stands for the whole directory.
pub fn lockable(dir: &Path) -> io::Result<fs::File> {
    fs::File::create(dir.join(".lock"))
}

/// Files inherit their directory's access list, and the name decides what is executable.
pub fn set_mode(_path: &Path, _mode: u32) -> io::Result<()> {
    Ok(())
}

pub fn is_executable(_path: &Path) -> bool {
    true
}

pub fn browser(env: &Env) -> Command {
    let mut command = env.command("rundll32");
    command.arg("url.dll,FileProtocolHandler");
    command
}
