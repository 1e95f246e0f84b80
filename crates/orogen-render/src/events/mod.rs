//! Observers that report the engine's events as they happen.

mod account;
mod listing;
mod log;
mod progress;
mod running;
mod stream;
mod stream_actions;
mod stream_lists;
mod stream_plan;
mod tally;
mod timeline;
mod wording;

pub use account::{Account, Fates};
pub use log::Log;
pub use progress::Progress;
pub use stream::Stream;
pub use tally::Tally;
