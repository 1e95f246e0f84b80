//! Turns the `encryption` block and `TF_ENCRYPTION` into ciphers.

mod blocks;
mod build;
mod environment;

use orogen_config::Module;
use orogen_expr::Scope;
use orogen_state::encryption::Encryption;
use orogen_syntax::{Body, Diagnostic};

use crate::error::Fallible;
use crate::frontend::Frontend;
use blocks::Blocks;

/// `scope` has the root module's variables and locals. No key is derived or fetched until data needs it.
pub fn load(root: &Module, scope: &dyn Scope, frontend: &dyn Frontend) -> Fallible<Encryption> {
    let from_environment = environment::read(scope.environment().files.env())?;
    merge_and_build(root, from_environment.as_ref(), scope, frontend)
        .map_err(|errors| errors.into_iter().map(environment::without_secrets).collect())
}

fn merge_and_build(
    root: &Module,
    from_environment: Option<&Body>,
    scope: &dyn Scope,
    frontend: &dyn Frontend,
) -> Fallible<Encryption> {
    let declared = root.encryption.iter().flat_map(|block| [&block.body].into_iter().chain(&block.overrides));
    let mut blocks = Blocks::default();
    for body in declared.chain(from_environment) {
        blocks.merge(body)?;
    }
    if blocks.is_empty() {
        return Ok(Encryption::default());
    }
    let mut methods = blocks.named.values().filter(|block| block.kind == "method");
    if let Some(method) = methods.find(|block| blocks::type_of(block) == "unencrypted") {
        let detail =
            "Data that is not encrypted is accepted, whoever wrote it. Remove this method once the migration is done.";
        let place = root.encryption.as_ref().map_or(&method.header, |block| &block.header);
        frontend.warn(Diagnostic::warning("Unencrypted method configured", detail).at(place).without_source());
    }
    build::encryption(&blocks, scope)
}
