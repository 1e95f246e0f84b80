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

/// Where some systems keep their bundle, outside the usual directories.
const BUNDLES: [&str; 3] =
    ["/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem", "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem"];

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
    /// What the user gave, in the settings or in `SSL_CERT_FILE`.
    pub listed: Vec<CertificateDer<'static>>,
}

impl Authorities {
    pub fn load(&self, provider: &Arc<CryptoProvider>) -> Result<TrustStore, Error> {
        let mut listed = self.listed.clone();
        let mut roots = RootCertStore::empty();
        if let Some(env) = &self.system {
            let file = env.var_os("SSL_CERT_FILE").filter(|path| !path.is_empty()).map(|path| env.path(path));
            listed.extend(load_certs_from_paths(file.as_deref(), None).certs);
            // These systems judge a certificate themselves, and keep their authorities in no file.
            if cfg!(any(windows, target_vendor = "apple")) {
                let verifier =
                    rustls_platform_verifier::Verifier::new_with_extra_roots(listed.clone(), provider.clone())?;
                return Ok(TrustStore { verifier: Arc::new(verifier), listed });
            }
            let dirs = named_dirs(env);
            if file.is_none() && dirs.is_empty() {
                roots.add_parsable_certificates(of_the_system());
            }
            for dir in dirs {
                roots.add_parsable_certificates(load_certs_from_paths(None, Some(&dir)).certs);
            }
        }
        roots.add_parsable_certificates(listed.iter().cloned());
        if roots.is_empty() {
            return Err(Error::General("no CA certificates were found".into()));
        }
        let verifier = WebPkiServerVerifier::builder_with_provider(roots.into(), provider.clone()).build();
        Ok(TrustStore { verifier: verifier.map_err(|error| Error::General(error.to_string()))?, listed })
    }
}

fn named_dirs(env: &Env) -> Vec<PathBuf> {
    let list = std::env::split_paths(env.var_os("SSL_CERT_DIR").unwrap_or_default());
    list.filter(|dir| !dir.as_os_str().is_empty()).map(|dir| env.path(dir)).collect()
}

/// The libraries' own search is not used, since it obeys the process's variables.
fn of_the_system() -> Vec<CertificateDer<'static>> {
    let bundle = BUNDLES.iter().map(Path::new).find(|path| path.exists());
    let mut found = load_certs_from_paths(bundle, None).certs;
    for dir in openssl_probe::candidate_cert_dirs() {
        found.extend(load_certs_from_paths(None, Some(dir)).certs);
    }
    found
}
