//! Packages in Git and Mercurial repositories, fetched by the user's own `git` and `hg`.

use std::path::Path;
use std::process::Command;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use orogen_host::Env;

use super::address::Address;
use crate::error::{Error, IoContext, Result};
use crate::{files, program};

pub fn git(mut address: Address, env: &Env, destination: &Path) -> Result<()> {
    let reference = address.take("ref").map(not_an_option).transpose()?;
    let depth = address.take("depth").map(|depth| depth.parse::<u32>()).transpose();
    let depth = depth
        .map_err(|_| Error::Unavailable("its depth is not a whole number".into()))?
        .filter(|depth| *depth > 0)
        .map(|depth| format!("--depth={depth}"));
    let key = address.take("sshkey").map(|key| SshKey::save(&key, env)).transpose()?;
    let url = repository_url(&address)?;
    let git = || {
        let mut command = env.command("git");
        // The ext transport runs its URL as a command.
        command.args(["-c", "protocol.ext.allow=never"]);
        // Set when Orogen runs in a hook of another repository.
        for name in ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE"] {
            command.env_remove(name);
        }
        command.envs(key.iter().map(|key| ("GIT_SSH_COMMAND", &key.command)));
        command
    };
    let run = |command: &mut Command| program::run(command, &[]).map_err(|error| without_login(error, &address));

    // A shallow clone has no history to check out from, so it must start at the reference.
    let branch = match (&reference, &depth) {
        (Some(reference), Some(_)) => Some(format!("--branch={reference}")),
        _ => None,
    };
    run(git().args(["clone", "--quiet"]).args(&depth).args(branch).args(["--", &url]).arg(destination))?;
    if let (Some(reference), None) = (&reference, &depth) {
        run(git().current_dir(destination).args(["checkout", "--quiet", reference, "--"]))?;
    }
    if destination.join(".gitmodules").exists() {
        run(git()
            .current_dir(destination)
            .args(["submodule", "update", "--quiet", "--init", "--recursive"])
            .args(&depth))?;
    }
    Ok(())
}

pub fn mercurial(mut address: Address, env: &Env, destination: &Path) -> Result<()> {
    let revision =
        address.take("ref").or_else(|| address.take("rev")).map(|revision| format!("--updaterev={revision}"));
    let mut command = env.command("hg");
    command
        .args(["clone", "--noninteractive"])
        .args(revision)
        .args(["--", &repository_url(&address)?])
        .arg(destination);
    program::run(&mut command, &[]).map(drop).map_err(|error| without_login(error, &address))
}

/// The host and user are handed on to `ssh`, so they may no more look like options than the URL may.
fn repository_url(address: &Address) -> Result<String> {
    for part in [address.url.username(), address.url.host_str().unwrap_or_default()] {
        not_an_option(percent_encoding::percent_decode_str(part).decode_utf8_lossy().into_owned())?;
    }
    Ok(address.as_written())
}

fn not_an_option(text: String) -> Result<String> {
    if text.starts_with('-') {
        Err(Error::Unavailable(format!("{text:?} starts with a dash, and would be taken for an option")))
    } else {
        Ok(text)
    }
}

fn without_login(error: Error, address: &Address) -> Error {
    let (Error::Unavailable(message), Some(password)) = (&error, address.url.password()) else { return error };
    // Parsing escapes some characters that the program was given as they are.
    let decoded = percent_encoding::percent_decode_str(password).decode_utf8_lossy();
    let spellings = [address.written_password().unwrap_or(password), password, &decoded];
    Error::Unavailable(spellings.iter().fold(message.clone(), |message, text| message.replace(text, "redacted")))
}

/// A private key given in the source address, on disk for as long as this lives.
struct SshKey {
    command: String,
    _dir: tempfile::TempDir,
}

impl SshKey {
    fn save(encoded: &str, env: &Env) -> Result<SshKey> {
        // In a query, an unescaped plus sign reads as a space.
        let key = STANDARD
            .decode(encoded.replace(' ', "+"))
            .map_err(|_| Error::Unavailable("its sshkey is not in base64".into()))?;
        let dir = tempfile::tempdir_in(env.temp_dir()).doing("write in", env.temp_dir())?;
        let path = dir.path().join("key");
        files::write_atomically(&path, &key, files::PRIVATE)?;
        let quoted = path.to_string_lossy().replace('\'', r"'\''");
        Ok(SshKey { command: format!("{} -i '{quoted}'", env.var("GIT_SSH_COMMAND").unwrap_or("ssh")), _dir: dir })
    }
}
