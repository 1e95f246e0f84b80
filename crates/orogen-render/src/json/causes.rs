//! What the plan JSON holds under `orogen`: why each change is planned.

use orogen_plan::{Cause, Hint, Link, LinkId, LinkKind, Place, Plan};

use super::Json;

impl Json {
    /// The links that causes refer to by index, and the hints.
    pub(super) fn explanations(&mut self, plan: &Plan) {
        self.key("format_version").string("1.0");
        self.key("links").list(&plan.links, Self::link);
        self.key("hints").list(&plan.hints, |json, hint| {
            json.object(|json| match hint {
                Hint::Rename { from, to } => {
                    json.kind("rename");
                    json.key("from").display(from);
                    json.key("to").display(to);
                }
            });
        });
    }

    pub(super) fn cause(&mut self, cause: &Cause) {
        self.object(|json| match cause {
            Cause::NotInState => json.kind("not_in_state"),
            Cause::Vanished => json.kind("vanished"),
            Cause::Argument { name, place, forces_replacement, from } => {
                json.argument("argument", name, place.as_ref(), *forces_replacement);
                json.sources(from);
            }
            Cause::Drift { name, place, forces_replacement } => {
                json.argument("drift", name, place.as_ref(), *forces_replacement);
            }
            Cause::Provider { names } => {
                json.kind("provider");
                json.key("attributes").list(names, Self::display);
            }
            Cause::Sensitivity => json.kind("sensitivity"),
            Cause::Tainted => json.kind("tainted"),
            Cause::Flag(flag) => {
                json.kind("flag");
                json.key("flag").string(flag);
            }
            Cause::TriggeredBy { addr, place } => {
                json.kind("triggered_by");
                json.key("address").display(addr);
                json.place(Some(place));
            }
            Cause::NotConfigured { place, from } => {
                json.kind("not_configured");
                json.place(place.as_ref());
                json.sources(from);
            }
            Cause::Deposed => json.kind("deposed"),
            Cause::ForcedOrder { by, place } => {
                json.kind("forced_order");
                json.key("address").string(by);
                json.place(place.as_ref());
            }
            Cause::WaitsFor { addr } => {
                json.kind("waits_for");
                json.key("address").display(addr);
            }
            Cause::Check => json.kind("check"),
        });
    }

    fn link(&mut self, link: &Link) {
        self.object(|json| {
            match &link.kind {
                LinkKind::Value => json.kind("value"),
                LinkKind::Input { origin } => {
                    json.kind("input");
                    json.key("origin").string(origin);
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
            json.place(link.place.as_ref());
            json.sources(&link.from);
        });
    }

    fn argument(&mut self, kind: &str, name: &str, place: Option<&Place>, forces_replacement: bool) {
        self.kind(kind);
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

    pub(super) fn place(&mut self, place: Option<&Place>) {
        if let Some(place) = place {
            self.key("file").string(&place.file);
            self.key("line").raw(place.line);
        }
    }
}
