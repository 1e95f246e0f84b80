//! Runs Cargo on the workspace, for this machine or for another.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

use crate::testbed::{Testbed, path_with};

pub fn workspace_root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2).expect("the crate lies in the workspace")
}

pub fn cargo() -> Command {
    in_workspace(env!("CARGO"))
}

fn in_workspace(program: impl AsRef<OsStr>) -> Command {
    let mut command = Command::new(program);
    command.current_dir(workspace_root());
    // `cargo run` describes this package in the environment. Build scripts that watch those variables would run again.
    for (name, _) in env::vars_os() {
        if ["CARGO_PKG_", "CARGO_MANIFEST_"].iter().any(|prefix| name.to_string_lossy().starts_with(prefix)) {
            command.env_remove(name);
        }
    }
    command
}

/// Runs a command that must succeed.
pub fn run(command: &mut Command) -> io::Result<()> {
    let name = command.get_program().display().to_string();
    let status = command.status().map_err(|cause| io::Error::other(format!("cannot run {name}: {cause}")))?;
    if status.success() { Ok(()) } else { Err(io::Error::other(format!("{name} ended with {status}"))) }
}

/// The tools that build for one target.
pub struct Toolchain {
    pub target: String,
    /// The directory of the programs that link, pack and install a release.
    pub tools: PathBuf,
    /// The system root of the test bed's compiler, if the user's own has no standard library for the target.
    cross_compiler: Option<PathBuf>,
}

impl Toolchain {
    pub fn for_target(target: &str) -> io::Result<Toolchain> {
        let testbed = Testbed::locate();
        let asked = Command::new("rustc").args(["--print", "target-libdir", "--target", target]).output()?;
        let has_library = Path::new(String::from_utf8_lossy(&asked.stdout).trim()).is_dir();
        let install = || {
            testbed.cross_compiler().map_err(|cause| {
                io::Error::other(format!("{cause}. `rustup target add {target}` makes another compiler unnecessary"))
            })
        };
        let cross_compiler = if has_library { None } else { Some(install()?) };
        let toolchain = Toolchain { target: target.to_owned(), tools: testbed.release_tools()?, cross_compiler };
        if let Some(root) = &toolchain.cross_compiler {
            toolchain.add_startup_objects(&root.join("lib/rustlib"))?;
        }
        Ok(toolchain)
    }

    /// Cargo builds the standard library, but not the objects that are linked around a program.
    fn add_startup_objects(&self, rustlib: &Path) -> io::Result<()> {
        let objects = rustlib.join(&self.target).join("lib");
        fs::create_dir_all(objects.join("self-contained"))?;
        if self.links_with_zig() {
            // Zig puts its own in their place, but only if they are named from this folder.
            for name in ["crt1", "rcrt1", "crti", "crtn", "crtbegin", "crtbeginS", "crtend", "crtendS"] {
                fs::write(objects.join(format!("self-contained/{name}.o")), "")?;
            }
        } else if self.target.ends_with("-windows-gnu") {
            for name in ["rsbegin", "rsend"] {
                let source = rustlib.join(format!("src/rust/library/rtstartup/{name}.rs"));
                let options = ["--target", &self.target, "--emit", "obj", "-Cpanic=abort", "--out-dir"];
                run(self.command("rustc").args(options).arg(&objects).arg(source))?;
            }
        }
        Ok(())
    }

    /// Zig brings musl and a C compiler for it.
    pub fn links_with_zig(&self) -> bool {
        self.target.ends_with("-musl")
    }

    /// Apart from the usual one, whose contents another compiler would replace.
    pub fn target_dir(&self) -> PathBuf {
        workspace_root().join("target/cross")
    }

    /// Cargo, or a program that runs it.
    pub fn command(&self, program: &str) -> Command {
        let mut command = in_workspace(program);
        let mut first = vec![self.tools.clone()];
        if let Some(root) = &self.cross_compiler {
            first.push(root.join("bin"));
            command.envs([("RUSTC_BOOTSTRAP", "1"), ("CARGO_UNSTABLE_BUILD_STD", "std")]);
            // Each of these would lead back to the user's own compiler.
            command.env_remove("CARGO").env_remove("RUSTC").env_remove("LD_LIBRARY_PATH");
        }
        command.env("PATH", path_with(first)).env("CARGO_TARGET_DIR", self.target_dir());
        command
    }
}
