//! The blocks inside `encryption`, merged from all their sources and not yet evaluated.

use std::collections::{BTreeMap, BTreeSet};

use orogen_syntax::{Block, Body, BodySchema, Content, Diagnostic, Expr, Span};

use crate::error::Fallible;

#[derive(Default)]
pub struct Blocks {
    /// Key providers and methods, by address: `method.aes_gcm.main`.
    pub named: BTreeMap<String, Block>,
    pub state: Option<Target>,
    pub plan: Option<Target>,
    pub remote_default: Option<Target>,
    pub remote_states: BTreeMap<String, Target>,
}

/// A block that says how one kind of data is encrypted.
#[derive(Clone)]
pub struct Target {
    pub header: Span,
    pub method: Option<Expr>,
    pub fallback: Option<Box<Target>>,
    /// Every source's `enforced`: a later source cannot lift it.
    pub enforced: Vec<Expr>,
}

impl Blocks {
    pub fn is_empty(&self) -> bool {
        self.named.is_empty()
            && self.remote_states.is_empty()
            && [&self.state, &self.plan, &self.remote_default].iter().all(|target| target.is_none())
    }

    /// Adds a source, whose arguments override those of earlier ones.
    pub fn merge(&mut self, body: &Body) -> Fallible<()> {
        let schema = BodySchema::new()
            .block("key_provider", &["type", "name"])
            .block("method", &["type", "name"])
            .block("state", &[])
            .block("plan", &[])
            .block("remote_state_data_sources", &[]);
        for block in content(body, &schema)?.blocks {
            match block.kind.as_str() {
                "state" => self.state = Some(Target::read(&block, true)?.over(self.state.take())),
                "plan" => self.plan = Some(Target::read(&block, true)?.over(self.plan.take())),
                "remote_state_data_sources" => self.merge_remote(&block.body)?,
                _ => {
                    let merge = |earlier: &mut Block| earlier.body = earlier.body.overridden_by(block.body.clone());
                    self.named.entry(address(&block)).and_modify(merge).or_insert(block);
                }
            }
        }
        Ok(())
    }

    fn merge_remote(&mut self, body: &Body) -> Fallible<()> {
        let schema = BodySchema::new().block("default", &[]).block("remote_state_data_source", &["name"]);
        for block in content(body, &schema)?.blocks {
            let target = Target::read(&block, false)?;
            match block.labels.first() {
                None => self.remote_default = Some(target.over(self.remote_default.take())),
                Some((name, _)) => {
                    let earlier = self.remote_states.remove(name.as_str());
                    self.remote_states.insert(name.to_string(), target.over(earlier));
                }
            }
        }
        Ok(())
    }
}

impl Target {
    fn read(block: &Block, enforceable: bool) -> Fallible<Self> {
        let schema = BodySchema::new().optional("method").block("fallback", &[]);
        let content = content(&block.body, &if enforceable { schema.optional("enforced") } else { schema })?;
        Ok(Self {
            header: block.header.clone(),
            method: content.expr("method").cloned(),
            fallback: content.blocks.first().map(|block| Self::read(block, false).map(Box::new)).transpose()?,
            enforced: content.expr("enforced").cloned().into_iter().collect(),
        })
    }

    fn over(self, earlier: Option<Self>) -> Self {
        let Some(earlier) = earlier else { return self };
        Self {
            header: earlier.header,
            method: self.method.or(earlier.method),
            fallback: self.fallback.or(earlier.fallback),
            enforced: [earlier.enforced, self.enforced].concat(),
        }
    }
}

pub fn type_of(block: &Block) -> &str {
    block.labels.first().map_or("", |(label, _)| label)
}

fn address(block: &Block) -> String {
    block.labels.iter().fold(block.kind.to_string(), |address, (label, _)| format!("{address}.{label}"))
}

/// The content of a body in which no block is repeated.
fn content(body: &Body, schema: &BodySchema) -> Fallible<Content> {
    let (content, mut diagnostics) = body.content(schema);
    let mut seen = BTreeSet::new();
    for block in content.blocks.iter().filter(|block| !seen.insert(address(block))) {
        let detail = format!("{} is declared more than once here.", address(block));
        diagnostics.push(Diagnostic::error(format!("Duplicate {} block", block.kind), detail).at(&block.header));
    }
    diagnostics.into_result(content)
}
