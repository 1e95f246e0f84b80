//! Brings one package from its address into a directory.

use std::fs::{self, File};
use std::io::{self, Seek};
use std::path::{Path, PathBuf};

use aws_lc_rs::digest;
use md5::Digest;
use orogen_host::Env;

use super::address::Address;
use super::buckets::{self, CloudAccess, GcsLocation};
use super::{http, redact, vcs};
use crate::archive::{self, Format};
use crate::error::{Error, IoContext, Result};
use crate::net::oci::Repository;
use crate::net::{Network, Request};
use crate::{files, hash};

const MAX_INDIRECTIONS: usize = 10;
const OCI_PACKAGE_TYPE: &str = "application/vnd.opentofu.modulepkg";

#[derive(Clone, Copy)]
pub struct Fetcher<'a> {
    pub network: &'a Network<'a>,
    pub cloud: &'a dyn CloudAccess,
}

impl<'a> Fetcher<'a> {
    pub(super) fn env(&self) -> &'a Env {
        &self.network.config.env
    }

    /// Creates `destination`. The directory above it is the caller's to clear afterwards.
    pub(super) fn fetch(&self, package: &str, destination: &Path) -> Result<()> {
        self.fetch_within(package, destination, MAX_INDIRECTIONS)
    }

    fn fetch_within(&self, package: &str, destination: &Path, indirections: usize) -> Result<()> {
        let mut address = Address::parse(package)?;
        let (env, reporter) = (self.env(), self.network.reporter);
        match address.kind.as_str() {
            "git" => return reporter.lend_terminal(Box::new(|| vcs::git(address, env, destination))),
            "hg" => return reporter.lend_terminal(Box::new(|| vcs::mercurial(address, env, destination))),
            "oci" => return self.fetch_oci(address, destination),
            _ => {}
        }
        let (format, checksum) = (address.take_format()?, address.take("checksum"));
        let download = |request: Request| {
            Ok::<_, Error>(
                self.network.download(&request, &redact(package), files::create_parent(destination)?, None)?.file,
            )
        };
        let (file, format) = match (address.kind.clone().as_str(), format) {
            (_, None) if checksum.is_some() => {
                return Err(Error::Unavailable("a checksum can be given only for an archive".into()));
            }
            ("file", None) => return link_directory(&local_path(&address)?, destination),
            ("file", Some(format)) => {
                (local_path(&address).and_then(|path| File::open(&path).doing("read", path))?, format)
            }
            ("http" | "https", None) => return self.fetch_indirect(address, destination, indirections),
            ("http" | "https", Some(format)) => (download(self.network.netrc_request(address.url)?)?, format),
            ("s3", None) => {
                return Err(Error::Unavailable(
                    "an S3 source must name an archive, such as a .zip or .tar.gz object".into(),
                ));
            }
            ("s3", Some(format)) => {
                (buckets::download_s3(self.env(), self.cloud, address, files::create_parent(destination)?)?, format)
            }
            ("gcs", None) => {
                return GcsLocation::new(self.network, self.cloud, &address.url)?
                    .download_all(self.network, destination);
            }
            ("gcs", Some(format)) => {
                (download(GcsLocation::new(self.network, self.cloud, &address.url)?.request())?, format)
            }
            (other, _) => {
                return Err(Error::Unavailable(format!(
                    "modules cannot be downloaded by {other:?}: the choices are git, hg, http, https, s3, gcs, oci and file"
                )));
            }
        };
        checksum.map_or(Ok(()), |checksum| verify_checksum(&file, &checksum))?;
        archive::unpack(&file, format, destination)
    }

    fn fetch_indirect(&self, address: Address, destination: &Path, indirections: usize) -> Result<()> {
        let remaining = indirections.checked_sub(1).ok_or_else(|| {
            Error::answer(&address.url, format!("it leads through more than {MAX_INDIRECTIONS} other addresses"))
        })?;
        let source = http::follow(self.network, address.url.clone())?;
        if Address::parse(&source.package)?.kind == "file" {
            return Err(Error::answer(&address.url, "it names a path on this machine"));
        }
        let whole = destination.with_file_name(format!("via-{remaining}"));
        self.fetch_within(&source.package, &whole, remaining)?;
        orogen_host::rename(&whole.join(find_subdir(&whole, &source.subdir)?), destination).doing("create", destination)
    }

    fn fetch_oci(&self, mut address: Address, destination: &Path) -> Result<()> {
        let reference = match (address.take("tag"), address.take("digest"), address.url.query()) {
            (Some(reference), None, None) | (None, Some(reference), None) => reference,
            (None, None, None) => "latest".to_owned(),
            _ => return Err(Error::Unavailable("an OCI address takes one argument at most: tag or digest".into())),
        };
        let name = format!("{}{}", crate::host::host_of(&address.url), address.url.path());
        let repository = Repository::open(self.network, &name)?;
        let manifest = repository
            .manifest(&reference, OCI_PACKAGE_TYPE)?
            .ok_or_else(|| Error::Unavailable(format!("the repository {name} has no {reference}")))?;
        let (request, sha256) = repository.zip_layer(&manifest)?;
        let zip = self.network.download(&request, &name, files::create_parent(destination)?, None)?;
        if zip.sha256 != sha256 {
            return Err(Error::Untrusted("the archive does not match the digest in its manifest".into()));
        }
        archive::unpack(&zip.file, Format::Zip, destination)
    }
}

