#include "textflag.h"

// func vfork(number, a1, a2, a3 uintptr) int64
TEXT ·vfork(SB), NOSPLIT|NOFRAME, $0-40
	MOVQ	a1+8(FP), DI
	MOVQ	a2+16(FP), SI
	MOVQ	a3+24(FP), DX
	MOVQ	$0, R10
	MOVQ	$0, R8
	MOVQ	number+0(FP), AX
	// The child's calls overwrite this part of the stack, so the return address waits in a register.
	POPQ	R12
	SYSCALL
	PUSHQ	R12
	MOVQ	AX, ret+32(FP)
	RET
