//! Changes to a state that no plan makes: moving, forgetting and tainting objects, and workspaces.

mod destination;
mod mv;
mod objects;
mod open;
mod workspaces;

pub use mv::MoveRequest;
pub use objects::Tainting;
pub use workspaces::Selected;
