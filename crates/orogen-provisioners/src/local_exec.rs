//! Runs a command on this machine.

use std::io::{self, PipeReader, Read};
use std::process::{ExitStatus, Stdio};

use orogen_host::Env;
use orogen_provider::{Attribute, Block};
use orogen_value::{Type, Value};
use tokio::process::Command;
use tokio::sync::mpsc;

use crate::failure::{Context, Failure, Result};
use crate::lines::Lines;
use crate::runner::{Job, Kind, text, texts};

const SHELL: [&str; 2] = if cfg!(windows) { ["cmd", "/C"] } else { ["/bin/sh", "-c"] };
const NOT_STARTED: &str = "The command could not be started";

pub(crate) struct LocalExec;

impl Kind for LocalExec {
    const NAME: &str = "local-exec";
    const ONE_OF: &[&str] = &[];

    fn schema() -> Block {
        Block::of([
            ("command", Attribute::required(Type::String)),
            ("interpreter", Attribute::optional(Type::list(Type::String))),
            ("working_dir", Attribute::optional(Type::String)),
            ("environment", Attribute::optional(Type::map(Type::String))),
            ("quiet", Attribute::optional(Type::Bool)),
        ])
    }

    async fn run(Job { env, config, output, conceal, .. }: Job<'_>) -> Result<()> {
        let script = text(config, "command").filter(|script| !script.is_empty());
        let script = script.ok_or_else(|| Failure::new("The command must not be empty"))?;
        let mut words = texts(config, "interpreter").filter(|words| !words.is_empty()).unwrap_or(SHELL.into());
        words.push(script);
        let command = prepare(env, &words, config)?;

        let quiet = config.get("quiet").and_then(Value::as_bool) == Some(true);
        if quiet {
            output("local-exec: Executing: Suppressed by quiet=true");
        } else {
            output(&format!(
                "Executing: [{}]",
                words.iter().map(|word| format!("{word:?}")).collect::<Vec<_>>().join(" ")
            ));
        }
        let mut lines = Lines::new(output);
        let status = execute(command, &mut lines).await.map_err(|error| format!("{}: {error}", words[0]));
        let status = status.context(NOT_STARTED)?;
        let tail = lines.finish();
        if status.success() {
            return Ok(());
        }
        let ending = status.code().map_or_else(|| status.to_string(), |code| format!("exit status {code}"));
        let named = if conceal || quiet { String::new() } else { format!(" '{script}'") };
        let failure = Failure::new(format!("Error running command{named}: {ending}"));
        Err(if tail.is_empty() { failure } else { Failure::new(failure.what + ". Output").with(tail) })
    }
}

fn prepare(env: &Env, words: &[&str], config: &Value) -> Result<Command> {
    // A relative interpreter starts from the working_dir too.
    let env = match text(config, "working_dir").filter(|dir| !dir.is_empty()) {
        Some(dir) if !env.path(dir).is_dir() => {
            return Err(Failure::new("The working_dir is not a directory").with(dir));
        }
        Some(dir) => env.in_dir(dir).map_err(|error| format!("{}: {error}", words[0])).context(NOT_STARTED)?,
        None => env.clone(),
    };
    let mut command = Command::from(env.command_with(words[0], &words[1..]));
    let environment = config.get("environment").and_then(Value::fields).unwrap_or_default();
    command.envs(environment.iter().filter_map(|(name, value)| Some((name.as_str(), value.as_str()?))));
    Ok(command)
}

/// Runs a command until it has exited and everything it started has stopped printing.
async fn execute(mut command: Command, lines: &mut Lines<'_>) -> io::Result<ExitStatus> {
    // One pipe for both streams keeps their lines in order.
    let (reader, writer) = io::pipe()?;
    let mut child =
        command.stdin(Stdio::null()).stdout(writer.try_clone()?).stderr(writer).kill_on_drop(true).spawn()?;
    drop(command);
    let (sender, mut chunks) = mpsc::channel(16);
    tokio::task::spawn_blocking(move || forward(reader, &sender));
    while let Some(chunk) = chunks.recv().await {
        lines.push(&chunk);
    }
    child.wait().await
}

fn forward(mut reader: PipeReader, sender: &mpsc::Sender<Vec<u8>>) {
    let mut buffer = [0; 1 << 14];
    loop {
        match reader.read(&mut buffer) {
            Ok(length @ 1..) if sender.blocking_send(buffer[..length].into()).is_ok() => {}
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            _ => return,
        }
    }
}
