"""One LALR grammar for every dialect.

No word is reserved: the lexer tries a keyword only where the parser can take one, so a node may be called var or T.
"""

GRAMMAR = r"""
program: _preamble* block
_preamble: heading | constants | declarations | data_block | data_files | inits_files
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
statements: (logical | linked | stochastic | loop | conditional | ";")*
logical: target (ARROW | EQUALS) expression
linked: NAME "(" target ")" (ARROW | EQUALS) expression
stochastic: target "~" distribution [bounds]
loop: _FOR "(" NAME "in" expression ")" block
conditional: _IF "(" expression ")" block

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
     | NAME ("[" _subscripts "]")? -> variable
     | NAME "(" _arguments? ")" -> call
     | "(" expression ")"
_arguments: expression ("," expression)*
_subscripts: [expression] ("," [expression])*

MODEL: "model"i
DATA: "data"
_FOR.2: /for(?=\s*\()/
_IF.2: /if(?=\s*\()/
BOUND.2: /[ICT](?=\s*\()/
NAME: /[A-Za-z][A-Za-z0-9._]*/
NUMBER: /([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?/
STRING: /"[^"\n]*"|'[^'\n]*'/
ARROW: /<[ \t]*-/
EQUALS: /=(?!=)/
OR: "||"
AND: "&&"
NOT: /!(?!=)/
COMPARE: /[<>=!]=|>|<(?![-<])/
PLUS: "+"
MINUS: /-(?!>)/
TIMES: /\*(?!\*)/
DIVIDE: /\/(?!\*)/
MATRIX_TIMES: "%*%"
POWER: /\^|\*\*/

// R2WinBUGS users write %_% before a bound, to get the model past R's parser.
%ignore /\s+|#.*|\/\*[\s\S]*?\*\/|%_%/
"""
