//! Functions on text: strings, formats, patterns, encodings, hashes, times, networks and files.

use super::Function;

pub(super) static TABLES: &[&[Function]] = &[];
