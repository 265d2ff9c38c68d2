//! Tests against the conformance corpus: `cargo test -p ir-tests --test corpus`.

mod access_regions;
mod bounds;
mod equality;
mod files;
mod passes;
mod facts;
mod run;
mod equality;
mod equality;
mod facts;
mod files;
mod files;
mod files;
mod passes;
mod run;
mod run;
mod run;
mod simplify;
mod simplify;
mod text;
mod traversal;
mod tvm27;
mod well_formed;
