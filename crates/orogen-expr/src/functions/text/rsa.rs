//! `rsadecrypt`, with keys in PKCS #1, PKCS #8 or OpenSSH form.

use aws_lc_rs::encoding::AsDer;
use aws_lc_rs::rsa::{
    KeyPair, KeyPairComponents, Pkcs1PrivateDecryptingKey, PrivateDecryptingKey, PublicKeyComponents,
};
use dashu_int::UBig;
use orogen_value::Value;

use super::encodings::{base64_argument, decode_base64, utf8_text};
use crate::functions::{Args, Failure, Function, Param, Shape};

pub(super) static FUNCTIONS: &[Function] =
    &[Function::new("rsadecrypt", &[Param::string("ciphertext"), Param::string("privatekey")], Shape::String, decrypt)
        .describe("Decrypts Base64 ciphertext with an RSA private key, using PKCS #1 v1.5 padding.")];

fn decrypt(args: &Args) -> Result<Value, Failure> {
    let ciphertext = base64_argument(args, 0)?;
    let key = private_key(args.str(1)).ok_or_else(|| {
        Failure::argument(1, "this is not an unencrypted RSA private key of 2048 to 8192 bits in PEM form")
    })?;
    let mut buffer = vec![0; key.min_output_size()];
    let plaintext = key.decrypt(&ciphertext, &mut buffer);
    utf8_text(plaintext.map_err(|_| Failure::new("the ciphertext cannot be decrypted with this key"))?.to_vec())
}

fn private_key(pem: &str) -> Option<Pkcs1PrivateDecryptingKey> {
    let (label, rest) = pem.split_once("-----BEGIN ")?.1.split_once("-----")?;
    let bytes = decode_base64(&rest.split_once("-----END ")?.0.replace([' ', '\t'], ""))?;
    let pair = match label {
        "PRIVATE KEY" => KeyPair::from_pkcs8(&bytes),
        "RSA PRIVATE KEY" => KeyPair::from_der(&bytes),
        "OPENSSH PRIVATE KEY" => KeyPair::from_components(&openssh_components(&bytes)?),
        _ => return None,
    };
    let key = PrivateDecryptingKey::from_pkcs8(pair.ok()?.as_der().ok()?.as_ref()).ok()?;
    Pkcs1PrivateDecryptingKey::new(key).ok()
}

/// OpenSSH's form leaves out two of the exponents.
fn openssh_components(bytes: &[u8]) -> Option<KeyPairComponents<Box<[u8]>>> {
    let key = ssh_key::PrivateKey::from_bytes(bytes).ok()?;
    let pair = key.key_data().rsa()?;
    let (public, private) = (pair.public(), pair.private());
    let numbers = [public.n(), public.e(), private.d(), private.p(), private.q(), private.iqmp()];
    let [n, e, d, p, q, q_inverse] = numbers.map(|number| UBig::from_be_bytes(number.as_bytes()));
    if p <= UBig::ONE || q <= UBig::ONE {
        return None;
    }
    Some(KeyPairComponents {
        public_key: PublicKeyComponents { n: n.to_be_bytes(), e: e.to_be_bytes() },
        dP: (&d % (&p - UBig::ONE)).to_be_bytes(),
        dQ: (&d % (&q - UBig::ONE)).to_be_bytes(),
        d: d.to_be_bytes(),
        p: p.to_be_bytes(),
        q: q.to_be_bytes(),
        qInv: q_inverse.to_be_bytes(),
    })
}
