//! What the names in an expression stand for.

use std::rc::Rc;
use std::sync::Arc;

use orogen_addr::{InstanceKey, Reference, Subject};
use orogen_config::{ROOT_MODULE, Repetition, TypedBody};
use orogen_expr::{Environment, ExternalFunction, FileQuery, Scope};
use orogen_provider::Block;
use orogen_syntax::{Diagnostic, Diagnostics, Expr, Span, Traversal};
use orogen_value::{Marks, Str, Type, Value};

use super::{Evaluation, Frame, Phase};
use crate::program::{Call, Context, NodeId};

/// The values of `count` and `each` for one instance.
#[derive(Clone, Default)]
pub struct Repeat {
    pub index: Option<Value>,
    pub key: Option<Value>,
    pub value: Option<Value>,
}

impl Repeat {
    pub fn of(key: &InstanceKey, value: Option<Value>) -> Self {
        match key {
            InstanceKey::None => Self::default(),
            InstanceKey::Int(_) => Self { index: key.to_value(), ..Self::default() },
            InstanceKey::Str(_) => Self { index: None, key: key.to_value(), value },
        }
    }

    /// Stands for any instance of a block.
    pub fn unknown(repetition: &Repetition) -> Self {
        match repetition {
            Repetition::Count(_) => Self { index: Some(Value::unknown(Type::Number)), ..Self::default() },
            Repetition::ForEach(_) => Self::unknown_each(Type::String),
            _ => Self::default(),
        }
    }

    pub fn unknown_each(key: Type) -> Self {
        Self { index: None, key: Some(Value::unknown(key)), value: Some(Value::dynamic()) }
    }
}

#[derive(Clone)]
pub struct BlockScope<'e, 'r> {
    evaluation: &'e Evaluation<'r>,
    pub frame: Rc<Frame>,
    pub repeat: Repeat,
    pub self_object: Option<Value>,
    pub caller: Option<Value>,
    /// The variable whose rules are being checked, with the value that it was given.
    pub tested: Option<(NodeId, Value)>,
    missing: Missing,
}

/// What an expression sees of an instance that is declared and will not exist.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Missing {
    /// Its key is an error.
    Absent,
    Unknown,
    /// Also unknown is every value that was worked out while it was absent.
    UnknownThroughout,
}

impl<'r> Evaluation<'r> {
    pub fn scope(&self, frame: &Rc<Frame>, repeat: Repeat) -> BlockScope<'_, 'r> {
        let frame = Rc::clone(frame);
        BlockScope {
            evaluation: self,
            frame,
            repeat,
            self_object: None,
            caller: None,
            tested: None,
            missing: Missing::Unknown,
        }
    }

    pub fn module_scope(&self, frame: &Rc<Frame>) -> BlockScope<'_, 'r> {
        self.scope(frame, Repeat::default())
    }

    /// The scope of the arguments in the `module` block that made `child`.
    pub fn call_scope(&self, child: &Frame) -> Option<BlockScope<'_, 'r>> {
        let parent = self.frame(child.parent?);
        let repeat = match parent.instances(self.program.modules[child.module].expand?) {
            Some(instances) => instances.repeat(instances.position(&child.key)?),
            None => Repeat::unknown(&self.program.config.call(child.module)?.1.repetition),
        };
        Some(self.scope(&parent, repeat))
    }
}

impl BlockScope<'_, '_> {
    pub fn evaluate(&self, expr: &Expr) -> Result<Value, Diagnostics> {
        self.strictly_first(|scope| orogen_expr::evaluate(expr, scope))
    }

    pub fn evaluate_body(&self, body: &TypedBody, schema: &Block) -> Result<Value, Diagnostics> {
        self.strictly_first(|scope| body.evaluate(schema, scope))
    }

    /// `try` must see that an instance is missing, yet an unguarded reference to it must not fail the walk.
    fn strictly_first(&self, evaluate: impl Fn(&Self) -> Result<Value, Diagnostics>) -> Result<Value, Diagnostics> {
        if self.evaluation.lacks_instances.get()
            && let Ok(value) = evaluate(&self.strict())
        {
            return Ok(value);
        }
        let result = evaluate(self);
        if result.is_err() && !self.is_strict() && !self.evaluation.incomplete.borrow().is_empty() {
            return evaluate(&Self { missing: Missing::UnknownThroughout, ..self.clone() });
        }
        result
    }

    fn is_strict(&self) -> bool {
        self.missing == Missing::Absent
    }

    pub fn strict(&self) -> Self {
        Self { missing: Missing::Absent, ..self.clone() }
    }

    pub fn with_self(mut self, object: Value) -> Self {
        self.self_object = Some(object);
        self
    }

    pub fn with_caller(self, caller: Option<Value>) -> Self {
        Self { caller, ..self }
    }

    /// A literal key is looked up here, since the other instances may not be ready. Any other is left to the evaluator.
    fn resource(&self, node: NodeId, key: Option<&InstanceKey>, consumed: usize) -> (Value, usize) {
        let Some(instances) = self.frame.instances(node) else {
            return (self.frame.value(node), consumed - usize::from(key.is_some()));
        };
        let whole =
            || instances.stored.get().filter(|_| self.is_strict()).cloned().unwrap_or_else(|| instances.whole());
        match key.map(|key| instances.position(key)) {
            Some(Some(position)) if !(self.is_strict() && instances.lacks(position)) => {
                (instances.value(position), consumed)
            }
            Some(_) => (whole(), consumed - 1),
            None => (whole(), consumed),
        }
    }

