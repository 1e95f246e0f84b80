//! Paths as text. Nothing here reads the file system.

use std::path::{Component, Path, PathBuf, is_separator};

use orogen_host::with_slashes;
use orogen_value::Value;

use super::PATH;
use crate::functions::{Args, Failure, Function, Shape};

pub(super) static FUNCTIONS: &[Function] = &[
    Function::new("abspath", &[PATH], Shape::String, absolute)
        .describe("Makes a path absolute, starting from the working directory."),
    Function::new("basename", &[PATH], Shape::String, base_name).describe("Gives the last part of a path."),
    Function::new("dirname", &[PATH], Shape::String, |args| {
        Ok(path_value(&clean(args.str(0).trim_end_matches(|c| !is_separator(c)).as_ref())))
    })
    .describe("Gives a path without its last part."),
    Function::new("pathexpand", &[PATH], Shape::String, expand_home)
        .describe("Replaces a leading ~ with the home directory."),
];

/// The shortest equivalent path, judged by its text alone: `link/..` goes even if `link` is a symbolic link.
pub(crate) fn clean(path: &Path) -> PathBuf {
    let mut parts = Vec::new();
    for part in path.components() {
        match (parts.last(), part) {
            (_, Component::CurDir) | (Some(Component::RootDir), Component::ParentDir) => {}
            (Some(Component::Normal(_)), Component::ParentDir) => drop(parts.pop()),
            _ => parts.push(part),
        }
    }
    if parts.is_empty() { ".".into() } else { parts.into_iter().collect() }
}

fn path_value(path: &Path) -> Value {
    Value::string(path.to_string_lossy().as_ref())
}

fn absolute(args: &Args) -> Result<Value, Failure> {
    let path = args.environment.files.env().path(args.str(0));
    Ok(Value::string(with_slashes(clean(&path))))
}

fn base_name(args: &Args) -> Result<Value, Failure> {
    let path = args.str(0);
    let last = path.rsplit(is_separator).find(|part| !part.is_empty());
    Ok(Value::string(last.or(path.get(..1)).unwrap_or(".")))
}

fn expand_home(args: &Args) -> Result<Value, Failure> {
    Ok(if args.str(0).starts_with('~') { path_value(&clean(&args.home_expanded(0)?)) } else { args[0].clone() })
}
