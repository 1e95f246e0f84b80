//! The expression evaluator and the built-in functions.
