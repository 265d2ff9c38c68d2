//! The `irkit` command, as a library.
#![forbid(unsafe_code)]
