//! A scratch directory, and commands that run in it cut off from the user's settings and from any cloud.

use std::ffi::OsStr;
use std::net::TcpListener;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc;
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use tempfile::TempDir;

use crate::registry::PLATFORMS;
use crate::testbed::{REGISTRIES, Testbed};

const FAKE_PROVIDER: &str = "terraform-provider-fake";

/// How long anything may take before it counts as hung. No test measures speed.
const PATIENCE: Duration = Duration::from_secs(120);

/// The user's own settings, and proxies, which would carry loopback requests elsewhere.
const FOREIGN_PREFIXES: &[&str] = &[
    "TF_",
    "TOFU_",
    "TG_",
    "OROGEN_",
    "AWS_",
    "ARM_",
    "AZURE",
    "GOOGLE_",
    "STORAGE_EMULATOR_HOST",
    "CONSUL_",
    "KUBE",
    "PG",
    "NO_PROXY",
    "CLICOLOR",
    "HTTP_PROXY",
    "HTTPS_PROXY",
    "ALL_PROXY",
];

/// Panics when its own files cannot be written, as a test should.
pub struct Sandbox {
    root: TempDir,
    dir: PathBuf,
    tool: PathBuf,
    testbed: Testbed,
}

/// What a command printed, and how it ended. A signal gives a code of -1.
#[derive(Debug)]
pub struct Finished {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Sandbox {
    /// An empty directory in which [`Sandbox::run`] runs `tool`.
    pub fn new(tool: impl Into<PathBuf>) -> Sandbox {
        let root = tempfile::Builder::new().prefix("orogen-").tempdir().expect("a temporary directory");
        let dir = dunce::canonicalize(root.path()).expect("the temporary directory exists").join("work");
        fs::create_dir(&dir).expect("the temporary directory is writable");
        let testbed = Testbed::locate();
        let mirror = Some(testbed.mirror()).filter(|mirror| mirror.exists()).unwrap_or_else(|| dir.clone());
        let sandbox = Sandbox { root, dir, tool: tool.into(), testbed };
        sandbox.install_from(&mirror);
        sandbox
    }

    /// A mirror as the only installation method keeps every tool away from the registries.
    fn install_from(&self, mirror: &Path) {
        let settings = format!("provider_installation {{\n  filesystem_mirror {{\n    path = {mirror:?}\n  }}\n}}\n");
        self.write("../cli.tfrc", settings);
    }

    /// Lets `init` install the fake plugin, as `hashicorp/fake`, in place of the real providers. The plugin is the one
    /// that was built beside `sibling`.
    pub fn offer_fake_provider(&self, sibling: &Path) {
        let program = sibling.with_file_name(FAKE_PROVIDER).with_extension(env::consts::EXE_EXTENSION);
        assert!(program.exists(), "{} is missing: run `cargo build --bins`", program.display());
        for (registry, (os, arch)) in REGISTRIES.into_iter().flat_map(|host| PLATFORMS.map(|platform| (host, platform)))
        {
            let path = self.path(format!("../mirror/{registry}/hashicorp/fake/1.0.0/{os}_{arch}/{FAKE_PROVIDER}"));
            // The tools hash a package, which would be slow for the program itself. But Windows runs no such script.
            if cfg!(windows) && os == "windows" {
                self.write(path.with_extension("exe"), fs::read(&program).expect("the plugin can be read"));
                continue;
            }
            self.write(&path, format!("#!/bin/sh\nexec {program:?}\n"));
            #[cfg(unix)]
            fs::set_permissions(path, std::os::unix::fs::PermissionsExt::from_mode(0o755))
                .expect("the script was just written");
        }
        self.install_from(&self.root.path().join("mirror"));
    }

    pub fn dir(&self) -> &Path {
        &self.dir
    }

    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.dir.join(name)
    }

    /// Leaves the directory behind for inspection.
    pub fn keep(&mut self) {
        self.root.disable_cleanup(true);
    }

