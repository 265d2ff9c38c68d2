//! Panics, threads and drops. CI also runs these under valgrind.

use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::Arc;

use ir_core::{
    Array, DType, Edit, Mutate, Mutator, Order, Ref, Result, Rewrite, Value, ir_mutator, ir_node,
    json, map, mutate, structural_equal, structural_hash,
};

use crate::limits::{chain, containers, on_small_stack};
use crate::random::{Programs, variables};
use crate::toy::*;

/// Counts as an owner of its token for as long as it lives.
#[ir_node(key = "toy.Counted", parent = Expr, visit = [])]
struct Counted {
    #[ir(skip)]
    token: Arc<()>,
}

fn counted(token: &Arc<()>) -> Expr {
    let mut node = Counted::clone(&Counted::new());
    node.token = token.clone();
    Ref::new(node).upcast()
}

/// A panic without the message and the backtrace.
fn unwind() -> ! {
    resume_unwind(Box::new(()))
}

fn panics<R>(work: impl FnOnce() -> R) -> bool {
    catch_unwind(AssertUnwindSafe(work)).is_err()
}

#[test]
fn a_panic_at_any_point_of_a_rewrite_leaves_a_whole_tree_and_leaks_nothing() {
    let token = Arc::new(());
    let build = || {
        let attrs = dictionary([("k".into(), Array::from([int(1), int(2)]).into())]);
        let inner = call([int(3), add(int(4), counted(&token)), int(5)]).with(Call::ATTRS, attrs);
        let body = [eval(inner.upcast()), trace(int(6), int(7), int(8)).upcast()];
        repeat(&tensor("A", int(9)), int(10), body).with(Loop::STEP, Some(int(11)))
    };
    for (allowed, share) in (0..11).flat_map(|allowed| [(allowed, false), (allowed, true)]) {
        let (mut root, remaining) = (build(), Cell::new(allowed));
        let other_owner = share.then(|| root.clone());
        let hook = |node: &mut Edit<Int>, _: &mut Rewrite| {
            node.set(Int::VALUE, 0);
            remaining.set(if remaining.get() == 0 { unwind() } else { remaining.get() - 1 });
            Some(add(real(0.0), counted(&token)))
        };
        assert!(panics(|| mutate(&mut root, hook)));
        assert_eq!(count::<Ref<Real>>(&root) + count::<Ref<Int>>(&root), 11);
        assert!(other_owner.is_none_or(|owner| outline(&owner) == outline(&build())));
        drop(root);
        assert_eq!(Arc::strong_count(&token), 1, "a leak after {allowed} hooks");
    }
}

#[test]
fn a_panic_unwinds_through_stack_segments() {
    on_small_stack(|| {
        let mut root = chain(20_000, real(0.0));
        assert!(panics(|| map(&mut root, Order::Post, |_: &Ref<Real>| -> Option<Expr> {
            unwind()
        })));
        assert!(map(&mut root, Order::Post, |_: &Ref<Real>| Some(int(1))).unwrap());
    });
}

#[test]
fn a_hook_may_catch_a_panic_from_below_and_go_on() {
    struct Tolerant(Vec<i64>);
    #[ir_mutator]
    impl Tolerant {
        fn eval(&mut self, node: &mut Edit<Eval>, cx: &mut Mutate<Self>) -> Result<()> {
            assert!(panics(|| cx.descend(self, node)));
            cx.mutate(self, &chain(5_000, int(2))).map(drop)
        }

        fn int(&mut self, node: &mut Edit<Int>, _: &mut Mutate<Self>) -> Result<()> {
            self.0.extend((node.value != 0).then_some(node.value));
            if node.value == 1 { unwind() } else { Ok(()) }
        }
    }
    let mut tolerant = Tolerant(Vec::new());
    assert!(!tolerant.mutate(&mut seq([eval(chain(5_000, int(1))), eval(int(1))])).unwrap());
    assert_eq!(tolerant.0, [1, 2, 1, 2]);
}

#[test]
fn threads_share_read_and_rewrite_one_tree() {
    let vars = variables();
    let mut programs = Programs::new(7, 7, &vars);
    let body = call((0..8).map(|_| programs.expr(4)).collect::<Vec<_>>());
    drop(programs);
    let token = Arc::new(());
    let root = Function::new(vars.into(), add(body.upcast(), counted(&token)));
    let (saved, hash) = (json::to_string(&root).unwrap(), structural_hash(&root));
    let threads = [0, 1, 2, 3].map(|number| {
        let (shared, saved) = (root.clone(), saved.clone());
        std::thread::spawn(move || {
            for _ in 0..5 {
                let mut own = shared.clone();
                let retype = |node: &mut Edit<Int>, _: &mut Rewrite| {
                    node.set(ExprNode::TY, scalar(DType::INT8.with_lanes(2 + number).unwrap()));
                };
                assert!(mutate(&mut own, retype).unwrap() && !structural_equal(&own, &shared));
                assert_eq!(
                    (&json::to_string(&shared).unwrap(), structural_hash(&shared)),
                    (&saved, hash)
                );
            }
        })
    });
    drop(root);
    threads.into_iter().for_each(|thread| thread.join().unwrap());
    assert_eq!(Arc::strong_count(&token), 1);
}

#[test]
fn deep_drops_free_everything() {
    on_small_stack(|| {
        let token = Arc::new(());
        let branches: Vec<Expr> = (0..4).map(|_| chain(10_000, counted(&token))).collect();
        drop((chain(63, call(branches).upcast()), containers(20_000)));
        assert_eq!(Arc::strong_count(&token), 1);
    });
}

#[test]
fn a_tree_may_be_walked_and_dropped_while_its_thread_ends() {
    struct Last(Value, Arc<()>);
    impl Drop for Last {
        fn drop(&mut self) {
            assert_eq!(count::<Ref<Counted>>(&self.0), Arc::strong_count(&self.1) - 2);
        }
    }
    thread_local!(static LAST: Cell<Option<Last>> = const { Cell::new(None) });
    let token = Arc::new(());
    let moved = token.clone();
    on_small_stack(move || {
        let root = chain(5_000, counted(&moved)).into_value();
        LAST.set(Some(Last(root.clone(), moved)));
        assert_eq!(count::<Ref<Counted>>(&root), 1);
    });
    assert_eq!(Arc::strong_count(&token), 1);
}

#[test]
fn a_panic_in_a_destructor_leaves_the_rest_to_be_freed() {
    #[derive(Clone, Default)]
    struct Bomb;
    impl Drop for Bomb {
        fn drop(&mut self) {
            unwind()
        }
    }
    #[ir_node(key = "toy.Explosive", parent = Expr)]
    struct Explosive {
        #[ir(skip)]
        bomb: Bomb,
    }
    let token = Arc::new(());
    for depth in [0, 60, 64, 200] {
        let explosive = Explosive::new();
        let Bomb = &explosive.bomb;
        let items = [chain(100, counted(&token)), explosive.upcast(), counted(&token)];
        assert!(panics(|| drop(chain(depth, call(items).upcast()))));
        assert_eq!(Arc::strong_count(&token), 1, "a leak at depth {depth}");
    }
}
