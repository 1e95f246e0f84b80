//! The arguments as a function's body sees them.

use std::io::{ErrorKind, Read};
use std::ops::Deref;
use std::path::PathBuf;

use orogen_value::{Number, Str, Value};

use super::Failure;
use crate::Environment;
use crate::limits::{self, MAX_STRING_BYTES};

/// Converted and checked arguments. Dereferences to the values.
///
/// The typed accessors are for parameters that allow neither null nor unknown.
pub(crate) struct Args<'a> {
    pub values: &'a [Value],
    pub environment: &'a Environment,
}

impl Deref for Args<'_> {
    type Target = [Value];

    fn deref(&self) -> &[Value] {
        self.values
    }
}

impl<'a> Args<'a> {
    pub fn str(&self, index: usize) -> &'a str {
        self.values[index].as_str().unwrap_or_default()
    }

    pub fn number(&self, index: usize) -> Number {
        self[index].as_number().cloned().unwrap_or_else(|| Number::from(0))
    }

    /// A number that must be whole and fit in 64 bits.
    pub fn int(&self, index: usize) -> Result<i64, Failure> {
        self[index].as_i64().ok_or_else(|| Failure::argument(index, "a whole number of at most 64 bits is required"))
    }

    /// A number that must be whole and not negative.
    pub fn count(&self, index: usize) -> Result<usize, Failure> {
        usize::try_from(self.int(index)?).map_err(|_| Failure::argument(index, "the number must not be negative"))
    }

    pub fn items(&self, index: usize) -> &'a [Value] {
        self.values[index].items().unwrap_or_default()
    }

    pub fn fields(&self, index: usize) -> &'a [(Str, Value)] {
        self.values[index].fields().unwrap_or_default()
    }

    pub fn are_wholly_known(&self) -> bool {
        self.iter().all(Value::is_wholly_known)
    }

    /// A path with a leading `~` replaced by the home directory.
    pub fn home_expanded(&self, index: usize) -> Result<PathBuf, Failure> {
        let Some(rest) = self.str(index).strip_prefix('~') else { return Ok(self.str(index).into()) };
        if !rest.is_empty() && !rest.starts_with(['/', '\\']) {
            return Err(Failure::argument(index, "only the current user's home directory can be written with ~"));
        }
        let home = self.environment.files.env().home();
        let home = home.ok_or_else(|| Failure::argument(index, "the home directory is not known"))?;
        Ok(if rest.is_empty() { home.to_owned() } else { home.join(rest.trim_start_matches(['/', '\\'])) })
    }

    /// The file that a path names.
    pub fn path(&self, index: usize) -> Result<PathBuf, Failure> {
        Ok(super::text::clean(&self.home_expanded(index)?))
    }

    pub fn unreadable(&self, index: usize, error: &std::io::Error) -> Failure {
        match error.kind() {
            ErrorKind::NotFound => Failure::argument(index, "the file does not exist").details(format_args!(
                "{:?} is read while the configuration is evaluated, so it cannot be one that a resource creates",
                self.str(index)
            )),
            _ => Failure::argument(index, format!("the file cannot be read: {error}")).details(self.str(index)),
        }
    }

    pub fn read_file(&self, index: usize) -> Result<Vec<u8>, Failure> {
        let unreadable = |error| self.unreadable(index, &error);
        let file = self.environment.files.open(self.path(index)?).map_err(unreadable)?;
        let length = usize::try_from(file.metadata().map_err(unreadable)?.len()).unwrap_or(usize::MAX);
        limits::check_string(length)?;
        let mut bytes = Vec::with_capacity(length);
        // A device or a pipe has no length to check beforehand.
        file.take(MAX_STRING_BYTES as u64 + 1).read_to_end(&mut bytes).map_err(unreadable)?;
        limits::check_string(bytes.len())?;
        Ok(bytes)
    }
}
