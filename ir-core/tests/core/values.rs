//! Arrays, maps, strings and scalars.

use ir_core::{Array, BigInt, DType, Field, Map, Ref, Str, Value};

use crate::toy::*;

#[test]
fn setting_an_item_copies_only_a_shared_array() {
    let mut array = Array::from([int(1), int(2)]);
    let (address, before) = (array.as_value().address(), array.clone());
    array.set(0, real(3.0));
    assert_eq!([outline(&before), outline(&array)], ["1 2", "Real 2"]);
    assert_eq!(before.as_value().address(), address);
    let address = array.as_value().address();
    array.set(1, add(int(4), int(5)));
    assert_eq!((array.as_value().address(), count::<Ref<Add>>(&array)), (address, 1));
}

#[test]
#[should_panic = "item 0 of an array of 0"]
fn setting_an_item_out_of_range_panics() {
    Array::new().set(0, int(1));
}

#[test]
fn maps_keep_their_order_at_any_size() {
    for size in [0_i64, 1, 8, 9, 10, 100] {
        let key = |number: i64| Str::from(format!("k{number}"));
        let map: Map<Str, Value> = (0..size).rev().map(|at| (key(at), at.into())).collect();
        let values = |map: &Map<Str, Value>| -> Vec<i64> {
            map.iter().map(|(_, value)| value.cast().unwrap()).collect()
        };
        let mut expected: Vec<i64> = (0..size).rev().collect();
        assert_eq!(values(&map), expected);
        assert!((0..size).all(|at| map.get_str(&key(at)) == Some(&at.into())));
        assert_eq!(map.get(&key(size)), None);
        assert_eq!(values(&map.without(&key(size - 1))), expected[expected.len().min(1)..]);
        expected.splice(..expected.len().min(1), [-1]);
        assert_eq!(values(&map.with(key(size - 1), (-1).into())), expected);
    }
}

#[test]
fn keys_of_different_kinds_stay_apart() {
    let keys: [Value; 6] =
        [1.into(), true.into(), 1.0.into(), "1".into(), int(1).into_value(), int(1).into_value()];
    let map = dictionary(keys.iter().cloned().zip((0..).map(Value::from)));
    assert_eq!((map.len(), map.get(&1.0.into())), (6, Some(&2.into())));
    assert_eq!(map.get(&int(1).into_value()), None);
}

#[test]
fn strings_hold_any_text() {
    for text in ["", "a", "\0", "naïve 🦀", &"x".repeat(5000)] {
        assert_eq!(Value::from(text).as_str(), Some(text));
        assert_eq!(Value::from(text).cast::<Str>().unwrap(), text);
    }
    assert!(Str::new("a") < Str::new("b"));
}

#[test]
fn scalars_convert_only_without_loss_of_kind() {
    assert_eq!(Value::from(3).cast::<f64>().unwrap(), 3.0);
    assert_eq!(Value::from(true).cast::<i64>().unwrap(), 1);
    assert_eq!(Value::none().cast::<Option<i64>>().unwrap(), None);
    assert_eq!(message(Value::from(3.0).cast::<i64>()), "expected int, but found 3.0");
    assert!(Value::from(256).cast::<u8>().is_err() && Value::from(-1).cast::<u32>().is_err());
    assert_eq!(Value::from(4).cast::<Kind>().unwrap(), Kind::Parallel);
    let refusal = "expected Kind, one of 0 (Serial), 4 (Parallel), but found 1";
    assert_eq!(message(Value::from(1).cast::<Kind>()), refusal);
}

#[test]
fn big_integers_have_one_form() {
    let parsed = |text: &str| text.parse::<BigInt>().unwrap();
    assert_eq!(parsed("+00018446744073709551615"), BigInt::from(u64::MAX));
    assert_eq!(parsed("-0000000000000000000000000"), BigInt::from(0));
    assert_eq!(BigInt::from(i128::from(i64::MIN)).to_value().type_key(), "int");
    assert_eq!(BigInt::from(i128::MIN).to_i128(), Some(i128::MIN));
    assert_eq!(BigInt::from(u128::MAX).to_i128(), None);
    assert!(["", "-", "1e3", "--1", " 1"].iter().all(|text| text.parse::<BigInt>().is_err()));
}

#[test]
fn dtypes_print_as_they_parse() {
    let same =
        ["bool", "boolx4", "uint1", "bfloat16x2", "float8_e4m3fn", "float32xvscalex4", "void"];
    let respelled = [("int", "int32"), ("bool8", "bool"), ("int32x1", "int32"), ("", "void")];
    for (text, printed) in same.map(|text| (text, text)).into_iter().chain(respelled) {
        assert_eq!(text.parse::<DType>().unwrap().to_string(), printed);
    }
    for text in ["int0", "int256", "int32x0", "int32x", "int+8", "x4", "float32xvscalex1", "é"] {
        assert!(text.parse::<DType>().is_err(), "{text}");
    }
}
