//! Works out what each node depends on, from the text of its expressions.
//!
//! A reference counts even where it can never be evaluated: authors rely on `false ? a.id : "x"` waiting for `a`.

use foldhash::HashSet;
use orogen_addr::{InstanceKey, Mode, Reference, Subject};
use orogen_config::{
    self as config, Condition, Connection, ModuleId, ProviderRef, ProvisionWhen, Repetition, body_traversals,
};
use orogen_syntax::{Body, Diagnostic, Diagnostics, Expr, Traversal};

use super::deprecations::DeprecatedNames;
use super::{Context, Dependency, Kind, Node, NodeId, Program, Read};

pub fn connect(program: &mut Program<'_>) -> Diagnostics {
    let mut diagnostics = Diagnostics::new();
    let mut provider_mistakes = Vec::new();
    let mut used = HashSet::default();
    let mut imports = Vec::new();
    let deprecated = &DeprecatedNames::of(program);
    for id in program.ids() {
        let (node, found) = Links::of(program, id, deprecated);
        used.extend(node.dependencies.iter().map(|dependency| dependency.node));
        match node.kind {
            Kind::Provider(_) => provider_mistakes.push((id, found)),
            _ => diagnostics.extend(found),
        }
        if let Kind::Import(import) = node.kind {
            let target = import.to.config(&program.config.modules[node.module].path);
            imports.extend(program.find_resource(&target).map(|resource| (resource, id)));
        }
        program.nodes[id as usize] = node;
    }
    // The peers never look inside a provider block that nothing uses.
    diagnostics.extend(provider_mistakes.into_iter().filter(|(id, _)| used.contains(id)).flat_map(|(_, found)| found));
    for (resource, import) in imports {
        program.nodes[resource as usize].dependencies.push(Dependency { node: import, key: None });
    }
    for node in &mut program.nodes {
        node.dependencies.sort_unstable();
        node.dependencies.dedup();
    }
    diagnostics
}

/// An index is converted to the type that the block's keys have, so `a["0"]` is `a[0]`.
fn as_instance_key(key: &InstanceKey, repetition: &Repetition) -> InstanceKey {
    match (key, repetition) {
        (InstanceKey::Str(text), Repetition::Count(_)) => text.parse().map_or_else(|_| key.clone(), InstanceKey::Int),
        (InstanceKey::Int(index), Repetition::ForEach(_)) => InstanceKey::Str(index.to_string().into()),
        _ => key.clone(),
    }
}

/// Gathers the links of one node.
struct Links<'p, 'a> {
    program: &'p Program<'a>,
    id: NodeId,
    /// The module whose names the expressions use.
    module: ModuleId,
    context: Context,
    /// A reference to the node itself is no dependency here, and no mistake.
    may_name_itself: bool,
    deprecated: &'p DeprecatedNames,
    /// With the links found so far.
    node: Node<'a>,
    diagnostics: Diagnostics,
}

impl<'p, 'a> Links<'p, 'a> {
    fn of(program: &'p Program<'a>, id: NodeId, deprecated: &'p DeprecatedNames) -> (Node<'a>, Diagnostics) {
        let Node { module, kind, .. } = *program.node(id);
        let (node, context, diagnostics) = (Node::new(module, kind), Context::default(), Diagnostics::new());
        let mut links = Self { program, id, module, context, may_name_itself: false, deprecated, node, diagnostics };
        links.collect();
        links.node.is_faulty = links.diagnostics.has_errors();
        (links.node, links.diagnostics)
    }

