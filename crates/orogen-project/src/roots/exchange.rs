//! What the roots of one run tell each other: planned outputs, and edges that only a plan finds.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex};

use foldhash::HashMap;
use orogen_engine::PlannedOutputs;
use orogen_state::State;
use orogen_syntax::Diagnostic;
use orogen_value::{Str, Value};

use super::graph::Edges;
use super::schedule::locked;
use crate::backend::{Owners, StateId};
use crate::error::{Fallible, error};
use crate::providers::{Neighbour, Neighbours, values_of};

pub struct Exchange {
    owners: Owners,
    names: Vec<String>,
    positions: HashMap<String, usize>,
    board: Mutex<Board>,
}

struct Board {
    /// Every edge that is known so far.
    edges: Edges,
    offers: Vec<Offer>,
    /// The outputs in each root's state.
    stored: Vec<Arc<BTreeMap<Str, Value>>>,
}

/// What a root has for those that read it.
#[derive(Clone)]
pub enum Offer {
    /// Its state, as it is.
    Stored,
    /// Nothing until it is planned.
    Unplanned,
    Planned(Arc<PlannedOutputs>),
    /// Nothing until it is applied.
    Unapplied,
}

impl Exchange {
    pub fn new(owners: Owners, names: Vec<String>, edges: Edges) -> Arc<Exchange> {
        let (offers, stored) = (vec![Offer::Stored; edges.len()], vec![Arc::default(); edges.len()]);
        let positions = names.iter().cloned().zip(0..).collect();
        Arc::new(Exchange { owners, names, positions, board: Mutex::new(Board { edges, offers, stored }) })
    }

    pub fn seen_by(self: &Arc<Self>, reader: usize) -> Arc<dyn Neighbours> {
        Arc::new(Seat { exchange: Arc::clone(self), reader })
    }

    pub fn offer(&self, root: usize, offer: Offer) {
        locked(&self.board).offers[root] = offer;
    }

    pub fn note_stored(&self, root: usize, state: &State) {
        locked(&self.board).stored[root] = Arc::new(values_of(&state.outputs));
    }

    pub fn position(&self, name: &str) -> Option<usize> {
        self.positions.get(name).copied()
    }

    pub fn edges(&self) -> Edges {
        locked(&self.board).edges.clone()
    }

    pub fn edges_of(&self, root: usize) -> BTreeSet<usize> {
        locked(&self.board).edges[root].clone()
    }

    /// Whether objects change in any root that this one comes after.
    pub fn upstream_awaits_objects(&self, root: usize) -> bool {
        let board = locked(&self.board);
        board.edges[root].iter().any(|&other| matches!(&board.offers[other], Offer::Planned(it) if it.awaits_objects))
    }

    /// The chosen root that has this state.
    pub fn owner(&self, state: &StateId) -> Option<usize> {
        self.owners.find(state)
    }
}

struct Seat {
    exchange: Arc<Exchange>,
    reader: usize,
}

impl Neighbours for Seat {
    fn reading(&self, state: &StateId) -> Fallible<Option<Arc<PlannedOutputs>>> {
        let Some(owner) = self.exchange.owner(state).filter(|&owner| owner != self.reader) else { return Ok(None) };
        let (mut board, name) = (locked(&self.exchange.board), &self.exchange.names[owner]);
        board.edges[self.reader].insert(owner);
        match &board.offers[owner] {
            Offer::Stored => Ok(None),
            Offer::Planned(outputs) => Ok(Some(Arc::clone(outputs))),
            // Never shown: the reader is planned again afterwards.
            Offer::Unplanned => Err(error(format!("The root {name} is not planned yet"), "")),
            Offer::Unapplied => Err(error(
                format!("The root {name} is not applied yet"),
                "The plan could not tell that this data source reads that root, whose outputs are about to change. Plan \
                 again, or give this root an \"after\" in orogen.toml.",
            )),
        }
    }

    /// Its edge is known from the start, so the other root has had its turn, unless it is destroyed after this one.
    fn named(&self, root: &str) -> Result<Option<Neighbour>, Diagnostic> {
        let Some(position) = self.exchange.position(root) else { return Ok(None) };
        let board = locked(&self.exchange.board);
        let planned = match &board.offers[position] {
            Offer::Planned(outputs) => Some(Arc::clone(outputs)),
            Offer::Stored | Offer::Unapplied => None,
            Offer::Unplanned => return Err(Diagnostic::error(format!("The root {root} is not planned yet"), "")),
        };
        Ok(Some(Neighbour { stored: Arc::clone(&board.stored[position]), planned }))
    }
}
