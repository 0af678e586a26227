#include "textflag.h"

// ROW adds a row's next weight times the inputs in V16 to V19 to its sums.
#define ROW(row, weight, a, b, c, d) \
	VLD1R.P 4(row), [weight.S4]  \
	VFMLA   V16.S4, weight.S4, a.S4 \
	VFMLA   V17.S4, weight.S4, b.S4 \
	VFMLA   V18.S4, weight.S4, c.S4 \
	VFMLA   V19.S4, weight.S4, d.S4

#define CLEAR(a, b, c, d) \
	VEOR a.B16, a.B16, a.B16 \
	VEOR b.B16, b.B16, b.B16 \
	VEOR c.B16, c.B16, c.B16 \
	VEOR d.B16, d.B16, d.B16

// func multiply4NEON(out *lanes, matrix *float32, in *lanes, columns int)
TEXT ·multiply4NEON(SB), NOSPLIT, $0-32
	MOVD out+0(FP), R0
	MOVD matrix+8(FP), R4
	MOVD in+16(FP), R1
	MOVD columns+24(FP), R2
	ADD  R2<<2, R4, R5
	ADD  R2<<2, R5, R6
	ADD  R2<<2, R6, R7
	CLEAR(V0, V1, V2, V3)
	CLEAR(V4, V5, V6, V7)
	CLEAR(V8, V9, V10, V11)
	CLEAR(V12, V13, V14, V15)

column:
	VLD1.P 64(R1), [V16.S4, V17.S4, V18.S4, V19.S4]
	ROW(R4, V20, V0, V1, V2, V3)
	ROW(R5, V21, V4, V5, V6, V7)
	ROW(R6, V22, V8, V9, V10, V11)
	ROW(R7, V23, V12, V13, V14, V15)
	SUBS $1, R2
	BNE  column

	VST1.P [V0.S4, V1.S4, V2.S4, V3.S4], 64(R0)
	VST1.P [V4.S4, V5.S4, V6.S4, V7.S4], 64(R0)
	VST1.P [V8.S4, V9.S4, V10.S4, V11.S4], 64(R0)
	VST1.P [V12.S4, V13.S4, V14.S4, V15.S4], 64(R0)
	RET

// func widen(into []float32, from []byte)
TEXT ·widen(SB), NOSPLIT, $0-48
	MOVD into_base+0(FP), R0
	MOVD into_len+8(FP), R2
	MOVD from_base+24(FP), R1
	VEOR V3.B16, V3.B16, V3.B16

eight:
	VLD1.P 16(R1), [V0.H8]
	VZIP1  V0.H8, V3.H8, V1.H8
	VZIP2  V0.H8, V3.H8, V2.H8
	VST1.P [V1.S4, V2.S4], 32(R0)
	SUBS   $8, R2
	BGT    eight
	RET
