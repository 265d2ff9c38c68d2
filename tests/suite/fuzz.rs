//! A short run of the fuzzer, and the faults that longer ones found.

use std::path::Path;

use ir_core::text;
use ir_dialects::{Release, tvm27};
use ir_passes::interpret::{Limits, Program};
use ir_tests::fuzz::{Format, Fuzzer, Reach, exercise};

#[test]
fn no_input_panics_or_breaks_a_law() {
    let tests = Path::new(env!("CARGO_MANIFEST_DIR"));
    let fuzzer = Fuzzer::from_folders(&[tests.join("frozen"), tests.join("fixtures")]).unwrap();
    for (name, format) in Format::ALL {
        let mut reached = Vec::new();
        for number in 0..100 {
            let (reach, faults) = exercise(format, &fuzzer.input(format, number));
            assert!(faults.is_empty(), "{name} input {number}: {faults:#?}");
            reached.push(reach);
        }
        let all = [Reach::Refused, Reach::IllFormed, Reach::WellFormed];
        assert!(all.iter().all(|reach| reached.contains(reach)), "{name}: {reached:?}");
    }
}

#[test]
fn an_op_cannot_have_a_type_that_json_would_lose() {
    let error = text::parse(r#"@ir.Op(ty: int32, name: "prim.exp")"#).unwrap_err();
    assert_eq!(error.message(), "ir.Op: field `ty` can only have its default");
}

#[test]
fn an_operand_whose_type_tvm27_would_lose_is_refused() {
    let sum = text::parse(r#"var g as @ir.GlobalVar(ty: int32); @prim.Add(ty: int32, a: g, b: 1)"#);
    let error = tvm27::to_string(&sum.unwrap()).unwrap_err();
    assert_eq!(error.message(), "TVM 0.27 has no ir.GlobalVar of a primitive type");
}

#[test]
fn a_masked_store_of_no_primitive_value_is_refused_by_tvm26() {
    let program = r#"fn f(A: int32[4]) { tirx.masked_store(A, tuple(), 0, true) }"#;
    let error = Release::Tvm26.write(&text::parse(program).unwrap()).unwrap_err();
    assert_eq!(error.message(), "expected PrimExpr, but found ir.Tuple");
}

#[test]
fn a_string_of_a_primitive_type_is_refused_by_tvm26() {
    let program = r#"fn f(A: int32[4]) { A[@ir.StringImm(ty: int32, value: "i")] = 0 }"#;
    let error = Release::Tvm26.write(&text::parse(program).unwrap()).unwrap_err();
    assert_eq!(error.message(), "TVM 0.26 has no string of a primitive type");
}

#[test]
fn a_function_whose_type_leads_back_to_its_name_is_refused_by_tvm27() {
    let program = "fn f(A: int32[@ir.GenericConst(ty: int64, value: f)]) {}";
    let error = tvm27::to_string(&text::parse(program).unwrap()).unwrap_err();
    assert_eq!(error.message(), "TVM 0.27 has no function whose type mentions its own name");
}

#[test]
fn a_thread_tag_that_is_no_string_is_refused_by_tvm27() {
    let program = text::parse("fn f() { parallel for i in 0..4 attrs {thread_binding: 1} {} }");
    let error = tvm27::to_string(&program.unwrap()).unwrap_err();
    assert_eq!(error.message(), "thread_binding: expected str, but found 1");
}

#[test]
fn a_step_that_folds_to_zero_is_not_divided_by() {
    let program = "fn f() { for i in 0..4 step @ir.FloatImm(ty: int32, value: 0.0) {} }";
    assert_sound(program, Reach::IllFormed);
}

#[test]
fn a_tensor_is_bound_only_to_a_tensor_like_it() {
    for (value, fits) in [("A", true), ("B", false), ("C", false), ("\"text\"", false)] {
        let parameters = "A: int32[4], B: int32[2, 2], C: float32[4]";
        let program = text::parse(&format!("fn f({parameters}) {{ let T: int32[4] = {value} }}"));
        let is_ok = program.is_ok_and(|program| ir_passes::check_well_formed(&program).is_ok());
        assert_eq!(is_ok, fits, "{value}");
    }
}

fn assert_sound(program: &str, reach: Reach) {
    let (reached, faults) = exercise(Format::Text, program.as_bytes());
    assert!(reached == reach && faults.is_empty(), "{reached:?}: {faults:#?}");
}

#[test]
fn a_view_has_the_type_of_its_variable() {
    let program = |extent: u32| {
        let view = format!("decl_tensor(data_ptr(A), int32[{extent}])");
        format!("fn f(A: int32[2, 4]) {{ let T: int32[8] = {view}; T[7] = 0 }}")
    };
    assert_sound(&program(8), Reach::WellFormed);
    assert_sound(&program(4), Reach::IllFormed);
}

#[test]
fn passes_see_a_subtype_of_variables_as_a_variable() {
    let program = r#"fn f(A: int32[4]) { block "root" {
        alloc T as @relax.expr.DataflowVar(ty: int32[4])
        vectorized for i in 0..4 { block "fill" { spatial v in 0..4 = i; writes T[v]; T[v] = v } }
        for i in 0..4 { block "copy" { spatial v in 0..4 = i; reads T[v]; writes A[v]; A[v] = T[v] } }
    } }"#;
    assert_sound(program, Reach::WellFormed);
}

