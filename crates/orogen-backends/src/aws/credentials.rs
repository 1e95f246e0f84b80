//! Chooses the source of the first credentials, to which the roles in the arguments then apply.
//!
//! The SDK's own chain would run a profile's `credential_process` in the process's directory and with its variables.
//! So the choice is made here, and [`super::sdk`] is asked for one source at a time.
//!
//! The choice rests on the files as they were first read, so a renewal comes to the same source.

use std::time::SystemTime;

use aws_credential_types::Credentials;
use orogen_host::Env;

use super::profiles::{Profiles, Section};
use super::sdk::{self, Machine, SESSION_PROPERTIES};
use super::settings::{KEY_VARIABLES, Role, WebToken};
use super::{Client, process};
use crate::error::{BackendError, invalid};

impl Client {
    /// What the arguments give, or else the standard chain, which a profile named there enters past the environment.
    pub(super) fn first_credentials(&self, is_renewal: bool) -> Result<Credentials, BackendError> {
        let (settings, profiles) = (self.settings(), self.profiles());
        profiles.check_required()?;
        if let Some(keys) = &settings.keys {
            return Ok(keys.clone());
        }
        if let Some((role, token)) = &settings.web_identity {
            return self.assume_role_with_token(role, token);
        }
        if settings.profile.is_none() && KEY_VARIABLES.iter().any(|name| settings.env.var(name).is_some()) {
            return keys_in_variables(&settings.env);
        }
        match profiles.selected()? {
            Some(profile) => self.sign_in_as(profile, is_renewal),
            None => sdk::role_of(Machine::Either, self),
        }
    }

    /// Signs in as the last of a profile's sources, and assumes each role on the way back.
    fn sign_in_as(&self, selected: &Section, is_renewal: bool) -> Result<Credentials, BackendError> {
        let chain = with_sources(self.profiles(), selected)?;
        let last = chain.last().copied().unwrap_or(selected);
        let mut roles: Vec<_> = chain.iter().filter_map(|profile| role_in(profile)).collect();
        let mut credentials = match self.own_credentials(last, is_renewal)? {
            Own::Plain(credentials) => credentials,
            Own::OfItsRole(credentials) => {
                roles.pop();
                credentials
            }
            Own::Nothing if last.name == selected.name => sdk::role_of(Machine::Either, self)?,
            Own::Nothing => return Err(faulty(last, "has no credentials with which to assume a role")),
        };
        for role in roles.iter().rev() {
            credentials = self.assume_role(role, &credentials)?;
        }
        Ok(credentials)
    }

    /// What a profile gives without the help of another. The order is the peers'.
    fn own_credentials(&self, profile: &Section, is_renewal: bool) -> Result<Own, BackendError> {
        let env = &self.settings().env;
        let credentials = if let Some(keys) = keys_in_profile(profile)? {
            if is_renewal { self.latest_keys(profile)? } else { keys }
        } else if let Some(source) = profile.get("credential_source") {
            match source.to_ascii_lowercase().as_str() {
                "environment" => keys_in_variables(env)?,
                "ecscontainer" => sdk::role_of(Machine::Container, self)?,
                "ec2instancemetadata" => sdk::role_of(Machine::Instance, self)?,
                _ => return Err(faulty(profile, "has a credential_source that is not known")),
            }
        } else if let Some(path) = profile.get("web_identity_token_file") {
            let role = Role::in_profile(profile, &[("DurationSeconds", "duration_seconds")]);
            let role = role.ok_or_else(|| faulty(profile, "has web_identity_token_file and no role_arn"))?;
            return self.assume_role_with_token(&role, &WebToken::File(path.to_owned())).map(Own::OfItsRole);
        } else if SESSION_PROPERTIES.iter().any(|name| profile.get(name).is_some()) {
            check_session(profile)?;
            sdk::resume_session(self, profile)?
        } else if let Some(command_line) = profile.get("credential_process") {
            process::run(env, command_line)?
        } else {
            return Ok(Own::Nothing);
        };
        Ok(Own::Plain(credentials))
    }