    fn collect(&mut self) {
        let program = self.program;
        let names = &program.modules[self.module];
        self.on(names.expand);
        match program.node(self.id).kind {
            Kind::Variable(variable) => {
                if let Some((_, call)) = program.config.call(self.module)
                    && let Some(argument) = call.arguments.get(&variable.name)
                {
                    self.in_call(self.module, &argument.expr);
                }
                self.may_name_itself = true;
                self.conditions(&variable.validations);
            }
            Kind::Local(local) => self.expr(&local.expr),
            Kind::Output(output) => {
                self.expr(&output.expr);
                self.conditions(&output.preconditions);
                self.depends_on(&output.depends_on);
            }
            Kind::Resource(resource) => self.resource(resource),
            Kind::Provider(block) => {
                block.for_each.iter().for_each(|expr| self.expr(expr));
                self.context.each = block.for_each.is_some();
                self.body(&block.body);
            }
            Kind::Check(check) => {
                self.on(check.data.as_ref().and_then(|data| names.resources.get(data).copied()));
                self.conditions(&check.asserts);
            }
            Kind::Import(import) => {
                import.for_each.iter().for_each(|expr| self.expr(expr));
                self.context.each = import.for_each.is_some();
                import.id.iter().chain(&import.identity).chain(import.to.keys()).for_each(|expr| self.expr(expr));
                let implied = ProviderRef::implied_by(&import.to.resource.type_name, &import.header);
                if program.find_resource(&import.to.config(&program.config.modules[self.module].path)).is_none() {
                    self.provider(import.provider_ref.as_ref().unwrap_or(&implied));
                }
            }
            Kind::Action(action) => {
                self.repetition(&action.repetition);
                self.provider(&action.provider_ref);
                self.context.caller = true;
                self.body(&action.body);
            }
            Kind::Expand { call, .. } => {
                self.repetition(&call.repetition);
                self.depends_on(&call.depends_on);
            }
            Kind::Export { child, output } => {
                self.on(program.modules[child].expand);
                self.on(Some(output));
            }
            Kind::Close { child } => {
                self.on(program.modules[child].expand);
                for inner in program.modules[child].nodes.clone() {
                    // A check reads its data source after all other work, so nothing may wait for it.
                    let waited_for = match program.node(inner).kind {
                        Kind::Provider(_) | Kind::Check(_) | Kind::Export { .. } | Kind::Action(_) => false,
                        Kind::Resource(resource) => resource.check.is_none(),
                        _ => true,
                    };
                    self.on(waited_for.then_some(inner));
                }
            }
        }
    }

    fn resource(&mut self, resource: &'a config::Resource) {
        self.depends_on(&resource.depends_on);
        resource.lifecycle.prevent_destroy.iter().for_each(|expr| self.expr(expr));
        self.repetition(&resource.repetition);
        self.body(&resource.body);
        if let Some(list) = &resource.list {
            list.include_resource.iter().chain(&list.limit).for_each(|expr| self.expr(expr));
        }
        self.provider(&resource.provider_ref);
        self.conditions(&resource.preconditions);
        resource.lifecycle.replace_triggered_by.iter().for_each(|trigger| self.expr(&trigger.expr));

        self.may_name_itself = true;
        for trigger in &resource.lifecycle.action_triggers {
            let keys = trigger.actions.iter().filter_map(|action| action.key.as_ref());
            trigger.condition.iter().chain(keys).for_each(|expr| self.expr(expr));
        }
        self.context = self.context.with_self();
        self.may_name_itself = false;
        self.conditions(&resource.postconditions);
        self.may_name_itself = true;
        let connection = |connection: &'a Option<Connection>| connection.as_ref().map(|connection| &connection.body);
        let mut bodies: Vec<&Body> = connection(&resource.connection).into_iter().collect();
        // A destroy-time provisioner may use only `self` and its key, which loading has checked.
        for provisioner in resource.provisioners.iter().filter(|provisioner| provisioner.when == ProvisionWhen::Create)
        {
            bodies.push(&provisioner.body);
            bodies.extend(connection(&provisioner.connection));
        }
        let first = self.node.reads.len();
        bodies.into_iter().for_each(|body| self.body(body));
        if resource.provisioners.iter().any(|provisioner| provisioner.when == ProvisionWhen::Create) {
            for Read { reference, .. } in self.node.reads[first..].iter().filter(|read| read.node == self.id) {
                if let Subject::Resource(_, key) = &reference.subject {
                    let key = key.as_ref().map(|key| as_instance_key(key, &resource.repetition));
                    self.node.siblings.push((key, reference.span.clone()));
                }
            }
            self.node.siblings.sort();
            self.node.siblings.dedup_by(|later, earlier| later.0 == earlier.0);
        }
    }

