use ir_passes::LowerBlocks;

use super::*;

#[test]
fn a_block_becomes_its_steps_in_order() {
    check(
        &LowerBlocks,
        r#"block "sum" {
            spatial i in 0..8 = x
            reduce j in 2..6 = y
            reduce k in 0..4 = x + y
            where x < 8
            alloc T: int32[i]
            init { A[i] = 0 }
            A[i] = A[i] + B[k, j]
        }"#,
        "if x < 8 {
            let i = x\n let j = y\n let k = x + y
            let T = alloc_tensor(int32[i])
            if j == 2 and k == 0 { A[i] = 0 }
            A[i] = A[i] + B[k, j]
        }",
    );
    check(&LowerBlocks, "block \"b\" { init { A[0] = 0 }\n A[1] = 1 }", "A[0] = 0\n A[1] = 1");
    check_kept(&LowerBlocks, "A[0] = 0");
}

#[test]
fn an_access_to_a_match_goes_to_its_source() {
    check(
        &LowerBlocks,
        r#"block "outer" {
            match W: int32[2, 3] = B[x..+2, 1..4]
            block "inner" {
                match R: int32[2] = W[1, 1..3]
                R[y] = W[0, y]
            }
        }"#,
        "let row = x + 1\n B[row, 2 + y] = B[x, 1 + y]",
    );
}

#[test]
fn the_region_of_a_match_is_evaluated_once() {
    check(
        &LowerBlocks,
        "block \"b\" { match W: int32[2] = A[A[0]..+2]\n A[0] = 5\n W[1] = 1 }",
        "let begin = A[0]\n A[0] = 5\n A[begin + 1] = 1",
    );
}

#[test]
fn the_variables_of_a_match_are_bound_if_used() {
    check(
        &LowerBlocks,
        "block \"b\" {
            match<n: int32, s: int32, t: int32, at: int32> W: int32[n, y; strides: [s, t], offset: at] = B[x..+2, 1..+y]
            A[n] = s + at
        }",
        "let n = 2\n let s = 6\n let at = x * 6 + 1\n A[n] = s + at",
    );
    let unsolved = "block \"b\" { match<n: int32> W: int32[n + 1] = A[0..x]\n A[0] = n }";
    assert!(refusal(&LowerBlocks, unsolved).contains("defines `n`"));
}

#[test]
fn a_match_that_is_used_as_a_whole_is_declared() {
    check(
        &LowerBlocks,
        "block \"b\" { match W: int32[2, 3] = B[1..3, 2..5]\n demo.use(W, data_ptr(W)) }",
        "let W = decl_tensor(data_ptr(B), int32[2, 3; strides: [6, 1], offset: 8])\n demo.use(W, data_ptr(B))",
    );
}

#[test]
fn a_block_that_makes_no_sense_stays() {
    check_kept(&LowerBlocks, "block \"b\" { match W: int32[2, 2] = A[0..4]\n W[0, 0] = 0 }");
    check_kept(&LowerBlocks, "block \"b\" { where x\n A[0] = 0 }");
}
