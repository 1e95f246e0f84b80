//! Copies text, a file or a directory to another machine.

use std::path::{self, PathBuf};

use orogen_host::Env;
use orogen_provider::{Attribute, Block};
use orogen_value::Type;

use crate::failure::{Context, Failure, Result};
use crate::runner::{Job, Kind, text};
use crate::ssh::{Session, Settings, scp};

/// The name that `content` takes when the destination is a directory.
const CONTENT_NAME: &str = "tf-file-content";

pub(crate) struct File;

impl Kind for File {
    const NAME: &str = "file";
    const ONE_OF: &[&str] = &["source", "content"];

    fn schema() -> Block {
        Block::of([
            ("source", Attribute::optional(Type::String)),
            ("content", Attribute::optional(Type::String)),
            ("destination", Attribute::required(Type::String)),
        ])
    }

    async fn run(job: Job<'_>) -> Result<()> {
        let destination = text(job.config, "destination").filter(|destination| !destination.is_empty());
        let destination = destination.ok_or_else(|| Failure::new("The destination must not be empty"))?;
        let source = match text(job.config, "source") {
            Some(source) => Some((locate(job.env, source)?, source.ends_with(path::is_separator))),
            None => None,
        };
        let session = Session::open(&Settings::read(job)?, job).await?;
        match source {
            Some((path, contents_only)) => {
                scp::upload_path(&session, destination, job.env, &path, contents_only).await?
            }
            None => {
                let content = text(job.config, "content").unwrap_or_default();
                scp::upload_bytes(&session, destination, CONTENT_NAME, content.as_bytes()).await?
            }
        }
        session.close().await;
        Ok(())
    }
}

/// Finds the source before anyone waits for a connection.
fn locate(env: &Env, source: &str) -> Result<PathBuf> {
    let path = match (source.strip_prefix("~/"), env.home()) {
        (Some(rest), Some(home)) => env.path(home.join(rest)),
        _ => env.path(source),
    };
    path.metadata().map_err(|error| format!("{source}: {error}")).context("The source cannot be read")?;
    Ok(path)
}
