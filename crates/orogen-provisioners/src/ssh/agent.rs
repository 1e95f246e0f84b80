//! Finds the user's SSH agent.

use russh::keys::agent::client::{AgentClient, AgentStream};

use crate::failure::{Context, Result};

pub(super) type Agent = AgentClient<Box<dyn AgentStream + Send + Unpin>>;

const UNREACHABLE: &str = "The SSH agent cannot be reached";

/// Whether to use an agent when the connection does not say.
pub(super) fn is_advertised() -> bool {
    cfg!(unix) && std::env::var_os("SSH_AUTH_SOCK").is_some_and(|path| !path.is_empty())
}

#[cfg(unix)]
pub(super) async fn connect() -> Result<Agent> {
    Ok(AgentClient::connect_env().await.context(UNREACHABLE)?.dynamic())
}

#[cfg(windows)]
pub(super) async fn connect() -> Result<Agent> {
    match AgentClient::connect_named_pipe(r"\\.\pipe\openssh-ssh-agent").await {
        Ok(agent) => Ok(agent.dynamic()),
        Err(_) => Ok(AgentClient::connect_pageant().await.context(UNREACHABLE)?.dynamic()),
    }
}
