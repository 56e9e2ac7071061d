#include "textflag.h"

// func vfork(number, a1, a2, a3 uintptr) int64
TEXT ·vfork(SB), NOSPLIT|NOFRAME, $0-40
	MOVD	a1+8(FP), R0
	MOVD	a2+16(FP), R1
	MOVD	a3+24(FP), R2
	MOVD	$0, R3
	MOVD	$0, R4
	MOVD	number+0(FP), R8
	SVC
	MOVD	R0, ret+32(FP)
	RET
