//! The `moved` and `removed` blocks that a plan's hints and warnings propose.

mod moves;
pub(crate) mod provisioners;

use std::collections::BTreeMap;

use foldhash::HashSet;
use orogen_addr::ConfigResource;
use orogen_config::Config;
use orogen_config::moves::Removals;
use orogen_plan::{Action, Hint, Plan};
use orogen_state::Object;
use orogen_syntax::Diagnostic;

use self::provisioners::WITHHELD;

/// Blocks for the root module, and what could not be made into one.
#[derive(Default)]
pub struct Fixes {
    blocks: Vec<String>,
    pub warnings: Vec<Diagnostic>,
}

impl Fixes {
    /// The blocks as a formatted file, if there are any.
    pub fn text(&self) -> Option<String> {
        (!self.blocks.is_empty()).then(|| orogen_syntax::format(&self.blocks.join("\n")))
    }

    fn remove(&mut self, addr: &ConfigResource, remark: &str, destroy: bool, provisioners: &str) {
        let lifecycle = format!("lifecycle {{\ndestroy = {destroy}\n}}");
        self.blocks.push(format!("# {remark}\nremoved {{\nfrom = {addr}\n\n{lifecycle}\n{provisioners}}}\n"));
    }

    fn warn(&mut self, summary: String, detail: impl Into<String>) {
        self.warnings.push(Diagnostic::warning(summary, detail.into()));
    }
}

/// `plan` is a normal plan of `config`.
pub fn propose(plan: &Plan, config: &Config) -> Fixes {
    let mut fixes = Fixes::default();
    moves::propose(plan, config, &mut fixes);

    let removals = Removals::new(config);
    let renamed: HashSet<_> = plan.hints.iter().map(|Hint::Rename { from, .. }| from).collect();
    let mut deleted: BTreeMap<ConfigResource, Vec<&Object>> = BTreeMap::new();
    for change in plan.changes.iter().filter(|change| change.action == Action::Delete && change.deposed.is_none()) {
        let block = change.addr.config();
        if !renamed.contains(&change.addr) && config.resource(&block).is_none() && removals.lookup(&block).is_none() {
            deleted
                .entry(block)
                .or_default()
                .extend(plan.prior_state.object(&change.addr, None).map(|object| &**object));
        }
    }
    deleted.iter().for_each(|(addr, objects)| propose_removal(addr, objects, &mut fixes));
    fixes
}

fn propose_removal(addr: &ConfigResource, objects: &[&Object], fixes: &mut Fixes) {
    if objects.iter().any(|object| object.memo.prevent_destroy) {
        return fixes.remove(
            addr,
            "It had prevent_destroy: this forgets its objects and leaves them in place.",
            false,
            "",
        );
    }
    let intact = objects.iter().filter(|object| !object.tainted);
    let mut texts = intact.filter_map(|object| object.memo.destroy_provisioners.as_ref());
    let Some(text) = texts.next() else { return };
    let unrestored = format!("The provisioners of {addr} were not restored");
    if texts.any(|other| other != text) {
        let detail = "Its objects were last applied with different provisioners. Write the removed block by hand.";
        return fixes.warn(unrestored, detail);
    }
    if !provisioners::is_sound(text) {
        let detail = "What the state keeps of them is missing, or is more than destroy-time provisioners and a \
                      connection. Write the removed block by hand.";
        return fixes.warn(unrestored, detail);
    }
    if text.contains(WITHHELD) {
        let detail = format!("Secrets are not kept in the state. Replace each {WITHHELD} before you plan.");
        fixes.warn(format!("The provisioners of {addr} need their secrets"), detail);
    }
    let remark = "These provisioners come from the state. Read them: the next apply runs them.";
    fixes.remove(addr, remark, true, &format!("\n{}\n", text.trim_end()));
}