    fn module(
        &self,
        call: &Call<'_>,
        key: Option<&InstanceKey>,
        output: Option<&Str>,
        consumed: usize,
    ) -> (Value, usize) {
        let Some(instances) = self.frame.instances(call.expand) else {
            return self.unexpanded_module(call, key.is_some(), output, consumed);
        };
        let outputs = &self.evaluation.program.modules[call.child].outputs;
        let first = self.evaluation.children(self.frame.id, call.child).start;
        let child = |position: usize| self.evaluation.frame(first + position as u32);
        let object = |position| {
            let child = child(position);
            Value::object(outputs.iter().map(|(name, &node)| (name.clone(), child.value(node))))
        };
        if key.is_none() && output.is_none() {
            if self.frame.known_value(call.close).is_none() {
                self.frame.set_value(call.close, instances.gather(object));
            }
            return (self.frame.value(call.close), consumed);
        }
        match (instances.position(key.unwrap_or(&InstanceKey::None)), output.and_then(|name| outputs.get(name))) {
            (Some(position), Some(&node)) => (child(position).value(node), consumed),
            (Some(position), None) => (object(position), consumed - usize::from(output.is_some())),
            (None, _) => (instances.gather(object), 1),
        }
    }

    /// Unknown, and typed only as far as it takes for the evaluator to refuse an output that cannot exist.
    fn unexpanded_module(
        &self,
        call: &Call<'_>,
        has_key: bool,
        output: Option<&Str>,
        consumed: usize,
    ) -> (Value, usize) {
        let program = self.evaluation.program;
        let outputs = &program.modules[call.child].outputs;
        let object = || Type::object(outputs.keys().map(|name| (name.clone(), Type::Dynamic)));
        let has_count =
            program.config.call(call.child).is_some_and(|(_, call)| matches!(call.repetition, Repetition::Count(_)));
        match output {
            Some(name) if has_key && !outputs.contains_key(name) => (Value::unknown(object()), consumed - 1),
            Some(_) if !has_key && has_count => (Value::unknown(Type::list(object())), consumed - 1),
            _ => (Value::dynamic(), consumed),
        }
    }

    fn ambient(&self, reference: &Reference) -> Option<Value> {
        let host = self.evaluation.run.engine.host;
        let directory = |module: usize| Value::string(self.evaluation.program.config.modules[module].dir.as_str());
        match &reference.subject {
            Subject::Count(_) => self.repeat.index.clone(),
            Subject::Each(name) if name == "key" => self.repeat.key.clone(),
            Subject::Each(_) => self.repeat.value.clone(),
            Subject::Path(name) if name == "module" => Some(directory(self.frame.module)),
            Subject::Path(name) if name == "root" => Some(directory(ROOT_MODULE)),
            Subject::Path(_) => Some(Value::string(orogen_host::with_slashes(host.files.env().launch_dir()))),
            Subject::Terraform(name) if name == "workspace" => Some(Value::string(host.workspace.as_str())),
            Subject::Terraform(_) => Some(Value::bool(self.evaluation.phase == Phase::Apply).marked(Marks::EPHEMERAL)),
            Subject::Caller => self.caller.clone(),
            _ => self.self_object.clone(),
        }
    }
}

impl Scope for BlockScope<'_, '_> {
    fn lookup(&self, traversal: &Traversal) -> Result<(Value, usize), Diagnostic> {
        let program = self.evaluation.program;
        let reference = Reference::parse(traversal)?;
        let context = Context {
            count: self.repeat.index.is_some(),
            each: self.repeat.key.is_some(),
            self_object: self.self_object.is_some(),
            caller: self.caller.is_some(),
        };
        let consumed = reference.consumed;
        let Some(node) = program.resolve(self.frame.module, &reference, context)? else {
            let missing = || {
                let detail =
                    "An object that is being destroyed has only each.key, since its for_each may no longer have it.";
                Diagnostic::error("each.value cannot be used in this context", detail).at(&reference.span)
            };
            return Ok((self.ambient(&reference).ok_or_else(missing)?, consumed));
        };
        if self.missing == Missing::UnknownThroughout && self.evaluation.rests_on_incomplete(node) {
            return Ok((Value::dynamic(), consumed));
        }
        Ok(match &reference.subject {
            Subject::Resource(_, key) => self.resource(node, key.as_ref(), consumed),
            Subject::Module { call, key, output } => self.module(
                &program.modules[self.frame.module].calls[call.as_str()],
                key.as_ref(),
                output.as_ref(),
                consumed,
            ),
            _ => match &self.tested {
                Some((tested, value)) if *tested == node => (value.clone(), consumed),
                _ => (self.frame.value(node), consumed),
            },
        })
    }

    fn environment(&self) -> &Environment {
        &self.evaluation.environment
    }

    fn memo(&self) -> Option<&orogen_expr::Memo> {
        Some(&self.evaluation.memo)
    }

    fn note_file(&self, query: FileQuery, marks: Marks) {
        self.evaluation.files.note(query, marks, self.environment());
    }

    fn provider_function(
        &self,
        provider: &str,
        name: &str,
        span: &Span,
    ) -> Result<Option<Arc<dyn ExternalFunction>>, Diagnostic> {
        self.evaluation.provider_function(self.frame.module, provider, name, span)
    }
}
