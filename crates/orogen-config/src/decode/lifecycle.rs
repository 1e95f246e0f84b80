//! The `lifecycle` block of a resource.

use std::sync::LazyLock;

use orogen_addr::{InstanceKey, Mode, Reference, Subject};
use orogen_syntax::{BodySchema, Content, Expr, Step};
use orogen_value::PathStep;

use super::Decoder;
use super::address::Address;
use crate::{IgnoreChanges, IgnoredPath, Lifecycle, ReplaceTrigger};

static READ_ONLY: LazyLock<BodySchema> =
    LazyLock::new(|| BodySchema::new().optional("enabled").block("precondition", &[]).block("postcondition", &[]));

static MANAGED: LazyLock<BodySchema> = LazyLock::new(|| {
    READ_ONLY
        .clone()
        .optionals(&["create_before_destroy", "prevent_destroy", "ignore_changes", "replace_triggered_by", "destroy"])
        .block("action_trigger", &[])
});

impl Decoder {
    /// What a resource's `lifecycle` block holds; nothing if it has none.
    pub(super) fn lifecycle_content(&mut self, resource: &Content, mode: Mode) -> Content {
        let schema = if mode == Mode::Managed { &MANAGED } else { &READ_ONLY };
        self.single(resource, "lifecycle").map(|block| self.content(&block.body, schema)).unwrap_or_default()
    }

    pub(super) fn lifecycle(&mut self, content: &Content) -> Lifecycle {
        let triggers = self.list(content, "replace_triggered_by");
        Lifecycle {
            create_before_destroy: self.bool_argument(content, "create_before_destroy"),
            prevent_destroy: content.expr("prevent_destroy").cloned().inspect(|expr| self.check_prevent_destroy(expr)),
            ignore_changes: self.ignore_changes(content),
            replace_triggered_by: triggers.iter().filter_map(|entry| self.replace_trigger(entry)).collect(),
            skip_destroy: self.bool_argument(content, "destroy") == Some(false),
            action_triggers: content.blocks_of("action_trigger").map(|block| self.action_trigger(block)).collect(),
        }
    }

    fn check_prevent_destroy(&mut self, expr: &Expr) {
        let per_instance = |root: &str| matches!(root, "count" | "each" | "self");
        for traversal in expr.traversals().iter().filter(|traversal| per_instance(&traversal.root)) {
            let detail = format!(
                "prevent_destroy also guards instances that are no longer declared, and those have no {traversal}."
            );
            self.error(&traversal.span, "Invalid reference in prevent_destroy", detail);
        }
    }

    fn ignore_changes(&mut self, content: &Content) -> IgnoreChanges {
        if content.expr("ignore_changes").and_then(Expr::as_keyword).is_some_and(|word| word == "all") {
            return IgnoreChanges::All;
        }
        let entries = self.list(content, "ignore_changes");
        IgnoreChanges::Paths(entries.iter().filter_map(|entry| self.ignored_path(entry)).collect())
    }

    fn ignored_path(&mut self, entry: &Expr) -> Option<IgnoredPath> {
        let path_step = |step: Step| match step {
            Step::Attr(name, _) => Some(PathStep::Attr(name)),
            Step::Index(key, _) => match InstanceKey::from_value(&key)? {
                InstanceKey::Int(index) => Some(PathStep::Index(index)),
                InstanceKey::Str(key) => Some(PathStep::Key(key)),
                InstanceKey::None => None,
            },
        };
        let is_null = |step: &Step| matches!(step, Step::Index(key, _) if key.is_null());
        let Some(steps) = self.unquoted(entry).as_relative_traversal().filter(|steps| !steps.iter().any(is_null))
        else {
            let detail = match entry.as_literal_str() {
                Some("*") => "To ignore every argument, write ignore_changes = all.",
                _ => "Each entry is the path of an argument, such as tags or tags[\"Name\"]. It cannot be computed.",
            };
            self.error(entry.span(), "Invalid ignore_changes entry", detail);
            return None;
        };
        let path = steps.into_iter().map(path_step).collect::<Option<_>>();
        if path.is_none() {
            let detail = "Only a string or a whole number names an element, so this entry ignores nothing.";
            self.warn(entry.span(), "Ineffective ignore_changes entry", detail);
        }
        Some(IgnoredPath { path: path?, span: entry.span().clone() })
    }

    fn replace_trigger(&mut self, entry: &Expr) -> Option<ReplaceTrigger> {
        let expr = self.native(entry)?;
        let references = expr.traversals();
        let subjects: Vec<_> =
            references.iter().map(|found| Reference::parse(found).map(|found| found.subject)).collect();
        let trigger = match subjects.split_first() {
            Some((Ok(Subject::Resource(resource, _)), in_keys))
                if resource.mode != Mode::Ephemeral
                    && in_keys.iter().all(|subject| matches!(subject, Ok(Subject::Count(_) | Subject::Each(_)))) =>
            {
                Address::of(&expr).and_then(|mut address| {
                    let (resource, key) = (address.resource()?, address.key());
                    Some(ReplaceTrigger { resource, key, attribute: address.rest(), expr: expr.clone() })
                })
            }
            _ => None,
        };
        if trigger.is_none() {
            let detail = "Each entry is a resource, one of its instances or an attribute of one, and its keys may use \
                          only count and each. To watch any other value, make it the input of a terraform_data \
                          resource and name that.";
            self.error(entry.span(), "Invalid replace_triggered_by entry", detail);
        }
        trigger
    }
}
