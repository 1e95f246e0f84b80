//! The results of conditions, validations and `check` blocks.

use orogen_addr::ResourceInstance;
use orogen_state::{CheckKind, CheckObject, CheckResults};

use super::Json;

impl Json {
    pub(super) fn checks(&mut self, checks: &[CheckResults]) {
        let mut checks: Vec<_> = checks.iter().collect();
        checks.sort_by_key(|check| &check.config_addr);
        self.list_if_any("checks", checks, |json, check| {
            json.object(|json| {
                json.key("address").object(|json| block_address(json, check));
                json.key("status").string(check.status.as_str());
                json.list_if_any("instances", &check.objects, |json, object| instance(json, check.kind, object));
            });
        });
    }
}

fn block_address(json: &mut Json, check: &CheckResults) {
    json.key("kind").string(match check.kind {
        CheckKind::Resource => "resource",
        CheckKind::Output => "output_value",
        CheckKind::Check => "check",
        CheckKind::Variable => "var",
    });
    json.key("to_display").string(&check.config_addr);
    let Some(addr) = locate(json, check.kind, &check.config_addr) else {
        return json.text_if_any("name", check.config_addr.rsplit('.').next());
    };
    json.key("mode").string(addr.mode().as_str());
    json.key("type").string(addr.type_name());
    json.key("name").string(addr.name());
}

fn instance(json: &mut Json, kind: CheckKind, object: &CheckObject) {
    json.object(|json| {
        json.key("address").object(|json| {
            json.key("to_display").string(&object.addr);
            if let Some(addr) = locate(json, kind, &object.addr).filter(|addr| !addr.key.is_none()) {
                json.key("instance_key").instance_key(&addr.key);
            }
        });
        json.key("status").string(object.status.as_str());
        json.list_if_any("problems", &object.failures, |json, message| {
            json.object(|json| json.key("message").string(message));
        });
    });
}

/// Writes the module of an address, and gives the address back if it is a resource's.
fn locate(json: &mut Json, kind: CheckKind, addr: &str) -> Option<ResourceInstance> {
    if kind != CheckKind::Resource {
        json.text_if_any("module", addr.rsplitn(3, '.').nth(2));
        return None;
    }
    let addr: ResourceInstance = addr.parse().ok()?;
    json.text_if_any("module", addr.module().to_string().as_str());
    Some(addr)
}
