//! Turns the `encryption` block and `TF_ENCRYPTION` into ciphers.

mod blocks;
mod build;

use orogen_state::encryption::Encryption;
use orogen_syntax::{Body, Diagnostic, Diagnostics, SourceFile};

use crate::context::variable;
use crate::outcome::Fallible;
use crate::workdir::Workdir;
use blocks::Blocks;

const VARIABLE: &str = "TF_ENCRYPTION";

/// No key is derived or fetched until data needs it.
pub fn load(workdir: &Workdir) -> Fallible<Encryption> {
    let root = workdir.root_module()?;
    let load = || {
        let declared = root.encryption.iter().flat_map(|block| [&block.body].into_iter().chain(&block.overrides));
        let mut blocks = Blocks::default();
        declared.chain(&from_environment()?).try_for_each(|body| blocks.merge(body))?;
        if blocks.is_empty() {
            return Ok(Encryption::default());
        }
        if let Some(method) =
            blocks.named.values().find(|block| block.kind == "method" && blocks::type_of(block) == "unencrypted")
        {
            let detail = "Data that is not encrypted is accepted, whoever wrote it. Remove this method once the migration is done.";
            let place = root.encryption.as_ref().map_or(&method.header, |block| &block.header);
            workdir
                .context
                .ui
                .warn(Diagnostic::warning("Unencrypted method configured", detail).at(place).without_source());
        }
        workdir.with_early_scope(&root, |scope| build::encryption(&blocks, scope))
    };
    // Any line of these blocks may hold a passphrase.
    load().map_err(|errors: Diagnostics| errors.into_iter().map(Diagnostic::without_source).collect())
}

fn from_environment() -> Fallible<Option<Body>> {
    let Some(text) = variable(VARIABLE) else { return Ok(None) };
    let parse =
        if text.trim_start().starts_with('{') { orogen_syntax::parse_json_file } else { orogen_syntax::parse_file };
    let (body, diagnostics) = parse(&SourceFile::new(VARIABLE, text));
    diagnostics.into_result(Some(body))
}
