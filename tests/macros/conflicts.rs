//! Mistakes that show only once the whole program is linked. They make every file operation in
//! this binary fail.

use framework::{NodeType, Ref, Value, ir_node, json};

#[ir_node(key = "clash.Same", open, crate = framework)]
struct First {
    #[ir(default)]
    size: i64,
}

#[ir_node(key = "clash.Other", former_keys = ["clash.Same"], crate = framework)]
struct Second;

#[ir_node(key = "clash.Child", parent = First, crate = framework)]
struct Child {
    size: i64,
}

#[ir_node(key = "clash.Bare", bare, crate = framework)]
struct Bare {
    inner: Ref<Second>,
}

#[test]
fn conflicts_are_reported_by_name() {
    let message = NodeType::check_all().unwrap_err().to_string();
    let expected = [
        "`macros::conflicts::Bare` is `bare`, so its field is a scalar, a string, an array or a \
         map, not clash.Other",
        "`macros::conflicts::Second` and `macros::conflicts::First` both have the type key \
         `clash.Same`",
        "`macros::conflicts::Child` declares the field `size`, which it inherits",
    ];
    assert_eq!(message, expected.join("; "));
    assert_eq!(json::to_string(&Value::none()).unwrap_err().to_string(), message);
    assert_eq!(json::from_str("{}").unwrap_err().to_string(), message);
}
