#include "textflag.h"

// Both products keep each row's sums in registers. For each column they load
// its 16 inputs once, and add to each row its weight times those inputs.

// func multiply8AVX512(out *lanes, matrix *float32, in *lanes, columns int)
TEXT ·multiply8AVX512(SB), NOSPLIT, $0-32
	MOVQ out+0(FP), DI
	MOVQ matrix+8(FP), AX
	MOVQ in+16(FP), SI
	MOVQ columns+24(FP), CX
	LEAQ (CX*4), R8     // bytes in a row
	LEAQ (R8)(R8*2), R9 // bytes in three
	LEAQ (AX)(R8*4), BX // the fifth row
	VPXORD Z0, Z0, Z0
	VPXORD Z1, Z1, Z1
	VPXORD Z2, Z2, Z2
	VPXORD Z3, Z3, Z3
	VPXORD Z4, Z4, Z4
	VPXORD Z5, Z5, Z5
	VPXORD Z6, Z6, Z6
	VPXORD Z7, Z7, Z7

column:
	VMOVUPS (SI), Z8
	VFMADD231PS.BCST (AX), Z8, Z0
	VFMADD231PS.BCST (AX)(R8*1), Z8, Z1
	VFMADD231PS.BCST (AX)(R8*2), Z8, Z2
	VFMADD231PS.BCST (AX)(R9*1), Z8, Z3
	VFMADD231PS.BCST (BX), Z8, Z4
	VFMADD231PS.BCST (BX)(R8*1), Z8, Z5
	VFMADD231PS.BCST (BX)(R8*2), Z8, Z6
	VFMADD231PS.BCST (BX)(R9*1), Z8, Z7
	ADDQ $4, AX
	ADDQ $4, BX
	ADDQ $64, SI
	DECQ CX
	JNZ column

	VMOVUPS Z0, 0(DI)
	VMOVUPS Z1, 64(DI)
	VMOVUPS Z2, 128(DI)
	VMOVUPS Z3, 192(DI)
	VMOVUPS Z4, 256(DI)
	VMOVUPS Z5, 320(DI)
	VMOVUPS Z6, 384(DI)
	VMOVUPS Z7, 448(DI)
	VZEROUPPER
	RET

// func multiply4AVX2(out *lanes, matrix *float32, in *lanes, columns int)
TEXT ·multiply4AVX2(SB), NOSPLIT, $0-32
	MOVQ out+0(FP), DI
	MOVQ matrix+8(FP), AX
	MOVQ in+16(FP), SI
	MOVQ columns+24(FP), CX
	LEAQ (CX*4), R8     // bytes in a row
	LEAQ (R8)(R8*2), R9 // bytes in three
	VXORPS Y0, Y0, Y0
	VXORPS Y1, Y1, Y1
	VXORPS Y2, Y2, Y2
	VXORPS Y3, Y3, Y3
	VXORPS Y4, Y4, Y4
	VXORPS Y5, Y5, Y5
	VXORPS Y6, Y6, Y6
	VXORPS Y7, Y7, Y7

column:
	VMOVUPS (SI), Y8
	VMOVUPS 32(SI), Y9
	VBROADCASTSS (AX), Y10
	VFMADD231PS Y10, Y8, Y0
	VFMADD231PS Y10, Y9, Y1
	VBROADCASTSS (AX)(R8*1), Y10
	VFMADD231PS Y10, Y8, Y2
	VFMADD231PS Y10, Y9, Y3
	VBROADCASTSS (AX)(R8*2), Y10
	VFMADD231PS Y10, Y8, Y4
	VFMADD231PS Y10, Y9, Y5
	VBROADCASTSS (AX)(R9*1), Y10
	VFMADD231PS Y10, Y8, Y6
	VFMADD231PS Y10, Y9, Y7
	ADDQ $4, AX
	ADDQ $64, SI
	DECQ CX
	JNZ column

	VMOVUPS Y0, 0(DI)
	VMOVUPS Y1, 32(DI)
	VMOVUPS Y2, 64(DI)
	VMOVUPS Y3, 96(DI)
	VMOVUPS Y4, 128(DI)
	VMOVUPS Y5, 160(DI)
	VMOVUPS Y6, 192(DI)
	VMOVUPS Y7, 224(DI)
	VZEROUPPER
	RET

// func widen(into []float32, from []byte)
TEXT ·widen(SB), NOSPLIT, $0-48
	MOVQ into_base+0(FP), DI
	MOVQ into_len+8(FP), CX
	MOVQ from_base+24(FP), SI

eight:
	MOVOU     (SI), X0
	PXOR      X1, X1
	PXOR      X2, X2
	PUNPCKLWL X0, X1
	PUNPCKHWL X0, X2
	MOVOU     X1, (DI)
	MOVOU     X2, 16(DI)
	ADDQ      $16, SI
	ADDQ      $32, DI
	SUBQ      $8, CX
	JG        eight
	RET
