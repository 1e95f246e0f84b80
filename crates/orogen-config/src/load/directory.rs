//! Chooses, reads and parses the files of one directory.

use std::sync::Arc;

use orogen_addr::Dialect;
use orogen_syntax::{Diagnostic, Diagnostics, SourceFile, parse_file, parse_json_file};
use rayon::prelude::*;

use crate::decode::{ParsedFile, decode_module, is_query_file};
use crate::{ConfigFiles, Module, RequirementValues, join_path, read_source};

/// Below this much text outside the largest file, starting threads costs more than it saves.
const PARALLEL_BYTES: usize = 256 << 10;

/// The module in `dir`, without following its calls.
pub fn load_module(dir: &str, dialect: Dialect, files: &dyn ConfigFiles) -> (Arc<Module>, Diagnostics) {
    load_directory(dir, dialect, files, false)
}

/// The same, with the blocks of the directory's query files.
pub fn load_module_with_queries(dir: &str, dialect: Dialect, files: &dyn ConfigFiles) -> (Arc<Module>, Diagnostics) {
    load_directory(dir, dialect, files, true)
}

fn load_directory(
    dir: &str,
    dialect: Dialect,
    files: &dyn ConfigFiles,
    with_queries: bool,
) -> (Arc<Module>, Diagnostics) {
    match read_directory(dir, dialect, files, with_queries) {
        Ok(sources) => parse_module(&sources, dialect, &RequirementValues::new()),
        Err(diagnostics) => (Arc::new(Module::empty(dialect)), diagnostics),
    }
}

pub(super) fn read_directory(
    dir: &str,
    dialect: Dialect,
    files: &dyn ConfigFiles,
    with_queries: bool,
) -> Result<Vec<Arc<SourceFile>>, Diagnostics> {
    let mut names = files.list(dir).map_err(|error| {
        Diagnostic::error("Cannot read a module's directory", format!("{dir} could not be read: {error}."))
    })?;
    names.sort_unstable();
    let mut chosen: Vec<&String> = names.iter().filter(|name| is_configuration(name, &names, dialect)).collect();
    let is_stack =
        |name: &&String| [".tfcomponent.hcl", ".tfdeploy.hcl", ".tfstack.hcl"].iter().any(|end| name.ends_with(end));
    if let Some(name) = names.iter().find(is_stack).filter(|_| chosen.is_empty()) {
        let detail = format!("{} belongs to Terraform Stacks, which Orogen does not implement.", join_path(dir, name));
        return Err(Diagnostic::error("Stacks are not supported", detail).into());
    }
    // Query files alone are no configuration: `init` would install nothing for them.
    if with_queries && !chosen.is_empty() {
        chosen.extend(names.iter().filter(|name| is_query_file(name) && !name.starts_with('.')));
    }
    let mut diagnostics = Diagnostics::new();
    let sources =
        chosen.iter().filter_map(|name| diagnostics.collect(read_source(files, &join_path(dir, name)))).collect();
    diagnostics.into_result(sources)
}

/// A configuration file's name as its stem, whether it is OpenTofu's alone, and its `.json` suffix if any.
fn split_name(name: &str) -> Option<(&str, bool, &str)> {
    let base = name.strip_suffix(".json").unwrap_or(name);
    let (stem, extension) = base.rsplit_once('.')?;
    matches!(extension, "tf" | "tofu").then_some((stem, extension == "tofu", &name[base.len()..]))
}

/// Whether a file of this name is part of a module in either dialect.
pub fn is_configuration_name(name: &str) -> bool {
    split_name(name).is_some() && !name.starts_with('.')
}

/// `names` is the sorted content of the directory.
fn is_configuration(name: &str, names: &[String], dialect: Dialect) -> bool {
    match (split_name(name).filter(|_| !name.starts_with('.')), dialect) {
        (None, _) => false,
        (Some((_, is_tofu, _)), Dialect::Terraform) => !is_tofu,
        (Some((stem, is_tofu, json)), Dialect::OpenTofu) => {
            is_tofu || names.binary_search(&format!("{stem}.tofu{json}")).is_err()
        }
    }
}

pub(crate) fn parse_module(
    sources: &[Arc<SourceFile>],
    dialect: Dialect,
    values: &RequirementValues,
) -> (Arc<Module>, Diagnostics) {
    let mut diagnostics = Diagnostics::new();
    let parsed: Vec<ParsedFile> = parse_all(sources).into_iter().map(|file| diagnostics.absorb(file)).collect();
    // What a broken file seems to declare would only add errors that have the same cause.
    if diagnostics.has_errors() {
        return (Arc::new(Module { files: sources.to_vec(), ..Module::empty(dialect) }), diagnostics.finish());
    }
    let module = diagnostics.absorb(decode_module(parsed, dialect, values));
    (Arc::new(module), diagnostics.finish())
}

fn parse_all(sources: &[Arc<SourceFile>]) -> Vec<(ParsedFile, Diagnostics)> {
    let sizes = || sources.iter().map(|source| source.text.len());
    if sizes().sum::<usize>() - sizes().max().unwrap_or(0) >= PARALLEL_BYTES
        && let Ok(pool) = rayon::ThreadPoolBuilder::new().stack_size(orogen_host::STACK_BYTES).build()
    {
        return pool.install(|| sources.par_iter().map(parse).collect());
    }
    sources.iter().map(parse).collect()
}

fn parse(source: &Arc<SourceFile>) -> (ParsedFile, Diagnostics) {
    let (body, diagnostics) = if source.name.ends_with(".json") { parse_json_file(source) } else { parse_file(source) };
    let name = source.name.rsplit('/').next().unwrap_or_default();
    let is_override = split_name(name).is_some_and(|(stem, ..)| stem == "override" || stem.ends_with("_override"));
    (ParsedFile { source: source.clone(), body, is_override }, diagnostics)
}
