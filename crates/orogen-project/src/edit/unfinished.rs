//! The mark that makes a move between two roots safe to interrupt.
//!
//! The source marks its objects, the destination takes them in, and the source lets them go. So a run that is cut
//! short leaves them in one state or both, and the source's plan, which would destroy them, knows to refuse.

use std::collections::BTreeSet;
use std::sync::Arc;

use orogen_addr::{ResourceInstance, Target};
use orogen_state::{Moving, Object, State};

use crate::error::{Fallible, error};

pub fn refuse_unfinished_moves(state: &State, program: &str) -> Fallible<()> {
    let instances = state.resources.values().flat_map(|resource| resource.instances.values());
    let marks = instances.flat_map(|instance| instance.objects()).filter_map(|(_, it)| it.memo.moving.as_deref());
    let command = |Moving { from, to }: &Moving| {
        format!("\n  {program} state mv {} {}", orogen_render::shell_word(from), orogen_render::shell_word(to))
    };
    let commands: String = marks.collect::<BTreeSet<_>>().into_iter().map(command).collect();
    if commands.is_empty() {
        return Ok(());
    }
    let detail = format!(
        "Its objects may be in both states, so a plan could destroy what the other root manages. To finish the move, \
         run this where the roots are found:\n{commands}"
    );
    Err(error("A move to another root was interrupted", detail))
}

/// `state` with this mark, or none, on each object of `target`.
pub fn marked(state: &State, target: &Target, mark: Option<&Moving>) -> State {
    let mut marked = state.clone();
    for (addr, instance) in state.select(target) {
        let Some(copy) = marked.resources.get_mut(&addr.resource).and_then(|it| it.instances.get_mut(&addr.key)) else {
            continue;
        };
        for (deposed, object) in instance.objects() {
            let mut object = Object::clone(object);
            object.memo.moving = mark.cloned().map(Box::new);
            copy.put(deposed, Some(Arc::new(object)));
        }
    }
    marked
}

pub fn has_mark(state: &State, target: &Target, mark: &Moving) -> bool {
    let mut objects = state.select(target).flat_map(|(_, instance)| instance.objects());
    objects.any(|(_, object)| object.memo.moving.as_deref() == Some(mark))
}

/// The addresses at which `destination` has the very objects that `arriving` holds. Either may have been applied since.
pub fn copies(arriving: &State, destination: &State) -> Vec<ResourceInstance> {
    let is_copy = |(addr, instance): &(ResourceInstance, &orogen_state::InstanceState)| {
        instance
            .objects()
            .any(|(deposed, object)| destination.object(addr, deposed).is_some_and(|it| is_same(it, object)))
    };
    arriving.instances().map(|(addr, _, instance)| (addr, instance)).filter(is_copy).map(|(addr, _)| addr).collect()
}

fn is_same(a: &Object, b: &Object) -> bool {
    let parse = |object: &Object| serde_json::from_str::<serde_json::Value>(&object.attributes).unwrap_or_default();
    let (a, b) = (parse(a), parse(b));
    if a["id"].is_null() { a == b } else { a["id"] == b["id"] }
}
