//! API tokens: from the environment, the CLI configuration or a credentials helper.

use std::fmt;
use std::path::PathBuf;

use serde_json::{Map, Value, json};

use crate::error::{Error, Result};
use crate::installed::find_program;
use crate::{CliConfig, Platform, files, normalize_host, program, user};

/// Where `login` keeps a token.
#[derive(Debug, PartialEq)]
pub enum TokenStore {
    File(PathBuf),
    Helper(String),
}

impl CliConfig {
    /// The token for a host, which is given as [`normalize_host`] returns it.
    pub fn token(&self, host: &str) -> Result<Option<String>> {
        let is_for_host = |name: &str| {
            let encoded = name.strip_prefix("TF_TOKEN_");
            encoded
                .and_then(|encoded| normalize_host(&encoded.replace("__", "-").replace('_', ".")))
                .is_some_and(|named| named == host)
        };
        let mut variables = self.env.vars().filter_map(|(name, value)| Some((name.to_str()?, value.to_str()?)));
        let from_environment =
            variables.find(|(name, token)| !token.is_empty() && is_for_host(name)).map(|(_, token)| token);
        if let Some(token) = from_environment.or(self.tokens.get(host).map(|(token, _)| token.as_str())) {
            return Ok(Some(token.to_owned()));
        }
        if self.credentials_helper.is_none() {
            return Ok(None);
        }
        let answer = serde_json::from_slice::<Map<String, Value>>(&self.run_helper("get", host, &[])?);
        let answer =
            answer.map_err(|_| Error::Unavailable("the credentials helper did not print a JSON object".into()))?;
        Ok(answer.get("token").and_then(Value::as_str).map(str::to_owned))
    }

    /// Where a token for this host would be kept. One that the user wrote into a file by hand is not ours to change.
    pub fn token_store(&self, host: &str) -> Result<TokenStore> {
        let file = user::config_dir(&self.env).map(|dir| dir.join("credentials.tfrc.json"));
        match (self.tokens.get(host), &self.credentials_helper) {
            (Some((_, origin)), _) if Some(origin) != file.as_ref() => Err(Error::Unavailable(format!(
                "{} has a credentials block for {host}; remove that block first",
                origin.display()
            ))),
            (None, Some((name, _))) => Ok(TokenStore::Helper(name.clone())),
            _ => file
                .map(TokenStore::File)
                .ok_or_else(|| Error::Unavailable("there is no home directory to keep credentials in".into())),
        }
    }

    pub fn store_token(&self, host: &str, token: &str) -> Result<()> {
        let credentials = json!({ "token": token });
        match self.token_store(host)? {
            TokenStore::Helper(_) => self.run_helper("store", host, credentials.to_string().as_bytes()).map(drop),
            TokenStore::File(path) => edit_file(&path, host, Some(credentials)).map(drop),
        }
    }

    /// Returns false if there was certainly no token to forget.
    pub fn forget_token(&self, host: &str) -> Result<bool> {
        match self.token_store(host)? {
            TokenStore::Helper(_) => self.run_helper("forget", host, &[]).map(|_| true),
            TokenStore::File(path) => edit_file(&path, host, None),
        }
    }

    fn run_helper(&self, verb: &str, host: &str, input: &[u8]) -> Result<Vec<u8>> {
        let (name, arguments) = self.credentials_helper.clone().unwrap_or_default();
        let stem = format!("terraform-credentials-{name}");
        let mut dirs =
            user::plugin_dirs(&self.env).into_iter().flat_map(|dir| [dir.join(Platform::current().to_string()), dir]);
        let helper = dirs.find_map(|dir| find_program(&dir, &stem));
        let helper = helper.ok_or_else(|| {
            Error::Unavailable(format!("the credentials helper {stem} is not in any of the plugin directories"))
        })?;
        program::run(self.env.command(helper).args(arguments).args([verb, host]), input)
    }
}

/// Sets or removes one host's entry and keeps all else. Returns whether there was an entry before.
fn edit_file(path: &std::path::Path, host: &str, entry: Option<Value>) -> Result<bool> {
    let damaged = || Error::Unavailable(format!("{} does not hold a JSON object of credentials", path.display()));
    let text = files::read_text(path)?.filter(|text| !text.trim().is_empty());
    let mut document: Map<String, Value> =
        serde_json::from_str(text.as_deref().unwrap_or("{}")).map_err(|_| damaged())?;
    let hosts = document.entry("credentials").or_insert(json!({})).as_object_mut().ok_or_else(damaged)?;
    let before = hosts.len();
    hosts.retain(|name, _| normalize_host(name).as_deref() != Some(host));
    let existed = hosts.len() < before;
    if existed || entry.is_some() {
        hosts.extend(entry.map(|entry| (host.to_owned(), entry)));
        files::write_json(path, &document, files::PRIVATE)?;
    }
    Ok(existed)
}

impl fmt::Display for TokenStore {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            TokenStore::File(path) => write!(f, "the file {}", path.display()),
            TokenStore::Helper(name) => write!(f, "the credentials helper {name:?}"),
        }
    }
}
