//! Builds what a release holds for this machine's system: an archive, a wheel and their checksums.

mod archive;
mod trial;

use std::env::consts::{ARCH, EXE_SUFFIX, OS};
use std::path::{Path, PathBuf};
use std::{fs, io};

pub use archive::pack;

use crate::cargo::{Toolchain, run, workspace_root};
use crate::registry::sha256;

pub const VERSION: &str = env!("CARGO_PKG_VERSION");

/// Builds the files, installs Orogen from each, and gives their directory.
pub fn build() -> io::Result<PathBuf> {
    let toolchain = Toolchain::for_target(&target()?)?;
    let out = workspace_root().join("target/dist");
    if out.exists() {
        fs::remove_dir_all(&out)?;
    }
    let wheel = build_wheel(&toolchain, &out)?;
    let binary = toolchain.target_dir().join(&toolchain.target).join(format!("release/orogen{EXE_SUFFIX}"));
    let archive = pack(&binary, &toolchain.target, &out)?;
    trial::install_and_apply(&toolchain.tools, &archive, &wheel)?;
    write_checksums(&[archive, wheel], &out)?;
    Ok(out)
}

/// On Linux the binary is static, so that it runs whatever C library an image has.
fn target() -> io::Result<String> {
    match OS {
        "linux" => Ok(format!("{ARCH}-unknown-linux-musl")),
        "macos" => Ok(format!("{ARCH}-apple-darwin")),
        "windows" => Ok(format!("{ARCH}-pc-windows-msvc")),
        _ => Err(io::Error::other(format!("there is no release for {OS}"))),
    }
}

/// Also leaves the binary in the target directory.
fn build_wheel(toolchain: &Toolchain, out: &Path) -> io::Result<PathBuf> {
    let mut maturin = toolchain.command("maturin");
    maturin.args(["build", "--release", "--locked", "--target", &toolchain.target, "--out"]).arg(out);
    if toolchain.links_with_zig() {
        maturin.args(["--zig", "--compatibility", "manylinux_2_17", "musllinux_1_1"]);
    }
    // A fresh Windows lacks Visual C++'s runtime.
    maturin.env("CARGO_TARGET_X86_64_PC_WINDOWS_MSVC_RUSTFLAGS", "-Ctarget-feature=+crt-static");
    run(&mut maturin)?;
    Ok(fs::read_dir(out)?.next().ok_or_else(|| io::Error::other("maturin made no wheel"))??.path())
}

/// In the format of `sha256sum`.
pub fn write_checksums(files: &[PathBuf], out: &Path) -> io::Result<()> {
    let mut lines = String::new();
    for file in files {
        let sum = sha256(&fs::read(file)?);
        lines += &format!("{sum}  {}\n", file.file_name().unwrap_or_default().display());
    }
    fs::write(out.join("SHA256SUMS"), lines)
}
