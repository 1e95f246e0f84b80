//! Which proxy a request goes through.

use reqwest::{NoProxy, Proxy};

use super::Error;
use crate::Env;

/// As in the peers, these are never reached through a proxy that is chosen by URL.
const LOOPBACK: &str = "localhost,127.0.0.0/8,::1";

/// How a client's requests leave the machine.
#[derive(Clone)]
pub enum Route {
    Direct,
    /// Every request goes through the proxy at this address.
    Through(String),
    ByUrl(Proxies),
}

/// The addresses of proxies, which may hold a user and a password.
#[derive(Clone, Default)]
pub struct Proxies {
    pub http: Option<String>,
    pub https: Option<String>,
    /// For a scheme that has no proxy of its own.
    pub all: Option<String>,
    /// The domains, addresses and networks that are reached directly, with commas between them.
    pub except: Option<String>,
}

impl Proxies {
    /// From `HTTP_PROXY`, `HTTPS_PROXY`, `ALL_PROXY` and `NO_PROXY`, or else the same names in small letters.
    /// An address that is not a URL counts as unset.
    pub fn from_env(env: &Env) -> Proxies {
        let variable = |name: &str| env.var(name).or_else(|| env.var(&name.to_ascii_lowercase())).map(str::to_owned);
        let address = |name| variable(name).filter(|address| Proxy::all(address).is_ok());
        // A CGI program gets `HTTP_PROXY` from a header that anyone can send.
        let is_cgi = env.var("REQUEST_METHOD").is_some();
        Proxies {
            http: if is_cgi { None } else { address("HTTP_PROXY") },
            https: address("HTTPS_PROXY"),
            all: address("ALL_PROXY"),
            except: variable("NO_PROXY"),
        }
    }
}

impl Route {
    /// The first one that fits a request is used.
    pub(super) fn proxies(&self) -> Result<Vec<Proxy>, Error> {
        let proxies = match self {
            Route::Direct => Ok(Vec::new()),
            Route::Through(address) => Proxy::all(address).map(|proxy| vec![proxy]),
            Route::ByUrl(Proxies { http, https, all, except }) => {
                let direct = NoProxy::from_string(&format!("{LOOPBACK},{}", except.as_deref().unwrap_or_default()));
                let given =
                    [http.as_ref().map(Proxy::http), https.as_ref().map(Proxy::https), all.as_ref().map(Proxy::all)];
                given.into_iter().flatten().map(|proxy| Ok(proxy?.no_proxy(direct.clone()))).collect()
            }
        };
        proxies.map_err(|_: reqwest::Error| Error::ProxyAddress)
    }
}
