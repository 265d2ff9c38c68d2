//! Damage to a file: to its bytes, its tokens, or its table of nodes.

use ir_core::testing::Random;
use serde_json::Value as Json;

use super::nonsense::{DTYPES, INTEGERS};

#[rustfmt::skip]
const FRAGMENTS: [&str; 24] = [
    "\"", "\\", "\\u{", "\\ud800", "{", "}", "(", ")", "[", "]", "<", ",", ":", "-", "..", "@", "#",
    "\n", "\r", "\t", "\u{1f980}", "1e999", "99999999999999999999999999999999999999999", "NaN",
];

/// Removes, repeats, moves or replaces a few short runs of `items`.
fn shuffle<T: Clone>(items: &mut Vec<T>, random: &mut Random, new: impl Fn(&mut Random) -> Vec<T>) {
    for _ in 0..*random.pick(&[1, 1, 1, 2, 4]) {
        let [start, other]: [usize; 2] = [(); 2].map(|()| random.below(items.len()));
        let end: usize = items.len().min(start + *random.pick(&[1, 1, 1, 2, 5, 20]));
        let run: Vec<T> = items[start..end].to_vec();
        match random.below(12) {
            0 => items.truncate(start),
            1 | 2 => drop(items.drain(start..end)),
            3 | 4 => drop(items.splice(other..other, run)),
            5 => drop(items.splice(start..start, vec![run; 300].concat())),
            6 | 7 if !items.is_empty() => items[start] = items[other].clone(),
            8 => drop(items.splice(start..start, new(random))),
            _ => drop(items.splice(start..end, new(random))),
        }
    }
}

pub(super) fn bytes(mut bytes: Vec<u8>, random: &mut Random) -> Vec<u8> {
    shuffle(&mut bytes, random, |random| match random.below(3) {
        0 => vec![random.next_u64() as u8],
        1 => vec![b'0' + random.below(10) as u8],
        _ => random.pick(&FRAGMENTS).as_bytes().to_vec(),
    });
    bytes
}

pub(super) fn tokens(text: &[u8], random: &mut Random) -> Vec<u8> {
    let in_word = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_' || !byte.is_ascii();
    let mut tokens: Vec<Vec<u8>> =
        text.chunk_by(|a, b| in_word(a) && in_word(b) || *b == b' ').map(<[u8]>::to_vec).collect();
    let new = |random: &mut Random| match random.below(3) {
        0 => random.pick(&INTEGERS).to_string(),
        1 => (*random.pick(&DTYPES)).to_owned(),
        _ => (*random.pick(&FRAGMENTS)).to_owned(),
    };
    shuffle(&mut tokens, random, |random| vec![new(random).into_bytes()]);
    tokens.concat()
}

/// None if the file is not standard JSON, as when it holds a NaN.
pub(super) fn graph(file: &[u8], random: &mut Random) -> Option<Vec<u8>> {
    let mut graph: Json = serde_json::from_slice(file).ok()?;
    let nodes: Vec<Json> = graph["nodes"].as_array()?.clone();
    for _ in 0..*random.pick(&[1, 1, 1, 2, 3]) {
        let at: usize = random.below(nodes.len());
        let node: &mut Json = graph["nodes"].get_mut(at)?;
        match (random.below(12), &mut node["data"]) {
            (0, _) => node["type"] = random.pick(&nodes)["type"].clone(),
            (1, _) => *node = nodes[random.below(at)].clone(),
            (2, _) => graph["root_index"] = at.into(),
            (3, Json::Object(fields)) => {
                let name: String = fields.keys().nth(random.below(fields.len()))?.clone();
                fields.remove(&name);
            }
            (3..=6, Json::Array(items)) => {
                shuffle(items, random, |random| vec![random.below(at).into()])
            }
            (_, Json::Object(fields)) => {
                let position: usize = random.below(fields.len());
                vary(fields.values_mut().nth(position)?, &nodes[..at], random);
            }
            (_, Json::Array(items)) if !items.is_empty() => {
                let position: usize = random.below(items.len());
                vary(&mut items[position], &nodes[..at], random);
            }
            (_, data) => vary(data, &[], random),
        }
    }
    serde_json::to_vec(&graph).ok()
}

/// An integer may be an index. If so, it mostly moves to a node that starts with the same fields.
fn vary(cell: &mut Json, earlier: &[Json], random: &mut Random) {
    let family = |node: &Json| {
        let is_type: bool = node["type"].as_str().is_some_and(|key| key.ends_with("Type"));
        let has = |field: &str| node["data"].get(field).is_some();
        (is_type, has("ty"), has("loc") || has("span"), node["data"].is_array())
    };
    let target: Option<&Json> = cell.as_u64().and_then(|index| earlier.get(index as usize));
    *cell = match (target, random.below(10)) {
        (_, 0) => random
            .pick(&[Json::Null, true.into(), 0.5.into(), "x".into(), Json::Array(Vec::new())])
            .clone(),
        (Some(_), 1 | 2) => random.below(earlier.len() + 2).into(),
        (Some(target), 3..9) => {
            let alike: Vec<usize> =
                (0..earlier.len()).filter(|at| family(&earlier[*at]) == family(target)).collect();
            (*random.pick(&alike)).into()
        }
        _ if cell.is_string() => (*random.pick(&DTYPES)).into(),
        _ => (*random.pick(&INTEGERS)).into(),
    };
}
