//! Relax: its rules, its text, and the generic tools on it.

use ir_core::testing::reduce;
use ir_core::text::{self, PrintOptions};
use ir_core::{PassManager, Value, check_well_formed, json, structural_equal};
use ir_dialects::ir::GlobalVar;
use ir_dialects::tvm27;
use ir_passes::validate::Validator;
use ir_tests::text::{keeps_every_field, round_trip};

const CORNERS: &str = include_str!("../fixtures/relax/corners.ir");
const WITH_RELAX: &str = include_str!("../fixtures/tvm27/with_relax.json");

fn parse(source: &str) -> Value {
    text::parse(source).unwrap_or_else(|error| panic!("{error}"))
}

fn after(passes: &str, source: &str) -> String {
    let mut root = parse(source);
    let manager = passes.split(',').try_fold(PassManager::new(), PassManager::with_pass);
    manager.unwrap().run(&mut root).unwrap();
    assert!(check_well_formed(&root).is_ok());
    text::print(&root)
}

/// The first error of a function with this body. `T` stands for a tensor type.
fn first_error(declarations: &str, body: &str) -> Option<String> {
    let source = format!("{declarations} relax fn main(x: T, c: T) -> Any {{\n{body}\n}}");
    let root = parse(&source.replace(": T", ": Tensor([4], float32)"));
    check_well_formed(&root).errors().first().map(|it| it.message().to_owned())
}

#[test]
fn a_module_comes_back_from_each_format() {
    let root = parse(CORNERS);
    assert!(check_well_formed(&root).is_ok());
    round_trip(&root, PrintOptions::new()).unwrap();
    round_trip(&root, PrintOptions::new().with_generic(true)).unwrap();
    keeps_every_field(&root).unwrap();
    assert!(structural_equal(&json::from_str(&json::to_string(&root).unwrap()).unwrap(), &root));
}

#[test]
fn each_rule_finds_its_fault() {
    let shared = "var y: T;";
    for (declarations, body, cause) in [
        (shared, "yield y", "`y` is not defined"),
        (shared, "let &y = x\nlet &y = x\nyield y", "defined again while it is in scope"),
        ("", "local y = x\nyield x", "dataflow block"),
        (
            "",
            "dataflow { let y: T = if c { yield x } else { yield x } }\nyield y",
            "dataflow block",
        ),
        ("", "let y: T = relax.exp(relax.exp<Any>(x))\nyield y", "bind it to a variable"),
        ("", "let y: Any = relax.print(x)\nyield y", "a pure function cannot call"),
        ("", "let y: int32 = x\nyield y", "but its value is a"),
    ] {
        let error = first_error(declarations, body).unwrap_or_default();
        assert!(error.contains(cause), "{body}: {error}");
    }
}

#[test]
fn two_branches_may_bind_one_variable() {
    let body = "let r: T = if c { let &y = x\nyield y } else { let &y = x\nyield y }\nyield r";
    assert_eq!(first_error("var y: T;", body), None);
}

#[test]
fn only_a_whole_dimension_defines_a_variable() {
    let error = |extent: &str| {
        let source =
            format!("relax fn f<n: int64>(x: Tensor([{extent}], int8)) -> Any {{ yield x }}");
        check_well_formed(&parse(&source)).errors().first().map(|it| it.message().to_owned())
    };
    assert_eq!(error("n + 1, n"), None);
    assert!(error("n + 1").unwrap().contains("only a whole dimension"));
}

#[test]
fn a_call_of_tir_must_fit_its_callee() {
    let wrong = parse(&CORNERS.replacen("tuple(x)", "tuple(go)", 1));
    let report = check_well_formed(&wrong);
    assert!(report.errors()[0].message().starts_with("parameter 1 of `twice` is a Tensor(float32"));
}

#[test]
fn dce_and_cse_keep_effects_and_casts() {
    let printed = after("cse,dce", CORNERS);
    for (part, count) in [
        ("call_tir", 1),
        ("softmax", 0),
        ("fn orphan", 0),
        ("fn twice", 1),
        ("relax.print", 2),
        ("match_cast", 1),
    ] {
        assert_eq!(printed.matches(part).count(), count, "{part}: {printed}");
    }
}

#[test]
fn cse_takes_no_variable_out_of_its_dataflow_block() {
    let source = "relax fn main(x: Any) -> Any {
        dataflow { local a: Any = relax.exp(x); let b: Any = relax.tanh(a) }
        let c: Any = relax.exp(x)
        let d: Any = relax.tanh(x)
        let e: Any = relax.tanh(x)
        yield tuple(b, c, d, e)
    }";
    let printed = after("cse", source);
    assert!(printed.contains("let c") && !printed.contains("let e"), "{printed}");
}

