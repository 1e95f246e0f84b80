//! Ways to prove who the client and the server are.

use std::borrow::Cow;
use std::net::TcpListener;
use std::os::unix::net::UnixStream;
use std::process::{Child, Stdio};
use std::sync::Arc;
use std::thread;

use orogen_testkit::sshd::Sshd;
use orogen_testkit::{Finished, wait_until};
use russh::server::{self, Auth};
use serde_json::json;

use crate::{connection, env, log_in, refusal, run, run_in};

#[test]
fn keys_of_each_kind_and_format_log_in() {
    let Some(server) = Sshd::start() else { return };
    for (name, options) in [
        ("rsa", &["-t", "rsa", "-b", "2048"][..]),
        ("rsa_pem", &["-t", "rsa", "-b", "2048", "-m", "PEM"]),
        ("ecdsa_pem", &["-t", "ecdsa", "-m", "PEM"]),
        ("ecdsa_pkcs8", &["-t", "ecdsa", "-m", "PKCS8"]),
        ("rsa_pkcs8", &["-t", "rsa", "-b", "2048", "-m", "PKCS8"]),
    ] {
        let key = server.make_key(name, options).replace('\n', "\r\n");
        server.authorize(name);
        log_in(&connection(&server, json!({ "private_key": key }))).succeeds();
    }
    assert!(refusal(&connection(&server, json!({}))).contains("authentication failed (tried: private key)"));
}

#[test]
fn a_certificate_admits_a_key_that_is_not_listed() {
    let Some(server) = Sshd::start() else { return };
    let key = server.make_key("guest", &["-t", "rsa", "-b", "2048"]);
    server.files.run(&["-s", "authority", "-I", "guest", "-n", &server.user, "guest.pub"]).succeeds();
    let certificate = server.files.read("guest-cert.pub");
    log_in(&connection(&server, json!({ "private_key": key, "certificate": certificate }))).succeeds();
    log_in(&connection(&server, json!({ "certificate": certificate }))).fails_with("its own private key");
}

#[test]
fn host_key_is_any_key_of_the_server_or_of_its_authority() {
    let Some(server) = Sshd::start() else { return };
    let trusting = |name| connection(&server, json!({ "host_key": server.files.read(name) }));
    for name in ["host.pub", "host_rsa.pub", "authority.pub"] {
        log_in(&trusting(name)).succeeds();
    }
    assert!(refusal(&trusting("user.pub")).contains("not the host_key"));
    for terms in [&["-n", "elsewhere"][..], &["-n", "127.0.0.1", "-V", "-2d:-1d"]] {
        server.files.run(&[&["-s", "authority", "-I", "host", "-h"], terms, &["host.pub"]].concat()).succeeds();
        assert!(refusal(&trusting("authority.pub")).contains("not the host_key"), "{terms:?}");
    }
}

#[test]
fn a_bastion_leads_to_the_host() {
    let (Some(bastion), Some(server)) = (Sshd::start(), Sshd::start()) else { return };
    let mut through = connection(&server, json!({ "bastion_host": "127.0.0.1", "bastion_port": bastion.port }));
    assert!(refusal(&through).contains("At the bastion: SSH authentication failed"));
    through["bastion_private_key"] = json!(bastion.files.read("user"));
    through["bastion_host_key"] = json!(bastion.files.read("host.pub"));
    through["host_key"] = json!(server.files.read("host.pub"));
    assert!(run("remote-exec", json!({ "inline": ["echo arrived"] }), &through).succeeds().ends_with("arrived\n"));
}

#[test]
fn a_silent_host_runs_into_the_timeout() {
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = silent.local_addr().unwrap().port();
    log_in(&json!({ "host": "127.0.0.1", "port": port, "agent": false, "timeout": "50ms" }))
        .fails_with("timeout has passed");
}

struct Agent(Child);

impl Drop for Agent {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

#[test]
fn the_agent_logs_in_with_the_wanted_identity_and_is_forwarded() {
    let Some(server) = Sshd::start() else { return };
    // More wrong keys than the server has patience for.
    for name in ["a", "b", "c", "d"] {
        server.make_key(name, &["-t", "ed25519"]);
    }
    let connection = connection(&server, json!({ "private_key": null, "agent": null, "agent_identity": "user" }));
    let (files, socket) = (&server.files, server.files.path("agent"));
    let _agent = Agent(files.command("ssh-agent").args(["-D", "-a", "agent"]).stdout(Stdio::null()).spawn().unwrap());
    wait_until("the agent listens", || UnixStream::connect(&socket).is_ok());
    Finished::of(files.command("ssh-add").args(["a", "b", "c", "d", "user"]).env("SSH_AUTH_SOCK", &socket)).succeeds();
    let root = env().in_dir(files.dir()).unwrap().with_vars([("SSH_AUTH_SOCK", "agent")]);
    let listed = run_in(&root, "remote-exec", json!({ "inline": ["ssh-add -l"] }), &connection).succeeds();
    assert!(listed.contains(" user "), "{listed}");
}

/// OpenSSH checks passwords against the system's accounts, so these logins go to a server of the test's own.
struct PasswordServer {
    interactive: bool,
}

fn verdict(accepted: bool) -> Result<Auth, russh::Error> {
    Ok(if accepted { Auth::Accept } else { Auth::reject() })
}

impl server::Handler for PasswordServer {
    type Error = russh::Error;

    async fn auth_password(&mut self, user: &str, password: &str) -> Result<Auth, Self::Error> {
        verdict(!self.interactive && (user, password) == ("root", "right"))
    }

    async fn auth_keyboard_interactive<'a>(
        &'a mut self,
        _user: &str,
        _submethods: &str,
        response: Option<server::Response<'a>>,
    ) -> Result<Auth, Self::Error> {
        let Some(mut response) = response else {
            let prompts = Cow::Owned(vec![("Password: ".into(), false)]);
            return Ok(Auth::Partial { name: "".into(), instructions: "".into(), prompts });
        };
        verdict(self.interactive && response.next().is_some_and(|answer| answer == "right"))
    }
}

#[test]
fn a_password_is_sent_or_typed_at_a_prompt() {
    let Some(keys) = Sshd::start() else { return };
    for interactive in [false, true] {
        let mut config = server::Config::default();
        config.keys.push(russh::keys::decode_secret_key(&keys.files.read("host"), None).unwrap());
        config.auth_rejection_time = std::time::Duration::ZERO;
        let config = Arc::new(config);
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
        let port = listener.local_addr().unwrap().port();
        thread::spawn(move || {
            runtime.block_on(async {
                while let Ok((stream, _)) = listener.accept().await {
                    tokio::spawn(
                        server::run_stream(config.clone(), stream, PasswordServer { interactive }).await.unwrap(),
                    );
                }
            })
        });
        let with = |password| json!({ "host": "127.0.0.1", "port": port, "agent": false, "password": password });
        log_in(&with("right")).succeeds();
        assert!(refusal(&with("wrong")).ends_with("(tried: password)."));
    }
}
