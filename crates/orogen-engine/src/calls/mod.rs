//! The provider calls for one resource instance, with the checks on their answers.
//!
//! Everything here blocks and owns its inputs, so it can run on a worker. Values go in and come out unmarked.

mod apply;
mod diff;
mod generate;
mod ignore;
mod list;
mod read;
mod stored;

use std::sync::Arc;

use orogen_addr::{DeposedKey, InstanceKey, ProviderConfig, ResourceInstance};
use orogen_provider::{Answer, Provider, Schema};
use orogen_state::{Mutation, Object};
use orogen_syntax::{Diagnostic, Diagnostics};
use orogen_value::{PathError, Value, conformance, format_path};

pub use apply::Final;
pub use diff::{DiffRequest, has_unknown_above};
pub use ignore::ignore_changes;
pub use stored::{decode, encode};

/// One object: where it is in the state, and the provider that serves it.
#[derive(Clone)]
pub struct Handle {
    pub addr: ResourceInstance,
    pub deposed: Option<DeposedKey>,
    pub provider: Arc<dyn Provider>,
    pub provider_config: ProviderConfig,
    pub provider_key: InstanceKey,
    pub schema: Arc<Schema>,
    pub provider_meta: Option<Value>,
}

/// A handle, with the diagnostics of the calls made through it. A call that gives `None` has added an error.
pub struct Calls<'h> {
    handle: &'h Handle,
    pub diagnostics: Diagnostics,
}

impl Handle {
    pub fn run<T>(&self, calls: impl FnOnce(&mut Calls<'_>) -> Option<T>) -> (Option<T>, Diagnostics) {
        let mut session = Calls { handle: self, diagnostics: Diagnostics::new() };
        (calls(&mut session), session.diagnostics)
    }

    /// Puts `object` in the state, or with `None` takes out what is there.
    pub fn mutation(&self, object: Option<Arc<Object>>) -> Mutation {
        let (addr, deposed) = (self.addr.clone(), self.deposed);
        let Some(object) = object else { return Mutation::Remove { addr, deposed } };
        let (provider, provider_key) = (self.provider_config.clone(), self.provider_key.clone());
        Mutation::Set { addr, deposed, provider, provider_key, object }
    }
}

impl Calls<'_> {
    fn type_name(&self) -> &str {
        self.handle.addr.type_name()
    }

    fn accept<T>(&mut self, answer: Answer<T>) -> Option<T> {
        let failed = answer.diagnostics.has_errors();
        self.diagnostics.extend(answer.diagnostics);
        if failed { None } else { answer.value }
    }

    pub fn validate(&mut self, config: &Value) -> Option<()> {
        let diagnostics =
            self.handle.provider.validate_resource_config(self.handle.addr.mode(), self.type_name(), config);
        self.accept(Answer { value: Some(()), diagnostics })
    }

    /// Reports a breach of the protocol's rules.
    fn blame<T>(&mut self, summary: &str, problem: impl std::fmt::Display) -> Option<T> {
        let (addr, source) = (&self.handle.addr, &self.handle.provider_config.source);
        let detail =
            format!("For {addr}, {problem}.\n\nThis is a fault of the provider {source}; report it to its authors.");
        self.diagnostics.push(Diagnostic::error(summary, detail));
        None
    }

    fn blame_each(&mut self, summary: &str, errors: Vec<PathError>) -> Option<()> {
        for error in &errors {
            self.blame::<()>(
                summary,
                format_args!("the answer is wrong at {}: {}", shown_path(&error.path), error.message),
            );
        }
        errors.is_empty().then_some(())
    }

    fn check_type(&mut self, value: &Value) -> Option<()> {
        self.blame_each("Provider produced invalid object", conformance(value, self.handle.schema.block.implied_type()))
    }
}

fn shown_path(path: &[orogen_value::PathStep]) -> String {
    if path.is_empty() { "the whole object".into() } else { format_path(path).trim_start_matches('.').to_owned() }
}
