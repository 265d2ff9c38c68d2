//! Tests of the `irkit` binary, as a user runs it.

mod support;
mod walk;
