//! Backends that keep the state in a service, under the names and locks that OpenTofu and Terraform use.

mod azure;
mod consul;
pub(crate) mod encoding;
mod errors;
mod gcs;
pub mod hcp;
mod kubernetes;
mod multipart;
mod objects;
mod pg;
mod rest;
mod s3;
mod store;

use std::collections::BTreeSet;

use orogen_addr::Dialect;
use orogen_provider::{Attribute, Block};
use orogen_state::{DEFAULT_WORKSPACE, Workspaces, is_workspace_name};
use orogen_value::Type;

use self::errors::{describe, failure, refused, store_error};
use crate::Arguments;
use crate::BackendError;

/// A type of `backend` block.
pub struct Kind {
    pub name: &'static str,
    /// Every argument that either peer has.
    pub schema: fn() -> Block,
    /// The arguments that a peer's matched release does not have. A nested one is written `outer.inner`.
    pub unknown_to: fn(Dialect) -> &'static [&'static str],
    pub connect: Connect,
}

/// Checks the arguments and reaches nothing.
pub type Connect = fn(Arguments<'_>) -> Result<Remote, BackendError>;

/// A configured backend.
pub struct Remote {
    pub workspaces: Box<dyn Workspaces>,
    /// A sentence for each argument that is accepted and has no effect.
    pub warnings: Vec<&'static str>,
}

pub static KINDS: [Kind; 7] = [azure::KIND, consul::KIND, gcs::KIND, rest::KIND, kubernetes::KIND, pg::KIND, s3::KIND];

impl Remote {
    fn new(workspaces: impl Workspaces + 'static) -> Self {
        Self { workspaces: Box::new(workspaces), warnings: Vec::new() }
    }

    fn warn_if(mut self, condition: bool, warning: &'static str) -> Self {
        self.warnings.extend(condition.then_some(warning));
        self
    }
}

fn optional<'a>(ty: Type, names: &'a [&'a str]) -> impl Iterator<Item = (&'a str, Attribute)> {
    names.iter().map(move |name| (*name, Attribute::optional(ty.clone())))
}

fn required<'a>(names: &'a [&'a str]) -> impl Iterator<Item = (&'a str, Attribute)> {
    names.iter().map(|name| (*name, Attribute::required(Type::String)))
}

/// The default workspace, then those of `found` that can be workspaces, in order.
fn workspace_list<'a>(found: impl IntoIterator<Item = &'a str>) -> Vec<String> {
    let named: BTreeSet<_> =
        found.into_iter().filter(|name| is_workspace_name(name) && *name != DEFAULT_WORKSPACE).collect();
    std::iter::once(DEFAULT_WORKSPACE).chain(named).map(str::to_owned).collect()
}
