//! What differs between operating systems.

#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

#[cfg(unix)]
pub(crate) use unix::*;
#[cfg(windows)]
pub(crate) use windows::*;

/// What the file system knows about one version of one file.
#[derive(PartialEq)]
pub(crate) struct FileIdentity {
    /// Names the file, whatever it holds.
    pub file: String,
    /// Changes whenever the contents do.
    pub stamp: String,
    pub changed: std::time::SystemTime,
}
