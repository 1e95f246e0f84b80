//! The `-json` stream's messages about lists. Whatever is sensitive or ephemeral is written as null.

use std::io::Write;

use orogen_addr::ResourceInstance;
use orogen_plan::Listing;
use orogen_value::{Marks, Value, format_path};

use super::Stream;
use crate::generate::listed_blocks;
use crate::json::Json;

impl<W: Write> Stream<W> {
    pub(super) fn list_started(&mut self, addr: &ResourceInstance, config: Option<&Value>) {
        self.list_message("list_start", addr, "Starting query...", |json| {
            let Some(config) = config else { return };
            json.key("input_config").value(&without_secrets(config));
            let mut paths: Vec<_> = config.paths_marked(Marks::ALL).iter().map(|path| format_path(path)).collect();
            paths.sort();
            json.list_if_any("sensitive_attribute_paths", &paths, |json, path| json.string(path));
        });
    }

    pub(super) fn list_completed(&mut self, listing: &Listing) {
        let identity_version = listing.schema.identity.as_ref().map_or(0, |identity| identity.version);
        for found in &listing.found {
            self.list_message("list_resource_found", &listing.addr, "Result found", |json| {
                json.key("display_name").string(&found.display_name);
                json.key("identity").value(&without_secrets(&found.identity));
                json.key("identity_version").raw(identity_version);
                if !found.state.is_null() {
                    json.key("resource_object").value(&without_secrets(&found.state));
                }
                if let Some((resource, import)) = listed_blocks(listing, found) {
                    json.key("config").string(&resource);
                    json.key("import_config").string(&import);
                }
            });
        }
        self.list_message("list_complete", &listing.addr, "List complete", |json| {
            json.key("total").raw(listing.found.len())
        });
    }

    fn list_message(&mut self, kind: &str, addr: &ResourceInstance, text: &str, members: impl FnOnce(&mut Json)) {
        self.info(kind, format_args!("{addr}: {text}"), |json| {
            json.key(kind).object(|json| {
                json.key("address").display(addr);
                json.key("resource_type").string(addr.type_name());
                members(json);
            });
        });
    }
}

fn without_secrets(value: &Value) -> Value {
    if !value.marks().is_empty() {
        Value::null(value.ty())
    } else if value.deep_marks().is_empty() {
        value.clone()
    } else {
        value.map_children(|_, child| without_secrets(child))
    }
}
