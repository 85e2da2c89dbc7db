// Threads, a caught panic, a backtrace and a child process.
use std::{backtrace::Backtrace, collections::BTreeSet, panic, process::Command, thread};

#[inline(never)]
fn trace_from_here() -> String {
    Backtrace::force_capture().to_string()
}

fn main() {
    let squares = |modulus| (0..500_000u64).map(|n| n * n % modulus).collect::<BTreeSet<_>>();
    let workers = [10_007, 20_011].map(|modulus| thread::spawn(move || squares(modulus).len()));
    assert_eq!(workers.map(|worker| worker.join().unwrap()), [5_004, 10_006]);
    panic::set_hook(Box::new(|_| ()));
    assert!(panic::catch_unwind(|| panic!()).is_err());
    assert!(trace_from_here().contains("trace_from_here"));
    println!("{:?}", Command::new("echo").arg("child").output().unwrap());
}
