"""Structures from published analyses that defeat plain samplers; same form as ../problems.py."""

import numpy as np
from problems import Problem
from scipy.special import expit, logit


def herd(rng, n):
    """Chains of large binomial and Poisson counts. n: age classes."""
    S, tagged, guess = 6, 30, np.round(600 * 0.78 ** np.arange(n)) + 3
    alive, cull, winter = np.zeros((n, S), int), rng.uniform(0.08, 0.16, S), rng.uniform(0.85, 0.95, S)
    alive[:, 0] = rng.poisson(guess)
    for s in range(1, S):
        alive[0, s] = rng.poisson(0.22 * alive[:, s - 1].sum())
        alive[1:, s] = rng.binomial(alive[:-1, s - 1], (1 - cull[s - 1]) * winter[s - 1])
    shot = rng.binomial(tagged, cull)
    data = {"K": n, "S": S, "guess": guess, "tagged": tagged, "bag": rng.binomial(alive, cull)}
    data |= {"tagged.shot": shot, "tagged.left": rng.binomial(tagged - shot, winter)}
    return Problem(data, ["cull", "winter", "births", "total"], {"alive": alive})


def turnover(rng, n):
    """A hidden count that is the sum of two others, year on year. n: plots."""
    T, V = 5, 3
    old, new, stock = np.full((n, T), np.nan), np.full((n, T), np.nan), np.zeros((n, T), int)
    stock[:, 0] = rng.poisson(6, n)
    for t in range(1, T):
        old[:, t], new[:, t] = rng.binomial(stock[:, t - 1], 0.7), rng.poisson(0.35 * stock[:, t - 1])
        stock[:, t] = old[:, t] + new[:, t]
    first = np.where(np.arange(T) == 0, stock, np.nan)
    data = {"P": n, "T": T, "V": V, "count": rng.binomial(stock[..., None], 0.5, (n, T, V))}
    return Problem(data, ["start", "stay", "gain", "see"], {"old": old, "new": new, "stock": first, "gain": 0.4})


def flocks(rng, n):
    """Site totals in the tens and hundreds. n: sites."""
    crop, wind = rng.normal(size=n), rng.normal(size=(n, 4))
    total = rng.negative_binomial(4, 4 / (4 + np.exp(4.2 + 0.3 * crop)))
    count = rng.binomial(total[:, None], expit(-1.5 - 0.4 * wind))
    return Problem(
        {"P": n, "V": 4, "crop": crop, "wind": wind, "count": count},
        ["a", "b", "size"],
        {"a": [4, 0], "b": [-1.5, 0], "size": 4, "total": total},
    )


def community(rng, n):
    """Counts of many species, with an unknown abundance for each at each site. n: sites."""
    S, V, height, date = 40, 3, rng.normal(size=n), rng.normal(size=(n, 3))
    a, b, c = rng.normal(0.5, 1, S), rng.normal(0, 0.5, S), rng.normal(-0.3, 0.7, S)
    present = rng.random((n, S)) < 0.7
    total = rng.poisson(present * np.exp(a + np.outer(height, b)))
    count = rng.binomial(total[:, None, :], expit(c + 0.3 * date[..., None]))
    inits = {"total": count.max(axis=1) + 1, "suits": np.ones((n, S)), "a": a, "b": b, "c": c}
    return Problem(
        {"P": n, "V": V, "S": S, "height": height, "date": date, "count": count},
        ["mean", "spread", "season", "a"],
        inits,
    )


