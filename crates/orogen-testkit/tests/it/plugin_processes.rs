//! How often a plugin is started, how it fails to start, and how it ends.

use std::fs;
use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use orogen_addr::Mode;
use orogen_plugin::wire::Protocol;
use orogen_plugin::{Address, MAGIC_COOKIE, Reattach};
use orogen_provider::ProviderFactory;
use orogen_testkit::wait_until;

use crate::lifecycle::Driver;
use crate::rig::{FAKE, Rig, pids_in, source};

#[test]
fn one_launch_serves_a_command_and_the_cache_serves_the_next() {
    let rig = Rig::new(&[]);
    let plugins = rig.plugins();
    plugins.prelaunch(&source());
    Driver::configured(&plugins, &source(), "{}");
    assert_eq!(rig.effort(), (1, 1));

    let plugins = rig.plugins();
    assert!(plugins.schemas(&source()).unwrap().resource(Mode::Data, "fake_lookup").is_some());
    Driver::configured(&plugins, &source(), "{}");
    assert_eq!(rig.effort(), (2, 1));
}

#[test]
fn a_provider_that_needs_the_schema_call_gets_it_once_in_each_process() {
    let rig = Rig::new(&[("FAKE_NEEDS_SCHEMA_CALL", "1")]);
    rig.driver();
    rig.driver();
    assert_eq!(rig.effort(), (2, 2));
}

#[test]
fn a_damaged_cache_is_rebuilt_and_another_package_has_its_own() {
    let mut rig = Rig::new(&[]);
    rig.plugins().schemas(&source()).unwrap();
    let file = fs::read_dir(rig.path("cache")).unwrap().next().unwrap().unwrap().path();
    let good = fs::read(&file).unwrap();
    fs::write(&file, &good[..good.len() / 2]).unwrap();
    rig.plugins().schemas(&source()).unwrap();
    assert_eq!((rig.effort(), fs::read(&file).unwrap()), ((2, 2), good));

    for (hash, effort) in [(Some("h1:first"), 2), (Some("h1:second"), 3), (None, 4), (None, 5)] {
        rig.package.hash = hash.map(String::from);
        rig.plugins().schemas(&source()).unwrap();
        assert_eq!(rig.effort(), (effort, effort));
    }
}

#[test]
fn a_cache_that_cannot_be_written_is_no_error() {
    let rig = Rig::new(&[]);
    fs::write(rig.path("cache"), "a file in the way").unwrap();
    rig.driver().round_trip("fake_object", "{}");
}

#[test]
fn a_failed_start_names_its_cause() {
    for (script, cause) in [
        ("exit", "told not to start"),
        ("garbage", "Welcome to the fake provider"),
        ("old", "protocol 4"),
        ("no-certificate", "no TLS certificate"),
        ("wrong-certificate", "TLS with it failed"),
    ] {
        let error = Rig::new(&[("FAKE_HANDSHAKE", script)]).plugins().schemas(&source()).err().unwrap().to_string();
        assert!(error.contains(cause) && error.contains("hashicorp/fake"), "{error}");
    }
    let mut rig = Rig::new(&[]);
    rig.package.executable = rig.path("missing");
    assert!(rig.plugins().open(&source()).err().unwrap().to_string().contains("missing cannot be run"));
}

#[test]
fn tls_can_be_turned_off() {
    let mut rig = Rig::new(&[("FAKE_HANDSHAKE", "no-certificate")]);
    rig.settings.tls = false;
    rig.driver().round_trip("fake_object", "{}");
}

#[cfg(unix)]
#[test]
fn a_reattached_provider_is_used_and_left_running() {
    let mut rig = Rig::new(&[]);
    let mut running = Command::new(FAKE)
        .envs([MAGIC_COOKIE, ("FAKE_PROTOCOL", "5")])
        .current_dir(&rig.dir)
        .envs(rig.settings.env.vars())
        .env("PLUGIN_UNIX_SOCKET_DIR", rig.dir.path())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let line = BufReader::new(running.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    let address = Address::Unix(line.split('|').nth(3).unwrap().into());
    rig.settings.reattach.insert(source(), Reattach { protocol: Protocol::V5, address });
    rig.driver().round_trip("fake_object", "{}");
    let reached_again = rig.plugins().schemas(&source()).is_ok();
    running.kill().unwrap();
    running.wait().unwrap();
    assert!(reached_again && !rig.path("cache").exists());
    assert_eq!(rig.effort(), (1, 2));
}

/// A field of `ps`'s report on a process, unless it is gone.
#[cfg(unix)]
fn ps(pid: &str, field: &str) -> Option<String> {
    let output = Command::new("ps").args(["-o", &format!("{field}="), "-p", pid]).output().unwrap();
    Some(String::from_utf8(output.stdout).unwrap().trim().to_owned()).filter(|text| !text.is_empty())
}

#[cfg(unix)]
#[test]
fn a_plugin_has_its_own_group_outlives_its_thread_and_ends_on_drop() {
    let rig = Rig::new(&[]);
    let driver = std::thread::scope(|scope| scope.spawn(|| rig.driver()).join().unwrap());
    driver.round_trip("fake_object", "{}");
    let pid = rig.pids("Start").remove(0);
    assert_eq!(ps(&pid, "pgid"), Some(pid.clone()));
    drop(driver);
    assert_eq!(ps(&pid, "stat"), None);
}

/// The test runs itself as the command, which is told apart by this variable.
#[cfg(unix)]
#[test]
fn a_killed_command_leaves_no_plugin_and_no_socket() {
    if let Ok(log) = std::env::var("LOG_OF_DOOMED_COMMAND") {
        let sockets = std::env::var("PLUGIN_UNIX_SOCKET_DIR").unwrap();
        let _driver = Rig::new(&[("FAKE_LOG", &log), ("PLUGIN_UNIX_SOCKET_DIR", &sockets)]).driver();
        // Returns only if the test that started it has failed.
        return drop(std::io::stdin().lines().next());
    }
    let (files, sockets) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    let log = files.path().join("log");
    let mut command = Command::new(std::env::current_exe().unwrap())
        .arg("a_killed_command_leaves_no_plugin_and_no_socket")
        .envs([("LOG_OF_DOOMED_COMMAND", &*log), ("TMPDIR", files.path()), ("PLUGIN_UNIX_SOCKET_DIR", sockets.path())])
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .spawn()
        .unwrap();
    wait_until("the plugin is configured", || !pids_in(&log, "ConfigureProvider").is_empty());
    command.kill().unwrap();
    command.wait().unwrap();
    let plugin = pids_in(&log, "Start").remove(0);
    wait_until("the plugin has died", || ps(&plugin, "stat").is_none_or(|state| state.starts_with('Z')));
    assert_eq!(fs::read_dir(sockets.path()).unwrap().count(), 0);
}
