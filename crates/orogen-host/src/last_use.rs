//! A cached file's time of modification stands for its last use, since few file systems keep that of access.

use std::fs::File;
use std::path::Path;
use std::time::{Duration, SystemTime};

/// So that most commands write nothing.
const PRECISION: Duration = Duration::from_secs(60 * 60);

/// `None` if there is no such file.
pub fn unused_for(path: &Path) -> Option<Duration> {
    Some(path.metadata().ok()?.modified().ok()?.elapsed().unwrap_or_default())
}

/// A cache that cannot be written is not pruned either.
pub fn note_use(path: &Path) {
    if unused_for(path).is_some_and(|time| time > PRECISION) {
        let _ = File::options().write(true).open(path).and_then(|file| file.set_modified(SystemTime::now()));
    }
}
