//! Tests against the conformance corpus: `cargo test -p ir-tests --test corpus`.

mod run;
mod tvm27;
mod well_formed;
mod equality;
mod files;
mod simplify;
mod text;
mod traversal;
mod tvm27;
mod well_formed;
