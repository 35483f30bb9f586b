//! A spec as one file, with only some of its operations.
