//! Mutual TLS with a plugin: each side makes a certificate and trusts exactly the other's.

use std::sync::{Arc, OnceLock};

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{self, CryptoProvider, WebPkiSupportedAlgorithms};
use rustls::pki_types::{CertificateDer, PrivatePkcs8KeyDer, ServerName, UnixTime};
use rustls::{CertificateError, ClientConfig, DigitallySignedStruct, SignatureScheme};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio_rustls::TlsConnector;
use tokio_rustls::client::TlsStream;

const HOST: &str = "localhost";

type CertifiedKey = rcgen::CertifiedKey<rcgen::KeyPair>;

/// Orogen's own key and certificate, made on first use.
#[derive(Default)]
pub(crate) struct Identity(OnceLock<Result<CertifiedKey, rcgen::Error>>);

impl Identity {
    /// The certificate, for a plugin to trust.
    pub fn certificate_pem(&self) -> Result<String, String> {
        Ok(self.key()?.cert.pem())
    }

    /// Secures a stream to the plugin that has this certificate.
    pub async fn connect<S: AsyncRead + AsyncWrite + Unpin>(
        &self,
        stream: S,
        certificate: Vec<u8>,
    ) -> Result<TlsStream<S>, String> {
        let failed = |error: &dyn std::error::Error| format!("TLS with it failed: {error}");
        let config = client_config(self.key()?, certificate).map_err(|error| failed(&error))?;
        let host = ServerName::try_from(HOST).map_err(|error| failed(&error))?;
        TlsConnector::from(Arc::new(config)).connect(host, stream).await.map_err(|error| failed(&error))
    }

    fn key(&self) -> Result<&CertifiedKey, String> {
        let key = self.0.get_or_init(|| rcgen::generate_simple_self_signed([HOST.to_owned()]));
        key.as_ref().map_err(|error| format!("no certificate could be made for it: {error}"))
    }
}

/// AWS-LC takes about 30 ms to seed its random numbers, and ring asks the system. But only AWS-LC can check a
/// signature by a plugin's P-521 key, which takes no random numbers.
#[allow(deprecated, reason = "ring has no post-quantum key exchange, but this connection never leaves the machine")]
fn crypto_provider() -> CryptoProvider {
    let CryptoProvider { signature_verification_algorithms, .. } = crypto::aws_lc_rs::default_provider();
    CryptoProvider { signature_verification_algorithms, ..crypto::ring::default_provider() }
}

fn client_config(identity: &CertifiedKey, certificate: Vec<u8>) -> Result<ClientConfig, rustls::Error> {
    let provider = crypto_provider();
    let verifier = Pinned { certificate, algorithms: provider.signature_verification_algorithms };
    let key = PrivatePkcs8KeyDer::from(identity.signing_key.serialize_der());
    let mut config = ClientConfig::builder_with_provider(Arc::new(provider))
        .with_safe_default_protocol_versions()?
        .dangerous()
        .with_custom_certificate_verifier(Arc::new(verifier))
        .with_client_auth_cert(vec![identity.cert.der().clone()], key.into())?;
    config.alpn_protocols = vec![b"h2".to_vec()];
    Ok(config)
}

/// Accepts one certificate. The stock verifier refuses a plugin's, which calls itself an authority.
#[derive(Debug)]
struct Pinned {
    certificate: Vec<u8>,
    algorithms: WebPkiSupportedAlgorithms,
}

impl ServerCertVerifier for Pinned {
    fn verify_server_cert(
        &self,
        presented: &CertificateDer,
        _intermediates: &[CertificateDer],
        _name: &ServerName,
        _ocsp: &[u8],
        _now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        if presented.as_ref() == self.certificate {
            Ok(ServerCertVerified::assertion())
        } else {
            Err(CertificateError::UnknownIssuer.into())
        }
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        crypto::verify_tls12_signature(message, certificate, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        crypto::verify_tls13_signature(message, certificate, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
