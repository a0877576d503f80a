"""Names that some dialect has and this one lacks, by what they are. They are refused as such, not as misspellings."""

GROUPS = {
    "a reversible jump over covariates or knots": (
        *("co.selection", "co.selection.model", "co.selection.pred", "jump.lin.pred", "jump.model.id"),
        *("spline.pred.c", "spline.pred.d"),
        *(f"{degree}.spline.{end}" for degree in ("linear", "quadratic", "cubic", "general") for end in "cd"),
    ),
    "for pedigrees": tuple(
        f"{prefix}{name}"
        for name in ("polygene", "founder", "mendelian", "recessive")
        for prefix in (("d", "pdf.", "cdf.", "dev.") if name == "polygene" else ("", "pdf."))
    ),
    "a system that MultiBUGS builds in for one example; write it with D()": (
        *("diff.exponential", "diff.lotvol", "diff.five.comp", "diff.changepoints", "HPS_V2_FB"),
    ),
    "for a history of doses; add up the single doses": ("pk.model", "log.pk.model"),
    "one of MultiBUGS's further distributions": (
        *("dstable", "dHalfT", "dHazard", "dweibPH", "dSystem", "dweib_dexp", "dcat2", "dflex.wish"),
        *("dlike.emp", "dprior.emp", "spatial.matern", "GPexp", "line.pred", "line.unipred", "stoch.trend"),
        *("re.normal", "re.normal.cons", *(f"{prefix}exp.ext" for prefix in ("d", "pdf.", "cdf.", "rel.", "haz."))),
    ),
    "one of MultiBUGS's further functions": (
        *("iter.map", "kepler", "matrix.pow", "cubic_spline", "weight", "map", "classify"),
        *("LC", "diff", "diffFD", "diffLC", "diffLCFD", "diffLCmapFD"),
    ),
    "a Bessel function": ("besselI", "besselJ", "besselK", "besselY"),
    "one of nimbleEcology's further mixtures": tuple(
        f"dNmixture_{kind}_{form}" for kind in ("BNB", "BBP", "BBNB") for form in ("s", "v", "oneObs")
    ),
    "one of NIMBLE's further functions": (
        *("eigen", "svd", "forwardsolve", "backsolve", "dmnorm_chol", "dmvt_chol", "dwish_chol", "dinvwish_chol"),
        *("carMinBound", "carMaxBound", "carBounds", "as.carAdjacency", "as.carCM"),
    ),
}
UNSUPPORTED = {name: about for about, names in GROUPS.items() for name in names}
