//! Copies scripts to another machine and runs them there.

use orogen_host::Env;
use orogen_provider::{Attribute, Block};
use orogen_value::{Type, Value};

use crate::failure::{Context, Failure, Result};
use crate::lines::Lines;
use crate::runner::{Job, Kind, text, texts};
use crate::ssh::{Platform, Session, Settings, scp};

pub(crate) struct RemoteExec;

impl Kind for RemoteExec {
    const NAME: &str = "remote-exec";
    const ONE_OF: &[&str] = &["inline", "script", "scripts"];

    fn schema() -> Block {
        Block::of([
            ("inline", Attribute::optional(Type::list(Type::String))),
            ("script", Attribute::optional(Type::String)),
            ("scripts", Attribute::optional(Type::list(Type::String))),
        ])
    }

    async fn run(job: Job<'_>) -> Result<()> {
        let scripts = scripts(job.env, job.config)?;
        let settings = Settings::read(job)?;
        let session = Session::open(&settings, job).await?;
        for script in scripts {
            run_script(&session, &settings, script, job).await?;
        }
        session.close().await;
        Ok(())
    }
}

fn scripts(env: &Env, config: &Value) -> Result<Vec<Vec<u8>>> {
    if let Some(commands) = texts(config, "inline") {
        return Ok(vec![(commands.join("\n") + "\n").into()]);
    }
    let paths = texts(config, "scripts").unwrap_or_default().into_iter().chain(text(config, "script"));
    let read = |path| std::fs::read(env.path(path)).map_err(|error| format!("{path}: {error}"));
    paths.map(|path| read(path).context("A script cannot be read")).collect()
}

async fn run_script(session: &Session, settings: &Settings<'_>, mut script: Vec<u8>, job: Job<'_>) -> Result<()> {
    if settings.platform == Platform::Unix {
        script = runnable_on_unix(&script)?;
    }
    let path = settings.script_path.replace("%RAND%", &fastrand::u32(..).to_string());
    scp::upload_script(session, &path, &script).await?;
    let mut lines = Lines::new(job.output);
    let result = session.execute(&settings.platform.invocation(&path)?, &mut lines).await;
    let tail = lines.finish();
    // The script may hold secrets. Failing to clear it away, as after a reboot, does not fail the provisioner.
    let _ = match settings.platform {
        Platform::Unix => {
            session.execute(&format!("rm -f -- {}", Platform::Unix.quote(&path)?), &mut Lines::new(&|_| {})).await
        }
        Platform::Windows => scp::upload_script(session, &path, b"").await,
    };
    result.map_err(|failure| if tail.is_empty() { failure } else { Failure::new(failure.what + ". Output").with(tail) })
}

/// Gives a script an interpreter line if it has none.
fn runnable_on_unix(script: &[u8]) -> Result<Vec<u8>> {
    if script.starts_with(b"\xff\xfe") || script.starts_with(b"\xfe\xff") {
        return Err(Failure::new("A script is saved as UTF-16, which a Unix shell cannot run. Save it as UTF-8"));
    }
    let script = script.strip_prefix("\u{feff}".as_bytes()).unwrap_or(script);
    let first_line = script.split(|byte| *byte == b'\n').next().unwrap_or_default();
    if !script.starts_with(b"#!") {
        Ok([b"#!/bin/sh\n", script].concat())
    } else if first_line.ends_with(b"\r") {
        Err(Failure::new("A script has Windows line endings (CRLF), which a Unix shell cannot run. Save it with LF"))
    } else {
        Ok(script.into())
    }
}
