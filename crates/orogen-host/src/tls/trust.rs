//! The trust store: which authorities there are, and where they are read from.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustls::client::WebPkiServerVerifier;
use rustls::client::danger::ServerCertVerifier;
use rustls::crypto::CryptoProvider;
use rustls::pki_types::CertificateDer;
use rustls::{Error, RootCertStore};
use rustls_native_certs::load_certs_from_paths;

use crate::Env;

/// These systems judge a certificate themselves, and keep their authorities in no file.
const HAS_OWN_VERIFIER: bool = cfg!(any(windows, target_vendor = "apple"));

/// Where systems keep their bundle. The libraries' own search is not used, since it obeys the process's variables.
const BUNDLES: [&str; 7] = [
    "/etc/ssl/certs/ca-certificates.crt",
    "/etc/pki/tls/certs/ca-bundle.crt",
    "/etc/ssl/ca-bundle.pem",
    "/etc/pki/tls/cacert.pem",
    "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",
    "/etc/ssl/cert.pem",
    "/usr/local/etc/ssl/cert.pem",
];
const DIRECTORIES: [&str; 2] = ["/etc/ssl/certs", "/etc/pki/tls/certs"];

/// Whom to trust, before any file is read.
#[derive(Debug)]
pub(super) struct Authorities {
    pub listed: Vec<CertificateDer<'static>>,
    /// Set if the system's authorities count too. Its variables may name others.
    pub system: Option<Env>,
}

#[derive(Debug)]
pub(super) struct TrustStore {
    pub verifier: Arc<dyn ServerCertVerifier>,
    /// Every certificate from a setting or a file.
    pub listed: Vec<CertificateDer<'static>>,
}

impl Authorities {
    pub fn load(&self, provider: &Arc<CryptoProvider>) -> Result<TrustStore, Error> {
        let mut listed = self.listed.clone();
        listed.extend(self.system.iter().flat_map(system_authorities));
        if HAS_OWN_VERIFIER && self.system.is_some() {
            let verifier = rustls_platform_verifier::Verifier::new_with_extra_roots(listed.clone(), provider.clone())?;
            return Ok(TrustStore { verifier: Arc::new(verifier), listed });
        }
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(listed.iter().cloned());
        if roots.is_empty() {
            return Err(Error::General("no CA certificates were found".into()));
        }
        let verifier = WebPkiServerVerifier::builder_with_provider(roots.into(), provider.clone()).build();
        Ok(TrustStore { verifier: verifier.map_err(|error| Error::General(error.to_string()))?, listed })
    }
}

/// The certificates in the system's files. As in the peers and OpenSSL, `SSL_CERT_FILE` takes the place of the bundle
/// and `SSL_CERT_DIR` that of the directories, and neither changes the other.
pub fn system_authorities(env: &Env) -> Vec<CertificateDer<'static>> {
    let mut found = load_certs_from_paths(bundle(env).as_deref(), None).certs;
    for dir in directories(env) {
        found.extend(load_certs_from_paths(None, Some(&dir)).certs);
    }
    found.sort_unstable_by(|one, other| one[..].cmp(&other[..]));
    found.dedup();
    found
}

fn bundle(env: &Env) -> Option<PathBuf> {
    match env.var_os("SSL_CERT_FILE") {
        Some(path) if !path.is_empty() => Some(env.path(path)),
        _ if HAS_OWN_VERIFIER => None,
        _ => BUNDLES.iter().map(Path::new).find(|path| path.exists()).map(Path::to_owned),
    }
}

fn directories(env: &Env) -> Vec<PathBuf> {
    match env.var_os("SSL_CERT_DIR") {
        Some(list) if !list.is_empty() => {
            std::env::split_paths(list).filter(|dir| !dir.as_os_str().is_empty()).map(|dir| env.path(dir)).collect()
        }
        _ if HAS_OWN_VERIFIER => Vec::new(),
        _ => DIRECTORIES.map(PathBuf::from).into(),
    }
}
