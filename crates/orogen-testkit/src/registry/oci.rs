//! Providers and modules as OCI artifacts, behind a token service.

use serde_json::{Value, json};

use super::{PLATFORMS, Registry, Reply, sha256};

const INDEX: &str = "application/vnd.oci.image.index.v1+json";
const MANIFEST: &str = "application/vnd.oci.image.manifest.v1+json";
const PROVIDER_TARGET: &str = "application/vnd.opentofu.provider-target";
/// `user:secret`
const BASIC_LOGIN: &str = "Basic dXNlcjpzZWNyZXQ=";

/// Every OCI repository requires the user name `user` and the password `secret`.
impl Registry {
    pub fn publish_oci_provider(&self, repository: &str, version: &str, package: impl Fn(&str) -> Vec<u8>) {
        let manifests = PLATFORMS.map(|(os, arch)| {
            let mut descriptor = self.push_package(
                repository,
                &format!("{os}_{arch}"),
                PROVIDER_TARGET,
                &package(&format!("{os}_{arch}")),
            );
            descriptor["platform"] = json!({ "os": os, "architecture": arch });
            descriptor
        });
        let index = json!({ "schemaVersion": 2, "mediaType": INDEX, "artifactType": "application/vnd.opentofu.provider", "manifests": manifests });
        self.push_manifest(repository, version, &index);
        // The one release is on a second page.
        let next = format!("</v2/{repository}/tags/more>; rel=\"next\"");
        self.guarded(
            &format!("/v2/{repository}/tags/list"),
            Reply::json(&json!({ "name": repository, "tags": ["latest", "99"] })).header("Link", &next),
        );
        self.guarded(
            &format!("/v2/{repository}/tags/more"),
            Reply::json(&json!({ "name": repository, "tags": [version] })),
        );
    }

    /// Returns the manifest's digest.
    pub fn publish_oci_module(&self, repository: &str, tag: &str, zip: &[u8]) -> String {
        let descriptor = self.push_package(repository, tag, "application/vnd.opentofu.modulepkg", zip);
        descriptor["digest"].as_str().unwrap_or_default().to_owned()
    }

    fn push_package(&self, repository: &str, tag: &str, artifact_type: &str, zip: &[u8]) -> Value {
        let layer = descriptor("archive/zip", zip);
        self.guarded(&format!("/v2/{repository}/blobs/{}", digest(zip)), Reply::bytes(zip));
        let config = descriptor("application/vnd.oci.empty.v1+json", b"{}");
        self.push_manifest(repository, tag, &json!({ "schemaVersion": 2, "mediaType": MANIFEST, "artifactType": artifact_type, "config": config, "layers": [layer] }))
    }

    fn push_manifest(&self, repository: &str, tag: &str, manifest: &Value) -> Value {
        let (bytes, media_type) =
            (manifest.to_string().into_bytes(), manifest["mediaType"].as_str().unwrap_or_default());
        for reference in [tag, &digest(&bytes)] {
            let reply = Reply::bytes(&bytes)
                .header("Content-Type", media_type)
                .header("Docker-Content-Digest", &digest(&bytes));
            self.guarded(&format!("/v2/{repository}/manifests/{reference}"), reply);
        }
        let mut descriptor = descriptor(media_type, &bytes);
        descriptor["artifactType"] = manifest["artifactType"].clone();
        descriptor
    }

    fn guarded(&self, path: &str, reply: Reply) {
        let challenge = Reply::status(401)
            .header("WWW-Authenticate", &format!("Bearer realm=\"{}\",service=\"test\"", self.url("/token")));
        self.handle(path, move |request| {
            if request.authorization() == Some("Bearer pull") { reply.clone() } else { challenge.clone() }
        });
        self.handle("/token", |request| {
            if request.authorization() == Some(BASIC_LOGIN) {
                Reply::json(&json!({ "token": "pull" }))
            } else {
                Reply::status(401)
            }
        });
    }
}

fn digest(bytes: &[u8]) -> String {
    format!("sha256:{}", sha256(bytes))
}

fn descriptor(media_type: &str, bytes: &[u8]) -> Value {
    json!({ "mediaType": media_type, "digest": digest(bytes), "size": bytes.len() })
}
