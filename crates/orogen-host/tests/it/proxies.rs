use orogen_host::http::{self, Client, Error, Proxies, Proxy, Route, Settings};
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
        (&[("all_proxy", second), ("ALL_PROXY", second)], "origin"),
        (&[("HTTP_PROXY", "http://["), ("http_proxy", second)], "origin"),
        (&[("HTTP_PROXY", first), ("NO_PROXY", "*")], "origin"),
        (&[("HTTP_PROXY", first), ("NO_PROXY", "other.test"), ("no_proxy", "*")], "first"),
        (&[("HTTP_PROXY", first), ("NO_PROXY", "other.test, 0.0.0.0")], "origin"),
        (&[("HTTP_PROXY", first), ("no_proxy", "0.0.0.0/8")], "origin"),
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

#[test]
fn a_socks_proxy_looks_the_name_up() {
    let (scratch, certificates) = (Scratch::new(), Certificates::get());
    scratch.write("authority.pem", &certificates.authority);
    let web = Web::start(Some(certificates.server_config(false)), |_| Answer::new(200, "reached"));
    let proxy = Tunnel::socks_proxy(web.address.port());
    for scheme in ["socks5", "socks5h", "SOCKS5"] {
        let address = format!("{scheme}://{}", proxy.address);
        let env = scratch.env(&[("HTTPS_PROXY", &address), ("SSL_CERT_FILE", "authority.pem")]);
        let response = http::send(Client::new(&env, Settings::default()).unwrap().get("https://storage.google.test/"));
        assert_eq!(response.unwrap().body, b"reached");
    }
}

#[test]
fn a_proxy_of_an_unknown_kind_is_named_and_not_bypassed() {
    let servers = Servers::start();
    for name in ["HTTP_PROXY", "http_proxy"] {
        let env = Scratch::new().env(&[(name, "socks://me:hunter2@127.0.0.1:1")]);
        let client = Client::new(&env, Settings::default()).unwrap();
        let error: Error = http::send(client.get(servers.url(OUTSIDE))).err().unwrap();
        assert_eq!(error.to_string(), format!("{name} is not an http, https or socks5 URL"));
        assert!(!error.is_transient() && servers.origin.received("/").is_empty());
    }
}

#[test]
fn a_proxy_of_an_unknown_kind_is_harmless_while_it_is_not_used() {
    let (servers, odd) = (Servers::start(), "socks://127.0.0.1:1");
    let first = &*servers.first.url("");
    assert_eq!(servers.who_answers(OUTSIDE, &[("HTTPS_PROXY", odd), ("HTTP_PROXY", first)], None), "first");
    assert_eq!(servers.who_answers(OUTSIDE, &[("HTTP_PROXY", odd), ("NO_PROXY", OUTSIDE)], None), "origin");
    assert_eq!(servers.who_answers("127.0.0.1", &[("HTTP_PROXY", odd)], None), "origin");
}

#[test]
fn exceptions_mean_what_they_do_to_the_peers() {
    let is_direct = |except: &str, url: &str| {
        let proxy = Some(Proxy { address: "proxy.test:3128".into(), setting: "any".into() });
        let proxies = Proxies { http: proxy.clone(), https: proxy, except: Some(except.into()) };
        proxies.for_url(&url.parse().unwrap()).unwrap().is_none()
    };
    // The list, URLs that are reached directly, and URLs that are not.
    let cases: [(_, &[_], &[_]); _] = [
        ("", &["http://localhost", "https://127.8.0.1", "http://[::1]:80"], &["http://a.localhost", "http://10.0.0.1"]),
        ("a.test, *", &["https://b.test", "http://10.0.0.1", "http://[2001:db8::1]"], &[]),
        (" ,A.test", &["https://a.test", "http://x.y.a.test:81"], &["https://ba.test", "https://a.test.org"]),
        (".a.test", &["https://x.a.test"], &["https://a.test"]),
        ("*.a.test", &["https://x.a.test"], &["https://a.test"]),
        ("*a.test,x.*.test", &[], &["https://a.test", "https://ba.test", "https://x.a.test"]),
        ("a.test:443", &["https://a.test", "http://x.a.test:443"], &["http://a.test", "https://a.test:8443"]),
        ("a.test:http,:80", &[], &["http://a.test"]),
        ("10.1.2.3", &["http://10.1.2.3:81"], &["http://10.1.2.30"]),
        ("10.1.2.3:80", &["http://10.1.2.3"], &["https://10.1.2.3"]),
        ("10.1.2.3/8", &["https://10.200.0.1:81"], &["https://11.0.0.1", "https://a.test"]),
        ("2.3,.2.3,10.1.*", &[], &["http://10.1.2.3"]),
        ("2001:db8::1", &["http://[2001:db8:0::1]:81"], &["http://[2001:db8::2]"]),
        ("[2001:db8::1]:81", &["http://[2001:db8::1]:81"], &["http://[2001:db8::1]"]),
        ("2001:db8::/32", &["http://[2001:db8:1::1]"], &["http://[2001:db9::1]"]),
        ("bücher.test", &["https://xn--bcher-kva.test"], &["https://bucher.test"]),
        ("https://a.test,b.test c.test", &[], &["https://a.test", "https://b.test"]),
    ];
    for (except, direct, proxied) in cases {
        for url in direct {
            assert!(is_direct(except, url), "{except:?} should cover {url}");
        }
        for url in proxied {
            assert!(!is_direct(except, url), "{except:?} should not cover {url}");
        }
    }
}
