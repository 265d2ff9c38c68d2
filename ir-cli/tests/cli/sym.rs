//! `irkit sym`.

use crate::support::{Folder, Ran, irkit};

fn batch(lines: &str) -> Ran {
    Folder::new().irkit_with_input(&["sym", "--batch", "-"], lines)
}

fn case(op: &str, facts: &str, query: &str) -> String {
    let vars = r#"{"i":"int32","j":"int32","u":"uint64","f":"float16"}"#;
    format!(r#"{{"id":"q","op":"{op}",{query},"facts":{facts},"vars":{vars}}}"#)
}

#[test]
fn each_query_gets_its_answer() {
    let facts = r#"[["range","j",0,8],["assume",["ge","i",0]]]"#;
    let fused = r#"["add",["mul","i",8],"j"]"#;
    let greatest = r#"["int","uint64",18446744073709551615]"#;
    let vector = r#"["select",["lt","i","j"],["ramp","i",2,4],["broadcast",["bitnot","j"],4]]"#;
    for (op, query, answer) in [
        ("simplify", format!(r#""expr":["floormod",{fused},8]"#), r#""j""#),
        ("simplify", r#""expr":["let","i",["add","i",1],["sub","i",1]]"#.into(), r#""i""#),
        ("simplify", format!(r#""expr":["max",["int","uint64",1],{greatest}]"#), greatest),
        ("simplify", format!(r#""expr":{vector}"#), vector),
        ("simplify", r#""expr":["sub","f","f"]"#.into(), r#"["sub","f","f"]"#),
        ("simplify", r#""expr":["float","float16",-1e9]"#.into(), r#"["float","float16","-inf"]"#),
        ("can_prove", format!(r#""expr":["ge",{fused},0]"#), "true"),
        ("can_prove", r#""expr":["gt",["add","u",["int","uint64",1]],"u"]"#.into(), "false"),
        ("const_int_bound", r#""expr":["sub","j",3]"#.into(), "[-3,4]"),
        ("const_int_bound", r#""expr":"u""#.into(), "[0,null]"),
        ("modular_set", r#""expr":["add",["mul","i",6],8]"#.into(), "[6,2]"),
        ("iter_map_simplify", format!(r#""exprs":[["floordiv",{fused},8],"j"]"#), r#"["i","j"]"#),
    ] {
        let output = batch(&case(op, facts, &query)).output();
        assert_eq!(output, format!("{{\"id\":\"q\",\"answer\":{answer}}}\n"), "{query}");
    }
}

#[test]
fn a_case_may_be_nested_deeply() {
    let depth = 20_000;
    let expr = format!(r#""expr":{}"f"{}"#, r#"["add","#.repeat(depth), r#","f"]"#.repeat(depth));
    let output = batch(&case("simplify", "[]", &expr)).output();
    assert_eq!(output.matches("add").count(), depth);
}

#[test]
fn a_bad_case_is_named_by_its_line() {
    for (line, message) in [
        ("[1]".into(), "expected a map"),
        (case("solve", "[]", r#""expr":1"#), "unknown op \"solve\""),
        (case("simplify", "[]", r#""exprs":[1]"#), "`expr` is missing"),
        (case("simplify", "[]", r#""expr":"k""#), "in `expr`: unknown variable \"k\""),
        (case("simplify", "[]", r#""expr":["add","i"]"#), "an operand is missing"),
        (case("simplify", "[]", r#""expr":["not",true,true]"#), "too many operands"),
        (case("simplify", "[]", r#""expr":["add","i","u"]"#), "different types"),
        (case("simplify", "[]", r#""expr":4294967296"#), "outside the range of int32"),
        (case("simplify", r#"[["bind",1,1]]"#, r#""expr":1"#), "in `facts`: a fact is"),
        (case("simplify", r#"[["bind","i",1],["bind","i",2]]"#, r#""expr":1"#), "already has"),
    ] {
        let ran = batch(&format!("\n{line}\n"));
        assert_eq!(ran.code, 2, "{line}");
        assert!(ran.stderr.contains(":2: ") && ran.stderr.contains(message), "{}", ran.stderr);
    }
}

#[test]
fn questions_in_the_text_form() {
    let rule = "(x & y) + (x | y) => x + y";
    let rows: [(&[&str], i32, &str); 8] = [
        (&["simplify", "(i * 8 + j) // 8", "--range", "j=0..8"], 0, "i"),
        (&["simplify", "n % 16", "--var", "n: int64", "--range", "n=0..16"], 0, "n"),
        (&["simplify", "-1 + i + 1"], 0, "i"),
        (&["simplify", "(a & b) + (a | b)", "--rule", rule], 0, "a + b"),
        (&["prove", "i * 4 + 3 < n", "--assume", "i < n // 4"], 0, "proved"),
        (&["prove", "j < 7", "--range", "j=0..8"], 1, "false at j = 7"),
        (&["prove", "1 < 0"], 1, "false"),
        (&["prove", "x == x", "--var", "x: float32"], 1, "not proved"),
    ];
    for (arguments, code, answer) in rows {
        let ran = irkit(&[&["sym"], arguments].concat());
        assert_eq!((ran.code, ran.stdout.trim_end()), (code, answer), "{}", ran.stderr);
    }
}

#[test]
fn a_bad_question_is_refused() {
    let rows: [(&[&str], &str); 6] = [
        (&[], "--batch"),
        (&["simplify", "i +"], "expected"),
        (&["simplify", "i", "--range", "i"], "NAME=BEGIN..END"),
        (&["simplify", "i", "--rule", "x +"], "at column 4"),
        (&["simplify", "i", "--rule", "x + 1 => x"], "the replacement is"),
        (&["prove", "1.5"], "should be a condition"),
    ];
    for (arguments, message) in rows {
        let ran = irkit(&[&["sym"], arguments].concat());
        assert!(ran.code == 2 && ran.stderr.contains(message), "{arguments:?}: {}", ran.stderr);
    }
}
