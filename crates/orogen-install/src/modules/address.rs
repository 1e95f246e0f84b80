//! A package's URL, and the arguments in it that are meant for the installer.

use url::{Position, Url};

use super::source::split_forced_scheme;
use crate::archive::Format;
use crate::error::{Error, Result};

pub struct Address {
    /// The `git` of `git::URL`, or else the URL's scheme.
    pub kind: String,
    pub url: Url,
    /// The URL up to its query, before parsing folded its case or dropped its port.
    written: String,
}

impl Address {
    pub fn parse(package: &str) -> Result<Address> {
        let (forced, url) = split_forced_scheme(package);
        let written = for_git(url.split(['?', '#']).next().unwrap_or_default());
        let url =
            Url::parse(url).map_err(|error| Error::Unavailable(format!("its address is not a valid URL: {error}")))?;
        Ok(Address { kind: forced.unwrap_or(url.scheme()).to_owned(), url, written })
    }

    /// Removes an argument from the URL. The others stay as written, since they may be signed.
    pub fn take(&mut self, name: &str) -> Option<String> {
        let value = self.url.query_pairs().find(|(key, _)| key == name)?.1.into_owned();
        let rest =
            Vec::from_iter(self.url.query()?.split('&').filter(|pair| pair.split('=').next() != Some(name))).join("&");
        self.url.set_query(Some(rest.as_str()).filter(|rest| !rest.is_empty()));
        Some(value).filter(|value| !value.is_empty())
    }

    /// The URL as the user spelled it, without the arguments that were taken. Git matches `insteadOf` rules by text.
    pub fn as_written(&self) -> String {
        // Parsing drops or changes these, so what was checked of the URL might not hold for the text.
        if self.written.contains(|letter: char| letter.is_whitespace() || letter.is_control() || letter == '\\') {
            return self.url.to_string();
        }
        format!("{}{}", self.written, &self.url[Position::AfterPath..])
    }

    pub fn written_password(&self) -> Option<&str> {
        let authority = self.written.split_once("://")?.1.split('/').next()?;
        Some(authority.rsplit_once('@')?.0.split_once(':')?.1)
    }

    /// The archive format that the `archive` argument or the path's extension names.
    pub fn take_format(&mut self) -> Result<Option<Format>> {
        match self.take("archive") {
            None => Ok(Format::of(self.url.path())),
            Some(name) if name == "false" => Ok(None),
            Some(name) => Format::of(&format!(".{name}"))
                .map(Some)
                .ok_or_else(|| Error::Unavailable(format!("{name:?} is not a supported archive format"))),
        }
    }
}

/// Changes only what git would misread, as the peers do: a scheme in capitals, a space, and an `@` within the login.
fn for_git(written: &str) -> String {
    let Some((scheme, rest)) = written.split_once(':') else { return written.to_owned() };
    let rest = rest.replace(' ', "%20");
    let authority = rest.strip_prefix("//").and_then(|rest| rest.split('/').next()).unwrap_or_default();
    let in_login = authority.matches('@').count().saturating_sub(1);
    format!("{}:{}", scheme.to_ascii_lowercase(), rest.replacen('@', "%40", in_login))
}
