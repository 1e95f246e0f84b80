//! Which proxy a request goes through.

use reqwest::Proxy;
use reqwest::blocking::ClientBuilder;
use url::Url;

use super::Error;
use super::exceptions::is_excepted;
use crate::Env;

/// How a client's requests leave the machine.
#[derive(Clone)]
pub enum Route {
    Direct,
    /// Every request goes through the proxy at this address.
    Through(String),
    ByUrl(Proxies),
    /// Every request goes to this Unix socket, whatever its host.
    #[cfg(unix)]
    Socket(std::path::PathBuf),
}

/// The addresses of proxies, which may hold a user and a password.
#[derive(Clone, Default)]
pub struct Proxies {
    pub http: Option<String>,
    pub https: Option<String>,
    /// The domains, addresses and networks that are reached directly, with commas between them. Loopback always is.
    pub except: Option<String>,
}

impl Proxies {
    /// From `HTTP_PROXY`, `HTTPS_PROXY` and `NO_PROXY`, or else the same names in small letters.
    /// As in the peers, an address that is not a URL counts as unset, and `ALL_PROXY` is not read.
    pub fn from_env(env: &Env) -> Proxies {
        let variable = |name: &str| env.var(name).or_else(|| env.var(&name.to_ascii_lowercase())).map(str::to_owned);
        let address = |name| variable(name).filter(|address| as_url(address).is_some());
        // A CGI program gets `HTTP_PROXY` from a header that anyone can send.
        let is_cgi = env.var("REQUEST_METHOD").is_some();
        Proxies {
            http: if is_cgi { None } else { address("HTTP_PROXY") },
            https: address("HTTPS_PROXY"),
            except: variable("NO_PROXY"),
        }
    }

    /// The proxy for a request, or `None` if it goes directly.
    pub fn for_url(&self, url: &Url) -> Result<Option<Url>, Error> {
        if is_excepted(self.except.as_deref().unwrap_or_default(), url) {
            return Ok(None);
        }
        let address = if url.scheme() == "https" { &self.https } else { &self.http };
        address.as_deref().map(proxy_url).transpose()
    }
}

impl Route {
    pub(super) fn configure(self, builder: ClientBuilder) -> Result<ClientBuilder, Error> {
        // Otherwise the library would read the process's variables.
        let builder = builder.no_proxy();
        match self {
            Route::Direct => Ok(builder),
            Route::Through(address) => Ok(builder.proxy(Proxy::all(proxy_url(&address)?)?)),
            Route::ByUrl(proxies) => {
                // Later, the library could only go round a proxy that it cannot use.
                for address in proxies.http.iter().chain(&proxies.https) {
                    proxy_url(address)?;
                }
                Ok(builder.proxy(Proxy::custom(move |url| proxies.for_url(url).ok().flatten())))
            }
            #[cfg(unix)]
            Route::Socket(path) => Ok(builder.unix_socket(path)),
        }
    }
}

/// An address without a scheme is that of an HTTP proxy.
fn as_url(address: &str) -> Option<Url> {
    let url = if address.contains("://") { Url::parse(address) } else { Url::parse(&format!("http://{address}")) };
    url.ok().filter(Url::has_host)
}

fn proxy_url(address: &str) -> Result<Url, Error> {
    let mut url = as_url(address).ok_or(Error::ProxyAddress)?;
    match url.scheme() {
        "http" | "https" | "socks5h" => {}
        // The peers leave names for the proxy to look up, which the library does under this scheme only.
        "socks5" => url.set_scheme("socks5h").map_err(|()| Error::ProxyAddress)?,
        _ => return Err(Error::ProxyAddress),
    }
    Ok(url)
}