#[test]
fn a_free_variable_in_the_types_of_a_call_does_not_become_an_argument() {
    let call = "prim.popcount<int32>(i; types: [int32[n]])";
    let program =
        format!("var n: int32; fn f(A: int32[2]) {{ parallel for i in 0..2 {{ A[i] = {call} }} }}");
    assert_sound(&program, Reach::WellFormed);
}

#[test]
fn a_type_that_defines_a_variable_is_not_given_to_a_second_holder() {
    let ty = "Callable<n: int64>(Tensor([n + 1], float32)) -> Any";
    assert_sound(
        &format!("fn f() {{ let g: int32 = tl.launch_thread_idx<{ty}>(1) }}"),
        Reach::WellFormed,
    );
}

#[test]
fn the_items_of_a_list_share_no_binding() {
    let view = "decl_tensor(p, int32[4])";
    let items = format!("let A = {view}, @ir.Stmt: {{ let B = {view}; B[0] = 1 }}");
    assert_sound(&format!("var p: Ptr(int32); [{items}]"), Reach::WellFormed);
}

#[test]
fn a_function_is_checked_although_an_attribute_holds_it_too() {
    let program = "var x: Any;
        relax fn a() -> Any attrs {old: $1 := relax.function() -> Any { yield x }} { yield tuple() }
        fn b = $1";
    assert_sound(program, Reach::IllFormed);
}

#[test]
fn an_extent_that_defines_a_variable_is_not_copied() {
    let extent = "@ir.LambdaExpr(ty: int32, vars: [x: int32], body: 3)";
    let program = format!("fn f(A: int32[2, {extent}]) {{ A[1, 1] = 0 }}");
    assert_sound(&program, Reach::WellFormed);
}

#[test]
fn a_function_that_is_used_as_a_tensor_prints_its_type() {
    let function = "@tirx.Function(ty: int32[2], attrs: @ir.DictAttrs(dict: {}), params: [], \
                    ret_type: int32, body: none)";
    assert_sound(&format!("fn f() {{ return {function}[0] }}"), Reach::WellFormed);
}

#[test]
fn a_jump_that_no_traversal_meets_is_in_no_loop() {
    for body in [
        "A[@ir.GenericConst(ty: int32, value: break)] = 0",
        "for j in 0..2 attrs {hidden: continue} {}",
    ] {
        let program = format!("fn f(A: int32[8]) {{ unrolled for i in 0..2 {{ {body} }} }}");
        assert_sound(&program, Reach::IllFormed);
    }
}

