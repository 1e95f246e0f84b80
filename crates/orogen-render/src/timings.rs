//! Where a command's time went: as a report, and as a trace that Perfetto opens.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};
use std::io::{self, Write};
use std::time::{Duration, Instant};

use orogen_plan::timings::{Records, TimedCall, TimedWalk};

use crate::escape::inert;
use crate::json::Json;
use crate::style::{BOLD, Style, counted, put};

/// The rows of one table.
const MOST_ROWS: usize = 10;
/// A step of a critical path, or a wait, that is shorter is not worth a line.
const NOTICEABLE: Duration = Duration::from_millis(20);

pub fn timings_text(records: &Records, began: Instant, style: &Style) -> String {
    let (total, mut out) = (began.elapsed(), String::new());
    let mut table = |title: &str, rows: Vec<(Duration, String)>| {
        if !rows.is_empty() {
            put!(out, "\n{}\n", style.paint(BOLD, title));
        }
        rows.iter().for_each(|(time, text)| put!(out, "{:>9.2}s  {}\n", time.as_secs_f64(), inert(text)));
    };
    table(&format!("Timings: {:.2}s in all", total.as_secs_f64()), phases(&records.walks, total));
    table("By provider, calls added up", totals(&records.calls, |call| Some(call.server.as_str())));
    table(
        "By resource type, calls added up",
        totals(&records.calls, |call| Some(call.subject.as_ref()?.type_name().as_str())),
    );
    let mut slowest: Vec<_> = records.calls.iter().collect();
    slowest.sort_by_key(|call| Reverse(call.elapsed));
    table("Slowest calls", slowest.into_iter().take(MOST_ROWS).map(|call| (call.elapsed, describe(call))).collect());
    if let Some(longest) = records.walks.iter().max_by_key(|walk| walk.elapsed) {
        let steps = longest.critical_path.iter().filter(|(_, time)| *time >= NOTICEABLE);
        let title = format!("Critical path of {}, waits for a slot included", in_root(&longest.root, longest.name));
        table(&title, steps.map(|(name, time)| (*time, name.clone())).collect());
    }
    table("Queued for a slot", queues(&records.walks));
    out
}

fn in_root(root: &str, text: &str) -> String {
    if root.is_empty() { text.to_owned() } else { format!("[{root}] {text}") }
}

fn describe(call: &TimedCall) -> String {
    let subject = call.subject.as_ref().map_or_else(|| call.server.clone(), ToString::to_string);
    in_root(&call.root, &format!("{} {subject}", call.activity))
}

/// Roots run side by side, so each kind of walk counts for as long as any of that kind ran.
fn phases(walks: &[TimedWalk], total: Duration) -> Vec<(Duration, String)> {
    let mut sorted: Vec<_> = walks.iter().collect();
    sorted.sort_by_key(|walk| walk.began);
    let covered = |name: Option<&str>| {
        let (mut sum, mut reached) = (Duration::ZERO, None::<Instant>);
        for walk in sorted.iter().filter(|walk| name.is_none_or(|name| walk.name == name)) {
            let (from, to) = (reached.map_or(walk.began, |reached| reached.max(walk.began)), walk.began + walk.elapsed);
            (sum, reached) = (sum + to.saturating_duration_since(from), Some(from.max(to)));
        }
        sum
    };
    let mut rows: Vec<(Duration, String)> = Vec::new();
    for walk in &sorted {
        if rows.iter().all(|(_, name)| name != walk.name) {
            rows.push((covered(Some(walk.name)), walk.name.to_owned()));
        }
    }
    rows.push((total.saturating_sub(covered(None)), "the rest: files, schemas, the state and questions".into()));
    rows
}

fn totals<'r>(calls: &'r [TimedCall], key: impl Fn(&'r TimedCall) -> Option<&'r str>) -> Vec<(Duration, String)> {
    let mut sums = BTreeMap::<&str, (Duration, usize)>::new();
    for (name, call) in calls.iter().filter_map(|call| Some((key(call)?, call))) {
        let (time, count) = sums.entry(name).or_default();
        (*time, *count) = (*time + call.elapsed, *count + 1);
    }
    let mut rows: Vec<_> =
        sums.into_iter().map(|(name, (time, count))| (time, format!("{name}, {}", counted(count, "call")))).collect();
    rows.sort_by_key(|(time, _)| Reverse(*time));
    rows.truncate(MOST_ROWS);
    rows
}

fn queues(walks: &[TimedWalk]) -> Vec<(Duration, String)> {
    let mut sums = BTreeMap::<&Option<String>, Duration>::new();
    walks.iter().flat_map(|walk| &walk.queued).for_each(|(limit, time)| *sums.entry(limit).or_default() += *time);
    let advice = |limit: &Option<String>| match limit {
        Some(provider) => format!("a higher -provider-parallelism={provider}=N would help"),
        None => "a higher -parallelism would help".into(),
    };
    sums.into_iter().filter(|(_, time)| *time >= NOTICEABLE).map(|(limit, time)| (time, advice(limit))).collect()
}

/// The Trace Event Format. Each root is a process, whose first thread has the walks and the others the calls.
pub fn timings_trace(out: &mut dyn Write, records: &Records, began: Instant) -> io::Result<()> {
    let mut calls: Vec<_> = records.calls.iter().collect();
    calls.sort_by_key(|call| call.began);
    // By root: its number, and when each of its threads is free again.
    let mut roots = BTreeMap::<&str, (usize, BinaryHeap<Reverse<(Instant, usize)>>)>::new();
    for root in records.walks.iter().map(|walk| &walk.root).chain(calls.iter().map(|call| &call.root)) {
        let number = roots.len() + 1;
        roots.entry(root).or_insert_with(|| (number, BinaryHeap::new()));
    }
    let span = |json: &mut Json,
                name: &str,
                category: &str,
                (process, thread): (usize, usize),
                from: Instant,
                length: Duration| {
        json.object(|json| {
            json.key("name").string(name);
            json.key("cat").string(category);
            json.key("ph").string("X");
            json.key("pid").raw(process);
            json.key("tid").raw(thread);
            json.key("ts").raw(from.saturating_duration_since(began).as_micros());
            json.key("dur").raw(length.as_micros());
        });
    };
    Json::document(out, |json, _| {
        json.key("traceEvents").array(|json| {
            for (name, (number, _)) in &roots {
                json.object(|json| {
                    json.key("name").string("process_name");
                    json.key("ph").string("M");
                    json.key("pid").raw(number);
                    json.key("args")
                        .object(|json| json.key("name").string(if name.is_empty() { "root" } else { name }));
                });
            }
            for walk in &records.walks {
                span(json, walk.name, "walk", (roots[walk.root.as_str()].0, 1), walk.began, walk.elapsed);
            }
            for call in calls {
                let Some((number, threads)) = roots.get_mut(call.root.as_str()) else { continue };
                let is_free = threads.peek().is_some_and(|Reverse((from, _))| *from < call.began);
                let thread =
                    if is_free { threads.pop().map_or(2, |Reverse((_, thread))| thread) } else { threads.len() + 2 };
                threads.push(Reverse((call.began + call.elapsed, thread)));
                span(json, &describe(call), &call.server, (*number, thread), call.began, call.elapsed);
            }
        });
        Ok(())
    })
}
