//! A provider, module and OCI registry on loopback, which the peers can install from too.

mod oci;
mod server;

use std::collections::BTreeMap;
use std::io::{Cursor, Write};
use std::ops::Deref;

use aws_lc_rs::digest::{SHA256, digest};
use pgp::composed::{DetachedSignature, KeyType, SecretKeyParamsBuilder, SignedSecretKey};
use pgp::crypto::hash::HashAlgorithm;
use pgp::ser::Serialize;
use pgp::types::{KeyDetails, Password};
use serde_json::{Value, json};
use zip::write::SimpleFileOptions;

pub use server::{Received, Reply, Server, authority_pem};

/// The platforms that every release has a package for.
pub const PLATFORMS: [(&str, &str); 5] =
    [("linux", "amd64"), ("linux", "arm64"), ("darwin", "amd64"), ("darwin", "arm64"), ("windows", "amd64")];

/// Everything is published in the namespace `acme`.
pub struct Registry {
    server: Server,
    key: SignedSecretKey,
    /// By the path of the document that lists them.
    versions: BTreeMap<String, Vec<Value>>,
}

impl Deref for Registry {
    type Target = Server;

    fn deref(&self) -> &Server {
        &self.server
    }
}

impl Registry {
    pub fn start() -> Registry {
        Registry::on(Server::start())
    }

    pub fn on(server: Server) -> Registry {
        let mut params = SecretKeyParamsBuilder::default();
        params
            .key_type(KeyType::Ed25519Legacy)
            .can_sign(true)
            .can_certify(true)
            .primary_user_id("Test registry <registry@example.com>".into());
        let key = params.build().expect("key parameters").generate(rand::thread_rng()).expect("a key");
        server.serve(
            "/.well-known/terraform.json",
            Reply::json(&json!({ "providers.v1": "/v1/providers/", "modules.v1": "/v1/modules/" })),
        );
        server.serve("/v2/", Reply::status(200));
        Registry { server, key, versions: BTreeMap::new() }
    }

    /// Publishes a signed release whose package for each `OS_ARCH` is what `package` gives.
    pub fn publish_provider(&mut self, name: &str, version: &str, package: impl Fn(&str) -> Vec<u8>) {
        self.publish_edited(name, version, package, |_| ());
    }

    /// The same, with `edit` applied to each package's description.
    pub fn publish_edited(
        &mut self,
        name: &str,
        version: &str,
        package: impl Fn(&str) -> Vec<u8>,
        edit: impl Fn(&mut Value),
    ) {
        let stem = format!("terraform-provider-{name}_{version}");
        let armour = self.key.to_public_key().to_armored_string(None.into()).expect("an armoured key");
        let mut sums = String::new();
        for (os, arch) in PLATFORMS {
            let (file, zip) = (format!("{stem}_{os}_{arch}.zip"), package(&format!("{os}_{arch}")));
            let shasum = sha256(&zip);
            sums += &format!("{shasum}  {file}\n");
            let mut description = json!({
                "protocols": ["5.0"], "os": os, "arch": arch, "filename": file, "shasum": shasum,
                "download_url": format!("/files/{file}"),
                "shasums_url": self.url(&format!("/files/{stem}_SHA256SUMS")),
                "shasums_signature_url": self.url(&format!("/files/{stem}_SHA256SUMS.sig")),
                "signing_keys": { "gpg_public_keys": [{ "key_id": self.key_id(), "ascii_armor": armour }] },
            });
            edit(&mut description);
            self.serve(&format!("/v1/providers/acme/{name}/{version}/download/{os}/{arch}"), Reply::json(&description));
            self.serve(&format!("/files/{file}"), Reply::bytes(zip));
        }
        let signature = DetachedSignature::sign_binary_data(
            rand::thread_rng(),
            &self.key.primary_key,
            &Password::empty(),
            HashAlgorithm::Sha256,
            sums.as_bytes(),
        );
        self.serve(
            &format!("/files/{stem}_SHA256SUMS.sig"),
            Reply::bytes(signature.and_then(|signature| signature.to_bytes()).expect("a signature")),
        );
        self.serve(&format!("/files/{stem}_SHA256SUMS"), Reply::bytes(sums));
        let platforms = PLATFORMS.map(|(os, arch)| json!({ "os": os, "arch": arch }));
        let release = json!({ "version": version, "protocols": ["5.0"], "platforms": platforms });
        self.list(format!("/v1/providers/acme/{name}/versions"), release, |versions| json!({ "versions": versions }));
    }

    /// Publishes a release of `acme/NAME/aws` whose source is at `location`.
    pub fn publish_module(&mut self, name: &str, version: &str, location: &str) {
        self.serve(
            &format!("/v1/modules/acme/{name}/aws/{}/download", version.trim_start_matches('v')),
            Reply::status(204).header("X-Terraform-Get", location),
        );
        self.list(
            format!("/v1/modules/acme/{name}/aws/versions"),
            json!({ "version": version }),
            |versions| json!({ "modules": [{ "versions": versions }] }),
        );
    }

    pub fn key_id(&self) -> String {
        hex::encode_upper(self.key.legacy_key_id())
    }

    fn list(&mut self, path: String, release: Value, document: fn(&[Value]) -> Value) {
        let versions = self.versions.entry(path.clone()).or_default();
        versions.push(release);
        self.server.serve(&path, Reply::json(&document(versions)));
    }
}

/// An archive of executable files, left uncompressed so that a real provider packs quickly.
pub fn zip_of(files: &[(&str, impl AsRef<[u8]>)]) -> Vec<u8> {
    let options = SimpleFileOptions::default()
        .compression_method(zip::CompressionMethod::Stored)
        .last_modified_time(zip::DateTime::default())
        .unix_permissions(0o755);
    let mut writer = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, contents) in files {
        writer.start_file(*name, options).expect("a new entry");
        writer.write_all(contents.as_ref()).expect("writing to memory");
    }
    writer.finish().expect("writing to memory").into_inner()
}

pub fn sha256(bytes: &[u8]) -> String {
    hex::encode(digest(&SHA256, bytes))
}
