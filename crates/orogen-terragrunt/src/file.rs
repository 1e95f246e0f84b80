//! One file of configuration: parsed, and checked for names that are unknown or not built.

use std::path::{Path, PathBuf};

use foldhash::HashMap;
use orogen_host::with_slashes;
use orogen_syntax::{Attribute, Block, Body, BodySchema, Diagnostic, Diagnostics, Expr, SourceFile, parse_file};
use orogen_value::Str;

use crate::{Result, UNBUILT_FILES, not_built};

pub const ATTRIBUTES: [&str; 9] = [
    "download_dir",
    "iam_assume_role_duration",
    "iam_assume_role_session_name",
    "iam_role",
    "iam_web_identity_token",
    "prevent_destroy",
    "terraform_binary",
    "terraform_version_constraint",
    "terragrunt_version_constraint",
];

/// The blocks inside `terraform`.
pub const NESTED_KINDS: [&str; 4] = ["extra_arguments", "before_hook", "after_hook", "error_hook"];
const LABELLED_KINDS: [&str; 3] = ["dependency", "feature", "generate"];
/// `catalog` matters only to commands that run no unit.
const PLAIN_KINDS: [&str; 6] = ["catalog", "dependencies", "exclude", "locals", "remote_state", "terraform"];

const UNBUILT_BLOCKS: [(&str, &str); 4] = [
    ("engine", "Orogen is the engine."),
    ("errors", "It neither retries a failed run nor ignores an error."),
    ("stack", ""),
    ("unit", ""),
];

const UNBUILT_FUNCTIONS: [(&str, &str); 6] = [
    ("deep_merge", ""),
    ("get_aws_account_alias", ""),
    ("get_default_retryable_errors", ""),
    ("get_terraform_cli_args", ""),
    ("mark_glob_as_read", ""),
    ("sops_decrypt_file", "sensitive(run_cmd(\"--terragrunt-quiet\", \"sops\", \"-d\", FILE)) works under both tools."),
];

/// The required and the optional arguments of a kind of block.
pub fn arguments_of(kind: &str) -> (&'static [&'static str], &'static [&'static str]) {
    match kind {
        "include" => (&["path"], &["expose", "merge_strategy"]),
        "terraform" => {
            (&[], &["source", "include_in_copy", "exclude_from_copy", "copy_terraform_lock_file", "mutable"])
        }
        "extra_arguments" => (&["commands"], &["arguments", "env_vars", "required_var_files", "optional_var_files"]),
        "before_hook" | "after_hook" => {
            (&["commands", "execute"], &["if", "run_on_error", "suppress_stdout", "working_dir"])
        }
        "error_hook" => (&["commands", "execute", "on_errors"], &["suppress_stdout", "working_dir"]),
        "remote_state" => {
            (&["backend"], &["config", "generate", "encryption", "disable_init", "disable_dependency_optimization"])
        }
        "generate" => (
            &["path", "if_exists", "contents"],
            &["if_disabled", "comment_prefix", "disable_signature", "disable", "hcl_fmt"],
        ),
        "dependency" => (
            &["config_path"],
            &[
                "enabled",
                "skip_outputs",
                "mock_outputs",
                "mock_outputs_allowed_terraform_commands",
                "mock_outputs_merge_with_state",
                "mock_outputs_merge_strategy_with_state",
            ],
        ),
        "dependencies" => (&["paths"], &[]),
        "exclude" => (&["if", "actions"], &["exclude_dependencies", "no_run"]),
        "feature" => (&["default"], &[]),
        _ => (&[], &[]),
    }
}

pub struct File {
    pub path: PathBuf,
    pub attributes: Vec<Attribute>,
    /// Those inside `terraform` follow it. `locals` and `catalog` are not among them.
    pub blocks: Vec<Block>,
    pub locals: Vec<Attribute>,
    block_positions: HashMap<(Str, Str), usize>,
    local_positions: HashMap<Str, usize>,
}

impl File {
    /// `path` is absolute, and is the file's name in spans.
    pub fn read(path: &Path) -> Result<File> {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        if name.ends_with(".json") || UNBUILT_FILES.contains(&&*name) {
            return Err(not_built(&format!("Configuration in a file such as {name}"), ""));
        }
        let body = parse(path)?;
        refuse_unbuilt(&body)?;
        let (attributes, blocks) = body.as_native().unwrap_or_default();
        // Only an include may have a label or none.
        let others = blocks.iter().filter(|block| block.kind != "include").cloned().collect();
        let schema = BodySchema::new().optionals(&ATTRIBUTES).optionals(&["inputs", "remote_state", "generate"]);
        let schema = LABELLED_KINDS.iter().fold(schema, |schema, kind| schema.block(*kind, &["name"]));
        let schema = PLAIN_KINDS.iter().fold(schema, |schema, kind| schema.block(*kind, &[]));
        first_error(Body::native(attributes.to_vec(), others, body.span().clone()).content(&schema).1)?;
        let mut file = File {
            path: path.to_owned(),
            attributes: attributes.to_vec(),
            blocks: Vec::new(),
            locals: Vec::new(),
            block_positions: HashMap::default(),
            local_positions: HashMap::default(),
        };
        for block in blocks {
            match block.kind.as_str() {
                "catalog" => {}
                "locals" => file.add_locals(block)?,
                _ => file.add_block(block)?,
            }
        }
        Ok(file)
    }

