//! Writes a model as files.

use serde_json::json;

use super::model::{Block, Kind, Link, Model, Module, Repeat, Via};
use super::references;

const VARIABLES: &str = "variable \"place\" {}\nvariable \"first\" {}\nvariable \"second\" {}\n";
/// A key comes and goes, and each changes while the other stays.
const TAGS: [&str; 5] =
    ["a = \"1\", b = \"1\"", "a = \"1\", b = \"2\"", "a = \"2\", b = \"2\"", "b = \"2\"", "b = \"3\""];

/// Each file's name and text.
pub fn files(model: &Model) -> Vec<(String, String)> {
    let outside = json!({
        "version": 4, "terraform_version": "1.6.0", "serial": 1, "lineage": "outside", "resources": [],
        "outputs": {"outside": {"type": "number", "value": model.outside}},
    });
    let mut files = vec![("outside.json".into(), format!("{outside}\n")), ("main.tf".into(), module(model, None))];
    for call in model.blocks.iter().filter(|block| block.kind == Kind::Call) {
        files.push((format!("source{}/main.tf", call.id), format!("{VARIABLES}{}", module(model, Some(call.id)))));
    }
    files
}

fn module(model: &Model, module: Module) -> String {
    let blocks = model.blocks_in(module).map(|block| Writer::new(model, block).text());
    let statements = model.statements.iter().filter(|(place, _)| *place == module).map(|(_, text)| text.clone());
    blocks.chain(statements).collect()
}

/// A block, with one item on each line.
pub fn block(header: &str, items: &[String]) -> String {
    let body: String = items.iter().flat_map(|item| item.lines()).map(|line| format!("  {line}\n")).collect();
    format!("{header} {{\n{body}}}\n")
}

/// One block, with its links sorted by where they are written.
struct Writer<'m> {
    model: &'m Model,
    block: &'m Block,
    reads: Vec<String>,
    other_reads: Vec<String>,
    depends_on: Vec<String>,
    triggers: Vec<String>,
    locals: Vec<String>,
}

impl<'m> Writer<'m> {
    fn new(model: &'m Model, block: &'m Block) -> Self {
        let (reads, other_reads, depends_on, triggers, locals) = Default::default();
        let mut writer = Writer { model, block, reads, other_reads, depends_on, triggers, locals };
        block.links.iter().for_each(|link| writer.add(link));
        writer
    }

    fn add(&mut self, link: &Link) {
        let (model, block) = (self.model, self.block);
        let Some(id) = link.target else {
            if block.module.is_some() && block.kind != Kind::File {
                self.read(link, if link.attribute.is_multiple_of(2) { "var.first" } else { "var.second" }.into());
            }
            return;
        };
        let Some(target) = model.sibling(block, id) else { return };
        if link.via == Via::ReplaceTriggeredBy
            && block.is_managed()
            && let Some(trigger) = references::trigger(model, block, link, target)
        {
            self.triggers.push(trigger);
        } else if block.kind == Kind::File || (link.via == Via::DependsOn && block.kind != Kind::Local) {
            // A file reads nothing, since the hash of a random id would be its own.
            if target.has_instances() {
                self.depends_on.push(target.address());
            }
        } else if link.through_local {
            let name = format!("{}_{}", block.name, self.locals.len());
            self.locals.push(format!("{name} = {}", target.address()));
            self.read(link, references::value(model, block, link, target, &format!("local.{name}")));
        } else {
            self.read(link, references::value(model, block, link, target, &target.address()));
        }
    }

    fn read(&mut self, link: &Link, value: String) {
        if link.via == Via::OtherArgument && matches!(self.block.kind, Kind::Resource | Kind::Call) {
            self.other_reads.push(value);
        } else {
            self.reads.push(value);
        }
    }

    fn text(&self) -> String {
        let name = &self.block.name;
        let header = match self.block.kind {
            Kind::Resource => format!("resource \"terraform_data\" {name:?}"),
            Kind::File => format!("resource \"local_file\" {name:?}"),
            Kind::Data => format!("data \"terraform_remote_state\" {name:?}"),
            Kind::Local => "locals".into(),
            Kind::Output => format!("output {name:?}"),
            Kind::Call => format!("module {name:?}"),
        };
        let mut items = Vec::from_iter(self.repetition());
        items.extend(self.arguments());
        if !self.depends_on.is_empty() {
            items.push(format!("depends_on = {}", list(&self.depends_on)));
        }
        items.extend(self.lifecycle());
        let locals = if self.locals.is_empty() { String::new() } else { block("locals", &self.locals) };
        locals + &block(&header, &items)
    }

    fn repetition(&self) -> Option<String> {
        let like = match self.block.repeat {
            Repeat::Like(id) => self.model.sibling(self.block, id).map(Block::address),
            _ => None,
        };
        Some(match (self.model.repeat(self.block), like) {
            (Repeat::Count(_), Some(other)) => format!("count = length({other})"),
            (Repeat::Count(count), None) => format!("count = {count}"),
            (Repeat::Keys(_), Some(other)) => format!("for_each = {other}"),
            (Repeat::Keys(keys), None) => format!("for_each = toset({keys:?})"),
            (Repeat::Single | Repeat::Like(_), _) => return None,
        })
    }

    fn arguments(&self) -> Vec<String> {
        let Block { id, name, text, tags, items, trigger, .. } = self.block;
        let (reads, other_reads) = (list(&self.reads), list(&self.other_reads));
        let key = match self.model.repeat(self.block) {
            Repeat::Count(_) => "-${count.index}",
            Repeat::Keys(_) => "-${each.key}",
            Repeat::Single | Repeat::Like(_) => "",
        };
        let (outer, sources) = if self.block.module.is_some() { ("${var.place}", "..") } else { ("", ".") };
        let text_and_reads = format!("text = \"v{text}{key}\", reads = {reads}");
        match self.block.kind {
            Kind::Resource => {
                let (tags, items) = (TAGS[tags % TAGS.len()], [items / 2, items.div_ceil(2)]);
                let mut arguments =
                    vec![format!("input = {{ {text_and_reads}, tags = tomap({{ {tags} }}), items = {items:?} }}")];
                if *trigger > 0 || !self.other_reads.is_empty() {
                    arguments.push(format!("triggers_replace = {{ number = {trigger}, reads = {other_reads} }}"));
                }
                arguments
            }
            Kind::File => {
                vec![format!("filename = \"files/{outer}{name}{key}.{text}\""), format!("content = \"v{text}\"")]
            }
            Kind::Data => vec![
                "backend = \"local\"".into(),
                "config = { path = \"outside.json\" }".into(),
                format!("defaults = {{ {text_and_reads} }}"),
            ],
            Kind::Local => vec![format!("{name} = {reads}")],
            Kind::Output => vec![format!("value = {reads}")],
            Kind::Call => vec![
                format!("source = \"{sources}/source{id}\""),
                format!("place = \"{outer}{name}{key}-\""),
                format!("first = {{ {text_and_reads} }}"),
                format!("second = {other_reads}"),
            ],
        }
    }

    fn lifecycle(&self) -> Option<String> {
        let mut settings = Vec::new();
        if self.block.create_before_destroy {
            settings.push("create_before_destroy = true".into());
        }
        settings.extend(self.block.ignore_changes.map(|paths| format!("ignore_changes = {paths}")));
        if !self.triggers.is_empty() {
            settings.push(format!("replace_triggered_by = {}", list(&self.triggers)));
        }
        (!settings.is_empty()).then(|| block("lifecycle", &settings))
    }
}

fn list(items: &[String]) -> String {
    format!("[{}]", items.join(", "))
}
