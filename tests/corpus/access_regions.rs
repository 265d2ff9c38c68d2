//! Where TVM detects the regions that a block declares, so does irkit.

use ir_core::{Order, Ref};
use ir_dialects::ir::TensorRegion;
use ir_dialects::s_tir::{SBlock, access_regions};
use ir_dialects::sym::Analyzer;
use ir_dialects::tirx;
use ir_tests::corpus;

fn agree(found: &[Ref<TensorRegion>], declared: &[Ref<TensorRegion>]) -> bool {
    let mut analyzer = Analyzer::new();
    let mut same = |(a, b): (&Ref<TensorRegion>, &Ref<TensorRegion>)| {
        a.source.same_as(&b.source)
            && a.region.len() == b.region.len()
            && a.region.iter().zip(&b.region).all(|(a, b)| {
                analyzer.can_prove_equal(&a.begin, &b.begin)
                    && analyzer.can_prove_equal(&a.extent, &b.extent)
            })
    };
    found.len() == declared.len() && found.iter().zip(declared).all(&mut same)
}

/// The names of the tensors, without the numbers that TVM's printer adds to tell them apart.
/// They are sorted, as TVM's order also depends on the loads in a block's declared regions.
fn stems<'a>(names: impl Iterator<Item = &'a str>) -> Vec<String> {
    let mut stems: Vec<String> =
        names.map(|name| name.chars().filter(|c| c.is_alphabetic()).collect()).collect();
    stems.sort();
    stems
}

#[test]
fn detected_regions_are_the_declared_ones() {
    let (mut blocks, mut compared, mut wrong) = (0, 0, Vec::new());
    for (name, path) in corpus::programs("tvm27/programs") {
        let expected = corpus::json(format!("tvm27/programs/{name}.expect.json"));
        let root = corpus::load(path);
        for (function_name, function) in tirx::functions(&root) {
            let key = if root.is::<tirx::Function>() { "" } else { function_name };
            let rows = expected["functions"][key]["blocks"].as_array().unwrap();
            let mut all = Vec::new();
            let note = |block: &Ref<SBlock>| all.push(block.clone());
            ir_core::walk(function, Order::Pre, note).unwrap();
            assert_eq!(all.len(), rows.len(), "{name}");
            for (block, row) in all.iter().zip(rows) {
                let place = format!("{name}, block {}", block.name_hint);
                let found =
                    access_regions(block).unwrap_or_else(|error| panic!("{place}: {error}"));
                blocks += 1;
                for (list, regions) in
                    [("reads", &found.reads), ("writes", &found.writes), ("opaque", &found.opaque)]
                {
                    let printed = row[list].as_array().unwrap().iter();
                    let theirs = stems(
                        printed.map(|text| text.as_str().unwrap().split('[').next().unwrap()),
                    );
                    let ours = stems(regions.iter().map(|region| region.source.name().unwrap()));
                    if ours != theirs {
                        wrong.push(format!("{place}: {list} name {ours:?}, and in TVM {theirs:?}"));
                    }
                }
                if row["same_as_declared"] == true {
                    let (reads, writes) = found.into_reads_and_writes();
                    compared += 1;
                    if !agree(&reads, &block.reads) || !agree(&writes, &block.writes) {
                        wrong.push(format!("{place}: not {} and {}", row["reads"], row["writes"]));
                    }
                }
            }
        }
    }
    println!("{blocks} blocks, {compared} of them compared with their declared regions");
    assert!(compared > 0 && wrong.is_empty(), "{} differ:\n{}", wrong.len(), wrong.join("\n"));
}
