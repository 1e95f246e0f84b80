//! Intents are sent ahead to a backend that is slower than the operations, and withdrawn when those turn slow.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use orogen_addr::ResourceInstance;
use orogen_engine::Inputs;
use orogen_state::{Intent, IntentId, Ledger, Mark, MemoryLedger, Mutation, Result, State};

use crate::rig::{PARALLELISM, Rig, Trace, main_tf};

const LATENCY: Duration = Duration::from_millis(100);

/// When each open intent was noted, by the name of its object.
type Open = Arc<Mutex<BTreeMap<String, Instant>>>;

/// Makes all that it has durable once nothing new has come for [`LATENCY`].
#[derive(Default)]
struct SlowLedger {
    inner: MemoryLedger,
    open: Open,
    names: BTreeMap<IntentId, String>,
    most_open: usize,
    last_intent: Option<Instant>,
}

impl Ledger for SlowLedger {
    fn state(&self) -> &State {
        self.inner.state()
    }

    fn rebase(&mut self, state: State) -> Result<()> {
        self.inner.rebase(state)
    }

    fn imported(&mut self, addr: &ResourceInstance) -> Result<()> {
        self.inner.imported(addr)
    }

    fn begin(&mut self, intent: Intent) -> Result<IntentId> {
        let name = intent.addr.key.to_string();
        let (id, mut open) = (self.inner.begin(intent)?, self.open.lock().unwrap());
        open.insert(name.clone(), *self.last_intent.insert(Instant::now()));
        self.most_open = self.most_open.max(open.len());
        self.names.insert(id, name);
        Ok(id)
    }

    fn record(&mut self, ends: Option<IntentId>, mutations: Vec<Mutation>) -> Result<()> {
        if let Some(id) = ends {
            self.open.lock().unwrap().remove(&self.names[&id]);
        }
        self.inner.record(ends, mutations)
    }

    fn flush(&mut self) -> Result<()> {
        Ok(())
    }

    fn sync(&mut self) -> Result<Mark> {
        self.inner.sync()
    }

    fn is_durable(&self, _: Mark) -> bool {
        self.last_intent.is_none_or(|time| time.elapsed() >= LATENCY)
    }

    fn tick(&mut self) -> Result<()> {
        Ok(())
    }
}

#[test]
fn intents_go_ahead_of_quick_operations_and_not_of_slow_ones() {
    let (rig, mut ledger, mut trace) = (Rig::default(), SlowLedger::default(), Trace::default());
    let files = main_tf("resource \"fake_object\" \"a\" {\ncount = 90\nname = \"[${count.index}]\"\n}");
    let plan = rig.plan(&files);

    let (open, mut has_stalled) = (Arc::clone(&ledger.open), false);
    rig.world.script(move |call| {
        let count_open = || open.lock().unwrap().len();
        if call.is_change() {
            assert!(open.lock().unwrap()[&call.name].elapsed() >= LATENCY, "{call} began before its intent was stored");
            // The world serves one call at a time, so this holds up every slot.
            if !has_stalled && count_open() > 3 * PARALLELISM {
                has_stalled = true;
                let since = Instant::now();
                while count_open() > PARALLELISM {
                    assert!(since.elapsed().as_secs() < 60, "the intents without a slot were not withdrawn");
                    std::thread::sleep(LATENCY);
                }
            }
        }
        None
    });
    let errors = rig.with_engine(&files, |engine| Ok(engine.apply(&plan, &Inputs::new(), &mut ledger, &mut trace)));
    assert!(!errors.unwrap().has_errors());

    assert!(ledger.most_open > 3 * PARALLELISM, "no intent went ahead");
    assert_eq!((rig.real_ids().len(), ledger.state().instance_count(), ledger.inner.pending().count()), (90, 90, 0));
    let mut running = 0;
    for (ended, name) in &trace.0 {
        running = if *ended { running - 1 } else { running + 1 };
        assert!(running <= PARALLELISM, "{name} had no slot");
    }
}