    /// Writes a file, and the directories above it.
    pub fn write(&self, name: impl AsRef<Path>, contents: impl AsRef<[u8]>) -> &Sandbox {
        let path = self.path(name);
        let written = path.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::write(&path, contents));
        written.unwrap_or_else(|cause| panic!("cannot write {}: {cause}", path.display()));
        self
    }

    pub fn read(&self, name: impl AsRef<Path>) -> String {
        let path = self.path(name);
        fs::read_to_string(&path).unwrap_or_else(|cause| panic!("cannot read {}: {cause}", path.display()))
    }

    /// Copies a directory's contents over the sandbox's.
    pub fn copy_from(&self, source: &Path) -> std::io::Result<()> {
        for entry in walkdir::WalkDir::new(source) {
            let entry = entry?;
            if let (true, Ok(name)) = (entry.path().is_file(), entry.path().strip_prefix(source)) {
                self.write(name, fs::read(entry.path())?);
            }
        }
        Ok(())
    }

    /// Any program, set up to run here in a process group of its own with its output captured.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        for (name, _) in env::vars_os() {
            if FOREIGN_PREFIXES.iter().any(|prefix| name.to_string_lossy().to_uppercase().starts_with(prefix)) {
                command.env_remove(name);
            }
        }
        command
            .current_dir(&self.dir)
            .env("PATH", self.testbed.search_path())
            .env("TF_CLI_CONFIG_FILE", self.root.path().join("cli.tfrc"))
            .env("OROGEN_CACHE_DIR", self.testbed.orogen_cache())
            .env("CHECKPOINT_DISABLE", "1")
            .envs([("AWS_EC2_METADATA_DISABLED", "true"), ("AWS_ENDPOINT_URL", "http://127.0.0.1:5000")])
            .envs([("AWS_ACCESS_KEY_ID", "test"), ("AWS_SECRET_ACCESS_KEY", "test"), ("AWS_REGION", "eu-west-1")])
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(&mut command, 0);
        command
    }

    /// The tool under test with these arguments, not yet started.
    pub fn tool(&self, args: &[&str]) -> Command {
        let mut command = self.command(&self.tool);
        command.args(args);
        command
    }

    /// Runs the tool under test to its end.
    pub fn run(&self, args: &[&str]) -> Finished {
        Finished::of(&mut self.tool(args))
    }
}

impl Finished {
    /// Runs a command from [`Sandbox::command`] to its end.
    pub fn of(command: &mut Command) -> Finished {
        Finished::try_of(command).unwrap_or_else(|cause| panic!("{cause}"))
    }

    pub(crate) fn try_of(command: &mut Command) -> Result<Finished, String> {
        let child =
            command.spawn().map_err(|cause| format!("cannot run {}: {cause}", command.get_program().display()))?;
        Finished::wait(child)
    }

    /// Waits for a command from [`Sandbox::command`]. One that hangs is killed, and is an error.
    pub fn wait(child: Child) -> Result<Finished, String> {
        let group = child.id();
        let (sender, receiver) = mpsc::channel();
        thread::spawn(move || sender.send(child.wait_with_output()));
        let Ok(output) = receiver.recv_timeout(PATIENCE) else {
            kill_group(group);
            return Err(format!("no answer in {} s", PATIENCE.as_secs()));
        };
        let output = output.map_err(|cause| cause.to_string())?;
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Ok(Finished {
            code: output.status.code().unwrap_or(-1),
            stdout: text(&output.stdout),
            stderr: text(&output.stderr),
        })
    }

    /// Both streams, standard output first.
    pub fn text(&self) -> String {
        format!("{}{}", self.stdout, self.stderr)
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Finished {
        assert_eq!(self.code, code, "unexpected exit status after:\n{}", self.text());
        self
    }

    #[track_caller]
    pub fn succeeds(self) -> Finished {
        self.exits(0)
    }

    /// Asserts that one of the streams holds `text`.
    #[track_caller]
    pub fn says(self, text: &str) -> Finished {
        assert!(self.text().contains(text), "{text:?} is not in:\n{}", self.text());
        self
    }
}

#[cfg(unix)]
fn kill_group(leader: u32) {
    use rustix::process::{Pid, Signal, kill_process_group};
    if let Some(group) = i32::try_from(leader).ok().and_then(Pid::from_raw) {
        let _ = kill_process_group(group, Signal::KILL);
    }
}

#[cfg(windows)]
fn kill_group(leader: u32) {
    let _ = Command::new("taskkill").args(["/F", "/T", "/PID", &leader.to_string()]).status();
}

/// Polls until `condition` holds, and panics if it never does.
#[track_caller]
pub fn wait_until(what: &str, mut condition: impl FnMut() -> bool) {
    let start = Instant::now();
    while !condition() {
        assert!(start.elapsed() < PATIENCE, "gave up waiting until {what}");
        thread::sleep(Duration::from_millis(10));
    }
}

/// A loopback port that was free a moment ago, for a server that cannot choose its own.
pub fn free_port() -> u16 {
    TcpListener::bind("127.0.0.1:0").and_then(|listener| listener.local_addr()).expect("a loopback port").port()
}
