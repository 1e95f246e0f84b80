//! Types, values, exact numbers, unknowns, marks, conversion and codecs.
