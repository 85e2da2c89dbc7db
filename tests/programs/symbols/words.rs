struct Words(Vec<String>);

impl Words {
    #[inline(never)]
    fn longest(&self) -> usize {
        self.0.iter().map(|word| word.len()).max().unwrap_or(0)
    }
}

impl Drop for Words {
    #[inline(never)]
    fn drop(&mut self) {
        println!("{}", self.0.len());
    }
}

fn main() {
    println!("{}", Words(std::env::args().collect()).longest());
}
