//! The regions that a block touches, and what a match must satisfy.

use ir_core::{Order, Ref, Value, text, walk};
use ir_dialects::ir::TensorRegion;
use ir_dialects::s_tir::{AccessRegions, MatchBufferRegion, SBlock, access_regions};

fn first<T: ir_core::Node>(contents: &str) -> Ref<T> {
    let source = format!(
        "fn main(A: int32[64], B: int32[64], M: int32[8, 8], n: int32) {{
            block \"b\" {{ spatial v in 0..8 = n\n{contents} }}
        }}"
    );
    let root: Value = text::parse(&source).unwrap_or_else(|error| panic!("{error}"));
    let found =
        walk(&root, Order::Pre, |node: &Ref<T>| ir_core::Walk::Interrupt(node.as_value().clone()));
    found.unwrap().unwrap().cast().unwrap()
}

/// Each region as `name[begin:extent, ..]`.
fn shown(regions: &[Ref<TensorRegion>]) -> String {
    let region = |region: &Ref<TensorRegion>| {
        let ranges = region
            .region
            .iter()
            .map(|it| format!("{}:{}", text::snippet(&it.begin), text::snippet(&it.extent)));
        format!("{}[{}]", region.source.name().unwrap(), ranges.collect::<Vec<_>>().join(", "))
    };
    regions.iter().map(region).collect::<Vec<_>>().join(" ")
}

fn detect(contents: &str) -> AccessRegions {
    access_regions(&first::<SBlock>(contents)).unwrap()
}

/// `expected` has the reads, the writes and the opaque regions.
#[track_caller]
fn check(contents: &str, expected: [&str; 3]) {
    let found = detect(contents);
    assert_eq!([shown(&found.reads), shown(&found.writes), shown(&found.opaque)], expected);
}

#[test]
fn loops_are_relaxed_and_iterators_stay() {
    check("A[v] = M[v, n]", ["M[v:1, n:1]", "A[v:1]", ""]);
    check("for i in 0..4 { let j = v * 4 + i; A[j] = B[j - i] }", ["B[v * 4:1]", "A[v * 4:4]", ""]);
    check("for i in 0..4 { for j in 0..i + 1 { M[i, j] = 0 } }", ["", "M[0:4, 0:4]", ""]);
    check("A[ramp(v, 2, 4)] = broadcast(0, 4)", ["", "A[v:7]", ""]);
}

#[test]
fn accesses_are_united_in_order_of_the_first_and_not_clipped() {
    check("M[0, 0] = B[v + 2] + A[-1] + B[v] + A[6]", ["B[v:3] A[-1:8]", "M[0:1, 0:1]", ""]);
}

#[test]
fn conditions_narrow_their_branches() {
    check(
        "for i in 0..16 { if i >= 3 and 2 * i < 11 { A[i] = 0 } else { B[i] = 0 } }",
        ["", "A[3:3] B[0:16]", ""],
    );
    check(
        "for i in 0..16 { M[0, 0] = if_then_else(i < 4, A[i], B[i]) }",
        ["A[0:4] B[4:12]", "M[0:1, 0:1]", ""],
    );
    check("for i in 0..16 { M[0, 0] = select(i < 4, A[i], 0) }", ["A[0:16]", "M[0:1, 0:1]", ""]);
    check("A[select(n < 4, v, v + 2)] = 0", ["", "A[v:3]", ""]);
}

#[test]
fn what_cannot_be_bounded_covers_the_dimension() {
    check("M[v, B[v]] = 0", ["B[v:1]", "M[v:1, B[v]:1]", ""]);
    check("for i in 0..4 { M[v, B[i]] = 0 }", ["B[0:4]", "M[v:1, 0:8]", ""]);
    check("B[v] = 3; A[B[v]] = 0", ["B[v:1]", "B[v:1] A[0:64]", ""]);
    check("alloc T: int32[1]; T[0] = 3; A[T[0]] = 0", ["", "A[0:64]", ""]);
    check("for i in 0..4 step n { A[i] = 0 }", ["", "A[0:64]", ""]);
}

