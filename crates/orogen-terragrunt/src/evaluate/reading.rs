//! One configuration with those that it includes: a unit's, or one that `read_terragrunt_config` names.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use foldhash::HashMap;
use orogen_expr::Environment;
use orogen_host::with_slashes;
use orogen_syntax::{Attribute, Block, Diagnostic, Expr, Span, suggestion};
use orogen_value::{Str, Type, Value};

use super::Run;
use super::scope::FileScope;
use crate::config::{Config, Section, Setting};
use crate::file::{File, arguments, arguments_of, first_error, label};
use crate::merge::{self, Strategy};
use crate::paths::{parent, resolve};
use crate::{Result, UNIT_FILE};

/// How many attributes may wait for one another in a chain.
const MAX_CHAIN: usize = 512;
/// The position of the file that includes the others.
pub const OWN: usize = 0;

pub struct Reading<'a> {
    pub run: &'a Run<'a>,
    /// What `get_terragrunt_dir` gives, in the included files too.
    pub dir: PathBuf,
    pub parts: Vec<Part>,
    /// By the part and the place in its file. `None` while it is being worked out.
    values: RefCell<HashMap<(usize, u32), Option<Value>>>,
    exposed: RefCell<HashMap<usize, Value>>,
}

/// A file of the configuration.
pub struct Part {
    pub file: Arc<File>,
    pub environment: Environment,
    pub label: Str,
    pub is_exposed: bool,
    /// `None` if it is not merged, and for the including file.
    strategy: Option<Strategy>,
}

