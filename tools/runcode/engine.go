package runcode

import (
	"cmp"
	"context"
	"io"

	quickjs "github.com/aperturerobotics/go-quickjs-wasi-reactor"
	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/imports/wasi_snapshot_preview1"
)

const (
	wasmPageBytes = 64 << 10

	// The flags of JS_Eval.
	evalScript = 0
	evalAsync  = 1 << 7
)

// engine is QuickJS, compiled for this machine. It lives as long as the process.
type engine struct {
	runtime  wazero.Runtime
	compiled wazero.CompiledModule
}

func compile(cacheDir string) (*engine, error) {
	ctx := context.Background()
	config := wazero.NewRuntimeConfig().WithMemoryLimitPages(maxMemoryBytes / wasmPageBytes)
	if cacheDir != "" {
		cache, err := wazero.NewCompilationCacheWithDir(cacheDir)
		if err != nil {
			return nil, err
		}
		config = config.WithCompilationCache(cache)
	}
	runtime := wazero.NewRuntimeWithConfig(ctx, config)
	wasi := runtime.NewHostModuleBuilder(wasi_snapshot_preview1.ModuleName)
	wasi_snapshot_preview1.NewFunctionExporter().ExportFunctions(wasi)
	i32 := []api.ValueType{api.ValueTypeI32}
	wasi.NewFunctionBuilder().WithGoFunction(api.GoFunc(checkpoint), i32, i32).Export(checkpointImport)
	if _, err := wasi.Instantiate(ctx); err != nil {
		return nil, err
	}
	compiled, err := runtime.CompileModule(ctx, rewrite(quickjs.QuickJSWASM))
	return &engine{runtime, compiled}, err
}

// jsValue is a QuickJS value. None is ever freed: the whole instance is dropped.
type jsValue = uint64

// instance is a fresh interpreter for one script. After its first failure, kept
// in err, its methods do nothing.
type instance struct {
	ctx    context.Context
	module api.Module
	err    error

	jsRuntime, jsContext uint64
	global               jsValue
}

// with calls use on an instance whose only way out is stdout.
func (e *engine) with(ctx context.Context, stdout io.Writer, use func(*instance) error) error {
	ctx, release, err := reserveMemory(ctx)
	if err != nil {
		return err
	}
	defer release()
	module, err := e.runtime.InstantiateModule(ctx, e.compiled, wazero.NewModuleConfig().
		WithName("").WithStartFunctions("_initialize").WithStdout(stdout).WithSysWalltime().WithSysNanotime())
	if err != nil {
		return err
	}
	defer module.Close(ctx)

	vm := &instance{ctx: ctx, module: module}
	vm.jsRuntime = vm.call(quickjs.ExportJSNewRuntime)
	vm.jsContext = vm.call(quickjs.ExportJSNewContext, vm.jsRuntime)
	vm.call(quickjs.ExportJSStdAddHelpers, vm.jsContext, 0, 0)
	vm.global = vm.call(quickjs.ExportJSGetGlobalObject, vm.jsContext)
	return use(vm)
}

func (vm *instance) call(function string, arguments ...uint64) uint64 {
	if vm.err != nil {
		return 0
	}
	results, err := vm.module.ExportedFunction(function).Call(vm.ctx, arguments...)
	// Calls nest while the script asks for data, and an inner one may have failed.
	if vm.err = cmp.Or(vm.err, err); len(results) == 0 {
		return 0
	}
	return results[0]
}

// cString copies text into the sandbox.
func (vm *instance) cString(text string) uint64 {
	address := uint32(vm.call(quickjs.ExportMalloc, uint64(len(text)+1)))
	if vm.err == nil && (address == 0 || !vm.module.Memory().WriteString(address, text+"\x00")) {
		vm.err = errMemory
	}
	return uint64(address)
}

// eval returns the value of source, or what it threw.
func (vm *instance) eval(file, source string, flags uint64) (value jsValue, threw bool) {
	value = vm.call(quickjs.ExportJSEval, vm.jsContext, vm.cString(source), uint64(len(source)), vm.cString(file), flags)
	if uint32(vm.call(quickjs.ExportJSHasException, vm.jsContext)) != 0 {
		return vm.call(quickjs.ExportJSGetException, vm.jsContext), true
	}
	return value, false
}

func (vm *instance) newString(text string) jsValue {
	address := vm.cString(text)
	value := vm.call(quickjs.ExportJSNewStringLen, vm.jsContext, address, uint64(len(text)))
	vm.call(quickjs.ExportFree, address)
	if uint32(vm.call(quickjs.ExportJSHasException, vm.jsContext)) != 0 {
		vm.err = errMemory
	}
	return value
}

func (vm *instance) setGlobal(name string, value jsValue) {
	vm.call(quickjs.ExportJSSetPropertyStr, vm.jsContext, vm.global, vm.cString(name), value)
}

// runJobs runs promise callbacks until none is left.
func (vm *instance) runJobs() {
	scratch := vm.cString("four") // QuickJS stores a pointer here
	for more := true; more; {
		more = int32(vm.call(quickjs.ExportJSExecutePendingJob, vm.jsRuntime, scratch)) > 0
	}
}

func (vm *instance) memoryIsFull() bool {
	return vm.module.Memory().Size() > maxMemoryBytes-1<<20
}
