//! The dependency lock file, in the form that both peers read and write.

use std::collections::{BTreeMap, BTreeSet};

use orogen_addr::{Dialect, ProviderSource, Version};
use orogen_host::Env;
use orogen_syntax::{Block, BodySchema, Diagnostic, Diagnostics, Expr, SourceFile, Span};

use crate::error::Result;
use crate::files;

pub const LOCK_FILE_NAME: &str = ".terraform.lock.hcl";

#[derive(Clone, Debug, Default, PartialEq)]
pub struct LockFile {
    pub providers: BTreeMap<ProviderSource, ProviderLock>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct ProviderLock {
    pub version: Version,
    /// The constraints under which the version was chosen. They are for people to read.
    pub constraints: Option<String>,
    pub hashes: BTreeSet<String>,
}

impl ProviderLock {
    /// Whether a package with these hashes may be used. An entry with no hashes accepts any.
    pub(crate) fn accepts<'a>(&self, mut hashes: impl Iterator<Item = &'a String>) -> bool {
        self.hashes.is_empty() || hashes.any(|hash| self.hashes.contains(hash))
    }
}

impl LockFile {
    /// Reads a root module's lock file. One that does not exist is empty.
    pub fn read(env: &Env) -> Result<LockFile, Diagnostics> {
        match files::read_text(&env.path(LOCK_FILE_NAME)).map_err(|error| error.shown_in(env)) {
            Ok(None) => Ok(LockFile::default()),
            Ok(Some(text)) => LockFile::parse(LOCK_FILE_NAME, text),
            Err(error) => Err(Diagnostic::error("Unreadable dependency lock file", format!("Orogen {error}.")).into()),
        }
    }

    pub fn parse(name: &str, text: String) -> Result<LockFile, Diagnostics> {
        let (body, diagnostics) = orogen_syntax::parse_file(&SourceFile::new(name, text));
        diagnostics.into_result(())?;
        let mut lock = LockFile::default();
        for block in succeeded(body.content(&BodySchema::new().block("provider", &["source"])))?.blocks {
            let (source, entry) = parse_provider(&block)?;
            if lock.providers.insert(source.clone(), entry).is_some() {
                return Err(invalid(&block.header, format!("The provider {source} is locked twice.")));
            }
        }
        Ok(lock)
    }

    /// The dialect whose registry the locked providers come from, if that is clear.
    pub fn dialect(&self) -> Option<Dialect> {
        self.providers.keys().find_map(ProviderSource::dialect)
    }

    /// Whether the versions and hashes are the same. As in the peers, a change of constraints alone is not worth a rewrite.
    pub fn selects_the_same_as(&self, other: &LockFile) -> bool {
        let same = |(ours, theirs): (&ProviderLock, &ProviderLock)| {
            ours.version == theirs.version && ours.hashes == theirs.hashes
        };
        self.providers.keys().eq(other.providers.keys())
            && self.providers.values().zip(other.providers.values()).all(same)
    }

    pub fn render(&self, dialect: Dialect) -> String {
        // The peers' own heading, so that teams which mix the tools see no change in it.
        let command = if dialect == Dialect::Terraform { "terraform" } else { "tofu" };
        let mut text = format!(
            "# This file is maintained automatically by \"{command} init\".\n# Manual edits may be lost in future updates.\n"
        );
        for (source, entry) in &self.providers {
            text += &format!("\nprovider \"{source}\" {{\n");
            text += &match &entry.constraints {
                Some(constraints) => {
                    format!("  version     = \"{}\"\n  constraints = \"{constraints}\"\n", entry.version)
                }
                None => format!("  version = \"{}\"\n", entry.version),
            };
            if !entry.hashes.is_empty() {
                let lines: String = entry.hashes.iter().map(|hash| format!("    \"{hash}\",\n")).collect();
                text += &format!("  hashes = [\n{lines}  ]\n");
            }
            text += "}\n";
        }
        text
    }

    pub fn write(&self, env: &Env, dialect: Dialect) -> Result<()> {
        files::write_atomically(&env.path(LOCK_FILE_NAME), self.render(dialect).as_bytes(), files::PUBLIC)
            .map_err(|error| error.shown_in(env))
    }
}

/// Whether text is `scheme:value` and can be written between quotes as it is.
pub(crate) fn is_hash(text: &str) -> bool {
    text.split_once(':').is_some_and(|(scheme, _)| !scheme.is_empty())
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b":+/=-_.".contains(&byte))
}

fn parse_provider(block: &Block) -> Result<(ProviderSource, ProviderLock), Diagnostics> {
    let (label, label_span) = &block.labels[0];
    let source = ProviderSource::parse(label, Dialect::OpenTofu)
        .ok()
        .filter(|source| source.to_string() == **label && !source.is_builtin());
    let source = source.ok_or_else(|| {
        invalid(label_span, "A locked provider is named by its full address in lower case: host/namespace/type.")
    })?;

    let content = succeeded(
        block.body.content(&BodySchema::new().required("version").optional("constraints").optional("hashes")),
    )?;
    let version =
        content.expr("version").ok_or_else(|| invalid(&block.header, "A locked provider needs a version."))?;
    let version = string(version)?.parse().map_err(|_| invalid(version.span(), "This is not a version number."))?;
    let constraints = content.expr("constraints").map(string).transpose()?;
    let mut hashes = BTreeSet::new();
    if let Some(list) = content.expr("hashes") {
        for item in list.as_list().ok_or_else(|| invalid(list.span(), "The hashes must be a list of strings."))?.iter()
        {
            let hash = Some(string(item)?).filter(|hash| is_hash(hash));
            hashes.insert(
                hash.ok_or_else(|| invalid(item.span(), "A hash is a scheme and a value, such as \"h1:...\"."))?,
            );
        }
    }
    Ok((source, ProviderLock { version, constraints, hashes }))
}

fn string(expr: &Expr) -> Result<String, Diagnostics> {
    expr.as_literal_str()
        .map(str::to_owned)
        .ok_or_else(|| invalid(expr.span(), "A plain quoted string is required here."))
}

fn succeeded<T>((value, diagnostics): (T, Diagnostics)) -> Result<T, Diagnostics> {
    diagnostics.into_result(value)
}

fn invalid(span: &Span, detail: impl Into<String>) -> Diagnostics {
    Diagnostic::error("Invalid dependency lock file", detail.into()).at(span).into()
}
