//! Turns the `encryption` block and `TF_ENCRYPTION` into ciphers.

mod blocks;
mod build;
mod environment;

use orogen_state::encryption::Encryption;
use orogen_syntax::{Diagnostic, Diagnostics};

use crate::outcome::Fallible;
use crate::workdir::Workdir;
use blocks::Blocks;

/// No key is derived or fetched until data needs it.
pub fn load(workdir: &Workdir) -> Fallible<Encryption> {
    let root = workdir.root_module()?;
    let from_environment = environment::read()?;
    let load = || {
        let declared = root.encryption.iter().flat_map(|block| [&block.body].into_iter().chain(&block.overrides));
        let mut blocks = Blocks::default();
        declared.chain(&from_environment).try_for_each(|body| blocks.merge(body))?;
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
    load().map_err(|errors: Diagnostics| errors.into_iter().map(environment::without_secrets).collect())
}
