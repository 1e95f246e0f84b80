//! The plugins of several root modules in one process, with a real provider. It learns of processes from `/proc`.

#![cfg(target_os = "linux")]
#![allow(clippy::disallowed_methods, clippy::unwrap_used)]

use std::fs;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use orogen_addr::{Dialect, ProviderSource};
use orogen_host::Env;
use orogen_plugin::{Package, PluginHost, Plugins, Settings};
use orogen_provider::ProviderFactory;
use orogen_testkit::testbed::Testbed;
use orogen_testkit::{Finished, require_providers, wait_until};
use tempfile::TempDir;

fn source() -> ProviderSource {
    ProviderSource::implied("null", Dialect::OpenTofu)
}

/// A root module whose provider and temporary directory have relative paths.
struct Root {
    dir: TempDir,
}

impl Root {
    fn new() -> Root {
        let mut program = Testbed::locate().mirror().join(source().to_string());
        while program.is_dir() {
            let entries = fs::read_dir(&program).unwrap().map(|entry| entry.unwrap().path());
            let is_provider = |path: &PathBuf| path.to_string_lossy().contains("/terraform-provider-");
            program = entries.filter(|path| path.is_dir() || is_provider(path)).max().unwrap();
        }
        Root::with(program)
    }

    /// Its provider ends before the handshake.
    fn broken() -> Root {
        Root::with("/bin/false".into())
    }

    fn with(program: PathBuf) -> Root {
        let dir = tempfile::tempdir().unwrap();
        std::os::unix::fs::symlink(program, dir.path().join("provider")).unwrap();
        fs::create_dir(dir.path().join("tmp")).unwrap();
        Root { dir }
    }

    fn plugins(&self, host: &PluginHost) -> Plugins {
        let env = Env::new(&self.dir, [("TMPDIR", "tmp".as_ref()), ("ROOT", self.dir.path())]);
        let package = Package { executable: "./provider".into(), hash: Some("h1:null".into()) };
        Plugins::new(host, [(source(), package)].into(), Settings::new(&env, Dialect::OpenTofu))
    }
}

/// The directories in `/proc` of this process's children, the dead that were not waited for included.
fn children() -> Vec<PathBuf> {
    let own_id = std::process::id().to_string();
    let is_child = |dir: &PathBuf| {
        let status = fs::read_to_string(dir.join("stat")).unwrap_or_default();
        status.rsplit(") ").next().unwrap().split(' ').nth(1) == Some(&own_id)
    };
    fs::read_dir("/proc").unwrap().flatten().map(|entry| entry.path()).filter(is_child).collect()
}

fn threads_and_files() -> [usize; 2] {
    ["/proc/self/task", "/proc/self/fd"].map(|dir| fs::read_dir(dir).unwrap().count())
}

#[test]
fn each_plugin_has_the_directory_and_variables_of_its_root() {
    if !require_providers(&["null"]) {
        return;
    }
    let (host, roots) = (PluginHost::default(), [Root::new(), Root::new()]);
    let _providers = std::thread::scope(|threads| {
        let open = |root: &Root| root.plugins(&host).open(&source()).unwrap();
        roots.each_ref().map(|root| threads.spawn(move || open(root))).map(|thread| thread.join().unwrap())
    });
    for root in &roots {
        let dir = root.dir.path().canonicalize().unwrap();
        let plugin = children().into_iter().find(|child| child.join("cwd").read_link().is_ok_and(|cwd| cwd == dir));
        let variables = fs::read_to_string(plugin.unwrap().join("environ")).unwrap();
        assert!(variables.contains(&format!("ROOT={}\0", root.dir.path().display())), "{variables}");
        assert!(!variables.contains("PATH="), "{variables}");
    }
}

/// Takes a plugin to each of the points at which a root module may leave it.
fn open_and_drop(host: &PluginHost) {
    let (root, broken) = (Root::new(), Root::broken());
    root.plugins(host).prelaunch(&source());
    root.plugins(host).schemas(&source()).unwrap();
    let outlives_its_factory = root.plugins(host).open(&source()).unwrap();
    assert_eq!(children().len(), 1);
    drop(outlives_its_factory);
    assert!(broken.plugins(host).open(&source()).is_err());
    assert_eq!((children().len(), fs::read_dir(root.dir.path().join("tmp")).unwrap().count()), (0, 0));
}

/// It runs itself again, so that no other test is counted.
#[test]
fn dropped_roots_and_a_dropped_host_leave_nothing() {
    if !require_providers(&["null"]) {
        return;
    }
    if std::env::var_os("COUNT_ALONE").is_none() {
        let mut alone = Command::new(std::env::current_exe().unwrap());
        alone.arg("dropped_roots_and_a_dropped_host_leave_nothing").env("COUNT_ALONE", "1");
        Finished::of(alone.stdout(Stdio::piped())).succeeds().says("1 passed");
        return;
    }
    let [threads_at_start, _] = threads_and_files();
    // The first use opens the pipe that signals are sent to, for the life of the process.
    open_and_drop(&PluginHost::default());
    wait_until("the I/O thread has ended", || threads_and_files()[0] == threads_at_start);
    let without_host = threads_and_files();

    let host = PluginHost::default();
    open_and_drop(&host);
    let with_host = threads_and_files();
    for _ in 0..5 {
        open_and_drop(&host);
        open_and_drop(&PluginHost::default());
    }
    let has_not_grown = || threads_and_files().iter().zip(with_host).all(|(now, then)| *now <= then);
    wait_until("the roots hold nothing", has_not_grown);
    drop(host);
    wait_until("the host holds nothing", || threads_and_files() == without_host);
}
