//! Functions on text: strings, formats, patterns, encodings, hashes, times, networks and files.

mod charsets;
mod csv;
mod encodings;
mod files;
mod format;
mod gzip;
mod hashes;
mod json;
mod networks;
mod paths;
mod pattern;
mod rsa;
mod strings;
mod time;
mod yaml;

use orogen_value::{Str, Type, Value};

pub(crate) use self::files::matching_files;
pub(crate) use self::hashes::file_digest;
pub(super) use self::paths::clean;
pub(crate) use self::pattern::Pattern;
pub use self::yaml::decode_yaml;
use super::{Function, Param};

pub(super) static TABLES: &[&[Function]] = &[
    charsets::FUNCTIONS,
    csv::FUNCTIONS,
    encodings::FUNCTIONS,
    files::FUNCTIONS,
    format::FUNCTIONS,
    hashes::FUNCTIONS,
    json::FUNCTIONS,
    networks::FUNCTIONS,
    paths::FUNCTIONS,
    pattern::FUNCTIONS,
    rsa::FUNCTIONS,
    strings::FUNCTIONS,
    time::FUNCTIONS,
    yaml::FUNCTIONS,
];

const STR: Param = Param::string("str");
const PATH: Param = Param::string("path");

fn string_list(items: impl IntoIterator<Item = impl Into<Str>>) -> Value {
    Value::list(Type::String, items.into_iter().map(Value::string).collect())
}
