//! A picture of which changes cause which. The instances of a block share one box, so it stays small.

use std::collections::{BTreeMap, BTreeSet};

use orogen_plan::{Cause, LinkId, LinkKind, Plans, RootPlan};

use crate::plan::html::html;
use crate::plan::notes::{Notes, UpstreamOutput};
use crate::plan::overview::Impact;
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

pub(super) fn write(out: &mut String, plans: &Plans) {
    let items = collect(plans);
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

fn collect(plans: &Plans) -> BTreeMap<String, Item> {
    let mut items: BTreeMap<String, Item> = BTreeMap::new();
    // Downstream first, since an output has a box only if another root reads it.
    for root in plans.roots.iter().rev() {
        let mut notes = Notes::new(root.plan);
        for change in root.plan.changes.iter().filter(|change| change.is_shown()) {
            let causes = change.causes.iter().filter_map(|cause| source(root, cause, &mut notes)).collect();
            let (item, impact) = (link(&mut items, root.qualify(change.addr.config()), causes), Impact::of(change));
            item.impact = Some(item.impact.map_or(impact, |other| other.min(impact)));
            item.changes += 1;
        }
        for output in &root.plan.outputs {
            let name = root.qualify(format_args!("output.{}", output.name));
            if items.contains_key(&name) {
                link(&mut items, name, Vec::from_iter(origin(root, &output.from, &mut notes)));
            }
        }
    }
    items
}

fn link(items: &mut BTreeMap<String, Item>, name: String, mut causes: Vec<String>) -> &mut Item {
    causes.retain(|cause| *cause != name);
    for cause in &causes {
        items.entry(cause.clone()).or_default().effects.insert(name.clone());
    }
    let item = items.entry(name).or_default();
    item.causes.extend(causes);
    item
}

fn source(root: &RootPlan, cause: &Cause, notes: &mut Notes) -> Option<String> {
    match cause {
        Cause::Argument { from, .. } | Cause::NotConfigured { from, .. } | Cause::Declared { from } => {
            origin(root, from, notes)
        }
        Cause::TriggeredBy { addr, .. } | Cause::WaitsFor { addr } => Some(root.qualify(addr.config())),
        _ => None,
    }
}

fn origin(root: &RootPlan, links: &[LinkId], notes: &mut Notes) -> Option<String> {
    let origin = notes.origin(links)?;
    if let Some(output) = UpstreamOutput::of(root.plan, origin) {
        return Some(output.to_string());
    }
    Some(match &origin.kind {
        LinkKind::Change(addr) | LinkKind::Refreshed(addr) => root.qualify(addr.config()),
        LinkKind::Value | LinkKind::Input { .. } | LinkKind::Volatile | LinkKind::Upstream { .. } => {
            root.qualify(&origin.subject)
        }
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
