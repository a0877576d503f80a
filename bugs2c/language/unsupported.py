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
    "a system that MultiBUGS builds in for one study; write it with D()": ("HPS_V2_FB",),
    "for a history of doses; add up the single doses": ("pk.model", "log.pk.model"),
    "one of MultiBUGS's further distributions": (
        *("dHalfT", "dHazard", "dweibPH", "dSystem", "dweib_dexp", "dcat2", "dflex.wish"),
        *("dlike.emp", "dprior.emp", "GPexp", "line.pred", "line.unipred", "stoch.trend"),
        *("re.normal", "re.normal.cons", *(f"{prefix}exp.ext" for prefix in ("d", "pdf.", "cdf.", "rel.", "haz."))),
    ),
    "one of MultiBUGS's further functions": (
        *("iter.map", "kepler", "matrix.pow", "cubic_spline", "weight", "map", "classify"),
        *("LC", "diff", "diffFD", "diffLC", "diffLCFD", "diffLCmapFD"),
    ),
    "one of NIMBLE's further functions": (
        *("eigen", "svd", "forwardsolve", "backsolve", "dmnorm_chol", "dmvt_chol", "dwish_chol", "dinvwish_chol"),
        *("carBounds", "as.carAdjacency", "as.carCM"),
    ),
}
UNSUPPORTED = {name: about for about, names in GROUPS.items() for name in names}