    fn on(&mut self, node: Option<NodeId>) {
        self.node.dependencies.extend(node.map(|node| Dependency { node, key: None }));
    }

    fn repetition(&mut self, repetition: &Repetition) {
        repetition.expr().into_iter().for_each(|expr| self.expr(expr));
        self.context = Context::of(repetition);
    }

    fn provider(&mut self, reference: &ProviderRef) {
        let resolved = self.program.config.resolve_provider(self.module, &reference.name, reference.alias.as_deref());
        self.on(self.program.modules[resolved.module].providers.get(&resolved.addr).copied());
        reference.key.iter().for_each(|key| self.expr(key));
        resolved.key_from.iter().for_each(|(child, key)| self.in_call(*child, key));
    }

    /// An expression of the `module` block that calls `child`.
    fn in_call(&mut self, child: ModuleId, expr: &Expr) {
        let Some((parent, call)) = self.program.config.call(child) else { return };
        let outer = (self.module, self.context);
        (self.module, self.context) = (parent, Context::of(&call.repetition));
        self.expr(expr);
        (self.module, self.context) = outer;
    }

    fn conditions(&mut self, conditions: &[Condition]) {
        for condition in conditions {
            self.expr(&condition.condition);
            self.expr(&condition.error_message);
        }
    }

    fn body(&mut self, body: &Body) {
        self.deprecated.find_in_body(body, &mut self.node.deprecated_attributes);
        for traversal in &body_traversals(body) {
            // Without a schema, the iterators of dynamic blocks in JSON look like references that name nothing.
            // Evaluation finds the real mistakes of that kind.
            let resolves = |reference| self.program.resolve(self.module, &reference, self.context).is_ok();
            if body.as_native().is_some() || Reference::parse(traversal).is_ok_and(resolves) {
                self.read(traversal);
            }
        }
    }

    fn expr(&mut self, expr: &Expr) {
        self.deprecated.find_in_expr(expr, &mut self.node.deprecated_attributes);
        expr.visit_traversals(&mut |traversal| self.read(traversal));
    }

    fn read(&mut self, traversal: &Traversal) {
        let Some((reference, node)) = self.resolve(traversal) else { return };
        if node != self.id {
            self.depend(&reference, node);
        } else if !self.may_name_itself {
            let detail = format!("{} cannot refer to itself or to its other instances.", self.program.name(node));
            self.diagnostics.push(Diagnostic::error("Self-referential block", detail).at(&reference.span));
        }
        self.node.reads.push(Read { node, reference, traversal: traversal.clone() });
    }

    fn depends_on(&mut self, traversals: &[Traversal]) {
        for traversal in traversals {
            let Some((reference, node)) = self.resolve(traversal) else { continue };
            if traversal.steps.len() > reference.consumed {
                let detail =
                    format!("depends_on names whole objects, not their attributes. Write {}.", reference.subject);
                self.diagnostics.push(Diagnostic::error("Invalid depends_on reference", detail).at(&traversal.span));
            } else if node != self.id {
                self.depend(&reference, node);
                self.node.explicit.push(node);
            }
        }
    }

    fn depend(&mut self, reference: &Reference, node: NodeId) {
        let key = match &reference.subject {
            Subject::Resource(resource, key) if resource.mode != Mode::Ephemeral => key.clone(),
            _ => None,
        };
        self.node.dependencies.push(Dependency { node, key });
    }

    fn resolve(&mut self, traversal: &Traversal) -> Option<(Reference, NodeId)> {
        let reference = self.diagnostics.collect(Reference::parse(traversal))?;
        let node = self.diagnostics.collect(self.program.resolve(self.module, &reference, self.context))??;
        if let Some(owner) = self.program.node(node).resource().and_then(|resource| resource.check.as_ref())
            && node != self.id
            && !matches!(self.program.node(self.id).kind, Kind::Check(check) if check.name == *owner)
        {
            let detail = format!("{} belongs to the check {owner:?} and can be used only there.", reference.subject);
            self.diagnostics.push(Diagnostic::error("Reference to scoped resource", detail).at(&reference.span));
            return None;
        }
        Some((reference, node))
    }
}
