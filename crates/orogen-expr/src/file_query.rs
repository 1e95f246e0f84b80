//! What a file function asks of the disk, in a form that can be asked again later.

use orogen_value::{Str, Type, Value, convert};
use sha2::{Digest, Sha256};

use crate::Environment;
use crate::functions::{Args, file_digest, matching_files};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum FileAspect {
    Content,
    Existence,
    /// Which files under a directory match a pattern.
    Listing,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct FileQuery {
    pub aspect: FileAspect,
    /// As the function was given it.
    pub path: Str,
    /// Empty, except for a listing.
    pub pattern: Str,
}

impl FileAspect {
    /// The arguments that say which files are meant.
    pub(crate) fn naming(self, args: &[Value]) -> &[Value] {
        let count = if self == FileAspect::Listing { 2 } else { 1 };
        args.get(..count).unwrap_or(args)
    }
}

impl FileQuery {
    /// `None` if an argument is unknown or invalid, so that the call reads nothing.
    pub fn of_call(aspect: FileAspect, args: &[Value]) -> Option<FileQuery> {
        let text = |index: usize| convert(args.get(index)?, &Type::String).ok()?.as_string().cloned();
        let pattern = if aspect == FileAspect::Listing { text(1)? } else { Str::new() };
        Some(FileQuery { aspect, path: text(0)?, pattern })
    }

    /// A text that is the same whenever the function's result is. `None` if there is nothing to read.
    pub fn fingerprint(&self, environment: &Environment) -> Option<String> {
        let values = [Value::string(self.path.clone()), Value::string(self.pattern.clone())];
        let args = Args { values: &values, environment };
        if self.aspect == FileAspect::Listing {
            let mut digest = Sha256::new();
            for name in matching_files(&args).ok()?.items()? {
                digest.update(name.as_str()?);
                digest.update([0]);
            }
            return Some(hex::encode(digest.finalize()));
        }
        let is_regular = environment.files.metadata(args.path(0).ok()?).ok()?.is_file();
        // A pipe or a device is not opened: that would take what the function is about to read.
        if self.aspect == FileAspect::Existence || !is_regular {
            return Some(String::new());
        }
        file_digest::<Sha256>(&args).ok().map(hex::encode)
    }
}
