//! Merges the blocks of override files into those they change, before either is decoded.

use std::collections::BTreeMap;

use orogen_syntax::{Block, Body, BodySchema, Span};
use orogen_value::Str;

use super::Decoder;
use crate::{Local, Module};

/// A block's type and labels, and a provider's alias.
type Identity = Vec<Str>;

#[derive(Default)]
pub(super) struct Overrides {
    blocks: BTreeMap<Identity, Vec<Block>>,
    locals: Vec<Local>,
}

impl Overrides {
    pub fn collect(decoder: &mut Decoder, blocks: impl Iterator<Item = Block>) -> Overrides {
        let mut overrides = Overrides::default();
        for block in blocks {
            match block.kind.as_str() {
                "terraform" | "language" => {}
                "locals" => overrides.locals.extend(decoder.locals(&block)),
                "moved" | "removed" | "import" | "check" => {
                    let detail = format!("A {} block cannot be in an override file. Move it to another.", block.kind);
                    decoder.error(&block.header, format!("Cannot override {} blocks", block.kind), detail);
                }
                _ => {
                    refuse_fixed_parts(decoder, &block);
                    overrides.blocks.entry(identity(&block)).or_default().push(block);
                }
            }
        }
        overrides
    }

    /// The block with its overrides merged in, and the place of the last of them.
    pub fn apply(&mut self, decoder: &mut Decoder, base: Block) -> (Block, Option<Span>) {
        if self.blocks.is_empty() {
            return (base, None);
        }
        let layers = self.blocks.remove(&identity(&base)).unwrap_or_default();
        let last = layers.last().map(|block| block.header.clone());
        (layers.iter().fold(base, |base, layer| merge(decoder, base, layer)), last)
    }

    /// Overrides the local values, and reports what had nothing to override.
    pub fn finish(self, decoder: &mut Decoder, module: &mut Module) {
        for local in self.locals {
            match module.locals.get_mut(&local.name) {
                Some(base) => *base = local,
                None => nothing_to_override(decoder, &format!("local value {:?}", local.name), &local.span),
            }
        }
        for (identity, layers) in self.blocks {
            let Some((first, rest)) = layers.split_first() else { continue };
            // A default provider configuration exists even where no block declares it.
            if first.kind == "provider" && identity.len() == 2 {
                let block = rest.iter().fold(first.clone(), |base, layer| merge(decoder, base, layer));
                decoder.top_level(module, &block, None);
            } else {
                nothing_to_override(decoder, &format!("{} {}", first.kind, identity[1..].join(".")), &first.header);
            }
        }
    }
}

fn nothing_to_override(decoder: &mut Decoder, what: &str, span: &Span) {
    let detail =
        format!("There is no {what} in the module's other files. An override file can only change what they declare.");
    decoder.error(span, "Nothing to override", detail);
}

fn identity(block: &Block) -> Identity {
    let mut identity = vec![block.kind.clone()];
    identity.extend(block.labels.iter().map(|(label, _)| label.clone()));
    if block.kind == "provider" {
        let (content, ..) = block.body.partial_content(&BodySchema::new().optional("alias"));
        let alias = content.expr("alias").and_then(|alias| orogen_expr::evaluate_constant(alias).ok());
        identity.extend(alias.and_then(|alias| alias.as_str().map(Str::from)));
    }
    identity
}

/// Nested blocks are replaced whole, except `lifecycle`, which merges argument by argument.
fn merge(decoder: &mut Decoder, base: Block, layer: &Block) -> Block {
    let (base_lifecycle, base_rest) = split_lifecycle(decoder, &base.body);
    let (layer_lifecycle, layer_rest) = split_lifecycle(decoder, &layer.body);
    let lifecycle = (base_lifecycle.into_iter().chain(layer_lifecycle))
        .reduce(|base, layer| Block { body: base.body.overridden_by(layer.body), ..base });
    let lifecycle = Body::native(Vec::new(), Vec::from_iter(lifecycle), base.body.span().clone());
    Block { body: base_rest.overridden_by(layer_rest).joined_with(lifecycle), ..base }
}

fn split_lifecycle(decoder: &mut Decoder, body: &Body) -> (Option<Block>, Body) {
    let (content, rest, diagnostics) = body.partial_content(&BodySchema::new().block("lifecycle", &[]));
    decoder.diagnostics.extend(diagnostics);
    (decoder.single(&content, "lifecycle").cloned(), rest)
}

/// `depends_on` and conditions cannot be overridden.
fn refuse_fixed_parts(decoder: &mut Decoder, block: &Block) {
    let conditions = BodySchema::new().block("precondition", &[]).block("postcondition", &[]);
    let (content, ..) = block.body.partial_content(&match block.kind.as_str() {
        "variable" => BodySchema::new().block("validation", &[]),
        "output" => conditions.clone().optional("depends_on"),
        _ => BodySchema::new().optional("depends_on").block("lifecycle", &[]),
    });
    if let Some(entry) = decoder.list(&content, "depends_on").first() {
        decoder.error(entry.span(), "Cannot override depends_on", "Set depends_on in the original block.");
    }
    let fixed = content.blocks.into_iter().flat_map(|nested| match nested.kind.as_str() {
        "lifecycle" => nested.body.partial_content(&conditions).0.blocks,
        _ => vec![nested],
    });
    for nested in fixed {
        let detail = format!("Put the {} block in the original block.", nested.kind);
        decoder.error(&nested.header, format!("Cannot override {} blocks", nested.kind), detail);
    }
}
