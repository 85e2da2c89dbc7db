use std::hint::black_box;

#[derive(Clone)]
#[repr(C)]
struct Body {
    mass: u64,
    rest: [u64; 7],
}

#[inline(never)]
fn load(count: u64) -> Vec<Body> {
    let mut bodies = Vec::new();
    for mass in 0..count {
        bodies.push(Body { mass, rest: [0; 7] }); // PUSH
    }
    bodies
}

#[inline(never)]
fn weigh(bodies: &[Body]) -> u64 {
    bodies.iter().map(|body| unsafe { std::ptr::read_volatile(&body.mass) }).sum()
}

fn main() {
    black_box(weigh(black_box(&load(black_box(5000)))));
}
