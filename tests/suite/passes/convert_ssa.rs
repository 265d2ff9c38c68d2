use ir_core::{Map, Ref};
use ir_dialects::ir::{ExprNode, GlobalVar, IRModule};
use ir_dialects::tirx::functions;
use ir_passes::ConvertSsa;

use super::*;

#[test]
fn each_kind_of_definition_is_renamed_with_its_uses() {
    let body = r#"
        let n = x + 1
        let T = alloc_tensor(int32[n])
        for i in 0..n attrs {hint: i} { T[i] = (let t = i + 1 in t * t) }
        with tirx.launch_thread("threadIdx.x", 8) as tx: int32 {
            scope_id lane = lane_id()
            A[tx] = lane
        }
        block "b" {
            spatial v in 0..4 = x
            alloc U: int32[n]
            match<s: int32> W: int32[6; strides: [s], offset: 0] = B[v, 0..6]
            U[v] = W[v] + s
        }"#;
    check_value(&ConvertSsa, twice(&function(body)), &function(&body.repeat(2)));
    check_kept(&ConvertSsa, &body.repeat(2));
}

#[test]
fn a_function_that_occurs_twice_gets_its_own_parameters_and_type() {
    let module = parse("fn f<n: int32>(A: int32[n]) { A[0] = n }");
    let shared = functions(&module)[0].1.clone();
    let entries = ["f", "g"].map(|name| (GlobalVar::new(name.into()), shared.clone().upcast()));
    let mut root = IRModule::new(Map::from_iter(entries)).unwrap().into_value();
    assert_eq!(check_well_formed(&root).errors().len(), 2);
    assert!(ConvertSsa.run(&mut root, &PassContext::new()).unwrap());
    assert!(check_well_formed(&root).is_ok());
    let [(_, first), (_, second)] = functions(&root)[..] else { panic!() };
    assert!(first.same_as(&shared));
    let typed: &Ref<ExprNode> = second.upcast_ref();
    let variables = ir_core::free_variables::<ir_dialects::ir::VarNode>;
    assert_eq!(variables(&typed.ty), variables(&second.params[0].ty));
}
