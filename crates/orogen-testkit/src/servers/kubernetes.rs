//! A real Kubernetes API server on its own etcd, with no nodes.

use reqwest::blocking::Client;
use rustix::process::Signal;
use serde_json::Value;

use super::Certificates;
use super::client::{client, fetch};
use super::process::Process;
use crate::{Sandbox, free_port, require_tool};

/// Admits the token `s3cret`, and the client of [`Certificates`].
pub struct Kubernetes {
    pub url: String,
    client: Client,
    _processes: [Process; 2],
    _files: Sandbox,
}

impl Kubernetes {
    pub fn start() -> Option<Kubernetes> {
        let (files, etcd) = (Sandbox::new(require_tool("kube-apiserver")?), require_tool("etcd")?);
        Certificates::get().write_to(&files);
        files.write("tokens.csv", "s3cret,admin,1,system:masters\n");
        let (client, port) = (client(), free_port());
        let [storage, peers] = [free_port(), free_port()].map(|port| format!("http://127.0.0.1:{port}"));

        let mut command = files.command(etcd);
        command.args(["--unsafe-no-fsync", "--listen-client-urls", &storage, "--advertise-client-urls", &storage]);
        command.args(["--listen-peer-urls", &peers]);
        let etcd = Process::start(&files, &mut command, Signal::KILL, || {
            fetch(client.get(format!("{storage}/health"))).is_some()
        });

        let mut command = files.tool(&[
            "--bind-address=127.0.0.1",
            "--advertise-address=127.0.0.1",
            "--endpoint-reconciler-type=none",
            "--service-cluster-ip-range=10.0.0.0/24",
            "--tls-cert-file=server.pem",
            "--tls-private-key-file=server.key",
            "--client-ca-file=authority.pem",
            "--token-auth-file=tokens.csv",
            "--service-account-key-file=server.pem",
            "--service-account-signing-key-file=server.key",
            "--service-account-issuer=https://issuer.test",
        ]);
        command.args([format!("--etcd-servers={storage}"), format!("--secure-port={port}")]);
        let url = format!("https://127.0.0.1:{port}");
        let is_ready = || fetch(client.get(format!("{url}/api/v1/namespaces/default")).bearer_auth("s3cret")).is_some();
        let server = Process::start(&files, &mut command, Signal::KILL, is_ready);
        Some(Kubernetes { url, client, _processes: [server, etcd], _files: files })
    }

    /// Creates a secret in the namespace `default`.
    pub fn create_secret(&self, secret: &Value) {
        let request = self.client.post(format!("{}/api/v1/namespaces/default/secrets", self.url));
        fetch(request.bearer_auth("s3cret").json(secret)).expect("the secret is accepted");
    }
}
