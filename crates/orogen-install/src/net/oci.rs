//! The reading half of the OCI Distribution protocol.

use std::cell::RefCell;

use orogen_host::http::StatusCode;
use serde::Deserialize;
use url::Url;

use super::{Answer, Network, Request, oci_auth};
use crate::error::{Error, Result};
use crate::hash::sha256_hex;

const MANIFEST_TYPES: &str = "application/vnd.oci.image.index.v1+json, application/vnd.oci.image.manifest.v1+json";
const ZIP_TYPE: &str = "archive/zip";
const MAX_TAG_PAGES: usize = 1000;

/// An image index or an image manifest.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Manifest {
    artifact_type: Option<String>,
    #[serde(default)]
    pub manifests: Vec<Descriptor>,
    #[serde(default)]
    layers: Vec<Descriptor>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Descriptor {
    media_type: String,
    pub artifact_type: Option<String>,
    pub digest: String,
    pub platform: Option<OciPlatform>,
}

#[derive(Deserialize)]
pub struct OciPlatform {
    pub os: String,
    pub architecture: String,
}

pub struct Repository<'a> {
    network: &'a Network<'a>,
    registry: String,
    name: String,
    base: Url,
    /// What the registry last accepted.
    authorization: RefCell<Vec<(String, String)>>,
}

impl<'a> Repository<'a> {
    /// Opens `REGISTRY/NAME`.
    pub fn open(network: &'a Network<'a>, address: &str) -> Result<Repository<'a>> {
        let invalid = || {
            Error::Unavailable(format!("{address:?} is not an OCI repository address such as example.com/team/name"))
        };
        let (registry, name) =
            address.split_once('/').filter(|(_, name)| name.split('/').all(is_reference)).ok_or_else(invalid)?;
        let registry = crate::normalize_host(registry).ok_or_else(invalid)?;
        let host = if registry == "docker.io" { "registry-1.docker.io" } else { &registry };
        let base = Url::parse(&format!("https://{host}/v2/{name}/")).map_err(|_| invalid())?;
        Ok(Repository { network, registry, name: name.to_owned(), base, authorization: RefCell::default() })
    }

    /// `None` if there is no such repository.
    pub fn tags(&self) -> Result<Option<Vec<String>>> {
        #[derive(Deserialize)]
        struct Page {
            tags: Option<Vec<String>>,
        }
        let mut tags = Vec::new();
        let mut url = self.url("tags", "list")?;
        for _ in 0..MAX_TAG_PAGES {
            let Some(answer) = self.fetch(url)?.found()? else { return Ok(None) };
            tags.extend(answer.json::<Page>()?.tags.into_iter().flatten());
            let next = answer.header("link").and_then(|link| link.strip_prefix('<')?.split_once('>'));
            let Some((next, _)) = next else { return Ok(Some(tags)) };
            url = answer.link(next)?;
        }
        Err(Error::answer(&self.base, "its list of tags does not end"))
    }

    /// The manifest that a tag or digest names, which must be of the given kind.
    pub fn manifest(&self, reference: &str, artifact_type: &str) -> Result<Option<Manifest>> {
        let Some(answer) = self.fetch(self.url("manifests", reference)?)?.found()? else { return Ok(None) };
        if reference.contains(':') && sha256_of(reference)? != sha256_hex(&answer.body) {
            return Err(Error::Untrusted(format!("the manifest {reference} does not match its digest")));
        }
        let manifest: Manifest = answer.json()?;
        match manifest.artifact_type.as_deref() {
            Some(found) if found == artifact_type => Ok(Some(manifest)),
            found => {
                Err(answer
                    .invalid(format!("its artifact type is {:?}, not {artifact_type:?}", found.unwrap_or_default())))
            }
        }
    }

    /// The request for a manifest's one zip archive, and the SHA-256 it must have.
    pub fn zip_layer(&self, manifest: &Manifest) -> Result<(Request, String)> {
        match manifest.layers.iter().filter(|layer| layer.media_type == ZIP_TYPE).collect::<Vec<_>>()[..] {
            [layer] => Ok((self.request(self.url("blobs", &layer.digest)?), sha256_of(&layer.digest)?.to_owned())),
            _ => Err(Error::answer(&self.base, format!("the manifest must have exactly one layer of type {ZIP_TYPE}"))),
        }
    }

    fn url(&self, kind: &str, reference: &str) -> Result<Url> {
        let url = self.base.join(&format!("{kind}/{reference}")).ok().filter(|_| is_reference(reference));
        url.ok_or_else(|| Error::Unavailable(format!("{reference:?} is not an OCI tag or digest")))
    }

    fn request(&self, url: Url) -> Request {
        let secret_headers =
            if url.origin() == self.base.origin() { self.authorization.borrow().clone() } else { Vec::new() };
        Request { secret_headers, ..Request::new(url) }
    }

    fn fetch(&self, url: Url) -> Result<Answer> {
        let attempt = || self.network.fetch(&Request { accept: MANIFEST_TYPES, ..self.request(url.clone()) });
        let answer = attempt()?;
        if answer.status != StatusCode::UNAUTHORIZED || answer.url.origin() != self.base.origin() {
            return Ok(answer);
        }
        self.authorization
            .replace(oci_auth::meet_challenge(self.network, &self.registry, &self.name, &answer)?.secret_headers);
        attempt()
    }
}

fn is_reference(text: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_alphanumeric() || c == '_')
        && text.chars().all(|c| c.is_ascii_alphanumeric() || "._-:".contains(c))
}

fn sha256_of(digest: &str) -> Result<&str> {
    digest.strip_prefix("sha256:").ok_or_else(|| {
        Error::Unavailable(format!("the digest {digest:?} is not a SHA-256 one, the only kind supported"))
    })
}
