//! The `moved` and `removed` blocks that a plan's hints and warnings propose.

mod moves;
mod provisioners;

use std::collections::BTreeMap;

use foldhash::HashSet;
use orogen_addr::ConfigResource;
use orogen_config::Config;
use orogen_config::moves::Removals;
use orogen_plan::{Action, Hint, Plan};
use orogen_syntax::Diagnostic;

use self::provisioners::WITHHELD;
pub use self::provisioners::provisioner_text;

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

    /// Takes in the blocks of another root in the same directory.
    pub fn merge(&mut self, other: Fixes) {
        let known: HashSet<String> = self.blocks.iter().cloned().collect();
        self.blocks.extend(other.blocks.into_iter().filter(|block| !known.contains(block)));
    }

    fn remove(&mut self, addr: &ConfigResource, remark: &str, destroy: bool, provisioners: &str) {
        let lifecycle = format!("lifecycle {{\ndestroy = {destroy}\n}}");
        self.blocks.push(format!("# {remark}\nremoved {{\nfrom = {addr}\n\n{lifecycle}\n{provisioners}}}\n"));
    }

    fn warn(&mut self, summary: String, detail: impl Into<String>) {
        self.warnings.push(Diagnostic::warning(summary, detail.into()));
    }
}

/// The destroy-time provisioners of a block that has been deleted.
pub struct Recovered {
    /// As [`provisioner_text`] gave it.
    pub text: String,
    /// Where it was found, in words that follow "from".
    pub origin: String,
}

/// What the objects of a deleted block remember of it.
struct Deleted {
    /// The block's address before this plan's moves.
    declared_as: ConfigResource,
    was_guarded: bool,
    had_provisioners: bool,
}

/// `plan` is a normal plan of `config`. `recover` finds what it can of the provisioners of deleted blocks.
pub fn propose(
    plan: &Plan,
    config: &Config,
    recover: impl FnOnce(&[&ConfigResource]) -> BTreeMap<ConfigResource, Recovered>,
) -> Fixes {
    let mut fixes = Fixes::default();
    moves::propose(plan, config, &mut fixes);

    let deleted = deleted_blocks(plan, config);
    let wanted = deleted.values().filter(|block| block.had_provisioners && !block.was_guarded);
    let recovered = recover(&wanted.map(|block| &block.declared_as).collect::<Vec<_>>());
    for (addr, block) in &deleted {
        if block.was_guarded {
            fixes.remove(addr, "It had prevent_destroy: this forgets its objects and leaves them in place.", false, "");
        } else if block.had_provisioners {
            restore_provisioners(addr, recovered.get(&block.declared_as), &mut fixes);
        }
    }
    fixes
}

fn deleted_blocks(plan: &Plan, config: &Config) -> BTreeMap<ConfigResource, Deleted> {
    let removals = Removals::new(config);
    let renamed: HashSet<_> = plan.hints.iter().map(Hint::subject).collect();
    let mut deleted = BTreeMap::new();
    for change in plan.changes.iter().filter(|change| change.action == Action::Delete && change.deposed.is_none()) {
        let addr = change.addr.config();
        if renamed.contains(&change.addr) || config.resource(&addr).is_some() || removals.lookup(&addr).is_some() {
            continue;
        }
        let Some(object) = plan.prior_state.object(&change.addr, None) else { continue };
        let declared_as = change.moved_from.as_ref().unwrap_or(&change.addr).config();
        let block = deleted.entry(addr).or_insert(Deleted { declared_as, was_guarded: false, had_provisioners: false });
        block.was_guarded |= object.memo.prevent_destroy;
        block.had_provisioners |= object.memo.destroy_provisioners && !object.tainted;
    }
    deleted
}

fn restore_provisioners(addr: &ConfigResource, recovered: Option<&Recovered>, fixes: &mut Fixes) {
    let unrestored = format!("The provisioners of {addr} were not restored");
    let Some(Recovered { text, origin }) = recovered else {
        let detail = "No apply in this working copy recorded them, and they were not found in git. Write the removed \
                      block by hand.";
        return fixes.warn(unrestored, detail);
    };
    if !provisioners::is_sound(text) {
        let detail = format!(
            "The text from {origin} is more than destroy-time provisioners and a connection. Write the removed block \
             by hand."
        );
        return fixes.warn(unrestored, detail);
    }
    if text.contains(WITHHELD) {
        let detail = format!("Secrets are not copied. Replace each {WITHHELD} before you plan.");
        fixes.warn(format!("The provisioners of {addr} need their secrets"), detail);
    }
    let remark = format!("These provisioners come from {origin}. Read them: the next apply runs them.");
    fixes.remove(addr, &remark, true, &format!("\n{}\n", text.trim_end()));
}