def entry(rng, n):
    """States that depend on the whole past, with padding rows. n: animals."""
    T = 13
    born = rng.integers(0, T, n)[:, None]
    here = (np.arange(T) >= born) & (np.arange(T) < born + rng.geometric(0.3, n)[:, None])
    seen = here & (rng.random((n, T)) < 0.3)
    seen = np.vstack([seen[seen.any(axis=1)], np.zeros((n // 2 + n // 5, T))]).astype(int)
    inits = {"here": np.ones_like(seen), "member": np.ones(len(seen)), "stay": 0.7, "catch": 0.3, "real": 0.8}
    return Problem({"M": len(seen), "T": T, "seen": seen}, ["real", "stay", "catch"], inits)


def broods(rng, n):
    """A false mode that holds a chain started without initial values. n: nests."""
    S = 28
    season, ok = rng.choice(S, n, p=rng.dirichlet(np.full(S, 2.0))), rng.random(n) < 0.7
    young = np.where(ok, np.clip(np.round(rng.normal(4.9, 1.05, n)), 1, None), 0)
    hidden = ok & (rng.random(n) < 0.18)
    floor = np.where(hidden, np.maximum(young - rng.integers(1, 4, n), 1), young + 1)
    data = {
        "N": n,
        "S": S,
        "season": season + 1,
        "floor": floor,
        "above": hidden.astype(int),
        "young": np.where(hidden, np.nan, young),
    }
    inits = {"ok": ok.astype(int), "young": np.where(hidden, floor + 1, np.nan)}
    return Problem(data, ["ok0", "size0", "noise", "sd.ok", "sd.size"], inits)


def stock(rng, n):
    """States that pass through ifelse, as floors and soft penalties do. n: years."""
    taken, x = 75 * np.sin(np.linspace(0.1, 2.2, n)) ** 2 * rng.lognormal(0, 0.1, n) * 0.85, np.full(n, 0.9)
    for t in range(1, n):
        x[t] = max(x[t - 1] + 0.25 * x[t - 1] * (1 - x[t - 1]) - taken[t - 1] / 1000, 0.1) * rng.lognormal(0, 0.04)
    data = {
        "T": n,
        "taken": taken,
        "index": 0.002 * 1000 * x * rng.lognormal(0, 0.2, n),
        "zero": np.r_[np.nan, np.zeros(n - 1)],
    }
    inits = {"capacity": 1000, "growth": 0.25, "scale": 0.002, "tau.p": 300, "tau.o": 25, "x": x}
    return Problem(data, ["capacity", "growth", "scale", "tau.p", "tau.o"], inits)


def collapse(rng, n):
    """A mode with a huge density and no mass. n: years."""
    data, monitor, inits = stock(rng, n)
    del data["zero"]
    data["index"] = 2 * inits["x"] * rng.lognormal(0, 0.06, n)
    inits["tau.o"] = 250
    return Problem(data, monitor, inits)


def drift(rng, n):
    """Running products, and one pair of competing variances for each plot. n: plots."""
    T = 18
    level = rng.uniform(2, 15, (n, 1)) * np.cumprod(rng.normal(1, 0.2, (n, T)), axis=1)
    inits = {"typical": np.ones(n), "wobble": np.full(n, 0.2), "error": np.full(n, 2.0)}
    return Problem({"P": n, "T": T, "count": rng.poisson(level)}, ["typical", "wobble", "error"], inits)


def colonies(rng, n):
    """Multistate release-recapture tables from chains of matrix products. n: years."""
    C, T = 3, n
    same, K = np.eye(C), 3 * C

    def block(r, s, m):
        out = np.zeros((K, K))
        out[r * C : (r + 1) * C, s * C : (s + 1) * C] = m
        return out

    masks = {
        "fledge": block(0, 2, same),
        "stray": block(0, 2, (1 - same) / (C - 1)),
        "hold": block(1, 1, same),
        "ripen": block(2, 1, same),
        "wait": block(2, 2, same),
    }
    live, spot, breeder, home = (
        rng.uniform(0.8, 0.9, T),
        rng.uniform(0.3, 0.7, (C, T)),
        np.repeat([0, 1, 0], C),
        np.tile(np.arange(C), 3),
    )
    first = expit(logit(live) - 1.5)
    move = [
        first[t] * (0.9 * masks["fledge"] + 0.1 * masks["stray"])
        + live[t] * (masks["hold"] + 0.4 * masks["ripen"] + 0.6 * masks["wait"])
        for t in range(T)
    ]
    released, back = np.repeat([60, 10, 1], C)[:, None] * np.ones(T, int), np.zeros((K, K * T + 1, T), int)
    for t in range(T):
        unseen, cell = np.eye(K), np.zeros((K, K * T + 1))
        for u in range(t, T):
            hit = move[u] * breeder * spot[home, u]
            cell[:, u * K : (u + 1) * K], unseen = unseen @ hit, unseen @ (move[u] - hit)
        cell[:, -1] = 1 - cell.sum(axis=1)
        back[:, :, t] = rng.multinomial(released[:, t], cell)
    pairs, idle = np.full((C, T + 1), 1000.0), np.full(C, 1000.0)
    for t in range(T):
        pairs[:, t + 1], idle = (
            live[t] * (pairs[:, t] + 0.4 * idle),
            [1.6, 2.2, 2.8] * pairs[:, t] * first[t] + 0.6 * idle * live[t],
        )
    data = dict(
        C=C,
        T=T,
        eye=np.eye(K),
        breeder=breeder,
        home=home + 1,
        released=released,
        back=back,
        nests=rng.normal(pairs, 30),
        **masks,
    )
    inits = {
        "live": live,
        "spot": spot,
        "settle": 0.4,
        "leave": 0.1,
        "chicks": [1.6, 2.2, 2.8],
        "young": -1.5,
        "noise": np.full(C, 100),
    }
    return Problem(data, ["live", "settle", "leave", "chicks", "young", "noise"], inits)


def flatslopes(rng, n):
    """Vector effects under a Wishart, with one variance near zero. n: people."""
    who, when = np.repeat(np.arange(n), 3), rng.normal(size=3 * n)
    y = rng.normal(10, 4, n)[who] - 2 * when + rng.normal(0, 4, 3 * n)
    inits = {"centre": [10, -2], "tau": 0.06, "P": np.diag([0.06, 1])}
    return Problem({"N": 3 * n, "J": n, "who": who + 1, "when": when, "y": y}, ["centre", "spread", "tau"], inits)


def penalties(rng, n):
    """Spline coefficients under a sum of penalties. n: rows."""
    x, order = rng.uniform(size=(3, n)), np.arange(1, 9)
    turn = np.linalg.qr(rng.normal(size=(8, 8)))[0]  # so that neither penalty is diagonal
    B = np.concatenate([3.5 * (x[..., None] - 0.5), 1.4 * np.cos(np.pi * x[..., None] * order[1:])], axis=2) @ turn.T
    rough, straight = (turn @ np.diag(d) @ turn.T for d in (np.r_[0, 2 * order[1:] ** 4], np.r_[1, np.zeros(7)]))
    y = rng.binomial(1, expit(-0.8 + 3.5 * (x[0] - 0.5) + 0.8 * np.sin(6 * x[1])))
    data = {
        "N": n,
        "G": 3,
        "K": 8,
        "B": B,
        "y": y,
        "nil": np.zeros(8),
        "rough": (rough + rough.T) / 2,
        "straight": (straight + straight.T) / 2,
    }
    return Problem(data, ["b0", "logweight"], {"b0": 0, "weight": np.ones((3, 2)), "coef": np.zeros((3, 8))})


def assays(rng, n):
    """Many small curves, each with a bound that moves. n: plates."""
    known, noise = np.array([25.0, 50, 100, 200, 0]), np.exp(rng.normal(-1.3, 0.9, n))
    height, knee, amount = rng.uniform(3, 9, (n, 1)), np.exp(rng.normal(4, 0.7, (n, 1))), rng.normal(80, 12, (n, 1))
    x = np.hstack([np.tile(known, (n, 1)), amount])
    seen = height * (1 - np.exp(-x / knee)) + 0.003 * x + rng.normal(size=x.shape) * noise[:, None]
    data = {"J": n, "K": 5, "known": known, "noise": noise, "standard": seen[:, :5], "reading": seen[:, 5]}
    return Problem(
        data, ["typical", "wide"], {"typical": 80, "wide": 10, "knee": np.full(n, 80), "amount": np.full(n, 80)}
    )


def factors(rng, n):
    """Presences that share latent factors, through a threshold. n: sites."""
    S, x, load = 15, rng.normal(size=n), np.tril(rng.normal(0, 0.8, (15, 2)))
    load[[0, 1], [0, 1]] = 1.2
    score = rng.normal(size=(n, 2))
    liking = rng.normal(-0.3, 0.6, S) + np.outer(x, rng.normal(0, 0.6, S)) + score @ load.T + rng.normal(size=(n, S))
    inits = {
        "liking": np.where(liking > 0, 0.5, -0.5),
        "score": score,
        "load": np.where(np.tril(np.ones((S, 2))) > 0, load, np.nan),
    }
    return Problem({"P": n, "S": S, "x": x, "found": (liking > 0).astype(int)}, ["a", "b", "shared"], inits)


def switches(rng, n):
    """Indicators on collinear predictors. n: rows."""
    X = rng.normal(size=(n, 14))
    X[:, 1], X[:, 3] = X[:, 0] + 0.1 * X[:, 1], X[:, 2] + 0.3 * X[:, 3]
    y = 0.7 * X[:, 0] + 0.4 * X[:, 2] + 0.25 * X[:, 5] + rng.normal(0, 0.5, n)
    return Problem(
        {"N": n, "P": 14, "X": X, "y": y}, ["b", "on", "s"], {"b0": 0, "s": 1, "on": np.ones(14), "size": np.zeros(14)}
    )


def mirror(rng, n):
    """A sign-flipped mode that keeps real mass. n: columns."""
    u, v = np.array([0.25, 1.2, -1, 0.6, -0.9]), rng.normal(size=n)
    y = 20 + rng.normal(size=(5, 1)) + rng.normal(size=n) + 4 * np.outer(u, v) + rng.normal(0, 1.5, (5, n))
    return Problem(
        {"R": 5, "C": n, "y": y}, ["u", "v", "strength", "s"], {"level": 20, "strength": 4, "s": 1.5, "u": u, "v": v}
    )


def sticks(rng, n):
    """A stick-breaking mixture with spare components. n: values."""
    y = rng.normal(5.0 * (np.arange(n) % 2), 1)
    inits = {"place": np.r_[0, 5, np.zeros(6)], "width": np.ones(8), "kind": np.arange(n) % 2 + 1}
    return Problem({"N": n, "C": 8, "y": y}, ["misfit", "biggest"], inits)


def topics(rng, n):
    """A label for each word, under Dirichlet vectors. n: documents."""
    usage, blend = rng.dirichlet(np.full(60, 0.2), 3), rng.dirichlet(np.full(3, 0.5), n)
    word = np.array([rng.choice(60, 40, p=p) for p in blend @ usage]) + 1
    data = {"D": n, "W": 40, "K": 3, "V": 60, "word": word, "sparse": np.full(60, 0.2), "even": np.full(3, 0.5)}
    return Problem(data, ["purity", "chance"], {"blend": np.full((n, 3), 1 / 3)})


SIZES = {
    herd: 15,
    turnover: 50,
    flocks: 100,
    community: 120,
    entry: 500,
    broods: 365,
    stock: 65,
    collapse: 65,
    drift: 40,
    colonies: 12,
    flatslopes: 80,
    penalties: 200,
    assays: 40,
    factors: 150,
    switches: 50,
    mirror: 9,
    sticks: 120,
    topics: 30,
}
PROBLEMS = {f.__name__: (f, n) for f, n in SIZES.items()}