    pub fn local(&self, name: &str) -> Option<&Attribute> {
        self.local_positions.get(name).map(|&position| &self.locals[position])
    }

    /// `label` is empty for a block that has none.
    pub fn block(&self, kind: &str, label: &str) -> Option<&Block> {
        self.block_positions.get(&(kind.into(), label.into())).map(|&position| &self.blocks[position])
    }

    pub fn blocks_of<'a>(&'a self, kind: &'a str) -> impl Iterator<Item = &'a Block> {
        self.blocks.iter().filter(move |block| block.kind == kind)
    }

    fn add_locals(&mut self, block: &Block) -> Result<()> {
        let (locals, diagnostics) = block.body.just_attributes();
        first_error(diagnostics)?;
        for local in locals {
            if let Some(reference) = local.expr.traversals().iter().find(|found| found.root == "dependency") {
                let detail = "Local values are settled before any dependency is planned. Use its outputs in inputs.";
                return Err(Diagnostic::error("A local value refers to a dependency", detail).at(&reference.span));
            }
            if self.local_positions.insert(local.name.clone(), self.locals.len()).is_some() {
                let detail = format!("This file already has a local value named {:?}.", local.name);
                return Err(Diagnostic::error("Duplicate local value", detail).at(&local.name_span));
            }
            self.locals.push(local);
        }
        Ok(())
    }

    fn add_block(&mut self, block: &Block) -> Result<()> {
        let (required, optional) = arguments_of(&block.kind);
        let mut schema = required.iter().fold(BodySchema::new().optionals(optional), |it, name| it.required(*name));
        if block.kind == "terraform" {
            schema = NESTED_KINDS.iter().fold(schema, |schema, kind| schema.block(*kind, &["name"]));
        }
        let (content, diagnostics) = block.body.content(&schema);
        first_error(diagnostics)?;
        if block.labels.len() > 1 {
            return Err(Diagnostic::error("Too many labels", "An include has one name, or none.").at(&block.header));
        }
        let first = self.block_positions.insert((block.kind.clone(), label(block)), self.blocks.len());
        if first.is_some() && !NESTED_KINDS.contains(&block.kind.as_str()) {
            let detail = format!("This file already has the block {}.", block.header.text());
            return Err(Diagnostic::error("Duplicate block", detail).at(&block.header));
        }
        self.blocks.push(block.clone());
        content.blocks.iter().try_for_each(|nested| self.add_block(nested))
    }
}

/// Whether a `terragrunt.hcl` looks like the file that the units below it include, as older trees have.
pub fn is_for_inclusion(path: &Path) -> bool {
    let Ok(file) = File::read(path) else { return true };
    let source = file.block("terraform", "").and_then(|block| arguments(block).iter().find(|it| it.name == "source"));
    let is_for_others =
        |source: &Attribute| source.expr.function_calls().iter().any(|it| it.name.ends_with("_include"));
    file.blocks_of("include").next().is_none() && source.is_none_or(is_for_others)
}

pub fn label(block: &Block) -> Str {
    block.labels.first().map(|(label, _)| label.clone()).unwrap_or_default()
}

pub fn arguments(block: &Block) -> &[Attribute] {
    block.body.as_native().unwrap_or_default().0
}

/// Any file in the native syntax or in JSON.
pub fn parse(path: &Path) -> Result<Body> {
    let unreadable = |cause: String| {
        Diagnostic::error("Cannot read a file", format!("{} could not be read: {cause}.", path.display()))
    };
    let metadata = std::fs::metadata(path).map_err(|cause| unreadable(cause.to_string()))?;
    if !metadata.is_file() || metadata.len() > orogen_syntax::MAX_FILE_BYTES as u64 {
        return Err(unreadable("it is no ordinary file, or is too large".into()));
    }
    let bytes = std::fs::read(path).map_err(|cause| unreadable(cause.to_string()))?;
    let source = SourceFile::decode(&with_slashes(path), &bytes)?;
    let is_json = path.extension().is_some_and(|extension| extension == "json");
    let (body, diagnostics) = if is_json { orogen_syntax::parse_json_file(&source) } else { parse_file(&source) };
    first_error(diagnostics)?;
    Ok(body)
}

pub fn first_error(diagnostics: Diagnostics) -> Result<()> {
    diagnostics.into_iter().find(Diagnostic::is_error).map_or(Ok(()), Err)
}

fn refuse_unbuilt(body: &Body) -> Result<()> {
    for block in body.as_native().unwrap_or_default().1 {
        if let Some((kind, advice)) = UNBUILT_BLOCKS.iter().find(|(kind, _)| block.kind == *kind) {
            return Err(not_built(&format!("The {kind} block"), advice).at(&block.header));
        }
    }
    let mut refusals = Diagnostics::new();
    body.for_each_expr(&mut |expr: &Expr| {
        for call in expr.function_calls() {
            if let Some((name, advice)) = UNBUILT_FUNCTIONS.iter().find(|(name, _)| call.name == *name) {
                refusals.push(not_built(&format!("The function {name}"), advice).at(&call.name_span));
            }
        }
    });
    first_error(refusals)
}
