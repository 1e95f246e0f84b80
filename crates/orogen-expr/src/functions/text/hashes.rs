//! Digests of strings and files, password hashes and UUIDs.

use std::io::{BufRead, BufReader};

use md5::Md5;
use orogen_value::{Type, Value};
use sha1::Sha1;
use sha2::{Digest, Sha256, Sha512};
use uuid::Uuid;

use super::encodings::base64;
use super::{PATH, STR};
use crate::FileAspect;
use crate::functions::{Args, Failure, Function, Param, Shape};

pub(super) static FUNCTIONS: &[Function] = &[
    Function::new("base64sha256", &[STR], Shape::String, |args| Ok(base64(&Sha256::digest(args.str(0)))))
        .describe("Gives a string's SHA-256 hash in Base64."),
    Function::new("base64sha512", &[STR], Shape::String, |args| Ok(base64(&Sha512::digest(args.str(0)))))
        .describe("Gives a string's SHA-512 hash in Base64."),
    Function::new("md5", &[STR], Shape::String, |args| Ok(hex(&Md5::digest(args.str(0)))))
        .describe("Gives a string's MD5 hash in hexadecimal."),
    Function::new("sha1", &[STR], Shape::String, |args| Ok(hex(&Sha1::digest(args.str(0)))))
        .describe("Gives a string's SHA-1 hash in hexadecimal."),
    Function::new("sha256", &[STR], Shape::String, |args| Ok(hex(&Sha256::digest(args.str(0)))))
        .describe("Gives a string's SHA-256 hash in hexadecimal."),
    Function::new("sha512", &[STR], Shape::String, |args| Ok(hex(&Sha512::digest(args.str(0)))))
        .describe("Gives a string's SHA-512 hash in hexadecimal."),
    Function::new("filebase64sha256", &[PATH], Shape::String, |args| Ok(base64(&file_digest::<Sha256>(args)?)))
        .reads(FileAspect::Content)
        .describe("Gives a file's SHA-256 hash in Base64."),
    Function::new("filebase64sha512", &[PATH], Shape::String, |args| Ok(base64(&file_digest::<Sha512>(args)?)))
        .reads(FileAspect::Content)
        .describe("Gives a file's SHA-512 hash in Base64."),
    Function::new("filemd5", &[PATH], Shape::String, |args| Ok(hex(&file_digest::<Md5>(args)?)))
        .reads(FileAspect::Content)
        .describe("Gives a file's MD5 hash in hexadecimal."),
    Function::new("filesha1", &[PATH], Shape::String, |args| Ok(hex(&file_digest::<Sha1>(args)?)))
        .reads(FileAspect::Content)
        .describe("Gives a file's SHA-1 hash in hexadecimal."),
    Function::new("filesha256", &[PATH], Shape::String, |args| Ok(hex(&file_digest::<Sha256>(args)?)))
        .reads(FileAspect::Content)
        .describe("Gives a file's SHA-256 hash in hexadecimal."),
    Function::new("filesha512", &[PATH], Shape::String, |args| Ok(hex(&file_digest::<Sha512>(args)?)))
        .reads(FileAspect::Content)
        .describe("Gives a file's SHA-512 hash in hexadecimal."),
    Function::new("bcrypt", &[STR], Shape::String, bcrypt)
        .variadic(Param::number("cost"))
        .describe("Hashes a password with bcrypt and a random salt, at a cost of 10 unless one is given."),
    Function::new("uuid", &[], Shape::String, random_uuid).describe("Gives a random UUID."),
    Function::new("uuidv5", &[Param::string("namespace"), Param::string("name")], Shape::String, named_uuid)
        .describe("Gives the version 5 UUID of a name in a namespace."),
];

fn hex(bytes: &[u8]) -> Value {
    Value::string(hex::encode(bytes))
}

/// Streams the file, so that archives and images of any size can be hashed.
pub(crate) fn file_digest<D: Digest>(args: &Args) -> Result<Vec<u8>, Failure> {
    let unreadable = |error| args.unreadable(0, &error);
    let file = args.environment.files.open(args.path(0)?).map_err(unreadable)?;
    let mut reader = BufReader::with_capacity(1 << 16, file);
    let mut digest = D::new();
    loop {
        let chunk = reader.fill_buf().map_err(unreadable)?;
        if chunk.is_empty() {
            return Ok(digest.finalize().to_vec());
        }
        digest.update(chunk);
        let length = chunk.len();
        reader.consume(length);
    }
}

fn bcrypt(args: &Args) -> Result<Value, Failure> {
    const DEFAULT_COST: u32 = 10;
    const MAX_PASSWORD_BYTES: usize = 72;
    if args.environment.pure {
        return Ok(Value::unknown(Type::String));
    }
    if args.str(0).len() > MAX_PASSWORD_BYTES {
        return Err(Failure::argument(0, format!("bcrypt takes at most {MAX_PASSWORD_BYTES} bytes")));
    }
    let cost = match args.len() {
        1 => DEFAULT_COST,
        2 => match args.int(1)? {
            ..4 => DEFAULT_COST,
            cost @ 4..=31 => cost as u32,
            _ => return Err(Failure::argument(1, "the cost can be at most 31")),
        },
        _ => return Err(Failure::argument(2, "only a string and a cost can be given")),
    };
    let hash =
        bcrypt::hash_with_result(args.str(0), cost).map_err(|error| Failure::new("hashing failed").details(error))?;
    Ok(Value::string(hash.format_for_version(bcrypt::Version::TwoA)))
}

fn random_uuid(args: &Args) -> Result<Value, Failure> {
    Ok(if args.environment.pure { Value::unknown(Type::String) } else { Value::string(Uuid::new_v4().to_string()) })
}

fn named_uuid(args: &Args) -> Result<Value, Failure> {
    let namespace = match args.str(0) {
        "dns" => Uuid::NAMESPACE_DNS,
        "url" => Uuid::NAMESPACE_URL,
        "oid" => Uuid::NAMESPACE_OID,
        "x500" => Uuid::NAMESPACE_X500,
        other => Uuid::try_parse(other)
            .map_err(|_| Failure::argument(0, "the namespace must be dns, url, oid, x500 or a UUID"))?,
    };
    Ok(Value::string(Uuid::new_v5(&namespace, args.str(1).as_bytes()).to_string()))
}
