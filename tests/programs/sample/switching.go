// Spends its time in a leaf without a frame, and on the stack of Go's runtime.
package main

import (
	"runtime"
	"syscall"
)

//go:noinline
func leaf(steps int) (sum int) {
	for i := 0; i < steps; i++ {
		sum += i * i
	}
	return
}

//go:noinline
func callsLeaf() int { return leaf(200000) + 1 }

//go:noinline
func callsRuntime() {
	var trace [4000]byte
	for i := 0; i < 30; i++ {
		runtime.Stack(trace[:], false)
	}
}

func main() {
	for usage := (syscall.Rusage{}); usage.Utime.Nano() < 2e8; syscall.Getrusage(0, &usage) {
		callsLeaf()
		callsRuntime()
	}
}
