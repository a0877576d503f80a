/* R2jags copies the function update.jags when it is built, so its copy calls these two routines of rjags by name. */
#include <R_ext/Rdynload.h>
#include <Rinternals.h>

/* Chains tune themselves before their first iteration, so there is never an adaptive phase to end. */
static SEXP is_adapting(SEXP model) {
    (void)model;
    return Rf_ScalarLogical(0);
}

static SEXP update(SEXP model, SEXP iterations) {
    SEXP name = PROTECT(Rf_mkString("rjags"));
    SEXP package = PROTECT(R_FindNamespace(name));
    SEXP call = PROTECT(Rf_lang3(Rf_install("advance"), model, iterations));
    Rf_eval(call, package);
    UNPROTECT(3);
    return R_NilValue;
}

void R_init_rjags(DllInfo *library) {
    static const R_CallMethodDef routines[] = {
        {"is_adapting", (DL_FUNC)&is_adapting, 1}, {"update", (DL_FUNC)&update, 2}, {NULL, NULL, 0}};
    R_registerRoutines(library, NULL, routines, NULL, NULL);
    R_useDynamicSymbols(library, FALSE);
}
