//! Which proxy a request goes through.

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

#[derive(Clone)]
pub struct Proxy {
    /// It may hold a user and a password.
    pub address: String,
    /// The variable or argument that gave it, for an error to name.
    pub setting: String,
}

#[derive(Clone, Default)]
pub struct Proxies {
    pub http: Option<Proxy>,
    pub https: Option<Proxy>,
    /// The domains, addresses and networks that are reached directly, with commas between them. Loopback always is.
    pub except: Option<String>,
}

impl Proxies {
    /// From `HTTP_PROXY`, `HTTPS_PROXY` and `NO_PROXY`, or else the same names in small letters.
    /// As in the peers, an address that is not a URL counts as unset, and `ALL_PROXY` is not read.
    pub fn from_env(env: &Env) -> Proxies {
        let variable = |name: &str| {
            let spellings = [name.to_owned(), name.to_ascii_lowercase()];
            spellings.into_iter().find_map(|name| Some((env.var(&name)?.to_owned(), name)))
        };
        let proxy = |name| {
            let (address, setting) = variable(name)?;
            as_url(&address).map(|_| Proxy { address, setting })
        };
        // A CGI program gets `HTTP_PROXY` from a header that anyone can send.
        let is_cgi = env.var("REQUEST_METHOD").is_some();
        Proxies {
            http: if is_cgi { None } else { proxy("HTTP_PROXY") },
            https: proxy("HTTPS_PROXY"),
            except: variable("NO_PROXY").map(|(list, _)| list),
        }
    }

    /// The proxy for a request, or `None` if it goes directly.
    pub fn for_url(&self, url: &Url) -> Result<Option<Url>, Error> {
        if is_excepted(self.except.as_deref().unwrap_or_default(), url) {
            return Ok(None);
        }
        let proxy = if url.scheme() == "https" { &self.https } else { &self.http };
        proxy.as_ref().map(|proxy| proxy_url(&proxy.address, &proxy.setting)).transpose()
    }
}

impl Route {
    pub(super) fn configure(self, builder: ClientBuilder) -> Result<ClientBuilder, Error> {
        // Otherwise the library would read the process's variables.
        let builder = builder.no_proxy();
        match self {
            Route::Direct => Ok(builder),
            Route::Through(address) => {
                Ok(builder.proxy(reqwest::Proxy::all(proxy_url(&address, "the proxy's address")?)?))
            }
            // The library could only go round a proxy that it cannot use, so the client holds such requests back.
            Route::ByUrl(proxies) => {
                Ok(builder.proxy(reqwest::Proxy::custom(move |url| proxies.for_url(url).ok().flatten())))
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

fn proxy_url(address: &str, setting: &str) -> Result<Url, Error> {
    let unusable = || Error::ProxyAddress(setting.to_owned());
    let mut url = as_url(address).ok_or_else(unusable)?;
    match url.scheme() {
        "http" | "https" | "socks5h" => {}
        // The peers leave names for the proxy to look up, which the library does under this scheme only.
        "socks5" => url.set_scheme("socks5h").map_err(|()| unusable())?,
        _ => return Err(unusable()),
    }
    Ok(url)
}
