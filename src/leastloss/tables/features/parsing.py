"""From the text of a formula to its target, terms and intercept.

formulaic parses the algebra of terms and Python's `ast` the arithmetic. Neither evaluates anything:
their trees are translated node by node, and a node that is not listed here is refused.
"""

from __future__ import annotations

import ast
from collections.abc import Sequence
from typing import Any

import msgspec

from leastloss.errors import InputError
from leastloss.tables.features.bases import MAX_FACTORS
from leastloss.tables.features.design import MAX_TERMS
from leastloss.tables.features.expressions import (
    FUNCTIONS,
    Call,
    Column,
    Constant,
    Expression,
    check_size,
    power,
)
from leastloss.tables.features.factors import EXPANSIONS, Factor, Plain
from leastloss.tables.features.names import OTHERS, Names

Interaction = tuple[Factor, ...]
Terms = dict[frozenset[Factor], Interaction]  # an ordered set in which a:b is b:a

SIGNS = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.Pow: "^"}
MALFORMED = (
    'The formula is not well formed. It should read like "y ~ a + log(b) + a:c", with an '
    "operator between terms and any arithmetic inside I()."
)


class Parser:
    def __init__(self, text: str, names: Sequence[str]) -> None:
        self.names = Names(names)
        sides = self.names.substitute(text).split("~")
        if len(sides) != 2 or not all(side.strip() for side in sides):
            raise InputError('A formula needs one "~" between its target and terms: "y ~ a + b".')
        self.target = self.argument(python_tree(sides[0]))
        self.intercept = True
        self.expanded = 0
        self.terms = sorted(self.expand(term_tree(sides[1])).values(), key=len)

    def expand(self, node: Any, adding: bool = True) -> Terms:
        """The terms of a node of formulaic's tree; `adding` is false under a minus."""
        chain = []  # a long sum is a deep tree, too deep to recurse on
        while len(getattr(node, "args", ())) == 2 and node.operator.symbol != "**":
            chain.append((node.operator.symbol, node.args[1]))
            node = node.args[0]
        terms = self.operand(node, adding)
        for symbol, right in reversed(chain):
            others = self.expand(right, adding != (symbol == "-"))
            self.count(len(others))
            match symbol:
                case "+":
                    terms |= {key: term for key, term in others.items() if key not in terms}
                case "-":
                    for key in others:
                        terms.pop(key, None)
                case ":":
                    terms = self.products(terms, others)
                case "*":
                    terms = terms | others | self.products(terms, others)
                case _:
                    raise InputError("Write I(a / b) for a ratio, or a + a:b for b nested in a.")
        return terms

    def operand(self, node: Any, adding: bool) -> Terms:
        if not hasattr(node, "operator"):
            return self.leaf(node.token, adding)
        match node.operator.symbol, node.args:
            case "+", [only]:
                return self.expand(only, adding)
            case "-", [only]:
                self.expand(only, not adding)
                return {}
            case "**", [base, exponent] if hasattr(base, "token") and hasattr(exponent, "token"):
                match self.factor(base.token), python_tree(exponent.token):
                    case Plain(x), ast.Constant(int() | float() as value):
                        return single(Plain(power(x, value)))
        raise InputError(
            "Only a column or a function can be raised to a power, and only to a plain number. "
            "Write I((a + b)^2) or I(a^-1) for arithmetic, or a*b for both and their interaction."
        )

    def leaf(self, text: str, adding: bool) -> Terms:
        if text in ("0", "1"):
            self.intercept = adding == (text == "1")
            return {}
        if text != OTHERS:
            return single(self.factor(text))
        taken = self.target.inputs
        others = [Plain(Column(name)) for name in self.names.names if name not in taken]
        self.count(len(others))
        return {frozenset([factor]): (factor,) for factor in others}

    def products(self, left: Terms, right: Terms) -> Terms:
        if not (left and right):
            raise InputError("An interaction needs a column on each side. Write I(2 * x) to scale.")
        if len(left) == 1 and left.keys() == right.keys():
            raise InputError("A term's interaction with itself adds nothing. Write x^2 to square.")
        self.count(len(left) * len(right))
        terms: Terms = {}
        for a in left.values():
            for b in right.values():
                terms.setdefault(frozenset(a + b), tuple(dict.fromkeys(a + b)))
        if max(map(len, terms)) > MAX_FACTORS:
            raise InputError(f"An interaction may have at most {MAX_FACTORS} factors.")
        return terms

    def count(self, terms: int) -> None:
        """Stop a runaway expansion before it is made. A term may be counted several times."""
        self.expanded += terms
        if self.expanded > 5 * MAX_TERMS:
            raise InputError(f"The formula expands to too many terms: the limit is {MAX_TERMS:,}.")

    def factor(self, text: str) -> Factor:
        match python_tree(text):
            case ast.Call(ast.Name(name), [x, *rest], keywords) if name in EXPANSIONS:
                kind = EXPANSIONS[name]
                given = [self.argument(x), *map(self.option, rest)]
                options: dict[Any, Any] = dict(zip(kind.__struct_fields__, given, strict=False))
                options |= {keyword.arg: self.option(keyword.value) for keyword in keywords}
                misuse = InputError(f"{name}() is written as {kind.usage}.")
                if len(options) != len(given) + len(keywords):
                    raise misuse
                try:
                    return msgspec.convert(options, kind)
                except msgspec.ValidationError:
                    raise misuse from None
            case tree:
                return Plain(self.argument(tree))

    def option(self, node: ast.expr) -> object:
        match node:
            case ast.Constant(value):
                return value
            case ast.UnaryOp(ast.USub(), ast.Constant(int() | float() as value)):
                return -value
            case ast.List(items):
                return [self.option(item) for item in items]
            case ast.Name(key) if isinstance(label := self.names.meanings.get(key), str):
                return label
            case ast.Call(ast.Name("Treatment"), [level], []) | ast.Call(
                ast.Name("Treatment"), [], [ast.keyword("ref", level)]
            ):
                return self.option(level)
        raise InputError("An option must be a number, a list, True, False or a label in quotes.")

    def argument(self, node: ast.expr) -> Expression:
        expression = self.expression(node)
        if not expression.inputs:
            raise InputError(
                f"{expression.name} is a number where the formula needs a column. Write I(2 * x) "
                "for arithmetic, and put backticks around a name that is a number."
            )
        return expression

    def expression(self, node: ast.expr) -> Expression:
        match node:
            case ast.Name(key) if isinstance(column := self.names.meanings.get(key), Column):
                return column
            case ast.Name(key) if key in self.names.meanings:
                raise InputError("Quotes are for labels. Put a column's name in backticks.")
            case ast.Constant(int() | float() as value):
                return Constant(float(value))
            case ast.UnaryOp(ast.UAdd(), inner) | ast.Call(ast.Name("I"), [inner], []):
                return self.expression(inner)
            case ast.UnaryOp(ast.USub(), inner):
                return Call("negative", (self.expression(inner),))
            case ast.BinOp(left, sign, right) if type(sign) in SIGNS:
                return Call(SIGNS[type(sign)], (self.expression(left), self.expression(right)))
            case ast.Call(ast.Name(name), arguments, []) if name in FUNCTIONS:
                return Call(name, tuple(map(self.expression, arguments)))
            case ast.Call(ast.Name(name)) if name in EXPANSIONS:
                usage = EXPANSIONS[name].usage
                raise InputError(f"{name}() is a term of its own, written as {usage}.")
        raise InputError(MALFORMED)


def single(factor: Factor) -> Terms:
    return {frozenset([factor]): (factor,)}


def python_tree(text: str) -> ast.expr:
    check_size(sum(map(text.count, "+-*/([")))  # before Python's parser, which recurses
    try:
        return ast.parse(text.strip(), mode="eval").body
    except SyntaxError:
        raise InputError(MALFORMED) from None


def term_tree(text: str) -> Any:
    # formulaic is slow to import, and neither automatic preparation nor prediction needs it.
    from formulaic.errors import FormulaicError
    from formulaic.parser import DefaultOperatorResolver
    from formulaic.parser.algos import tokenize, tokens_to_ast

    try:
        tree = tokens_to_ast(tokenize(text), DefaultOperatorResolver())
    except FormulaicError:
        tree = None
    if tree is None:
        raise InputError(MALFORMED)
    return tree
