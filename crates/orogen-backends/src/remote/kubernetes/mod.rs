//! The `kubernetes` backend: a secret for each workspace, locked by a lease.

mod access;
mod cluster;
mod connection;
mod exec;
mod kubeconfig;
mod lease;
mod oidc;
mod secret;

use std::collections::BTreeMap;
use std::sync::Arc;

use orogen_addr::Dialect;
use orogen_provider::{Block, Nesting};
use orogen_state::{Result, StateStore, Workspaces};
use orogen_value::Type;

use self::cluster::{Cluster, LEASES, SECRETS};
use self::connection::Connection;
use self::lease::Lease;
use self::secret::Secret;
use super::store::Store;
use super::{Kind, Remote, optional, required, workspace_list};
use crate::Arguments;
use crate::error::{BackendError, invalid};

pub const KIND: Kind = Kind {
    name: "kubernetes",
    schema,
    unknown_to: |dialect| if dialect == Dialect::OpenTofu { &["proxy_url"] } else { &[] },
    connect,
};

const WORKSPACE_LABEL: &str = "tfstateWorkspace";
const TEXTS: [&str; 13] = [
    "namespace",
    "host",
    "proxy_url",
    "username",
    "password",
    "token",
    "client_certificate",
    "client_key",
    "cluster_ca_certificate",
    "config_path",
    "config_context",
    "config_context_auth_info",
    "config_context_cluster",
];

type Labels = BTreeMap<String, String>;

fn schema() -> Block {
    let exec = required(&["api_version", "command"])
        .chain(optional(Type::list(Type::String), &["args"]))
        .chain(optional(Type::map(Type::String), &["env"]));
    let attributes = required(&["secret_suffix"])
        .chain(optional(Type::String, &TEXTS))
        .chain(optional(Type::Bool, &["in_cluster_config", "load_config_file", "insecure"]))
        .chain(optional(Type::list(Type::String), &["config_paths"]))
        .chain(optional(Type::map(Type::String), &["labels"]));
    Block::of(attributes).with_block("exec", Nesting::List, Block::of(exec))
}

struct Backend {
    cluster: Arc<Cluster>,
    suffix: String,
    labels: Labels,
}

fn connect(arguments: Arguments<'_>) -> Result<Remote, BackendError> {
    let namespace = arguments.text_or("namespace", &["KUBE_NAMESPACE"]).unwrap_or_else(|| "default".into());
    let suffix = arguments.required("secret_suffix")?;
    if !suffix.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-' | b'.')) {
        return Err(invalid("secret_suffix can hold only small letters, digits, dashes and dots"));
    }
    let connection = Connection::new(arguments.env, access::find(arguments)?)?;
    let cluster = Arc::new(Cluster { connection, namespace });
    Ok(Remote::new(Backend { cluster, suffix, labels: arguments.pairs("labels") }))
}

impl Backend {
    /// Picks the secrets of every workspace.
    fn selector(&self) -> String {
        format!("tfstate=true,tfstateSecretSuffix={}", self.suffix)
    }

    fn secret(&self, workspace: &str) -> Secret {
        let mut labels = self.labels.clone();
        let own = [
            ("tfstate", "true"),
            ("tfstateSecretSuffix", &self.suffix),
            (WORKSPACE_LABEL, workspace),
            ("app.kubernetes.io/managed-by", "terraform"),
        ];
        labels.extend(own.map(|(name, value)| (name.to_owned(), value.to_owned())));
        Secret {
            cluster: self.cluster.clone(),
            name: format!("tfstate-{workspace}-{}", self.suffix),
            selector: format!("{},{WORKSPACE_LABEL}={workspace}", self.selector()),
            labels,
        }
    }

    fn lease(&self, secret: &Secret) -> Lease {
        Lease { cluster: self.cluster.clone(), name: format!("lock-{}", secret.name), labels: secret.labels.clone() }
    }
}

impl Workspaces for Backend {
    fn list(&self) -> Result<Vec<String>> {
        let secrets = self.cluster.list(&SECRETS, &self.selector())?;
        Ok(workspace_list(secrets.iter().filter_map(|secret| secret["metadata"]["labels"][WORKSPACE_LABEL].as_str())))
    }

    fn open(&self, name: &str) -> Result<Box<dyn StateStore>> {
        let secret = self.secret(name);
        let lease = self.lease(&secret);
        Ok(Box::new(Store::new(self.cluster.locate(&SECRETS, &secret.name), secret).with_lock(Some(lease))))
    }

    fn delete(&self, name: &str) -> Result<()> {
        let secret = self.secret(name);
        secret.delete()?;
        self.cluster.delete(&LEASES, &self.lease(&secret).name)
    }
}
