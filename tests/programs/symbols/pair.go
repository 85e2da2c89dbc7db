package main

var sink int

func square(i int) int { return i * i }

//go:noinline
func one(n int) int {
	s := 0
	for i := 0; i < n; i++ {
		s += square(i) % 7
	}
	return s
}

func main() {
	for k := 0; k < 20; k++ {
		sink += one(1000)
	}
}
