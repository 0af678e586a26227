package runcode

import (
	"context"
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/tetratelabs/wazero/api"
)

// This file fixes two things in the QuickJS module before it is compiled. The
// sandbox's walls depend on neither, since wazero validates the result.
//
// Compiled WebAssembly must return to Go now and then, or nothing can stop it,
// and Go's collector cannot pause it. wazero's own way is to return on every
// pass of every loop, which makes QuickJS several times slower. QuickJS's own
// interrupts miss its native loops. So the module is rewritten to count passes,
// and to call checkpoint only when the count runs out.
//
// The module's C stack is 64 KB, or under 200 JavaScript calls, and overflows
// unchecked into its static data. So it gets a larger one, which traps when full.

const (
	passesPerCheckpoint = 1000

	// checkpointImport is replaced by checkpoint. Taking over an import that a
	// sandbox without files never needs saves renumbering every function.
	checkpointImport = "fd_close"

	// The new stack lies after the memory that the module declares, which is all
	// that its allocator takes without growing it. Its lowest page is left for
	// leaf functions, which use the stack without moving its pointer.
	stackPages = 64
)

// checkpoint ends the call into the sandbox once its context is done.
func checkpoint(ctx context.Context, stack []uint64) {
	if err := ctx.Err(); err != nil {
		panic(err) // wazero returns it from the call
	}
	const badDescriptor = 8
	stack[0] = api.EncodeU32(badDescriptor)
}

// From the WebAssembly binary format.
const (
	headerBytes = 8

	importSection = 2
	memorySection = 5
	globalSection = 6
	codeSection   = 10

	opTrap      = 0x00
	opLoop      = 0x03
	opIf        = 0x04
	opEnd       = 0x0b
	opCall      = 0x10
	opDrop      = 0x1a
	opGlobalGet = 0x23
	opGlobalSet = 0x24
	opConst     = 0x41
	opIsZero    = 0x45
	opIsLess    = 0x48
	opSubtract  = 0x6b
	opExtended  = 0xfc

	extendedCopy = 10
	extendedFill = 11

	typeNone = 0x40
	typeI32  = 0x7f
	mutable  = 1

	// The linker makes this the first global.
	stackPointer = 0
)

// rewrite returns the fixed module. It is for the one module that is pinned in
// go.mod, and panics on an instruction that this does not use. After an upgrade,
// TestEndlessCodeIsStopped and TestRecursion show whether it still holds.
func rewrite(wasm []byte) []byte {
	refill := constant(passesPerCheckpoint)
	var call, countDown, stackTop, checkStack []byte

	module := reader(wasm)
	rewritten := slices.Clone(module.bytes(headerBytes))
	for len(module) > 0 {
		id, section := module.bytes(1)[0], module.sized()
		switch id {
		case importSection:
			call = slices.Concat([]byte{opConst, 0, opCall}, number(section.importIndex(checkpointImport)), []byte{opDrop})
		case memorySection:
			head, pages := section.bytes(2), section.number() // one memory, with no maximum
			stackTop = constant((pages + stackPages) * wasmPageBytes)
			checkStack = slices.Concat([]byte{opGlobalGet, stackPointer}, constant((pages+1)*wasmPageBytes), []byte{opIsLess, opIf, typeNone, opTrap, opEnd})
			section = slices.Concat(head, number(pages+stackPages))
		case globalSection:
			counter := section.number() // the new global comes last
			pointerType := section.bytes(2)
			section.instruction() // the stack pointer's first value
			get, set := append([]byte{opGlobalGet}, number(counter)...), append([]byte{opGlobalSet}, number(counter)...)
			countDown = slices.Concat(get, []byte{opConst, 1, opSubtract}, set, get, []byte{opIsZero, opIf, typeNone}, refill, set, call, []byte{opEnd})
			section = slices.Concat(number(counter+1), pointerType, stackTop, []byte(section), []byte{typeI32, mutable}, refill, []byte{opEnd})
		case codeSection:
			functions := number(section.number())
			for len(section) > 0 {
				functions = appendSized(functions, rewriteFunction(section.sized(), countDown, call, checkStack))
			}
			section = functions
		}
		rewritten = appendSized(append(rewritten, id), section)
	}
	return rewritten
}

