//! Judges a server's certificate.

use std::sync::{Arc, OnceLock};

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{CryptoProvider, verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{CertificateError, DigitallySignedStruct, Error, SignatureScheme};

use super::Check;
use super::trust::{Authorities, TrustStore};

#[derive(Debug)]
pub(super) struct Verifier {
    check: Check,
    authorities: Authorities,
    server_name: Option<ServerName<'static>>,
    provider: Arc<CryptoProvider>,
    /// Reading the system's store is slow, and many clients have no use for it.
    store: OnceLock<Result<TrustStore, Error>>,
}

impl Verifier {
    pub fn new(
        check: Check,
        authorities: Authorities,
        server_name: Option<ServerName<'static>>,
        provider: Arc<CryptoProvider>,
    ) -> Verifier {
        Verifier { check, authorities, server_name, provider, store: OnceLock::new() }
    }

    /// Version 1 certificates, which rustls cannot read, are common on servers that nobody verifies.
    fn overlooks(&self, certificate: &CertificateDer<'_>) -> bool {
        self.check == Check::Nothing && ParsedCertificate::try_from(certificate).is_err()
    }
}

fn is_about_the_name(error: &Error) -> bool {
    use CertificateError::{NotValidForName, NotValidForNameContext};
    matches!(error, Error::InvalidCertificate(NotValidForName | NotValidForNameContext { .. }))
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
        let store = self.store.get_or_init(|| self.authorities.load(&self.provider)).as_ref().map_err(Clone::clone)?;
        let by_listed = match &store.verifier {
            Some(verifier) => verifier.verify_server_cert(certificate, chain, name, ocsp, now),
            None => Err(CertificateError::UnknownIssuer.into()),
        };
        let verdict = match by_listed {
            // The peers accept a server's own certificate if it is listed. Rustls wants its issuer, and refuses one that
            // is marked as an authority, as by `openssl req -x509`. It has checked the dates before it says either.
            Err(Error::InvalidCertificate(CertificateError::Other(_) | CertificateError::UnknownIssuer))
                if store.listed.contains(certificate) =>
            {
                rustls::client::verify_server_name(&ParsedCertificate::try_from(certificate)?, name)
            }
            verdict => verdict.map(drop),
        };
        match (verdict, &store.system) {
            // The name is the last thing to be checked.
            (Err(error), _) if self.check == Check::Issuer && is_about_the_name(&error) => {
                Ok(ServerCertVerified::assertion())
            }
            // A system's complaint about the name may hide another, so none is overlooked.
            (Err(error), Some(system)) if !is_about_the_name(&error) => {
                system.verify_server_cert(certificate, chain, name, ocsp, now)
            }
            (verdict, _) => verdict.map(|()| ServerCertVerified::assertion()),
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
