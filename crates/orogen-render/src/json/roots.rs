//! The plans of many roots as one JSON document.

use std::io::Write;

use orogen_config::Config;
use orogen_plan::Plans;

use super::{Json, plan_json};
use crate::RenderError;

/// `configs` has the configuration of each root in `plans`. Each plan is the document that its root alone would give.
pub fn roots_json(out: &mut dyn Write, plans: &Plans, configs: &[Config]) -> Result<(), RenderError> {
    Json::document(out, |json, out| {
        json.key("format_version").string("1.0");
        json.key("errored").bool(plans.errored());
        json.list_if_any("unplanned", &plans.unplanned, Json::display);
        json.key("roots").array(|json| {
            for (root, config) in plans.roots.iter().zip(configs) {
                let mut plan = Vec::new();
                plan_json(&mut plan, root.plan, config)?;
                json.object(|json| {
                    json.key("name").string(root.name);
                    json.key("path").string(root.path);
                    json.key("plan").raw(String::from_utf8_lossy(&plan).trim_end());
                });
                json.spill(out)?;
            }
            Ok(())
        })
    })
}
