apart <-
structure(c(3, 8, 5), Size = 3L, Diag = FALSE, Upper = FALSE, method = "euclidean", call = quote(dist(x = c(1, 
    4, 9))), class = "dist")
big <-
structure(c(4.9406564584124654e-324, 1.4821969375237396e-314), class = "integer64")
counts <-
structure(c(1L, 1L, 0L, 1L), dim = c(2L, 2L), dimnames = list(
    a = c("1", "2"), b = c("u", "v")), class = c("xtabs", "table"
), call = quote(xtabs(formula = ~a + b, data = data.frame(a = c(1, 
    2, 2), b = c("u", "v", "u")))))
day <-
structure(2, class = "Date")
dose <-
structure(c(1L, 2L, 1L), levels = c("10", "20"), class = "factor")
down <-
10:1
f <-
function (x, a = ")") 
{
    x + 1
}
fit <-
structure(list(coefficients = c(`(Intercept)` = 5.9999999999999991), 
    residuals = c(`1` = -1.0000000000000004, `2` = 1.0000000000000007
    ), effects = c(`(Intercept)` = -8.4852813742385695, 1.4142135623730958
    ), rank = 1L, fitted.values = c(`1` = 6, `2` = 5.9999999999999991
    ), assign = 0L, qr = structure(list(qr = structure(c(-1.4142135623730951, 
    0.70710678118654746), dim = 2:1, dimnames = list(c("1", "2"
    ), "(Intercept)"), assign = 0L), qraux = 1.7071067811865475, 
        pivot = 1L, tol = 9.9999999999999995e-08, rank = 1L), class = "qr"), 
    df.residual = 1L, call = quote(lm(formula = x ~ 1, data = list(x = c(5, 
        7)), x = TRUE)), terms = x ~ 1, model = structure(list(
        x = c(5, 7)), terms = x ~ 1, row.names = 1:2, class = "data.frame"), 
    x = structure(c(1, 1), dim = 2:1, dimnames = list(c("1", 
    "2"), "(Intercept)"), assign = 0L)), class = "lm")
form <-
log(y) ~ x + z
frame <-
structure(list(x = 1:2, who = c("b", NA), M = structure(1:4, dim = c(2L, 
2L))), row.names = c(NA, -2L), class = "data.frame")
g <-
function (x) 
if (x) 1 else 2
inits <-
list(mu = 1)
root <-
0+1i
series <-
structure(c(2.5, NA), tsp = c(2000, 2001, 1), class = "ts")
z <-
structure(c(-1, 0, 1), dim = c(3L, 1L), "`scaled:center`" = 2, "`scaled:scale`" = 1)
