use std::cell::Cell;

use orogen_host::http::{self, Client, Error, Settings};
use orogen_host::tls::{self, Check, Tls};
use orogen_host::{Env, Retry};
use orogen_testkit::registry::{Server, authority_pem};
use orogen_testkit::servers::{Answer, Certificates, Web};

use crate::Scratch;

fn trusts(env: &Env, tls: Tls, server: &Server) -> bool {
    let client = Client::new(env, Settings { tls, ..Settings::default() }).unwrap();
    match http::send(client.get(server.url("/"))) {
        Ok(_) => true,
        Err(Error::Request(error)) if tls::is_refusal(&error) => false,
        Err(error) => panic!("{error}"),
    }
}

/// Holds `right/ca.pem`, which signs for [`Server::start`], and `wrong/ca.pem`.
fn with_authorities() -> Scratch {
    let scratch = Scratch::new();
    scratch.write("right/ca.pem", &authority_pem());
    scratch.write("wrong/ca.pem", &Certificates::get().authority);
    scratch
}

#[test]
fn each_environment_names_its_own_authorities() {
    let (scratch, server) = (with_authorities(), Server::start());
    let trusts_with = |variables: &[_]| trusts(&scratch.env(variables), Tls::default(), &server);
    assert!(trusts_with(&[("SSL_CERT_FILE", "right/ca.pem")]));
    assert!(!trusts_with(&[("SSL_CERT_FILE", "wrong/ca.pem")]));
    assert!(!trusts_with(&[]));
    if cfg!(target_os = "linux") {
        assert!(trusts_with(&[("SSL_CERT_FILE", "wrong/ca.pem"), ("SSL_CERT_DIR", "absent:right")]));
        assert!(!trusts_with(&[("SSL_CERT_DIR", "wrong")]));
    }
}

#[test]
fn settings_replace_the_authorities_or_add_to_them() {
    let (scratch, server) = (with_authorities(), Server::start());
    let (right, wrong) = (Some(authority_pem()), Some(Certificates::get().authority.clone()));
    let env = scratch.env(&[("SSL_CERT_FILE", "right/ca.pem")]);
    assert!(!trusts(&env, Tls { authorities: wrong.clone(), ..Tls::default() }, &server));
    assert!(trusts(&env, Tls { extra_authorities: wrong, ..Tls::default() }, &server));
    let env = scratch.env(&[("SSL_CERT_FILE", "wrong/ca.pem")]);
    assert!(trusts(&env, Tls { authorities: right.clone(), ..Tls::default() }, &server));
    assert!(trusts(&env, Tls { extra_authorities: right, ..Tls::default() }, &server));
}

#[test]
fn a_check_may_leave_out_the_name_or_everything() {
    let (scratch, server) = (with_authorities(), Server::start());
    let misnamed = |check| Tls { check, server_name: Some("other.test".into()), ..Tls::default() };
    let (right, wrong) =
        (scratch.env(&[("SSL_CERT_FILE", "right/ca.pem")]), scratch.env(&[("SSL_CERT_FILE", "wrong/ca.pem")]));
    assert!(!trusts(&right, misnamed(Check::IssuerAndName), &server));
    assert!(trusts(&right, misnamed(Check::Issuer), &server));
    assert!(!trusts(&wrong, misnamed(Check::Issuer), &server));
    assert!(trusts(&wrong, misnamed(Check::Nothing), &server));
}

#[test]
fn a_self_signed_certificate_is_trusted_only_where_it_is_listed() {
    let (scratch, (server, certificate), (stranger, _)) =
        (Scratch::new(), Server::self_signed(), Server::self_signed());
    scratch.write("own.pem", &certificate);
    let env = scratch.env(&[("SSL_CERT_FILE", "own.pem")]);
    assert!(trusts(&env, Tls::default(), &server));
    assert!(!trusts(&env, Tls::default(), &stranger));
    assert!(!trusts(&env, Tls { server_name: Some("other.test".into()), ..Tls::default() }, &server));
}

