//! `moved`, `removed` and `import` blocks.

use orogen_addr::{Dialect, InstanceKey, Mode, Target};
use orogen_syntax::{Block, BodySchema, Content, Expr};

use super::Decoder;
use super::address::Address;
use crate::{Import, ImportTarget, Module, MoveEndpoint, Moved, ProviderRef, ProvisionWhen, Removed, RemovedTarget};

impl Decoder {
    pub(super) fn moved(&mut self, block: &Block) -> Option<Moved> {
        let content = self.content(&block.body, &BodySchema::new().required("from").required("to"));
        let (from, to) = (self.target(&content, "from"), self.target(&content, "to"));
        let (from, to) = (endpoint(from?), endpoint(to?));
        let modes = [&from, &to].map(|end| end.resource.as_ref().map(|(resource, _)| resource.mode));
        let problem = match modes {
            [Some(_), None] | [None, Some(_)] => "\"from\" and \"to\" must both be resources, or both be modules.",
            _ if modes.contains(&Some(Mode::Ephemeral)) => {
                "An ephemeral resource is not in the state, so it cannot move."
            }
            _ => return Some(Moved { from, to, header: block.header.clone() }),
        };
        self.error(&block.header, "Invalid moved block", problem);
        None
    }

    fn target(&mut self, content: &Content, name: &str) -> Option<Target> {
        let traversal = self.traversal(name, content.expr(name)?)?;
        self.diagnostics.collect(Target::from_traversal(&traversal))
    }

    pub(super) fn removed(&mut self, block: &Block) -> Option<Removed> {
        let schema = BodySchema::new()
            .required("from")
            .block("lifecycle", &[])
            .block("connection", &[])
            .block("provisioner", &["type"]);
        let content = self.content(&block.body, &schema);
        let destroy = self.removed_destroys(block, &content);
        let (connection, provisioners) = self.provisioning(&content);
        let from = self.removed_target(&content)?;
        for provisioner in &provisioners {
            if matches!(from, RemovedTarget::Module(_)) {
                let blame = if self.dialect == Dialect::OpenTofu { &block.header } else { &provisioner.header };
                self.error(blame, "Provisioner for a removed module", "Only a removed resource can have provisioners.");
            } else if provisioner.when != ProvisionWhen::Destroy {
                let detail = "A removed block creates nothing, so its provisioners need when = destroy.";
                self.error(&provisioner.header, "Creation-time provisioner in a removed block", detail);
            } else if !destroy {
                let detail = "This block forgets its objects. Provisioners run only with lifecycle { destroy = true }.";
                self.warn(&block.header, "Provisioners will not run", detail);
            }
        }
        Some(Removed { from, header: block.header.clone(), destroy, connection, provisioners })
    }

    fn removed_destroys(&mut self, block: &Block, content: &Content) -> bool {
        let written = self.single(content, "lifecycle").and_then(|lifecycle| {
            let lifecycle = self.content(&lifecycle.body, &BodySchema::new().optional("destroy"));
            self.bool_argument(&lifecycle, "destroy")
        });
        if written.is_none() && self.dialect == Dialect::OpenTofu {
            let detail = "The objects are forgotten, as in OpenTofu, but Terraform would destroy them. Say which you \
                          mean with lifecycle { destroy = false } or lifecycle { destroy = true }.";
            self.warn(&block.header, "A removed block does not say whether to destroy", detail);
        }
        written.unwrap_or(self.dialect == Dialect::Terraform)
    }

    fn removed_target(&mut self, content: &Content) -> Option<RemovedTarget> {
        let problem = match self.target(content, "from")? {
            target if target.module().has_keys() || matches!(target, Target::Instance(_)) => {
                "A removed block applies to all instances of a resource or module, so its address has no keys."
            }
            Target::Module(module) => return Some(RemovedTarget::Module(module.path())),
            Target::Resource(addr) if addr.resource.mode == Mode::Managed => {
                return Some(RemovedTarget::Resource(addr.config()));
            }
            _ => "Only managed resources and modules need a removed block. Just delete this one's block.",
        };
        self.error(content.expr("from")?.span(), "Invalid removed address", problem);
        None
    }

    pub(super) fn import(&mut self, block: &Block) -> Option<Import> {
        let schema = BodySchema::new().required("to").optionals(&["id", "identity", "for_each", "provider"]);
        let content = self.content(&block.body, &schema);
        let [id, identity, for_each] = ["id", "identity", "for_each"].map(|name| content.expr(name).cloned());
        if id.is_some() == identity.is_some() {
            self.error(&block.header, "Invalid import block", "An import block needs exactly one of id and identity.");
        }
        let provider_ref = content.expr("provider").and_then(|expr| self.provider_ref(expr));
        let to = self.import_target(content.expr("to")?)?;
        if let Some(provider) = provider_ref.as_ref().filter(|_| !to.module.is_empty()) {
            let detail = "A resource in another module is imported with that resource's provider. Choose it with the \
                          providers argument of the module block.";
            self.error(&provider.span, "Invalid import provider", detail);
        }
        Some(Import { to, header: block.header.clone(), id, identity, for_each, provider_ref, provider: None })
    }

    fn import_target(&mut self, expr: &Expr) -> Option<ImportTarget> {
        let target = Address::of(&self.native(expr)?).and_then(|mut address| {
            let mut module = Vec::new();
            while address.keyword("module") {
                module.push((address.name()?, address.key()));
            }
            let resource = address.resource().filter(|resource| resource.mode == Mode::Managed)?;
            let key = address.key();
            address.end(ImportTarget { module, resource, key, span: expr.span().clone() })
        });
        if target.is_none() {
            let detail = "\"to\" is the address of an instance of a managed resource, such as aws_instance.web or \
                          module.app.aws_instance.web[each.key]. Only its keys can be computed.";
            self.error(expr.span(), "Invalid import address", detail);
        }
        target
    }

    /// Gives each import within the module its provider, once all resources are known.
    pub(super) fn link_imports(&mut self, module: &mut Module) {
        for import in module.imports.iter_mut().filter(|import| import.to.module.is_empty()) {
            let declared = module.resources.get(&import.to.resource).map(|resource| &resource.provider_ref);
            if let (Some(written), Some(declared)) = (&import.provider_ref, declared)
                && (declared.implied || (&written.name, &written.alias) != (&declared.name, &declared.alias))
            {
                let detail = format!(
                    "{} is imported with the provider of its resource block. Set provider = {written} there.",
                    import.to.resource
                );
                self.error(&written.span, "Invalid import provider", detail);
            }
            let implied = ProviderRef::implied_by(&import.to.resource.type_name, &import.to.span);
            import.provider =
                Some(self.provider_source(&declared.or(import.provider_ref.as_ref()).unwrap_or(&implied).name));
        }
    }
}

fn endpoint(target: Target) -> MoveEndpoint {
    let (addr, key) = match target {
        Target::Module(module) => return MoveEndpoint { module, resource: None },
        Target::Resource(addr) => (addr, InstanceKey::None),
        Target::Instance(instance) => (instance.resource, instance.key),
    };
    MoveEndpoint { module: addr.module, resource: Some((addr.resource, key)) }
}
