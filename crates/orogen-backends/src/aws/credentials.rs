//! Chooses the source of the first credentials, to which the roles in the arguments then apply.
//!
//! The SDK's own chain would run a profile's `credential_process` in the process's directory and with its variables.
//! So the choice is made here, and [`super::sdk`] is asked for one source at a time.

use std::time::SystemTime;

use aws_config::profile::Profile;
use aws_credential_types::Credentials;
use orogen_host::Env;

use super::profiles::Profiles;
use super::sdk::{self, Machine};
use super::settings::{Role, WebToken};
use super::{Client, process};
use crate::error::{BackendError, invalid};

impl Client {
    /// Keys in the configuration, or else the standard chain, which a profile named there enters past the environment.
    pub(super) fn first_credentials(&self) -> Result<Credentials, BackendError> {
        let settings = self.settings();
        if let Some(keys) = &settings.keys {
            return Ok(keys.clone());
        }
        if settings.profile.is_none() && settings.env.var("AWS_ACCESS_KEY_ID").is_some() {
            return keys_in_variables(&settings.env);
        }
        let profiles = Profiles::load(settings)?;
        if let Some(profile) = profiles.selected()?
            && let Some(credentials) = self.sign_in_as(&profiles, profile)?
        {
            return Ok(credentials);
        }
        let machine = if settings.use_instance_metadata { Machine::Either } else { Machine::Container };
        sdk::role_of(machine, self, &profiles)
    }

    /// Follows `source_profile` to a profile that can sign in, and assumes each role on the way back.
    /// `None` if the selected profile says nothing of credentials.
    fn sign_in_as(&self, profiles: &Profiles, selected: &Profile) -> Result<Option<Credentials>, BackendError> {
        let (mut profile, mut visited, mut roles) = (selected, vec![selected.name()], Vec::new());
        let first = loop {
            let Some(role) = role_with_a_source(profile) else { break self.own_credentials(profiles, profile)? };
            roles.push(role);
            let source = match (profile.get("source_profile"), profile.get("credential_source")) {
                (Some(name), None) if name != profile.name() => profiles.named(name)?,
                (Some(_), None) | (None, Some(_)) => break self.own_credentials(profiles, profile)?,
                _ => return Err(faulty(profile, "needs exactly one of source_profile and credential_source")),
            };
            if visited.contains(&source.name()) {
                return Err(faulty(source, "is its own source, through other profiles"));
            }
            visited.push(source.name());
            profile = source;
            // A source's keys win over its role.
            if let Ok(Some(keys)) = keys_in_profile(profile) {
                break Some(keys);
            }
        };
        let mut credentials = match first {
            Some(credentials) => credentials,
            None if roles.is_empty() => return Ok(None),
            None => return Err(faulty(profile, "has no credentials with which to assume a role")),
        };
        for role in roles.iter().rev() {
            credentials = self.assume_role(role, &credentials)?;
        }
        Ok(Some(credentials))
    }

    /// What a profile gives without the help of another.
    fn own_credentials(&self, profiles: &Profiles, profile: &Profile) -> Result<Option<Credentials>, BackendError> {
        let env = &self.settings().env;
        let credentials = if let Some(source) = profile.get("credential_source") {
            match source.to_ascii_lowercase().as_str() {
                "environment" => keys_in_variables(env)?,
                "ecscontainer" => sdk::role_of(Machine::Container, self, profiles)?,
                "ec2instancemetadata" => sdk::role_of(Machine::Instance, self, profiles)?,
                _ => return Err(faulty(profile, "has a credential_source that is not known")),
            }
        } else if let Some(path) = profile.get("web_identity_token_file") {
            let role = Role::in_profile(profile, &[]);
            let role = role.ok_or_else(|| faulty(profile, "has web_identity_token_file and no role_arn"))?;
            self.assume_role_with_token(&role, &WebToken::File(path.to_owned()))?
        } else if ["sso_account_id", "sso_role_name", "login_session"].iter().any(|name| profile.get(name).is_some()) {
            sdk::single_sign_on(self, profiles, profile)?
        } else if let Some(command_line) = profile.get("credential_process") {
            process::run(env, command_line)?
        } else {
            return keys_in_profile(profile);
        };
        Ok(Some(credentials))
    }
}

/// A profile's role, unless a web identity assumes it, which needs no other credentials.
fn role_with_a_source(profile: &Profile) -> Option<Role> {
    if profile.get("web_identity_token_file").is_some() {
        return None;
    }
    Role::in_profile(profile, &[("ExternalId", "external_id")])
}

fn keys_in_profile(profile: &Profile) -> Result<Option<Credentials>, BackendError> {
    let token = profile.get("aws_session_token").map(str::to_owned);
    match (profile.get("aws_access_key_id"), profile.get("aws_secret_access_key")) {
        (Some(id), Some(secret)) => Ok(Some(Credentials::new(id, secret, token, None, "profile"))),
        (None, None) if token.is_none() => Ok(None),
        _ => Err(faulty(profile, "needs both aws_access_key_id and aws_secret_access_key")),
    }
}

fn keys_in_variables(env: &Env) -> Result<Credentials, BackendError> {
    let variable = |name| env.var(name).filter(|value| !value.trim().is_empty());
    let secret = variable("AWS_SECRET_ACCESS_KEY").or(variable("SECRET_ACCESS_KEY"));
    let token = variable("AWS_SESSION_TOKEN").map(|token| token.trim().to_owned());
    match (variable("AWS_ACCESS_KEY_ID"), secret) {
        (Some(id), Some(secret)) => Ok(Credentials::new(id, secret, token, None, "environment")),
        _ => Err(no_credentials("AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY must both be set")),
    }
}

/// A time in the form of RFC 3339.
pub(super) fn parse_expiry(text: &str) -> Option<SystemTime> {
    text.parse::<jiff::Timestamp>().ok()?.try_into().ok()
}

fn faulty(profile: &Profile, problem: &str) -> BackendError {
    no_credentials(&format!("the profile {:?} {problem}", profile.name()))
}

pub(super) fn no_credentials(cause: &str) -> BackendError {
    invalid(format!("no AWS credentials were found ({cause})"))
}
