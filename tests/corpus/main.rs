//! Tests against the conformance corpus: `cargo test -p ir-tests --test corpus`.

mod bounds;
mod run;
mod tvm27;
mod well_formed;
mod equality;
mod files;
mod passes;
mod simplify;
mod text;
mod access_regions;
mod facts;
mod traversal;
