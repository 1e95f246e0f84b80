//! Checks every block once, with all variables and resources unknown, whether or not it will have instances.

use std::rc::Rc;

use foldhash::HashSet;
use orogen_addr::{Mode, ProviderSource};
use orogen_config::{Action, Import, ProviderBlock, Repetition, Resource, TypedBody};
use orogen_provider::Provider;
use orogen_syntax::Diagnostics;
use orogen_value::{Marks, Type, Value};

use crate::Inputs;
use crate::engine::Parts;
use crate::eval::{Evaluation, Frame, Instances, Part, Phase, Provision, Repeat, Source, locate, mark_sensitive};
use crate::program::{Kind, NodeId};
use crate::walk::{Outcome, Scheduler, Walk};

struct Validator<'e, 'r> {
    eval: &'e Evaluation<'r>,
    used_providers: HashSet<NodeId>,
    before_plan: bool,
}

type Question = Box<dyn FnOnce(&dyn Provider, &Value) -> Diagnostics + Send>;

/// A configuration for a provider to look over.
struct Review {
    source: ProviderSource,
    ask: Question,
    config: Value,
    node: NodeId,
    /// For a provider block, whose body the program does not hold.
    body: Option<TypedBody>,
}

/// `earlier` is what has been found wrong already. The result holds all the diagnostics, and what a plan can use again: the
/// values of the constant locals, and the files read.
pub fn validate(engine: Parts<'_>, earlier: Diagnostics, before_plan: bool) -> Evaluation<'_> {
    static NO_INPUTS: Inputs = Inputs::new();
    let (eval, program) = (Evaluation::new(engine, Phase::Validate, &NO_INPUTS, None), engine.program);
    let _ = eval.run.report(earlier);
    if before_plan {
        eval.files.start_for_validation();
    }
    let is_provider = |id: &NodeId| matches!(program.node(*id).kind, Kind::Provider(_));
    let dependencies = program.nodes.iter().filter(|node| node.binding.is_some()).flat_map(|node| &node.dependencies);
    let used_providers = dependencies.map(|used| used.node).filter(is_provider).collect();
    // A resource is validated by a provider that is not configured.
    let edges = program.edges().filter(|(first, _)| !is_provider(first));
    eval.run.drive(&Validator { eval: &eval, used_providers, before_plan }, Scheduler::new(program.nodes.len(), edges));
    if !eval.run.has_errors() {
        let _ = check_callers(&eval);
    }
    eval
}

/// Evaluates each action with the type of each of its callers, so that a typo does not wait for the event.
fn check_callers(eval: &Evaluation<'_>) -> Outcome {
    let program = eval.program;
    for id in program.ids() {
        let Some((_, caller)) = program.resource(id) else { continue };
        for node in program.triggered_actions(id, |_| true).into_iter().map(|action| program.node(action)) {
            let (Kind::Action(action), Some(binding)) = (node.kind, &node.binding) else { continue };
            if !action.reads_caller() {
                continue;
            }
            for frame in &eval.frames_of(node.module) {
                let object = Value::unknown(caller.schema.block.implied_type().clone());
                let scope = eval.scope(frame, Repeat::unknown(&action.repetition)).with_caller(Some(object));
                eval.run.check(scope.evaluate_body(&binding.body, &binding.schema.block))?;
            }
        }
    }
    Ok(())
}

impl Walk for Validator<'_, '_> {
    const NAME: &'static str = "validate";

    type Work = Review;

    fn start(&self, id: NodeId) -> Outcome<Vec<Review>> {
        let (eval, node) = (self.eval, self.eval.program.node(id));
        if matches!(node.kind, Kind::Provider(_)) && !self.used_providers.contains(&id) {
            return Ok(Vec::new());
        } else if node.is_faulty {
            return Err(eval.run.already_failed("A block did not compile"));
        }
        let _reading = eval.files.read_for(id, Part::Value);
        let frames = eval.frames_of(node.module);
        let mut reviews = eval.evaluate(id, &frames, self)?;
        for frame in &frames {
            match node.kind {
                Kind::Action(action) => reviews.push(self.action(frame, id, action)?),
                Kind::Provider(block) if !block.is_empty => reviews.extend(self.provider(frame, id, block)?),
                Kind::Import(import) => self.import(frame, import)?,
                _ => {}
            }
        }
        Ok(reviews)
    }

    async fn work(&self, Review { source, ask, config, node, body }: Review) -> Outcome {
        let Evaluation { run, program, .. } = self.eval;
        let (process, plain) = (run.engine.providers.any(&source), config.unmarked_deep());
        let is_instant = source.is_builtin() || (process.is_open() && process.open().is_ok_and(|p| p.is_in_process()));
        let call = move || process.open().map(|provider| ask(&*provider, &plain));
        let found = run.check(if is_instant { call() } else { run.workers.run(call).await })?;
        if found.is_empty() {
            return Ok(());
        }
        let binding = program.node(node).binding.as_deref();
        let config = binding.map_or(config.clone(), |binding| mark_sensitive(&binding.schema.block, &config, &[]));
        let body = body.as_ref().or(binding.map(|binding| &binding.body));
        run.report(locate(found, body, program.span(node), &program.name(node), &[&config]))
    }
}

impl Source for Validator<'_, '_> {
    type Work = Review;

    /// Only a call with no `count` or the like keeps its instance, so that its outputs can be read.
    fn instances(&self, frame: &Rc<Frame>, node: NodeId, repetition: &Repetition) -> Outcome<Option<Instances>> {
        let instances = self.eval.expand(frame, repetition)?;
        match (self.eval.program.node(node).kind, repetition) {
            (Kind::Expand { .. }, Repetition::Single) => Ok(instances),
            _ => Ok(None),
        }
    }

    fn values(&self, frame: &Rc<Frame>, node: NodeId, block: &Resource, reviews: &mut Vec<Review>) -> Outcome {
        let eval = self.eval;
        let instance =
            &eval.instance(frame, node, 0).ok_or_else(|| eval.run.already_failed("A block has no schema"))?;
        let config = eval.configure(instance)?.marked;
        let itself = Value::unknown(instance.schema().implied_type().clone());
        eval.settle(instance, itself.clone())?;
        let scope = eval.instance_scope(instance).with_self(itself);
        for written in &block.provisioners {
            let Provision { provisioner, body, config, .. } =
                eval.provision(written, block.connection.as_ref(), &scope)?;
            let found = provisioner.validate(&config.unmarked_deep());
            eval.run.report(locate(found, Some(&body), Some(&written.header), &instance.addr, &[&config]))?;
        }
        let (mode, type_name) = (block.addr.mode, block.addr.type_name.clone());
        if mode == Mode::Ephemeral {
            frame.set_value(node, Value::dynamic().marked(Marks::EPHEMERAL));
        } else if mode == Mode::List {
            eval.search(instance)?;
        }
        let ask: Question =
            Box::new(move |provider, config| provider.validate_resource_config(mode, &type_name, config));
        reviews.push(Review { source: instance.binding.provider.addr.source.clone(), ask, config, node, body: None });
        Ok(())
    }
}

impl Validator<'_, '_> {
    fn action(&self, frame: &Rc<Frame>, node: NodeId, action: &Action) -> Outcome<Review> {
        let eval = self.eval;
        let binding = eval.program.node(node).binding.as_deref();
        let binding = binding.ok_or_else(|| eval.run.already_failed("A block has no schema"))?;
        let scope = eval.scope(frame, Repeat::unknown(&action.repetition)).with_caller(Some(Value::dynamic()));
        let config = eval.run.check(scope.evaluate_body(&binding.body, &binding.schema.block))?;
        let type_name = action.type_name.clone();
        let ask: Question = Box::new(move |provider, config| provider.validate_action(&type_name, config));
        Ok(Review { source: binding.provider.addr.source.clone(), ask, config, node, body: None })
    }

    fn provider(&self, frame: &Rc<Frame>, node: NodeId, block: &ProviderBlock) -> Outcome<Option<Review>> {
        let (eval, providers) = (self.eval, self.eval.run.engine.providers);
        let repetition = block.for_each.clone().map_or(Repetition::Single, Repetition::ForEach);
        eval.expand(frame, &repetition)?;
        let schema = eval.run.check(providers.schemas(&block.source))?.provider();
        let (body, config) = eval.body(&block.body, &schema.block, &eval.scope(frame, Repeat::unknown(&repetition)))?;
        // A plan has the provider check the configuration once it is known.
        if self.before_plan && !config.is_wholly_known() {
            return Ok(None);
        }
        let process = providers.any(&block.source);
        let ask: Question = Box::new(move |provider, config| process.check_config(provider, config));
        let config = mark_sensitive(&schema.block, &config, &[]);
        Ok(Some(Review { source: block.source.clone(), ask, config, node, body: Some(body) }))
    }

    fn import(&self, frame: &Rc<Frame>, import: &Import) -> Outcome {
        let repeat = if import.for_each.is_some() { Repeat::unknown_each(Type::Dynamic) } else { Repeat::default() };
        let scope = self.eval.scope(frame, repeat);
        for expr in import.for_each.iter().chain(&import.identity).chain(import.to.keys()) {
            self.eval.value(expr, &scope)?;
        }
        import.id.iter().try_for_each(|expr| self.eval.import_id(expr, &scope).map(drop))
    }
}
