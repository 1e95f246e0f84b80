//! Linux on arm64, linked as a release is.

use std::io;

use super::{Emulator, require};
use crate::cargo::Toolchain;

/// Tests start programs themselves, so the kernel must hand those to QEMU. The rule matches an ELF header's machine
/// field. It holds in the tests' namespace alone, which takes Linux 6.7.
const SCRIPT: &str = r#"
    mount -t binfmt_misc none /proc/sys/fs/binfmt_misc
    printf '%s' ":arm64:M:18:\xb7\x00::$EMULATOR:" > /proc/sys/fs/binfmt_misc/register
"#;

pub(super) fn prepare() -> io::Result<Emulator> {
    let vars = vec![("EMULATOR", require("qemu-aarch64", "qemu-user")?.into())];
    Ok(Emulator { toolchain: Toolchain::for_target("aarch64-unknown-linux-musl")?, script: SCRIPT, vars })
}
