//! Evaluates the program: one evaluator for validate, plan, apply and the console.
//!
//! A node is evaluated only when its dependencies are done, so evaluation never waits. Whatever has not been
//! evaluated (left out by a target, deferred, or a resource during validation) reads as unknown.
//! Providers are asked for nothing here but their functions; [`crate::objects`] makes every other call.

mod checks;
mod conditions;
mod file_log;
mod frame;
mod functions;
mod list;
mod locate;
mod marks;
mod named;
mod node;
mod provider_blocks;
mod provision;
mod recall;
mod repetition;
mod resource;
mod scope;

use std::cell::{Cell, RefCell};
use std::ops::Range;
use std::rc::Rc;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use orogen_addr::{ConfigResource, InstanceKey, ModuleInstance};
use orogen_config::{ModuleId, ROOT_MODULE};
use orogen_expr::Environment;
use orogen_plan::{FrameId, Observer};
use orogen_syntax::Expr;
use orogen_value::Value;

pub use checks::Checks;
pub use conditions::OnFailure;
pub use file_log::{FileLog, FilesSeen, Part, Reader};
pub use frame::{Frame, Instances, Shape};
pub use locate::{Secrets, locate};
pub use marks::{conceal_alike, foreseen, mark_as_configured, mark_sensitive};
pub use named::{exported, missing_variables, output_state};
pub use node::Source;
pub use provision::{Provision, Provisioners};
pub use recall::stored_value;
pub use repetition::repetition_argument;
pub use resource::{Configured, Instance, id_of, refuse_unstorable};
pub use scope::{BlockScope, Repeat};

use crate::Inputs;
use crate::engine::Parts;
use crate::program::{NodeId, Program};
use crate::walk::{Outcome, Run};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Phase {
    /// Every module has one instance, whose variables and resources are unknown.
    Validate,
    Plan,
    Apply,
    /// Values come from a state, for the console and for tests; unset variables are unknown.
    Inspect,
}

pub struct Evaluation<'r> {
    pub run: Run<'r>,
    pub program: &'r Program<'r>,
    pub phase: Phase,
    pub on_failure: OnFailure,
    pub environment: Environment,
    pub checks: RefCell<Checks>,
    /// Locals that depend on nothing that differs between instances or between validate and plan.
    pub constants: RefCell<HashMap<NodeId, Value>>,
    /// What to store for the resources that depend on more than the program shows.
    pub wider_dependencies: RefCell<HashMap<NodeId, Arc<[ConfigResource]>>>,
    pub inputs: &'r Inputs,
    pub files: FileLog,
    memo: orogen_expr::Memo,
    pub package_digests: std::cell::OnceCell<crate::fingerprints::PackageDigests>,
    /// For each variable of a module: the last large value that it was given, and what that was converted to.
    conversions: RefCell<HashMap<NodeId, (Value, Value)>>,
    frames: RefCell<Vec<Rc<Frame>>>,
    frames_of_module: RefCell<Vec<Vec<FrameId>>>,
    children: RefCell<HashMap<(FrameId, ModuleId), Range<FrameId>>>,
    instances_made: Cell<usize>,
    /// Some declared instances may be absent for good: in a refresh, or in a partial plan.
    lacks_instances: Cell<bool>,
    /// The resources for which a refresh has not found every declared instance.
    incomplete: RefCell<HashSet<NodeId>>,
    /// Whether any instance so far has a concealed part, without which no configuration can have one.
    has_concealed: Cell<bool>,
}

impl<'r> Evaluation<'r> {
    pub fn new(engine: Parts<'r>, phase: Phase, inputs: &'r Inputs, observer: Option<&'r mut dyn Observer>) -> Self {
        let mut environment = Environment::new(&engine.host.files);
        environment.pure = matches!(phase, Phase::Validate | Phase::Plan);
        let evaluation = Self {
            run: Run::new(engine, observer),
            program: engine.program,
            phase,
            on_failure: if phase == Phase::Inspect { OnFailure::Skip } else { OnFailure::Error },
            environment,
            checks: RefCell::new(Checks::new(engine.program)),
            constants: RefCell::default(),
            wider_dependencies: RefCell::default(),
            memo: Default::default(),
            package_digests: Default::default(),
            conversions: RefCell::default(),
            inputs,
            files: FileLog::default(),
            frames: RefCell::default(),
            frames_of_module: RefCell::new(vec![Vec::new(); engine.program.modules.len()]),
            children: RefCell::default(),
            instances_made: Cell::new(0),
            lacks_instances: Cell::new(false),
            incomplete: RefCell::default(),
            has_concealed: Cell::new(false),
        };
        evaluation.add_frame(ROOT_MODULE, None, InstanceKey::None);
        evaluation
    }

