use ir_dialects::ir::Stmt;
use ir_passes::FlattenTensor;

use super::*;

const FLAT_B: &str = "let F = decl_tensor(data_ptr(B), int32[24])\n";

#[test]
fn a_parameter_is_reached_through_a_flat_view() {
    check(
        &FlattenTensor,
        "B[x, y] = B[1, B[0, 2]]",
        &format!("{FLAT_B} F[x * 6 + y] = F[6 + F[2]]"),
    );
    check(
        &FlattenTensor,
        "B[x, ramp(2, 1, 4)] = broadcast(0, 4)",
        &format!("{FLAT_B} F[ramp(x * 6 + 2, 1, 4)] = broadcast(0, 4)"),
    );
    check_kept(&FlattenTensor, "A[0] = 1\n demo.use(B)");
}

#[test]
fn a_local_tensor_becomes_flat_itself() {
    check(
        &FlattenTensor,
        "let T = alloc_tensor(int32[x, y])\n let S = decl_tensor(data_ptr(T), int32[])\n T[1, 2] = S[]",
        "let T = alloc_tensor(int32[x * y])\n let S = decl_tensor(data_ptr(T), int32[1])\n T[y + 2] = S[0]",
    );
}

#[test]
fn a_tensor_that_is_used_as_a_whole_keeps_its_shape() {
    let start = "let T = alloc_tensor(int32[2, 3])\n";
    check(
        &FlattenTensor,
        &format!("{start} T[1, 1] = 0\n demo.use(T)"),
        &format!("{start} let F = decl_tensor(data_ptr(T), int32[6])\n F[4] = 0\n demo.use(T)"),
    );
}

#[test]
fn positions_do_not_overflow_the_type_of_the_indices() {
    check(
        &FlattenTensor,
        "B[int8(x), 1u8] = 0",
        &format!("{FLAT_B} F[int32(int8(x)) * 6 + 1] = 0"),
    );
    check(
        &FlattenTensor,
        "let T = alloc_tensor(int8[65536, 65536])\n T[x, y] = 0",
        "let T = alloc_tensor(int8[4294967296i64])\n T[int64(x) * 65536 + int64(y)] = 0",
    );
}

#[test]
fn only_row_major_tensors_are_flattened() {
    let with_type = |ty: &str| format!("let T = decl_tensor(data_ptr(B), {ty})\n T[1, 1] = 0");
    check_kept(&FlattenTensor, &with_type("int32[2, 3; strides: [6, 1], offset: 0]"));
    check_kept(&FlattenTensor, &with_type("int32[2, 3; layout: Tile(2: 1, 3: 2)]"));
    check_kept(&FlattenTensor, &with_type("int32[2, A[0]]"));
    check_kept(
        &FlattenTensor,
        "block \"b\" { match W: int32[2, 3] = B[1..3, 0..3]\n W[1, 1] = 0 }",
    );
    check(
        &FlattenTensor,
        &with_type("int32[2, 3; layout: Tile(2: 3, 3: 1)]"),
        "let T = decl_tensor(data_ptr(B), int32[6])\n T[4] = 0",
    );
}

#[test]
fn a_blocks_init_and_body_each_get_a_view() {
    let view = "let F = decl_tensor(data_ptr(T), int32[6])\n";
    check(
        &FlattenTensor,
        "block \"b\" { alloc T: int32[2, 3]\n init { T[1, 0] = 0 }\n T[1, 1] = 1 }",
        &format!(
            "block \"b\" {{ alloc T: int32[2, 3]\n init {{ {view} F[3] = 0 }}\n {view} F[4] = 1 }}"
        ),
    );
}

#[test]
fn a_free_tensor_of_a_statement_gets_a_view() {
    let with_tensor = |text: &str| parse(&format!("var B: int32[4, 6];\n{text}"));
    let expected = with_tensor(&format!("@ir.Stmt: {{ {FLAT_B} F[7] = 0 }}"));
    check_value(&FlattenTensor, with_tensor("@ir.Stmt: B[1, 1] = 0"), &expected);
}

#[test]
fn deeply_nested_sequences_are_spliced_in_one_go() {
    let store: Stmt = parse("var A: int32[8];\n@ir.Stmt: A[0] = 1").cast().unwrap();
    let nest = |inner: Stmt, _| SeqStmt::verbatim([inner, store.clone()].into()).upcast();
    let mut root = (0..100_000).fold(store.clone(), nest).into_value();
    FlattenTensor.run(&mut root, &PassContext::new()).unwrap();
    assert_eq!(root.downcast_ref::<SeqStmt>().unwrap().seq.len(), 100_001);
}