fn local_path(address: &Address) -> Result<PathBuf> {
    address.url.to_file_path().map_err(|()| Error::Unavailable("its address is not an absolute path".into()))
}

fn link_directory(source: &Path, destination: &Path) -> Result<()> {
    fs::read_dir(source).doing("read", source)?;
    // A copy would not follow edits, and a plan would miss them.
    files::link_to_dir(source, destination)
}

/// The one directory of a package that `pattern` names. A `*` in it matches any part of a name.
pub(super) fn find_subdir(package: &Path, pattern: &str) -> Result<String> {
    let mut matches = vec![String::new()];
    for part in pattern.split('/').filter(|part| !part.is_empty()) {
        let wildcard = part
            .contains('*')
            .then(|| regex::Regex::new(&format!("^{}$", regex::escape(part).replace(r"\*", ".*"))).ok())
            .flatten();
        let names_in = |dir: &String| match &wildcard {
            Some(wildcard) => files::entries(&package.join(dir))
                .into_iter()
                .map(|(name, _)| name)
                .filter(|name| name != ".git" && wildcard.is_match(name))
                .collect(),
            None => vec![part.to_owned()],
        };
        matches = matches
            .iter()
            .flat_map(|dir| names_in(dir).into_iter().map(move |name| format!("{dir}{name}/")))
            .filter(|dir| package.join(dir).is_dir())
            .collect();
    }
    match &matches[..] {
        [only] => Ok(only.trim_end_matches('/').to_owned()),
        [] => Err(Error::Unavailable(format!("the package has no subdirectory {pattern:?}"))),
        _ => Err(Error::Unavailable(format!("more than one subdirectory of the package matches {pattern:?}"))),
    }
}

/// Checks a `checksum` argument, `[ALGORITHM:]HEX`, in which the length tells the algorithm.
fn verify_checksum(mut file: &File, checksum: &str) -> Result<()> {
    let expected = checksum.split_once(':').map_or(checksum, |(_, value)| value).to_ascii_lowercase();
    let unsupported =
        || Error::Unavailable("its checksum is not an MD5, SHA-1, SHA-256 or SHA-512 digest in hexadecimal".into());
    let algorithm = match hex::decode(&expected).map_err(|_| unsupported())?.len() {
        16 => None,
        20 => Some(&digest::SHA1_FOR_LEGACY_USE_ONLY),
        32 => Some(&digest::SHA256),
        64 => Some(&digest::SHA512),
        _ => return Err(unsupported()),
    };
    let (mut sha, mut md5) = (algorithm.map(digest::Context::new), md5::Md5::new());
    let update = |bytes: &[u8]| {
        sha.as_mut().map_or_else(|| md5.update(bytes), |sha| sha.update(bytes));
        io::Result::Ok(())
    };
    file.rewind().and_then(|()| hash::digest_stream(&mut file, update)).doing("read", "the archive")?;
    let actual = sha.map_or_else(|| hex::encode(md5.finalize()), |sha| hex::encode(sha.finish()));
    if actual == expected {
        Ok(())
    } else {
        Err(Error::Untrusted(format!("the archive has the wrong checksum (expected {expected}, got {actual})")))
    }
}
