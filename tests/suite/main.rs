//! Tests that need nothing outside the repository.

mod access_regions;
mod bounds;
mod analyzer;
mod blocks;
mod constraints;
mod fuzz;
mod interpret;
mod laws;
mod nodes;
mod pass_manager;
mod scope_ids;
mod scopes;
mod simplify;
mod tvm27;
mod text;
mod passes;
