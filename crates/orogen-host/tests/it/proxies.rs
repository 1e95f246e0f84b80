use orogen_host::http::{self, Client, Route, Settings};
use orogen_testkit::registry::{Reply, Server};
use orogen_testkit::servers::{Answer, Certificates, Tunnel, Web};

use crate::Scratch;

/// Leads to this machine without being a loopback address, so proxies apply to it.
const OUTSIDE: &str = "0.0.0.0";

/// A server, and two proxies that answer in its place.
struct Servers {
    origin: Server,
    first: Server,
    second: Server,
}

impl Servers {
    fn start() -> Servers {
        let servers = Servers { origin: Server::plain(), first: Server::plain(), second: Server::plain() };
        servers.origin.serve("/", Reply::bytes("origin"));
        for host in [OUTSIDE, "127.0.0.1", "localhost"] {
            servers.first.serve(&servers.url(host), Reply::bytes("first"));
            servers.second.serve(&servers.url(host), Reply::bytes("second"));
        }
        servers
    }

    fn url(&self, host: &str) -> String {
        self.origin.url("/").replace("127.0.0.1", host)
    }

    fn who_answers(&self, host: &str, variables: &[(&str, &str)], route: Option<Route>) -> String {
        let client = Client::new(&Scratch::new().env(variables), Settings { route, ..Settings::default() }).unwrap();
        String::from_utf8(http::send(client.get(self.url(host))).unwrap().body).unwrap()
    }
}

#[test]
fn the_variables_choose_the_proxy() {
    let servers = Servers::start();
    let (first, second) = (&*servers.first.url(""), &*servers.second.host());
    let cases: [(&[_], _); _] = [
        (&[], "origin"),
        (&[("HTTP_PROXY", first)], "first"),
        (&[("http_proxy", second)], "second"),
        (&[("HTTP_PROXY", first), ("http_proxy", second)], "first"),
        (&[("HTTP_PROXY", ""), ("http_proxy", second)], "second"),
        (&[("HTTPS_PROXY", first)], "origin"),
        (&[("all_proxy", second)], "second"),
        (&[("http_proxy", first), ("ALL_PROXY", second)], "first"),
        (&[("HTTP_PROXY", "http://["), ("ALL_PROXY", second)], "second"),
        (&[("HTTP_PROXY", first), ("NO_PROXY", "other.test, 0.0.0.0")], "origin"),
        (&[("ALL_PROXY", first), ("no_proxy", "0.0.0.0/8")], "origin"),
        (&[("HTTP_PROXY", first), ("NO_PROXY", "other.test")], "first"),
        (&[("HTTP_PROXY", first), ("REQUEST_METHOD", "GET")], "origin"),
    ];
    for (variables, expected) in cases {
        assert_eq!(servers.who_answers(OUTSIDE, variables, None), expected, "{variables:?}");
    }
}

#[test]
fn loopback_is_direct_unless_a_route_says_otherwise() {
    let servers = Servers::start();
    let variables = [("HTTP_PROXY", &*servers.first.url(""))];
    for host in ["127.0.0.1", "localhost"] {
        assert_eq!(servers.who_answers(host, &variables, None), "origin");
        assert_eq!(servers.who_answers(host, &variables, Some(Route::Through(servers.second.url("")))), "second");
    }
    assert_eq!(servers.who_answers(OUTSIDE, &variables, Some(Route::Direct)), "origin");
}

#[test]
fn a_proxy_gets_the_login_in_its_address() {
    let servers = Servers::start();
    servers.who_answers(OUTSIDE, &[("HTTP_PROXY", &format!("http://me:p%40ss@{}", servers.first.host()))], None);
    assert_eq!(servers.first.received("/")[0].headers["proxy-authorization"], "Basic bWU6cEBzcw==");
}

#[test]
fn https_goes_through_a_tunnel() {
    let (scratch, certificates) = (Scratch::new(), Certificates::get());
    scratch.write("authority.pem", &certificates.authority);
    let web = Web::start(Some(certificates.server_config(false)), |call| {
        Answer::new(200, call.header("user-agent").to_owned())
    });
    let proxy = Tunnel::https_proxy(web.address.port());
    let env = scratch.env(&[
        ("https_proxy", &proxy.address.to_string()),
        ("SSL_CERT_FILE", "authority.pem"),
        ("TF_APPEND_USER_AGENT", " ci/7 "),
    ]);
    let response = http::send(Client::new(&env, Settings::default()).unwrap().get("https://storage.google.test/"));
    assert_eq!(response.unwrap().body, concat!("Orogen/", env!("CARGO_PKG_VERSION"), " ci/7").as_bytes());
}
