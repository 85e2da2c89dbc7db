// One thread waits for each of the standard library's locks, and two for the read-write lock.
use std::sync::{Condvar, Mutex, RwLock};
use std::{thread, time::Duration};

static TOTAL: Mutex<u64> = Mutex::new(0);
static PRICES: RwLock<u64> = RwLock::new(0);
static IS_READY: Mutex<bool> = Mutex::new(false);
static READY: Condvar = Condvar::new();

fn main() {
    let held = (TOTAL.lock().unwrap(), PRICES.write().unwrap());
    let threads = [
        thread::spawn(|| *TOTAL.lock().unwrap() += 1), // WAITS
        thread::spawn(|| *PRICES.write().unwrap() += 1),
        thread::spawn(|| drop(PRICES.read().unwrap())),
        thread::spawn(|| drop(READY.wait_while(IS_READY.lock().unwrap(), |is| !*is))),
    ];
    thread::sleep(Duration::from_millis(300));
    drop(held);
    *IS_READY.lock().unwrap() = true;
    READY.notify_one();
    for thread in threads {
        thread.join().unwrap();
    }
}
