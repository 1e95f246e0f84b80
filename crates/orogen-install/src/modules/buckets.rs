//! Packages in Amazon S3 and Google Cloud Storage.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Seek, Write};
use std::path::Path;

use orogen_host::Env;
use percent_encoding::percent_decode_str;
use serde::Deserialize;
use url::Url;

use super::address::Address;
use crate::error::{Error, IoContext, Result};
use crate::net::{Network, Request};
use crate::{archive, files};

/// What needs the clouds' credential chains, which the caller owns.
pub trait CloudAccess: Sync {
    fn read_s3(&self, object: S3Object) -> Result<Vec<u8>, String>;

    /// The headers that sign a request in to Google Cloud Storage, or none if there are no credentials.
    fn google_headers(&self) -> Result<Vec<(String, String)>, String>;
}

pub struct S3Object {
    pub url: Url,
    /// The region and any credentials that the source address gives, under the `s3` backend's argument names.
    pub settings: BTreeMap<&'static str, String>,
}

const S3_ARGUMENTS: [(&str, &str); 5] = [
    ("region", "region"),
    ("aws_profile", "profile"),
    ("aws_access_key_id", "access_key"),
    ("aws_access_key_secret", "secret_key"),
    ("aws_access_token", "token"),
];

pub(super) fn download_s3(env: &Env, cloud: &dyn CloudAccess, mut address: Address, scratch: &Path) -> Result<File> {
    let mut settings: BTreeMap<_, _> =
        S3_ARGUMENTS.iter().filter_map(|(argument, name)| Some((*name, address.take(argument)?))).collect();
    let region = settings.entry("region").or_insert("us-east-1".into());
    let version = address.take("version");
    let mut url = address.url.clone();
    if let Some((bucket, host_region)) = address.url.host_str().and_then(parse_s3_host) {
        *region = host_region.unwrap_or(region).to_owned();
        let endpoint = env.var("AWS_ENDPOINT_URL_S3").or(env.var("AWS_ENDPOINT_URL"));
        let endpoint = endpoint.map_or_else(
            || format!("https://s3.{region}.amazonaws.com"),
            |endpoint| endpoint.trim_end_matches('/').to_owned(),
        );
        let bucket = bucket.map(|bucket| format!("/{bucket}")).unwrap_or_default();
        url = Url::parse(&format!("{endpoint}{bucket}{}", url.path()))
            .map_err(|_| Error::Unavailable("the S3 endpoint is not a valid URL".into()))?;
    }
    url.set_query(None);
    if let Some(version) = version {
        url.query_pairs_mut().append_pair("versionId", &version);
    }
    let bytes = cloud.read_s3(S3Object { url, settings }).map_err(Error::Unavailable)?;
    tempfile::tempfile_in(scratch).and_then(|mut file| file.write_all(&bytes).map(|()| file)).doing("write in", scratch)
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
    headers: Vec<(String, String)>,
}

impl GcsLocation {
    pub fn new(network: &Network, credentials: &dyn CloudAccess, url: &Url) -> Result<GcsLocation> {
        let invalid = || {
            Error::Unavailable("a GCS address has the form https://www.googleapis.com/storage/v1/BUCKET/PATH".into())
        };
        let [_, "storage", _, bucket, path] = url.path().splitn(5, '/').collect::<Vec<_>>()[..] else {
            return Err(invalid());
        };
        // The token goes to Google whatever host the source names, and an emulator gets none.
        let (endpoint, headers) = match network.config.env.var("STORAGE_EMULATOR_HOST") {
            Some(host) if host.contains("://") => (host.trim_end_matches('/').to_owned(), Vec::new()),
            Some(host) => (format!("http://{host}"), Vec::new()),
            None => {
                ("https://storage.googleapis.com".to_owned(), credentials.google_headers().map_err(Error::Unavailable)?)
            }
        };
        let objects = Url::parse(&format!("{endpoint}/storage/v1/b/{bucket}/o")).map_err(|_| invalid())?;
        Ok(GcsLocation {
            objects,
            path: percent_decode_str(path).decode_utf8_lossy().into_owned(),
            generation: url.fragment().map(str::to_owned),
            headers,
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
        self.signed_in(url)
    }

    fn signed_in(&self, url: Url) -> Request {
        Request { secret_headers: self.headers.clone(), ..Request::new(url) }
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
            let page: Page = network.fetch(&self.signed_in(url))?.successful()?.json()?;
            names.extend(page.items.into_iter().flatten().map(|item| item.name));
            next = page.next_page_token;
            if next.is_none() {
                return Ok(names);
            }
        }
    }
}
