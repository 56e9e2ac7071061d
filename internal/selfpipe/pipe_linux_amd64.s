#include "textflag.h"

#define SYS_write 1
#define SYS_rt_sigreturn 15

GLOBL pipe<>(SB), NOPTR, $8

// The kernel calls this with the signal in DI, and restores every register afterwards.
TEXT handler<>(SB), NOSPLIT|NOFRAME, $0
	PUSHQ	DI
	MOVQ	pipe<>(SB), DI
	MOVQ	SP, SI
	MOVQ	$1, DX
	MOVQ	$SYS_write, AX
	SYSCALL
	POPQ	DI
	RET

TEXT restorer<>(SB), NOSPLIT|NOFRAME, $0
	MOVQ	$SYS_rt_sigreturn, AX
	SYSCALL
	INT	$3

// func prepare(writeEnd int) (handler, restorer uint64)
TEXT ·prepare(SB), NOSPLIT, $0-24
	MOVQ	writeEnd+0(FP), AX
	MOVQ	AX, pipe<>(SB)
	LEAQ	handler<>(SB), AX
	MOVQ	AX, handler+8(FP)
	LEAQ	restorer<>(SB), AX
	MOVQ	AX, restorer+16(FP)
	RET
