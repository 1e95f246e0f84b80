//! A real MinIO server, which checks signatures, checksums and policies.

use std::time::SystemTime;

use aws_credential_types::Credentials;
use aws_sigv4::http_request::{PayloadChecksumKind, SignableBody, SignableRequest, SigningSettings, sign};
use aws_sigv4::sign::v4;
use reqwest::Method;
use rustix::process::Signal;

use super::client::{client, fetch};
use super::process::Process;
use crate::{Sandbox, free_port, require_tool};

const VERSIONED: &str = "<VersioningConfiguration><Status>Enabled</Status></VersioningConfiguration>";

/// Has the versioned bucket `states`, in `eu-west-1`. It is also an STS, whose sessions obey their `policy`.
pub struct Minio {
    pub url: String,
    _process: Process,
    _files: Sandbox,
}

impl Minio {
    pub const ACCESS_KEY: &str = "administrator";
    pub const SECRET_KEY: &str = "s3cret-s3cret";

    pub fn start() -> Option<Minio> {
        let (files, address) = (Sandbox::new(require_tool("minio")?), format!("127.0.0.1:{}", free_port()));
        let mut command = files.tool(&["server", "--quiet", "--address", &address, "--certs-dir", "certs", "data"]);
        command.envs([("MINIO_ROOT_USER", Self::ACCESS_KEY), ("MINIO_ROOT_PASSWORD", Self::SECRET_KEY)]);
        command.envs([("MINIO_UPDATE", "off"), ("MINIO_BROWSER", "off"), ("MINIO_CALLHOME_ENABLE", "off")]);
        command.env("MINIO_SITE_REGION", "eu-west-1").env("HOME", files.dir());
        let url = format!("http://{address}");
        let is_ready = || send(Method::PUT, &format!("{url}/states"), "").is_some();
        let minio =
            Minio { _process: Process::start(&files, &mut command, Signal::KILL, is_ready), url, _files: files };
        minio.send(Method::PUT, "/states?versioning=", VERSIONED);
        Some(minio)
    }

    /// The body of the answer to a request by the administrator, which must succeed.
    pub fn send(&self, method: Method, path: &str, body: &str) -> String {
        send(method, &format!("{}{path}", self.url), body).unwrap_or_else(|| panic!("the request for {path} failed"))
    }
}

fn send(method: Method, url: &str, body: &str) -> Option<String> {
    let identity = Credentials::new(Minio::ACCESS_KEY, Minio::SECRET_KEY, None, None, "test").into();
    let mut settings = SigningSettings::default();
    settings.payload_checksum_kind = PayloadChecksumKind::XAmzSha256;
    let parameters = v4::SigningParams::builder().identity(&identity).region("eu-west-1").name("s3");
    let parameters = parameters.time(SystemTime::now()).settings(settings).build().ok()?.into();
    let signable = SignableRequest::new(method.as_str(), url, std::iter::empty(), SignableBody::Bytes(body.as_bytes()));
    let (signature, _) = sign(signable.ok()?, &parameters).ok()?.into_parts();
    let request = client().request(method.clone(), url).body(body.to_owned());
    fetch(signature.headers().fold(request, |request, (name, value)| request.header(name, value)))
}
