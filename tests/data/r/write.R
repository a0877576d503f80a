# Writes most of the files beside it, which the tests read. Run it in this folder.
down <- 10:1
counts <- xtabs(~ a + b, data.frame(a = c(1, 2, 2), b = c("u", "v", "u")))
apart <- dist(c(1, 4, 9))
frame <- data.frame(x = 1:2, who = c("b", NA))
frame$M <- matrix(1:4, 2)
dose <- factor(c(10, 20, 10))
day <- as.Date("1970-01-03")
series <- ts(c(2.5, NA), start = 2000)
z <- scale(1:3)
big <- structure(c(1, 3e9) * 2^-1074, class = "integer64")
f <- function(x, a = ")") { x + 1 }
g <- function(x) if (x) 1 else 2
form <- log(y) ~ x + z
fit <- lm(x ~ 1, list(x = c(5, 7)), x = TRUE)
root <- 1i
inits <- list(mu = 1)
dump(ls(), "objects.R")
g <- compiler::cmpfun(g)
save(list = ls(), file = "objects.RData")
saveRDS(mget(setdiff(ls(), "inits")), "nested.rds")

one <- data.frame(x = 1:2, u = 3:4)
other <- data.frame(x = 5:7)
save(one, other, file = "clash.RData")
# -1, NA and 2^53 as the bit64 package stores them.
bytes <- as.raw(c(rep(255, 8), 128, rep(0, 7), 0, 32, rep(0, 6)))
saveRDS(structure(readBin(bytes, "double", 3, endian = "big"), class = "integer64"), "signed.rds")

# Each table, written in each way, is one string of a JSON object.
tables <- list(one = data.frame(y = c(7, 12, 5, 9)), two = data.frame(x = c(1.5, 2, 2, 3), y = c(7, 12, NA, 9)))
tables$named <- `rownames<-`(tables$two, c("a", "b", "c", "d"))
tables$subset <- `rownames<-`(tables$two, c(9L, 2L, 4L, 30L))
ways <- expand.grid(sep = c(" ", ",", "\t", ";"), quote = c(TRUE, FALSE), rows = c(TRUE, FALSE), dec = c(".", ","),
                    stringsAsFactors = FALSE)
ways <- subset(ways, sep != dec)
written <- lapply(tables, function(table) unique(sapply(split(ways, seq_len(nrow(ways))), function(way) {
  lines <- capture.output(write.table(table, sep = way$sep, quote = way$quote, row.names = way$rows, dec = way$dec))
  paste(lines, collapse = "\n")
})))
jsonlite::write_json(written, "tables.json", pretty = TRUE)
