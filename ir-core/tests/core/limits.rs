//! Very deep and very shared graphs.

use ir_core::{
    Array, Comparison, Context, Error, Functor, ObjectMutator, ObjectVisitor, Order, Ref, Result,
    Value, json, map, strip_locations, structural_equal, structural_hash, walk,
};

use crate::toy::*;

const DEPTH: usize = 1_000_000;

pub(crate) fn on_small_stack(work: impl FnOnce() + Send + 'static) {
    std::thread::Builder::new().stack_size(2 << 20).spawn(work).unwrap().join().unwrap();
}

pub(crate) fn chain(depth: usize, bottom: Expr) -> Expr {
    let zero = int(0);
    (0..depth).fold(bottom, |chain, _| add(chain, zero.clone()))
}

/// Arrays and maps in turn, with no node among them.
pub(crate) fn containers(depth: usize) -> Value {
    let wrap = |inner: Value, level: usize| match level % 2 {
        0 => Array::from([inner]).into(),
        _ => dictionary([(0.into(), inner)]).into(),
    };
    (0..depth).fold(real(0.0).into_value(), wrap)
}

#[test]
fn a_deep_chain_saves_loads_compares_hashes_and_prints() {
    on_small_stack(|| {
        let original = chain(DEPTH, real(0.0));
        let loaded = json::from_str(&json::to_string(&original).unwrap()).unwrap();
        assert!(structural_equal(&original, &loaded));
        assert_eq!(structural_hash(&original), structural_hash(&loaded));
        assert_eq!(format!("{loaded:?}").matches("toy.Add(").count(), DEPTH);
    });
}

#[test]
fn a_deep_chain_is_rewritten_and_its_paths_are_short_to_show() {
    on_small_stack(|| {
        let mut original = chain(DEPTH, real(0.0));
        let raise = |node: &Ref<Real>| Some(real(node.value + 1.0));
        let copy = map(&original, Order::Post, raise).unwrap().changed().unwrap();
        let mismatch = Comparison::new().first_mismatch(&original, &copy).unwrap().unwrap();
        assert_eq!(mismatch.left.steps().len(), DEPTH + 1);
        assert!(map(&mut original, Order::Pre, raise).unwrap());
        let refuse = |node: &Ref<Real>| -> Result<()> { Err(Error::new(node.value)) };
        let error = walk(&original, Order::Pre, refuse).unwrap_err();
        assert_eq!((error.message(), error.path().steps().len()), ("1", DEPTH));
        assert!(error.to_string().len() < 200);
    });
}

#[test]
fn deep_containers_and_deep_types_have_no_limit_either() {
    on_small_stack(|| {
        let types = (0..50_000).fold(real(0.0), |inner, _| used(&tensor("A", inner)));
        for deep in [containers(100_000), types.into_value()] {
            let loaded = json::from_str(&json::to_string(&deep).unwrap()).unwrap();
            let mapping = Comparison::new().map_free_vars(true);
            assert!(mapping.equal(&deep, &loaded).unwrap());
            assert_eq!(mapping.hash(&deep).unwrap(), mapping.hash(&loaded).unwrap());
            assert_eq!(count::<Ref<Real>>(&deep), 1);
            assert!(strip_locations(&deep).unwrap().same_as(&deep));
            assert!(format!("{deep:?}").contains("toy.Real("));
        }
        assert!(map(&mut containers(100_000), Order::Post, |_: &Ref<Real>| Some(int(1))).unwrap());
    });
}

#[test]
fn a_functor_recurses_without_a_limit() {
    on_small_stack(|| {
        let depth: Functor<(), usize> = Functor::new().on(|_, _: &Expr, _| 0).unwrap();
        let depth = depth.on(|depth, node: &Ref<Add>, _| 1 + depth.call(&node.a, &mut ()).unwrap());
        assert_eq!(depth.unwrap().call(&chain(100_000, int(0)), &mut ()).unwrap(), 100_000);
    });
}

#[test]
fn sharing_that_doubles_costs_its_distinct_nodes() {
    let steps: [fn(Expr) -> Expr; 4] = [
        |inner| add(inner.clone(), inner),
        |inner| call([inner.clone(), inner]).upcast(),
        |inner| Frozen::new(add(inner.clone(), inner)).upcast(),
        |inner| {
            let attrs = dictionary([0, 1].map(|key| (key.into(), inner.clone().into_value())));
            call([]).with(Call::ATTRS, attrs).upcast()
        },
    ];
    for step in steps {
        let build = || {
            let x = var("x");
            let bottom = add(used(&x), real(0.0)).with(ExprNode::LOC, Some(Line::new(1)));
            bind(&x, int(0), (0..64).fold(bottom, |inner, _| step(inner))).into_value()
        };
        let doubled = build();
        let loaded = json::from_str(&json::to_string(&doubled).unwrap()).unwrap();
        for other in [build(), loaded, strip_locations(&doubled).unwrap()] {
            assert!(structural_equal(&doubled, &other));
            assert_eq!(structural_hash(&doubled), structural_hash(&other));
        }
        assert!(format!("{doubled:?}").len() < 100_000);
        let mut met = 0;
        let mut once = Context::new().once_per_node();
        once.walk(ObjectVisitor, &doubled, Order::Pre, |_: &Ref<Real>| met += 1).unwrap();
        let new = once.map(ObjectMutator, &doubled, Order::Post, |_: &Ref<Real>| Some(int(1)));
        assert!(met == 1 && !structural_equal(&doubled, &new.unwrap().changed().unwrap()));
    }
}

#[test]
fn two_sides_that_share_differently_compare_quickly() {
    // Each level has `width` equal nodes; left and right pick their children by different strides.
    let lattice = |width: usize, stride: usize| {
        let mut level: Vec<Expr> = (0..width).map(|_| int(0)).collect();
        for _ in 0..64 {
            let node = |at: usize| add(level[at].clone(), level[(at * stride + 1) % width].clone());
            level = (0..width).map(node).collect();
        }
        level[0].clone()
    };
    assert!(structural_equal(&lattice(499, 2), &lattice(503, 3)));
}
