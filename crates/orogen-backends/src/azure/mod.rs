//! Signing in to Azure, for the `azurerm` backend and the `azure_vault` key provider.

mod certificate;
mod cli;
mod cloud;
mod federation;
mod identity;
mod managed;

use orogen_provider::Attribute;
use orogen_value::Type;

pub use self::cloud::Cloud;
pub use self::identity::Identity;
use crate::Arguments;
use crate::error::{BackendError, invalid};
use crate::files::read_file;

const TEXTS: [&str; 18] = [
    "environment",
    "metadata_host",
    "subscription_id",
    "tenant_id",
    "client_id",
    "client_id_file_path",
    "client_secret",
    "client_secret_file_path",
    "client_certificate",
    "client_certificate_path",
    "client_certificate_password",
    "msi_endpoint",
    "oidc_token",
    "oidc_token_file_path",
    "oidc_request_url",
    "oidc_request_token",
    "ado_service_connection_id",
    "ado_pipeline_service_connection_id",
];
const FLAGS: [&str; 4] = ["use_cli", "use_msi", "use_oidc", "use_aks_workload_identity"];

/// The arguments that [`Cloud`] and [`Identity`] read.
pub fn attributes() -> impl Iterator<Item = (&'static str, Attribute)> {
    let texts = TEXTS.map(|name| (name, Attribute::optional(Type::String)));
    texts.into_iter().chain(FLAGS.map(|name| (name, Attribute::optional(Type::Bool))))
}

/// Arguments whose environment variable is `ARM_` and the name in capitals.
#[derive(Clone, Copy)]
pub struct Settings<'a> {
    pub arguments: Arguments<'a>,
}

impl Settings<'_> {
    pub fn text(self, name: &str) -> Option<String> {
        self.arguments.text_or(name, &[&format!("ARM_{}", name.to_ascii_uppercase())])
    }

    pub fn flag(self, name: &str) -> Result<Option<bool>, BackendError> {
        self.arguments.flag_or(name, &format!("ARM_{}", name.to_ascii_uppercase()))
    }

    /// An argument, or the content of the file that its `_file_path` twin names. An empty file counts as none.
    fn text_or_file(self, name: &str) -> Result<Option<String>, BackendError> {
        let twin = format!("{name}_file_path");
        let in_file = self.text(&twin).map(|path| read_file(self.arguments.env, &path)).transpose();
        let in_file = in_file.map_err(|error| error.context(&twin))?;
        match (self.text(name), in_file.as_deref().map(str::trim).filter(|stored| !stored.is_empty())) {
            (Some(text), Some(stored)) if text != stored => {
                Err(invalid(format!("{name} differs from what {twin} holds")))
            }
            (text, stored) => Ok(text.or(stored.map(str::to_owned))),
        }
    }
}
