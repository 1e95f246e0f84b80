//! Remote state stores and their locks.
