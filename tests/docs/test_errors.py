"""Compiles common mistakes in calls of transforms, and reads what the compiler says."""

import os
import re
import shlex
import shutil
import subprocess
import tempfile
import unittest
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
COMPILERS = [os.environ.get("CXX") or "c++", *filter(shutil.which, ["clang++-19"])]
# Clang gives three lines to each template on the way from the statement to the error.
MOST_LINES = 45
MOST_LINES_FOR_JIT_OF_GRAD = 28

CONTEXT = """
#include <systole/systole.hpp>
namespace sy = systole;
using sy::Array;
struct Model {
  Array w;
  SYSTOLE_FIELDS(w)
  Array operator()(const Array& x) const;
};
struct Stateful {
  Array w;
  SYSTOLE_FIELDS(w)
  Array operator()(const Array& x);
};
struct Plain { Array w; };
struct Holder { Plain plain; SYSTOLE_FIELDS(plain) };
struct Partial { Array w, b; SYSTOLE_FIELDS(w) };
struct Derived : Model { Array b; };
Array one(const Array&);
Array two(const Array&, const Array&);
Array loss(const Model&, const Array&);
Array changes(Model&, const Array&);
Array of_plain(const Plain&);
Plain to_plain(const Array&);
Model to_model(const Array&);
std::pair<Model, Array> step(const Model&, const Array&);
inline const auto generic = [](const auto& m, const auto& x) { return sy::sum(m(x)); };
extern Model model;
extern Array x;
extern sy::Mesh mesh;
"""

# Words of the only error, and statements that cause it.
MISTAKES = {
    "too few arguments: pass": [
        "Model g = sy::jit(sy::grad(loss))(model)",
        "auto [value, g] = sy::jit(sy::value_and_grad(loss))(model)",
        "std::tie(model, x) = sy::jit(step)(model)",
        "sy::jit(sy::vmap(sy::grad(sy::checkpoint(loss))))(model)",
        "sy::jit(sy::grad<1>(loss))(model)",
        "sy::jit([](const auto& a) { return sy::sum(sy::vmap(two)(a) * 2); })(x)",
        "sy::jit(sy::hessian(two))(x)",
        "auto [y, back] = sy::vjp(two, x)",
        "sy::custom_vjp(two, [](Array, Array, Array, Array d) { return std::tuple(d, d); })(x)",
        "sy::to_stablehlo(sy::grad(loss), model)",
        "sy::grad(sy::mixed_precision(loss))(model)",
        "sy::debug::callback(two, x)",
    ],
    "too many arguments: pass": [
        "sy::jit(sy::grad(loss))(model, x, x)",
        "sy::jit([](const Array& a) { return a; })(x, x).item<float>()",
        "sy::jit(sy::shard_map(one, mesh, {{}}, {{}}))(x, x)",
        "sy::compile(sy::debug::check_nans(one), {}, x, x)",
        "sy::jit(sy::accumulate_gradients(loss, 2))(model, x, x)",
    ],
    "check their number, order and types": [
        "sy::jit(sy::grad(loss))(x, model)",
        "sy::jit(sy::grad(generic))(model)",
    ],
    "write `const Model&` for `Model&`": [
        "sy::jit(sy::grad(changes))(model, x)",
        "sy::vmap([](auto& m, const Array& a) { return m(a); })(model, x)",
        "sy::scan([](Model& m, Array a) { return std::pair(m, a); }, model, x)",
    ],
    "operator() is not const": [
        "sy::jit(sy::grad(Stateful{}))(x)",
        "sy::jit([n = 0](const Array& a) mutable { return a + ++n; })(x)",
    ],
    "must take (carry, x)": ["auto [last, ys] = sy::scan(one, x, x)"],
    "std::pair of the next carry": ["auto [last, ys] = sy::scan(two, x, x)"],
    "must each take (carry)": ["sy::while_loop(one, two, x)"],
    "not a C++ bool": ["sy::while_loop([](Array) { return true; }, one, x)"],
    "must take (i, carry)": ["sy::fori_loop(0, 3, one, x)"],
    "must take the operands": [
        "sy::cond(x, one, two, x)",
        "sy::switch_case(x, std::make_tuple(one, two), x)",
    ],
    "must return the same type": [
        "sy::cond(x, one, to_model, x)",
        "sy::switch_case(x, std::make_tuple(one, to_model), x)",
    ],
    "(arguments..., result, tangents...)": ["sy::jit(sy::grad(sy::custom_jvp(one, two)))(x)"],
    "(arguments..., result, cotangent)": ["sy::jit(sy::grad(sy::custom_vjp(one, two)))(x)"],
    "must take (earlier, later)": ["sy::associative_scan(one, x)"],
    "one Array for each tree": ["sy::tree::map(one, model, model)"],
    "capture any others in a lambda": ["sy::jvp(two, x, x)", "sy::optim::lbfgs(two, x)"],
    "no argument at the position": ["sy::jit(sy::grad<2>(two))(x, x)", "sy::jacrev<1>(one)(x)"],
    "must return an Array, or": ["sy::jit(sy::grad(to_model))(x)"],
    "add SYSTOLE_FIELDS": [
        "sy::jit(sy::grad(of_plain))(Plain{})",
        "sy::jit(sy::vmap(to_plain))(x)",
        "sy::jit([](const Holder& h) { return h; })(Holder{})",
    ],
    "must list every field": ["sy::jit([](const Partial& p) { return p; })(Partial{})"],
    "needs its own SYSTOLE_FIELDS": ["sy::jit(sy::grad(loss))(Derived{}, x)"],
}

