//! The `terraform` and `language` blocks.

use std::collections::BTreeMap;

use orogen_addr::Dialect;
use orogen_expr::evaluate_constant;
use orogen_syntax::{Block, BodySchema, Content, Expr};
use orogen_value::Str;

use super::Decoder;
use crate::{Backend, Cloud, Encryption, Module, ProviderMeta, RequiredProvider, VersionRequirement};

/// What the ordinary files set together, or what one override file sets.
#[derive(Default)]
struct Settings {
    required_versions: Vec<VersionRequirement>,
    /// Those of `compatible_with`, which only a release of OpenTofu can meet.
    opentofu_versions: Vec<VersionRequirement>,
    required_providers: BTreeMap<Str, RequiredProvider>,
    provider_metas: BTreeMap<Str, ProviderMeta>,
    backend: Option<Backend>,
    cloud: Option<Cloud>,
    encryption: Option<Encryption>,
}

impl Decoder {
    /// `overriding` holds the blocks of each override file.
    pub(super) fn settings(&mut self, module: &mut Module, primary: &[Block], overriding: &[Vec<Block>]) {
        let (mut required_versions, mut opentofu_versions) = (Vec::new(), Vec::new());
        for blocks in std::iter::once(primary).chain(overriding.iter().map(Vec::as_slice)) {
            let layer = self.settings_layer(blocks);
            if !layer.required_versions.is_empty() {
                required_versions = layer.required_versions;
            }
            if !layer.opentofu_versions.is_empty() {
                opentofu_versions = layer.opentofu_versions;
            }
            module.required_providers.extend(layer.required_providers);
            module.provider_metas.extend(layer.provider_metas);
            if layer.backend.is_some() || layer.cloud.is_some() {
                (module.backend, module.cloud) = (layer.backend, layer.cloud);
            }
            match (&mut module.encryption, layer.encryption) {
                (Some(base), Some(layer)) => base.overrides.push(layer.body),
                (base @ None, layer) => *base = layer,
                (Some(_), None) => {}
            }
        }
        self.check_release(&required_versions, &[Dialect::OpenTofu, Dialect::Terraform]);
        self.check_release(&opentofu_versions, &[Dialect::OpenTofu]);
    }

    fn settings_layer(&mut self, blocks: &[Block]) -> Settings {
        let mut settings = Settings::default();
        // A setting may appear once in all of the `terraform` blocks together.
        let mut nested = Content::default();
        for block in blocks {
            match block.kind.as_str() {
                "terraform" => nested.blocks.extend(self.terraform_block(block, &mut settings)),
                "language" => self.language_block(block, &mut settings),
                _ => {}
            }
        }

        if let Some(block) = self.single(&nested, "required_providers") {
            settings.required_providers = self.required_providers(block);
        }
        for block in nested.blocks_of("provider_meta") {
            let meta = self.provider_meta(block);
            self.declare(&mut settings.provider_metas, meta.name.clone(), meta, |meta| {
                (format!("provider_meta block for {:?}", meta.name), &meta.header)
            });
        }
        settings.backend = self.single(&nested, "backend").map(|block| Backend {
            kind: block.labels[0].0.clone(),
            header: block.header.clone(),
            body: block.body.clone(),
        });
        settings.cloud =
            self.single(&nested, "cloud").map(|block| Cloud { header: block.header.clone(), body: block.body.clone() });
        settings.encryption = self.single(&nested, "encryption").map(|block| Encryption {
            header: block.header.clone(),
            body: block.body.clone(),
            overrides: Vec::new(),
        });
        if let (Some(backend), Some(cloud)) = (&settings.backend, &settings.cloud) {
            let detail = format!("The cloud block at {} already says where the state is kept.", cloud.header);
            self.error(&backend.header, "Both a backend and a cloud block", detail);
        }
        for block in nested.blocks_of("state_store") {
            let detail = "Orogen cannot keep state through a provider. Use a backend block.";
            self.error(&block.header, "state_store is not supported", detail);
        }
        settings
    }

    /// Reads the block's arguments and returns its nested blocks.
    fn terraform_block(&mut self, block: &Block, settings: &mut Settings) -> Vec<Block> {
        let schema = BodySchema::new()
            .optionals(&["required_version", "experiments", "language"])
            .block("required_providers", &[])
            .block("provider_meta", &["provider"])
            .block("backend", &["type"])
            .block("cloud", &[])
            .block("encryption", &[])
            .block("state_store", &["type"]);
        let content = self.content(&block.body, &schema);
        let is_null = |expr: &Expr| evaluate_constant(expr).is_ok_and(|value| value.is_null());
        if let Some(expr) = content.expr("required_version").filter(|expr| !is_null(expr)) {
            let requirement = self.lenient_requirement(expr);
            if requirement
                .as_ref()
                .is_some_and(|found| found.constraints.is_empty() || found.constraints.names_prerelease())
            {
                let detail =
                    "required_version needs at least one constraint, and compares releases, never pre-releases.";
                self.error(expr.span(), "Invalid required_version constraint", detail);
            }
            settings.required_versions.extend(requirement);
        }
        if let Some(expr) = content.expr("language") {
            self.keyword("language", expr, &[("TF2021", ())]);
        }
        self.refuse_experiments(&content);
        content.blocks
    }

    fn language_block(&mut self, block: &Block, settings: &mut Settings) {
        let schema = BodySchema::new().optionals(&["edition", "experiments"]).block("compatible_with", &[]);
        let content = self.content(&block.body, &schema);
        if let Some(expr) = content.expr("edition") {
            self.keyword("edition", expr, &[("tofu2024", ())]);
        }
        self.refuse_experiments(&content);
        if let Some(compatible) = self.single(&content, "compatible_with") {
            // Its other arguments are meant for other software.
            let (content, ..) = compatible.body.partial_content(&BodySchema::new().optional("opentofu"));
            let requirement = content.expr("opentofu").and_then(|expr| self.lenient_requirement(expr));
            if self.dialect == Dialect::OpenTofu {
                settings.opentofu_versions.extend(requirement);
            }
        }
    }

    fn refuse_experiments(&mut self, content: &Content) {
        for experiment in self.list(content, "experiments") {
            let detail = format!("Orogen has no language experiments. Remove {}.", experiment.span().text());
            self.error(experiment.span(), "Unknown experiment", detail);
        }
    }

    fn provider_meta(&mut self, block: &Block) -> ProviderMeta {
        let (name, span) = &block.labels[0];
        self.check_provider_name(name, span);
        for attribute in self.diagnostics.absorb(block.body.just_attributes()) {
            self.diagnostics.collect(evaluate_constant(&attribute.expr));
        }
        ProviderMeta { name: name.clone(), header: block.header.clone(), body: block.body.clone() }
    }
}