#[test]
fn a_global_whose_type_mentions_a_variable_is_not_bound() {
    let program = |extent: &str| {
        format!(
            "var i: int32; var g as @ir.GlobalVar(ty: int32[{extent}]);
             function() {{ unrolled for &i in 1..3 {{ let T = g }} }}"
        )
    };
    assert_sound(&program("4"), Reach::WellFormed);
    assert_sound(&program("i"), Reach::IllFormed);
}

#[test]
fn a_type_holds_no_statement() {
    let extent = "@tirx.Function(ty: int32, attrs: {}, params: [], ret_type: int32, body: {})";
    assert_sound(&format!("fn f(A: int32[{extent}]) {{ A[0] = 0 }}"), Reach::IllFormed);
}

#[test]
fn two_functions_of_one_name_are_refused_by_tvm27() {
    let module = text::parse("module fn f() {} fn g() {}").unwrap();
    let renamed =
        ir_core::json::to_string(&module).unwrap().replace(r#""data":"g""#, r#""data":"f""#);
    let error = tvm27::to_string(&ir_core::json::from_str(&renamed).unwrap()).unwrap_err();
    assert_eq!(error.message(), "two functions have one name");
}

#[test]
fn an_allocated_type_that_defines_a_variable_is_not_repeated() {
    let program = r#"fn f() { block "b" { alloc T: int32[let n = 2 in n]
T[0] = 1 } }"#;
    assert_sound(program, Reach::WellFormed);
}

#[test]
fn a_string_that_a_type_mentions_stays_bound() {
    let program = r#"fn f() {
        let name = "rows"
        let T = alloc_tensor(int32[tirx.call_extern<int32>(name)])
    }"#;
    assert_sound(program, Reach::WellFormed);
}

#[test]
fn the_type_of_a_free_variable_does_not_mention_a_bound_one() {
    let program = |var: &str| {
        format!("var n: int32; var T: int32[2, n]; for {var} in 0..3 {{ T[0, 0] = 1 }}")
    };
    assert_sound(&program("i"), Reach::WellFormed);
    assert_sound(&program("&n"), Reach::IllFormed);
}

#[test]
fn a_lane_that_does_not_exist_is_a_warning_and_fails_the_run() {
    let program = |test: &str| {
        format!(
            "fn f(A: int32[1]) {{ unrolled for i in 0..3 {{ if {test} {{ A[0] = shuffle([5, 6], [i]) }} }} }}"
        )
    };
    assert_sound(&program("i < 2"), Reach::WellFormed);
    let mut unguarded = text::parse(&program("true")).unwrap();
    ir_passes::PassManager::new().with_pass("unroll-loop").unwrap().run(&mut unguarded).unwrap();
    let report = ir_passes::check_well_formed(&unguarded);
    assert_eq!(report.warnings()[0].message(), "there is no lane 2 among 2");
    let (program, limits) = (Program::compile(&unguarded, None).unwrap(), Limits::new());
    assert!(program.run(&program.random_arguments(0, &limits).unwrap(), &limits).is_err());
}

#[test]
fn a_mention_in_the_result_type_does_not_define_a_variable_of_a_match() {
    let program = r#"var n: int32;
    fn f(A: int32[4]) -> int32[n] { block "b" { match W: int32[n] = A[0..4]; A[0] = n } }"#;
    assert_sound(program, Reach::WellFormed);
}

#[test]
fn a_call_whose_types_do_not_fit_stays_in_code_that_never_runs() {
    for call in [
        "prim.popcount<int32>(x)",
        "prim.popcount<int32>(ramp(n, 1, 4))",
        "prim.isnan<int32>(x)",
        "int32(prim.isnan<bool>(broadcast(x, 4)))",
        "int32(prim.exp<float32>(ramp(n, 1, 4)))",
    ] {
        let program = format!(
            "fn f(A: int32[2], x: float32, n: int32) {{
                if n == 12345 {{ A[0] = {call} }}
                if n == 12346 {{ A[1] = {call} }}
            }}"
        );
        assert_sound(&program, Reach::WellFormed);
    }
}
