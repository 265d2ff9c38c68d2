//! Tests against the conformance corpus: `cargo test -p ir-tests --test corpus`.

mod well_formed;
