# Carlin and Gelfand's (1991) line through five points, as a model that has been saved and needs its $recompile().
LINE <- with(asNamespace("rjags"), model_object(new_model(
  code = c(
    "model {",
    "  for (i in 1:N) {",
    "    Y[i] ~ dnorm(mu[i], tau)",
    "    mu[i] <- alpha + beta * (x[i] - xbar)",
    "  }",
    "  alpha ~ dnorm(0, 1e-6)",
    "  beta ~ dnorm(0, 1e-6)",
    "  tau ~ dgamma(0.001, 0.001)",
    "  sigma <- 1 / sqrt(tau)",
    "}"
  ),
  data = list(N = 5, Y = c(1, 3, 3, 3, 5), x = 1:5, xbar = 3),
  state = rep(list(list(alpha = 0, beta = 0, tau = 1)), 2)
)))
