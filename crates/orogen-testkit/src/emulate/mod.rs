//! Runs the tests as they are built for another system, under an emulator on x86-64 Linux.

mod qemu;
mod wine;

use std::ffi::OsString;
use std::io;
use std::path::PathBuf;

use crate::cargo::{Toolchain, run};
use crate::testbed::Testbed;

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum System {
    /// Under Wine. Needs Debian's `wine` and `gcc-mingw-w64-x86-64`
    Windows,
    /// Linux, under QEMU. Needs Debian's `qemu-user`
    Arm64,
}

struct Emulator {
    toolchain: Toolchain,
    /// Shell commands that start it.
    script: &'static str,
    /// For the script and for Cargo.
    vars: Vec<(&'static str, OsString)>,
}

/// Whether the tests pass. `args` go to `cargo test`.
pub fn test(system: System, args: &[String]) -> io::Result<bool> {
    require("ip", "iproute2")?;
    let Emulator { toolchain, script, vars } = match system {
        System::Windows => wine::prepare()?,
        System::Arm64 => qemu::prepare()?,
    };
    let cargo = if toolchain.links_with_zig() { "cargo-zigbuild" } else { "cargo" };
    let profile = if args.iter().any(|arg| arg == "--release") { "release" } else { "dev" };
    let options = ["--locked", "--workspace", "--target", &toolchain.target];
    let command = |program| {
        let mut command = toolchain.command(program);
        // The test bed's peers and providers are for this machine, so the tests that need them are skipped.
        let testbed = toolchain.target_dir().join(&toolchain.target).join("testbed");
        command.envs(vars.clone()).env("OROGEN_TEST_CACHE", testbed).env_remove("CI");
        command
    };
    // Cargo does not know that the cases need the fake plugin.
    run(command(cargo).args(["build", "--bin", "terraform-provider-fake", "--profile", profile]).args(options))?;
    run(command(cargo).args(["test", "--no-run"]).args(options).args(args))?;

    // With only loopback, a test that misses its stand-in on this system reaches nobody.
    let mut isolated = command("unshare");
    isolated.args(["--map-root-user", "--mount", "--net", "sh", "-ec"]);
    isolated.arg(format!("ip link set lo up\n{script}\n\"$@\"")).args(["sh", cargo]);
    Ok(isolated.args(["test", "--no-fail-fast"]).args(options).args(args).status()?.success())
}

fn require(program: &str, package: &str) -> io::Result<PathBuf> {
    let missing = || io::Error::other(format!("{program} is not on PATH. Debian has it in the package {package}"));
    Testbed::locate().tool(program).ok_or_else(missing)
}