#[test]
fn cse_ends_on_copies_that_go_round_in_a_circle() {
    let declarations = "var a: Any; var b: Any;";
    for copies in ["let &a = a", "let &a = b; let &b = a"] {
        let mut root =
            parse(&format!("{declarations} relax fn main() -> Any {{ {copies}; yield a }}"));
        PassManager::new().with_pass("cse").unwrap().run(&mut root).unwrap();
        assert!(!check_well_formed(&root).is_ok(), "{}", text::print(&root));
    }
}

#[test]
fn a_function_may_be_named_in_attributes() {
    let function = "relax fn main(x: Any) -> Any attrs {own: {\"name\": main}} { yield x }";
    let root = parse(&format!("declare main: Callable(Any) -> Any\n{function}"));
    round_trip(&root, PrintOptions::new()).unwrap();
    let undeclared = parse(function);
    assert!(structural_equal(&undeclared, &root));
    assert_eq!(undeclared.distinct().filter(|it| it.is::<GlobalVar>()).count(), 1);
}

#[test]
fn a_function_may_be_named_in_the_attributes_of_its_module() {
    for ty in ["", "ty: Callable(Any) -> Any"] {
        let header = format!("var main as @ir.GlobalVar({ty}); module attrs {{entry: main}}");
        let root = parse(&format!("{header} relax fn main(x: Any) -> Any {{ yield x }}"));
        assert_eq!(root.distinct().filter(|it| it.is::<GlobalVar>()).count(), 1);
        round_trip(&root, PrintOptions::new()).unwrap();
    }
}

#[test]
fn two_modules_may_share_the_name_of_a_function() {
    let inner = "relax fn main(y: Any) -> Any { yield y }";
    let outer = format!("relax fn main(x: Any) -> Any attrs {{old: {inner}}} {{ yield x }}");
    let root = parse(&format!("declare main: Callable(Any) -> Any\n{outer}"));
    round_trip(&root, PrintOptions::new()).unwrap();
}

#[test]
fn the_type_of_one_function_may_name_another() {
    let extent = "@ir.GenericConst(ty: int64, value: helper)";
    let source = format!(
        "declare helper: Callable(Any) -> Any
         relax fn helper(x: Any) -> Any {{ yield x }}
         relax fn main(y: Tensor([{extent}], float32)) -> Any {{ yield y }}"
    );
    round_trip(&parse(&source), PrintOptions::new()).unwrap();
}

#[test]
fn a_type_holds_no_binding() {
    let extent = "@ir.GenericConst(ty: int64, value: relax.sequence { let z = x; yield z })";
    let source =
        format!("relax fn main(x: Any, y: Tensor([{extent}], float32)) -> Any {{ yield y }}");
    let report = check_well_formed(&parse(&source));
    assert!(report.errors().iter().any(|it| it.message() == "a type cannot hold statements"));
}

#[test]
fn retyping_leaves_the_names_of_functions_alone() {
    let source = "declare helper: Callable(float32[@prim.Add(ty: int64, a: 1, b: 2)]) -> Any
        fn helper(A: float32[3]) {}
        relax fn main(x: Any) -> Any { yield helper }";
    let mut root = parse(source);
    PassManager::new().with_pass("retype").unwrap().run(&mut root).unwrap();
    assert_eq!(root.distinct().filter(|it| it.is::<GlobalVar>()).count(), 2);
}

#[test]
fn reading_a_module_keeps_the_statements_of_its_kernels_as_they_are() {
    let kernel = "fn kernel() {\n    evaluate(0)\n    {}\n}";
    let root = parse(&format!("{kernel} relax fn main(x: Any) -> Any {{ yield x }}"));
    assert!(text::print(&root).contains(kernel));
}

#[test]
fn reducing_removes_bindings_and_functions() {
    let still_fails = |root: &Value| {
        Ok(check_well_formed(root).is_ok() && text::print(root).contains("relax.nn.softmax"))
    };
    let small = text::print(&reduce(&parse(CORNERS), still_fails).unwrap());
    assert_eq!((small.matches("fn ").count(), small.matches(" = ").count()), (1, 1), "{small}");
}

#[test]
fn weights_stand_after_the_code_and_in_no_message() {
    let root = tvm27::read(WITH_RELAX.as_bytes()).unwrap().root;
    let whole = text::print(&root);
    let (code, data) = whole.split_once("\nwhere ").unwrap();
    assert!(code.contains("relax.const(Tensor([3], float32), $w") && !code.contains("ffi.Tensor"));
    assert!(data.contains("@ffi.Tensor(") && structural_equal(&parse(&whole), &root));
    let short = PrintOptions::new().with_tensor_data(false).print(&root);
    assert!(!short.contains("ffi.Tensor") && text::parse(&short).is_err());
}

#[test]
fn a_changed_graph_is_not_validated() {
    let (before, after) = (parse(CORNERS), parse(&CORNERS.replace("0.5", "0.25")));
    let verdict = Validator::new().compare(&before, &after).to_string();
    assert!(verdict.starts_with("not validated: `main`"), "{verdict}");
}