#[test]
fn a_self_signed_certificate_may_be_listed_in_a_directory_or_a_setting() {
    let (scratch, (server, certificate)) = (Scratch::new(), Server::self_signed());
    scratch.write("trusted/any name", &certificate);
    assert!(trusts(&scratch.env(&[("SSL_CERT_DIR", "trusted")]), Tls::default(), &server));
    let env = scratch.env(&[]);
    assert!(trusts(&env, Tls { authorities: Some(certificate.clone()), ..Tls::default() }, &server));
    assert!(trusts(&env, Tls { extra_authorities: Some(certificate), ..Tls::default() }, &server));
}

#[test]
fn a_listed_certificate_needs_no_issuer_but_must_be_in_date() {
    let is_trusted = |certificates: &Certificates| {
        let web = Web::start(Some(certificates.server_config(false)), |_| Answer::new(200, ""));
        let tls = Tls { authorities: Some(certificates.server.clone()), ..Tls::default() };
        let client = Client::new(&Scratch::new().env(&[]), Settings { tls, ..Settings::default() }).unwrap();
        http::send(client.get(&web.url)).is_ok()
    };
    assert!(is_trusted(Certificates::get()));
    assert!(!is_trusted(&Certificates::expired()));
}

#[test]
#[cfg(target_os = "linux")]
fn the_file_and_the_directories_each_replace_their_own_default() {
    let scratch = with_authorities();
    let found = |variables: &[_]| tls::system_authorities(&scratch.env(variables));
    let own = tls::authorities_in(authority_pem().as_bytes());
    assert_eq!(own.len(), 1);
    assert_eq!(found(&[("SSL_CERT_FILE", "right/ca.pem"), ("SSL_CERT_DIR", "absent")]), own);
    let usual = found(&[]).len();
    assert!(found(&[("SSL_CERT_FILE", "right/ca.pem")]).len() > usual.min(1));
    assert!(found(&[("SSL_CERT_DIR", "right")]).len() > usual.min(1));
}

#[test]
fn the_authorities_are_read_by_the_first_handshake() {
    let (scratch, plain, secure) = (Scratch::new(), Server::plain(), Server::start());
    let client = Client::new(&scratch.env(&[("SSL_CERT_FILE", "late.pem")]), Settings::default()).unwrap();
    http::send(client.get(plain.url("/"))).unwrap();
    scratch.write("late.pem", &authority_pem());
    assert_eq!(http::send(client.get(secure.url("/"))).unwrap().status, 404);
}

#[test]
fn a_refused_certificate_is_not_retried_and_the_url_is_not_quoted() {
    let (scratch, server, attempts) = (with_authorities(), Server::start(), Cell::new(0));
    let client = Client::new(&scratch.env(&[("SSL_CERT_FILE", "wrong/ca.pem")]), Settings::default()).unwrap();
    let outcome = Retry::default().send::<Error>(|| {
        attempts.set(attempts.get() + 1);
        Ok(client.get(server.url("/?signature=hunter2")))
    });
    let message = outcome.err().unwrap().to_string();
    assert!(message.contains("certificate") && !message.contains("hunter2"), "{message}");
    assert_eq!(attempts.get(), 1);
}

#[test]
fn a_bundle_is_read_past_whatever_is_damaged() {
    let (scratch, server, good) = (Scratch::new(), Server::start(), authority_pem());
    let block = |body| format!("-----BEGIN CERTIFICATE-----\n{body}\n-----END CERTIFICATE-----\n");
    let other = &Certificates::get().authority;
    for before in [
        b"# Autorit\xe9\n".to_vec(),
        block("AA!A").into(),
        block("AAAA").into(),
        format!("{}\n", &other[..200]).into(),
        format!("# {other}").into(),
        "\u{feff}".into(),
        "# joined\n\u{feff}".into(),
    ] {
        let bundle = [&before[..], good.as_bytes()].concat();
        assert!(tls::authorities_in(&before).is_empty());
        assert_eq!(tls::authorities_in(&bundle), tls::authorities_in(good.as_bytes()));
        std::fs::write(scratch.dir.join("ca.pem"), &bundle).unwrap();
        assert!(trusts(&scratch.env(&[("SSL_CERT_FILE", "ca.pem")]), Tls::default(), &server));
        let authorities = Some(String::from_utf8_lossy(&bundle).into_owned());
        assert!(trusts(&scratch.env(&[]), Tls { authorities, ..Tls::default() }, &server));
    }
}
