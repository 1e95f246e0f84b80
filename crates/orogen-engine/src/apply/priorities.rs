//! How long each step of a plan is expected to take, so that the longest chain can go first.

use foldhash::HashMap;
use orogen_plan::{Action, Operation, Plan, Step};

use crate::duration_key;
use crate::eval::Evaluation;

/// For an operation of a kind that no earlier apply has timed, in milliseconds.
const UNTIMED: u64 = 1000;

/// `None` if no step waits for anything outside this process.
pub fn expected_durations(eval: &Evaluation<'_>, plan: &Plan) -> Option<Vec<u64>> {
    let (known, mut by_kind) = ((eval.run.engine.host.durations)(), HashMap::default());
    let mut expected = |step: &Step| {
        let (change, operation) = match *step {
            Step::Put(id, group) => {
                let change = &plan.changes[id as usize];
                let provisions = eval.program.node(group.node).resource().is_some_and(|it| !it.provisioners.is_empty());
                match change.action {
                    Action::Read => (change, Operation::Read),
                    Action::Update => (change, Operation::Update),
                    _ if provisions && change.provider.source.is_builtin() => return UNTIMED,
                    _ => (change, Operation::Create),
                }
            }
            Step::Delete(id) => (&plan.changes[id as usize], Operation::Delete),
            Step::Invoke(_) => return UNTIMED,
            _ => return 0,
        };
        if change.provider.source.is_builtin() {
            return 0;
        }
        let type_name = change.addr.type_name();
        let look_up = || known.get(&duration_key(type_name, operation)).map_or(UNTIMED, |&time| time.max(1));
        *by_kind.entry((type_name, operation)).or_insert_with(look_up)
    };
    let durations: Vec<_> = plan.steps.steps.iter().map(&mut expected).collect();
    durations.iter().any(|&duration| duration > 0).then_some(durations)
}
