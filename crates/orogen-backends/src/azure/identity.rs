//! Chooses who to be, and gets that identity's tokens from Microsoft Entra ID.

use std::sync::Arc;

use orogen_host::Env;
use orogen_host::http::Client;

use super::certificate::Certificate;
use super::cli::Cli;
use super::federation::Federation;
use super::managed::Managed;
use super::{Cloud, Settings};
use crate::error::{BackendError, invalid};
use crate::remote::encoding::escape;
use crate::signin::{Expiring, Token, oauth};

const ASSERTION_TYPE: &str = "urn:ietf:params:oauth:client-assertion-type:jwt-bearer";

#[derive(Clone)]
pub struct Identity {
    env: Env,
    subscription: Option<String>,
    kind: Kind,
}

#[derive(Clone)]
enum Kind {
    Application(Arc<Application>),
    Managed(Managed),
    Cli(Cli),
}

/// A service principal.
struct Application {
    client: Client,
    token_url: String,
    id: String,
    proof: Proof,
}

enum Proof {
    Certificate(Certificate),
    Secret(String),
    Federated(Federation),
}

impl Identity {
    /// The first way to sign in whose settings are complete. So one block serves both a CI job and a laptop.
    pub fn choose(settings: Settings<'_>, cloud: &Cloud, client: &Client) -> Result<Self, BackendError> {
        let env = settings.arguments.env;
        let is_in_cluster = settings.flag("use_aks_workload_identity")? == Some(true);
        let pod_token = if is_in_cluster { env.var("AZURE_FEDERATED_TOKEN_FILE") } else { None };
        // Outside a pod, Terraform takes the one flag for the other.
        let wants_oidc = settings.flag("use_oidc")? == Some(true) || (is_in_cluster && pod_token.is_none());
        let (tenant, id) = (settings.text("tenant_id"), settings.text_or_file("client_id")?);
        let subscription = settings.text("subscription_id");
        let identity = |kind| Ok(Self { env: env.clone(), subscription: subscription.clone(), kind });
        let application = |proof, tenant: &str, id: &str| {
            let token_url = format!("{}/{}/oauth2/v2.0/token", cloud.login, escape(tenant));
            let application = Application { client: client.clone(), token_url, id: id.to_owned(), proof };
            identity(Kind::Application(Arc::new(application)))
        };

        let passed_over = match (Proof::find(settings, wants_oidc)?, &tenant, &id) {
            (Some(proof), Some(tenant), Some(id)) => return application(proof, tenant, id),
            (Some(_), ..) => "a service principal needs both tenant_id and client_id",
            (None, ..) if wants_oidc => "there is no OIDC token, token file or request URL",
            (None, ..) => "no Azure credentials are set",
        };
        if settings.flag("use_msi")? == Some(true) {
            return identity(Kind::Managed(Managed::find(settings, id)?));
        }
        if let Some(path) = pod_token {
            // The pod's token is for the pod's own client. The `ARM_` variables may be meant for a provider.
            let of_pod = |variable, given| {
                Option::or(env.var(variable), given)
                    .ok_or_else(|| invalid(format!("use_aks_workload_identity needs {variable}")))
            };
            let (tenant, id) =
                (of_pod("AZURE_TENANT_ID", tenant.as_deref())?, of_pod("AZURE_CLIENT_ID", id.as_deref())?);
            return application(Proof::Federated(Federation::File(path.to_owned())), tenant, id);
        }
        if settings.flag("use_cli")? == Some(false) {
            return Err(invalid(format!("{passed_over}, and use_cli is false")));
        }
        identity(Kind::Cli(Cli { subscription: subscription.clone(), tenant, passed_over }))
    }

    /// For a service that names its tenant. Only a user can belong to several.
    pub fn in_tenant(mut self, tenant: &str) -> Self {
        if let Kind::Cli(cli) = &mut self.kind {
            (cli.subscription, cli.tenant) = (None, Some(tenant.to_owned()));
        }
        self
    }

    pub fn subscription(&self) -> Result<String, BackendError> {
        match (&self.subscription, &self.kind) {
            (Some(subscription), _) => Ok(subscription.clone()),
            (None, Kind::Cli(cli)) => cli.default_subscription(&self.env),
            (None, _) => Err(invalid("subscription_id is required to look up the storage account")),
        }
    }

    /// `resource` is the service's audience, such as `https://storage.azure.com`.
    pub fn token(&self, resource: &str) -> Token {
        let (Self { env, kind, .. }, resource) = (self.clone(), resource.to_owned());
        Token::new(move || match &kind {
            Kind::Application(application) => application.token(&env, &resource),
            Kind::Managed(managed) => managed.token(&env, &resource),
            Kind::Cli(cli) => cli.token(&env, &resource),
        })
    }
}

impl Proof {
    fn find(settings: Settings<'_>, wants_oidc: bool) -> Result<Option<Self>, BackendError> {
        if let Some(certificate) = Certificate::find(settings)? {
            return Ok(Some(Self::Certificate(certificate)));
        }
        if let Some(secret) = settings.text_or_file("client_secret")? {
            return Ok(Some(Self::Secret(secret)));
        }
        Ok(if wants_oidc { Federation::find(settings).map(Self::Federated) } else { None })
    }
}

impl Application {
    fn token(&self, env: &Env, resource: &str) -> Result<Expiring, BackendError> {
        let asserted =
            |assertion| vec![("client_assertion_type", ASSERTION_TYPE.into()), ("client_assertion", assertion)];
        let mut form = match &self.proof {
            Proof::Certificate(certificate) => asserted(certificate.assertion(&self.id, &self.token_url)?),
            Proof::Secret(secret) => vec![("client_secret", secret.clone())],
            Proof::Federated(federation) => asserted(federation.assertion(env, &self.client)?),
        };
        form.push(("grant_type", "client_credentials".into()));
        form.push(("client_id", self.id.clone()));
        form.push(("scope", format!("{resource}/.default")));
        oauth::fetch("Entra ID", || self.client.post(&self.token_url).form(&form))?.token("/access_token")
    }
}
