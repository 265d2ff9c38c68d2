use ir_passes::Cse;

use super::*;

#[test]
fn a_binding_goes_before_the_innermost_statement_with_every_use() {
    check(
        &Cse,
        "A[0] = 0\n for i in 0..4 { A[i * 2] = A[i * 2] + x * y }\n A[1] = x * y",
        "A[0] = 0\n let p = x * y\n for i in 0..4 { let k = i * 2\n A[k] = A[k] + p }\n A[1] = p",
    );
}

#[test]
fn a_part_is_bound_only_if_it_still_repeats() {
    check(&Cse, "A[x * y + 1] = x * y + 1", "let k = x * y + 1\n A[k] = k");
    check(&Cse, "B[x * y + 1, x * y] = x * y + 1", "let p = x * y\n let k = p + 1\n B[k, p] = k");
}

#[test]
fn an_existing_binding_is_used() {
    check(&Cse, "let k = x * y\n A[k] = x * y", "let k = x * y\n A[k] = k");
}

#[test]
fn what_can_fail_stays_under_its_guard() {
    for body in [
        "if y > 0 { A[0] = x // y }\n if y != 0 { A[1] = x // y }",
        "for i in 0..y { A[0] = x % y }\n for i in 0..y { A[1] = x % y }",
        "A[0] = if_then_else(y == 0, 0, x // y)\n A[1] = if_then_else(y > 0, x // y, 0)",
        "if y < 32 { A[0] = x << y }\n A[1] = x << y",
        "if x > 0 { A[0] = x // -1 } else { A[1] = x // -1 }",
    ] {
        check_kept(&Cse, body);
    }
    check(
        &Cse,
        "assert(y != 0, \"ValueError\", \"\")\n A[0] = x // y\n if x > 0 { A[1] = x // y }",
        "assert(y != 0, \"ValueError\", \"\")\n let q = x // y\n A[0] = q\n if x > 0 { A[1] = q }",
    );
    check(
        &Cse,
        "if y > 0 { A[0] = x // 4 } else { A[1] = x // 4 }",
        "let q = x // 4\n if y > 0 { A[0] = q } else { A[1] = q }",
    );
}

#[test]
fn loads_effects_and_constants_are_not_bound() {
    check_kept(&Cse, "A[0] = A[1] + x\n A[1] = 5\n A[2] = A[1] + x");
    check_kept(&Cse, "A[0] = tirx.call_extern<int32>(\"f\") + tirx.call_extern<int32>(\"f\")");
    check_kept(&Cse, "A[1 + 2] = 1 + 2");
    check_kept(&Cse, "unrolled for i in 0..x + 1 { A[i] = x + 1 }");
    check_kept(&Cse, "A[ramp(x, 1, 2)] = A[ramp(x, 1, 2)]");
}

#[test]
fn nothing_moves_into_out_of_or_across_the_unknown() {
    for middle in [
        "demo.tick()",
        "demo.tick(x * y)",
        "if x > 0 { demo.tick() }",
        "with demo.region() { A[2] = x * y }",
    ] {
        check_kept(&Cse, &format!("A[0] = x * y\n {middle}\n A[1] = x * y"));
    }
    check_kept(&Cse, "if demo.count<int32>() > 0 { A[0] = x * y } else { A[1] = x * y }");
    check_kept(&Cse, "if x > 0 { demo.tick()\n A[0] = x * y }\n A[1] = x * y");
    check_kept(&Cse, "A[0] = x * y\n block \"b\" { A[1] = x * y }");
    check(
        &Cse,
        "with demo.region() { A[x * y] = x * y }",
        "with demo.region() { let p = x * y\n A[p] = p }",
    );
    check(&Cse, "demo.tick((x + y) * (x + y))", "demo.tick((let s = x + y in s * s))");
}

#[test]
fn a_variable_of_a_let_keeps_its_expressions_inside() {
    check(
        &Cse,
        "A[x * y] = (let t = A[0] in (t + x * y) * (t + x * y))",
        "let p = x * y\n A[p] = (let t = A[0] in (let s = t + p in s * s))",
    );
}

#[test]
fn the_root_may_be_a_statement_or_an_expression() {
    let with_variables = |text: &str| parse(&format!("var x: int32; var A: int32[8];\n{text}"));
    let (square, bound) =
        (with_variables("(x + 1) * (x + 1)"), with_variables("@ir.Expr: let s = x + 1 in s * s"));
    check_value(&Cse, square, &bound);
    let (store, bound) = (
        with_variables("@ir.Stmt: A[x + 1] = x + 1"),
        with_variables("@ir.Stmt: { let s = x + 1\n A[s] = s }"),
    );
    check_value(&Cse, store, &bound);
}

#[test]
fn a_variable_that_is_defined_again_is_another_value() {
    let once = "let k = A[0]\n A[0] = k + 1\n";
    let mut root = twice(&function(once));
    assert!(!Cse.run(&mut root, &PassContext::new()).unwrap());
}

#[test]
fn a_product_that_left_its_guard_is_no_fact_about_its_operands() {
    let mut root = function(
        "if x < 9 { A[0] = x * 1000000 }\n if x < 8 { A[1] = x * 1000000 }\n if x > 5000 { A[2] = 77 }",
    );
    for pass in [&Cse as &dyn Pass, &ir_passes::RemoveNoOp, &ir_passes::Simplify] {
        pass.run(&mut root, &PassContext::new()).unwrap();
        assert!(text::print(&root).contains("A[2] = 77"), "{}", text::print(&root));
    }
}
