//! The `moved` and `removed` blocks that a plan's hints and warnings propose.

mod moves;
mod proposal;
mod provisioners;

use std::collections::BTreeMap;

use foldhash::HashSet;
use orogen_addr::{ConfigResource, ResourceInstance};
use orogen_config::moves::Removals;
use orogen_config::{Config, ModuleId, ROOT_MODULE};
use orogen_plan::{Action, Hint, Plan};
use orogen_syntax::Diagnostic;

pub use self::proposal::Proposal;
use self::provisioners::WITHHELD;
pub use self::provisioners::provisioner_text;

/// The plans that `fix` made. Each after the first began with the renames of the one before.
pub struct Rounds<'p> {
    pub first: &'p Plan,
    pub last: &'p Plan,
    /// Of all the rounds.
    pub renames: Vec<(ResourceInstance, ResourceInstance)>,
}

/// The blocks so far, and what could not be made into one.
struct Fixes<'c> {
    config: &'c Config,
    proposal: Proposal,
    warnings: Vec<Diagnostic>,
}

impl Fixes<'_> {
    fn add(&mut self, module: ModuleId, block: String) {
        self.proposal.blocks.entry(self.config.modules[module].dir.clone()).or_default().push(block);
    }

    fn remove(&mut self, addr: &ConfigResource, remark: &str, destroy: bool, provisioners: &str) {
        let lifecycle = format!("lifecycle {{\ndestroy = {destroy}\n}}");
        self.add(ROOT_MODULE, format!("# {remark}\nremoved {{\nfrom = {addr}\n\n{lifecycle}\n{provisioners}}}\n"));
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

/// The plans are normal plans of `config`. `recover` finds what it can of the provisioners of deleted blocks.
pub fn propose(
    rounds: &Rounds<'_>,
    config: &Config,
    recover: impl FnOnce(&[&ConfigResource]) -> BTreeMap<ConfigResource, Recovered>,
) -> (Proposal, Vec<Diagnostic>) {
    let mut fixes = Fixes { config, proposal: Proposal::default(), warnings: Vec::new() };
    moves::propose(rounds, &mut fixes);
    let deleted = deleted_blocks(rounds, config);
    let wanted = deleted.values().filter(|block| block.had_provisioners && !block.was_guarded);
    let recovered = recover(&wanted.map(|block| &block.declared_as).collect::<Vec<_>>());
    for (addr, block) in &deleted {
        if block.was_guarded {
            fixes.remove(addr, "It had prevent_destroy: this forgets its objects and leaves them in place.", false, "");
        } else if block.had_provisioners {
            restore_provisioners(addr, recovered.get(&block.declared_as), &mut fixes);
        }
    }
    for change in rounds.last.changes.iter().filter(|change| change.is_shown() && change.action.deletes()) {
        let is_kept = change.deposed.is_none() && deleted.get(&change.addr.config()).is_some_and(|it| it.was_guarded);
        let remark = match change.deposed {
            Some(_) => "its deposed object",
            None if change.action.is_replace() => "replaced",
            None => "no longer declared",
        };
        if !is_kept {
            fixes.proposal.destroyed.push(format!("{} ({remark})", change.addr));
        }
    }
    fixes.proposal.is_partial = !rounds.last.is_complete();
    (fixes.proposal, fixes.warnings)
}

fn deleted_blocks(rounds: &Rounds<'_>, config: &Config) -> BTreeMap<ConfigResource, Deleted> {
    let removals = Removals::new(config);
    let renamed = rounds.renames.iter().map(|(from, _)| from);
    let renamed: HashSet<_> = renamed.chain(rounds.first.hints.iter().map(Hint::subject)).collect();
    let mut deleted = BTreeMap::new();
    let changes =
        [rounds.first, rounds.last].into_iter().flat_map(|plan| plan.changes.iter().map(move |it| (plan, it)));
    for (plan, change) in changes.filter(|(_, change)| change.action == Action::Delete && change.deposed.is_none()) {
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
