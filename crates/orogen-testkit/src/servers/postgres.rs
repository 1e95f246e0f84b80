//! A real PostgreSQL server.

use std::os::unix::fs::{PermissionsExt, chown};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::Command;
use std::{fs, io};

use rustix::process::Signal;

use super::Certificates;
use super::process::Process;
use crate::testbed::Testbed;
use crate::{Finished, Sandbox, free_port, skip};

/// PostgreSQL refuses to run as root.
const NOBODY: u32 = 65534;

/// Admits `admin` with the password `s3cret` to the database `postgres`, with or without TLS.
pub struct Postgres {
    pub port: u16,
    _process: Process,
    programs: PathBuf,
    files: Sandbox,
}

impl Postgres {
    pub fn start() -> Option<Postgres> {
        let Some(programs) = locate() else {
            skip("PostgreSQL is not installed");
            return None;
        };
        let (files, port) = (Sandbox::new("postgres"), free_port());
        Certificates::get().write_to(&files);
        files.write("password", "s3cret");
        hand_over(&files).expect("the directory is ours");
        let command = |name: &str| {
            let mut command = files.command(programs.join(name));
            if rustix::process::geteuid().is_root() {
                command.uid(NOBODY).gid(NOBODY);
            }
            command
        };
        let options =
            ["--no-sync", "--auth=reject", "--username=admin", "--pwfile=password", "--no-locale", "-EUTF8", "data"];
        Finished::of(command("initdb").args(options)).succeeds();
        // SCRAM is slow in a build without optimisation, so only the other roles use it.
        files.write(
            "data/pg_hba.conf",
            "host all admin 127.0.0.1/32 password\nhost all all 127.0.0.1/32 scram-sha-256\n",
        );
        let mut server = command("postgres");
        server.args(["-D", "data", "-h", "127.0.0.1", "-k", "", "-F", "-l", "-p", &port.to_string()]);
        server.args(["--ssl_cert_file=../server.pem", "--ssl_key_file=../server.key"]);
        let is_ready = || Finished::of(&mut client(&files, programs.join("psql"), port, "SELECT 1")).code == 0;
        let process = Process::start(&files, &mut server, Signal::QUIT, is_ready);
        Some(Postgres { port, _process: process, programs, files })
    }

    /// The rows that SQL gives, one to a line.
    pub fn query(&self, sql: &str) -> String {
        Finished::of(&mut client(&self.files, self.programs.join("psql"), self.port, sql)).succeeds().stdout
    }
}

fn client(files: &Sandbox, program: PathBuf, port: u16, sql: &str) -> Command {
    let mut command = files.command(program);
    command.args(["-XAtq", "-c", sql, &format!("postgres://admin:s3cret@127.0.0.1:{port}/postgres")]);
    command
}

/// Debian keeps the server's programs off `PATH`.
fn locate() -> Option<PathBuf> {
    let on_path =
        Testbed::locate().tool("initdb").and_then(|path| Some(path.canonicalize().ok()?.parent()?.to_owned()));
    let versions = fs::read_dir("/usr/lib/postgresql").into_iter().flatten().flatten();
    on_path
        .or_else(|| versions.map(|version| version.path().join("bin")).filter(|dir| dir.join("initdb").exists()).max())
}

fn hand_over(files: &Sandbox) -> io::Result<()> {
    fs::set_permissions(files.path("server.key"), fs::Permissions::from_mode(0o600))?;
    if rustix::process::geteuid().is_root() {
        fs::set_permissions(files.path(".."), fs::Permissions::from_mode(0o755))?;
        chown(files.dir(), Some(NOBODY), None)?;
        chown(files.path("server.key"), Some(NOBODY), None)?;
    }
    Ok(())
}
