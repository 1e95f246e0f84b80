//! `orogen.toml`: what cannot be found by looking at the directories.

use std::collections::{BTreeMap, BTreeSet};
use std::io::ErrorKind;
use std::ops::Range;
use std::sync::Arc;

use globset::{GlobBuilder, GlobMatcher};
use orogen_config::inputs::Flag;
use orogen_config::join_path;
use orogen_host::Env;
use orogen_syntax::{Diagnostic, Diagnostics, SourceFile, Span};
use serde::Deserialize;
use toml::Spanned;

use crate::error::{Fallible, OrError};
use crate::layout::{WORKSPACE_VARIABLE, data_dir};
use crate::root::RootOptions;

pub const FILE_NAME: &str = "orogen.toml";

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Document {
    #[serde(default)]
    exclude: Vec<Spanned<String>>,
    #[serde(default)]
    root: Vec<Table>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Table {
    name: Option<Spanned<String>>,
    path: Spanned<String>,
    workspace: Option<String>,
    #[serde(default)]
    var_files: Vec<String>,
    #[serde(default)]
    backend_config: Vec<String>,
    #[serde(default)]
    env: BTreeMap<String, Spanned<toml::Value>>,
    #[serde(default)]
    after: Vec<Spanned<String>>,
}

/// A root, as it was found or declared.
#[derive(Clone, Default)]
pub struct Entry {
    pub name: String,
    /// Its directory, from the top.
    pub path: String,
    /// Why it counts as a root, in a few words.
    pub(super) reason: String,
    /// Where `orogen.toml` gives its path, if it does.
    pub(super) span: Option<Span>,
    pub(super) after: Vec<(String, Span)>,
    pub(super) backend_config: Vec<String>,
    /// It is a Terragrunt unit.
    pub(super) is_unit: bool,
    /// The units that it depends on, which need not be below the top.
    pub(super) units_before: Vec<String>,
    /// An `exclude` block leaves it out of this command.
    pub(super) is_excluded: bool,
    var_files: Vec<String>,
    vars: BTreeMap<String, String>,
    has_own_data_dir: bool,
}

impl Entry {
    pub(super) fn found(path: String, reason: String) -> Entry {
        Entry { name: path.clone(), path, reason, ..Entry::default() }
    }

    /// Its directory and variables.
    pub fn env(&self, top: &Env) -> Fallible<Env> {
        let env = top.started_in(&self.path).or_error(format!("Cannot use the directory {}", self.path))?;
        let own_dir = data_dir(&env).join("roots").join(self.name.replace('/', "%2F"));
        Ok(env.with_vars(self.has_own_data_dir.then_some(("TF_DATA_DIR", own_dir))).with_vars(&self.vars))
    }

    /// `options`, with its variable files and backend settings.
    pub fn added_to(&self, options: RootOptions) -> RootOptions {
        let variables = self.var_files.iter().cloned().map(Flag::VarFile).chain(options.variables).collect();
        RootOptions { variables, backend_config: self.backend_config.clone(), ..options }
    }
}

#[derive(Default)]
pub struct Manifest {
    excluded: Vec<GlobMatcher>,
    pub entries: Vec<Entry>,
}

impl Manifest {
    pub fn read(top: &Env) -> Fallible<Manifest> {
        let bytes = match std::fs::read(top.path(FILE_NAME)) {
            Err(cause) if cause.kind() == ErrorKind::NotFound => return Ok(Manifest::default()),
            bytes => bytes.or_error(format!("Cannot read {FILE_NAME}"))?,
        };
        let file = SourceFile::decode(FILE_NAME, &bytes)?;
        let document: Document = toml::from_str(&file.text)
            .map_err(|cause| invalid(&span(&file, cause.span().unwrap_or_default()), sentence(cause.message())))?;
        let mut manifest = Manifest::default();
        for pattern in &document.exclude {
            // What lies below a directory goes with it, so `a`, `a/` and `a/**` mean the same.
            let text = join_path(".", pattern.as_ref().trim_end_matches("/**"));
            manifest.excluded.push(glob(&text).map_err(|cause| invalid(&span(&file, pattern.span()), cause))?);
        }
        manifest.entries = document.root.into_iter().map(|table| entry(table, &file)).collect::<Fallible<_>>()?;
        let mut paths = BTreeSet::new();
        let shared: BTreeSet<_> =
            manifest.entries.iter().map(|it| it.path.clone()).filter(|it| !paths.insert(it.clone())).collect();
        for entry in &mut manifest.entries {
            entry.has_own_data_dir = shared.contains(&entry.path) || !entry.backend_config.is_empty();
        }
        Ok(manifest)
    }

    /// `path` is from the top.
    pub fn excludes(&self, path: &str) -> bool {
        self.excluded.iter().any(|matcher| matcher.is_match(path))
    }
}

fn entry(table: Table, file: &Arc<SourceFile>) -> Fallible<Entry> {
    let (path, place) = (join_path(".", table.path.as_ref()), span(file, table.path.span()));
    if std::path::Path::new(table.path.as_ref()).is_absolute() {
        return Err(invalid(&place, format!("A root's path starts from the directory of {FILE_NAME}.")));
    }
    let is_allowed = |c: char| c.is_alphanumeric() || "-_./@+".contains(c);
    if let Some(name) = &table.name
        && (name.as_ref().trim_matches('.').is_empty() || !name.as_ref().chars().all(is_allowed))
    {
        return Err(invalid(&span(file, name.span()), "A root's name is made of letters, digits and the signs -_./@+"));
    }
    let mut vars = BTreeMap::new();
    for (name, value) in table.env {
        // The parser's own message would quote the value.
        match value.as_ref().as_str() {
            Some(text) if !name.is_empty() && !name.contains(['=', '\0']) && !text.contains('\0') => {
                vars.insert(name, text.to_owned());
            }
            _ => {
                return Err(invalid(
                    &span(file, value.span()),
                    format!("The variable {name:?} must be set to a string."),
                ));
            }
        }
    }
    vars.extend(table.workspace.map(|workspace| (WORKSPACE_VARIABLE.to_owned(), workspace)));
    Ok(Entry {
        name: table.name.map_or_else(|| path.clone(), Spanned::into_inner),
        path,
        reason: format!("declared at {place}"),
        span: Some(place),
        after: table.after.iter().map(|name| (name.as_ref().clone(), span(file, name.span()))).collect(),
        backend_config: table.backend_config,
        var_files: table.var_files,
        vars,
        ..Entry::default()
    })
}

/// `*` stays within one part of a path, and `**` does not. An error is a sentence.
pub fn glob(text: &str) -> Result<GlobMatcher, String> {
    let glob = GlobBuilder::new(text).literal_separator(true).build();
    Ok(glob.map_err(|cause| sentence(&cause.kind().to_string()))?.compile_matcher())
}

/// The line is not shown, since `env` and `backend_config` may hold credentials.
pub fn invalid(span: &Span, detail: impl Into<String>) -> Diagnostics {
    Diagnostic::error(format!("Invalid {FILE_NAME}"), detail).at(span).without_source().into()
}

fn span(file: &Arc<SourceFile>, range: Range<usize>) -> Span {
    Span::new(file, range.start as u32, range.end as u32)
}

/// A library's message, without any value that it quotes.
fn sentence(message: &str) -> String {
    match message.rsplit_once(", expected ").filter(|_| message.starts_with("invalid type")) {
        Some((_, expected)) => format!("The value has the wrong type: expected {expected}."),
        None => format!("The cause: {message}."),
    }
}
