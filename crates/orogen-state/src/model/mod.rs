//! What the state says, apart from how it is stored.

mod checks;
mod edit;
mod lost_secrets;
mod mutation;
mod object;
mod renames;
mod state;

pub use checks::{CheckKind, CheckObject, CheckResults, CheckStatus};
pub use edit::Moved;
pub use lost_secrets::LostSecrets;
pub use mutation::Mutation;
pub use object::{Memo, Moving, Object, RawJson};
pub use renames::Renames;
pub use state::{InstanceState, OutputState, ResourceState, State};

/// Whether two lists hold the same items in any order.
fn same_items<T: Ord>(left: &[T], right: &[T]) -> bool {
    use std::collections::BTreeSet;
    std::ptr::eq(left, right) || left == right || BTreeSet::from_iter(left) == BTreeSet::from_iter(right)
}
