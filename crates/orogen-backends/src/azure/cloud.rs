//! The hosts of one Azure cloud.

use orogen_host::http::Client;

use super::Settings;
use crate::error::{BackendError, invalid};
use crate::signin::oauth;

pub struct Cloud {
    /// Without a final slash, as is the next.
    pub login: String,
    pub resource_manager: String,
    /// What a token for the resource manager is issued for, to the letter.
    pub audience: String,
    pub storage_suffix: String,
}

impl Cloud {
    pub fn find(settings: Settings<'_>, client: &Client) -> Result<Self, BackendError> {
        match settings.arguments.text_or("metadata_host", &["ARM_METADATA_HOSTNAME", "ARM_METADATA_HOST"]) {
            Some(host) => Self::described_by(&host, client),
            None => Self::named(&settings.text("environment").unwrap_or_default()),
        }
    }

    fn named(name: &str) -> Result<Self, BackendError> {
        let (login, manager, storage) = match name.to_ascii_lowercase().as_str() {
            "" | "public" | "global" | "canary" => ("microsoftonline.com", "azure.com", "windows.net"),
            "china" => ("chinacloudapi.cn", "chinacloudapi.cn", "chinacloudapi.cn"),
            "usgovernment" | "usgovernmentl4" | "usgovernmentl5" | "dod" => {
                ("microsoftonline.us", "usgovcloudapi.net", "usgovcloudapi.net")
            }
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
        let answer = oauth::fetch("metadata_host", || client.get(&url))?;
        let manager = answer.text("/resourceManager").unwrap_or_else(|_| format!("https://{host}"));
        Ok(Self {
            login: answer.text("/authentication/loginEndpoint")?.trim_end_matches('/').into(),
            resource_manager: manager.trim_end_matches('/').into(),
            audience: answer.text("/authentication/audiences/0")?,
            storage_suffix: answer.text("/suffixes/storage")?,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The hosts are those that both peers call.
    #[test]
    fn knows_the_sovereign_clouds() {
        let hosts = |name| {
            let cloud = Cloud::named(name).unwrap();
            format!("{} {} {}", cloud.login, cloud.resource_manager, cloud.storage_suffix).replace("https://", "")
        };
        for name in ["", "public", "global", "canary"] {
            assert_eq!(hosts(name), "login.microsoftonline.com management.azure.com core.windows.net");
        }
        for name in ["usgovernment", "usgovernmentl4", "usgovernmentl5", "dod"] {
            assert_eq!(hosts(name), "login.microsoftonline.us management.usgovcloudapi.net core.usgovcloudapi.net");
        }
        assert_eq!(hosts("China"), "login.chinacloudapi.cn management.chinacloudapi.cn core.chinacloudapi.cn");
        assert!(Cloud::named("german").is_err());
    }
}
