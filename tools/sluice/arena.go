package main

// Where a C compiler is present, package net makes this a dynamic program, and glibc then maps and
// trims a 128 MB arena for each of the runtime's threads. One arena is plenty for looking up names.

/*
#include <malloc.h>

__attribute__((constructor)) static void share_one_arena(void) {
#ifdef M_ARENA_MAX
	mallopt(M_ARENA_MAX, 1);
#endif
}
*/
import "C"
