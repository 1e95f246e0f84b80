//! The provider step of `init`.

use orogen_addr::{Dialect, ProviderSource};
use orogen_install::{Catalog, Installation, LOCK_FILE_NAME, Location, LockFile, Network, Platform, Requirements};
use orogen_state::State;
use orogen_syntax::Diagnostic;

use super::{InitOptions, InitReporter, InitStep};
use crate::error::{Fallible, OrError, error};
use crate::layout::data_dir;
use crate::root::Root;
use crate::suite::Suite;

/// The plugins to install: those that the configuration and its tests use, and those whose objects are still in the state.
pub fn requirements(root: &Root, suite: &Suite, state: Option<&State>) -> Fallible<Requirements> {
    let mut requirements = suite.provider_requirements();
    for source in state.iter().flat_map(|state| state.resources.values()).map(|resource| &resource.provider.source) {
        if source.is_legacy() {
            let detail = format!(
                "The state names the provider {:?} without a namespace. Give it one with \"state replace-provider\".",
                source.name
            );
            return Err(error("Invalid legacy provider address", detail));
        }
        // A state from the other peer names the same provider under that peer's registry.
        let ours = source.in_registry_of(root.dialect());
        let is_foreign = source.dialect() == Some(root.dialect().other()) && !requirements.contains_key(source);
        // With one entry from OpenTofu's registry, the lock file would give every later command that dialect.
        let takes_ours = is_foreign && (requirements.contains_key(&ours) || root.dialect() == Dialect::Terraform);
        requirements.entry(if takes_ours { ours } else { source.clone() }).or_default();
    }
    if let Some(unknown) =
        requirements.keys().find(|source| source.is_builtin() && **source != ProviderSource::builtin_terraform())
    {
        return Err(error(
            "Invalid dependency on built-in provider",
            format!("There is no built-in provider called {:?}.", unknown.name),
        ));
    }
    let attached = orogen_plugin::Settings::from_env(root.env(), root.dialect())?.reattach;
    requirements.retain(|source, _| !source.is_builtin() && !attached.contains_key(source));
    Ok(requirements)
}

pub fn install(
    root: &Root,
    network: &Network,
    requirements: &Requirements,
    options: &InitOptions,
    reporter: &dyn InitReporter,
) -> Fallible<()> {
    reporter.step(root.dialect(), InitStep::InstallingProviders);
    let previous = root.lock_file()?;
    if options.keep_lock_file && !requirements.keys().eq(previous.providers.keys()) {
        let detail = format!(
            "The configuration does not need exactly the providers that {LOCK_FILE_NAME} selects, and \
             -lockfile=readonly forbids changing that file."
        );
        return Err(error("Provider dependency changes detected", detail));
    }
    let catalog = match &options.plugin_dirs[..] {
        [] => Catalog::configured(network),
        dirs => Catalog::of(network, dirs.iter().cloned().map(Location::FilesystemMirror)),
    };
    let Installation { lock, single_platform, diagnostics } =
        orogen_install::install_providers(&catalog, &data_dir(root.env()), requirements, &previous, options.upgrade);
    root.frontend.check(diagnostics)?;
    root.frontend.warn_of_all(root.cli_config()?.override_warning());
    if lock.selects_the_same_as(&previous) {
        return Ok(());
    }
    if options.keep_lock_file {
        let detail = format!("There are new hashes for {LOCK_FILE_NAME}, but -lockfile=readonly forbids saving them.");
        root.frontend.warn(Diagnostic::warning("Provider lock file not updated", detail));
        return Ok(());
    }
    write_lock_file(root, &lock)?;
    let step = if previous.providers.is_empty() { InitStep::LockFileCreated } else { InitStep::LockFileUpdated };
    reporter.step(root.dialect(), step);
    if !single_platform.is_empty() {
        root.frontend.warn(single_platform_warning(&single_platform, root.frontend.program()));
    }
    Ok(())
}

pub fn write_lock_file(root: &Root, lock: &LockFile) -> Fallible<()> {
    lock.write(root.env(), root.dialect()).or_error("Cannot write the dependency lock file")
}

fn single_platform_warning(sources: &[ProviderSource], program: &str) -> Diagnostic {
    let list: String = sources.iter().map(|source| format!("  - {}\n", source.for_display())).collect();
    let detail = format!(
        "These providers came without checksums for other platforms, so the lock file admits them on {} alone:\n\
         {list}\nTo add a platform, run:\n  {program} providers lock -platform=OS_ARCH",
        Platform::current(),
    );
    Diagnostic::warning("Incomplete lock file information for providers", detail)
}
