//! Uploads by running `scp -t` at the other end.
//!
//! It is sent `C<mode> <size> <name>` and then the bytes for a file, `D<mode> 0 <name>` to enter a directory and
//! `E` to leave it. It answers each with a zero byte, or with another byte and a line that explains the refusal.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use orogen_host::Env;
use russh::client::Msg;
use russh::{Channel, ChannelMsg};
use walkdir::WalkDir;

use super::Session;
use crate::failure::{Context, Failure, Result};

const FAILED: &str = "The upload failed";
const UNREADABLE: &str = "The source cannot be read";
const FILE_MODE: &str = "0644";
const CHUNK: u64 = 1 << 18;

/// Writes a file that only its owner can read and run.
pub(crate) async fn upload_script(session: &Session, path: &str, script: &[u8]) -> Result<()> {
    let mut sink = Sink::start(session, "-pt", path).await?;
    sink.file("0700", "script", script.len() as u64, script).await?;
    sink.finish().await
}

/// Writes a file, which takes `name` if the destination is a directory.
pub(crate) async fn upload_bytes(session: &Session, destination: &str, name: &str, content: &[u8]) -> Result<()> {
    let mut sink = Sink::start(session, "-t", destination).await?;
    sink.file(FILE_MODE, name, content.len() as u64, content).await?;
    sink.finish().await
}

/// Copies a file, a directory, or only what is in a directory. Links are followed.
pub(crate) async fn upload_path(
    session: &Session,
    destination: &str,
    env: &Env,
    source: &Path,
    contents_only: bool,
) -> Result<()> {
    let mut sink = Sink::start(session, if contents_only { "-rdt" } else { "-rt" }, destination).await?;
    // Only a path such as `..` has no name of its own.
    let source = if source.file_name().is_some() { source } else { &source.canonicalize().context(UNREADABLE)? };
    let top = usize::from(contents_only);
    let mut depth = top;
    for entry in WalkDir::new(source).follow_links(true).min_depth(top).sort_by_file_name() {
        let entry = entry.map_err(|error| describe(env, &error)).context(UNREADABLE)?;
        sink.leave(depth - entry.depth()).await?;
        depth = entry.depth();
        let shown = env.shown(entry.path());
        let unfit = |cause| Failure::new(UNREADABLE).with(format!("{shown:?} {cause}"));
        let name = entry.file_name().to_str().filter(|name| !name.contains('\n'));
        let name = name.ok_or_else(|| unfit("has a name that scp cannot carry"))?;
        if entry.file_type().is_dir() {
            sink.send(&format!("D0755 0 {name}\n")).await?;
            depth += 1;
        } else if entry.file_type().is_file() {
            let file = File::open(entry.path()).map_err(|error| format!("{shown:?}: {error}")).context(UNREADABLE)?;
            sink.file(FILE_MODE, name, file.metadata().context(UNREADABLE)?.len(), file).await?;
        } else {
            return Err(unfit("is neither a file nor a directory"));
        }
    }
    sink.leave(depth - top).await?;
    sink.finish().await
}

/// The error's own text would give absolute paths.
fn describe(env: &Env, error: &walkdir::Error) -> String {
    let shown = |path| env.shown(path).display();
    match (error.path(), error.io_error(), error.loop_ancestor()) {
        (Some(path), Some(cause), _) => format!("IO error for operation on {}: {cause}", shown(path)),
        (Some(link), _, Some(ancestor)) => {
            format!("File system loop found: {} points to an ancestor {}", shown(link), shown(ancestor))
        }
        _ => error.to_string(),
    }
}

/// The receiving `scp`.
struct Sink {
    channel: Channel<Msg>,
}

impl Sink {
    async fn start(session: &Session, flags: &str, destination: &str) -> Result<Self> {
        let mut sink =
            Self { channel: session.start(&format!("scp {flags} {}", session.platform.quote(destination)?)).await? };
        sink.acknowledgement().await?;
        Ok(sink)
    }

    async fn send(&mut self, message: &str) -> Result<()> {
        self.channel.data(message.as_bytes()).await.context(FAILED)?;
        self.acknowledgement().await
    }

    async fn file(&mut self, mode: &str, name: &str, size: u64, mut content: impl Read) -> Result<()> {
        self.send(&format!("C{mode} {size} {name}\n")).await?;
        for offset in (0..size).step_by(CHUNK as usize) {
            let mut chunk = vec![0; CHUNK.min(size - offset) as usize];
            content.read_exact(&mut chunk).context(UNREADABLE)?;
            self.channel.data(&chunk[..]).await.context(FAILED)?;
        }
        self.send("\0").await
    }

    async fn leave(&mut self, levels: usize) -> Result<()> {
        for _ in 0..levels {
            self.send("E\n").await?;
        }
        Ok(())
    }

    async fn acknowledgement(&mut self) -> Result<()> {
        let mut complaint = Vec::new();
        while let Some(message) = self.channel.wait().await {
            match message {
                ChannelMsg::Data { data } if data[..] == [0] => return Ok(()),
                ChannelMsg::Data { data } => {
                    complaint = data.strip_prefix(&[1]).unwrap_or(&data).into();
                    break;
                }
                ChannelMsg::ExtendedData { data, .. } => complaint.extend(data),
                ChannelMsg::Failure => return Err(Failure::new("The server refused to run scp")),
                _ => {}
            }
        }
        Err(Failure::new(FAILED).with(String::from_utf8_lossy(&complaint).trim()))
    }

    /// Waits until it has exited, since a script cannot be run while it is open for writing.
    async fn finish(mut self) -> Result<()> {
        self.channel.eof().await.context(FAILED)?;
        while self.channel.wait().await.is_some() {}
        Ok(())
    }
}
