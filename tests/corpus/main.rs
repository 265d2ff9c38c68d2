//! Tests against the conformance corpus: `cargo test -p ir-tests --test corpus`.

mod equality;
mod files;
mod passes;
mod run;
mod equality;
mod equality;
mod files;
mod files;
mod run;
mod simplify;
mod simplify;
mod text;
mod access_regions;
mod equality;
mod facts;
mod files;
mod simplify;
mod traversal;
mod tvm27;
mod tvm27;
mod well_formed;
mod well_formed;
