//! What all provisioners share: running to the end or until stopped, and reporting.

use std::marker::PhantomData;
use std::sync::OnceLock;

use orogen_host::Env;
use orogen_provider::{Block, Provisioner};
use orogen_syntax::{Diagnostic, Diagnostics};
use orogen_value::Value;
use tokio::sync::watch;

use crate::failure::{Context, Failure, Result};

/// One kind of provisioner.
pub(crate) trait Kind: Send + Sync + 'static {
    const NAME: &str;
    /// Arguments of which exactly one must be given, if there are such.
    const ONE_OF: &[&str];

    fn schema() -> Block;

    /// Does the work. Dropping the future must abandon it.
    async fn run(job: Job<'_>) -> Result<()>;
}

/// One run of a provisioner.
#[derive(Clone, Copy)]
pub(crate) struct Job<'a> {
    pub env: &'a Env,
    pub config: &'a Value,
    pub connection: &'a Value,
    pub output: &'a (dyn Fn(&str) + Sync),
    pub conceal: bool,
}

/// A string argument that is set.
pub(crate) fn text<'a>(object: &'a Value, name: &str) -> Option<&'a str> {
    object.get(name)?.as_str()
}

/// A list of strings that is set, without its null elements.
pub(crate) fn texts<'a>(object: &'a Value, name: &str) -> Option<Vec<&'a str>> {
    Some(object.get(name)?.items()?.iter().filter_map(Value::as_str).collect())
}

pub(crate) struct Runner<K> {
    env: Env,
    schema: OnceLock<Block>,
    stopped: watch::Sender<bool>,
    kind: PhantomData<K>,
}

impl<K: Kind> Runner<K> {
    pub fn new(env: &Env) -> Self {
        Self { env: env.clone(), schema: OnceLock::new(), stopped: watch::Sender::new(false), kind: PhantomData }
    }

    fn run_until_stopped(&self, job: Job) -> Result<()> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
        let runtime = runtime.context("The provisioner could not be started")?;
        let mut stopped = self.stopped.subscribe();
        let result = runtime.block_on(async {
            tokio::select! {
                biased;
                _ = stopped.wait_for(|stopped| *stopped) => Err(Failure::new("The provisioner was interrupted")),
                result = K::run(job) => result,
            }
        });
        // A name lookup that hangs must not hold up the interruption.
        runtime.shutdown_background();
        result
    }
}

impl<K: Kind> Provisioner for Runner<K> {
    fn schema(&self) -> &Block {
        self.schema.get_or_init(K::schema)
    }

    fn validate(&self, config: &Value) -> Diagnostics {
        let given: Vec<_> =
            K::ONE_OF.iter().filter_map(|name| config.get(name)).filter(|value| !value.is_null()).collect();
        // An unknown value may yet turn out to be null.
        let conflict = given.iter().filter(|value| value.is_known()).count() > 1;
        if K::ONE_OF.is_empty() || !(given.is_empty() || conflict) {
            return Diagnostics::new();
        }
        let detail = format!("Exactly one of these arguments must be set: {}.", K::ONE_OF.join(", "));
        Diagnostic::error(format!("Invalid {} provisioner configuration", K::NAME), detail).into()
    }

    fn run(&self, config: &Value, connection: &Value, output: &(dyn Fn(&str) + Sync), conceal: bool) -> Diagnostics {
        let mut diagnostics = self.validate(config);
        if !diagnostics.has_errors()
            && let Err(failure) = self.run_until_stopped(Job { env: &self.env, config, connection, output, conceal })
        {
            diagnostics.push(Diagnostic::error(format!("{} provisioner error", K::NAME), failure.message(conceal)));
        }
        diagnostics
    }

    fn stop(&self) {
        self.stopped.send_replace(true);
    }
}
