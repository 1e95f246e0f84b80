//! Launches provider plugins and speaks protocols 5 and 6.
