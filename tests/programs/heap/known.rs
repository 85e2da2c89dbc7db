#[inline(never)]
fn boxes() {
    for number in 0..100u64 {
        let block = Box::new(number);
        unsafe { std::ptr::read_volatile(&&*block) };
    }
}

#[inline(never)]
fn forget() {
    let bytes = vec![7u8; 5000];
    unsafe { std::ptr::read_volatile(&bytes.as_ptr()) };
    std::mem::forget(bytes);
}

fn main() {
    boxes();
    forget();
}