impl<'a> Reading<'a> {
    pub fn open(run: &'a Run<'a>, path: &Path) -> Result<Reading<'a>> {
        let own = Part::read(run, path)?;
        let (file, dir) = (Arc::clone(&own.file), parent(path).to_owned());
        let mut reading =
            Reading { run, dir, parts: vec![own], values: RefCell::default(), exposed: RefCell::default() };
        let included = file.blocks_of("include").map(|block| reading.include(block)).collect::<Result<Vec<_>>>()?;
        reading.parts.extend(included);
        // What was worked out so far did not see the included files.
        reading.values.take();
        Ok(reading)
    }

    fn include(&self, block: &Block) -> Result<Part> {
        let section = self.section(OWN, block)?;
        let written = section.word("path")?.ok_or_else(|| section.invalid("path", "is empty"))?;
        let mut path = resolve(&self.dir, written);
        if path.is_dir() {
            path.push(UNIT_FILE);
        }
        let part = Part::read(self.run, &path).map_err(|error| error.or_at(section.span("path")))?;
        if let Some(nested) = part.file.blocks_of("include").next() {
            let detail = "This file is included, and Terragrunt allows only one level of include blocks.";
            let error = Diagnostic::error("An included file includes another", detail);
            return Err(error.at(&nested.header).related(&block.header, "included here"));
        }
        let strategy = match section.word("merge_strategy")?.as_deref() {
            None | Some("shallow") => Some(Strategy::Shallow),
            Some("deep") => Some(Strategy::Deep),
            Some("no_merge") => None,
            Some(_) => return Err(section.invalid("merge_strategy", "must be \"shallow\", \"deep\" or \"no_merge\"")),
        };
        Ok(Part { label: label(block), is_exposed: section.is_on("expose")?, strategy, ..part })
    }

    pub fn included_paths(&self) -> Vec<PathBuf> {
        self.parts[1..].iter().map(|part| part.file.path.clone()).collect()
    }

    /// The files that are merged into the including one, each with those before it here.
    fn merged_parts(&self) -> impl Iterator<Item = (usize, Strategy)> {
        self.parts.iter().enumerate().rev().filter_map(|(position, part)| Some((position, part.strategy?)))
    }

    pub fn merged(&self) -> Result<Config> {
        let own = self.config(OWN)?;
        self.merged_parts().try_fold(own, |child, (part, how)| Ok(merge::configs(self.config(part)?, child, how)))
    }

    /// One block of [`Self::merged`], with only the arguments that `is_wanted` picks.
    pub fn merged_section(&self, kind: &str, label: &str, is_wanted: fn(&str) -> bool) -> Result<Option<Section>> {
        let mut merged = None;
        for (part, strategy) in std::iter::once((OWN, Strategy::Shallow)).chain(self.merged_parts()) {
            let Some(block) = self.parts[part].file.block(kind, label) else { continue };
            let section = self.partial_section(part, block, is_wanted)?;
            merged = Some(match merged {
                Some(child) => merge::sections(section, child, strategy),
                None => section,
            });
        }
        Ok(merged)
    }

    /// One attribute of [`Self::merged`], which is not `inputs`.
    pub fn merged_attribute(&self, name: &str) -> Result<Section> {
        let mut top = self.empty_top(OWN);
        for part in std::iter::once(OWN).chain(self.merged_parts().map(|(part, _)| part)) {
            let found = self.parts[part].file.attributes.iter().find(|attribute| attribute.name == name);
            if let (Some(attribute), true) = (found, top.settings.is_empty()) {
                self.set(&mut top, part, attribute)?;
            }
        }
        Ok(top)
    }

    /// The labels that the blocks of one kind have in any of the files.
    pub fn labels(&self, kind: &str) -> Vec<Str> {
        self.parts.iter().flat_map(|part| part.file.blocks_of(kind)).map(label).collect()
    }

    pub fn to_value(&self) -> Result<Value> {
        let (config, mut outputs) = (self.merged()?, BTreeMap::new());
        for section in config.sections_of("dependency") {
            outputs.extend(self.outputs(section, None)?.map(|values| (section.label.clone(), values)));
        }
        Ok(config.to_value(&outputs))
    }

    pub fn exposed(&self, part: usize) -> Result<Value> {
        if let Some(known) = self.exposed.borrow().get(&part) {
            return Ok(known.clone());
        }
        let value = self.config(part)?.to_value(&BTreeMap::new());
        self.exposed.borrow_mut().insert(part, value.clone());
        Ok(value)
    }

    pub fn locals(&self, part: usize) -> Result<Value> {
        let entry = |local: &Attribute| Ok((local.name.clone(), self.value(part, local)?));
        Ok(Value::object(self.parts[part].file.locals.iter().map(entry).collect::<Result<Vec<_>>>()?))
    }

    fn config(&self, part: usize) -> Result<Config> {
        let (file, locals) = (&self.parts[part].file, self.locals(part)?);
        let mut config =
            Config { top: self.empty_top(part), sections: Vec::new(), locals, input_spans: BTreeMap::new() };
        for block in file.blocks.iter().filter(|block| block.kind != "include") {
            config.sections.push(self.section(part, block)?);
        }
        for attribute in &file.attributes {
            let span = attribute.expr.span();
            match attribute.name.as_str() {
                "remote_state" => {
                    config.sections.extend(block_in("remote_state", "", &self.value(part, attribute)?, span)?)
                }
                "generate" => config.sections.extend(generate_blocks_in(&self.value(part, attribute)?, span)?),
                _ => self.set(&mut config.top, part, attribute)?,
            }
        }
        if let Some(inputs) = file.attributes.iter().find(|attribute| attribute.name == "inputs") {
            config.input_spans = input_spans(&config.top, &inputs.expr)?;
        }
        Ok(config)
    }

    fn empty_top(&self, part: usize) -> Section {
        let header = Span::synthetic(with_slashes(&self.parts[part].file.path));
        Section { kind: Str::new(), label: Str::new(), header, settings: BTreeMap::new() }
    }

    pub fn section(&self, part: usize, block: &Block) -> Result<Section> {
        self.partial_section(part, block, |_| true)
    }

    fn partial_section(&self, part: usize, block: &Block, is_wanted: fn(&str) -> bool) -> Result<Section> {
        let (kind, header) = (block.kind.clone(), block.header.clone());
        let mut section = Section { kind, label: label(block), header, settings: BTreeMap::new() };
        for attribute in arguments(block).iter().filter(|attribute| is_wanted(&attribute.name)) {
            self.set(&mut section, part, attribute)?;
        }
        Ok(section)
    }

    fn set(&self, section: &mut Section, part: usize, attribute: &Attribute) -> Result<()> {
        let (value, span) = (self.value(part, attribute)?, attribute.expr.span().clone());
        if !value.is_null() {
            section.settings.insert(attribute.name.clone(), Setting { value, span });
        }
        Ok(())
    }

    pub fn value(&self, part: usize, attribute: &Attribute) -> Result<Value> {
        let (key, depth) = ((part, attribute.span.start), self.run.depth.get());
        match self.values.borrow().get(&key) {
            Some(Some(known)) => return Ok(known.clone()),
            Some(None) => {
                let detail = format!("The value of {} is needed to work that value out.", attribute.name);
                return Err(Diagnostic::error("Circular reference", detail).at(&attribute.name_span));
            }
            None => {}
        }
        if depth >= MAX_CHAIN {
            let detail = format!("A value can wait for at most {MAX_CHAIN} others, each of which waits for the next.");
            return Err(Diagnostic::error("Chain of references too long", detail).at(&attribute.name_span));
        }
        self.values.borrow_mut().insert(key, None);
        self.run.depth.set(depth + 1);
        let result = orogen_expr::evaluate(&attribute.expr, &FileScope::new(self, part));
        self.run.depth.set(depth);
        let value = match result {
            Ok(value) => value,
            Err(errors) => {
                self.values.borrow_mut().remove(&key);
                first_error(errors)?;
                return Err(Diagnostic::error("Evaluation failed", "The value could not be computed."));
            }
        };
        self.values.borrow_mut().insert(key, Some(value.clone()));
        Ok(value)
    }
}

