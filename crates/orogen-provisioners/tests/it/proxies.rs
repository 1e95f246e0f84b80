//! Connections through a proxy that follows a script and then relays to the server.

use std::io::{self, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::thread;

use orogen_testkit::sshd::Sshd;
use serde_json::{Value as Json, json};

use crate::{connection, log_in, refusal};

/// A connection through a proxy that expects each request in turn and gives its reply.
fn through(server: &Sshd, scheme: &str, exchanges: Vec<(Vec<u8>, &'static [u8])>) -> Json {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let (proxy_port, port) = (listener.local_addr().unwrap().port(), server.port);
    thread::spawn(move || {
        let (mut client, _) = listener.accept().unwrap();
        for (expected, reply) in exchanges {
            let mut request = vec![0; expected.len()];
            client.read_exact(&mut request).unwrap();
            assert_eq!(request.escape_ascii().to_string(), expected.escape_ascii().to_string());
            client.write_all(reply).unwrap();
        }
        let mut host = TcpStream::connect(("127.0.0.1", port)).unwrap();
        let (mut from_host, mut to_client) = (host.try_clone().unwrap(), client.try_clone().unwrap());
        thread::spawn(move || io::copy(&mut from_host, &mut to_client));
        let _ = io::copy(&mut client, &mut host);
    });
    let proxy = json!({
        "proxy_scheme": scheme,
        "proxy_host": "127.0.0.1",
        "proxy_port": proxy_port,
        "proxy_user_name": "u",
        "proxy_user_password": "p",
    });
    connection(server, proxy)
}

#[test]
fn an_http_proxy_tunnels_or_refuses() {
    let Some(server) = Sshd::start() else { return };
    let host = format!("127.0.0.1:{}", server.port);
    let request = format!("CONNECT {host} HTTP/1.1\r\nhost: {host}\r\nproxy-authorization: Basic dTpw\r\n\r\n");
    let answering = |reply| through(&server, "http", vec![(request.clone().into(), reply)]);
    log_in(&answering(b"HTTP/1.1 200 OK\r\n\r\n")).succeeds();
    assert!(refusal(&answering(b"HTTP/1.1 407 No\r\n\r\n")).contains("407"));
}

#[test]
fn a_socks_proxy_tunnels() {
    let Some(server) = Sshd::start() else { return };
    let exchanges = vec![
        (b"\x05\x02\x00\x02".to_vec(), &b"\x05\x02"[..]),
        (b"\x01\x01u\x01p".to_vec(), b"\x01\x00"),
        ([&b"\x05\x01\x00\x01\x7f\0\0\x01"[..], &server.port.to_be_bytes()].concat(), b"\x05\x00\x00\x01\0\0\0\0\0\0"),
    ];
    log_in(&through(&server, "socks5", exchanges)).succeeds();
}
