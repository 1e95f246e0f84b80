//! Fills the test bed. A part that is already current costs one file read.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::packages::{CONDA, CROSS_COMPILER, LINTERS, NPM, PROVIDERS, PYPI, RELEASE_TOOLS, SERVERS};
use super::{REGISTRIES, Testbed, venv_programs};
use crate::cargo::run;

impl Testbed {
    /// Installs what it can, and returns a sentence for each part that it could not.
    ///
    /// Without a conda client, providers come from their registry through the binary that `orogen` builds.
    pub fn install(&self, orogen: impl FnOnce() -> io::Result<PathBuf>) -> io::Result<Vec<String>> {
        let _lock = self.lock()?;
        let mut problems = Vec::new();
        let mut note = |part: &str, result: io::Result<()>| {
            result.map_err(|cause| problems.push(format!("{part} could not be installed: {cause}"))).is_ok()
        };
        let from_conda = note(
            "The peers",
            self.part(&self.conda_dir(), &conda_packages(), |dir| self.run_conda(dir, &conda_packages())),
        );
        let providers = self.part(&self.mirror(), &PROVIDERS, |_| {
            if from_conda { self.mirror_conda_providers() } else { self.download_providers(&orogen()?) }
        });
        note("The providers", providers);
        note("The Python tools", self.part(&self.python_dir(), &PYPI, |dir| self.run_pip(dir, PYPI)));
        note("The servers", self.part(&self.servers_dir(), &SERVERS, |dir| self.run_conda(dir, SERVERS)));
        note("Azurite", self.part(&self.node_dir(), &NPM, |dir| self.run_npm(dir)));
        note("The linters", self.part(&self.linters_dir(), &LINTERS, |dir| self.run_conda(dir, LINTERS)));
        Ok(problems)
    }

    /// Installs [`CROSS_COMPILER`], and gives its system root.
    pub fn cross_compiler(&self) -> io::Result<PathBuf> {
        let (_lock, dir) = (self.lock()?, self.root.join("rust"));
        self.part(&dir, &CROSS_COMPILER, |dir| self.run_conda(dir, CROSS_COMPILER))?;
        Ok(dir)
    }

    /// Installs [`RELEASE_TOOLS`], and gives the directory of their programs.
    pub fn release_tools(&self) -> io::Result<PathBuf> {
        let (_lock, dir) = (self.lock()?, self.root.join("release"));
        self.part(&dir, &RELEASE_TOOLS, |dir| self.run_pip(dir, RELEASE_TOOLS))?;
        Ok(venv_programs(&dir))
    }

    fn lock(&self) -> io::Result<File> {
        fs::create_dir_all(&self.root)?;
        let lock = File::create(self.root.join("lock"))?;
        lock.lock()?;
        Ok(lock)
    }

    /// Rebuilds `dir` unless its stamp says that it already holds `contents`.
    fn part(
        &self,
        dir: &Path,
        contents: &dyn std::fmt::Debug,
        fill: impl FnOnce(&Path) -> io::Result<()>,
    ) -> io::Result<()> {
        let (stamp, wanted) = (dir.join("stamp"), format!("{contents:?}"));
        if fs::read_to_string(&stamp).is_ok_and(|found| found == wanted) {
            return Ok(());
        }
        eprintln!("Setting up {}", dir.display());
        if dir.exists() {
            fs::remove_dir_all(dir)?;
        }
        fill(dir).inspect_err(|_| drop(fs::remove_dir_all(dir)))?;
        fs::write(stamp, wanted)
    }

    fn run_conda(&self, dir: &Path, packages: &[impl AsRef<OsStr>]) -> io::Result<()> {
        let client = ["micromamba", "mamba", "conda"].into_iter().find_map(|name| self.tool(name));
        let client = client.ok_or_else(|| io::Error::other("none of micromamba, mamba and conda is on PATH"))?;
        let options = ["create", "--quiet", "--yes", "--override-channels", "--channel", "conda-forge", "--prefix"];
        run(Command::new(client).args(options).arg(dir).args(packages))
    }

    fn run_pip(&self, dir: &Path, packages: &[&str]) -> io::Result<()> {
        let python = self.tool("python3").ok_or_else(|| io::Error::other("python3 is not on PATH"))?;
        run(Command::new(python).args(["-m", "venv"]).arg(dir))?;
        let options = ["install", "--quiet", "--disable-pip-version-check"];
        run(Command::new(venv_programs(dir).join("pip")).args(options).args(packages))
    }

    fn run_npm(&self, dir: &Path) -> io::Result<()> {
        let npm = self.tool("npm").ok_or_else(|| io::Error::other("npm is not on PATH"))?;
        let options = ["install", "--silent", "--no-audit", "--no-fund", "--ignore-scripts", "--prefix"];
        run(Command::new(npm).args(options).arg(dir).args(NPM))
    }

    fn mirror_conda_providers(&self) -> io::Result<()> {
        let plugins = self.conda_dir().join("plugins/registry.terraform.io/hashicorp");
        PROVIDERS.iter().try_for_each(|(_, name, _)| self.add_to_mirror(name, &plugins.join(name)))
    }

    fn download_providers(&self, orogen: &Path) -> io::Result<()> {
        let scratch = tempfile::tempdir_in(&self.root)?;
        let requirement = |(publisher, name, version): &(&str, &str, &str)| {
            format!("{name} = {{ source = \"{}/{publisher}/{name}\", version = \"{version}\" }}\n", REGISTRIES[0])
        };
        let requirements: String = PROVIDERS.iter().map(requirement).collect();
        fs::write(
            scratch.path().join("main.tf"),
            format!("terraform {{\nrequired_providers {{\n{requirements}}}\n}}\n"),
        )?;
        run(Command::new(orogen).args(["init", "-input=false"]).current_dir(&scratch).env_remove("TF_DATA_DIR"))?;
        let installed = scratch.path().join(".terraform/providers").join(REGISTRIES[0]);
        PROVIDERS
            .iter()
            .try_for_each(|(publisher, name, _)| self.add_to_mirror(name, &installed.join(publisher).join(name)))
    }

    /// Hard links keep one copy on disk.
    fn add_to_mirror(&self, name: &str, versions: &Path) -> io::Result<()> {
        for entry in walkdir::WalkDir::new(versions).follow_links(true) {
            let entry = entry?;
            let inner = entry.path().strip_prefix(versions).map_err(io::Error::other)?;
            for registry in REGISTRIES {
                let target = self.mirror().join(registry).join("hashicorp").join(name).join(inner);
                if entry.file_type().is_dir() {
                    fs::create_dir_all(target)?;
                } else {
                    fs::hard_link(entry.path().canonicalize()?, &target)
                        .or_else(|_| fs::copy(entry.path(), &target).map(drop))?;
                }
            }
        }
        Ok(())
    }
}

fn conda_packages() -> Vec<String> {
    let providers = PROVIDERS.iter().map(|(_, name, version)| format!("terraform-provider-{name}={version}"));
    CONDA.iter().map(ToString::to_string).chain(providers).collect()
}
