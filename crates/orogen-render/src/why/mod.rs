//! Why changes are planned: the chain behind one, or all of them by root cause.

mod chain;
mod root_causes;
mod steps;
mod subject;

pub use chain::Explanation;
pub use root_causes::RootCauses;
pub use subject::Subject;
