"""One LALR grammar for every dialect.

No word is reserved: the lexer tries a keyword only where the parser can take one, so a node may be called var or T.
"""

GRAMMAR = r"""
program: _preamble* block
_preamble: definition | nimble_code | heading | constants | declarations | data_block | data_files | inits_files
definition: (FUNCTION target ARROW | [DISCRETE] DISTRIBUTION target TILDE) distribution block
definitions: definition*
nimble_code: NIMBLE_CODE
heading: MODEL [NAME] ";"?
constants: "const" constant ("," constant)* ";"
constant: target (EQUALS | ARROW) expression
declarations: "var" declaration ("," declaration)* ";"?
declaration: NAME ("[" _subscripts "]")? -> variable
data_block: DATA block
data_files: DATA file ("," file)* ";"?
inits_files: "inits" file ("," file)* ";"?
file: (NAME ("," NAME)*)? "in" STRING

block: "{" statements "}"
statements: (_statement | ";")*
_statement: logical | linked | stochastic | linked_stochastic | loop | conditional
logical: target (ARROW | EQUALS) expression
linked: NAME "(" target ["," target] ")" (ARROW | EQUALS) expression
stochastic: target TILDE (bounded | truncated)
linked_stochastic: NAME "(" target ")" TILDE (bounded | truncated)
bounded: distribution [bounds]
truncated: TRUNCATION "(" distribution "," [expression] ("," [expression])? ")"
loop: _FOR "(" NAME "in" expression ")" _body
conditional: _IF "(" expression ")" _body [_ELSE _body]
_body: block | unbraced
unbraced: _statement

// These two repeat `atom` to get parser states of their own, in which `< -` is an arrow and `T(` a bound.
target: NAME ("[" _subscripts "]")? -> variable
distribution: NAME "(" _arguments? ")" -> call
bounds: BOUND "(" [expression] "," [expression] ")"

?expression: conjunction | expression OR conjunction -> binary
?conjunction: negation | conjunction AND negation -> binary
?negation: comparison | NOT negation -> unary
?comparison: range | range COMPARE range -> binary
?range: sum | sum ":" sum -> colon
?sum: product | sum (PLUS | MINUS) product -> binary
?product: matrix_product | product (TIMES | DIVIDE) matrix_product -> binary
?matrix_product: signed | matrix_product MATRIX_TIMES signed -> binary
?signed: power | MINUS signed -> unary | PLUS signed -> unary
?power: atom | atom POWER signed -> binary
?atom: NUMBER -> number
     | NAME ("[" _subscripts "]")? -> value
     | call
     | "(" expression ")"
     | (call | "(" expression ")") "[" _subscripts "]" -> subscripted
call: NAME "(" _arguments? ")"
_arguments: _argument ("," _argument)*
_argument: expression | named
named: NAME EQUALS expression
_subscripts: [expression] ("," [expression])*

MODEL: "model"i
DATA: "data"
FUNCTION: "function"
DISCRETE: "discrete"
DISTRIBUTION: "distribution"
NIMBLE_CODE.2: /([A-Za-z][\w.]*\s*(<-|=)\s*)?(nimble::)?nimbleCode\s*\((\s*code\s*=)?/
TILDE: "~"
_ELSE.2: /else(?![\w.])/
TRUNCATION.2: /[IT](?=\s*\()/
_FOR.2: /for(?=\s*\()/
_IF.2: /if(?=\s*\()/
BOUND.2: /[ICT](?=\s*\()/
NAME: /[A-Za-z][A-Za-z0-9._]*/
NUMBER: /([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+|L(?![\w.]))?/
STRING: /"[^"\n]*"|'[^'\n]*'/
ARROW: /<[ \t]*-/
EQUALS: /=(?!=)/
OR: /\|\|?/
AND: /&&?/
NOT: /!(?!=)/
COMPARE: /[<>=!]=|>|<(?![-<])/
PLUS: "+"
MINUS: /-(?!>)/
TIMES: /\*(?!\*)/
DIVIDE: /\/(?!\*)/
MATRIX_TIMES: "%*%" | "%%" | "%/%"
POWER: /\^|\*\*/

// R2WinBUGS users write %_% before a bound, to get the model past R's parser.
%ignore /\s+|#.*|\/\*[\s\S]*?\*\/|%_%/
"""
