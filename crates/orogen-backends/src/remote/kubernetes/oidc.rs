//! The `oidc` type of `auth-provider`, whose tokens live in the kubeconfig.

use std::io::Write;

use jiff::{SignedDuration, Timestamp};
use orogen_host::http::{Client, Settings};
use orogen_host::tls::Tls;
use orogen_host::{Env, replace_file};

use super::kubeconfig::{Entry, File};
use crate::error::{BackendError, ErrorKind, invalid};
use crate::files::{read_file, resolve};
use crate::remote::encoding::escape;
use crate::signin::oauth::{self, Answer};
use crate::signin::{Expiring, jwt};

const ISSUER: &str = "the OIDC issuer";
/// A token that has less time left is not worth sending.
const SHORTEST_LIFE: SignedDuration = SignedDuration::from_secs(10);

pub struct Oidc {
    /// The kubeconfig that has the user.
    pub path: String,
    pub user: String,
}

impl Oidc {
    /// Reads the file anew, since `kubectl` or a provider may have used up its refresh token meanwhile.
    pub fn token(&self, env: &Env) -> Result<Expiring, BackendError> {
        let file = File::read(env, &self.path)?;
        let config =
            file.entry(env, "user", &self.user).and_then(|user| user.nested("auth-provider")?.nested("config"));
        let config = config.ok_or_else(|| invalid("the kubeconfig's auth-provider has no config"))?;
        let old_token = config.fields.text("id-token");
        if let Some(token) = old_token.clone().map(with_expiry)
            && token.expires.is_some_and(|end| Timestamp::now().duration_until(end) > SHORTEST_LIFE)
        {
            return Ok(token);
        }
        let old_refresh = config.fields.text("refresh-token");
        let old_refresh =
            old_refresh.ok_or_else(|| invalid("the kubeconfig has neither a valid id-token nor a refresh-token"))?;
        let answer = refresh(config, &old_refresh)?;
        let token = answer.text("/id_token")?;
        let new_refresh = answer.find("/refresh_token").unwrap_or(&old_refresh);

        let mut changes = vec![("refresh-token", old_refresh.as_str(), new_refresh)];
        changes.extend(old_token.as_deref().map(|old| ("id-token", old, token.as_str())));
        match self.save(env, &changes) {
            // Many issuers take a refresh token only once.
            Err(error) if new_refresh != old_refresh => Err(error.context("the new refresh-token cannot be saved")),
            _ => Ok(with_expiry(token)),
        }
    }

    /// Each change is a key, its old value and its new one. The rest of the file stays as it was written.
    fn save(&self, env: &Env, changes: &[(&str, &str, &str)]) -> Result<(), BackendError> {
        let mut text = read_file(env, &self.path)?;
        for (key, old, new) in changes {
            text = replace_value(&text, key, old, new)
                .ok_or_else(|| invalid(format!("the {key} in {} cannot be replaced", self.path)))?;
        }
        replace_file(&resolve(env, &self.path), |file| {
            file.write_all(text.as_bytes()).and_then(|()| file.as_file().sync_all())
        })
        .map_err(|error| invalid(format!("{} cannot be written ({error})", self.path)))
    }
}

fn with_expiry(token: String) -> Expiring {
    Expiring { expires: jwt::expiry(&token), value: token }
}

fn refresh(config: Entry<'_>, refresh_token: &str) -> Result<Answer, BackendError> {
    let (issuer, id) = (config.fields.required("idp-issuer-url")?, config.fields.required("client-id")?);
    let tls = Tls { authorities: config.pem("idp-certificate-authority")?, ..Tls::default() };
    let client = Client::new(config.fields.env, Settings { tls, ..Settings::default() })?;
    let description = format!("{}/.well-known/openid-configuration", issuer.trim_end_matches('/'));
    let url = oauth::fetch(ISSUER, || client.get(&description))?.text("/token_endpoint")?;

    let mut form = vec![("grant_type", "refresh_token"), ("refresh_token", refresh_token)];
    let secret = config.fields.text("client-secret");
    if let Some(secret) = &secret {
        match oauth::fetch(ISSUER, || client.post(&url).basic_auth(escape(&id), Some(escape(secret))).form(&form)) {
            // A client may be registered to send its secret in the form.
            Err(error) if error.kind() == ErrorKind::Denied => form.push(("client_secret", secret)),
            answer => return answer,
        }
    }
    form.push(("client_id", &id));
    oauth::fetch(ISSUER, || client.post(&url).form(&form))
}

/// Works on YAML and JSON alike. `None` if the old value is not found, or the new one would need quoting.
fn replace_value(text: &str, key: &str, old: &str, new: &str) -> Option<String> {
    let is_plain = |letter: char| letter.is_ascii_alphanumeric() || "-._~+/=!*$".contains(letter);
    if !new.starts_with(|letter| is_plain(letter) && !"!*".contains(letter)) || !new.chars().all(is_plain) {
        return None;
    }
    let (mut result, mut copied) = (String::new(), 0);
    for (at, _) in text.match_indices(key) {
        let value = text[at + key.len()..].trim_start_matches([':', '"', '\'', ' ', '\t', '\r', '\n']);
        if at >= copied && value.strip_prefix(old).is_some_and(|rest| !rest.starts_with(is_plain)) {
            let start = text.len() - value.len();
            result.extend([&text[copied..start], new]);
            copied = start + old.len();
        }
    }
    (copied > 0).then(|| result + &text[copied..])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn replaces_only_that_value_of_that_key() {
        let replaced = |text| replace_value(text, "id-token", "old", "new");
        assert_eq!(
            replaced("# old\r\nid-token: old # mine\nid-token: older\nname: old\n").unwrap(),
            "# old\r\nid-token: new # mine\nid-token: older\nname: old\n"
        );
        assert_eq!(replaced(r#"{"id-token":"old","a":"old"}"#).unwrap(), r#"{"id-token":"new","a":"old"}"#);
        assert_eq!(replaced("id-token: other"), None);
        assert_eq!(replace_value("id-token: old", "id-token", "old", "a\nexec: b"), None);
    }
}
