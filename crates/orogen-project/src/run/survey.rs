//! What a root reads from outside, found without a plan: other states, and files.

use std::collections::BTreeSet;
use std::path::PathBuf;

use orogen_engine::{RemoteRead, Survey, has_remote_states};
use orogen_provider::builtin::with_request;
use orogen_state::State;
use orogen_state::encryption::Encryption;
use orogen_syntax::Span;
use orogen_value::Str;

use crate::backend::{Backend, Caller, StateId, StatePaths};
use crate::error::Fallible;
use crate::providers::Subject;
use crate::root::Root;
use crate::stack::with_deep_stack;

pub struct Findings {
    /// The root's own.
    pub state: StateId,
    /// The same, for messages.
    pub location: String,
    pub reads: Vec<Reading>,
}

/// An instance of `terraform_remote_state`.
pub struct Reading {
    pub addr: String,
    pub span: Span,
    /// `None` if only a plan can tell.
    pub state: Option<StateId>,
    /// `None` if it may take any.
    pub outputs: Option<BTreeSet<Str>>,
}

impl Root {
    /// Where the configuration alone does not tell which state is read, the values in the root's own state are tried,
    /// if it `may_read_state`.
    pub(crate) fn survey(&self, may_read_state: bool) -> Fallible<Findings> {
        let config = self.config()?;
        let settings = self.intended_backend_settings()?;
        let backend = Backend::connect(self.env(), &settings, &StatePaths::default(), Caller::new(self.dialect()))?;
        let (state, location) =
            (backend.state_id(self.workspace())?, backend.workspaces.open(self.workspace())?.location());
        if !has_remote_states(&config) {
            return Ok(Findings { state, location, reads: Vec::new() });
        }
        let (survey, inputs) = (self.compile_survey()?, self.variables.given(config.root())?);
        let mut reads = with_deep_stack(|| survey.remote_reads(&inputs, &State::default()));
        if may_read_state
            && reads.iter().any(|read| read.config.is_none())
            && let Ok(session) = self.read_state_with(&backend, self.workspace(), self.state_options()?)
        {
            reads = with_deep_stack(|| survey.remote_reads(&inputs, session.state()));
        }
        let remote_states = self.remote_states(Encryption::default());
        let locate = |RemoteRead { addr, span, config, outputs }| {
            // A plan reports what is wrong with the settings.
            let state = config.and_then(|config| with_request(None, &config, |it| remote_states.state_id(it).ok()));
            Reading { addr, span, state, outputs }
        };
        Ok(Findings { state, location, reads: reads.into_iter().map(locate).collect() })
    }

    /// The absolute paths that the configuration names. Afterwards [`Root::paths_read`] has what its functions read.
    pub(crate) fn paths_named(&self) -> Fallible<Vec<PathBuf>> {
        let (survey, inputs) = (self.compile_survey()?, self.variables.given(self.config()?.root())?);
        Ok(with_deep_stack(|| survey.paths(&inputs)).iter().map(|path| self.env().path(path)).collect())
    }

    fn compile_survey(&self) -> Fallible<Survey> {
        let config = self.config()?;
        self.compile(&config, self.host_without_plugins(Subject::Configs(&[&config])), Survey::compile)
    }
}
