use std::io::Write;
use std::process::{Command, Stdio};

use crate::error::{Error, IoContext, Result};

/// Runs a program to its end and returns what it printed. Its failure carries its own message.
pub fn run(command: &mut Command, input: &[u8]) -> Result<Vec<u8>> {
    let program = command.get_program().to_owned();
    let mut child =
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().doing("run", &program)?;
    if let Some(mut stdin) = child.stdin.take() {
        // A program that stops reading says why through its exit status.
        let _ = stdin.write_all(input);
    }
    let output = child.wait_with_output().doing("run", &program)?;
    if output.status.success() {
        return Ok(output.stdout);
    }
    let message = if output.stderr.is_empty() { &output.stdout } else { &output.stderr };
    Err(Error::Unavailable(format!(
        "{} failed ({}): {}",
        program.display(),
        output.status,
        String::from_utf8_lossy(message).trim()
    )))
}
