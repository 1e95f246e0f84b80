//! The service account of a virtual machine, a GKE pod or a Cloud Run job.

use std::time::Duration;

use orogen_host::Env;
use orogen_host::http::{self, Client, Route, Settings};

use crate::signin::{Expiring, oauth};
use crate::{BackendError, ErrorKind};

const HOST: &str = "metadata.google.internal";
const FLAVOR: (&str, &str) = ("metadata-flavor", "Google");
/// Most machines have no metadata server, and must not wait long to find that out.
const PROBE_TIMEOUT: Duration = Duration::from_secs(2);

/// `None` if this is not Google's machine, or it has no service account.
pub fn token(env: &Env) -> Result<Option<Expiring>, BackendError> {
    let client = Client::new(env, Settings { route: Some(Route::Direct), ..Settings::default() })?;
    let host = match env.var("GCE_METADATA_HOST") {
        Some(host) => host,
        None if has_googles_firmware() || has_metadata_server(&client) => HOST,
        None => return Ok(None),
    };
    let url = format!("http://{host}/computeMetadata/v1/instance/service-accounts/default/token");
    match oauth::fetch("Google's metadata server", || client.get(&url).header(FLAVOR.0, FLAVOR.1)) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        answer => answer?.token("/access_token").map(Some),
    }
}

/// Also true in a new pod, whose metadata server does not answer yet.
fn has_googles_firmware() -> bool {
    std::fs::read_to_string("/sys/class/dmi/id/product_name").is_ok_and(|name| name.starts_with("Google"))
}

fn has_metadata_server(client: &Client) -> bool {
    let probe = client.get(format!("http://{HOST}/")).header(FLAVOR.0, FLAVOR.1).timeout(PROBE_TIMEOUT);
    http::send(probe).is_ok_and(|answer| answer.header(FLAVOR.0) == Some(FLAVOR.1))
}
