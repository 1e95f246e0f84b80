//! Observers that report the engine's events as they happen.

mod log;
mod progress;
mod running;
mod stream;
mod stream_actions;
mod stream_plan;
mod tally;
mod timeline;
mod wording;

use orogen_plan::{Event, Observer};

pub use log::Log;
pub use progress::Progress;
pub use stream::Stream;
pub use tally::Tally;

/// Passes each event to two observers.
pub struct Both<'a>(pub &'a mut dyn Observer, pub &'a mut dyn Observer);

impl Observer for Both<'_> {
    fn event(&mut self, event: Event<'_>) {
        self.0.event(event);
        self.1.event(event);
    }
}
