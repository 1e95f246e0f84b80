//! The package caches, and checking what is installed.

use std::fs::{self, File};

use orogen_install::{InstalledProviders, LockFile, Platform};
use orogen_testkit::registry::zip_of;

use crate::user::*;

#[test]
fn a_locked_provider_that_is_installed_or_cached_needs_no_request() {
    let (user, (registry, widget_source)) = (User::new(), widget_registry());
    let lock = user.install_fresh("a", &widget_source).unwrap();
    let requests = registry.received("").len();
    for (dir, expected) in [("a", "previously-installed"), ("b", "shared cache")] {
        user.heard();
        assert_eq!(user.install(dir, &requiring(&widget_source, ""), &lock, false).unwrap(), lock);
        assert!(user.heard().contains(expected));
        assert_eq!(user.runnable(dir, &lock, &widget_source), widget_here("one"));
    }
    assert_eq!(registry.received("").len(), requests);
}

#[test]
fn concurrent_installations_share_one_download_and_get_complete_lock_files() {
    let (user, (registry, widget_source)) = (User::new(), widget_registry());
    let locks = std::thread::scope(|scope| {
        ["a", "b", "c", "d"]
            .map(|dir| scope.spawn(|| user.install_fresh(dir, &widget_source).unwrap()))
            .map(|thread| thread.join().unwrap())
    });
    assert_eq!(registry.received(".zip").len(), 1);
    for (dir, lock) in ["a", "b", "c", "d"].iter().zip(&locks) {
        assert_eq!((lock, user.runnable(dir, lock, &widget_source)), (&locks[0], widget_here("one")));
    }
}

#[test]
fn a_package_changed_after_installation_is_refused_and_then_repaired() {
    let (user, (mut registry, widget_source)) = (User::new(), widget_registry());
    // Large enough for its hash to be remembered.
    let original = "a".repeat(100_000);
    registry.publish_provider("widget", "1.0.0", |_| zip_of(&[("terraform-provider-widget", &original)]));
    let lock = user.install_fresh("a", &widget_source).unwrap();
    let executable = InstalledProviders::new(user.path("a"), lock.clone(), &user.config())
        .package(&widget_source)
        .unwrap()
        .executable;
    // Without the right to make links, Windows has a copy to hash as well.
    let is_linked = executable.parent().unwrap().is_symlink();
    assert_eq!(user.files_in("cache/hashes-v1").len(), if is_linked { 1 } else { 2 });

    let modified = executable.metadata().unwrap().modified().unwrap();
    fs::write(&executable, "b".repeat(100_000)).unwrap();
    File::options().write(true).open(&executable).unwrap().set_modified(modified).unwrap();
    assert_fails(user.runnable("a", &lock, &widget_source), "does not match any of the checksums");
    assert_eq!(user.install_fresh("b", &widget_source).unwrap(), lock);
    assert_eq!(user.runnable("b", &lock, &widget_source), Ok(original.clone()));

    fs::write(executable.with_file_name("extra"), "").unwrap();
    assert_fails(user.runnable("a", &lock, &widget_source), "does not match any of the checksums");
    user.install("a", &requiring(&widget_source, ""), &lock, false).unwrap();
    assert_eq!(user.runnable("a", &lock, &widget_source), Ok(original));
}

#[test]
fn two_builds_of_one_version_do_not_displace_each_other() {
    let (user, (mut registry, widget_source)) = (User::new(), widget_registry());
    let first = user.install_fresh("a", &widget_source).unwrap();
    registry.publish_provider("widget", "1.0.0", widget("rebuilt"));
    let second = user.install_fresh("b", &widget_source).unwrap();
    assert_eq!(user.runnable("a", &first, &widget_source), widget_here("one"));
    assert_eq!(user.runnable("b", &second, &widget_source), widget_here("rebuilt"));
}

