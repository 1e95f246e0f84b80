//! Passwords for packages, from the user's `.netrc`.

use orogen_addr::Dialect;
use url::Url;

use super::{Network, Request};
use crate::error::Result;
use crate::host::host_of;
use crate::{files, user};

impl Network<'_> {
    /// The request for a provider's archive. Of the peers, only Terraform looks in `.netrc` for it.
    pub(crate) fn provider_request(&self, url: Url) -> Result<Request> {
        if self.config.dialect == Dialect::Terraform { self.netrc_request(url) } else { Ok(Request::new(url)) }
    }

    /// A request with the login that `.netrc` holds for the URL's host, unless the URL has its own.
    pub(crate) fn netrc_request(&self, url: Url) -> Result<Request> {
        let env = &self.config.env;
        let path = user::path_in(env, "NETRC")
            .or_else(|| Some(user::home(env)?.join(if cfg!(windows) { "_netrc" } else { ".netrc" })));
        let text = path.map(|path| files::read_text(&path)).transpose()?.flatten().unwrap_or_default();
        let login = find_login(&text, [&host_of(&url), url.host_str().unwrap_or_default()])
            .filter(|_| url.username().is_empty());
        Ok(match login {
            Some((username, password)) => Request::new(url).basic(username, password),
            None => Request::new(url),
        })
    }
}

fn find_login<'a>(text: &'a str, hosts: [&str; 2]) -> Option<(&'a str, &'a str)> {
    let mut words = text.lines().filter(|line| !line.trim_start().starts_with('#')).flat_map(str::split_whitespace);
    let mut found: Option<(&str, &str)> = None;
    while let Some(word) = words.next() {
        match (word, &mut found) {
            ("machine" | "default", Some(_)) => break,
            ("machine", None) => found = hosts.contains(&words.next()?).then_some(("", "")),
            ("default", None) => found = Some(("", "")),
            ("login", Some(login)) => login.0 = words.next()?,
            ("password", Some(login)) => login.1 = words.next()?,
            ("login" | "password" | "account", _) => drop(words.next()),
            _ => {}
        }
    }
    found
}
