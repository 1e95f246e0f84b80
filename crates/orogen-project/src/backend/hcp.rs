//! Gives the `cloud` block and the `remote` backend the installer's service discovery and tokens.

use orogen_addr::Dialect;
use orogen_backends::remote::hcp::{Context, JsonView};
use orogen_backends::{BackendError, ErrorKind};
use orogen_host::Env;
use orogen_host::http::is_transient;
use orogen_install::{CliConfig, Error, Event, Network, Reporter};

use crate::error::Fallible;

/// Who connects to a backend, and why. The fields are those of [`Context`].
pub struct Caller {
    pub dialect: Dialect,
    pub json_view: Option<JsonView>,
    pub is_destination: bool,
}

impl Caller {
    pub fn new(dialect: Dialect) -> Caller {
        Caller { dialect, json_view: None, is_destination: false }
    }

    pub(super) fn into_context(self, env: &Env) -> Fallible<Context> {
        let Caller { dialect, json_view, is_destination } = self;
        let (config, diagnostics) = CliConfig::load(env, dialect);
        let config = diagnostics.into_result(config)?;
        let discover = move |host: &str, service: &str, token: Option<&str>| {
            Network::new(&config, &Quiet).locate(host, service, token).map_err(classify)
        };
        Ok(Context { dialect, discover: Box::new(discover), json_view, is_destination })
    }
}

/// Discovery installs nothing.
struct Quiet;

impl Reporter for Quiet {
    fn event(&self, _: Event) {}
}

fn classify(error: Error) -> BackendError {
    let may_pass = match &error {
        Error::Network { is_transient, .. } => *is_transient,
        Error::Status { status, .. } => is_transient(*status),
        _ => false,
    };
    BackendError::new(if may_pass { ErrorKind::Unreachable } else { ErrorKind::Invalid }, error)
}
