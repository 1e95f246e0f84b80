//! `action` and `action_trigger` blocks.

use orogen_syntax::{Block, Body, BodySchema, Content, Expr};

use super::Decoder;
use super::address::Address;
use crate::{Action, ActionEvent, ActionFailure, ActionRef, ActionTrigger};

const EVENTS: [(&str, ActionEvent); 6] = [
    ("before_create", ActionEvent::BeforeCreate),
    ("after_create", ActionEvent::AfterCreate),
    ("before_update", ActionEvent::BeforeUpdate),
    ("after_update", ActionEvent::AfterUpdate),
    ("before_destroy", ActionEvent::BeforeDestroy),
    ("after_destroy", ActionEvent::AfterDestroy),
];

const FAILURES: [(&str, ActionFailure); 3] =
    [("halt", ActionFailure::Halt), ("taint", ActionFailure::Taint), ("continue", ActionFailure::Continue)];

impl Decoder {
    pub(super) fn action(&mut self, block: &Block) -> Action {
        let schema = BodySchema::new().optionals(&["count", "for_each", "provider"]).block("config", &[]);
        let content = self.content(&block.body, &schema);
        let provider_ref = self.provider_of(block, &content);
        let config = self.single(&content, "config");
        Action {
            type_name: self.label(block, 0),
            name: self.label(block, 1),
            header: block.header.clone(),
            body: config.map_or_else(|| Body::empty(block.header.clone()), |config| config.body.clone()),
            repetition: self.repetition(&content, &Content::default()),
            provider: self.provider_source(&provider_ref.name),
            provider_ref,
        }
    }

    pub(super) fn action_trigger(&mut self, block: &Block) -> ActionTrigger {
        let schema = BodySchema::new().required("events").required("actions").optionals(&["condition", "on_failure"]);
        let content = self.content(&block.body, &schema);
        for name in ["events", "actions"] {
            if content.expr(name).and_then(Expr::as_list).is_some_and(<[Expr]>::is_empty) {
                self.error(
                    &block.header,
                    format!("No {name} in action_trigger"),
                    format!("List at least one in {name}."),
                );
            }
        }
        let mut events = Vec::new();
        for entry in self.list(&content, "events") {
            match self.keyword("events", entry, &EVENTS) {
                Some(event) if events.contains(&event) => {
                    self.error(entry.span(), "Duplicate event", "This event is already in the list.");
                }
                event => events.extend(event),
            }
        }
        let on_failure = content.expr("on_failure").and_then(|expr| self.keyword("on_failure", expr, &FAILURES));
        ActionTrigger {
            header: block.header.clone(),
            events,
            condition: content.expr("condition").cloned(),
            actions: self.list(&content, "actions").iter().filter_map(|entry| self.action_ref(entry)).collect(),
            on_failure: on_failure.unwrap_or(ActionFailure::Halt),
        }
    }

    fn action_ref(&mut self, entry: &Expr) -> Option<ActionRef> {
        let parsed = Address::of(&self.native(entry)?).and_then(|mut address| {
            address.keyword("action").then_some(())?;
            let (type_name, name, key) = (address.name()?, address.name()?, address.key());
            address.end(ActionRef { type_name, name, key, span: entry.span().clone() })
        });
        if parsed.is_none() {
            let detail = "Each entry names an action of this module: action.TYPE.NAME, with a key if it has instances.";
            self.error(entry.span(), "Invalid action reference", detail);
        }
        parsed
    }
}
