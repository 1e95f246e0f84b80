//! Lines up the elements of two sequences or two sorted lists of fields.

use std::cmp::Ordering;
use std::hash::{BuildHasher, Hash, Hasher};

use foldhash::quality::FixedState;
use orogen_value::{Kind, Str, Value};
use similar::{Algorithm, DiffOp};

/// Past this many pairs of elements, the table of the exact method costs too much.
const MAX_TABLE_CELLS: usize = 1 << 20;

/// The indexes of one element before and after; an element that leaves or joins has only one.
pub(super) type Match = (Option<usize>, Option<usize>);

/// Matches equal elements in order. Between them, elements leave and then join, except that those which
/// `is_edit` accepts are matched too. As in the peers, an edit may claim an element that had an equal further on.
pub(super) fn sequences<T: Hash + Ord>(
    before: &[T],
    after: &[T],
    is_edit: impl Fn(usize, usize) -> bool,
) -> Vec<Match> {
    let mut matches = Vec::with_capacity(before.len().max(after.len()));
    let (mut old, mut new) = (0, 0);
    for anchor in common(before, after).into_iter().map(Some).chain([None]) {
        let in_gap = |items: &[T], at: usize| items.get(at).is_some_and(|item| Some(item) != anchor);
        while in_gap(before, old) {
            let edited = in_gap(after, new) && is_edit(old, new);
            matches.push((Some(old), edited.then_some(new)));
            old += 1;
            new += usize::from(edited);
        }
        while in_gap(after, new) {
            let edited = old < before.len() && is_edit(old, new);
            matches.push((edited.then_some(old), Some(new)));
            old += usize::from(edited);
            new += 1;
        }
        if anchor.is_some() {
            matches.push(((old < before.len()).then_some(old), Some(new)));
            (old, new) = (old + 1, new + 1);
        }
    }
    matches
}

/// A longest common subsequence. Among equals, it is the one that the peers show: it keeps the later of `before`.
fn common<'a, T: Hash + Ord>(before: &'a [T], after: &[T]) -> Vec<&'a T> {
    let suffix = before.iter().rev().zip(after.iter().rev()).take_while(|(old, new)| old == new).count();
    let (old, tail) = before.split_at(before.len() - suffix);
    let new = &after[..after.len() - suffix];
    let mut kept = if old.len().saturating_mul(new.len()) > MAX_TABLE_CELLS {
        common_in_long(old, new)
    } else {
        common_by_table(old, new)
    };
    kept.extend(tail);
    kept
}

fn common_by_table<'a, T: Eq>(old: &'a [T], new: &[T]) -> Vec<&'a T> {
    let width = new.len() + 1;
    let mut lengths = vec![0_u32; (old.len() + 1) * width];
    for (row, a) in old.iter().enumerate() {
        for (column, b) in new.iter().enumerate() {
            let corner = row * width + column;
            lengths[corner + width + 1] =
                if a == b { lengths[corner] + 1 } else { lengths[corner + 1].max(lengths[corner + width]) };
        }
    }
    let mut kept = Vec::new();
    let (mut row, mut column) = (old.len(), new.len());
    while row > 0 && column > 0 {
        if old[row - 1] == new[column - 1] {
            kept.push(&old[row - 1]);
            (row, column) = (row - 1, column - 1);
        } else if lengths[(row - 1) * width + column] > lengths[row * width + column - 1] {
            row -= 1;
        } else {
            column -= 1;
        }
    }
    kept.reverse();
    kept
}

fn common_in_long<'a, T: Hash + Ord>(old: &'a [T], new: &[T]) -> Vec<&'a T> {
    let runs = similar::capture_diff_slices(Algorithm::Myers, old, new);
    runs.iter().filter(|run| matches!(run, DiffOp::Equal { .. })).flat_map(|run| &old[run.old_range()]).collect()
}

/// Each key of two sorted lists of fields, with its value on either side.
pub(super) fn fields<'a>(
    mut before: &'a [(Str, Value)],
    mut after: &'a [(Str, Value)],
) -> impl Iterator<Item = (&'a Str, Option<&'a Value>, Option<&'a Value>)> {
    std::iter::from_fn(move || {
        let order = match (before.first(), after.first()) {
            (Some((old, _)), Some((new, _))) => old.cmp(new),
            (Some(_), None) => Ordering::Less,
            _ => Ordering::Greater,
        };
        let old = if order.is_le() { before.split_off_first() } else { None };
        let new = if order.is_ge() { after.split_off_first() } else { None };
        Some((&old.or(new)?.0, old.map(|field| &field.1), new.map(|field| &field.1)))
    })
}

/// A hash of how a value reads, whatever its type and marks. With `loose`, blank fields count as absent.
///
/// It only proposes matches, which are then compared, so a collision cannot hide a change.
pub(super) fn fingerprint(value: &Value, loose: bool) -> u64 {
    let mut hasher = FixedState::default().build_hasher();
    feed(&mut hasher, value, loose);
    hasher.finish()
}

fn feed(hasher: &mut impl Hasher, value: &Value, loose: bool) {
    if let Some(items) = value.items() {
        ('[', items.len()).hash(hasher);
        items.iter().for_each(|item| feed(hasher, item, loose));
    } else if let Some(fields) = value.fields() {
        '{'.hash(hasher);
        let is_blank = |field: &Value| field.is_null() || field.as_str() == Some("");
        for (key, field) in fields.iter().filter(|(_, field)| field.is_known() && !(loose && is_blank(field))) {
            key.hash(hasher);
            feed(hasher, field, loose);
        }
        '}'.hash(hasher);
    } else {
        match value.kind() {
            Kind::Bool(flag) => ('b', flag).hash(hasher),
            Kind::Number(number) => ('n', number.to_string()).hash(hasher),
            Kind::String(text) => ('s', text).hash(hasher),
            _ => '0'.hash(hasher),
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn check(before: &[u32], after: &[u32]) -> usize {
        let matches = sequences(before, after, |_, _| false);
        assert!(matches.iter().filter_map(|pair| pair.0).eq(0..before.len()));
        assert!(matches.iter().filter_map(|pair| pair.1).eq(0..after.len()));
        let kept: Vec<_> = matches.iter().filter_map(|pair| pair.0.zip(pair.1)).collect();
        assert!(kept.iter().all(|&(old, new)| before[old] == after[new]));
        kept.len()
    }

    proptest! {
           #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

           #[test]
           fn every_element_appears_once_and_most_are_kept(
               before in prop::collection::vec(0..4_u32, 0..12),
               after in prop::collection::vec(0..4_u32, 0..12),
           ) {
               prop_assert!(check(&before, &after) >= common_in_long(&before, &after).len());
    let edited = sequences(&before, &after, |old, new| before[old] % 2 == after[new] % 2);
    prop_assert!(edited.iter().filter_map(|pair| pair.0).eq(0..before.len()));
    prop_assert!(edited.iter().filter_map(|pair| pair.1).eq(0..after.len()));
           }
       }

    #[test]
    fn long_sequences_need_no_table() {
        let before: Vec<u32> = (0..50_000).collect();
        let after: Vec<u32> = (1..50_001).collect();
        assert_eq!(check(&before, &after), 49_999);
    }
}
