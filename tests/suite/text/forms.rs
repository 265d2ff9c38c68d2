//! What prints how.

use ir_core::text::{self, PrintOptions, Source};
use ir_core::{DType, Ref, Value, assert_structural_eq, json};
use ir_dialects::ir::{FloatImm, IRModule, PrimExpr, SourceLoc, Stmt, TensorStore};
use ir_dialects::prim::{Add, BinaryOp};
use ir_dialects::syntax::{parse_expr, parse_var};

use super::{EVERYTHING, check, check_same, parse, round_trip};

#[test]
fn every_piece_of_syntax_prints_as_it_is_written() {
    check_same(EVERYTHING);
}

/// Checks an expression over a few variables.
#[track_caller]
fn check_expr(source: &str, expected: &str) {
    let declared = "var a: int32, b: int32, c: int32, n: int64, h: float16, p: bool, q: bool;";
    let value = Source::new("test", &format!("{declared}{source}")).parse_as::<PrimExpr>().unwrap();
    round_trip(value.as_value());
    assert_eq!(text::snippet(&value), expected);
}

#[test]
fn only_the_parentheses_that_are_needed_are_printed() {
    check_expr("((a + b) + c)", "a + b + c");
    check_expr("a + (b + c)", "a + (b + c)");
    check_expr("(a * b) + (c // 2)", "a * b + c // 2");
    check_expr("(a + b) * (c % 2)", "(a + b) * (c % 2)");
    check_expr("(a < b) && !(p || q)", "a < b and not (p or q)");
    check_expr("not (a < b)", "not a < b");
    check_expr("(not p) == q", "(not p) == q");
    check_expr("(a & b) == (c << (1 + a))", "a & b == c << 1 + a");
    check_expr("-a + -(b + c)", "a * -1 + (b + c) * -1");
}

#[test]
fn a_bare_number_takes_the_dtype_beside_it() {
    let sum = Source::new("test", "var n: int64; 2 * n").parse_as::<PrimExpr>().unwrap();
    assert_eq!(sum.as_binary().unwrap().1.dtype(), DType::INT64);
    check_expr("h * 2 + 0.5", "h * 2.0 + 0.5");
    check_expr("1 + 3000000000", "1i64 + 3000000000");
    check_expr("int64(4) + 0xff + 1_000", "4i64 + 255 + 1000");
    check_expr("int64(4i32) + int64(a)", "int64(4i32) + int64(a)");
    check_expr("float8_e4m3fn(1)", "float8_e4m3fn(1.0)");
    check_expr("float16(-inf)", "float16(-inf)");
    check_expr(
        "340282366920938463463374607431768211455u128",
        "340282366920938463463374607431768211455u128",
    );
}

#[test]
fn an_ill_typed_constant_is_not_mistaken_for_a_bare_one() {
    let sum = BinaryOp::Add.node(PrimExpr::var("n", DType::INT64), 1.into());
    assert_eq!(round_trip(sum.as_value()), "var n: int64;\n\n@prim.Add(ty: int64, a: n, b: 1)\n");
}

#[test]
fn the_ends_of_a_range_may_differ_in_dtype() {
    for range in ["0..n", "0i32..n", "n..+2", "n..+2i32", "2i64..5", "2i64..+5i32"] {
        let value = parse(&format!("var n: int64; Range({range})"));
        round_trip(&value);
        assert_eq!(text::snippet(&value), format!("Range({range})"));
    }
}

#[test]
fn floats_keep_their_bits() {
    let values = [0.1, -0.0, 5e-324, f64::MAX, f64::from(0.1f32), 1e21, f64::NEG_INFINITY];
    for value in values {
        let printed = round_trip(PrimExpr::from(value).as_value());
        assert_eq!(
            parse(&printed).downcast_ref::<FloatImm>().unwrap().value.to_bits(),
            value.to_bits()
        );
        round_trip(&value.into());
    }
}

