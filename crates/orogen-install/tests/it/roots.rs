//! Several root modules in one process, none of them in its directory.

use std::fs;
use std::path::Path;
use std::sync::Barrier;

use orogen_addr::{Dialect, ProviderSource};
use orogen_host::Env;
use orogen_install::*;

use crate::user::*;

const DATA_DIR: &str = ".terraform";

/// Installs a provider and writes the lock file. Gives the contents of what a later command would run.
fn init(user: &User, env: &Env, source: &ProviderSource) -> Result<String, String> {
    let (config, _) = CliConfig::load(env, Dialect::OpenTofu);
    let network = Network::new(&config, user);
    let (wanted, previous) = (requiring(source, ""), LockFile::read(env).unwrap());
    let installation = install_providers(&Catalog::configured(&network), DATA_DIR.as_ref(), &wanted, &previous, false);
    if installation.diagnostics.has_errors() {
        return Err(text(&installation.diagnostics));
    }
    installation.lock.write(env, Dialect::OpenTofu).unwrap();
    let installed = InstalledProviders::new(DATA_DIR, LockFile::read(env).unwrap(), &config);
    let executable = installed.package(source).map_err(|error| error.detail)?.executable;
    assert!(executable.starts_with(DATA_DIR), "{executable:?}");
    Ok(fs::read_to_string(env.path(executable)).unwrap())
}

fn root(user: &User, name: &str) -> Env {
    user.write(format!("{name}/main.tf"), "");
    user.env().in_dir(name).unwrap()
}

#[test]
fn roots_that_init_at_once_share_either_kind_of_cache() {
    const ROOTS: usize = 6;
    let (_registry, widget_source) = widget_registry();
    let here = Platform::current();
    for (plugin_cache, is_mirrored) in [("", false), ("shared", false), ("", true), ("shared", true)] {
        let mut user = User::new();
        user.set("TF_PLUGIN_CACHE_DIR", plugin_cache);
        if is_mirrored {
            let path = format!("terraform.d/plugins/{widget_source}/1.0.0/{here}/terraform-provider-widget");
            user.write(path, format!("one {here}"));
        }
        let start = Barrier::new(ROOTS);
        std::thread::scope(|threads| {
            for number in 0..ROOTS {
                let (env, user, start, source) = (root(&user, &number.to_string()), &user, &start, &widget_source);
                threads.spawn(move || {
                    start.wait();
                    assert_eq!(init(user, &env, source), widget_here("one"), "{plugin_cache:?}, {is_mirrored}");
                });
            }
        });
    }
}

#[cfg(unix)]
#[test]
fn a_relative_mirror_is_the_roots_own_and_messages_name_paths_from_there() {
    let (user, widget_source, here) = (User::new(), source("acme/widget"), Platform::current());
    user.write(".tofurc", r#"provider_installation { filesystem_mirror { path = "./mirror" } }"#);
    let package = format!("{widget_source}/1.0.0/{here}");
    for name in ["a", "b"] {
        let env = root(&user, name);
        assert_fails(init(&user, &env, &widget_source), "was not found in ./mirror.");
        user.write(format!("{name}/mirror/{package}/terraform-provider-widget"), name);
        let obstacle = user.write(format!("{name}/{DATA_DIR}"), "");
        assert_fails(init(&user, &env, &widget_source), "cannot create .terraform/providers/");
        fs::remove_file(obstacle).unwrap();
        assert_eq!(init(&user, &env, &widget_source), Ok(name.to_owned()));
        let link = fs::read_link(env.path(format!("{DATA_DIR}/providers/{package}"))).unwrap();
        assert_eq!(link.as_os_str(), env.path(format!("mirror/{package}")).as_os_str());
    }
}

#[cfg(unix)]
#[test]
fn modules_are_recorded_under_relative_paths() {
    let user = User::new();
    let elsewhere = user.write("elsewhere/main.tf", "").with_file_name("");
    user.write("real/main.tf", "");
    std::os::unix::fs::symlink("real", user.path("link")).unwrap();
    let calls = [("near", "./link", ""), ("far", elsewhere.to_str().unwrap(), "")];
    user.install_modules(&calls, false);
    let manifest = ModuleManifest::read(&user.env(), "data").unwrap();
    let dirs: Vec<_> = manifest.records.values().map(|record| record.dir.as_str()).collect();
    assert_eq!(dirs, [".", "data/modules/far", "real"]);

    user.heard();
    user.install_modules(&calls, false);
    assert_eq!(user.heard(), "");
}

#[test]
fn a_local_module_is_copied_within_the_root() {
    let user = User::new();
    user.write("template/main.tf", "copied");
    let (config, _) = CliConfig::load(&root(&user, "a"), Dialect::OpenTofu);
    let network = Network::new(&config, &user);
    copy_module(Fetcher { network: &network, cloud: &user }, "../template", None, Dialect::OpenTofu, Path::new("."))
        .unwrap();
    assert_eq!(fs::read_to_string(user.path("a/main.tf")).unwrap(), "copied");
}
