//! The hosts of one Azure cloud.

use reqwest::blocking::{Client, RequestBuilder};
use serde_json::Value;

use super::Settings;
use crate::http::{Response, Retry};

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
    pub fn find(settings: Settings<'_>, client: &Client) -> Result<Self, String> {
        if let Some(host) = settings.0.text_or("metadata_host", &["ARM_METADATA_HOSTNAME", "ARM_METADATA_HOST"]) {
            return Self::described_by(&host, client);
        }
        let name = settings.text("environment").unwrap_or_default().to_ascii_lowercase();
        let (login, manager, storage) = match name.as_str() {
            "" | "public" | "global" => ("microsoftonline.com", "azure.com", "windows.net"),
            "china" => ("chinacloudapi.cn", "chinacloudapi.cn", "chinacloudapi.cn"),
            "usgovernment" => ("microsoftonline.us", "usgovcloudapi.net", "usgovcloudapi.net"),
            _ => return Err("environment must be public, china or usgovernment".into()),
        };
        Ok(Self {
            login: format!("https://login.{login}"),
            resource_manager: format!("https://management.{manager}"),
            audience: format!("https://management.{manager}"),
            storage_suffix: format!("core.{storage}"),
        })
    }

    fn described_by(host: &str, client: &Client) -> Result<Self, String> {
        let url = format!("https://{host}/metadata/endpoints?api-version=2022-09-01");
        let document = fetch("metadata_host", || Ok(client.get(&url)))?;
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
pub fn fetch(service: &str, request: impl Fn() -> Result<RequestBuilder, String>) -> Result<Value, String> {
    let response =
        Retry::default().send(Response::is_transient, request).map_err(|cause| format!("{service}: {cause}"))?;
    if response.status.is_success() {
        return response.json();
    }
    let document = response.json().unwrap_or_default();
    let reason = field(&document, "/error_description").or_else(|_| field(&document, "/error/message"));
    let reason = reason.map(|text| format!(" ({})", text.lines().next().unwrap_or_default())).unwrap_or_default();
    Err(format!("{service} answered {}{reason}", response.status))
}

pub fn field(document: &Value, pointer: &str) -> Result<String, String> {
    let text = document.pointer(pointer).and_then(Value::as_str);
    text.map(str::to_owned).ok_or_else(|| format!("an answer from Azure has no {pointer}"))
}
