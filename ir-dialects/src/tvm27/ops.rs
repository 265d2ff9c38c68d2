//! The Ops of TVM 0.27, and their later names.

use std::sync::LazyLock;

use rustc_hash::FxHashMap;

/// Every Op that the release registers, outside Relax. It cannot load a file with another.
const KNOWN: &str = include_str!("ops.txt");

/// The old prefix, the new prefix, and what follows either.
const RENAMED: [(&str, &str, &str); 14] = [
    (
        "tirx.",
        "prim.",
        "acos acosh asin asinh assume atan atan2 atanh copysign cos cosh erf exp exp10 exp2 fabs \
         floor fma fmod hypot isnan ldexp log log10 log1p nearbyint nextafter popcount pow round \
         rsqrt sigmoid sin sinh sqrt tan tanh trunc",
    ),
    (
        "tirx.tvm_",
        "tirx.",
        "call_cpacked call_cpacked_lowered call_packed call_packed_lowered kernel_replace_point \
         stack_alloca stack_make_shape static_handle throw_last_error",
    ),
    (
        "tirx.tvm_",
        "tirx.gpu_",
        "fill_fragment load_matrix_sync mma_sync storage_sync store_matrix_sync thread_invariant \
         warp_activemask warp_shuffle warp_shuffle_down warp_shuffle_up warp_shuffle_xor",
    ),
    (
        "tirx.",
        "tirx.metal.",
        "cooperative_tensor_fill cooperative_tensor_load cooperative_tensor_multiply_accumulate \
         cooperative_tensor_store make_filled_simdgroup_matrix simdgroup_load \
         simdgroup_multiply_accumulate simdgroup_store",
    ),
    ("tirx.", "tirx.gpu_", "dp4a thread_return"),
    ("tirx.", "tirx.gpu_thread_", "filter"),
    ("tirx.", "tirx.gpu_active_thread_", "selector"),
    ("tirx.", "tirx.cuda.", "tensormap_encode_tiled"),
    ("tirx.vector", "tirx.vector_", "combine high low"),
    ("tirx.tvm_struct_", "tirx.abi_field_", "get set"),
    ("tirx.buffer_data", "tirx.tensor_data_ptr", ""),
    ("tirx.tvm_stack_make_array", "tirx.stack_make_dltensor", ""),
    ("tirx.TVMBackendAllocWorkspace", "tirx.alloc_workspace", ""),
    ("tirx.TVMBackendFreeWorkspace", "tirx.free_workspace", ""),
];

type Names = FxHashMap<String, String>;

fn renamings() -> impl Iterator<Item = (String, String)> {
    RENAMED.into_iter().flat_map(|(old, new, endings)| {
        endings.split(' ').map(move |ending| (format!("{old}{ending}"), format!("{new}{ending}")))
    })
}

/// The name here of an Op of TVM 0.27.
pub(super) fn new_name(old: &str) -> &str {
    static NEW: LazyLock<Names> = LazyLock::new(|| renamings().collect());
    NEW.get(old).map_or(old, String::as_str)
}

/// The name of an Op in TVM 0.27, if that has it.
pub(super) fn old_name(new: &str) -> Option<&'static str> {
    static OLD: LazyLock<Names> = LazyLock::new(|| {
        let kept = KNOWN.split_whitespace().map(|name| (name.to_owned(), name.to_owned()));
        kept.chain(renamings().map(|(old, new)| (new, old))).collect()
    });
    OLD.get(new).map(String::as_str)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn renaming_is_one_to_one_and_stays_within_the_release() {
        let known: Vec<&str> = KNOWN.split_whitespace().collect();
        assert_eq!(renamings().count(), 80);
        for (old, new) in renamings() {
            assert!(known.contains(&&*old) && !known.contains(&&*new), "{old} and {new}");
        }
        for name in known {
            assert_eq!(old_name(new_name(name)), Some(name));
        }
    }
}
