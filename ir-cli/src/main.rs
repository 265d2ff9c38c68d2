//! The `irkit` command.

fn main() {}
