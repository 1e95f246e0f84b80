//! A picture of which changes cause which. The instances of a block share one box, so it stays small.

use std::collections::{BTreeMap, BTreeSet};

use orogen_plan::{Cause, Change, LinkKind, Plan};

use crate::plan::html::html;
use crate::plan::is_shown;
use crate::plan::overview::Impact;
use crate::plan::why::Notes;
use crate::style::{counted, put};

const MAX_BOXES: usize = 200;
const MAX_LABEL: usize = 48;
/// Sizes in pixels, for the font that the stylesheet sets.
const CHARACTER_WIDTH: f32 = 7.3;
const PADDING: usize = 10;
const BOX_HEIGHT: usize = 26;
const ROW_HEIGHT: usize = 36;
const COLUMN_GAP: usize = 56;

/// A block or a variable.
#[derive(Default)]
struct Item {
    /// The most destructive of its changes; `None` if it has none.
    impact: Option<Impact>,
    changes: usize,
    causes: BTreeSet<String>,
    effects: BTreeSet<String>,
}

struct Placed {
    x: usize,
    y: usize,
    width: usize,
}

pub(super) fn write(out: &mut String, plan: &Plan, notes: &mut Notes) {
    let items = collect(plan, notes);
    let placed = place(&items);
    if placed.is_empty() {
        return;
    }
    let width = placed.values().map(|at| at.x + at.width + 2).max().unwrap_or(0);
    let height = placed.values().map(|at| at.y + BOX_HEIGHT + 2).max().unwrap_or(0);
    out.push_str("<details id=causes open><summary>Causes <small>Each box causes those to its right. ");
    out.push_str("Choose one to list its changes.");
    let omitted = items.values().filter(|item| item.is_linked()).count() - placed.len();
    if omitted > 0 {
        put!(out, " The picture leaves out {}.", counted(omitted, "further block"));
    }
    put!(out, "</small></summary><div><svg width={width} height={height}>\n");
    for (name, to) in &placed {
        for from in items[*name].causes.iter().filter_map(|cause| placed.get(cause.as_str())) {
            let (start, end) = ((from.x + from.width, from.y + BOX_HEIGHT / 2), (to.x, to.y + BOX_HEIGHT / 2));
            let bend = to.x - COLUMN_GAP / 2;
            put!(
                out,
                "<path d=\"M{} {}C{bend} {1} {bend} {3} {} {}m-6-4l6 4-6 4\"/>\n",
                start.0,
                start.1,
                end.0,
                end.1
            );
        }
    }
    for (name, Placed { x, y, width }) in &placed {
        match items[*name].impact {
            Some(impact) => {
                put!(out, "<g class={} data-block=\"{}\" role=button tabindex=0>", impact.name(), html(name))
            }
            None => out.push_str("<g>"),
        }
        put!(out, "<title>{}</title><rect x={x} y={y} width={width} height={BOX_HEIGHT} rx=\"5\"/>", html(name));
        put!(out, "<text x={} y={}>{}</text></g>\n", x + PADDING, y + 17, html(&label(name, &items[*name])));
    }
    out.push_str("</svg></div></details>\n");
}

impl Item {
    fn is_linked(&self) -> bool {
        !self.causes.is_empty() || !self.effects.is_empty()
    }
}

fn collect(plan: &Plan, notes: &mut Notes) -> BTreeMap<String, Item> {
    let mut items: BTreeMap<String, Item> = BTreeMap::new();
    for change in plan.changes.iter().filter(|change| is_shown(change)) {
        let (block, impact) = (change.addr.config().to_string(), Impact::of(change));
        let causes: Vec<String> = causes(change, notes).filter(|cause| *cause != block).collect();
        for cause in &causes {
            items.entry(cause.clone()).or_default().effects.insert(block.clone());
        }
        let item = items.entry(block).or_default();
        item.impact = Some(item.impact.map_or(impact, |other| other.min(impact)));
        item.changes += 1;
        item.causes.extend(causes);
    }
    items
}

fn causes(change: &Change, notes: &mut Notes) -> impl Iterator<Item = String> {
    change.causes.iter().filter_map(|cause| match cause {
        Cause::Argument { from, .. } | Cause::NotConfigured { from, .. } => {
            notes.origin(from).map(|origin| match &origin.kind {
                LinkKind::Change(addr) | LinkKind::Refreshed(addr) => addr.config().to_string(),
                LinkKind::Value | LinkKind::Input { .. } | LinkKind::Volatile => origin.subject.clone(),
            })
        }
        Cause::TriggeredBy { addr, .. } | Cause::WaitsFor { addr } => Some(addr.config().to_string()),
        _ => None,
    })
}

/// Follows each root to its effects, depth first. A box goes right of all its causes, and level with the lowest of
/// them if there is room.
fn place(items: &BTreeMap<String, Item>) -> BTreeMap<&str, Placed> {
    let mut waiting: BTreeMap<&str, usize> =
        items.iter().map(|(name, item)| (name.as_str(), item.causes.len())).collect();
    let roots = items.iter().filter(|(_, item)| item.is_linked() && item.causes.is_empty());
    let mut ready: Vec<&str> = roots.map(|(name, _)| name.as_str()).rev().collect();
    let mut cells: BTreeMap<&str, (usize, usize)> = BTreeMap::new();
    // Each column's width and its first free row.
    let mut columns: Vec<(usize, usize)> = Vec::new();
    while let Some(name) = ready.pop().filter(|_| cells.len() < MAX_BOXES) {
        let item = &items[name];
        let causes = item.causes.iter().filter_map(|cause| cells.get(cause.as_str()));
        let column = causes.clone().map(|(column, _)| column + 1).max().unwrap_or(0);
        let level = causes.map(|(_, row)| *row).max().or(columns.iter().map(|(_, free)| *free).max()).unwrap_or(0);
        columns.resize(columns.len().max(column + 1), (0, 0));
        let (width, free) = &mut columns[column];
        cells.insert(name, (column, level.max(*free)));
        *free = level.max(*free) + 1;
        *width = (*width).max((label(name, item).chars().count() as f32 * CHARACTER_WIDTH) as usize + 2 * PADDING);
        for effect in item.effects.iter().rev() {
            if *waiting.entry(effect).and_modify(|count| *count -= 1).or_default() == 0 {
                ready.push(effect);
            }
        }
    }
    let left = |column: usize| 2 + columns[..column].iter().map(|(width, _)| width + COLUMN_GAP).sum::<usize>();
    let placed =
        |(column, row): (usize, usize)| Placed { x: left(column), y: 2 + row * ROW_HEIGHT, width: columns[column].0 };
    cells.into_iter().map(|(name, cell)| (name, placed(cell))).collect()
}

fn label(name: &str, item: &Item) -> String {
    let excess = name.chars().count().saturating_sub(MAX_LABEL);
    let mut label: String = (excess > 0).then_some('…').into_iter().chain(name.chars().skip(excess)).collect();
    if item.changes > 1 {
        put!(label, " ×{}", item.changes);
    }
    label
}
