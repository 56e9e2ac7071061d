#include "textflag.h"

// func vfork(flags uintptr, pid *int32) int64
TEXT ·vfork(SB), NOSPLIT|NOFRAME, $0-24
	MOVQ	flags+0(FP), DI
	MOVQ	$0, SI
	MOVQ	pid+8(FP), DX
	MOVQ	$0, R10
	MOVQ	$0, R8
	MOVQ	$56, AX // clone
	// The child's calls overwrite this part of the stack, so the return address waits in a register.
	POPQ	R12
	SYSCALL
	PUSHQ	R12
	MOVQ	AX, ret+16(FP)
	RET
