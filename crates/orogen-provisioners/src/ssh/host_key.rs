//! Checks a server against `host_key`, which is either its own key or its certificate authority's.

use russh::Preferred;
use russh::keys::ssh_key::certificate::CertType;
use russh::keys::{HashAlg, PublicKey, PublicKeyOrCertificate};

/// How a server is asked to prove who it is.
#[derive(Clone, Copy)]
pub(super) enum Proof {
    Key,
    Certificate,
}

/// The algorithms that make a server present the proof that `trusted` can check.
pub(super) fn algorithms(trusted: Option<&PublicKey>, proof: Proof) -> Preferred {
    let mut preferred = Preferred::default();
    match (trusted.map(PublicKey::algorithm), proof) {
        (None, _) => {}
        (Some(_), Proof::Certificate) => preferred.host_key_certificates = preferred.key.clone(),
        (Some(wanted), Proof::Key) => preferred
            .key
            .to_mut()
            .sort_by_key(|offered| !(*offered == wanted || (offered.clone().is_rsa() && wanted.clone().is_rsa()))),
    }
    preferred
}

pub(super) fn vouches_for(trusted: &PublicKey, host: &str, presented: &PublicKeyOrCertificate) -> bool {
    presented.public_key().key_data() == trusted.key_data()
        || presented.certificate().is_some_and(|certificate| {
            let names = certificate.valid_principals();
            certificate.cert_type() == CertType::Host
                && certificate.critical_options().is_empty()
                && certificate.validate([&trusted.fingerprint(HashAlg::Sha256)]).is_ok()
                && (names.is_empty() || names.iter().any(|name| name.eq_ignore_ascii_case(host)))
        })
}
