//! The OpenPGP signature on a release's list of checksums.

use pgp::composed::{Deserializable, DetachedSignature, SignedPublicKey};
use pgp::packet::{Signature, SignatureType};
use pgp::types::{KeyDetails, Timestamp};

use crate::Trust;
use crate::error::{Error, Result};

/// Checks that one of the armoured keys, or a signing subkey of one, made a detached signature.
pub fn verify(document: &[u8], signature: &[u8], armoured_keys: &[&str]) -> Result<Trust> {
    let signatures =
        DetachedSignature::from_reader_many(signature).map(|(signatures, _)| signatures.flatten().collect());
    let signatures: Vec<DetachedSignature> = signatures.unwrap_or_default();
    let is_of_document = |signature: &&DetachedSignature| {
        matches!(signature.signature.typ(), Some(SignatureType::Binary | SignatureType::Text))
    };
    let keys = armoured_keys
        .iter()
        .filter_map(|armour| SignedPublicKey::from_string_many(armour).ok())
        .flat_map(|(keys, _)| keys.flatten());
    let keys: Vec<_> = keys.filter(|key| key.details.revocation_signatures.is_empty()).collect();
    // A registry may list a key twice, before and after its life was extended.
    let verdicts = keys.iter().flat_map(|key| {
        signatures
            .iter()
            .filter(is_of_document)
            .filter_map(move |signature| Some((signed_by(key, signature, document)?, key)))
    });
    let (expired, key) = verdicts.min_by_key(|(expired, _)| *expired).ok_or_else(|| {
        Error::Untrusted(
            "its checksums do not bear a valid signature by any unrevoked key that the registry lists for it".into(),
        )
    })?;
    Ok(Trust::Signed { key_id: hex::encode_upper(key.legacy_key_id()), expired })
}

/// `None` unless this key made the signature; then whether the key has expired.
fn signed_by(key: &SignedPublicKey, signature: &DetachedSignature, document: &[u8]) -> Option<bool> {
    let certifications =
        key.details.users.iter().flat_map(|user| &user.signatures).chain(&key.details.direct_signatures);
    let own = certifications.filter(|signature| signature.issuer_key_id().contains(&&key.legacy_key_id()));
    let primary_expired = has_expired(key.created_at(), own);
    if signature.verify(&key.primary_key, document).is_ok() {
        return Some(primary_expired);
    }
    let subkey = key.public_subkeys.iter().find(|subkey| {
        let revoked =
            subkey.signatures.iter().any(|signature| signature.typ() == Some(SignatureType::SubkeyRevocation));
        let may_sign = subkey.signatures.iter().any(|signature| signature.key_flags().sign());
        !revoked
            && may_sign
            && signature.verify(&subkey.key, document).is_ok()
            && subkey.verify_bindings(&key.primary_key).is_ok()
    })?;
    Some(primary_expired || has_expired(subkey.key.created_at(), subkey.signatures.iter()))
}

/// The newest self-signature says how long a key lives.
fn has_expired<'a>(created: Timestamp, self_signatures: impl Iterator<Item = &'a Signature>) -> bool {
    let newest = self_signatures.max_by_key(|signature| signature.created().map(Timestamp::as_secs));
    let lifetime = newest.and_then(Signature::key_expiration_time).and_then(|lifetime| lifetime.as_secs()).unwrap_or(0);
    lifetime != 0 && created.as_secs().saturating_add(lifetime) < Timestamp::now().as_secs()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The fixtures are GnuPG's keys and its signatures of this text.
    const DOCUMENT: &[u8] = b"2d711642b726b04401627ca9fbac32f5c8530fb1903cc4db02258717921a4881  package.zip\n";

    macro_rules! fixture {
        ($name:literal) => {
            (
                include_str!(concat!("../../tests/it/fixtures/", $name, ".asc")),
                include_bytes!(concat!("../../tests/it/fixtures/", $name, ".sig")),
            )
        };
    }

    #[test]
    fn a_subkey_signs_for_its_primary_key() {
        let ((key, signature), (other, _)) = (fixture!("subkey"), fixture!("expired"));
        assert_eq!(
            verify(DOCUMENT, signature, &["not a key", other, key]).ok(),
            Some(Trust::Signed { key_id: "5C2D0A8AF495BE3C".into(), expired: false })
        );
        assert!(verify(DOCUMENT, signature, &[other]).is_err());
        assert!(verify(&DOCUMENT[1..], signature, &[key]).is_err());
        assert!(verify(DOCUMENT, b"", &[key]).is_err());
    }

    #[test]
    fn an_expired_key_is_reported_and_a_revoked_one_refused() {
        let (key, signature) = fixture!("expired");
        assert_eq!(
            verify(DOCUMENT, signature, &[key]).ok(),
            Some(Trust::Signed { key_id: "EFD8D81A23F2E35F".into(), expired: true })
        );
        let (key, signature) = fixture!("revoked");
        assert!(verify(DOCUMENT, signature, &[key]).is_err());
    }
}
