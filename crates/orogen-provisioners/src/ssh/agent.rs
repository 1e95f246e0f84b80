//! Finds the user's SSH agent.

use orogen_host::Env;
use russh::keys::agent::client::{AgentClient, AgentStream};

use crate::failure::{Context, Result};

pub(super) type Agent = AgentClient<Box<dyn AgentStream + Send + Unpin>>;

const SOCKET_VARIABLE: &str = "SSH_AUTH_SOCK";
const UNREACHABLE: &str = "The SSH agent cannot be reached";

/// Whether to use an agent when the connection does not say.
pub(super) fn is_advertised(env: &Env) -> bool {
    cfg!(unix) && env.var_os(SOCKET_VARIABLE).is_some_and(|path| !path.is_empty())
}

#[cfg(unix)]
pub(super) async fn connect(env: &Env) -> Result<Agent> {
    use russh::keys::Error;

    let socket = env.var_os(SOCKET_VARIABLE).ok_or(Error::EnvVar(SOCKET_VARIABLE)).context(UNREACHABLE)?;
    let agent = match AgentClient::connect_uds(env.path(socket)).await {
        Err(Error::IO(error)) if error.kind() == std::io::ErrorKind::NotFound => Err(Error::BadAuthSock),
        connected => connected,
    };
    Ok(agent.context(UNREACHABLE)?.dynamic())
}

#[cfg(windows)]
pub(super) async fn connect(_env: &Env) -> Result<Agent> {
    match AgentClient::connect_named_pipe(r"\\.\pipe\openssh-ssh-agent").await {
        Ok(agent) => Ok(agent.dynamic()),
        Err(_) => Ok(AgentClient::connect_pageant().await.context(UNREACHABLE)?.dynamic()),
    }
}
