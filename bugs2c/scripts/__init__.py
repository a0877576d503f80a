"""Command scripts of classic BUGS, WinBUGS, OpenBUGS and JAGS: one interpreter, and a table of commands for each."""
