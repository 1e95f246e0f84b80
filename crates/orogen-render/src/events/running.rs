//! The operations in flight, for the "Still creating..." lines.

use std::time::{Duration, Instant};

use foldhash::HashMap;
use orogen_addr::{DeposedKey, ResourceInstance};
use orogen_plan::{EphemeralPhase, Event, Operation};

const REMINDER_INTERVAL: Duration = Duration::from_secs(10);

#[derive(Default)]
pub(super) struct Running(HashMap<(ResourceInstance, Option<DeposedKey>), Flight>);

#[derive(Clone, Copy)]
pub(super) enum Activity {
    Apply(Operation),
    Ephemeral(EphemeralPhase),
}

struct Flight {
    activity: Activity,
    id: Option<(String, String)>,
    started: Instant,
    reminders: u32,
}

impl Flight {
    fn new(activity: Activity, id: Option<(String, String)>) -> Self {
        Self { activity, id, started: Instant::now(), reminders: 0 }
    }
}

pub(super) struct Reminder<'a> {
    pub addr: &'a ResourceInstance,
    pub deposed: Option<DeposedKey>,
    pub activity: Activity,
    pub id: Option<(&'a str, &'a str)>,
    pub elapsed: Duration,
}

impl Running {
    pub fn observe(&mut self, event: Event<'_>) {
        match event {
            Event::ApplyStart { addr, deposed, operation, id } => {
                let id = id.map(|(key, value)| (key.to_owned(), value.to_owned()));
                self.0.insert((addr.clone(), deposed), Flight::new(Activity::Apply(operation), id));
            }
            Event::EphemeralStart { addr, phase } => {
                self.0.insert((addr.clone(), None), Flight::new(Activity::Ephemeral(phase), None));
            }
            Event::EphemeralEnd { addr, .. } => {
                self.0.remove(&(addr.clone(), None));
            }
            Event::ApplyComplete { addr, deposed, .. } | Event::ApplyErrored { addr, deposed, .. } => {
                self.0.remove(&(addr.clone(), deposed));
            }
            _ => {}
        }
    }

    /// The operations that have run for another interval since they were last mentioned.
    pub fn due(&mut self, now: Instant) -> Vec<Reminder<'_>> {
        let mut due = Vec::new();
        for ((addr, deposed), flight) in &mut self.0 {
            let intervals = (now - flight.started).div_duration_f32(REMINDER_INTERVAL) as u32;
            if intervals > flight.reminders {
                flight.reminders = intervals;
                let id = flight.id.as_ref().map(|(key, value)| (key.as_str(), value.as_str()));
                let elapsed = REMINDER_INTERVAL * intervals;
                due.push(Reminder { addr, deposed: *deposed, activity: flight.activity, id, elapsed });
            }
        }
        due.sort_by_key(|reminder| (reminder.addr, reminder.deposed));
        due
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_operation_is_recalled_once_per_interval_until_it_ends() {
        let (addr, operation) = (&"a_b.c".parse().unwrap(), Operation::Create);
        let mut running = Running::default();
        running.observe(Event::ApplyStart { addr, deposed: None, operation, id: None });
        let start = running.0.values().next().unwrap().started;
        let mut due_at =
            |seconds| running.due(start + Duration::from_secs(seconds)).pop().map(|due| due.elapsed.as_secs());
        assert_eq!([9, 11, 12, 35].map(&mut due_at), [None, Some(10), None, Some(30)]);
        running.observe(Event::ApplyErrored { addr, deposed: None, operation, elapsed: Duration::ZERO });
        assert!(running.due(start + Duration::from_secs(99)).is_empty());
    }

    #[test]
    fn so_is_a_phase_of_an_ephemeral_resource() {
        let (addr, phase) = (&"ephemeral.a_b.c".parse().unwrap(), EphemeralPhase::Open);
        let mut running = Running::default();
        running.observe(Event::EphemeralStart { addr, phase });
        let start = running.0.values().next().unwrap().started;
        let due = running.due(start + Duration::from_secs(11));
        assert!(matches!(due[..], [Reminder { activity: Activity::Ephemeral(EphemeralPhase::Open), .. }]));
        running.observe(Event::EphemeralEnd { addr, phase, failed: false, elapsed: Duration::ZERO });
        assert!(running.due(start + Duration::from_secs(99)).is_empty());
    }
}
