// Threads, a caught panic, and a child process that prints a backtrace.
use std::{collections::BTreeSet, env, panic, process::Command, thread};

#[inline(never)]
fn square(n: u64, modulus: u64) -> u64 {
    n * n % modulus
}

#[inline(never)]
fn trace_from_here() {
    panic!();
}

fn main() {
    if env::var_os("IS_CHILD").is_some() {
        trace_from_here();
    }
    let squares = |modulus| (0..100_000).map(|n| square(n, modulus)).collect::<BTreeSet<_>>();
    let workers = [10_007, 20_011].map(|modulus| thread::spawn(move || squares(modulus).len()));
    assert_eq!(workers.map(|worker| worker.join().unwrap()), [5_004, 10_006]);
    panic::set_hook(Box::new(|_| ()));
    assert!(panic::catch_unwind(trace_from_here).is_err());
    let mut child = Command::new(env::current_exe().unwrap());
    let ending = child.env("IS_CHILD", "").env("RUST_BACKTRACE", "1").output().unwrap();
    assert!(String::from_utf8_lossy(&ending.stderr).contains("trace_from_here"));
    println!("{:?}", ending.status.code());
}
