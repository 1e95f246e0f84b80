//! An authority with one server and one client.

use std::sync::{Arc, LazyLock};

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::server::WebPkiClientVerifier;
use rustls::{RootCertStore, ServerConfig};

use crate::Sandbox;

/// `.test` is reserved, so a name under it leads nowhere but through a [`super::Tunnel`].
/// The last is there because OpenTofu can be given no other.
const SERVER_NAMES: [&str; 5] =
    ["127.0.0.1", "*.blob.azure.test", "*.vault.azure.test", "*.google.test", "cloudkms.googleapis.com"];

/// PEM text. The client is an administrator of a Kubernetes cluster.
pub struct Certificates {
    pub authority: String,
    pub server: String,
    pub server_key: String,
    pub client: String,
    pub client_key: String,
}

impl Certificates {
    pub fn get() -> &'static Certificates {
        static ALL: LazyLock<Certificates> = LazyLock::new(|| Certificates::generate(4096).expect("certificates"));
        &ALL
    }

    /// Another set, in which the server's certificate has expired.
    pub fn expired() -> Certificates {
        Certificates::generate(2000).expect("certificates")
    }

    fn generate(server_expiry_year: i32) -> Result<Certificates, rcgen::Error> {
        let named = |mut params: CertificateParams, name: &str| {
            params.distinguished_name.push(DnType::CommonName, name);
            params.distinguished_name.push(DnType::OrganizationName, "system:masters");
            params
        };
        let mut params = named(CertificateParams::default(), "authority");
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        let authority = CertifiedIssuer::self_signed(params, KeyPair::generate()?)?;
        let (server_key, client_key) = (KeyPair::generate()?, KeyPair::generate()?);
        let mut server = named(CertificateParams::new(SERVER_NAMES.map(String::from))?, "server");
        server.not_after = rcgen::date_time_ymd(server_expiry_year, 1, 1);
        Ok(Certificates {
            server: server.signed_by(&server_key, &authority)?.pem(),
            client: named(CertificateParams::default(), "client").signed_by(&client_key, &authority)?.pem(),
            authority: authority.pem(),
            server_key: server_key.serialize_pem(),
            client_key: client_key.serialize_pem(),
        })
    }

    /// Writes `authority.pem`, `server.pem`, `server.key`, `client.pem` and `client.key`.
    pub fn write_to(&self, sandbox: &Sandbox) {
        sandbox.write("authority.pem", &self.authority);
        sandbox.write("server.pem", &self.server).write("server.key", &self.server_key);
        sandbox.write("client.pem", &self.client).write("client.key", &self.client_key);
    }

    /// For a [`super::Web`] server that admits any client, or only this one.
    pub fn server_config(&self, checks_client: bool) -> ServerConfig {
        let der = |pem: &str| CertificateDer::from_pem_slice(pem.as_bytes()).expect("a certificate");
        let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
        let mut roots = RootCertStore::empty();
        roots.add(der(&self.authority)).expect("an authority");
        let clients = match checks_client {
            true => WebPkiClientVerifier::builder_with_provider(roots.into(), provider.clone()).build(),
            false => Ok(WebPkiClientVerifier::no_client_auth()),
        };
        let builder = ServerConfig::builder_with_provider(provider).with_safe_default_protocol_versions();
        let builder = builder.expect("TLS versions").with_client_cert_verifier(clients.expect("a verifier"));
        let key = PrivateKeyDer::from_pem_slice(self.server_key.as_bytes()).expect("a key");
        builder.with_single_cert(vec![der(&self.server)], key).expect("a matching key")
    }
}
