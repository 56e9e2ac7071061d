#include "textflag.h"

#define SYS_write 1
#define SYS_rt_sigreturn 15

// The kernel calls this with the signal in DI, and restores every register afterwards.
TEXT handler<>(SB), NOSPLIT|NOFRAME, $0
	PUSHQ	DI
	MOVQ	·writeEnd(SB), DI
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

// func entryPoints() (handler, restorer uint64)
TEXT ·entryPoints(SB), NOSPLIT, $0-16
	LEAQ	handler<>(SB), AX
	MOVQ	AX, handler+0(FP)
	LEAQ	restorer<>(SB), AX
	MOVQ	AX, restorer+8(FP)
	RET
