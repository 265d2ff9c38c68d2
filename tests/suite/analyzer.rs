//! The analyzer on expressions. `ir-arith` tests its arithmetic against evaluation.

use ir_core::{Array, DType, Ref, ir_node, register, structural_equal};
use ir_dialects::ir::{
    Call, Effect, Expr, ExprNode, Op, OpInfo, PrimExpr, PrimType, SourceLoc, SourceName,
    TensorLoad, Var, VarNode,
};
use ir_dialects::prim::{
    BinaryOp, Broadcast, Let, Ramp, Shuffle, and, cast, eq, floor_div, floor_mod, ge, gt,
    if_then_else, le, lt, min, ne,
};
use ir_dialects::sym::{Analyzer, Interval, Rule};
use ir_dialects::tirx::TensorType;

/// Says nothing about itself.
#[ir_node(key = "analyzer_test.Mystery", parent = Expr, new(ty: ir_dialects::ir::Type))]
struct Mystery {
    operand: PrimExpr,
}

#[ir_node(key = "analyzer_test.Cube", parent = Expr, new(ty: ir_dialects::ir::Type))]
struct Cube {
    operand: PrimExpr,
}
register!(Cube as OpInfo = &OpInfo::new(Effect::Pure));

fn mystery(operand: &PrimExpr) -> PrimExpr {
    Mystery::new(operand.ty.clone(), operand.clone()).cast().unwrap()
}

fn cube(operand: &PrimExpr) -> PrimExpr {
    Cube::new(operand.ty.clone(), operand.clone()).cast().unwrap()
}

fn vars<const N: usize>() -> [PrimExpr; N] {
    std::array::from_fn(|number| PrimExpr::var(&format!("v{number}"), DType::INT32))
}

fn var(expr: &PrimExpr) -> &Var {
    expr.as_var().unwrap()
}

fn tensor() -> Expr {
    let ty = TensorType::new([64.into()].into(), PrimType::new(DType::INT32)).unwrap();
    VarNode::new(ty.upcast(), "A".into()).upcast()
}

fn load(tensor: &Expr, index: PrimExpr) -> PrimExpr {
    TensorLoad::new(tensor.clone(), [index].into()).unwrap().into()
}

fn call(name: &str, args: &[PrimExpr]) -> PrimExpr {
    let args: Array<Expr> = args.iter().cloned().map(Expr::from).collect();
    Call::new(PrimType::of(DType::INT32), Op::named(name).upcast(), args).unwrap().cast().unwrap()
}

/// `expr + 0`, which the operators would fold.
fn padded(expr: &PrimExpr) -> PrimExpr {
    BinaryOp::Add.node(expr.clone(), PrimExpr::int(expr.dtype(), 0).unwrap())
}

#[track_caller]
fn check(analyzer: &mut Analyzer, input: &PrimExpr, expected: &PrimExpr) {
    let found = analyzer.simplify(input);
    assert!(structural_equal(&found, expected), "{found:?}\nshould be\n{expected:?}");
}

#[test]
fn each_query_uses_the_facts() {
    let [i, j, n] = vars();
    let mut analyzer = Analyzer::new();
    analyzer.bind_range(var(&i), &0.into(), &n).unwrap();
    analyzer.bind_range(var(&j), &0.into(), &8.into()).unwrap();
    let index = &i * 8 + &j;
    check(&mut analyzer, &floor_mod(&index, 8), &j);
    assert!(analyzer.can_prove(&lt(&index, &n * 8)));
    assert!(analyzer.can_prove_equal(&floor_div(&index, 8), &cast(DType::INT64, &i).unwrap()));
    let bounds = analyzer.const_int_bound(&(&j * 2 + 1));
    assert_eq!((bounds.min, bounds.max), (Some(1), Some(15)));
    let congruence = analyzer.modular_set(&(&i * 4 + 7));
    assert_eq!((congruence.coeff, congruence.base), (4, 3));
    let order = analyzer.try_compare(&i, &n);
    assert_eq!((order.less, order.equal, order.greater), (true, false, false));
    let set =
        analyzer.int_set(&index, &[(var(&j).clone(), Interval::of_range(&0.into(), &8.into()))]);
    assert!(structural_equal(&set.min.unwrap(), &(&i * 8)));
    assert!(structural_equal(&set.max.unwrap(), &(&i * 8 + 7)));
    let witness = analyzer.counterexample(&lt(&j, 7)).unwrap();
    assert_eq!(witness, [(var(&j).clone(), 7)]);
}

