//! The state, format 4, the journal, encryption and the local store.
