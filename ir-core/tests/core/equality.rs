//! Structural equality, its mismatch paths, and the hash.

use ir_core::{Array, Comparison, DType, Field, Value, structural_equal, structural_hash};

use crate::toy::*;

/// `equal`, or the paths of the mismatch. Also checks the hash, and the verdict in reverse.
fn verdict(comparison: Comparison, left: &impl Field, right: &impl Field) -> String {
    let mismatch = comparison.first_mismatch(left, right).unwrap();
    assert_eq!(mismatch.is_none(), comparison.equal(right, left).unwrap());
    match mismatch {
        None => {
            assert_eq!(comparison.hash(left).unwrap(), comparison.hash(right).unwrap());
            "equal".to_owned()
        }
        Some(at) if at.left == at.right => at.left.to_string(),
        Some(at) => format!("{} | {}", at.left, at.right),
    }
}

fn compare(left: &impl Field, right: &impl Field) -> String {
    verdict(Comparison::new(), left, right)
}

fn identity(var: &Var) -> Expr {
    bind(var, int(0), used(var))
}

#[test]
fn values_of_different_kinds_differ() {
    let values: [Value; 8] = [
        1.into(),
        true.into(),
        1.0.into(),
        "1".into(),
        int(1).into_value(),
        Value::none(),
        Array::<Value>::new().into(),
        dictionary([]).into(),
    ];
    for (i, left) in values.iter().enumerate() {
        for (j, right) in values.iter().enumerate() {
            assert_eq!(compare(left, right), if i == j { "equal" } else { "the root" });
            assert_eq!(structural_hash(left) == structural_hash(right), i == j);
        }
    }
}

#[test]
fn floats_compare_by_bits_but_for_nans() {
    assert_eq!(compare(&real(f64::NAN), &real(-f64::NAN)), "equal");
    let boxed = |value: f64| Array::from([Value::from(value)]);
    assert_eq!(compare(&boxed(f64::NAN), &boxed(-f64::NAN)), "equal");
    assert_eq!(compare(&real(0.0), &real(-0.0)), ".value");
    assert_eq!(compare(&boxed(0.0), &boxed(-0.0)), "[0]");
}

#[test]
fn a_path_ends_at_the_first_difference() {
    let left = add(int(1), add(int(2), int(3)));
    assert_eq!(compare(&left, &add(int(1), add(int(8), int(9)))), ".b.a.value");
    assert_eq!(compare(&left, &add(int(1), int(5))), ".b");
    let wide = add(int(0), int(0)).with(ExprNode::TY, scalar(DType::INT64));
    assert_eq!(compare(&left, &wide), ".ty.dtype");
    let mismatch = Comparison::new().first_mismatch(&left, &add(int(1), int(5))).unwrap().unwrap();
    assert_eq!(outline(&mismatch.left.resolve(left.as_value()).unwrap()), "Add 2 3");
}

#[test]
fn the_common_prefix_is_compared_before_the_length() {
    let (short, long) = (call([int(1)]), call([int(1), int(2)]));
    assert_eq!(compare(&short, &long), ".args[missing 1] | .args[1]");
    assert_eq!(compare(&long, &short), ".args[1] | .args[missing 1]");
    assert_eq!(compare(&call([int(7)]), &long), ".args[0].value");
}

#[test]
fn ignored_fields_and_sharing_are_invisible() {
    let one = int(1).with(ExprNode::LOC, Some(Line::new(1)));
    assert_eq!(compare(&add(one.clone(), one), &add(int(1), int(1))), "equal");
    assert_eq!(compare(&identity(&var("x")), &identity(&var("y"))), "equal");
}

#[test]
fn a_free_variable_equals_only_itself_unless_mapped() {
    let (x, y, z) = (used(&var("x")), used(&var("x")), used(&var("z")));
    assert_eq!([compare(&x, &x), compare(&x, &y)], ["equal", "the root"]);
    let mapping = Comparison::new().map_free_vars(true);
    let sum = |a: &Expr, b: &Expr| add(a.clone(), b.clone());
    assert_eq!(verdict(mapping, &sum(&x, &y), &sum(&y, &x)), "equal");
    assert_eq!(verdict(mapping, &sum(&x, &x), &sum(&y, &z)), ".b");
}

#[test]
fn a_pairing_has_no_scope() {
    let (x, y) = (var("x"), var("y"));
    let twice = add(identity(&x), identity(&x));
    assert_eq!(compare(&twice, &add(identity(&x), identity(&y))), ".b.var");
    assert_eq!(compare(&add(identity(&x), used(&x)), &add(identity(&y), used(&y))), "equal");
    assert_eq!(compare(&add(used(&x), identity(&x)), &add(used(&x), identity(&y))), ".b.var");
}

#[test]
fn one_subtree_on_both_sides_is_still_looked_into() {
    let (x, y) = (var("x"), var("y"));
    let body = add(used(&x), int(1));
    assert_eq!(compare(&bind(&x, int(0), body.clone()), &bind(&y, int(0), body)), ".body.a");
}

#[test]
fn only_a_pattern_defines_the_variables_in_a_type() {
    let holder = |name: &str| {
        let ty = Boxed::new(used(&var(name))).upcast();
        VarNode::new(ty, "A".into())
    };
    #[ir_core::ir_node(key = "toy.Boxed", parent = Type)]
    struct Boxed {
        size: Expr,
    }
    let function = |name: &str| Function::new([holder(name)].into(), int(0));
    assert_eq!(compare(&function("n"), &function("m")), "equal");
    assert_eq!(compare(&identity(&holder("n")), &identity(&holder("m"))), ".var.ty.size");
}

