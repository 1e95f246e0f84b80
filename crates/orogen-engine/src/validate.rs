//! Checks every block once, with all variables and resources unknown, whether or not it will have instances.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use orogen_addr::{InstanceKey, ProviderSource};
use orogen_config::{ProviderBlock, Repetition, TypedBody};
use orogen_plan::Silent;
use orogen_provider::Provider;
use orogen_syntax::{Diagnostic, Diagnostics, Span};
use orogen_value::{Marks, Type, Value};

use crate::Inputs;
use crate::engine::Parts;
use crate::eval::{Evaluation, FilesSeen, Instance, OnFailure, Part, Phase, Repeat, locate, mark_sensitive};
use crate::program::{Kind, NodeId};
use crate::walk::{Failed, Outcome, Scheduler, Walk};

pub struct Validator<'e, 'r> {
    evaluation: &'e Evaluation<'r>,
    used_providers: HashSet<NodeId>,
    before_plan: bool,
}

type Question = Box<dyn FnOnce(&dyn Provider, &Value) -> Diagnostics + Send>;

/// A configuration for a provider to look over.
pub struct Review {
    source: ProviderSource,
    ask: Question,
    config: Value,
    node: NodeId,
    /// For a provider block, whose body the program does not hold.
    body: Option<TypedBody>,
}

/// Also gives the values of the constant locals, so that a plan need not work them out again, and the files read.
pub fn validate(engine: Parts<'_>, before_plan: bool) -> (Diagnostics, HashMap<NodeId, Value>, FilesSeen) {
    let (inputs, mut silent) = (Inputs::new(), Silent);
    let evaluation = &Evaluation::new(engine, Phase::Validate, &inputs, &mut silent);
    if before_plan {
        evaluation.files.start_for_validation();
    }
    let program = evaluation.program;
    let dependencies = program.nodes.iter().filter(|node| node.binding.is_some()).flat_map(|node| &node.dependencies);
    let used_providers =
        dependencies.map(|used| used.node).filter(|&id| matches!(program.node(id).kind, Kind::Provider(_))).collect();
    // A resource is validated by a provider that is not configured.
    let edges = program.edges().filter(|(first, _)| !matches!(program.node(*first).kind, Kind::Provider(_)));
    evaluation
        .run
        .drive(&Validator { evaluation, used_providers, before_plan }, Scheduler::new(program.nodes.len(), edges));
    (evaluation.run.take_diagnostics(), evaluation.constants.take(), evaluation.files.take())
}

impl Walk for Validator<'_, '_> {
    type Work = Review;

    fn start(&self, node: NodeId) -> Outcome<Vec<Review>> {
        let evaluation = self.evaluation;
        let _reading = evaluation.files.read_for(node, Part::Value);
        let is_unused =
            matches!(evaluation.program.node(node).kind, Kind::Provider(_)) && !self.used_providers.contains(&node);
        if is_unused {
            return Ok(Vec::new());
        } else if evaluation.program.node(node).is_faulty {
            return Err(Failed);
        }
        let frame = evaluation.first_frame_of(evaluation.program.node(node).module).ok_or(Failed)?;
        let expand = |repetition| evaluation.run.check(evaluation.expand(&frame, repetition)).map(drop);
        let review = match evaluation.program.node(node).kind {
            Kind::Expand { call, child } => {
                expand(&call.repetition)?;
                evaluation.add_frame(child, Some(frame.id), InstanceKey::None);
                if matches!(call.repetition, Repetition::Single) {
                    frame.set_instances(node, evaluation.expand_known(&frame, &call.repetition)?);
                }
                None
            }
            Kind::Resource(block) => {
                expand(&block.repetition)?;
                Some(self.resource(&evaluation.instance(&frame, node, 0).ok_or(Failed)?)?)
            }
            Kind::Action(action) => {
                expand(&action.repetition)?;
                let binding = evaluation.program.node(node).binding.as_deref().ok_or(Failed)?;
                let scope = evaluation.scope(&frame, Repeat::unknown(&action.repetition));
                let config = evaluation.run.check(binding.body.evaluate(&binding.schema.block, &scope))?;
                let type_name = action.type_name.clone();
                let ask = Box::new(move |provider: &dyn Provider, config: &Value| {
                    provider.validate_action(&type_name, config)
                });
                Some(Review { source: binding.provider.addr.source.clone(), ask, config, node, body: None })
            }
            // A plan has the provider check the configuration once it is known.
            Kind::Provider(block) if !block.is_empty => {
                Some(self.provider(node, block)?).filter(|review| !self.before_plan || review.config.is_wholly_known())
            }
            Kind::Import(import) => {
                let repeat =
                    if import.for_each.is_some() { Repeat::unknown_each(Type::Dynamic) } else { Repeat::default() };
                let scope = evaluation.scope(&frame, repeat);
                let mut exprs = import.for_each.iter().chain(&import.identity).chain(import.to.keys());
                exprs.try_for_each(|expr| evaluation.value(expr, &scope).map(drop))?;
                if let Some(expr) = &import.id {
                    let id = evaluation.value(expr, &scope)?;
                    if id.is_null() || id.marks().restrict_use() {
                        let detail = "The id of an import must not be null, sensitive or ephemeral.";
                        return Err(evaluation
                            .run
                            .fail(Diagnostic::error("Invalid import id", detail).at(expr.span())));
                    }
                }
                None
            }
            _ => evaluation.evaluate_named(&frame, node, OnFailure::Error).map(|()| None)?,
        };
        Ok(review.into_iter().collect())
    }

