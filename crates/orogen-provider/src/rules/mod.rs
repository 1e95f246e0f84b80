//! The contract between Orogen and a provider: what it is offered as a starting point, and what it may answer.

mod compatible;
mod dropped;
mod normalize;
mod proposed;
mod shape;
#[cfg(test)]
mod tests;
mod valid_plan;

pub use compatible::{Mismatch, check_compatible};
pub use dropped::without_dropped_attributes;
pub use normalize::{normalize_legacy, null_write_only};
pub use proposed::{planned_data_read, proposed_new};
pub use valid_plan::check_plan;
