//! The `gcs` backend.

mod bucket;

use std::sync::Arc;

use orogen_addr::Dialect;
use orogen_host::Env;
use orogen_provider::Block;
use orogen_state::{Result, Revision, StateStore, Stored, Workspaces};
use orogen_value::Type;

use self::bucket::Bucket;
use super::objects::{Condition, Journals, LockFile, ObjectVersions, Objects, Role};
use super::store::{Slot, Store};
use super::token::Token;
use super::{Kind, Remote, optional, required, workspace_list};
use crate::error::{BackendError, invalid};
use crate::files::{read_file, resolve};
use crate::{Arguments, google};

pub const KIND: Kind = Kind {
    name: "gcs",
    schema,
    unknown_to: |dialect| if dialect == Dialect::Terraform { &["universe_domain"] } else { &[] },
    connect,
};

const TEXTS: [&str; 8] = [
    "prefix",
    "credentials",
    "access_token",
    "impersonate_service_account",
    "encryption_key",
    "kms_encryption_key",
    "storage_custom_endpoint",
    "universe_domain",
];

fn schema() -> Block {
    let delegates = optional(Type::list(Type::String), &["impersonate_service_account_delegates"]);
    Block::of(required(&["bucket"]).chain(optional(Type::String, &TEXTS)).chain(delegates))
}

struct Backend {
    bucket: Arc<Bucket>,
    /// Empty, or ends with a slash.
    prefix: String,
}

fn connect(arguments: Arguments<'_>) -> Result<Remote, BackendError> {
    let universe = arguments
        .text_or("universe_domain", &["GOOGLE_BACKEND_UNIVERSE_DOMAIN", "GOOGLE_CLOUD_UNIVERSE_DOMAIN"])
        .unwrap_or_else(|| "googleapis.com".into());
    let prefix = arguments.text("prefix").unwrap_or_default();
    if prefix.split('/').any(|folder| folder == "..") {
        return Err(invalid("prefix cannot have \"..\" between its slashes"));
    }
    let folders = prefix.split('/').filter(|folder| !matches!(*folder, "" | "."));
    Ok(Remote::new(Backend {
        bucket: Arc::new(Bucket::new(arguments, &universe, token(arguments, universe.clone())?)?),
        prefix: folders.flat_map(|folder| [folder, "/"]).collect(),
    }))
}

fn token(arguments: Arguments<'_>, universe: String) -> Result<Token, BackendError> {
    let given = arguments.text_or("access_token", &["GOOGLE_OAUTH_ACCESS_TOKEN"]);
    let credentials = arguments.text_or("credentials", &["GOOGLE_BACKEND_CREDENTIALS", "GOOGLE_CREDENTIALS"]);
    let account = arguments.text_or(
        "impersonate_service_account",
        &["GOOGLE_BACKEND_IMPERSONATE_SERVICE_ACCOUNT", "GOOGLE_IMPERSONATE_SERVICE_ACCOUNT"],
    );
    let delegates = arguments.texts("impersonate_service_account_delegates");
    if account.is_none() && !delegates.is_empty() {
        return Err(invalid("impersonate_service_account_delegates needs impersonate_service_account"));
    }
    let env = arguments.env.clone();
    Ok(Token::new(move || {
        let own = match (&given, &credentials) {
            (Some(token), _) => token.clone(),
            (None, Some(credentials)) => google::token_from(&env, &file_or_text(&env, credentials)?)?,
            (None, None) => google::default_token(&env)?.ok_or_else(|| {
                invalid("no Google credentials were found in credentials, access_token or the application defaults")
            })?,
        };
        match &account {
            Some(account) => google::impersonate(&env, &own, account, &delegates, &universe),
            None => Ok(own),
        }
    }))
}

/// Some arguments hold either a secret or the path of its file.
fn file_or_text(env: &Env, text: &str) -> Result<String, BackendError> {
    if resolve(env, text).is_file() { read_file(env, text) } else { Ok(text.to_owned()) }
}

impl Backend {
    fn object(&self, workspace: &str, extension: &str) -> String {
        format!("{}{workspace}.{extension}", self.prefix)
    }
}

impl Workspaces for Backend {
    fn list(&self) -> Result<Vec<String>> {
        let names = self.bucket.list(&self.prefix)?;
        Ok(workspace_list(names.iter().filter_map(|name| name.strip_prefix(&self.prefix)?.strip_suffix(".tfstate"))))
    }

    fn open(&self, name: &str) -> Result<Box<dyn StateStore>> {
        let (state, lock) = (self.object(name, "tfstate"), self.object(name, "tflock"));
        let lock = LockFile {
            objects: self.bucket.clone(),
            path: self.bucket.locate(&lock),
            name: lock,
            is_named_by_revision: true,
        };
        let journals = Journals::beside(self.bucket.clone(), &state);
        let versions = ObjectVersions { objects: self.bucket.clone(), name: state.clone() };
        let store = Store::new(self.bucket.locate(&state), Object { bucket: self.bucket.clone(), name: state });
        Ok(Box::new(store.with_lock(Some(lock)).with_journals(journals).with_versions(versions)))
    }

    fn delete(&self, name: &str) -> Result<()> {
        let state = self.object(name, "tfstate");
        self.bucket.delete(&state, Role::State, Condition::Anything)?;
        Journals::beside(self.bucket.clone(), &state).discard();
        Ok(())
    }
}

struct Object {
    bucket: Arc<Bucket>,
    name: String,
}

impl Slot for Object {
    fn read(&mut self) -> Result<Option<Stored>> {
        self.bucket.get(&self.name, Role::State)
    }

    fn write(&mut self, bytes: &[u8], expected: Option<&Revision>, _: Option<&str>) -> Result<Revision> {
        self.bucket.put(&self.name, Role::State, bytes, expected.into())
    }
}
