//! `rsadecrypt`, with keys in PKCS #1, PKCS #8 or OpenSSH form.

use aws_lc_rs::encoding::AsDer;
use aws_lc_rs::rsa::{KeyPair, Pkcs1PrivateDecryptingKey, PrivateDecryptingKey};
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
        "OPENSSH PRIVATE KEY" => KeyPair::from_der(&openssh_to_pkcs1(&bytes)?),
        _ => return None,
    };
    let key = PrivateDecryptingKey::from_pkcs8(pair.ok()?.as_der().ok()?.as_ref()).ok()?;
    Pkcs1PrivateDecryptingKey::new(key).ok()
}

/// Reads the layout in OpenSSH's PROTOCOL.key. The key of an encrypted file is noise, and fails the type check.
fn openssh_to_pkcs1(bytes: &[u8]) -> Option<Vec<u8>> {
    let mut rest = bytes.strip_prefix(b"openssh-key-v1\0")?;
    let [_cipher, _kdf, _kdf_options] = ssh_strings(&mut rest)?;
    let _key_count = rest.split_off(..4)?;
    let [_public, mut private] = ssh_strings(&mut rest)?;
    let _check_numbers = private.split_off(..8)?;
    let [b"ssh-rsa", numbers @ ..] = ssh_strings::<7>(&mut private)? else { return None };
    let [n, e, d, q_inverse, p, q] = numbers.map(UBig::from_be_bytes);
    if p <= UBig::ONE || q <= UBig::ONE {
        return None;
    }
    let (d_p, d_q) = (&d % (&p - UBig::ONE), &d % (&q - UBig::ONE));
    Some(der(0x30, &[UBig::ZERO, n, e, d, p, q, d_p, d_q, q_inverse].map(der_integer).concat()))
}

fn ssh_strings<'a, const N: usize>(rest: &mut &'a [u8]) -> Option<[&'a [u8]; N]> {
    let mut strings = [&[][..]; N];
    for string in &mut strings {
        let length = u32::from_be_bytes(rest.split_off(..4)?.try_into().ok()?);
        *string = rest.split_off(..length as usize)?;
    }
    Some(strings)
}

fn der_integer(number: UBig) -> Vec<u8> {
    let magnitude = number.to_be_bytes();
    let sign: &[u8] = if magnitude.first().is_none_or(|&top| top >= 0x80) { &[0] } else { &[] };
    der(0x02, &[sign, &magnitude].concat())
}

fn der(tag: u8, content: &[u8]) -> Vec<u8> {
    let [high, low] = (content.len() as u16).to_be_bytes();
    let header: &[u8] = match content.len() {
        ..0x80 => &[tag, low],
        0x80..0x100 => &[tag, 0x81, low],
        _ => &[tag, 0x82, high, low],
    };
    [header, content].concat()
}