#[test]
fn a_field_may_define_for_equality_alone() {
    let shaped = |name: &str| Shaped::new([add(used(&var(name)), int(1))].into());
    assert_eq!(compare(&shaped("n"), &shaped("m")), "equal");
}

#[test]
fn an_inherited_definition_stays_one_in_an_order() {
    let sum = |var: Var| Sum::new(Binder::new(var.clone()), var.upcast());
    assert_eq!(compare(&sum(var("i")), &sum(var("j"))), "equal");
    assert_eq!(compare(&sum(var("i")), &sum(tensor("j", int(1)))), ".variable.ty");
}

#[test]
fn dag_nodes_must_be_shared_alike() {
    let mark = || Mark::new(int(1)).upcast::<ExprNode>();
    let shared = || {
        let mark = mark();
        add(mark.clone(), mark)
    };
    assert_eq!(compare(&shared(), &shared()), "equal");
    assert_eq!(compare(&add(mark(), mark()), &add(mark(), mark())), "equal");
    assert_eq!(compare(&shared(), &add(mark(), mark())), ".b");
}

#[test]
fn a_const_tree_equals_itself_without_a_look_inside() {
    let (x, y) = (var("x"), var("y"));
    let frozen = |var: &Var| Frozen::new(used(var)).upcast::<ExprNode>();
    let shared = frozen(&x);
    assert_eq!(compare(&bind(&x, int(0), shared.clone()), &bind(&y, int(0), shared)), "equal");
    let left = bind(&x, int(0), frozen(&x));
    assert_eq!(compare(&left, &bind(&y, int(0), frozen(&y))), "equal");
    assert_eq!(compare(&left, &bind(&y, int(0), frozen(&x))), ".body.inner");
}

#[test]
fn a_singleton_equals_only_itself() {
    assert_eq!(compare(&Op::new("f".into()), &Op::new("f".into())), "equal");
    assert_eq!(compare(&Op::new("f".into()), &Op::new("g".into())), "the root");
}

#[test]
fn an_unsupported_node_is_an_error_even_against_itself() {
    let holder = add(int(1), Secret::new().upcast());
    let refusal = "toy.Secret cannot be compared or hashed";
    let with_place = format!("{refusal} (in the toy.Secret at .b)");
    assert_eq!(message(Comparison::new().equal(&holder, &holder)), with_place);
    assert_eq!(message(Comparison::new().hash(&holder)), refusal);
    assert!(!structural_equal(&holder, &holder));
}

#[test]
fn maps_compare_by_key_in_any_order() {
    let map = |entries: &[(&str, i64)]| {
        dictionary(entries.iter().map(|(key, value)| ((*key).into(), (*value).into())))
    };
    let left = map(&[("a", 1), ("b", 2)]);
    assert_eq!(compare(&left, &map(&[("b", 2), ("a", 1)])), "equal");
    assert_eq!(compare(&left, &map(&[("b", 3), ("a", 1)])), r#"["b"]"#);
    assert_eq!(compare(&left, &map(&[("a", 1)])), r#"["b"] | [missing "b"]"#);
    assert_eq!(compare(&map(&[("a", 1)]), &left), r#"[missing "b"] | ["b"]"#);
}

#[test]
fn an_object_key_is_found_by_its_partner_or_its_identity() {
    let keyed = |key: Expr| call([]).with(Call::ATTRS, dictionary([(key.into_value(), 1.into())]));
    let defining = |var: Var| bind(&var, int(0), keyed(used(&var)).upcast());
    assert_eq!(compare(&defining(var("x")), &defining(var("y"))), "equal");
    let one = int(1);
    assert_eq!(compare(&keyed(one.clone()), &keyed(one.clone())), "equal");
    assert_eq!(compare(&keyed(one), &keyed(int(1))), ".attrs[toy.Int] | .attrs[missing toy.Int]");
}

#[test]
fn a_remembered_verdict_is_dropped_when_its_key_gets_a_partner() {
    let (x, y) = (var("x"), var("y"));
    let large = call(vec![int(0); 200]).with(Call::ATTRS, dictionary([(x.to_value(), 1.into())]));
    let around = |var: &Var| add(large.clone().upcast(), bind(var, int(0), large.clone().upcast()));
    let mismatch = Comparison::new().first_mismatch(&around(&x), &around(&y)).unwrap().unwrap();
    assert_eq!(mismatch.right.to_string(), r#".b.body.attrs[missing toy.Var "y"]"#);
}

#[test]
fn a_node_may_compare_values_that_it_makes_on_the_spot() {
    #[ir_core::ir_node(
        key = "toy.Reversed",
        equal_with = |a, b, equality| equality.field("items", &reversed(a), &b.items),
        hash_with = |_, _| (),
    )]
    struct Reversed {
        items: Array<Expr>,
    }
    fn reversed(node: &Reversed) -> Array<Expr> {
        node.items.iter().rev().cloned().collect()
    }
    let items = |value: i64| Array::from(vec![int(value); 200]);
    let (ones, twos) = (items(1), items(2));
    let left = Array::from([Reversed::new(ones.clone()), Reversed::new(twos)]);
    let right = Array::from([Reversed::new(ones.clone()), Reversed::new(ones)]);
    assert!(!structural_equal(&left, &right));
}

#[test]
fn small_differences_change_the_hash() {
    let (x, y) = (var("x"), var("y"));
    let within = |body: Expr| bind(&x, int(0), bind(&y, int(0), body));
    let mut programs = vec![within(used(&x)), within(used(&y)), real(0.0)];
    programs.extend((0..900).map(|at| add(int(at / 30), int(at % 30))));
    programs.extend((0..30).map(|length| call(vec![int(0); length]).upcast()));
    let hashes: std::collections::HashSet<u64> = programs.iter().map(structural_hash).collect();
    assert_eq!(hashes.len(), programs.len());
}
