//! Windows on x86-64, linked with MinGW.

use std::path::Path;
use std::process::Command;
use std::{fs, io};

use super::{Emulator, require};
use crate::cargo::{Toolchain, run};

const TARGET: &str = "x86_64-pc-windows-gnu";
const LINKER: &str = "x86_64-w64-mingw32-gcc";

/// Without a server that stays up, each program would start Windows anew.
const SCRIPT: &str = "
    wineserver --persistent
    trap 'wineserver --kill' EXIT
    wine winecfg -v win10
";

pub(super) fn prepare() -> io::Result<Emulator> {
    require("wine", "wine")?;
    require(LINKER, "gcc-mingw-w64-x86-64")?;
    let toolchain = Toolchain::for_target(TARGET)?;
    let prefix = toolchain.target_dir().join("wine");
    add_random_numbers(&prefix.join("drive_c/windows/system32"))?;
    let vars = vec![
        ("CARGO_TARGET_X86_64_PC_WINDOWS_GNU_RUNNER", "wine".into()),
        ("WINEPREFIX", prefix.into()),
        ("WINEDEBUG", "-all".into()),
        // Or a new prefix would offer to download .NET and a browser.
        ("WINEDLLOVERRIDES", "mscoree,mshtml=".into()),
    ];
    Ok(Emulator { toolchain, script: SCRIPT, vars })
}

/// Rust takes random numbers from a library that Wine 8 lacks. This one passes the call on to an older function.
fn add_random_numbers(system_dir: &Path) -> io::Result<()> {
    fs::create_dir_all(system_dir)?;
    let definition = system_dir.join("bcryptprimitives.def");
    fs::write(&definition, "LIBRARY bcryptprimitives\nEXPORTS\nProcessPrng = advapi32.SystemFunction036\n")?;
    run(Command::new(LINKER).arg("-shared").arg(&definition).arg("-o").arg(definition.with_extension("dll")))
}
