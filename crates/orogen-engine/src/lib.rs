//! Compiles, validates, plans, orders and applies.
