//! The stack that parsing and evaluation need.

use orogen_host::STACK_BYTES;

/// Runs `work` on this thread, with a stack that is deep enough for any input within the documented limits.
///
/// The library does so by itself wherever it parses or evaluates. A caller needs this for its own deep work, such as
/// rendering a plan.
pub fn with_deep_stack<T>(work: impl FnOnce() -> T) -> T {
    // A nested call stays on the stack that the outer one made.
    let enough = STACK_BYTES - STACK_BYTES / 8;
    stacker::maybe_grow(enough, STACK_BYTES, work)
}
