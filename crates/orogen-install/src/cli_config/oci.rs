//! The `oci_credentials` and `oci_default_credentials` blocks.

use std::path::{Path, PathBuf};

use orogen_syntax::Diagnostic;

use super::syntax::Item;

#[derive(Clone)]
pub enum OciCredential {
    Password {
        username: String,
        password: String,
    },
    OAuth {
        access_token: Option<String>,
        refresh_token: Option<String>,
    },
    /// The name of a Docker credential helper.
    Helper(String),
}

#[derive(Clone, Default)]
pub struct OciSettings {
    /// By registry, with an optional repository prefix.
    pub credentials: Vec<(String, OciCredential)>,
    /// The Docker-style files to read in place of the usual ones.
    pub docker_files: Option<Vec<PathBuf>>,
    pub default_helper: Option<String>,
}

impl OciSettings {
    pub(super) fn decode_credentials(&mut self, item: &Item) -> Result<(), Diagnostic> {
        for block in item.items()? {
            let password = (block.get_text("username")?, block.get_text("password")?);
            let tokens = (block.get_text("access_token")?, block.get_text("refresh_token")?);
            let credential = match (password, tokens, block.get_text("docker_credentials_helper")?) {
                ((Some(username), Some(password)), (None, None), None) => OciCredential::Password { username, password },
                ((None, None), (access_token @ Some(_), refresh_token), None) => OciCredential::OAuth { access_token, refresh_token },
                ((None, None), (None, None), Some(helper)) => OciCredential::Helper(helper),
                _ => return Err(block.invalid("Set exactly one of: username and password; access_token and refresh_token; docker_credentials_helper.")),
            };
            self.credentials.push((block.key.clone(), credential));
        }
        Ok(())
    }

    pub(super) fn decode_defaults(&mut self, block: &Item, file: &Path) -> Result<(), Diagnostic> {
        self.default_helper = block.get_text("docker_credentials_helper")?;
        if let Some(item) = block.get("docker_style_config_files")? {
            let base = file.parent().unwrap_or(file);
            self.docker_files = Some(item.texts()?.iter().map(|name| base.join(name)).collect());
        }
        if block.get("discover_ambient_credentials")?.map(|item| item.parsed("true or false")).transpose()?
            == Some(false)
        {
            self.docker_files = Some(Vec::new());
        }
        Ok(())
    }
}
