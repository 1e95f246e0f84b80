//! Which of a test file's provider blocks a run uses, and in place of which of the module's.

use std::collections::BTreeMap;
use std::sync::Arc;

use orogen_addr::{ModulePath, ProviderConfig};
use orogen_config::{Config, ProviderBlock, ROOT_MODULE, TestFile, TestProvider, TestRun};
use orogen_expr::{Scope, evaluate};
use orogen_syntax::{Body, Diagnostic, Diagnostics, Expr};
use orogen_value::Str;

/// By the configuration of the module under test that each takes the place of.
pub type Chosen<'a> = BTreeMap<ProviderConfig, &'a TestProvider>;

/// Those that the run's `providers` lists, or else all. One that the module has no use for is left out.
pub fn choose<'a>(
    file: &'a TestFile,
    run: &TestRun,
    subject: &Config,
    root: &Config,
) -> Result<Chosen<'a>, Diagnostics> {
    let required = subject.provider_requirements();
    let address = |name: &Str, alias: &Option<Str>| {
        // A module may leave the providers of its children undeclared.
        let declared = [subject, root].map(|config| config.root().provider_source(name));
        let source = declared.into_iter().find(|source| required.contains_key(source));
        let source = source.or_else(|| required.keys().find(|source| source.name == *name).cloned())?;
        Some(ProviderConfig { module: ModulePath::root(), source, alias: alias.clone() })
    };
    if run.providers.is_empty() {
        let all = file.providers.iter();
        return Ok(all.filter_map(|((name, alias), provider)| Some((address(name, alias)?, provider))).collect());
    }
    let (mut chosen, mut diagnostics) = (Chosen::new(), Diagnostics::new());
    for passed in &run.providers {
        let (inner, outer) = (&passed.child, &passed.parent);
        let detail = match file.providers.get(&(outer.name.clone(), outer.alias.clone())) {
            None => format!("The test file has no provider or mock_provider block for {outer}."),
            Some(_) if outer.key.is_some() => format!("A run takes {outer} with all its instances. Remove the key."),
            Some(provider) => {
                chosen.extend(address(&inner.name, &inner.alias).map(|address| (address, provider)));
                continue;
            }
        };
        diagnostics.push(Diagnostic::error("Invalid provider for a run", detail).at(&outer.span));
    }
    diagnostics.into_result(chosen)
}

/// `subject` with a block for each chosen provider. The blocks are empty, as their arguments belong to the test's scope.
pub fn install(chosen: &Chosen, subject: &Config, scope: &dyn Scope) -> Result<Config, Diagnostics> {
    let mut config = subject.clone();
    for (address, TestProvider { block, .. }) in chosen {
        let root = Arc::make_mut(&mut config.modules[ROOT_MODULE].module);
        root.providers.retain(|_, own| (&own.source, &own.alias) != (&address.source, &address.alias));
        let fixed = |expr: &Expr| evaluate(expr, scope).map(|value| Expr::literal(value, expr.span().clone()));
        let block = ProviderBlock {
            name: root.provider_local_name(&address.source),
            alias: address.alias.clone(),
            source: address.source.clone(),
            body: Body::empty(block.header.clone()),
            for_each: block.for_each.as_ref().map(fixed).transpose()?,
            is_empty: true,
            ..block.clone()
        };
        root.providers.insert((block.name.clone(), block.alias.clone()), block);
    }
    Ok(config)
}