#[test]
fn what_a_killed_process_left_is_cleared() {
    let (user, (_registry, widget_source)) = (User::new(), widget_registry());
    let leftover =
        user.write(format!("cache/providers-v1/{widget_source}/1.0.0/{}/.partial-x/new/half", Platform::current()), "");
    user.install_fresh("a", &widget_source).unwrap();
    assert!(!leftover.exists());
}

#[test]
fn the_cache_can_be_turned_off() {
    let (mut user, (_registry, widget_source)) = (User::new(), widget_registry());
    let lock = user.set("OROGEN_NO_PACKAGE_CACHE", "1").install_fresh("a", &widget_source).unwrap();
    assert_eq!((user.files_in("a").len(), user.files_in("cache").len()), (2, 0));
    assert_eq!(user.runnable("a", &lock, &widget_source), widget_here("one"));
}

#[test]
fn the_peers_plugin_cache_is_used_only_as_the_lock_file_allows() {
    let (mut user, (registry, widget_source)) = (User::new(), widget_registry());
    user.write(".terraformrc", "plugin_cache_dir = \"$HOME/shared\"");
    let cached = format!("shared/{widget_source}/1.0.0/{}/terraform-provider-widget_v1", Platform::current());
    user.write(&cached, "planted");
    let lock = user.install_fresh("a", &widget_source).unwrap();
    assert_eq!(Ok(fs::read_to_string(user.path(&cached)).unwrap()), widget_here("one"));
    user.install("b", &requiring(&widget_source, ""), &lock, false).unwrap();
    assert_eq!(registry.received(".zip").len(), 1);

    let untouched = user.path(&cached).metadata().unwrap().modified().unwrap();
    assert_eq!(user.install_fresh("again", &widget_source).unwrap(), lock);
    assert_eq!(user.path(&cached).metadata().unwrap().modified().unwrap(), untouched);

    let incomplete =
        user.set("TF_PLUGIN_CACHE_MAY_BREAK_DEPENDENCY_LOCK_FILE", "1").install_fresh("c", &widget_source).unwrap();
    assert_eq!((incomplete.providers[&widget_source].hashes.len(), registry.received(".zip").len()), (1, 2));
}

#[test]
fn a_development_override_needs_neither_a_release_nor_a_lock() {
    let (user, widget_source) = (User::new(), source("acme/widget"));
    let dir = user.write("build/terraform-provider-widget", "local").with_file_name("");
    user.write(
        ".tofurc",
        format!("provider_installation {{\n  dev_overrides {{\n    \"acme/widget\" = {dir:?}\n  }}\n}}"),
    );
    assert_eq!(user.install_fresh("a", &widget_source), Ok(LockFile::default()));
    assert_eq!(user.runnable("a", &LockFile::default(), &widget_source), Ok("local".into()));
    let installed = InstalledProviders::new(user.path("a"), LockFile::default(), &user.config());
    assert!(installed.check(&requiring(&widget_source, "> 9")).is_empty() && installed.override_warning().is_some());
    assert!(installed.check(&requiring(&source("acme/other"), "")).has_errors());
}

#[test]
#[cfg(unix)]
fn a_cache_that_lost_its_modes_is_mended() {
    use std::os::unix::fs::PermissionsExt;

    for variable in ["UNREAD", "TF_PLUGIN_CACHE_DIR", "OROGEN_NO_PACKAGE_CACHE"] {
        let (mut user, (_registry, widget_source)) = (User::new(), widget_registry());
        user.set(variable, "1").write("1/.keep", "");
        let lock = user.install_fresh("a", &widget_source).unwrap();
        let executable = |dir| {
            let providers = InstalledProviders::new(user.path(dir), lock.clone(), &user.config());
            providers.package(&widget_source).unwrap().executable
        };
        for (dir, previous) in [("a", &lock), ("b", &lock), ("c", &LockFile::default())] {
            fs::set_permissions(executable("a"), fs::Permissions::from_mode(0o644)).unwrap();
            user.install(dir, &requiring(&widget_source, ""), previous, false).unwrap();
            assert_eq!(executable(dir).metadata().unwrap().permissions().mode() & 0o777, 0o755, "{variable} {dir}");
        }
    }
}
