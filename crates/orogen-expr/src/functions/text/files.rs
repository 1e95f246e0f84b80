//! Reading and finding files.

use std::io::ErrorKind;
use std::path::{Path, is_separator};

use globset::GlobBuilder;
use orogen_host::with_slashes;
use orogen_value::{Type, Value};

use super::PATH;
use super::encodings::base64;
use super::paths::clean;
use crate::FileAspect;
use crate::functions::{Args, Failure, Function, Param, Shape};

pub(super) static FUNCTIONS: &[Function] = &[
    Function::new("file", &[PATH], Shape::String, read_text)
        .reads(FileAspect::Content)
        .describe("Reads a file of UTF-8 text, exactly as it is."),
    Function::new("filebase64", &[PATH], Shape::String, |args| Ok(base64(&args.read_file(0)?)))
        .reads(FileAspect::Content)
        .describe("Reads a file and encodes its bytes as Base64."),
    Function::new("fileexists", &[PATH], Shape::Bool, exists)
        .reads(FileAspect::Existence)
        .describe("Tells whether a regular file exists."),
    Function::new("fileset", &[PATH, Param::string("pattern")], Shape::SetOfString, matching_files)
        .reads(FileAspect::Listing)
        .describe("Finds the regular files under a directory that match a pattern."),
];

fn read_text(args: &Args) -> Result<Value, Failure> {
    String::from_utf8(args.read_file(0)?).map(Value::string).map_err(|_| {
        Failure::argument(0, "the file is not UTF-8 text; save it as UTF-8, or read its bytes with filebase64")
            .details(args.str(0))
    })
}

fn exists(args: &Args) -> Result<Value, Failure> {
    match args.environment.files.metadata(args.path(0)?) {
        Ok(found) if found.is_file() => Ok(Value::bool(true)),
        Ok(_) => Err(Failure::argument(0, "this exists, but is not a regular file").details(args.str(0))),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(Value::bool(false)),
        Err(error) => Err(args.unreadable(0, &error)),
    }
}

pub(crate) fn matching_files(args: &Args) -> Result<Value, Failure> {
    let pattern = with_slashes(clean(args.str(1).trim_start_matches(is_separator).as_ref()));
    // The walk starts below the directories that the pattern spells out, and goes no deeper than it can match.
    let wildcard = pattern.find(['*', '?', '[', '{', '\\']).unwrap_or(pattern.len());
    let (fixed, varying) = pattern.split_at(pattern[..wildcard].rfind('/').map_or(0, |slash| slash + 1));
    let depth = if varying.contains("**") { usize::MAX } else { varying.split('/').count() };
    let root = clean(&Path::new(args.str(0)).join(fixed));

    let glob = GlobBuilder::new(varying).literal_separator(true).empty_alternates(true).build();
    let glob = glob.map_err(|error| Failure::argument(1, "the pattern is invalid").details(error.kind()))?;
    let glob = glob.compile_matcher();

    let files = &args.environment.files;
    let root = files.env().path(root);
    let mut names = Vec::new();
    for path in files.below(&root, depth) {
        let Ok(below) = path.strip_prefix(&root) else { continue };
        if glob.is_match(below) && !is_unlisted(&path, args) {
            names.push(Value::string([fixed, &with_slashes(below)].concat()));
        }
    }
    Ok(Value::set(Type::String, names))
}

fn is_unlisted(path: &Path, args: &Args) -> bool {
    let Some(unlisted) = &args.environment.unlisted else { return false };
    path.file_name() == unlisted.file_name() && path.canonicalize().is_ok_and(|path| path == *unlisted)
}
