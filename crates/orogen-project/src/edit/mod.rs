//! Changes to a state that no plan makes: moving, forgetting and tainting objects, and workspaces.

mod destination;
mod mv;
mod objects;
mod open;
mod unfinished;
mod workspaces;

pub use mv::MoveRequest;
pub use objects::Tainting;
pub use unfinished::refuse_unfinished_moves;
pub use workspaces::Selected;