#[test]
fn a_nested_block_counts_with_what_it_declares() {
    let inner =
        "block \"c\" { spatial w in 0..32 = v * 4 + i; where i < 1; reads B[w..+2]; M[0, 0] = 0 }";
    check(&format!("for i in 0..4 {{ {inner} }}"), ["B[v * 4:5]", "", ""]);
}

#[test]
fn a_match_counts_against_its_source() {
    check("match V: int32[4] = M[v, 2..6]; V[1] = V[2]", ["M[v:1, 4:1]", "M[v:1, 3:1]", ""]);
    check(
        "match<m: int32> V: int32[m] = A[8..12]; match W: int32[2] = V[1..3]; V[m - 1] = W[1]",
        ["A[10:1]", "A[11:1]", ""],
    );
    check("match V: int32[4] = M[v, 2..6]; my.use(data_ptr(V))", ["", "", "M[v:1, 2:4]"]);
}

#[test]
fn any_other_mention_is_opaque() {
    let contents = "A[0] = B[0]; my.use(data_ptr(A)); M[0, 0] = 1";
    check(contents, ["B[0:1]", "A[0:1] M[0:1, 0:1]", "A[0:64]"]);
    let (reads, writes) = detect(contents).into_reads_and_writes();
    assert_eq!([shown(&reads), shown(&writes)], ["B[0:1] A[0:64]", "M[0:1, 0:1] A[0:64]"]);
    check("let V = decl_tensor(data_ptr(A), int32[4])", ["", "", ""]);
    let pointer =
        |name: &str, mask: u8| format!("tirx.tvm_access_ptr(0, data_ptr({name}), 0, 4, {mask})");
    check(
        &[pointer("A", 1), pointer("B", 2), pointer("M", 3)].join("\n"),
        ["A[0:64]", "B[0:64]", "M[0:8, 0:8]"],
    );
}

#[test]
fn a_block_with_an_init_does_not_read_what_it_writes() {
    check("init { A[v] = 0 }; A[v] = A[v] + B[v]", ["B[v:1]", "A[v:1]", ""]);
}

#[test]
fn long_and_deep_blocks_take_linear_time() {
    let unrelated: String = (0..3000).map(|k| format!("A[B[{k}]] = 0\n")).collect();
    assert_eq!(shown(&detect(&unrelated).writes), "A[0:64]");
    let nest: String =
        (0..3000).map(|k| format!("for i in 0..{} {{ A[i] = 0\n", k % 8 + 1)).collect();
    assert_eq!(shown(&detect(&(nest + &"}".repeat(3000))).writes), "A[0:8]");
}

#[test]
fn a_match_has_to_agree_with_its_source() {
    let rebuilt = |view: &str| {
        let parsed = first::<MatchBufferRegion>(&format!("match{view}"));
        MatchBufferRegion::new(parsed.buffer.clone(), parsed.source.clone())
            .err()
            .map(|error| error.message().to_owned())
    };
    for fitting in [
        " V: int32[4] = M[v, 2..6]",
        " V: int32[n * 2; align: 16] = A[0..+n + n]",
        "<m: int32> V: int32[m] = A[0..5]",
    ] {
        assert_eq!(rebuilt(fitting), None);
    }
    for (view, message) in [
        (" V: int8[4] = A[0..4]", "the view holds int8, but its source holds int32"),
        (
            " V: int32[4; \"shared\"] = A[0..4]",
            "the view is in `shared`, but its source is in `global`",
        ),
        (
            " V: int32[4; align: 128] = A[0..4]",
            "the view's alignment 128 does not divide its source's, 64",
        ),
        (
            " V: int32[4; align: 0] = A[0..4]",
            "the view's alignment 0 does not divide its source's, 64",
        ),
        (" V: int32[1, 4] = A[0..4]", "the view has 2 dimensions, but its region has 1"),
        (
            " V: int32[4] = M[0..2, 0..4]",
            "the view drops dimension 0 of its region, whose extent is not known to be 1",
        ),
        (
            " V: int32[4] = A[0..n]",
            "dimension 0 of the view is not known to have the extent of its region",
        ),
    ] {
        assert_eq!(rebuilt(view).as_deref(), Some(message));
    }
}
