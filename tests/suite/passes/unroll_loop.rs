use ir_passes::UnrollLoop;

use super::*;

#[test]
fn each_turn_gets_a_copy() {
    check(
        &UnrollLoop,
        "unrolled for i in 1..8 step 3 { A[i] = i }",
        "A[1] = 1\n A[4] = 4\n A[7] = 7",
    );
    check(&UnrollLoop, "unrolled for i in 5..2 { A[i] = i }", "");
    check(
        &UnrollLoop,
        "unrolled for i in 0..2 { unrolled for j in 0..i + 1 { B[i, j] = 1 } }",
        "B[0, 0] = 1\n B[1, 0] = 1\n B[1, 1] = 1",
    );
    check(
        &UnrollLoop,
        "with demo.region() { unrolled for i in 0..2 { demo.tick(i) } }",
        "with demo.region() { demo.tick(0)\n demo.tick(1) }",
    );
}

#[test]
fn copies_have_variables_and_types_of_their_own() {
    let turn = |i: &str| {
        format!(
            "let T = alloc_tensor(int32[{i}])
            for j in 0..x {{ T[j] = (let t = j in t) }}
            block \"b\" {{ spatial v in 0..4 = {i}\n alloc U: int32[{i}]\n U[v] = 0 }}\n"
        )
    };
    let body = format!("unrolled for i in 1..3 {{ {} }}", turn("i"));
    check(&UnrollLoop, &body, &(turn("1") + &turn("2")));
}

#[test]
fn only_a_jump_of_its_own_keeps_a_loop() {
    check_kept(&UnrollLoop, "unrolled for i in 0..2 { if i < x { break } }");
    check_kept(&UnrollLoop, "unrolled for i in 0..2 { with demo.region() { continue } }");
    let inner = "while x < y { break }\n";
    check(&UnrollLoop, &format!("unrolled for i in 0..2 {{ {inner} }}"), &inner.repeat(2));
}

#[test]
fn other_loops_stay() {
    for header in ["for i in 0..2", "unrolled for i in 0..x", "unrolled for i in 0..2 step 0"] {
        check_kept(&UnrollLoop, &format!("{header} {{ A[i] = 0 }}"));
    }
}

#[test]
fn too_large_a_result_is_refused() {
    for body in [
        "unrolled for i in 0..2000000000 {}",
        "unrolled for i in 0..100 { unrolled for j in 0..100 { A[i] = j } }",
        "unrolled for i in 0..2 { unrolled for j in 0..i * 1000000000 { A[i] = j } }",
    ] {
        assert!(refusal(&UnrollLoop, body).contains("--max-nodes"));
    }
}
