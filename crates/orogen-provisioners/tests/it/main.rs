//! The provisioners, run against a real shell and a real OpenSSH server.

#![cfg(unix)]
#![allow(clippy::unwrap_used, clippy::disallowed_methods)]

mod local_exec;
mod logins;
mod proxies;
mod remote;

use std::sync::Mutex;

use orogen_host::Env;
use orogen_provider::connection_schema;
use orogen_testkit::sshd::Sshd;
use orogen_value::json::decode;
use serde_json::{Value as Json, json};

/// What a provisioner printed, and its error, which is empty if it succeeded.
#[derive(Debug)]
struct Ran {
    output: String,
    error: String,
}

impl Ran {
    #[track_caller]
    fn succeeds(self) -> String {
        assert!(self.error.is_empty(), "{self:?}");
        self.output
    }

    #[track_caller]
    fn fails_with(self, cause: &str) -> String {
        assert!(self.error.contains(cause), "{self:?}");
        self.error
    }
}

/// A root module that shares neither its directory nor its variables with this process.
fn env() -> Env {
    Env::new("/", [("PATH", env!("PATH"))])
}

fn run(name: &str, config: Json, connection: &Json) -> Ran {
    run_with(&env(), name, config, connection, false)
}

fn run_in(env: &Env, name: &str, config: Json, connection: &Json) -> Ran {
    run_with(env, name, config, connection, false)
}

fn run_concealing(name: &str, config: Json, connection: &Json, conceal: bool) -> Ran {
    run_with(&env(), name, config, connection, conceal)
}

fn run_with(env: &Env, name: &str, config: Json, connection: &Json, conceal: bool) -> Ran {
    let provisioner = &orogen_provisioners::all(env)[name];
    let config = decode(&config.to_string(), provisioner.schema().implied_type()).unwrap();
    let connection = decode(&connection.to_string(), connection_schema().implied_type()).unwrap();
    let output = Mutex::new(String::new());
    let errors =
        provisioner.run(&config, &connection, &|line| *output.lock().unwrap() += &format!("{line}\n"), conceal);
    Ran { output: output.into_inner().unwrap(), error: errors.to_string() }
}

/// A connection that logs in with the server's `user` key, with some arguments changed.
fn connection(server: &Sshd, changes: Json) -> Json {
    let mut connection = json!({
        "host": "127.0.0.1",
        "port": server.port,
        "user": server.user,
        "private_key": server.files.read("user"),
        "agent": false,
        "timeout": "1m",
        "script_path": server.files.path("script_%RAND%.sh"),
    });
    connection.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    connection
}

/// Logs in, and runs nothing.
fn log_in(connection: &Json) -> Ran {
    run("remote-exec", json!({ "scripts": [] }), connection)
}

/// Why the first attempt to log in fails. Stopping there spares the test the connection's timeout.
fn refusal(connection: &Json) -> String {
    let provisioner = &orogen_provisioners::all(&env())["remote-exec"];
    let config = decode(r#"{"scripts":[]}"#, provisioner.schema().implied_type()).unwrap();
    let connection = decode(&connection.to_string(), connection_schema().implied_type()).unwrap();
    let cause = Mutex::new(String::new());
    let watch = |line: &str| {
        if line.starts_with("Retrying") {
            *cause.lock().unwrap() += line;
            provisioner.stop();
        }
    };
    assert!(provisioner.run(&config, &connection, &watch, false).has_errors(), "it logged in");
    cause.into_inner().unwrap()
}