#[test]
fn iterator_maps() {
    let [i, j, unit, offset] = vars();
    let mut analyzer = Analyzer::new();
    for (iterator, extent) in [(&i, 4), (&j, 8), (&unit, 1)] {
        analyzer.bind_range(var(iterator), &0.into(), &extent.into()).unwrap();
    }
    let sum =
        analyzer.detect_iter_map(&(floor_div(&j, 2) * 5 + &offset), &[var(&j).clone()]).unwrap();
    let [split] = &sum.splits[..] else { panic!("{sum:?}") };
    assert!(split.source.same_as(&j) && sum.base.same_as(&offset));
    assert_eq!((split.lower_factor, split.extent, split.scale), (2, None, 5));
    assert!(analyzer.detect_iter_map(&(&i * &j), &[var(&j).clone()]).is_none());

    let fused = &i * 8 + &j;
    analyzer.assume(&lt(&fused, 30));
    let indices = [floor_mod(&fused, 30), unit.clone(), BinaryOp::Sub.node(i.clone(), i.clone())];
    for (non_trivial_only, second) in [(true, unit), (false, 0.into())] {
        let found: Array<PrimExpr> = analyzer.iter_map_simplify(&indices, non_trivial_only).into();
        assert!(structural_equal(&found, &Array::from([fused.clone(), second, 0.into()])));
    }
}

#[test]
fn leaving_a_scope_undoes_its_facts() {
    let [x] = vars();
    let mut analyzer = Analyzer::new();
    let start = analyzer.checkpoint();
    analyzer.bind(var(&x), &3.into()).unwrap();
    let inner = analyzer.checkpoint();
    let error = analyzer.bind_range(var(&x), &0.into(), &2.into()).unwrap_err();
    assert_eq!(error.message(), "`v0`: the variable already has a binding or a range");
    assert_eq!(analyzer.simplify(&x).as_int(), Some(3));
    analyzer.roll_back(start);
    analyzer.roll_back(inner);
    assert!(analyzer.simplify(&x).same_as(&x));
    analyzer.bind(var(&x), &4.into()).unwrap();
    assert_eq!(analyzer.simplify(&x).as_int(), Some(4));
}

#[test]
fn facts_that_read_memory_are_ignored() {
    let ([x, y, z], a) = (vars(), tensor());
    let first = load(&a, 0.into());
    let mut analyzer = Analyzer::new();
    analyzer.bind(var(&x), &first).unwrap();
    analyzer.bind_range(var(&y), &0.into(), &first).unwrap();
    analyzer.assume(&and(gt(&first, 0), gt(&z, 0)));
    for unknown in [eq(&x, &first), ge(&y, 0), gt(&first, 0), gt(&z, 0)] {
        assert!(!analyzer.can_prove(&unknown), "{unknown:?}");
    }
    analyzer.assume(&gt(&x, 0));
    assert!(analyzer.can_prove(&ne(&x, 0)));
    check(&mut analyzer, &(&first - load(&a, padded(&0.into()))), &0.into());
}

#[test]
fn a_load_that_is_an_argument_stays_a_load() {
    let first = load(&tensor(), 0.into());
    let choice =
        if_then_else(eq(&first, 0), call("tirx.address_of", std::slice::from_ref(&first)), 1)
            .unwrap();
    assert!(Analyzer::new().simplify(&choice).same_as(&choice));
}

