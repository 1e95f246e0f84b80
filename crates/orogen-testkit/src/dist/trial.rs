//! Installs a release in each way that users do, outside the checkout, and applies the example with it.

use std::env::consts::EXE_SUFFIX;
use std::io;
use std::path::Path;
use std::process::Command;

use crate::Sandbox;
use crate::cargo::{run, workspace_root};
use crate::testbed::venv_programs;

pub fn install_and_apply(tools: &Path, archive: &Path, wheel: &Path) -> io::Result<()> {
    let scratch = tempfile::tempdir()?;
    let place = |name: &str| scratch.path().join(name);

    // The `tar` of Windows reads zip files.
    run(Command::new("tar").arg("-xf").arg(archive).arg("--strip-components=1").current_dir(&scratch))?;
    apply_example("archive", scratch.path())?;

    let programs = venv_programs(&place("venv"));
    run(Command::new(tools.join("python")).args(["-m", "venv"]).arg(place("venv")))?;
    run(Command::new(programs.join("pip")).args(["install", "--quiet", "--no-index"]).arg(wheel))?;
    apply_example("pip", &programs)?;

    let mut pipx = Command::new(tools.join("pipx"));
    pipx.envs([("PIPX_HOME", place("pipx")), ("PIPX_BIN_DIR", place("pipx-bin")), ("PIPX_MAN_DIR", place("pipx-man"))]);
    run(pipx.args(["install", "--quiet"]).arg(wheel))?;
    apply_example("pipx", &place("pipx-bin"))?;

    let mut uv = Command::new(tools.join("uv"));
    uv.envs([("UV_TOOL_DIR", place("uv")), ("UV_TOOL_BIN_DIR", place("uv-bin"))]);
    run(uv
        .args(["tool", "install", "--quiet", "--offline", "--no-cache", "--python"])
        .arg(tools.join("python"))
        .arg(wheel))?;
    apply_example("uv", &place("uv-bin"))
}

fn apply_example(installer: &str, programs: &Path) -> io::Result<()> {
    let sandbox = Sandbox::new(programs.join(format!("orogen{EXE_SUFFIX}")));
    sandbox.copy_from(&workspace_root().join("examples/hello"))?;
    sandbox.run(&["apply", "-auto-approve"]).succeeds().says("Resources: 3 added");
    sandbox.run(&["plan", "-detailed-exitcode"]).succeeds();
    println!("{installer}: installed, and applied the example");
    Ok(())
}
