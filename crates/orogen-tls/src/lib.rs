//! Whom a client trusts, and how it proves itself.

use std::sync::{Arc, OnceLock};

use rustls::client::WebPkiServerVerifier;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{CryptoProvider, verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{CertificateError, ClientConfig, DigitallySignedStruct, Error, RootCertStore, SignatureScheme};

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
    /// Trusted beside the others. What does not parse is skipped, as in the system's own bundles.
    pub extra_authorities: Option<String>,
    pub certificate: Option<String>,
    pub key: Option<String>,
    /// The name to expect, if it is not the host's.
    pub server_name: Option<String>,
}

impl Tls {
    pub fn config(&self) -> Result<ClientConfig, String> {
        let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
        let server_name = self.server_name.clone().map(ServerName::try_from).transpose();
        let mut listed =
            self.authorities.as_deref().map(|pem| certificates(pem, "CA")).transpose()?.unwrap_or_default();
        listed.extend(
            self.extra_authorities.iter().flat_map(|pem| CertificateDer::pem_slice_iter(pem.as_bytes()).flatten()),
        );
        let verifier = Verifier {
            check: self.check,
            listed,
            trusts_the_system: self.authorities.is_none(),
            server_name: server_name.map_err(|_| "the TLS server name is not a host name")?,
            provider: provider.clone(),
            issuers: OnceLock::new(),
        };
        let builder = ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions();
        let builder = builder.map_err(|error| error.to_string())?;
        let builder = builder.dangerous().with_custom_certificate_verifier(Arc::new(verifier));
        match (&self.certificate, &self.key) {
            (None, None) => Ok(builder.with_no_client_auth()),
            (Some(certificate), Some(key)) => {
                let key = PrivateKeyDer::from_pem_slice(key.as_bytes())
                    .map_err(|_| "the client key is not an unencrypted private key in PEM form")?;
                builder
                    .with_client_auth_cert(certificates(certificate, "client")?, key)
                    .map_err(|error| format!("the client certificate cannot be used ({error})"))
            }
            _ => Err("a client certificate and its key must be given together".into()),
        }
    }
}

/// Whether one side refused the other's certificate or terms, which another attempt would not change.
pub fn is_refusal(error: &(dyn std::error::Error + 'static)) -> bool {
    // An I/O error does not give the error that it wraps as its source.
    let wrapped =
        error.downcast_ref::<std::io::Error>().and_then(|error| Some(error.get_ref()? as &dyn std::error::Error));
    matches!(error.downcast_ref(), Some(Error::InvalidCertificate(_) | Error::AlertReceived(_)))
        || wrapped.or_else(|| error.source()).is_some_and(is_refusal)
}

fn certificates(pem: &str, role: &str) -> Result<Vec<CertificateDer<'static>>, String> {
    let parsed: Result<Vec<_>, _> = CertificateDer::pem_slice_iter(pem.as_bytes()).collect();
    parsed.ok().filter(|found| !found.is_empty()).ok_or_else(|| format!("the {role} certificate is not in PEM form"))
}

#[derive(Debug)]
struct Verifier {
    check: Check,
    listed: Vec<CertificateDer<'static>>,
    trusts_the_system: bool,
    server_name: Option<ServerName<'static>>,
    provider: Arc<CryptoProvider>,
    /// Reading the system's store is slow, and many connections have no use for it.
    issuers: OnceLock<Result<Arc<dyn ServerCertVerifier>, Error>>,
}

impl Verifier {
    fn load_issuers(&self) -> Result<Arc<dyn ServerCertVerifier>, Error> {
        if self.trusts_the_system {
            let system =
                rustls_platform_verifier::Verifier::new_with_extra_roots(self.listed.clone(), self.provider.clone());
            return Ok(Arc::new(system?));
        }
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(self.listed.iter().cloned());
        let verifier = WebPkiServerVerifier::builder_with_provider(roots.into(), self.provider.clone()).build();
        Ok(verifier.map_err(|error| Error::General(error.to_string()))?)
    }

    /// Version 1 certificates, which rustls cannot read, are common on servers that nobody verifies.
    fn overlooks(&self, certificate: &CertificateDer<'_>) -> bool {
        self.check == Check::Nothing && ParsedCertificate::try_from(certificate).is_err()
    }
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        chain: &[CertificateDer<'_>],
        host: &ServerName<'_>,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        if self.check == Check::Nothing {
            return Ok(ServerCertVerified::assertion());
        }
        let name = self.server_name.as_ref().unwrap_or(host);
        let issuers = self.issuers.get_or_init(|| self.load_issuers()).as_ref().map_err(Clone::clone)?;
        let verdict = match issuers.verify_server_cert(certificate, chain, name, ocsp, now) {
            // `openssl req -x509` marks a self-signed certificate as an authority, which rustls refuses as a server.
            // The peers accept one that the user lists.
            Err(Error::InvalidCertificate(CertificateError::Other(_))) if self.listed.contains(certificate) => {
                rustls::client::verify_server_name(&ParsedCertificate::try_from(certificate)?, name)
            }
            verdict => verdict.map(drop),
        };
        match verdict {
            // The name is the last thing to be checked.
            Err(Error::InvalidCertificate(
                CertificateError::NotValidForName | CertificateError::NotValidForNameContext { .. },
            )) if self.check == Check::Issuer => Ok(ServerCertVerified::assertion()),
            verdict => verdict.map(|()| ServerCertVerified::assertion()),
        }
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        if self.overlooks(certificate) {
            return Ok(HandshakeSignatureValid::assertion());
        }
        verify_tls12_signature(message, certificate, signature, &self.provider.signature_verification_algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        if self.overlooks(certificate) {
            return Ok(HandshakeSignatureValid::assertion());
        }
        verify_tls13_signature(message, certificate, signature, &self.provider.signature_verification_algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.provider.signature_verification_algorithms.supported_schemes()
    }
}
