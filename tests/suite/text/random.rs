//! Seeded damage to programs and to their texts.

use ir_core::testing::{Random, RandomValues};
use ir_core::text;
use ir_core::{DType, Field, Value, ValueRef, strip_locations};

use ir_passes::generate::Generator;

use super::{EVERYTHING, parse, round_trip};

/// More can be asked for with `IRKIT_TEXT_SEEDS`.
fn seeds(usual: u64) -> std::ops::Range<u64> {
    0..std::env::var("IRKIT_TEXT_SEEDS").map_or(usual, |count| count.parse().unwrap())
}

fn gather(value: &Value, all: &mut Vec<Value>) {
    if !all.iter().any(|known| known.same_as(value)) {
        all.push(value.clone());
        value
            .map_parts(|_, part| {
                gather(part, all);
                Ok(part.clone())
            })
            .unwrap();
    }
}

/// `node` with something from anywhere in the program in one field, which is seldom well-typed.
fn damaged(node: &Value, pool: &[Value], random: &mut Random) -> Value {
    let fields: Vec<_> = node.fields().filter(|(field, _)| !field.is_location()).collect();
    let (field, old) = *random.pick(&fields);
    let scalars = [
        0.into(),
        1.into(),
        (-1).into(),
        3.into(),
        (1i64 << 40).into(),
        1e300.into(),
        Value::none(),
        DType::VOID.into(),
        DType::UINT8.into(),
    ];
    let is_scalar = !matches!(old, ValueRef::Object(_));
    let mut candidate = || {
        if is_scalar && random.one_in(2) { random.pick(&scalars) } else { random.pick(pool) }
            .clone()
    };
    (0..300)
        .find_map(|_| node.with_field(field.name(), &candidate()).ok())
        .unwrap_or_else(|| node.clone())
}

fn replaced(value: &Value, old: &Value, new: &Value) -> Value {
    let inside = || value.map_parts(|_, part| Ok(replaced(part, old, new))).ok().flatten();
    if value.same_as(old) { new.clone() } else { inside().unwrap_or_else(|| value.clone()) }
}

#[test]
fn odd_programs_come_back() {
    let mut pool = Vec::new();
    gather(&strip_locations(&parse(EVERYTHING)).unwrap(), &mut pool);
    // An Op or a scope with other fields than its name would be a second object of that name.
    let is_plain = |value: &&Value| {
        value.fields().any(|(field, _)| !field.is_location()) && !value.node_type().is_bare()
    };
    let nodes: Vec<Value> = pool.iter().filter(is_plain).cloned().collect();
    let mut generic = 0;
    for seed in seeds(600) {
        let mut random = Random::new(seed);
        let mut root = random.pick(&nodes).clone();
        for _ in 0..=random.below(3) {
            let mut parts = Vec::new();
            gather(&root, &mut parts);
            let part = (*random.pick(&parts.iter().filter(is_plain).collect::<Vec<_>>())).clone();
            root = replaced(&root, &part, &damaged(&part, &pool, &mut random));
        }
        generic += usize::from(round_trip(&root.to_value()).contains("(ty: "));
    }
    assert!(generic > 50, "only {generic} programs needed the generic form");
}

#[test]
fn damaged_text_is_read_or_refused_with_a_place() {
    let pieces: Vec<&str> = EVERYTHING.split_inclusive(|c: char| !c.is_alphanumeric()).collect();
    let extra = [
        "@",
        "$1",
        "$1 := ",
        "&",
        "...",
        "`",
        "'",
        "é",
        "-",
        "@\"f\":1:1-1:2 ",
        "@ir.Expr: ",
        "as @ir.Var() ",
        "var ",
    ];
    let mut refused = 0;
    for seed in seeds(300) {
        let (mut random, mut pieces) = (Random::new(seed), pieces.clone());
        let (at, other) = (random.below(pieces.len()), *random.pick(&pieces));
        pieces[at] = *random.pick(&["", other, other, *Random::new(!seed).pick(&extra)]);
        match text::parse(&pieces.concat()) {
            Ok(value) if seed % 8 == 0 => drop(round_trip(&value)),
            Ok(_) => {}
            Err(error) => {
                assert!(
                    error.span().is_some() && error.to_string().contains('^'),
                    "seed {seed}: {error}"
                );
                refused += 1;
            }
        }
    }
    assert!(refused > 100, "only {refused} texts were refused");
}

#[test]
fn generated_programs_come_back_without_the_generic_form() {
    for seed in seeds(25) {
        let printed = round_trip(Generator::new().program(seed).unwrap().as_value());
        assert!(!printed.contains('@'), "seed {seed}:\n{printed}");
    }
}

#[test]
fn values_made_from_the_declarations_come_back() {
    for dialect in ["ir.", "prim.", "sym.", "tirx.", "s_tir.", "target.", "hooks."] {
        let values = RandomValues::of_dialect(dialect).unchecked();
        seeds(40).for_each(|seed| drop(round_trip(&values.value(seed).unwrap())));
    }
}
