//! The scriptable provider of `orogen_fake`, served as a real plugin. A fault that kills it ends
//! the process with a Go-style panic. These variables script the plugin itself:
//!
//! | variable | effect |
//! |---|---|
//! | `FAKE_PROTOCOL` | `5`, or `6` by default. Protocol 5 has no nested attributes, so they lose their flags |
//! | `FAKE_WORLD` | the directory that holds its objects between runs, one file each; `fake-world` by default |
//! | `FAKE_LOG` | a file that gets `PID METHOD` for each call, and `PID Start` |
//! | `FAKE_ALIVE` | a file on which it holds a shared lock for as long as it lives |
//! | `FAKE_NEEDS_SCHEMA_CALL` | it refuses to work until it has been asked for its schema |
//! | `FAKE_LARGE_SCHEMA` | the name of one more data source, whose description makes the schemas large enough to be cached |
//! | `FAKE_SHUTDOWN` | `slow`: it waits for its client to leave, works for 0.3 s and logs `CleanedUp`; `never`: it stays |
//! | `FAKE_HANDSHAKE` | goes wrong: `exit`, `garbage`, `old`, `no-certificate` or `wrong-certificate` |

// This is not the product, so it may use the process's own directory and variables.
#![allow(clippy::disallowed_methods)]

mod calls;
mod schemas;
mod server;
mod store;

use std::error::Error;
use std::io::Write;
use std::sync::Arc;
use std::{env, fs, process};

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;
use orogen_plugin::MAGIC_COOKIE;
use orogen_plugin::wire::Protocol;

type Result<T> = std::result::Result<T, Box<dyn Error + Send + Sync>>;

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    if env::var(MAGIC_COOKIE.0).as_deref() != Ok(MAGIC_COOKIE.1) {
        return Err("this is a plugin, and is not meant to be run by hand".into());
    }
    let alive = env::var_os("FAKE_ALIVE").map(fs::File::open).transpose()?;
    alive.as_ref().map_or(Ok(()), fs::File::lock_shared)?;
    log("Start")?;
    let protocol = if env::var("FAKE_PROTOCOL").as_deref() == Ok("5") { Protocol::V5 } else { Protocol::V6 };
    let tls = env::var("PLUGIN_CLIENT_CERT").ok().map(|client| server::Tls::new(&client)).transpose()?;
    let (listener, address) = server::listen().await?;
    let certificate = tls.as_ref().map_or_else(String::new, |tls| STANDARD_NO_PAD.encode(&tls.certificate));
    let version = protocol as u8;
    match env::var("FAKE_HANDSHAKE").unwrap_or_default().as_str() {
        "exit" => return Err("the fake provider was told not to start".into()),
        "garbage" => println!("Welcome to the fake provider"),
        "old" => println!("1|4|{address}|netrpc"),
        "no-certificate" => println!("1|{version}|{address}|grpc|"),
        "wrong-certificate" => println!("1|{version}|{address}|grpc|YQ"),
        _ => println!("1|{version}|{address}|grpc|{certificate}"),
    }
    let plugin = calls::Plugin::new(protocol, env::var_os("FAKE_NEEDS_SCHEMA_CALL").is_some())?;
    server::serve(listener, tls, Arc::new(plugin)).await
}

fn log(event: &str) -> Result<()> {
    if let Some(path) = env::var_os("FAKE_LOG") {
        let line = format!("{} {event}\n", process::id());
        fs::OpenOptions::new().create(true).append(true).open(path)?.write_all(line.as_bytes())?;
    }
    Ok(())
}
