//! What the plan JSON holds under `orogen`: why each change is planned.

use orogen_plan::{Cause, Edit, Hint, Link, LinkId, LinkKind, Place, Plan};

use super::Json;

pub(crate) fn cause_kind(cause: &Cause) -> &'static str {
    match cause {
        Cause::NotInState => "not_in_state",
        Cause::Vanished => "vanished",
        Cause::Argument { .. } => "argument",
        Cause::Drift { .. } => "drift",
        Cause::Provider { .. } => "provider",
        Cause::Sensitivity => "sensitivity",
        Cause::Tainted => "tainted",
        Cause::Flag(_) => "flag",
        Cause::TriggeredBy { .. } => "triggered_by",
        Cause::NotConfigured { .. } => "not_configured",
        Cause::Deposed => "deposed",
        Cause::ForcedOrder { .. } => "forced_order",
        Cause::WaitsFor { .. } => "waits_for",
        Cause::WaitsForRoot { .. } => "waits_for_root",
        Cause::Check => "check",
        Cause::Upstream { .. } => "upstream",
        Cause::Declared { .. } => "declared",
        Cause::Unedited { .. } => "unedited",
    }
}

pub(crate) fn edit_name(edit: Edit) -> &'static str {
    match edit {
        Edit::Changed => "changed",
        Edit::Added => "added",
        Edit::Removed => "removed",
        Edit::Around => "around",
        Edit::Upgraded => "upgraded",
    }
}

impl Json {
    /// The links that causes refer to by index, the diagnostics and the hints.
    pub(super) fn explanations(&mut self, plan: &Plan) {
        self.key("format_version").string("1.0");
        self.key("links").list(&plan.links, Self::link);
        self.list_if_any("diagnostics", &plan.remarks, |json, remark| {
            json.object(|json| {
                json.key("severity").string(if remark.is_error { "error" } else { "warning" });
                json.key("summary").string(&remark.summary);
                json.key("detail").string(&remark.detail);
                json.text_if_any("address", remark.address.as_deref());
                json.place(remark.place.as_ref());
            });
        });
        self.key("hints").list(&plan.hints, |json, hint| {
            json.object(|json| match hint {
                Hint::Rename { from, to } => {
                    json.kind("rename");
                    json.key("from").display(from);
                    json.key("to").display(to);
                }
                Hint::Transfer { from, to_root, to, .. } => {
                    json.kind("move_to_root");
                    json.key("from").display(from);
                    json.key("root").string(to_root);
                    json.key("to").display(to);
                }
            });
        });
    }

    pub(super) fn cause(&mut self, cause: &Cause) {
        self.object(|json| {
            json.kind(cause_kind(cause));
            match cause {
                Cause::Argument { name, place, forces_replacement, from } => {
                    json.argument(name, place.as_ref(), *forces_replacement);
                    json.sources(from);
                }
                Cause::Declared { from } => json.sources(from),
                Cause::Drift { name, place, forces_replacement }
                | Cause::Unedited { name, place, forces_replacement } => {
                    json.argument(name, place.as_ref(), *forces_replacement)
                }
                Cause::Provider { names } => json.key("attributes").list(names, Self::display),
                Cause::Flag(flag) => json.key("flag").string(flag),
                Cause::TriggeredBy { addr, place } => {
                    json.key("address").display(addr);
                    json.place(Some(place));
                }
                Cause::NotConfigured { place, from } => {
                    json.place(place.as_ref());
                    json.sources(from);
                }
                Cause::ForcedOrder { by, place } => {
                    json.key("address").string(by);
                    json.place(place.as_ref());
                }
                Cause::WaitsFor { addr } => json.key("address").display(addr),
                Cause::Upstream { root } | Cause::WaitsForRoot { root } => json.key("root").string(root),
                Cause::NotInState
                | Cause::Vanished
                | Cause::Sensitivity
                | Cause::Tainted
                | Cause::Deposed
                | Cause::Check => {}
            }
        });
    }

    fn link(&mut self, link: &Link) {
        self.object(|json| {
            match &link.kind {
                LinkKind::Value => json.kind("value"),
                LinkKind::Volatile => json.kind("volatile"),
                LinkKind::Input { origin } => {
                    json.kind("input");
                    json.key("origin").string(origin);
                }
                LinkKind::Upstream { root, output } => {
                    json.kind("upstream");
                    json.key("root").string(root);
                    json.text_if_any("output", output.as_deref());
                }
                LinkKind::Change(addr) => {
                    json.kind("change");
                    json.key("address").display(addr);
                }
                LinkKind::Refreshed(addr) => {
                    json.kind("refreshed");
                    json.key("address").display(addr);
                }
            }
            json.key("subject").string(&link.subject);
            json.text_if_any("edit", link.edit.map(edit_name));
            json.place(link.place.as_ref());
            json.sources(&link.from);
        });
    }

    fn argument(&mut self, name: &str, place: Option<&Place>, forces_replacement: bool) {
        self.key("name").string(name);
        self.key("forces_replacement").bool(forces_replacement);
        self.place(place);
    }

    fn kind(&mut self, kind: &str) {
        self.key("kind").string(kind);
    }

    fn sources(&mut self, links: &[LinkId]) {
        self.list_if_any("from", links, Self::raw);
    }

    pub fn place(&mut self, place: Option<&Place>) {
        if let Some(place) = place {
            self.key("file").string(&place.file);
            self.key("line").raw(place.line);
        }
    }
}
