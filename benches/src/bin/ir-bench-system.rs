//! The twin of the peer benchmark, with the system's allocator, as the peer has.

fn main() -> std::process::ExitCode {
    ir_bench::twin::main()
}
