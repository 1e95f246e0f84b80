//! The stored types that all formats share. Format 1 rests on the names of their fields, the others on the order of
//! their fields, and both on the names of their variants. A field with a default is one that early plans lack.

mod addresses;
mod changes;
mod dependencies;
mod origin;
mod schemas;
mod state;
mod steps;

pub use addresses::*;
pub use changes::*;
pub use origin::*;
pub use schemas::*;
pub use state::*;
pub use steps::*;