// rewriteFunction starts each loop with countDown. A bulk copy or fill can take
// as long as millions of passes, so it is followed by a call of its own. Each
// move of the stack pointer is followed by checkStack.
func rewriteFunction(body reader, countDown, call, checkStack []byte) []byte {
	rewritten := make([]byte, 0, 2*len(body))
	pending := body
	body.skipNumbers(2 * body.number()) // the locals
	for len(body) > 0 {
		var extra []byte
		start := body
		switch op, extended := body.instruction(); {
		case op == opGlobalSet && start[1] == stackPointer:
			extra = checkStack
		case op == opLoop:
			extra = countDown
		case extended == extendedCopy, extended == extendedFill:
			extra = call
		default:
			continue
		}
		rewritten = append(append(rewritten, pending[:len(pending)-len(body)]...), extra...)
		pending = body
	}
	return append(rewritten, pending...)
}

func number(n int) []byte { return binary.AppendUvarint(nil, uint64(n)) }

// constant pushes n, which is not negative. Constants are signed, so a last byte
// with its sign bit set needs another after it.
func constant(n int) []byte {
	code := append([]byte{opConst}, number(n)...)
	if last := len(code) - 1; code[last]&0x40 != 0 {
		code[last] |= 0x80
		code = append(code, 0)
	}
	return code
}

func appendSized(to, content []byte) []byte {
	return append(append(to, number(len(content))...), content...)
}

// reader is what remains of a part of a module.
type reader []byte

func (r *reader) bytes(n int) []byte {
	taken := (*r)[:n]
	*r = (*r)[n:]
	return taken
}

func (r *reader) number() int {
	value, size := binary.Uvarint(*r)
	r.bytes(size)
	return int(value)
}

func (r *reader) sized() reader { return r.bytes(r.number()) }

// skipNumbers also skips signed numbers, which number cannot read.
func (r *reader) skipNumbers(count int) {
	for count > 0 {
		if r.bytes(1)[0] < 0x80 {
			count--
		}
	}
}

// importIndex reads a copy of an import section that holds only functions.
func (r *reader) importIndex(name string) int {
	imports := *r
	for i := range imports.number() {
		if _, field := imports.sized(), imports.sized(); string(field) == name {
			return i
		}
		imports.skipNumbers(2) // its kind and type
	}
	panic("QuickJS does not import " + name)
}

// instruction skips one instruction and returns its opcodes.
func (r *reader) instruction() (op byte, extended int) {
	if op = r.bytes(1)[0]; op == opExtended {
		extended = r.number()
	}
	switch {
	case op <= 0x01, op == 0x05, op == opEnd, op == 0x0f, op == opDrop, op == 0x1b, // control without a target
		op >= opIsZero && op <= 0xc4, op == opExtended && extended < 8: // arithmetic
	case op <= opIf, op == 0x0c, op == 0x0d, op == opCall, // blocks, branches and calls
		op >= 0x20 && op <= opGlobalSet, op >= 0x3f && op <= 0x42, extended == extendedFill: // variables, memory size, integers
		r.skipNumbers(1)
	case op == 0x11, op >= 0x28 && op <= 0x3e, extended == extendedCopy: // indirect calls, loads and stores
		r.skipNumbers(2)
	case op == 0x0e: // a branch table
		r.skipNumbers(r.number() + 1)
	case op == 0x43: // a float32
		r.bytes(4)
	case op == 0x44: // a float64
		r.bytes(8)
	default:
		panic(fmt.Sprintf("QuickJS uses the unknown instruction %#x %d", op, extended))
	}
	return op, extended
}
