//! The hosts of one Azure cloud.

use orogen_host::Retry;
use orogen_host::http::{Client, RequestBuilder};
use serde_json::Value;

use super::Settings;
use crate::error::{BackendError, ErrorKind, invalid, unexpected};
use crate::http;

/// No URL ends with a slash.
#[derive(Clone)]
pub struct Cloud {
    pub login: String,
    pub resource_manager: String,
    /// What a token for the resource manager is issued for.
    pub audience: String,
    pub storage_suffix: String,
}

impl Cloud {
    pub fn find(settings: Settings<'_>, client: &Client) -> Result<Self, BackendError> {
        if let Some(host) = settings.arguments.text_or("metadata_host", &["ARM_METADATA_HOSTNAME", "ARM_METADATA_HOST"])
        {
            return Self::described_by(&host, client);
        }
        let name = settings.text("environment").unwrap_or_default().to_ascii_lowercase();
        let (login, manager, storage) = match name.as_str() {
            "" | "public" | "global" => ("microsoftonline.com", "azure.com", "windows.net"),
            "china" => ("chinacloudapi.cn", "chinacloudapi.cn", "chinacloudapi.cn"),
            "usgovernment" => ("microsoftonline.us", "usgovcloudapi.net", "usgovcloudapi.net"),
            _ => return Err(invalid("environment must be public, china or usgovernment")),
        };
        Ok(Self {
            login: format!("https://login.{login}"),
            resource_manager: format!("https://management.{manager}"),
            audience: format!("https://management.{manager}"),
            storage_suffix: format!("core.{storage}"),
        })
    }

    fn described_by(host: &str, client: &Client) -> Result<Self, BackendError> {
        let url = format!("https://{host}/metadata/endpoints?api-version=2022-09-01");
        let document = fetch("metadata_host", || client.get(&url))?;
        let text = |pointer| field(&document, pointer).map(|text| text.trim_end_matches('/').to_owned());
        Ok(Self {
            login: text("/authentication/loginEndpoint")?,
            resource_manager: text("/resourceManager").unwrap_or_else(|_| format!("https://{host}")),
            audience: text("/authentication/audiences/0")?,
            storage_suffix: text("/suffixes/storage")?,
        })
    }
}

/// The JSON with which `service` answers.
pub fn fetch(service: &str, request: impl Fn() -> RequestBuilder) -> Result<Value, BackendError> {
    let response = Retry::default().send(|| Ok(request())).map_err(|error: BackendError| error.context(service))?;
    if response.status.is_success() {
        return http::json(&response);
    }
    let document = http::json(&response).unwrap_or_default();
    let reason = field(&document, "/error_description").or_else(|_| field(&document, "/error/message"));
    let reason = reason.map(|text| format!(" ({})", text.lines().next().unwrap_or_default())).unwrap_or_default();
    let clause = format!("{service} answered {}{reason}", response.status);
    Err(BackendError::new(ErrorKind::of_token_service(response.status), clause))
}

pub fn field(document: &Value, pointer: &str) -> Result<String, BackendError> {
    let text = document.pointer(pointer).and_then(Value::as_str);
    text.map(str::to_owned).ok_or_else(|| unexpected(format!("an answer from Azure has no {pointer}")))
}
