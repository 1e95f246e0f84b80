//! Logs in: with the private key, then the password, then the agent's keys.

use russh::client::KeyboardInteractiveAuthResponse as Interactive;
use russh::keys::agent::AgentIdentity;
use russh::keys::{Algorithm, HashAlg, PrivateKeyWithHashAlg, PublicKey};

use super::agent;
use super::session::Handle;
use super::settings::Hop;
use crate::failure::{Context, Failure, Result};

const BROKEN: &str = "The connection broke while logging in";
/// A server that keeps asking is not going to accept the password.
const MOST_PROMPT_ROUNDS: usize = 4;

pub(super) async fn log_in(handle: &mut Handle, hop: &Hop<'_>) -> Result<()> {
    if with_key(handle, hop).await.context(BROKEN)?
        || with_password(handle, hop).await.context(BROKEN)?
        || with_agent(handle, hop).await?
        || handle.authenticate_none(hop.user).await.is_ok_and(|result| result.success())
    {
        return Ok(());
    }
    let means =
        [("private key", hop.private_key.is_some()), ("password", hop.password.is_some()), ("agent", hop.agent)];
    let tried: Vec<_> = means.into_iter().filter_map(|(name, given)| given.then_some(name)).collect();
    Err(Failure::new(match &tried[..] {
        [] => "SSH authentication failed: the connection gives no password, private key or agent".into(),
        _ => format!("SSH authentication failed (tried: {})", tried.join(", ")),
    }))
}

async fn rsa_hash(handle: &Handle, algorithm: Algorithm) -> Option<HashAlg> {
    if algorithm.is_rsa() { handle.best_supported_rsa_hash().await.ok()?.flatten() } else { None }
}

async fn with_key(handle: &mut Handle, hop: &Hop<'_>) -> std::result::Result<bool, russh::Error> {
    let Some(key) = &hop.private_key else { return Ok(false) };
    let key = PrivateKeyWithHashAlg::new(key.clone(), rsa_hash(handle, key.algorithm()).await);
    if let Some(certificate) = &hop.certificate
        && handle.authenticate_openssh_cert(hop.user, key.clone(), certificate.clone()).await?.success()
    {
        return Ok(true);
    }
    Ok(handle.authenticate_publickey(hop.user, key).await?.success())
}

async fn with_password(handle: &mut Handle, hop: &Hop<'_>) -> std::result::Result<bool, russh::Error> {
    let Some(password) = hop.password else { return Ok(false) };
    if handle.authenticate_password(hop.user, password).await?.success() {
        return Ok(true);
    }
    let mut response = handle.authenticate_keyboard_interactive_start(hop.user, None).await?;
    for _ in 0..MOST_PROMPT_ROUNDS {
        let Interactive::InfoRequest { prompts, .. } = &response else { break };
        response = handle.authenticate_keyboard_interactive_respond(vec![password.to_owned(); prompts.len()]).await?;
    }
    Ok(matches!(response, Interactive::Success))
}

async fn with_agent(handle: &mut Handle, hop: &Hop<'_>) -> Result<bool> {
    if !hop.agent {
        return Ok(false);
    }
    let mut agent = agent::connect(hop.env).await?;
    let mut identities = agent.request_identities().await.context("The SSH agent did not list its keys")?;
    if let Some(wanted) = hop.agent_identity {
        // Servers allow few attempts, so the wanted key goes first.
        let on_disk = [wanted.to_owned(), format!("{wanted}.pub")]
            .into_iter()
            .find_map(|path| PublicKey::read_openssh_file(hop.env.path(path)).ok());
        identities.sort_by_key(|identity| {
            let same_key = on_disk.as_ref().is_some_and(|key| key.key_data() == identity.public_key().key_data());
            !(same_key || identity.comment().ends_with(wanted))
        });
    }
    for identity in identities {
        let hash = rsa_hash(handle, identity.public_key().algorithm()).await;
        let result = match identity {
            AgentIdentity::PublicKey { key, .. } => {
                handle.authenticate_publickey_with(hop.user, key, hash, &mut agent).await
            }
            AgentIdentity::Certificate { certificate, .. } => {
                handle.authenticate_certificate_with(hop.user, certificate, hash, &mut agent).await
            }
        };
        if result.context(BROKEN)?.success() {
            return Ok(true);
        }
    }
    Ok(false)
}
