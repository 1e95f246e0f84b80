//! The trust store: which authorities there are, and where they are read from.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustls::client::WebPkiServerVerifier;
use rustls::crypto::CryptoProvider;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use rustls::{Error, RootCertStore};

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
    /// Every certificate from a setting or a file.
    pub listed: Vec<CertificateDer<'static>>,
    /// Trusts the listed ones, if there are any, by the same rules on every system.
    pub verifier: Option<Arc<WebPkiServerVerifier>>,
    /// The system's own judge, where it has one and it counts.
    pub system: Option<rustls_platform_verifier::Verifier>,
}

impl Authorities {
    pub fn load(&self, provider: &Arc<CryptoProvider>) -> Result<TrustStore, Error> {
        let mut listed = self.listed.clone();
        listed.extend(self.system.iter().flat_map(system_authorities));
        let asks_system = HAS_OWN_VERIFIER && self.system.is_some();
        let system = asks_system.then(|| rustls_platform_verifier::Verifier::new(provider.clone())).transpose()?;
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(listed.iter().cloned());
        if roots.is_empty() && system.is_none() {
            return Err(Error::General("no CA certificates were found".into()));
        }
        let verifier = (!roots.is_empty())
            .then(|| WebPkiServerVerifier::builder_with_provider(roots.into(), provider.clone()).build());
        let verifier = verifier.transpose().map_err(|error| Error::General(error.to_string()))?;
        Ok(TrustStore { listed, verifier, system })
    }
}

/// The certificates in the system's files. As in the peers and OpenSSL, `SSL_CERT_FILE` takes the place of the bundle
/// and `SSL_CERT_DIR` that of the directories, and neither changes the other.
pub fn system_authorities(env: &Env) -> Vec<CertificateDer<'static>> {
    let entries = directories(env).into_iter().flat_map(std::fs::read_dir).flatten().flatten();
    let paths = entries.map(|entry| entry.path()).filter(|path| path.is_file());
    // Most entries are links to one another.
    let mut files: BTreeSet<_> = paths.flat_map(std::fs::canonicalize).collect();
    files.extend(bundle(env));
    let mut found: Vec<_> = files.iter().flat_map(std::fs::read).flat_map(|pem| authorities_in(&pem)).collect();
    found.sort_unstable_by(|one, other| one[..].cmp(&other[..]));
    found.dedup();
    found
}

/// The sound certificates of a bundle. As in the peers, whatever else it holds is passed over.
pub fn authorities_in(pem: &[u8]) -> Vec<CertificateDer<'static>> {
    // The parser would take a block that is cut short and the next one for a single block.
    let mut blocks = Vec::<String>::new();
    for line in encoding_rs::UTF_8.decode(pem).0.split(['\r', '\n']) {
        // Files that were joined keep their byte-order marks.
        let line = line.trim_start_matches('\u{feff}');
        if line.starts_with("-----BEGIN ") {
            blocks.push(String::new());
        }
        if let Some(block) = blocks.last_mut() {
            block.extend([line, "\n"]);
        }
    }
    let certificates = blocks.iter().flat_map(|block| CertificateDer::from_pem_slice(block.as_bytes()));
    certificates.filter(|certificate| RootCertStore::empty().add(certificate.clone()).is_ok()).collect()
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
