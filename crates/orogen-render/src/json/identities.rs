//! The resource identities of a change, which only Terraform's plan JSON has.

use orogen_addr::Dialect;
use orogen_plan::{Action, Change, Plan};
use orogen_value::{Value, json};

#[derive(Default)]
pub(super) struct Identities {
    pub before: Option<Value>,
    pub after: Option<Value>,
}

impl Identities {
    pub fn of(plan: &Plan, change: &Change, dialect: Dialect) -> Self {
        Self { before: prior(plan, change, dialect), after: planned(change, dialect).cloned() }
    }
}

fn prior(plan: &Plan, change: &Change, dialect: Dialect) -> Option<Value> {
    if dialect != Dialect::Terraform || change.action == Action::Forget {
        return None;
    }
    let (_, text) = plan.prior_state.object(&change.addr, change.deposed)?.identity.as_ref()?;
    json::decode_implied(text).ok().filter(is_present)
}

pub(super) fn planned(change: &Change, dialect: Dialect) -> Option<&Value> {
    change.planned_identity.as_ref().filter(|identity| dialect == Dialect::Terraform && is_present(identity))
}

fn is_present(identity: &Value) -> bool {
    identity.is_known() && !identity.is_null()
}
