//! A 128 x 128 x 128 matmul in the interpreter, beside the same loops in plain Rust.
#![forbid(unsafe_code)]

use std::hint::black_box;
use std::time::Duration;

use ir_bench::timing::thread_nanos;
use ir_core::{DType, Result, Value, text};
use ir_passes::interpret::{Argument, Limits, Outcome, Program, TensorData};

const N: usize = 128;

const MATMUL: &str = "
fn main(A: float32[128, 128], B: float32[128, 128], C: float32[128, 128]) {
    for i in 0..128 {
        for j in 0..128 {
            C[i, j] = 0.0
            for k in 0..128 {
                C[i, j] = C[i, j] + A[i, k] * B[k, j]
            }
        }
    }
}";

type Matrix = [[f32; N]; N];

#[inline(never)]
fn matmul(a: &Matrix, b: &Matrix, c: &mut Matrix) {
    for i in 0..N {
        for j in 0..N {
            c[i][j] = 0.0;
            for (k, row) in b.iter().enumerate() {
                c[i][j] += a[i][k] * row[j];
            }
        }
    }
}

/// The least CPU time of several runs.
fn best(mut work: impl FnMut()) -> Duration {
    let once = |_| {
        let start: i64 = thread_nanos();
        work();
        Duration::from_nanos(thread_nanos().abs_diff(start))
    };
    (0..15).map(once).min().unwrap_or_default()
}

fn tensor(matrix: &Matrix) -> Result<Argument> {
    TensorData::new(DType::FLOAT32, &[N, N], matrix.as_flattened().iter().copied()).map(Into::into)
}

fn main() -> Result<()> {
    let filled = |scale: f32| -> Matrix {
        std::array::from_fn(|i| std::array::from_fn(|j| ((i * N + j) as f32 * scale).sin()))
    };
    let (a, b, mut c): (Matrix, Matrix, Matrix) = (filled(0.3), filled(0.7), filled(1.1));
    let arguments: [Argument; 3] = [tensor(&a)?, tensor(&b)?, tensor(&c)?];
    let root: Value = text::parse(MATMUL)?;
    let interpret = || -> Result<Outcome> {
        Ok(Program::compile(&root, None)?.run(&arguments, &Limits::new())?)
    };

    let native: Duration = best(|| matmul(black_box(&a), black_box(&b), black_box(&mut c)));
    let outcome: Outcome = interpret()?;
    assert!(outcome.after[2] == tensor(&c)?, "the two products differ");
    let interpreted: Duration = best(|| drop(black_box(interpret())));
    println!("plain Rust   {native:>10.2?}");
    println!("interpreted  {interpreted:>10.2?}  ({} steps, translation included)", outcome.steps);
    println!("ratio        {:>10.1}", interpreted.div_duration_f64(native));
    Ok(())
}
