use ir_passes::RemoveNoOp;

use super::*;

#[test]
fn what_does_nothing_goes() {
    for body in [
        "evaluate(A[x] + 1)",
        "for i in 0..x { if i < y { evaluate(i) } else {} }",
        "for i in x..x - 1 { A[i] = 1 }",
        "while x < x { A[0] = 1 }",
        r#"with tirx.launch_thread("threadIdx.x", 8) as t: int32 { evaluate(t) }"#,
        r#"with tirx.launch_thread("threadIdx.x", 0) as t: int32 { A[t] = 1 }"#,
        "A[A[0]] = A[A[0]]",
        "B[x + 1, y] = B[1 + x, y]",
    ] {
        check(&RemoveNoOp, body, "");
    }
}

#[test]
fn what_may_do_something_stays() {
    for body in [
        "demo.tick()",
        "evaluate(assume(x < 4))",
        "for i in 0..demo.count<int32>() {}",
        "if demo.count<int32>() < 1 {}",
        "while A[0] == 0 {}",
        "with demo.region() {}",
        "A[demo.count<int32>()] = A[demo.count<int32>()]",
        "A[x] = A[y]",
        "let unused = x + 1",
        "if A[0] < 4 { A[0] = 9\n if A[0] < 4 { A[1] = 1 } }",
        "block \"b\" { spatial v in 0..4 = x\n if v < 4 { A[v] = 1 } }",
    ] {
        check_kept(&RemoveNoOp, body);
    }
}

#[test]
fn facts_decide_branches_and_indices() {
    check(
        &RemoveNoOp,
        "for i in 0..8 { if i < 8 { let k = i + 1\n if k > 0 { A[i] = k } } else { A[0] = 2 } }",
        "for i in 0..8 { let k = i + 1\n A[i] = k }",
    );
    check(
        &RemoveNoOp,
        "if x == y { A[x] = A[y] } else { A[0] = 1 }",
        "if not (x == y) { A[0] = 1 }",
    );
    check(
        &RemoveNoOp,
        "if x {} else { if x { A[0] = 1 } else { A[1] = 1 } }",
        "if x == 0 { A[1] = 1 }",
    );
    check(&RemoveNoOp, "with demo.region() { A[0] = A[0] }", "with demo.region() {}");
}

#[test]
fn an_arm_that_defines_a_variable_again_keeps_its_scope() {
    let mut root = function("let k = 1\n if true { let k = 2\n A[0] = k }\n A[1] = k");
    let mut first = None;
    ir_core::map(&mut root, ir_core::Order::Post, |var: &ir_dialects::ir::Var| {
        (var.name == "k").then(|| first.get_or_insert_with(|| var.clone()).clone())
    })
    .unwrap();
    assert!(!check_well_formed(&root).is_ok());
    assert!(!RemoveNoOp.run(&mut root, &PassContext::new()).unwrap());
}
