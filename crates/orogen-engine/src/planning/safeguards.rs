//! Warns when an object is destroyed without the provisioners or the guard that its block has, or had.

use std::collections::BTreeMap;

use orogen_addr::ConfigResource;
use orogen_config::ProvisionWhen;
use orogen_plan::{Action, Change, Plan};
use orogen_syntax::{Diagnostic, Span};

use crate::program::Program;

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Loss {
    Guard,
    Provisioner,
    /// The `removed` block that stands for the deleted one has no provisioner.
    ProvisionerOfRemoved,
    /// The provisioner is there, and is not run for an object in such a condition.
    Skipped,
}

/// The objects of one block that suffer a loss.
struct Affected<'a> {
    first: &'a Change,
    others: usize,
    provisioner: Option<&'a Span>,
}

pub fn warnings(program: &Program<'_>, plan: &Plan) -> Vec<Diagnostic> {
    let mut losses: BTreeMap<(ConfigResource, Loss), Affected<'_>> = BTreeMap::new();
    for change in plan.changes.iter().filter(|change| change.action.deletes()) {
        let Some(object) = plan.prior_state.object(&change.addr, change.deposed) else { continue };
        let addr = change.addr.config();
        let (block, removed) = (program.config.resource(&addr), program.removals.lookup(&addr));
        let provisioners = block.map(|block| &block.provisioners).or(removed.map(|(_, removed)| &removed.provisioners));
        let provisioner = provisioners.into_iter().flatten().find(|block| block.when == ProvisionWhen::Destroy);
        let is_skipped = object.tainted || change.deposed.is_some() || change.action == Action::CreateThenDelete;
        let had_provisioner = block.is_none() && object.memo.destroy_provisioners && !is_skipped;
        let found = [
            (Loss::Guard, provisioners.is_none() && object.memo.prevent_destroy && change.deposed.is_none()),
            (Loss::Provisioner, had_provisioner && removed.is_none()),
            (Loss::ProvisionerOfRemoved, had_provisioner && removed.is_some() && provisioner.is_none()),
            (Loss::Skipped, provisioner.is_some() && is_skipped),
        ];
        for (loss, _) in found.into_iter().filter(|(_, applies)| *applies) {
            let first = Affected { first: change, others: 0, provisioner: provisioner.map(|block| &block.header) };
            losses.entry((addr.clone(), loss)).and_modify(|affected| affected.others += 1).or_insert(first);
        }
    }
    losses.into_iter().map(|((addr, loss), affected)| warning(&addr, &loss, &affected)).collect()
}

fn warning(block: &ConfigResource, loss: &Loss, affected: &Affected<'_>) -> Diagnostic {
    let first = affected.first;
    let objects = match affected.others {
        0 => first.addr.to_string(),
        others => format!("{} and {others} more", first.addr),
    };
    let lost_provisioner = format!("The destroy-time provisioner of {block} will not run");
    match loss {
        Loss::Guard => Diagnostic::warning(
            format!("The prevent_destroy of {block} is gone"),
            format!(
                "It was deleted with its block, so this plan destroys {objects}. To stop managing an object and \
                 keep it, use a removed block with destroy = false. The fix command writes one."
            ),
        ),
        Loss::Provisioner => Diagnostic::warning(
            lost_provisioner,
            format!(
                "It was deleted with its block, so this plan destroys {objects} without it. The fix command \
                 writes a removed block that holds the provisioner."
            ),
        ),
        Loss::ProvisionerOfRemoved => Diagnostic::warning(
            lost_provisioner,
            format!(
                "The removed block that destroys {objects} has no provisioner. Add it there, or delete the removed \
                 block and have the fix command write one."
            ),
        ),
        Loss::Skipped => {
            let condition = match (first.deposed, first.action) {
                (Some(_), _) => "was deposed by an earlier replacement",
                (None, Action::CreateThenDelete) => "is deposed by create_before_destroy",
                (None, _) => "is tainted",
            };
            let detail = format!(
                "This plan destroys {objects} without it, because the object {condition}. Provisioners are not run \
                 for tainted or deposed objects."
            );
            Diagnostic { span: affected.provisioner.cloned(), ..Diagnostic::warning(lost_provisioner, detail) }
        }
    }
}
