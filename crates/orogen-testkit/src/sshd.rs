//! A real OpenSSH server on loopback, for the user who runs the tests.

use std::net::TcpListener;
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{fs, thread};

use crate::{Finished, Sandbox, skip};

/// A server that admits the key `user`, and certificates signed by `authority`. It has the host keys
/// `host` (Ed25519, with a certificate for 127.0.0.1 from `authority`) and `host_rsa`.
pub struct Sshd {
    pub port: u16,
    pub user: String,
    /// Holds the keys by those names, and the server's `log`.
    pub files: Sandbox,
}

impl Sshd {
    /// Starts a server, or reports the calling test as skipped.
    pub fn start() -> Option<Sshd> {
        let Some(program) = locate() else {
            skip("sshd is not installed");
            return None;
        };
        let listener = TcpListener::bind("127.0.0.1:0").expect("a loopback port");
        let files = Sandbox::new("ssh-keygen");
        let user = Finished::of(files.command("id").arg("-un")).succeeds().stdout.trim().to_owned();
        let server = Sshd { port: listener.local_addr().expect("a bound port").port(), user, files };
        for name in ["user", "authority", "host"] {
            server.make_key(name, &["-t", "ed25519"]);
        }
        server.make_key("host_rsa", &["-t", "rsa", "-b", "2048"]);
        server.files.run(&["-s", "authority", "-I", "host", "-h", "-n", "127.0.0.1", "host.pub"]).succeeds();
        server.authorize("user");
        server.files.write("config", configuration(server.files.dir()));
        // Run as root, sshd needs the directory that its service would have made. Others need none.
        let _ = fs::create_dir("/run/sshd");

        let (config, log) = (server.files.path("config"), server.files.path("log"));
        // One server for each connection, as under inetd: no port to race for, and nothing left running.
        thread::spawn(move || {
            for socket in listener.incoming().flatten().map(OwnedFd::from) {
                let input = socket.try_clone().expect("a second handle on the socket");
                let mut command = Command::new(&program);
                command
                    .arg("-i")
                    .arg("-f")
                    .arg(&config)
                    .arg("-E")
                    .arg(&log)
                    .stdin(input)
                    .stdout(socket)
                    .stderr(Stdio::null());
                thread::spawn(move || {
                    command.spawn().and_then(|mut child| {
                        drop(command);
                        child.wait()
                    })
                });
            }
        });
        Some(server)
    }

    /// Makes a key pair with these `ssh-keygen` options, and gives the private key.
    pub fn make_key(&self, name: &str, options: &[&str]) -> String {
        self.files.run(&[&["-q", "-N", "", "-C", name, "-f", name], options].concat()).succeeds();
        self.files.read(name)
    }

    /// Admits this key, and no other.
    pub fn authorize(&self, name: &str) {
        self.files.write("authorized", self.files.read(format!("{name}.pub")));
    }
}

/// `sbin` is often not on a user's `PATH`.
fn locate() -> Option<PathBuf> {
    let usual = || Some(PathBuf::from("/usr/sbin/sshd")).filter(|path| path.is_file());
    crate::testbed::Testbed::locate().tool("sshd").or_else(usual)
}

fn configuration(dir: &Path) -> String {
    let files = [
        ("HostKey", "host"),
        ("HostKey", "host_rsa"),
        ("HostCertificate", "host-cert.pub"),
        ("AuthorizedKeysFile", "authorized"),
        ("TrustedUserCAKeys", "authority.pub"),
    ];
    let files = files.map(|(setting, name)| format!("{setting} {:?}\n", dir.join(name))).concat();
    files + "StrictModes no\nUsePAM no\nPermitRootLogin prohibit-password\nPermitOpen 127.0.0.1:*\nMaxAuthTries 3\n"
}