impl Part {
    fn read(run: &Run, path: &Path) -> Result<Part> {
        run.exists(path);
        let (file, environment) = (run.tree.file(path)?, run.environment(parent(path))?);
        Ok(Part { file, environment, label: Str::new(), is_exposed: false, strategy: None })
    }
}

/// A block that is written as an attribute.
fn block_in(kind: &str, label: &str, value: &Value, span: &Span) -> Result<Option<Section>> {
    if value.is_null() {
        return Ok(None);
    }
    let mut section =
        Section { kind: kind.into(), label: label.into(), header: span.clone(), settings: BTreeMap::new() };
    let (required, optional) = arguments_of(kind);
    let invalid = |detail: String| Diagnostic::error(format!("Invalid {kind}"), detail).at(span).without_source();
    let fields: Vec<(Str, Value)> = match value.fields() {
        Some(fields) => fields.to_vec(),
        None if !value.is_known() => {
            required.iter().map(|&name| (name.into(), Value::unknown(Type::Dynamic))).collect()
        }
        None => return Err(invalid("It must be an object with the arguments of the block.".into())),
    };
    for (name, field) in fields.into_iter().filter(|(_, field)| !field.is_null()) {
        let names = || required.iter().chain(optional).copied();
        if !names().any(|known| name == known) {
            return Err(invalid(format!("It has no argument named {name:?}.{}", suggestion(&name, names()))));
        }
        section.settings.insert(name, Setting { value: field.into_marked(value.marks()), span: span.clone() });
    }
    match required.iter().find(|name| section.value(name).is_none()) {
        Some(name) => Err(invalid(format!("It needs the argument {name:?}."))),
        None => Ok(Some(section)),
    }
}

fn generate_blocks_in(value: &Value, span: &Span) -> Result<Vec<Section>> {
    let Some(fields) = value.fields() else { return Ok(Vec::from_iter(block_in("generate", "", value, span)?)) };
    let blocks = fields.iter().map(|(label, block)| block_in("generate", label, &block.marked(value.marks()), span));
    blocks.filter_map(Result::transpose).collect()
}

/// An input that no written object names, as when it comes from a function, has the place of the whole attribute.
fn input_spans(top: &Section, expr: &Expr) -> Result<BTreeMap<Str, Span>> {
    let Some(inputs) = top.value("inputs").filter(|inputs| inputs.is_known()) else { return Ok(BTreeMap::new()) };
    let fields = inputs.fields().ok_or_else(|| top.invalid("inputs", "must be an object"))?;
    let mut spans: BTreeMap<_, _> = fields.iter().map(|(name, _)| (name.clone(), expr.span().clone())).collect();
    let objects = match expr.as_call() {
        Some(call) if call.name == "merge" => call.args,
        _ => vec![expr.clone()],
    };
    for item in objects.iter().filter_map(Expr::as_map).flatten() {
        let name = item.key.as_keyword().or_else(|| item.key.as_literal_str().map(Str::from));
        if let Some(span) = name.and_then(|name| spans.get_mut(&name)) {
            *span = item.value.span().clone();
        }
    }
    Ok(spans)
}