#[test]
fn any_name_is_kept() {
    for name in [
        "for",
        "int32",
        "",
        "a b",
        "1st",
        "x'1",
        "a`b\\\"\n\0\u{202e}",
        "größe",
        "prim.exp",
        "exp",
        "none",
    ] {
        let (first, second) =
            (PrimExpr::var(name, DType::FLOAT32), PrimExpr::var(name, DType::FLOAT32));
        let exp = Source::new("test", "exp(v)")
            .parse_with::<PrimExpr>(|_| Some(first.as_value().clone()));
        let parsed = parse(&round_trip((exp.unwrap() + &second).as_value()));
        assert_eq!(parsed.downcast_ref::<Add>().unwrap().b.name(), Some(name));
    }
}

#[test]
fn a_variable_hides_a_keyword_or_an_outer_variable() {
    check(
        "fn f(min: int32) -> int32 { return min + 1 }",
        "fn f(`min`: int32) -> int32 {\n    return `min` + 1\n}",
    );
    check(
        "fn f(x: int32) -> int32 { let x = x + 1; return x }",
        "fn f(x: int32) -> int32 {\n    let x'1 = x + 1\n    return x'1\n}",
    );
}

#[test]
fn ill_formed_programs_print_too() {
    check_same("var i: int32;\n\nfn twice() {\n    for &i in 0..2 {}\n    for &i in 0..3 {}\n}");
    check_same("var x: int32;\n\nfn early() {\n    let &x = x + 1\n}");
    check_same("fn late<n: int32>(A: int32[n], &n) {\n    A[0] = 0.5\n}");
    check_same(
        "var n: int32;\nvar A: int32[n];\n\n@ir.TensorLoad(ty: int32, source: A, indices: [0, 1])",
    );
}

#[test]
fn any_value_can_be_the_root() {
    let roots = [
        "none",
        "-3",
        "2.5",
        "\"a\\n\"",
        "[]",
        "[1, [true], {\"k\": nan}]",
        "123456789012345678901234567890",
        "@DataType(float16x4)",
        "@ffi.Bytes(\"AAE=\")",
        "@ffi.Shape(1, -2)",
        "@Device(1, 0)",
        "@ffi.List(items: [1])",
        "4i32",
        "int32(-4)",
        "1i32 + 2",
        "bool(true)",
        "@ir.Expr: \"text\"",
        "@ir.Type: int32[4]",
        "Ptr(int8)",
        "Range(2..5)",
        "break",
        "@ir.Stmt: {}",
        "@ir.Expr: let x = 1 in x",
        "module",
        "function(x: int32);",
        "var A: int32[1];\n\n@ir.Stmt: A[0] = 1",
        "[fn a() {}, fn a() {}]",
    ];
    roots.into_iter().for_each(check_same);
    check("2 * (3 + 4)", "2i32 * (3 + 4)");
    check("-2 * 3", "int32(-2) * 3");
}

#[test]
fn what_is_shorter_to_write_prints_in_full() {
    check(
        "fn f(A: float32[4]) { for i in 0..4 { for j in 0..2 { A[i] += 1; demo.see(A[j..j + 2]); } } }",
        "fn f(A: float32[4]) {\n    for i in 0..4, j in 0..2 {\n        A[i] = A[i] + 1.0\n        demo.see(A[j..+2])\n    }\n}",
    );
}

#[test]
fn the_generic_form_follows_the_declared_scopes() {
    let printed = PrintOptions::new()
        .with_generic(true)
        .print(&parse("@ir.Expr: let x = 1 in let x = x in x"));
    assert!(!printed.contains("var x"), "{printed}");
    assert!(
        printed.contains("var: x'1: @ir.PrimType(dtype: int32), value: x, body: x'1)"),
        "{printed}"
    );
    check(
        "@prim.Let(ty: int32, var: x: int32, value: 1, body: @prim.Let(ty: int32, var: x: int32, value: x, body: x))",
        "@ir.Expr: let x = 1 in let x'1 = x in x'1",
    );
}