    async fn work(&self, Review { source, ask, config, node, body }: Review) -> Outcome {
        let Evaluation { run, program, .. } = self.evaluation;
        let (process, plain) = (run.engine.providers.any(&source), config.unmarked_deep());
        let is_instant = source.is_builtin() || (process.is_open() && process.open().is_ok_and(|p| p.is_in_process()));
        let call = move || process.open().map(|provider: Arc<dyn Provider>| ask(&*provider, &plain));
        let found = run.check(if is_instant { call() } else { run.workers.run(call).await })?;
        if found.is_empty() {
            return Ok(());
        }
        let binding = program.node(node).binding.as_deref();
        let config = binding.map_or(config.clone(), |binding| mark_sensitive(&binding.schema.block, &config, &[]));
        let (body, header): (_, Option<&Span>) =
            (body.as_ref().or(binding.map(|binding| &binding.body)), program.span(node));
        run.report(locate(found, body, header, &program.name(node), &[&config]))
    }
}

impl<'r> Validator<'_, 'r> {
    fn resource(&self, instance: &Instance<'r>) -> Outcome<Review> {
        let evaluation = self.evaluation;
        let config = evaluation.configure(instance, OnFailure::Error)?.marked;
        let itself = Value::unknown(instance.schema().implied_type().clone());
        evaluation.settle(instance, itself.clone(), OnFailure::Error)?;
        let scope = evaluation.instance_scope(instance).with_self(itself);
        for block in &instance.block.provisioners {
            let provision = evaluation.provision(block, instance.block.connection.as_ref(), &scope)?;
            let found = provision.provisioner.validate(&provision.config.unmarked_deep());
            evaluation.run.report(locate(
                found,
                Some(&provision.body),
                Some(&block.header),
                &instance.addr,
                &[&provision.config],
            ))?;
        }
        let (mode, type_name) = (instance.addr.mode(), instance.addr.type_name().clone());
        if mode == orogen_addr::Mode::Ephemeral {
            instance.frame.set_value(instance.node, Value::dynamic().marked(Marks::EPHEMERAL));
        }
        let ask = Box::new(move |provider: &dyn Provider, config: &Value| {
            provider.validate_resource_config(mode, &type_name, config)
        });
        Ok(Review {
            source: instance.binding.provider.addr.source.clone(),
            ask,
            config,
            node: instance.node,
            body: None,
        })
    }

    fn provider(&self, node: NodeId, block: &ProviderBlock) -> Outcome<Review> {
        let evaluation = self.evaluation;
        let frame = evaluation.first_frame_of(evaluation.program.node(node).module).ok_or(Failed)?;
        let repetition = block.for_each.clone().map_or(Repetition::Single, Repetition::ForEach);
        evaluation.run.check(evaluation.expand(&frame, &repetition))?;
        let schema = evaluation.run.check(evaluation.run.engine.providers.schemas(&block.source))?.provider();
        let (body, config) =
            evaluation.body(&block.body, &schema.block, &evaluation.scope(&frame, Repeat::unknown(&repetition)))?;
        let process = evaluation.run.engine.providers.any(&block.source);
        let ask = Box::new(move |provider: &dyn Provider, config: &Value| process.check_config(provider, config));
        let config = mark_sensitive(&schema.block, &config, &[]);
        Ok(Review { source: block.source.clone(), ask, config, node, body: Some(body) })
    }
}
