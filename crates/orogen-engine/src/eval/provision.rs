//! The configuration of provisioners and their connections.

use std::sync::Arc;

use orogen_addr::DeposedKey;
use orogen_config::{self as config, Connection, TypedBody};
use orogen_plan::Change;
use orogen_provider::{Block, Provisioner, connection_schema};
use orogen_state::Object;
use orogen_syntax::Body;
use orogen_value::Value;

use super::{BlockScope, Evaluation, Instance, Part, Repeat};
use crate::walk::Outcome;

/// A provisioner with its evaluated blocks, which still have their marks.
pub struct Provision {
    pub provisioner: Arc<dyn Provisioner>,
    pub body: TypedBody,
    pub config: Value,
    pub connection: Value,
}

/// The provisioners of one object, with its block's `connection`.
pub struct Provisioners<'e, 'r> {
    pub blocks: &'r [config::Provisioner],
    pub connection: Option<&'r Connection>,
    pub scope: BlockScope<'e, 'r>,
}

impl<'r> Evaluation<'r> {
    /// Those of an instance whose object is `value`.
    pub fn provisioners(&self, instance: &Instance<'r>, value: Value) -> Provisioners<'_, 'r> {
        let scope = self.instance_scope(instance).with_self(value);
        Provisioners { blocks: &instance.block.provisioners, connection: instance.block.connection.as_ref(), scope }
    }

    /// Those of the object's block, or of the `removed` block that took its place, if any is to run before the object
    /// is deleted. Nothing stored is ever run.
    pub fn destroy_provisioners(
        &self,
        change: &Change,
        stored: &Object,
        deposed: Option<DeposedKey>,
    ) -> Option<Provisioners<'_, 'r>> {
        // The peers run no provisioner for an object that is tainted or deposed.
        if stored.tainted || deposed.is_some() {
            return None;
        }
        let (config, addr) = (self.program.config, change.addr.config());
        let (module, blocks, connection) = match config.resource(&addr) {
            Some(block) => (config.find(&addr.module)?, &block.provisioners, block.connection.as_ref()),
            None => {
                let (module, removed) = self.program.removals.lookup(&addr)?;
                (module, &removed.provisioners, removed.connection.as_ref())
            }
        };
        if !blocks.iter().any(|block| block.when == config::ProvisionWhen::Destroy) {
            return None;
        }
        let frame = self.detached_frame(module, change.addr.module());
        let scope = self.scope(&frame, Repeat::of(&change.addr.key, None)).with_self(change.before.clone());
        Some(Provisioners { blocks, connection, scope })
    }

    /// `shared` is the resource's `connection`, which the provisioner's own overrides argument by argument.
    pub fn provision(
        &self,
        block: &config::Provisioner,
        shared: Option<&Connection>,
        scope: &BlockScope<'_, 'r>,
    ) -> Outcome<Provision> {
        let Some(provisioner) = self.run.engine.host.provisioners.get(&block.kind) else {
            let detail = format!("There is no provisioner {:?}. Use local-exec, remote-exec or file.", block.kind);
            return Err(self.run.fail_at(&block.header, "Unknown provisioner", detail));
        };
        let _reading = self.files.read_for_part(match block.when {
            config::ProvisionWhen::Create => Part::CreateProvisioner,
            config::ProvisionWhen::Destroy => Part::DestroyProvisioner,
        });
        let (body, config) = self.body(&block.body, provisioner.schema(), scope)?;
        let _reading = self.files.read_for_part(Part::Connection);
        let connection = match (shared, &block.connection) {
            (Some(shared), Some(own)) => Some(shared.body.overridden_by(own.body.clone())),
            (shared, own) => own.as_ref().or(shared).map(|connection| connection.body.clone()),
        };
        let connection = match connection {
            Some(connection) => self.body(&connection, connection_schema(), scope)?.1,
            None => connection_schema().null_value(),
        };
        Ok(Provision { provisioner: Arc::clone(provisioner), body, config, connection })
    }

    /// Evaluates a body that was not matched to its schema beforehand.
    pub fn body(&self, body: &Body, schema: &Block, scope: &BlockScope<'_, 'r>) -> Outcome<(TypedBody, Value)> {
        let (body, mistakes) = TypedBody::resolve(body, schema);
        self.run.report(mistakes)?;
        let value = self.run.check(scope.evaluate_body(&body, schema))?;
        Ok((body, value))
    }
}