    /// A sign-in helper may have put a new session in the place of the profile's keys.
    fn latest_keys(&self, profile: &Section) -> Result<Credentials, BackendError> {
        let profiles = Profiles::load(self.settings());
        let latest = profiles.section("profile", &profile.name);
        let latest = latest.filter(|latest| latest.file_of_keys == profile.file_of_keys);
        let keys = latest.map(keys_in_profile).transpose()?.flatten();
        keys.ok_or_else(|| faulty(profile, "no longer takes its keys from the same file"))
    }
}

enum Own {
    Nothing,
    Plain(Credentials),
    /// A web identity has assumed the profile's role already.
    OfItsRole(Credentials),
}

/// A profile, its `source_profile` and so on, up to one that is its own source or is a source and has keys.
fn with_sources<'a>(profiles: &'a Profiles, selected: &'a Section) -> Result<Vec<&'a Section>, BackendError> {
    let (mut profile, mut chain) = (selected, Vec::<&Section>::new());
    loop {
        let has = |name| profile.get(name).is_some();
        if chain.iter().any(|earlier| earlier.name == profile.name) {
            return Err(faulty(profile, "is its own source, through other profiles"));
        }
        if has("role_arn") && has("mfa_serial") {
            return Err(faulty(profile, "has mfa_serial, and asking for a code is not supported"));
        }
        let is_source_with_keys = !chain.is_empty() && has("aws_access_key_id");
        chain.push(profile);
        profile = match profile.get("source_profile") {
            None => return Ok(chain),
            Some(_) if is_source_with_keys => return Ok(chain),
            Some(_) if !has("role_arn") => return Err(faulty(profile, "has source_profile and no role_arn")),
            Some(_) if has("credential_source") => {
                return Err(faulty(profile, "has both source_profile and credential_source"));
            }
            Some(name) if name == profile.name => return Ok(chain),
            Some(name) => profiles.named(name)?,
        };
    }
}

fn check_session(profile: &Section) -> Result<(), BackendError> {
    let lacks = |name: &&str| profile.get(name).is_none();
    let mut needed = vec!["sso_account_id", "sso_role_name"];
    if lacks(&"sso_session") {
        needed.extend(["sso_start_url", "sso_region"]);
    }
    let missing: Vec<_> = needed.into_iter().filter(lacks).collect();
    if missing.is_empty() || !lacks(&"login_session") {
        return Ok(());
    }
    Err(faulty(profile, &format!("is set up for SSO, but lacks {}", missing.join(", "))))
}

fn role_in(profile: &Section) -> Option<Role> {
    Role::in_profile(profile, &[("ExternalId", "external_id"), ("DurationSeconds", "duration_seconds")])
}

fn keys_in_profile(profile: &Section) -> Result<Option<Credentials>, BackendError> {
    let token = profile.get("aws_session_token").map(str::to_owned);
    match (profile.get("aws_access_key_id"), profile.get("aws_secret_access_key")) {
        (Some(id), Some(secret)) => Ok(Some(Credentials::new(id, secret, token, None, "profile"))),
        (None, None) => Ok(None),
        _ => Err(faulty(profile, "needs both aws_access_key_id and aws_secret_access_key")),
    }
}

/// Half a pair must not give way to another identity.
fn keys_in_variables(env: &Env) -> Result<Credentials, BackendError> {
    let variable = |names: &[&str]| names.iter().find_map(|name| env.var(name)).map(str::trim);
    let token = variable(&["AWS_SESSION_TOKEN"]).filter(|token| !token.is_empty()).map(str::to_owned);
    match (variable(&KEY_VARIABLES), variable(&["AWS_SECRET_ACCESS_KEY", "AWS_SECRET_KEY"])) {
        (Some(id), Some(secret)) => Ok(Credentials::new(id, secret, token, None, "environment")),
        _ => Err(no_credentials("AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY must both be set")),
    }
}

/// A time in the form of RFC 3339.
pub(super) fn parse_expiry(text: &str) -> Option<SystemTime> {
    text.parse::<jiff::Timestamp>().ok()?.try_into().ok()
}

fn faulty(profile: &Section, problem: &str) -> BackendError {
    no_credentials(&format!("the profile {:?} {problem}", profile.name))
}

pub(super) fn no_credentials(cause: &str) -> BackendError {
    invalid(format!("no AWS credentials were found ({cause})"))
}