#[test]
fn effects_are_neither_merged_nor_dropped() {
    let [x] = vars();
    let mut analyzer = Analyzer::new();
    for effect in [call("demo.next", std::slice::from_ref(&x)), mystery(&x), cube(&mystery(&x))] {
        for kept in [&effect - &effect, BinaryOp::Mul.node(effect.clone(), 0.into())] {
            assert!(analyzer.simplify(&kept).same_as(&kept));
        }
        assert!(analyzer.simplify(&padded(&effect)).same_as(&effect));
        analyzer.assume(&gt(&effect, 0));
        assert!(!analyzer.can_prove(&gt(&effect, 0)));
    }
    check(&mut analyzer, &call("demo.next", &[padded(&x)]), &call("demo.next", &[x]));
}

#[test]
fn a_foreign_node_that_is_declared_pure_is_one_value() {
    let [x, y] = vars();
    let mut analyzer = Analyzer::new();
    check(&mut analyzer, &(cube(&x) + &y - cube(&x)), &y);
    analyzer.assume(&gt(cube(&x), 0));
    assert!(analyzer.can_prove(&ge(cube(&x), 1)) && !analyzer.can_prove(&ge(cube(&y), 1)));
    let relaxed = [(var(&y).clone(), Interval::of_range(&0.into(), &4.into()))];
    assert!(analyzer.int_set(&cube(&y), &relaxed).max.is_none());
    let binding: PrimExpr = Let::new(var(&y).clone(), 2.into(), cube(&y)).unwrap().into();
    assert!(analyzer.simplify(&binding).same_as(&binding));
}

#[test]
fn a_let_does_not_capture_the_variable_of_a_fact() {
    let [x, y, local] = vars();
    let mut analyzer = Analyzer::new();
    analyzer.bind(var(&y), &(&x + 1)).unwrap();
    let binding =
        |name: &PrimExpr| PrimExpr::from(Let::new(var(name).clone(), 5.into(), &y - name).unwrap());
    check(&mut analyzer, &binding(&local), &(&x - 4));
    assert!(!analyzer.can_prove(&eq(binding(&x), 1)));
}

#[test]
fn what_does_not_change_keeps_its_object_and_what_does_its_location() {
    let ([i, j], a) = (vars(), tensor());
    let loc = SourceLoc::new(SourceName::new("f.py".into()), 1, 2, 3, 4);
    let kept = load(&a, &i * 2);
    let changed = TensorLoad::new(a, [padded(&j)].into()).unwrap();
    let input = min(&kept, PrimExpr::from(changed.with(ExprNode::LOC, loc.clone().upcast())));
    let output = Analyzer::new().simplify(&input);
    let (_, first, second) = output.as_binary().unwrap();
    let second: &Ref<TensorLoad> = second.downcast_ref().unwrap();
    assert!(first.same_as(&kept) && second.indices[0].same_as(&j) && second.loc.same_as(&loc));
}

#[test]
fn operands_are_simplified_whatever_the_node_and_dtype() {
    let [i] = vars();
    let scale = BinaryOp::Mul.node(call("prim.vscale", &[]), 4.into());
    let wrappers: [&dyn Fn(PrimExpr) -> PrimExpr; 6] = [
        &|x| cast(DType::BFLOAT16, x).unwrap() * PrimExpr::float(DType::BFLOAT16, 1.5).unwrap(),
        &|x| cast("int128".parse().unwrap(), x).unwrap() + 1,
        &|x| Ramp::new(x, 1.into(), scale.clone()).unwrap().into(),
        &|x| Broadcast::new(x, 4.into()).unwrap().into(),
        &|x| Shuffle::new([x, 7.into()].into(), [1.into(), 0.into()].into()).unwrap().into(),
        // Ill-typed.
        &|x| BinaryOp::And.node(x, 1.5f32.into()),
    ];
    for wrap in wrappers {
        check(&mut Analyzer::new(), &wrap(padded(&i)), &wrap(i.clone()));
    }
}

