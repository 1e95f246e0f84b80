//! How long earlier applies took for each resource type, kept in the user's cache. Losing it only costs time.

use std::path::PathBuf;
use std::time::Duration;

use foldhash::HashMap;
use orogen_engine::{Durations, duration_key};
use orogen_host::Env;
use orogen_plan::{Event, Observer, Operation};
use orogen_value::Str;

fn path(env: &Env) -> Option<PathBuf> {
    Some(orogen_install::cache_dir(env)?.join("durations.json"))
}

pub fn load(env: &Env) -> Durations {
    let read = || serde_json::from_slice(&std::fs::read(path(env)?).ok()?).ok();
    read().unwrap_or_default()
}

/// Passes an apply's events on, and times its operations.
pub struct Stopwatch<'o> {
    observer: &'o mut dyn Observer,
    sums: HashMap<(Str, Operation), (Duration, u32)>,
}

impl<'o> Stopwatch<'o> {
    pub fn new(observer: &'o mut dyn Observer) -> Self {
        Self { observer, sums: HashMap::default() }
    }

    /// This apply counts as much as all the earlier ones.
    pub fn save(self, env: &Env) -> Option<()> {
        if self.sums.is_empty() {
            return None;
        }
        let (path, mut durations) = (path(env)?, load(env));
        for ((type_name, operation), (sum, count)) in self.sums {
            let mean = u64::try_from((sum / count).as_millis()).ok()?;
            let known = durations.entry(duration_key(&type_name, operation)).or_insert(mean);
            *known = known.midpoint(mean);
        }
        std::fs::create_dir_all(path.parent()?).ok()?;
        let bytes = serde_json::to_vec(&durations).ok()?;
        orogen_host::replace_file(&path, |file| std::io::Write::write_all(file, &bytes)).ok()
    }
}

impl Observer for Stopwatch<'_> {
    fn event(&mut self, event: Event<'_>) {
        // The built-in provider's time is that of its provisioners, whatever the type.
        if let Event::ApplyComplete { addr, operation, elapsed, .. } = event
            && !addr.type_name().starts_with("terraform_")
        {
            let (sum, count) = self.sums.entry((addr.type_name().clone(), operation)).or_default();
            (*sum, *count) = (*sum + elapsed, *count + 1);
        }
        self.observer.event(event);
    }
}
