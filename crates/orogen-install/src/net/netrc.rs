//! Passwords for packages, from the user's `.netrc`.

use std::{fs, io};

use orogen_addr::Dialect;
use url::Url;

use super::{Network, Request};
use crate::error::{IoContext, Result};
use crate::host::host_of;
use crate::user;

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
        let Some(path) = path.filter(|path| path.exists() && !path.is_dir()) else { return Ok(Request::new(url)) };
        if !url.username().is_empty() {
            return Ok(Request::new(url));
        }
        let bytes = fs::read(&path).doing("read", &path)?;
        let host = host_of(&url);
        // This obeys a byte-order mark, and lets comments and other hosts' entries be in any encoding.
        let found = find_login(&encoding_rs::UTF_8.decode(&bytes).0, [&host, url.host_str().unwrap_or_default()]);
        let Some(Entry { login, password, .. }) = found else { return Ok(Request::new(url)) };
        if [&login, &password].iter().any(|text| text.contains(char::REPLACEMENT_CHARACTER)) {
            let fault = io::Error::other(format!("its entry for {host} is not valid UTF-8; save it as UTF-8"));
            return Err(fault).doing("read", &path);
        }
        Ok(Request::new(url).basic(&login, &password))
    }
}

#[derive(Default)]
struct Entry {
    /// `None` in the `default` entry.
    machine: Option<String>,
    login: String,
    password: String,
}

fn find_login(text: &str, hosts: [&str; 2]) -> Option<Entry> {
    let mut entries = parse(text);
    let own = entries.iter().position(|entry| entry.machine.as_deref().is_some_and(|name| hosts.contains(&name)));
    let at = own.or_else(|| entries.iter().position(|entry| entry.machine.is_none()))?;
    Some(entries.swap_remove(at))
}

fn parse(text: &str) -> Vec<Entry> {
    let mut entries: Vec<Entry> = Vec::new();
    // A keyword whose value is still to come, perhaps on a later line.
    let mut keyword: Option<String> = None;
    let mut is_in_macro = false;
    for line in text.lines() {
        let mut rest = line.trim();
        is_in_macro &= !rest.is_empty();
        if rest.starts_with('#') {
            continue;
        }
        // A value may start with `#`.
        while !is_in_macro && !rest.is_empty() && (keyword.is_some() || !rest.starts_with('#')) {
            let (word, after) = quoted_word(rest).unwrap_or_else(|| plain_word(rest));
            rest = after.trim_start();
            match (keyword.take().as_deref(), entries.last_mut()) {
                (Some("machine"), _) => entries.push(Entry { machine: Some(word), ..Entry::default() }),
                (Some("login"), Some(entry)) => entry.login = word,
                (Some("password"), Some(entry)) => entry.password = word,
                (Some(_), _) => {}
                (None, _) => match word.as_str() {
                    "machine" | "login" | "password" | "account" => keyword = Some(word),
                    "default" => entries.push(Entry::default()),
                    "macdef" => is_in_macro = true,
                    _ => {}
                },
            }
        }
    }
    entries
}

fn plain_word(line: &str) -> (String, &str) {
    let (word, rest) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
    (word.to_owned(), rest)
}

/// A word in double quotes, and the rest of the line. `None` if the quotes do not enclose a whole word.
fn quoted_word(line: &str) -> Option<(String, &str)> {
    let mut characters = line.strip_prefix('"')?.chars();
    let mut word = String::new();
    loop {
        match characters.next()? {
            '"' => break,
            '\\' => word.push(characters.next()?),
            other => word.push(other),
        }
    }
    let rest = characters.as_str();
    (rest.is_empty() || rest.starts_with(char::is_whitespace)).then_some((word, rest))
}
