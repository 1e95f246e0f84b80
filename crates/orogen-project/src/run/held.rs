//! A locked state, together with the configuration and the variables that it is compared with.

use std::borrow::Cow;
use std::sync::Arc;

use orogen_config::Config;
use orogen_engine::{Host, Inputs};
use orogen_state::{Ledger, Session, State};
use orogen_syntax::Diagnostics;

use super::registries::Registries;
use crate::error::Fallible;
use crate::errored;
use crate::providers::{Neighbours, Subject};
use crate::root::Root;
use crate::stack::with_deep_stack;

/// What plans, applies, imports and the console all hold while they run.
pub struct Held<'r> {
    pub root: &'r Root,
    pub config: Arc<Config>,
    pub inputs: Inputs,
    pub session: Session,
    pub neighbours: Option<Arc<dyn Neighbours>>,
    registries: Registries,
    _exit_deferred: Box<dyn Send + Sync>,
}

impl<'r> Held<'r> {
    pub fn new(root: &'r Root, config: Arc<Config>, inputs: Inputs, session: Session) -> Held<'r> {
        let registries = Registries::between(session.state(), &config);
        Held { root, config, inputs, session, neighbours: None, registries, _exit_deferred: root.frontend.defer_exit() }
    }

    pub fn among(self, neighbours: Option<Arc<dyn Neighbours>>) -> Held<'r> {
        Held { neighbours, ..self }
    }

    /// Compiles the configuration with `compiler`, which gives nothing only with errors.
    pub fn compile<T>(&self, compiler: fn(Arc<Config>, Host) -> (Option<T>, Diagnostics)) -> Fallible<T> {
        let subject = Subject::Comparison(&self.config, self.session.state());
        let host = match &self.neighbours {
            Some(neighbours) => self.root.host_among(subject, Arc::clone(neighbours))?,
            None => {
                self.root.frontend.check(self.root.options.parallelism.unused_limits(&[&self.config]))?;
                self.root.host(subject, self.root.encryption()?.clone())?
            }
        };
        self.root.compile(&self.config, host, compiler)
    }

    /// The state under the provider addresses that the configuration uses.
    pub fn state_for_engine(&self) -> Cow<'_, State> {
        self.registries.for_engine(self.session.state())
    }

    /// Where the engine's results go, and the variables that it needs meanwhile.
    pub fn ledger_and_inputs(&mut self) -> (impl Ledger + '_, &Inputs) {
        (self.registries.keep_in(&mut self.session), &self.inputs)
    }

    pub fn save(&mut self) -> Fallible<()> {
        let root = self.root;
        root.options.log.info(format_args!("saving the state"));
        let saved = with_deep_stack(|| self.session.save());
        root.frontend.warn_of_all(self.session.take_warnings());
        saved?;
        errored::encrypt_like(root.env(), &self.session, &*root.frontend, &root.state_options()?);
        root.hand_back_state()
    }

    pub fn unlock(mut self) -> Fallible<()> {
        self.session.unlock()?;
        self.root.runtime.discard((self.session, self.config));
        Ok(())
    }
}

impl Root {
    pub(super) fn compile<T>(
        &self,
        config: &Arc<Config>,
        host: Host,
        compiler: fn(Arc<Config>, Host) -> (Option<T>, Diagnostics),
    ) -> Fallible<T> {
        self.options.log.debug(format_args!("compiling {} modules", config.modules.len()));
        match with_deep_stack(|| compiler(Arc::clone(config), host)) {
            (Some(compiled), diagnostics) => self.frontend.accept((compiled, diagnostics)),
            (None, errors) => Err(errors),
        }
    }
}
