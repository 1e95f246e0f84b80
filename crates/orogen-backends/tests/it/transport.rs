//! Redirects, compression, sockets and certificates, as the backends meet them.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::net::UnixListener;

use orogen_testkit::registry::{Reply, Server};
use serde_json::json;

use crate::{Root, open};

const STATE: &[u8] = br#"{"version": 4, "lineage": "l", "serial": 1}"#;

fn read(kind: &str, arguments: &serde_json::Value, env: &orogen_host::Env) -> Result<Option<Vec<u8>>, String> {
    let stored = open(kind, arguments, env).read().map_err(|error| error.to_string())?;
    Ok(stored.map(|stored| stored.bytes))
}

#[test]
fn http_follows_redirects_and_keeps_its_credentials_at_home() {
    let (root, server, bucket) = (Root::with(&[]), Server::plain(), Server::plain());
    server.serve("/old", Reply::redirect("/new"));
    server.serve("/new", Reply::redirect(&bucket.url("/object")));
    let arguments = json!({ "address": server.url("/old"), "username": "u", "headers": { "x-token": "t" } });
    let read = || read("http", &arguments, &root.env(&[]));
    assert!(read().unwrap_err().contains("gets no credentials and answered 404"));
    bucket.serve("/object", Reply::bytes(STATE));
    assert_eq!(read().unwrap().unwrap(), STATE);
    let (home, away) = (&server.received("/new")[0], &bucket.received("/object")[0]);
    assert!(home.authorization().is_some() && home.headers.contains_key("x-token"));
    assert!(away.authorization().is_none() && !away.headers.contains_key("x-token"));

    server.serve("/new", Reply::redirect("/old"));
    assert!(read().unwrap_err().contains("more than 10"));
}

#[test]
fn http_repeats_a_write_at_a_new_address_and_never_turns_it_into_a_read() {
    let (root, server) = (Root::with(&[]), Server::plain());
    let write = |status| {
        server.handle("/state", move |request| match request.body.as_str() {
            "" => Reply::status(404),
            _ => Reply::status(status).header("Location", "/new"),
        });
        open("http", &json!({ "address": server.url("/state") }), &root.env(&[])).write(STATE, None)
    };
    server.serve("/new", Reply::status(200));
    assert!(write(302).is_err() && server.received("/new").is_empty());
    write(307).unwrap();
    assert_eq!(server.received("/new")[0].body.as_bytes(), STATE);
}

#[test]
fn http_reads_a_state_that_is_compressed_unasked() {
    let (root, server) = (Root::with(&[]), Server::plain());
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(STATE).unwrap();
    server.serve("/state", Reply::bytes(encoder.finish().unwrap()).header("Content-Encoding", "gzip"));
    assert_eq!(read("http", &json!({ "address": server.url("/state") }), &root.env(&[])).unwrap().unwrap(), STATE);
}

#[test]
fn consul_is_reached_through_a_socket() {
    let root = Root::with(&[]);
    let listener = UnixListener::bind(root.0.path().join("agent")).unwrap();
    let agent = std::thread::spawn(move || {
        let (mut stream, _) = listener.accept().unwrap();
        let lines = BufReader::new(&stream).lines().map_while(Result::ok);
        let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
        stream.write_all(b"HTTP/1.1 404 Not Found\r\ncontent-length: 0\r\n\r\n").unwrap();
        head
    });
    assert_eq!(
        read("consul", &json!({ "path": "state" }), &root.env(&[("CONSUL_HTTP_ADDR", "unix://agent")])),
        Ok(None)
    );
    assert!(agent.join().unwrap()[0].starts_with("GET /v1/kv/state?"));
}

#[test]
fn a_listed_self_signed_certificate_is_trusted() {
    let (server, certificate) = Server::self_signed();
    let root = Root::with(&[("trusted/own.pem", "")]);
    let untidy = [&b"# Autorit\xe9\n-----BEGIN CERTIFICATE-----\nMIIB\n"[..], certificate.as_bytes()].concat();
    std::fs::write(root.0.path().join("trusted/own.pem"), untidy).unwrap();
    let consul = json!({ "path": "state", "address": server.url("") });
    let s3 = json!({
        "bucket": "states", "key": "key", "region": "eu-west-1", "access_key": "a", "secret_key": "s",
        "use_path_style": true, "endpoints": { "s3": server.url("") },
        "skip_credentials_validation": true, "skip_requesting_account_id": true, "skip_metadata_api_check": true,
    });
    server.serve("/states/key", Reply::bytes(STATE).header("ETag", "\"1\""));
    for (kind, arguments, variable) in [
        ("consul", &consul, ("CONSUL_CACERT", "trusted/own.pem")),
        ("consul", &consul, ("CONSUL_CAPATH", "trusted")),
        ("s3", &s3, ("AWS_CA_BUNDLE", "trusted/own.pem")),
        ("s3", &s3, ("SSL_CERT_DIR", "trusted")),
    ] {
        assert!(read(kind, arguments, &root.env(&[])).unwrap_err().contains("certificate"), "{kind}");
        read(kind, arguments, &root.env(&[variable])).unwrap();
    }
}
