// Growing stacks, preemption by signals, garbage collection and a recovered fault.
package main

import (
	"fmt"
	"runtime"
)

type node struct{ left, right *node }

//go:noinline
func grow(depth int) *node {
	if depth == 0 {
		return &node{}
	}
	return &node{grow(depth - 1), grow(depth - 1)}
}

//go:noinline
func size(n *node) int {
	if n == nil {
		return 0
	}
	return 1 + size(n.left) + size(n.right)
}

func main() {
	go func() {
		for {
		}
	}()
	sizes, sum := make(chan int), 0
	for i := 0; i < 200; i++ {
		go func() { sizes <- size(grow(11)) }()
	}
	for i := 0; i < 200; i++ {
		sum += <-sizes
	}
	runtime.GC()
	defer func() { fmt.Println(sum, recover()) }()
	var missing *node
	fmt.Println(missing.left)
}
