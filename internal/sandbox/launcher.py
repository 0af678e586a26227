# The sandbox's side of run_linux.go. It gives up its rights, hands the working folder
# to the bot over the socket that is stdin, and runs the code that comes back.
# The code's own stderr joins its stdout; the real one only says why it failed.
import _ast, _socket, os, resource, sys


def restrict(user, seconds, memory, threads):
    if os.getuid() == 0:
        os.setgroups([])
        os.setgid(user)
        os.setuid(user)
    for limit, most in (
        (resource.RLIMIT_CPU, seconds),
        (resource.RLIMIT_AS, memory),
        (resource.RLIMIT_NPROC, threads),
        (resource.RLIMIT_NOFILE, 128),
        (resource.RLIMIT_CORE, 0),
    ):
        resource.setrlimit(limit, (most, most))
    os.nice(10)


def receive_code():
    os.mkdir("in")
    os.mkdir("out")
    folder = os.open(".", os.O_RDONLY)
    bot = _socket.socket(_socket.AF_UNIX, _socket.SOCK_STREAM, 0, 0)
    bot.sendmsg([b"."], [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, folder.to_bytes(4, sys.byteorder))])
    bot.detach()
    os.close(folder)
    return sys.stdin.read()


def run_script(path, *arguments):
    """Does what `python path arguments` would, since the code can start no process."""
    import runpy

    before = sys.argv, sys.path[:]
    folder = os.path.dirname(os.path.abspath(path))
    sys.argv = [path, *map(str, arguments)]
    sys.path.insert(0, folder)
    sys.path.append(os.path.dirname(folder))  # for `from scripts.utils import x`
    try:
        runpy.run_path(path, run_name="__main__")
    except SystemExit as error:
        if error.code:
            raise
    finally:
        sys.argv, sys.path[:] = before


def run(code):
    module = sys.modules["__main__"] = type(sys)("__main__")
    module.run_script = run_script
    tree = compile(code, "<code>", "exec", _ast.PyCF_ONLY_AST)
    last = tree.body.pop() if tree.body and isinstance(tree.body[-1], _ast.Expr) else None
    exec(compile(tree, "<code>", "exec"), vars(module))
    if last:
        value = eval(compile(_ast.Expression(last.value), "<code>", "eval"), vars(module))
        if value is not None:
            print(value)


def describe(error, code):
    """Returns the error and the code's own lines that led to it, without the libraries' frames."""
    import traceback

    lines = code.split("\n")
    frames = list(traceback.walk_tb(error.__traceback__))
    numbers = [number for frame, number in frames if frame.f_code.co_filename == "<code>"]
    text = "".join(traceback.format_exception_only(type(error), error)).strip()[:1200]
    # multiprocessing fails first at making a lock, with an error about a missing file.
    if isinstance(error, OSError) and frames[-1][0].f_globals.get("__name__", "").startswith("multiprocessing."):
        text = "The code has one process only, so multiprocessing cannot work; use a loop or concurrent.futures.ThreadPoolExecutor."
    for number in list(dict.fromkeys(reversed(numbers)))[:4]:
        if number and number <= len(lines):
            text += "\n  line %d: %s" % (number, lines[number - 1].strip()[:160])
    return text


def adjust(pandas):
    # By default it prints "..." for columns, and rounds large numbers.
    display = pandas.options.display
    display.width, display.max_columns, display.max_rows, display.max_colwidth = 10000, 100, 200, 200
    display.float_format = "{:.15g}".format

    # to_excel would make a formula of any text that starts with "=", whoever wrote it.
    pandas.options.io.excel.xlsx.writer = "openpyxl"
    writer = pandas.io.excel._openpyxl.OpenpyxlWriter
    write_cells = getattr(writer, "_write_cells", None)  # since pandas 1.5

    def write_as_text(self, cells, sheet_name=None, startrow=0, startcol=0, **options):
        places = []

        def watched():
            for cell in cells:
                if isinstance(cell.val, str) and cell.val.startswith("="):
                    places.append((startrow + cell.row + 1, startcol + cell.col + 1))
                yield cell

        write_cells(self, watched(), sheet_name, startrow=startrow, startcol=startcol, **options)
        for row, column in places:
            self.book[sheet_name].cell(row, column).data_type = "s"
        if places:
            print("to_excel kept %d cells that start with = as text; for a formula, set the cell with openpyxl" % len(places))

    writer._write_cells = write_as_text


class PandasHook:
    """Adjusts pandas once the code imports it, which takes too long to do for every run."""

    def find_spec(self, name, path, target=None):
        if name != "pandas":
            return None
        import importlib.util

        sys.meta_path.remove(self)
        spec = importlib.util.find_spec(name)
        sys.meta_path.insert(0, self)
        if spec and spec.loader:
            load = spec.loader.exec_module

            def load_and_adjust(pandas):
                load(pandas)
                adjust(pandas)

            spec.loader.exec_module = load_and_adjust
        return spec


def main():
    restrict(*map(int, sys.argv[1:]))
    del sys.argv[1:]
    code = receive_code()
    failure = os.dup(2)
    os.dup2(1, 2)
    sys.meta_path.insert(0, PandasHook())
    try:
        run(code)
    except BaseException as error:
        if isinstance(error, SystemExit) and not error.code:
            return
        try:
            text = describe(error, code)
        except (MemoryError, OSError):  # the code has left no memory or descriptor to import with
            text = "%s: %s" % (type(error).__name__, error)
        os.write(failure, text.encode(errors="replace"))
        os._exit(1)


main()