#[test]
fn ill_typed_input_gets_no_answer_and_no_panic() {
    let dtypes = ["int32", "uint8", "int64", "bool", "float32", "int32x4", "bfloat16", "void"];
    let leaves: Vec<PrimExpr> =
        dtypes.iter().map(|name| PrimExpr::var("x", name.parse().unwrap())).collect();
    for (a, b) in leaves.iter().flat_map(|a| leaves.iter().map(move |b| (a, b))) {
        for &op in BinaryOp::ALL {
            let node = op.node(a.clone(), b.clone());
            let mut analyzer = Analyzer::new();
            assert_eq!(analyzer.simplify(&node).dtype(), node.dtype());
            assert!(a.same_as(b) || !analyzer.can_prove_equal(a, b));
            let subject = PrimExpr::var("s", b.dtype());
            analyzer.bind_range(var(&subject), a, &node).unwrap();
            analyzer.bind(var(b), &node).unwrap();
            analyzer.assume(&node);
            analyzer.can_prove(&node);
            analyzer.counterexample(&node);
            analyzer.try_compare(&node, b);
            analyzer.const_int_bound(&node);
            analyzer.modular_set(&node);
            analyzer.detect_iter_map(&node, &[var(a).clone()]);
            analyzer.int_set(&node, &[(var(a).clone(), Interval::new(b.clone(), subject))]);
        }
    }
}

#[test]
fn deep_and_doubling_expressions_finish() {
    let test = || {
        let ([x], a) = (vars(), tensor());
        let tower = |bottom: PrimExpr| (0..100_000).fold(bottom, |below, _| load(&a, below));
        check(&mut Analyzer::new(), &tower(padded(&x)), &tower(x.clone()));
        let doubling = |bottom: PrimExpr| {
            (0..64).fold(bottom, |below, _| call("prim.pow", &[below.clone(), below]))
        };
        check(&mut Analyzer::new(), &doubling(padded(&x)), &doubling(x.clone()));
    };
    std::thread::Builder::new().stack_size(2 << 20).spawn(test).unwrap().join().unwrap();
}

#[test]
fn a_users_rule_applies_where_its_condition_is_proved() {
    let [x, y] = vars();
    let rule: Rule = "(x & y) + (x | y) => x + y if x >= 0".parse().unwrap();
    rule.check().unwrap();
    let input = (&x & &y) + (&x | &y);
    let mut analyzer = Analyzer::new();
    assert!(analyzer.apply_rule(&rule, &input).is_none());
    analyzer.add_rule(rule.clone());
    assert!(analyzer.simplify(&input).same_as(&input));
    analyzer.assume(&le(0, &x));
    assert!(structural_equal(&analyzer.apply_rule(&rule, &input).unwrap(), &(&x + &y)));
    check(&mut analyzer, &input, &(&x + &y));
}

#[test]
fn rules_that_undo_each_other_end() {
    let [x, y] = vars();
    let mut analyzer = Analyzer::new();
    for text in ["x ^ y => y ^ x", "x ^ y => x ^ y ^ 0", "x ^ y => (x | y) - (x & y)"] {
        analyzer.add_rule(text.parse().unwrap());
    }
    check(&mut analyzer, &(&x ^ &y), &(&x ^ &y));
}

#[test]
fn every_builtin_rule_survives_evaluation_and_wrong_ones_do_not() {
    let rules = Rule::builtin();
    assert!(rules.len() > 50);
    for rule in rules {
        rule.check().unwrap();
    }
    for wrong in ["x * 2 // 2 => x", "signed: (x + c) / c => x / c + 1", "float: x * 0 => 0"] {
        assert!(wrong.parse::<Rule>().unwrap().check().is_err(), "{wrong}");
    }
    let error = "x + 0 => y".parse::<Rule>().unwrap_err();
    assert_eq!(error.message(), "`y` is not in the pattern at column 10");
}
