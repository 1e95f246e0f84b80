//! Packages in Amazon S3 and Google Cloud Storage.

use std::fs::File;
use std::io::{self, Seek};
use std::path::Path;

use percent_encoding::percent_decode_str;
use serde::Deserialize;
use url::Url;

use super::address::Address;
use crate::error::{Error, IoContext, Result};
use crate::net::{Network, Request};
use crate::{archive, files};

/// The clouds' credential chains, which the caller owns.
pub trait CloudCredentials: Sync {
    /// The headers that sign a GET of an S3 object.
    fn sign_s3(&self, object: &S3Object) -> Result<Vec<(String, String)>, String>;

    /// An OAuth token for Google Cloud Storage, if there are any credentials.
    fn google_token(&self) -> Result<Option<String>, String>;
}

pub struct S3Object {
    pub url: Url,
    pub region: String,
    pub profile: Option<String>,
    /// An access key and its secret, if the source address gives them.
    pub keys: Option<(String, String)>,
    pub session_token: Option<String>,
}

pub(super) fn s3_request(
    network: &Network,
    credentials: &dyn CloudCredentials,
    address: &mut Address,
) -> Result<Request> {
    let mut object = S3Object {
        region: address.take("region").unwrap_or("us-east-1".into()),
        profile: address.take("aws_profile"),
        keys: address.take("aws_access_key_id").zip(address.take("aws_access_key_secret")),
        session_token: address.take("aws_access_token"),
        url: address.url.clone(),
    };
    if let Some((bucket, region)) = address.url.host_str().and_then(parse_s3_host) {
        object.region = region.map_or(object.region, str::to_owned);
        let env = &network.config.env;
        let endpoint = env
            .var("AWS_ENDPOINT_URL_S3")
            .or(env.var("AWS_ENDPOINT_URL"))
            .map(|endpoint| endpoint.trim_end_matches('/').to_owned());
        let endpoint = endpoint.unwrap_or_else(|| format!("https://s3.{}.amazonaws.com", object.region));
        let bucket = bucket.map(|bucket| format!("/{bucket}")).unwrap_or_default();
        object.url = Url::parse(&format!("{endpoint}{bucket}{}", address.url.path()))
            .map_err(|_| Error::Unavailable("the S3 endpoint is not a valid URL".into()))?;
    }
    object.url.set_query(None);
    if let Some(version) = address.take("version") {
        object.url.query_pairs_mut().append_pair("versionId", &version);
    }
    let secret_headers = credentials.sign_s3(&object).map_err(Error::Unavailable)?;
    Ok(Request { secret_headers, ..Request::new(object.url) })
}

/// The bucket and region in `[BUCKET.]s3[.REGION or -REGION].amazonaws.com`.
fn parse_s3_host(host: &str) -> Option<(Option<&str>, Option<&str>)> {
    let name = host.strip_suffix(".amazonaws.com")?;
    let (bucket, region) = match name.rsplit_once(".s3") {
        Some((bucket, region)) => (Some(bucket), region),
        None => (None, name.strip_prefix("s3")?),
    };
    Some((
        bucket,
        region.rsplit('.').next().map(|region| region.trim_start_matches('-')).filter(|region| !region.is_empty()),
    ))
}

/// An object, or a prefix of objects, named as `https://www.googleapis.com/storage/v1/BUCKET/PATH`.
pub(super) struct GcsLocation {
    objects: Url,
    path: String,
    generation: Option<String>,
    token: Option<String>,
}

impl GcsLocation {
    pub fn new(network: &Network, credentials: &dyn CloudCredentials, url: &Url) -> Result<GcsLocation> {
        let invalid = || {
            Error::Unavailable("a GCS address has the form https://www.googleapis.com/storage/v1/BUCKET/PATH".into())
        };
        let [_, "storage", _, bucket, path] = url.path().splitn(5, '/').collect::<Vec<_>>()[..] else {
            return Err(invalid());
        };
        // The token goes to Google whatever host the source names, and an emulator gets none.
        let (endpoint, token) = match network.config.env.var("STORAGE_EMULATOR_HOST") {
            Some(host) if host.contains("://") => (host.trim_end_matches('/').to_owned(), None),
            Some(host) => (format!("http://{host}"), None),
            None => {
                ("https://storage.googleapis.com".to_owned(), credentials.google_token().map_err(Error::Unavailable)?)
            }
        };
        let objects = Url::parse(&format!("{endpoint}/storage/v1/b/{bucket}/o")).map_err(|_| invalid())?;
        Ok(GcsLocation {
            objects,
            path: percent_decode_str(path).decode_utf8_lossy().into_owned(),
            generation: url.fragment().map(str::to_owned),
            token,
        })
    }

    pub fn request(&self) -> Request {
        self.object_request(&self.path)
    }

    fn object_request(&self, name: &str) -> Request {
        let mut url = self.objects.clone();
        if let Ok(mut segments) = url.path_segments_mut() {
            segments.push(name);
        }
        url.query_pairs_mut()
            .append_pair("alt", "media")
            .extend_pairs(self.generation.iter().map(|generation| ("generation", generation)));
        Request::new(url).bearer(self.token.as_deref())
    }

    /// Copies every object below the path.
    pub fn download_all(&self, network: &Network, destination: &Path) -> Result<()> {
        let prefix = format!("{}/", self.path.trim_end_matches('/'));
        let names = self.list(network, &prefix)?;
        if names.is_empty() {
            return Err(Error::Unavailable(format!("the bucket has no objects below {prefix}")));
        }
        for name in names.iter().filter(|name| !name.ends_with('/')) {
            let path = archive::contained(destination, Path::new(name.strip_prefix(&prefix).unwrap_or(name)))
                .doing("write in", destination)?;
            let mut file = network.download(&self.object_request(name), name, files::create_parent(&path)?, None)?.file;
            file.rewind().and_then(|()| io::copy(&mut file, &mut File::create(&path)?)).doing("write", &path)?;
        }
        Ok(())
    }

    fn list(&self, network: &Network, prefix: &str) -> Result<Vec<String>> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Page {
            items: Option<Vec<Item>>,
            next_page_token: Option<String>,
        }
        #[derive(Deserialize)]
        struct Item {
            name: String,
        }
        let (mut names, mut next) = (Vec::new(), None);
        loop {
            let mut url = self.objects.clone();
            url.query_pairs_mut()
                .append_pair("prefix", prefix)
                .extend_pairs(next.map(|token: String| ("pageToken", token)));
            let page: Page = network.fetch(&Request::new(url).bearer(self.token.as_deref()))?.successful()?.json()?;
            names.extend(page.items.into_iter().flatten().map(|item| item.name));
            next = page.next_page_token;
            if next.is_none() {
                return Ok(names);
            }
        }
    }
}
