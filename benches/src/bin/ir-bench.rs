//! The twin of the peer benchmark, with the allocator that `irkit` itself uses.

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    ir_bench::twin::main()
}