    /// An empty evaluation with the same inputs, to try other values in. It checks no conditions, and nobody reads
    /// what it reports.
    pub fn scratch(&self) -> Self {
        let mut scratch = Self::new(self.run.engine, self.phase, self.inputs, None);
        scratch.on_failure = OnFailure::Skip;
        scratch.environment.plan_timestamp = self.environment.plan_timestamp.clone();
        scratch
    }

    /// The instances of one call must be added one after another, in the order of their keys.
    pub fn add_frame(&self, module: ModuleId, parent: Option<FrameId>, key: InstanceKey) {
        let id = self.frames.borrow().len() as FrameId;
        let addr = match (parent, &self.program.config.modules[module].parent) {
            (Some(parent), Some((_, call))) => {
                self.children.borrow_mut().entry((parent, module)).or_insert(id..id).end = id + 1;
                self.frame(parent).addr.child(call.clone(), key.clone())
            }
            _ => ModuleInstance::root(),
        };
        let frame = Frame::new(id, module, parent, addr, key, self.program.modules[module].nodes.clone());
        self.frames.borrow_mut().push(Rc::new(frame));
        self.frames_of_module.borrow_mut()[module].push(id);
    }

    /// A frame with no values, for expressions that may use only `path` and the like, in an instance that may be gone.
    pub fn detached_frame(&self, module: ModuleId, addr: &ModuleInstance) -> Rc<Frame> {
        let nodes = self.program.modules[module].nodes.clone();
        Rc::new(Frame::new(0, module, None, addr.clone(), InstanceKey::None, nodes))
    }

    pub fn frame(&self, id: FrameId) -> Rc<Frame> {
        Rc::clone(&self.frames.borrow()[id as usize])
    }

    pub fn root(&self) -> Rc<Frame> {
        self.frame(0)
    }

    pub fn all_frames(&self) -> Vec<Rc<Frame>> {
        self.frames.borrow().clone()
    }

    pub fn frames_of(&self, module: ModuleId) -> Vec<Rc<Frame>> {
        self.frames_of_module.borrow()[module].iter().map(|&id| self.frame(id)).collect()
    }

    pub fn first_frame_of(&self, module: ModuleId) -> Option<Rc<Frame>> {
        self.frames_of_module.borrow()[module].first().map(|&id| self.frame(id))
    }

    /// The instances of the module `child` that `parent` calls.
    pub fn children(&self, parent: FrameId, child: ModuleId) -> Range<FrameId> {
        self.children.borrow().get(&(parent, child)).cloned().unwrap_or_default()
    }

    /// The instance at `addr`; or else the last one on the way to it that exists.
    pub fn find_frame(&self, addr: &ModuleInstance) -> Result<Rc<Frame>, Rc<Frame>> {
        addr.steps().iter().try_fold(self.root(), |frame, (name, key)| {
            let child = self.program.modules[frame.module].calls.get(name.as_str()).and_then(|call| {
                let position = frame.instances(call.expand)?.position(key)?;
                Some(self.frame(self.children(frame.id, call.child).start + position as FrameId))
            });
            child.ok_or(frame)
        })
    }

    /// For a module instance that does not exist: the declared call on the way to it that lacks a key, and that key.
    pub fn call_lacking<'a>(&self, addr: &'a ModuleInstance) -> Option<(Rc<Frame>, NodeId, &'a InstanceKey)> {
        let caller = self.find_frame(addr).err()?;
        let (name, key) = &addr.steps()[caller.addr.steps().len()];
        let call = self.program.modules[caller.module].calls.get(name.as_str())?.expand;
        Some((caller, call, key))
    }

    /// `frame` or the one among its callers that is an instance of `module`.
    pub fn enclosing(&self, frame: &Frame, module: ModuleId) -> Option<Rc<Frame>> {
        let mut frame = self.frame(frame.id);
        while frame.module != module {
            frame = self.frame(frame.parent?);
        }
        Some(frame)
    }

    /// Evaluates an expression and reports its errors.
    pub fn value(&self, expr: &Expr, scope: &BlockScope<'_, 'r>) -> Outcome<Value> {
        self.run.check(scope.evaluate(expr))
    }
}
