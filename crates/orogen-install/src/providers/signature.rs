//! The OpenPGP signature on a release's list of checksums.

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;
use pgp::composed::{Deserializable, DetachedSignature, SignedPublicKey};
use pgp::packet::{Signature, SignatureType};
use pgp::types::{KeyDetails, Timestamp};

use crate::Trust;
use crate::error::{Error, Result};

const KEY_HEADING: &str = "-----BEGIN PGP PUBLIC KEY BLOCK-----";

/// Checks that one of the armoured keys, or a signing subkey of one, made a detached signature.
pub fn verify(document: &[u8], signature: &[u8], armoured_keys: &[&str]) -> Result<Trust> {
    let signatures =
        DetachedSignature::from_reader_many(signature).map(|(signatures, _)| signatures.flatten().collect());
    let signatures: Vec<DetachedSignature> = signatures.unwrap_or_default();
    let is_of_document = |signature: &&DetachedSignature| {
        matches!(signature.signature.typ(), Some(SignatureType::Binary | SignatureType::Text))
    };
    let (mut keys, mut unreadable) = (Vec::new(), None);
    for armour in armoured_keys {
        match read_keys(armour) {
            Ok(found) => keys.extend(found),
            Err(problem) => unreadable = Some(problem),
        }
    }
    keys.retain(|key| key.details.revocation_signatures.is_empty());
    // A registry may list a key twice, before and after its life was extended.
    let verdicts = keys.iter().flat_map(|key| {
        signatures
            .iter()
            .filter(is_of_document)
            .filter_map(move |signature| Some((signed_by(key, signature, document)?, key)))
    });
    let (expired, key) = verdicts.min_by_key(|(expired, _)| *expired).ok_or_else(|| {
        Error::Untrusted(match unreadable {
            Some(problem) => format!("a signing key that the registry lists for it cannot be read ({problem})"),
            None if signatures.is_empty() => "the signature of its checksums is not an OpenPGP signature".into(),
            None => {
                "its checksums do not bear a valid signature by any unrevoked key that the registry lists for it".into()
            }
        })
    })?;
    Ok(Trust::Signed { key_id: hex::encode_upper(key.legacy_key_id()), expired })
}

/// Takes the armour off itself, since the library refuses some that the peers accept from keys pasted into forms.
fn read_keys(armour: &str) -> Result<Vec<SignedPublicKey>, String> {
    let mut keys = Vec::new();
    for block in armour.split(KEY_HEADING).skip(1) {
        // Headers have a colon. The checksum line protects nothing that the signature does not.
        let lines = block.lines().map(str::trim).filter(|line| !line.contains(':'));
        let encoded: String = lines.take_while(|line| !line.starts_with(['=', '-'])).collect();
        let packets = STANDARD_NO_PAD.decode(encoded.trim_end_matches('=')).map_err(|_| "it is not in Base64")?;
        for key in SignedPublicKey::from_bytes_many(&packets[..]).map_err(|error| error.to_string())? {
            keys.push(key.map_err(|error| error.to_string())?);
        }
    }
    if keys.is_empty() { Err("it holds no OpenPGP public key".into()) } else { Ok(keys) }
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
    fn armour_is_read_as_people_paste_it() {
        let (key, signature) = fixture!("subkey");
        let checksum = key.lines().find(|line| line.starts_with('=')).unwrap_or_default();
        for armour in [
            format!("Our key:\n{key}\nThat is all."),
            format!("\u{feff}{key}"),
            key.replace('\n', "\r\n"),
            key.replace('\n', " \n    "),
            key.replace('\n', "\n\n"),
            key.replace("\n\n", "\n"),
            key.replace("\n\n", "\nVersion: 2\nComment:\nX-Any: a: b\n\n"),
            key.replace(checksum, "=AAAA"),
            key.replace(checksum, ""),
            key.replace("-----END PGP PUBLIC KEY BLOCK-----", ""),
            format!("{}{key}", fixture!("expired").0),
        ] {
            assert!(verify(DOCUMENT, signature, &[&armour]).is_ok(), "{armour}");
        }
    }

    #[test]
    fn what_cannot_be_read_is_named() {
        let (key, signature) = fixture!("subkey");
        let problem =
            |signature: &[u8], armour: &str| verify(DOCUMENT, signature, &[armour]).map_err(|error| error.to_string());
        for armour in ["", "not a key", &key[..100], &key.replace("\n\n", "\n\n?")] {
            assert!(problem(signature, armour).is_err_and(|text| text.contains("cannot be read")), "{armour}");
        }
        assert!(problem(b"<html>", key).is_err_and(|text| text.contains("not an OpenPGP signature")));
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