#[test]
fn sharing_that_equality_sees_is_kept() {
    check_same("[\n    $1 := @sym.IterMark(source: 1, extent: 2),\n    $1,\n]");
    check_same("[@sym.IterMark(source: 1, extent: 2)]");
}

fn first_statement(module: &Value) -> Stmt {
    let functions = ir_dialects::tirx::functions(module);
    functions[0].1.body.as_ref().unwrap().seq[0].clone()
}

fn place(location: &ir_dialects::ir::Location) -> (String, [i32; 4]) {
    let loc: &Ref<SourceLoc> = location.downcast_ref().unwrap();
    (
        loc.source_name.name.to_string(),
        [loc.start_line, loc.start_column, loc.end_line, loc.end_column],
    )
}

#[test]
fn parsed_nodes_know_their_places_and_keep_them_on_request() {
    let module =
        Source::new("one.ir", "fn f(é: int32[4]) {\n  é[0] = é[1] + 20\n}").parse().unwrap();
    let kept = PrintOptions::new().with_locations(true).print(&module);
    for module in [module, Source::new("two.ir", &kept).parse().unwrap()] {
        let store: Ref<TensorStore> = first_statement(&module).downcast().unwrap();
        assert_eq!(place(&store.loc), ("one.ir".to_owned(), [2, 3, 2, 19]));
        assert_eq!(place(&store.value.loc).1, [2, 10, 2, 19]);
        assert_eq!(place(&store.dest.loc).1, [1, 6, 1, 7]);
    }
}

#[test]
fn a_file_can_state_its_version() {
    assert_eq!(
        PrintOptions::new().with_version(true).print(&parse("module")),
        "irkit 1\n\nmodule\n"
    );
    assert!(parse("# About this file.\nirkit 1\nmodule").is::<IRModule>());
}

#[test]
fn the_way_a_file_is_saved_changes_nothing() {
    let utf16 = |bytes: fn(u16) -> [u8; 2]| {
        format!("\u{feff}{EVERYTHING}").encode_utf16().flat_map(bytes).collect()
    };
    let variants: [Vec<u8>; 9] = [
        format!("\u{feff}{EVERYTHING}").into(),
        EVERYTHING.replace('\n', "\r\n").into(),
        EVERYTHING.replace('\n', " # a remark ] \"\r").into(),
        EVERYTHING.replace("    ", "\t").into(),
        EVERYTHING.replace("    ", "\u{a0}").into(),
        EVERYTHING.replace('\n', "  \n\n").into(),
        EVERYTHING.trim_end().into(),
        utf16(u16::to_le_bytes),
        utf16(u16::to_be_bytes),
    ];
    for bytes in variants {
        assert_eq!(
            text::print(&Source::from_bytes("saved.ir", &bytes).unwrap().parse().unwrap()),
            EVERYTHING
        );
    }
}

#[test]
fn parsed_programs_go_through_json() {
    let module = parse(EVERYTHING);
    assert_structural_eq!(json::from_str(&json::to_string(&module).unwrap()).unwrap(), module);
}

#[test]
fn expressions_share_their_free_variables() {
    let mut variables = vec![parse_var(&Source::new("var", "n: int64")).unwrap()];
    let mut read = |text: &str| parse_expr(&Source::new("expr", text), &mut variables);
    assert_structural_eq!(read("i + 1 < min(j, 4)").unwrap(), read("(i + 1) < min(j, 4)").unwrap());
    assert_eq!(read("n % 2").unwrap().dtype(), DType::INT64);
    let error = read("1 + (i + n)").unwrap_err();
    assert_eq!(
        (error.message(), error.span().unwrap().start),
        ("the operands have different types, int32 and int64", (1, 6))
    );
    assert_eq!(
        variables.iter().map(|variable| &*variable.name).collect::<Vec<_>>(),
        ["n", "i", "j"]
    );
}
