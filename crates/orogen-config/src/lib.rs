//! Configuration files as a typed module tree.
