//! A package's URL, and the arguments in it that are meant for the installer.

use url::Url;

use super::source::split_forced_scheme;
use crate::archive::Format;
use crate::error::{Error, Result};

pub struct Address {
    /// The `git` of `git::URL`, or else the URL's scheme.
    pub kind: String,
    pub url: Url,
}

impl Address {
    pub fn parse(package: &str) -> Result<Address> {
        let (forced, url) = split_forced_scheme(package);
        let url =
            Url::parse(url).map_err(|error| Error::Unavailable(format!("its address is not a valid URL: {error}")))?;
        Ok(Address { kind: forced.unwrap_or(url.scheme()).to_owned(), url })
    }

    /// Removes an argument from the URL. The others stay as written, since they may be signed.
    pub fn take(&mut self, name: &str) -> Option<String> {
        let value = self.url.query_pairs().find(|(key, _)| key == name)?.1.into_owned();
        let rest =
            Vec::from_iter(self.url.query()?.split('&').filter(|pair| pair.split('=').next() != Some(name))).join("&");
        self.url.set_query(Some(rest.as_str()).filter(|rest| !rest.is_empty()));
        Some(value).filter(|value| !value.is_empty())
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
