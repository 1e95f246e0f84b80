//! Whom a client trusts, and how it proves itself.

mod trust;
mod verifier;

use std::sync::Arc;

use rustls::ClientConfig;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName};

use self::trust::Authorities;
pub use self::trust::{authorities_in, system_authorities};
use self::verifier::Verifier;
use crate::Env;
use crate::http::causes;

/// How much of a server's certificate is checked.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Check {
    Nothing,
    /// That an authority signed it, for whatever name.
    Issuer,
    #[default]
    IssuerAndName,
}

/// Certificates and keys are PEM text.
#[derive(Default)]
pub struct Tls {
    pub check: Check,
    /// Trusted in place of the system's.
    pub authorities: Option<String>,
    /// Trusted beside the others.
    pub extra_authorities: Option<String>,
    pub certificate: Option<String>,
    pub key: Option<String>,
    /// The name to expect, if it is not the host's.
    pub server_name: Option<String>,
}

/// A setting that cannot be used. It displays as a clause.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("the CA certificate is not in PEM form")]
    Authority,
    #[error("the client certificate is not in PEM form")]
    Certificate,
    #[error("the client key is not an unencrypted private key in PEM form")]
    Key,
    #[error("a client certificate and its key must be given together")]
    Unpaired,
    #[error("the client certificate cannot be used ({0})")]
    Unusable(rustls::Error),
    #[error("the TLS server name is not a host name")]
    ServerName,
    #[error("{0}")]
    Versions(rustls::Error),
}

impl Tls {
    /// Reads no file. The system's authorities, or those that `env` names, are loaded by the first handshake.
    pub fn config(&self, env: &Env) -> Result<ClientConfig, Error> {
        let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
        let mut listed = Vec::new();
        for pem in self.authorities.iter().chain(&self.extra_authorities) {
            let found = authorities_in(pem.as_bytes());
            if found.is_empty() {
                return Err(Error::Authority);
            }
            listed.extend(found);
        }
        let system = if self.authorities.is_none() { Some(env.clone()) } else { None };
        let server_name = self.server_name.clone().map(ServerName::try_from).transpose();
        let server_name = server_name.map_err(|_| Error::ServerName)?;
        let verifier = Verifier::new(self.check, Authorities { listed, system }, server_name, provider.clone());

        let builder = ClientConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()
            .map_err(Error::Versions)?
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(verifier));
        match (&self.certificate, &self.key) {
            (None, None) => Ok(builder.with_no_client_auth()),
            (Some(certificate), Some(key)) => {
                let key = PrivateKeyDer::from_pem_slice(key.as_bytes()).map_err(|_| Error::Key)?;
                let chain = certificates(certificate).ok_or(Error::Certificate)?;
                builder.with_client_auth_cert(chain, key).map_err(Error::Unusable)
            }
            _ => Err(Error::Unpaired),
        }
    }
}

/// Whether one side refused the other's certificate or terms, which another attempt would not change.
pub fn is_refusal(error: &(dyn std::error::Error + 'static)) -> bool {
    causes(error).any(|cause| {
        matches!(cause.downcast_ref(), Some(rustls::Error::InvalidCertificate(_) | rustls::Error::AlertReceived(_)))
    })
}

/// The certificates of a chain, unless it has none or one that is damaged.
fn certificates(pem: &str) -> Option<Vec<CertificateDer<'static>>> {
    let found: Vec<_> = CertificateDer::pem_slice_iter(pem.as_bytes()).collect::<Result<_, _>>().ok()?;
    if found.is_empty() { None } else { Some(found) }
}