CORRECT = [
    "Model g = sy::jit(sy::vmap(sy::grad(generic)))(model, x)",
    "x = sy::jit(&Model::operator())(model, x)",
    "x = sy::jit(std::cref(model))(x)",
    "x = sy::jit([](Model&& m, Array a, int n = 2) { return m(a) * n; })(model, x)",
    "x = sy::grad([](auto& a, const Plain& p) { return a * p.w; })(x, Plain{})",
    "x = sy::jit([](const Array& a) -> const Array& { return a; })(x)",
    'x = sy::jit([](const Array& a, const char*) { return a; })(x, "text")',
    "sy::jit([] {})()",
    "auto [dx, aux] = sy::grad([](const Array& a) { return std::pair(a, model); })(x)",
    "sy::scan([](Array c, Array a) { return std::tuple(c, a); }, x, x)",
]


class Compiler:
    """Precompiles the context, so that each statement takes a fraction of a second."""

    def __init__(self, command, folder):
        self.command = [*shlex.split(command), "-std=c++20", f"-I{ROOT}/include"]
        self.header = Path(folder, "context.hpp")
        self.header.write_text(CONTEXT)
        precompile = ["-x", "c++-header", self.header, "-o", f"{self.header}.gch"]
        subprocess.run([*self.command, *precompile], check=True)

    def says(self, statement):
        with tempfile.NamedTemporaryFile("w", suffix=".cpp", dir=self.header.parent) as source:
            print(f"void f() {{\n  {statement};\n}}", file=source, flush=True)
            command = [*self.command, "-fsyntax-only", "-include", self.header, source.name]
            english = {**os.environ, "LC_ALL": "C"}
            return subprocess.run(command, capture_output=True, text=True, env=english).stderr


class Errors(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.compilers = []
        for command in dict.fromkeys(COMPILERS):
            folder = tempfile.TemporaryDirectory()
            cls.addClassCleanup(folder.cleanup)
            cls.compilers.append(Compiler(command, folder.name))

    def test_a_mistake_gives_one_short_error_with_the_remedy(self):
        cases = [(words, each) for words, statements in MISTAKES.items() for each in statements]
        for compiler in self.compilers:
            with ThreadPoolExecutor(2) as pool:
                outputs = pool.map(compiler.says, [statement for _, statement in cases])
            for (words, statement), output in zip(cases, outputs, strict=True):
                with self.subTest(compiler=compiler.command[0], statement=statement):
                    errors = re.findall(r": error: (.*)", output)
                    self.assertEqual(len(errors), 1, output)
                    self.assertIn(words, errors[0])
                    is_simple = re.search(r"jit\(sy::(value_and_)?grad\(\w+\)\)", statement)
                    most = MOST_LINES_FOR_JIT_OF_GRAD if is_simple else MOST_LINES
                    self.assertLessEqual(output.count("\n"), most, output)

    def test_a_non_const_model_in_a_generic_lambda_gets_the_remedy(self):
        # The compiler's own error comes first, since the mistake is in the lambda's body.
        for compiler in self.compilers:
            output = compiler.says("sy::jit(sy::grad(generic))(Stateful{}, x)")
            first, second = re.findall(r": error: (.*)", output)
            self.assertIn("const Stateful", first)
            self.assertIn("the members it calls on them are const", second)

    def test_unusual_but_correct_calls_compile(self):
        for compiler in self.compilers:
            self.assertEqual(compiler.says(";\n".join(CORRECT)), "")
