//! A plugin's socket, process group and death.

use std::fs;
use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use orogen_plugin::wire::Protocol;
use orogen_plugin::{Address, MAGIC_COOKIE, Reattach};
use orogen_provider::ProviderFactory;
use orogen_testkit::wait_until;

use crate::rig::{FAKE, Rig, pids_in, source};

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
fn ps(pid: &str, field: &str) -> Option<String> {
    let output = Command::new("ps").args(["-o", &format!("{field}="), "-p", pid]).output().unwrap();
    Some(String::from_utf8(output.stdout).unwrap().trim().to_owned()).filter(|text| !text.is_empty())
}

#[test]
fn a_plugin_has_its_own_group_without_a_terminal_outlives_its_thread_and_ends_on_drop() {
    let rig = Rig::new(&[]);
    let driver = std::thread::scope(|scope| scope.spawn(|| rig.driver()).join().unwrap());
    driver.round_trip("fake_object", "{}");
    let pid = rig.pids("Start").remove(0);
    assert_eq!(ps(&pid, "pgid") == Some(pid.clone()), fs::File::open("/dev/tty").is_err());
    drop(driver);
    assert_eq!(ps(&pid, "stat"), None);
}

#[test]
fn a_plugin_that_will_not_exit_is_killed() {
    let rig = Rig::new(&[("FAKE_SHUTDOWN", "never")]);
    drop(rig.driver());
    assert_eq!(ps(&rig.pids("Shutdown")[0], "stat"), None);
}

/// The test runs itself as the command, which is told apart by this variable.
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
